//! Dynamic features, from what the kernel and the processor count of one run.

use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};

use super::percent;
use crate::process::Finished;
use crate::value::{Named, Value};

pub const MEANINGS: [(&str, &str); 12] = [
    (
        "run_time_s",
        "The time of a run of the baseline, in seconds",
    ),
    (
        "run_cpu_pct",
        "Processor time in percent of the wall clock; over 100 with threads",
    ),
    (
        "run_system_pct",
        "Percent of the processor time that the kernel took",
    ),
    ("run_memory_bytes", "Peak resident memory, in bytes"),
    ("run_page_faults", "Page faults"),
    (
        "run_waits",
        "Times that the program gave up the processor to wait",
    ),
    ("run_instructions", "Instructions executed"),
    ("run_cycles", "Processor cycles"),
    ("run_ipc", "Instructions per cycle"),
    (
        "run_branch_pct",
        "Branches, in percent of the instructions executed",
    ),
    (
        "run_branch_miss_pct",
        "Percent of the branches that were mispredicted",
    ),
    (
        "run_cache_miss_pct",
        "Misses of the last cache level, in percent of the instructions executed",
    ),
];

/// The processor's counters, those that this machine has and this user may read.
pub struct Counters([Option<Counter>; 5]);

impl Counters {
    /// They count the programs that this thread starts from now on, and not the thread itself.
    pub fn of_children() -> Self {
        use Hardware as H;
        let events = [
            H::INSTRUCTIONS,
            H::CPU_CYCLES,
            H::BRANCH_INSTRUCTIONS,
            H::BRANCH_MISSES,
            H::CACHE_MISSES,
        ];
        Counters(events.map(open))
    }
}

fn open(event: impl Into<Event>) -> Option<Counter> {
    let mut builder = Builder::new().kind(event);
    builder.inherit(true).enable_on_exec(true);
    builder.build().ok()
}

/// Counters that must take turns each see a part of the run, which is scaled up.
fn read(counter: Option<Counter>) -> Option<f64> {
    let seen = counter?.read_count_and_time().ok()?;
    let scale = seen.time_enabled as f64 / seen.time_running as f64;
    Some(seen.count as f64 * scale).filter(|count| count.is_finite())
}

pub fn features(finished: &Finished, time_s: f64, counters: Counters) -> Named {
    let mut features = vec![("run_time_s", Some(Value::Float(time_s)))];
    features.extend(of_counts(counters.0.map(read)));
    if let Some(usage) = finished.usage {
        let cpu_s = usage.user_s + usage.system_s;
        let of_kernel = [
            ("run_cpu_pct", percent(cpu_s, finished.wall.as_secs_f64())),
            ("run_system_pct", percent(usage.system_s, cpu_s)),
            ("run_memory_bytes", Value::Int(usage.memory_bytes())),
            ("run_page_faults", Value::Int(usage.page_faults)),
            ("run_waits", Value::Int(usage.waits)),
        ];
        features.extend(of_kernel.map(|(name, value)| (name, Some(value))));
    }
    (features.into_iter())
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .collect()
}

fn of_counts(counts: [Option<f64>; 5]) -> [(&'static str, Option<Value>); 6] {
    let [instructions, cycles, branches, branch_misses, cache_misses] = counts;
    let whole = |count: Option<f64>| Some(Value::Int(count? as i64));
    let share = |part: Option<f64>, of: Option<f64>| Some(percent(part?, of?));
    [
        ("run_instructions", whole(instructions)),
        ("run_cycles", whole(cycles)),
        (
            "run_ipc",
            share(instructions.map(|count| count / 100.0), cycles),
        ),
        ("run_branch_pct", share(branches, instructions)),
        ("run_branch_miss_pct", share(branch_misses, branches)),
        ("run_cache_miss_pct", share(cache_misses, instructions)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_counter_leaves_out_only_what_needs_it() {
        let features = of_counts([Some(3000.0), Some(2000.0), Some(300.0), None, Some(3.0)]);
        let values = features.map(|(_, value)| value.and_then(Value::as_f64));
        assert_eq!(
            values,
            [
                Some(3000.0),
                Some(2000.0),
                Some(1.5),
                Some(10.0),
                None,
                Some(0.1)
            ]
        );
    }

    /// A counter of the kernel's stands in for the processor's, which virtual machines lack.
    #[test]
    fn a_counter_sees_the_children_and_not_this_thread() {
        let [idle, used] = [(); 2].map(|()| open(perf_event::events::Software::PAGE_FAULTS));
        if used.is_none() {
            return eprintln!("skipped: this user may not count events");
        }
        std::hint::black_box(vec![1_u8; 64 << 20]);
        assert_eq!(read(idle), None);
        assert!(
            std::process::Command::new("sh")
                .args(["-c", "/bin/true; :"])
                .status()
                .unwrap()
                .success()
        );
        assert!((20.0..2000.0).contains(&read(used).unwrap()));
    }
}

//! Small made-up results, ours and CK's.

use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};

use super::Study;

pub const COMPILE: &str = "##characteristics#compile#";
pub const RUN: &str = "##characteristics#run#";

pub trait With {
    /// Sets or adds some keys.
    fn with(self, changes: Value) -> Value;
}

impl With for Value {
    fn with(mut self, changes: Value) -> Value {
        let changes = changes.as_object().unwrap().clone();
        self.as_object_mut().unwrap().extend(changes);
        self
    }
}

/// A search record, later than all before it. `-O3` is the baseline.
pub fn timed(flags: &str, seconds: f64) -> Value {
    static CLOCK: AtomicI64 = AtomicI64::new(1_800_000_000);
    let now = CLOCK.fetch_add(1, Ordering::Relaxed);
    json!({
        "format": 1, "id": format!("r{now}"), "run": "one",
        "at": jiff::Timestamp::from_second(now).unwrap(),
        "experiment": "zip", "program": "zip", "command": "pack", "dataset": "text",
        "compiler": "GCC 12", "cpu": "Zen", "platform": "Linux", "fingerprint": "f",
        "flags": flags, "baseline": flags == "-O3", "phase": "search", "status": "ok",
        "times_s": [seconds * 1.01, seconds], "time_s": seconds, "check": "stdout",
        "replay": format!("cc {flags} zip.c && ./a.out"),
    })
}

pub fn failed(flags: &str, status: &str, message: &str) -> Value {
    let outcome = json!({"status": status, "message": message, "times_s": [], "time_s": null});
    timed(flags, 1.0).with(outcome)
}

/// Twenty rounds of a confirmation, with a little noise.
pub fn confirmed(flags: &str, seconds: f64) -> Value {
    let mut random = fastrand::Rng::with_seed(flags.len() as u64);
    let mut times = Vec::from_iter((0..20).map(|_| seconds * (1.0 + random.f64() / 50.0)));
    times[0] = seconds;
    timed(flags, seconds).with(json!({"phase": "confirm", "times_s": times}))
}

/// One workload's records: `-O3` takes a second, and the other flags have these speedups.
pub fn workload(identity: Value, speedups: &[(&str, f64)]) -> Vec<Value> {
    let all = [("-O3", 1.0)].iter().chain(speedups);
    let record =
        |(flags, speedup): &(&str, f64)| timed(flags, 1.0 / speedup).with(identity.clone());
    all.map(record).collect()
}

/// The search records of one dataset, each a configuration and its time. The first is the baseline.
pub fn dataset(inputs: Value, results: &[(Value, f64)]) -> Vec<Value> {
    let prefixed = |prefix: &str, values: &Value| {
        let values = values.as_object().unwrap().iter();
        Value::from_iter(values.map(|(name, value)| (format!("{prefix}.{name}"), value.clone())))
    };
    let name = inputs
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let name = Vec::from_iter(name).join(" ");
    let record = |(at, (params, seconds)): (usize, &(Value, f64))| {
        let record = match seconds.is_nan() {
            true => failed("", "wrong_output", "the sums differ"),
            false => timed("", *seconds),
        };
        (record.with(json!({"dataset": name, "baseline": at == 0})))
            .with(prefixed("input", &inputs))
            .with(prefixed("param", params))
    };
    results.iter().enumerate().map(record).collect()
}

/// Sizes 2^n - 1, 2^n and 2^n + 1 from 7 to 257, with CK's names and tiles.
pub fn matrix_study(seconds: impl Fn(i64, i64) -> f64) -> Vec<Value> {
    let sizes = (3..=8).flat_map(|power| [-1, 0, 1].map(|step| (1 << power) + step));
    let of_size = |size: i64| {
        let tiles = [size]
            .into_iter()
            .chain((0..9).map(|power| 1 << power).filter(|tile| *tile < size));
        let results = tiles.map(|tile| (json!({"CT_BLOCK_SIZE": tile}), seconds(size, tile)));
        dataset(
            json!({"CT_MATRIX_DIMENSION": size}),
            &Vec::from_iter(results),
        )
    };
    sizes.flat_map(of_size).collect()
}

/// A CK point that built and ran.
pub fn point(flags: &str, seconds: f64) -> Value {
    json!({
        format!("{COMPILE}compilation_success#min"): "yes",
        format!("{COMPILE}joined_compiler_flags#min"): flags,
        format!("{RUN}execution_time_kernel_0#all"): [seconds + 0.5, seconds],
        format!("{RUN}execution_time_kernel_0#min"): seconds,
        format!("{RUN}output_check_failed#min"): "no",
        format!("{RUN}run_success#min"): "yes",
    })
}

impl Study {
    pub fn of(records: &[Value]) -> Self {
        let study = Study::new();
        study.records("first", records);
        study
    }

    pub fn records(&self, name: &str, records: &[Value]) {
        let lines = records.iter().map(|record| format!("{record}\n"));
        self.write(&format!("in/{name}.jsonl"), String::from_iter(lines));
    }

    /// An entry of the repository `in/`, built with `GCC 7`. Its points' UIDs count from 0.
    pub fn entry(&self, name: &str, dataset: &str, points: &[Value]) {
        let meta = json!({"meta": {
            "compiler": "GCC 7", "program_uoa": "zip", "cmd_key": "pack", "dataset_uoa": dataset,
        }});
        self.write(
            &format!("in/experiment/{name}/.cm/meta.json"),
            meta.to_string(),
        );
        for (uid, point) in points.iter().enumerate() {
            let file = format!("in/experiment/{name}/ckp-{uid}.flat.json");
            self.write(&file, format!("{point:#}"));
        }
    }

    /// Numbers the flag sets from 1.
    pub fn snapshot(&self, solutions: &[&str]) {
        let folder = "in/slide/board-snapshot-gcc-7-autotuning";
        let row =
            |(number, flags): (u32, &&str)| json!({"solution_num": number, "best_flags": flags});
        let table = Vec::from_iter((1..).zip(solutions).map(row));
        self.write(&format!("{folder}/.cm/meta.json"), r#"{"slides": ["a1"]}"#);
        self.write(
            &format!("{folder}/a1.json"),
            json!({"table": table}).to_string(),
        );
    }
}

/// Two datasets: one with a confirmed winner and every kind of cell, one without.
pub fn varied() -> Study {
    let sized = |(n, record): (usize, Value)| record.with(json!({"binary_bytes": 9000 + 500 * n}));
    let mut records = vec![
        timed("-O3", 2.0).with(json!({"binary_hash": "a"})),
        timed("-O3 -flto", 1.0),
        timed("-O1", 4.0),
        timed("-O0", 20.0),
        timed("-O3 -g", 1.99).with(json!({"binary_hash": "a"})),
        failed("-Ofast", "wrong_output", "the sums differ"),
        timed("-Os", 0.001).with(json!({"resolution_s": 0.001})),
        confirmed("-O3", 2.0),
        confirmed("-O3 -flto", 1.25),
        confirmed("-O3 -g", 2.0),
    ];
    records.extend(workload(
        json!({"dataset": "photo", "check": "none"}),
        &[("-O1", 1.3)],
    ));
    Study::of(&Vec::from_iter(records.into_iter().enumerate().map(sized)))
}

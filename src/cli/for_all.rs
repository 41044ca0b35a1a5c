//! What is said of the one set of flags that suits several workloads.

use std::fmt;

use serde::Serialize;

use super::answer::cautions;
use crate::analysis::units::ratio;
use crate::proof::{Common, USUAL_MAX_SLOWDOWN, Verdict};
use crate::quoting::quote;
use crate::report::inert;
use crate::store::Record;
use crate::value::Name;

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Bound {
    /// The flags that are offered for all workloads may slow none of them by more than this
    #[arg(long, value_name = "RATIO", default_value_t = USUAL_MAX_SLOWDOWN, value_parser = super::analyze::ratio)]
    pub max_slowdown: f64,
}

#[derive(Serialize)]
pub struct ForAll {
    workloads: usize,
    pub flags: Name,
    pub verdict: Verdict,
    mean_speedup: f64,
    worst_speedup: f64,
    worst_program: Name,
    worst_dataset: Name,
    cautions: Vec<String>,
}

impl ForAll {
    /// Takes each workload's records.
    pub fn of(workloads: &[Vec<Record>], bound: Bound) -> Option<Self> {
        let records: Vec<Vec<&Record>> = workloads.iter().map(Vec::from_iter).collect();
        let common = Common::of(&records, bound.max_slowdown)?;
        let (worst, worst_speedup) = common.worst();
        Some(ForAll {
            workloads: workloads.len(),
            flags: common.flags,
            verdict: common.verdict,
            mean_speedup: common.speedup(),
            worst_speedup,
            worst_program: worst.program,
            worst_dataset: worst.dataset,
            cautions: cautions(
                records[0].iter().rfind(|record| record.baseline)?.flags,
                common.flags,
            ),
        })
    }
}

impl fmt::Display for ForAll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [mean, worst] = [self.mean_speedup, self.worst_speedup].map(ratio);
        let place = format!("{} {}", self.worst_program, self.worst_dataset);
        let figures = format!(
            "mean speedup {mean}, at worst {worst} on {}",
            inert(place.trim_end_matches(" default"))
        );
        let flags = inert(&self.flags);
        write!(f, "For all {} workloads: ", self.workloads)?;
        match self.verdict {
            Verdict::Confirmed => write!(f, "{figures}, confirmed\n  flags: {flags}"),
            Verdict::NoGain => write!(f, "keep the baseline\n  closest: {flags}, with {figures}"),
            Verdict::Unconfirmed => write!(
                f,
                "{figures}, unconfirmed\n  flags: {flags}\n  to confirm it: tunewright replay SPEC... --flags {}",
                quote(&flags)
            ),
        }?;
        let mut cautions = self
            .cautions
            .iter()
            .filter(|_| self.verdict != Verdict::NoGain);
        cautions.try_for_each(|caution| write!(f, "\n  {}", inert(caution)))
    }
}

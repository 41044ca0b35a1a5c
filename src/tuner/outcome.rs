//! Records become typed results.

use std::fmt;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::{Config, Error};
use crate::analysis::units::{ratio, seconds};
use crate::proof::{Standing, Verdict};
use crate::store::{Phase, Record, Status};

/// What a tuning has found. It prints as a line for people, and then its warnings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The configuration to use. Under [`Verdict::NoGain`] it is the baseline.
    pub best: Config,
    /// Whether the gain is proved.
    pub verdict: Verdict,
    /// The baseline's time over the best one's.
    pub speedup: f64,
    /// The speedup's 95% interval, unless it is unconfirmed.
    pub interval: Option<(f64, f64)>,
    /// The best configuration's time.
    pub time: Duration,
    /// The baseline's time.
    pub baseline_time: Duration,
    /// The device, or else the CPU.
    pub processor: String,
    /// Each configuration that was tried, in order, from the baseline on.
    pub measurements: Vec<Measurement>,
    /// Reasons to doubt the result, such as that there was no output to check.
    pub warnings: Vec<String>,
}

/// How one configuration did in the search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// What was tried.
    pub config: Config,
    /// Whether it ran, and was right.
    pub status: Status,
    /// Its least time, unless it failed.
    pub time: Option<Duration>,
    /// The cause of a failure.
    pub message: Option<String>,
}

fn config(record: &Record) -> Config {
    Config {
        flags: record.flags,
        params: record.dimensions.params.clone(),
    }
}

/// A program may report any time at all.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

impl Outcome {
    /// Takes the collector's records, which are those of one workload.
    pub(super) fn of(workloads: Vec<Vec<Record>>) -> Result<Self, Error> {
        let records: Vec<&Record> = workloads.iter().flatten().collect();
        let standing = Standing::of(&records)
            .ok_or_else(|| Error::Baseline("the baseline has no time".to_owned()))?;
        let best = standing.best();

        let mut measurements = IndexMap::new();
        for record in &records {
            // A finalist that fails in the confirmation has failed.
            if record.phase == Phase::Search || record.status != Status::Ok {
                measurements.insert(record.configuration(), Measurement::of(record));
            }
        }
        let warnings = [
            (best.record.check.is_none_or(|check| check == "none"))
                .then_some("there is no output to check, so a wrong answer would have passed"),
            (records.iter().any(|record| record.too_short()))
                .then_some("times too near the timer's resolution do not count: time more work"),
        ];
        let sound = records.iter().filter(|record| record.status == Status::Ok);
        let remarks = sound.filter_map(|record| Some(record.message?.as_str()));
        let warnings = IndexSet::<&str>::from_iter(warnings.into_iter().flatten().chain(remarks));
        Ok(Outcome {
            best: config(best.record),
            verdict: best.verdict,
            speedup: best.speedup,
            interval: best.speedup_interval(),
            time: duration(best.best_s),
            baseline_time: duration(best.baseline_s),
            processor: best.record.device.unwrap_or(best.record.cpu).to_string(),
            measurements: measurements.into_values().collect(),
            warnings: warnings.into_iter().map(str::to_owned).collect(),
        })
    }
}

impl Measurement {
    pub(super) fn of(record: &Record) -> Self {
        Measurement {
            config: config(record),
            status: record.status,
            time: record.time_s.map(duration),
            message: record.message.map(|message| message.to_string()),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = [self.baseline_time, self.time].map(|t| seconds(t.as_secs_f64()));
        if self.verdict == Verdict::NoGain {
            write!(f, "{}: no gain over this baseline ({before})", self.best)?;
        } else {
            let interval = self
                .interval
                .map(|(low, high)| format!("95% interval {} to {}; ", ratio(low), ratio(high)));
            let (speedup, interval) = (ratio(self.speedup), interval.unwrap_or_default());
            write!(
                f,
                "{}: speedup {speedup}, {} ({interval}{before} → {after})",
                self.best, self.verdict
            )?;
        }
        (self.warnings.iter()).try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.time, &self.message) {
            (Some(time), _) => write!(f, "{}: {}", self.config, seconds(time.as_secs_f64())),
            (None, Some(cause)) => write!(f, "{}: {} ({cause})", self.config, self.status),
            (None, None) => write!(f, "{}: {}", self.config, self.status),
        }
    }
}

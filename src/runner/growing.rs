//! Tunes one dataset after another, from the smallest up, until the next would pass a limit.

use std::time::{Duration, Instant};

use super::bench::Halt;
use super::{Event, Run};
use crate::analysis::units::{counted, number, seconds};
use crate::machine;
use crate::search::Search;
use crate::spec::{Budget, Growth, Subject, Trial, Workload};
use crate::store::Record;

/// Unless the spec says otherwise, a dataset may take this share of the machine's memory.
const MEMORY_SHARE: f64 = 0.5;

/// Of a dataset that is done within this time, only the runs grow with the work, less what it takes
/// to start each.
const MOSTLY_OVERHEAD_S: f64 = 1.0;
const START_S: f64 = 0.003;

impl Run<'_> {
    /// The spec's `max_time` counts the stored records too, so that a finished study stays
    /// finished. A time `budget` takes its place, and counts only this run.
    pub(super) fn grow(
        &self,
        growth: &Growth,
        search: &mut dyn Search,
        retries: &[Trial],
    ) -> Result<(), Halt> {
        let workloads = &self.runner.experiment.workloads;
        let budget = self
            .deadline
            .and(self.runner.given_budget().and_then(Budget::time));
        let is_wall_clock = matches!(&self.runner.experiment.subject, Subject::Program(spec) if spec.time.is_none());
        let start_s = if is_wall_clock { START_S } else { 0.0 };
        let (mut spent_s, mut pace, mut _shared_build) = (0.0, 0.0, None);
        for (at, workload) in workloads.iter().enumerate() {
            let now_left = (self.deadline).map(|end| end.saturating_duration_since(Instant::now()));
            let left_s = match budget {
                None => growth.max_time.map(|limit| limit.as_secs_f64() - spent_s),
                Some(_) => now_left.map(|left| left.as_secs_f64()),
            };
            let (work, is_new) = (
                growth.work(workload),
                self.sheets[at].lock().records.is_empty(),
            );
            let expected_s = if pace > 0.0 { pace * work } else { 0.0 };
            let is_late = now_left == Some(Duration::ZERO)
                || is_new && left_s.is_some_and(|left_s| expected_s > left_s);
            let slow = (budget.or(growth.max_time).filter(|_| is_late)).map(|limit| {
                format!(
                    "it would take about {}, and {} are left of the limit of time, {}; a longer --budget goes further",
                    seconds(expected_s),
                    seconds(left_s.unwrap_or(0.0).max(0.0)),
                    humantime::format_duration(limit),
                )
            });
            if let Some(reason) = too_large(growth, workload).or(slow) {
                self.runner.sink.tell(Event::Note(&format!(
                    "stopped growing before {}, leaving out {}: {reason}",
                    workload.dataset,
                    counted(workloads.len() - at, "dataset"),
                )));
                break;
            }

            search.confine(at);
            let retries = retries.iter().filter(|trial| trial.workload == at);
            match self.phases(search, retries.cloned().collect(), at..at + 1) {
                Err(Halt::Cancelled) if !self.runner.cancel.is_set() => {}
                outcome => outcome?,
            }
            let mut sheet = self.sheets[at].lock();
            // Without a baseline, a finished dataset claims no time for confirming.
            _shared_build = sheet.baseline.take().or(_shared_build);
            let took_s = time_taken(&sheet.records);
            let samples = sheet.records.iter().flat_map(|record| &record.times_s);
            let growing_s = match took_s {
                ..MOSTLY_OVERHEAD_S => samples.map(|time| (time - start_s).max(0.0)).sum(),
                _ => took_s,
            };
            (spent_s, pace) = (spent_s + took_s, growing_s / work);
        }
        Ok(())
    }
}

pub(super) fn too_large(growth: &Growth, workload: &Workload) -> Option<String> {
    let bytes = growth.bytes(workload)?;
    let limit = growth
        .max_bytes
        .unwrap_or_else(|| MEMORY_SHARE * machine::memory_bytes() as f64);
    let [needed, allowed] = [bytes, limit].map(|bytes| number(bytes / 1e6));
    (bytes > limit)
        .then(|| format!("it needs {needed} MB, and the limit of memory is {allowed} MB"))
}

/// The seconds that the runs behind some records spent on them.
fn time_taken(records: &[Record]) -> f64 {
    let of_run = |run: &[Record]| {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        last.at.duration_since(first.at).as_secs_f64() + first.times_s.iter().sum::<f64>()
    };
    records.chunk_by(|a, b| a.run == b.run).map(of_run).sum()
}

//! Runs of the baseline that leave no record, to learn what it writes and what it is like.

use super::bench::{Bench, Halt};
use super::sheet::Sheet;
use super::{History, RunError, Runner, growing};
use crate::features;
use crate::value::Named;

impl Runner<'_> {
    /// Builds and runs these workloads' baselines once, and records nothing.
    ///
    /// Where a limit or a plugin decides which datasets are run, the others may be far too large.
    /// That leaves the first, and those that `have_run` before.
    pub fn rehearse(
        &self,
        workloads: &[usize],
        have_run: impl Fn(usize) -> bool,
    ) -> Result<(), RunError> {
        let experiment = self.experiment;
        if let Some(reason) = self
            .growth()
            .and_then(|growth| growing::too_large(growth, &experiment.workloads[0]))
        {
            return Err(RunError::TooLarge(experiment.workloads[0].dataset, reason));
        }
        let runs_all = !experiment.is_sequential();
        let mut workloads = workloads
            .iter()
            .filter(|at| runs_all || **at == 0 || have_run(**at));
        let mut worker = self.target.worker();
        let mut bench = Bench::new(self, worker.as_mut(), self.cancel);
        let rehearsed = workloads.try_for_each(|workload| {
            let (trial, limits) = (
                self.experiment.baseline(*workload),
                Sheet::default().limits(&self.experiment.measuring),
            );
            let _build = bench
                .build_alone(&trial, limits)?
                .map_err(|failure| self.failing_baseline(&trial, failure))?;
            let _lease = bench.lease_to_time()?;
            bench
                .sample(&trial, limits)?
                .map_err(|failure| self.failing_baseline(&trial, failure))?;
            Ok(())
        });
        Halt::settle(rehearsed)
    }

    /// Each workload's features. Those that are not stored cost a build and a run of the baseline.
    pub fn features(&self, histories: &[History]) -> Result<Vec<Named<f64>>, RunError> {
        let stored = |history: &History| {
            history
                .records
                .iter()
                .map(features::stored)
                .rfind(|found| !found.is_empty())
        };
        let stored = Vec::from_iter(histories.iter().map(stored));
        let lacking = Vec::from_iter((0..stored.len()).filter(|at| stored[*at].is_none()));
        self.rehearse(&lacking, |at| !histories[at].records.is_empty())?;
        let all = stored.into_iter().enumerate();
        Ok(all
            .map(|(at, stored)| stored.unwrap_or_else(|| self.target.features(at)))
            .collect())
    }
}

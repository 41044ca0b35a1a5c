//! Reduces a configuration that fails to the fewest changes that cause it.

use std::collections::HashMap;

use super::Run;
use super::bench::{Bench, Halt};
use super::changes::{Change, changes, part};
use super::reduce::reduce;
use super::rounds::Entrant;
use crate::spec::Trial;
use crate::store::{Phase, Record, Status};
use crate::target::Failure;

/// How many of a workload's stored failures are reduced.
const FAILURES: usize = 5;

impl Run<'_> {
    /// Failures that hold one of the `culprits`, to which this adds, tell nothing new.
    pub(super) fn reduce_failures(
        &self,
        bench: &mut Bench,
        workload: usize,
        culprits: &mut Vec<Vec<Change>>,
        mut report: impl FnMut(&Trial, &Trial),
    ) -> Result<(), Halt> {
        let (experiment, known) = (self.runner.experiment, culprits.len());

        let is_failure = |record: &&Record| {
            record.phase == Phase::Search
                && matches!(
                    record.status,
                    Status::BuildFailed | Status::Crashed | Status::WrongOutput
                )
        };
        let failed = Vec::from_iter(
            self.sheets[workload]
                .lock()
                .records
                .iter()
                .filter(is_failure)
                .filter_map(|record| self.locator.find(workload, record)),
        );
        for trial in failed {
            let own = changes(experiment, &trial);
            let is_explained = culprits
                .iter()
                .any(|culprit| culprit.iter().all(|change| own.contains(change)));
            if is_explained || culprits.len() >= known + FAILURES {
                continue;
            }
            if let Some(failure) = self.try_once(bench, vec![trial.clone()])?.get(&trial) {
                let fewest = self.reduce_failure(bench, &trial, failure)?;
                culprits.push(changes(experiment, &fewest));
                report(&trial, &fewest);
            }
        }
        Ok(())
    }

    /// The fewest of a trial's changes that fail in the same way.
    pub(super) fn reduce_failure(
        &self,
        bench: &mut Bench,
        whole: &Trial,
        failure: &Failure,
    ) -> Result<Trial, Halt> {
        let experiment = self.runner.experiment;
        // A wrong answer's message quotes the answer.
        let way = |failure: &Failure| {
            (
                failure.status,
                failure
                    .message
                    .lines()
                    .next()
                    .filter(|_| failure.status != Status::WrongOutput)
                    .map(str::to_owned),
            )
        };
        let kept = reduce(changes(experiment, whole), |kept, shorter| {
            self.announce_pruning(&part(experiment, whole, kept));
            let trials = Vec::from_iter(shorter.iter().map(|list| part(experiment, whole, list)));
            let failures = self.try_once(
                bench,
                trials
                    .iter()
                    .filter(|trial| experiment.allows(trial))
                    .cloned()
                    .collect(),
            )?;
            let fails_alike = |trial| {
                failures
                    .get(trial)
                    .is_some_and(|other| way(other) == way(failure))
            };
            Ok::<_, Halt>(
                trials
                    .iter()
                    .map(|trial| fails_alike(trial).then_some(0.0))
                    .collect(),
            )
        })?;
        Ok(part(experiment, whole, &kept))
    }

    /// Builds and runs each trial, records it, and gives the failures.
    fn try_once(
        &self,
        bench: &mut Bench,
        trials: Vec<Trial>,
    ) -> Result<HashMap<Trial, Failure>, Halt> {
        let mut failures = HashMap::new();
        let entrants = if trials.is_empty() {
            Vec::new()
        } else {
            self.enter(bench, trials)?
        };
        let _lease = bench.lease_to_time()?;
        for Entrant {
            trial,
            build,
            mut outcome,
            running,
        } in entrants
        {
            if running {
                outcome = bench.repeat(&trial, self.limits(trial.workload), <[f64]>::is_empty)?;
            }
            let stamp = self.sheets[trial.workload].lock().stamp.clone();
            self.commit(
                trial.workload,
                vec![
                    self.runner
                        .record(&stamp, &trial, Phase::Prune, &build, outcome.as_deref()),
                ],
            )?;
            if let Err(failure) = outcome {
                self.blame(bench, trial.workload, &failure)?;
                failures.insert(trial, failure);
            }
        }
        Ok(failures)
    }
}

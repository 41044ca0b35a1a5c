//! Runs that search nothing, and come back to configurations that are known: `prune` and `replay`.

use super::bench::{Bench, Halt};
use super::locator::configuration;
use super::{History, Run, RunError, Runner};
use crate::proof;
use crate::spec::Trial;
use crate::store::{Phase, Record};

/// A configuration, and what pruning has left of it.
pub struct Reduction {
    pub workload: usize,
    pub from: Record,
    pub to: Record,
}

impl<'a> Runner<'a> {
    /// Measures each trial against the baseline until it is clear on which side of `mark` its gain
    /// lies. Gives each workload's records.
    pub fn replay(
        &'a self,
        histories: Vec<History>,
        trials: &[Trial],
        mark: f64,
    ) -> Result<Vec<Vec<Record>>, RunError> {
        self.revisit(histories, |run, bench| {
            trials.iter().try_for_each(|trial| {
                run.warm_up(bench, trial.workload)?;
                let (entrants, _) = run.duel(bench, trial, mark)?;
                run.commit(trial.workload, run.group(&entrants, Phase::Replay))
                    .map(drop)
            })
        })
    }

    /// Prunes the `given` trials, or without any the stored winners and failures.
    pub fn prune(
        &'a self,
        histories: Vec<History>,
        given: &[Trial],
    ) -> Result<(Vec<Vec<Record>>, Vec<Reduction>), RunError> {
        let mut reductions = Vec::new();
        let records = self.revisit(histories, |run, bench| {
            let mut report = |from: &Trial, to: &Trial| reductions.extend(run.reduction(from, to));
            for trial in given {
                report(trial, &run.prune_given(bench, trial)?);
            }
            let stored = (0..run.sheets.len())
                .filter(|at| given.is_empty() && !run.sheets[*at].lock().records.is_empty());
            let mut culprits = Vec::new();
            for workload in stored {
                run.warm_up(bench, workload)?;
                if run.has_a_new_baseline(workload) {
                    let _lease = bench.lease_to_time()?;
                    run.anchor(bench, workload)?;
                }
                while !run.is_settled(workload) && run.confirm(bench, workload, 1, &[])? {}
                if let Some((winner, gain, _)) = run.winner(workload) {
                    report(&winner, &run.prune(bench, &winner, gain, Phase::Confirm)?);
                }
                run.reduce_failures(bench, workload, &mut culprits, &mut report)?;
            }
            Ok(())
        })?;
        Ok((records, reductions))
    }

    fn revisit(
        &'a self,
        histories: Vec<History>,
        work: impl FnOnce(&Run, &mut Bench) -> Result<(), Halt>,
    ) -> Result<Vec<Vec<Record>>, RunError> {
        let (run, _) = self.resume(histories, None, |_, _, _| {});
        let mut worker = self.target.worker();
        Halt::settle(work(
            &run,
            &mut Bench::new(self, worker.as_mut(), self.cancel),
        ))?;
        Ok(run.into_records())
    }
}

impl Run<'_> {
    /// Whether the spec names another baseline than the search had.
    fn has_a_new_baseline(&self, workload: usize) -> bool {
        let (experiment, sheet) = (self.runner.experiment, self.sheets[workload].lock());
        let todays = configuration(experiment, &experiment.baseline(workload));
        proof::reference(&Vec::from_iter(&sheet.records))
            .is_some_and(|it| it.configuration() != todays)
    }

    fn prune_given(&self, bench: &mut Bench, trial: &Trial) -> Result<Trial, Halt> {
        self.warm_up(bench, trial.workload)?;
        let (entrants, gain) = self.duel(bench, trial, 1.0)?;
        self.commit(trial.workload, self.group(&entrants, Phase::Prune))?;
        match (&entrants[1].outcome, gain) {
            (Err(failure), _) => self.reduce_failure(bench, trial, failure),
            (_, Some(gain)) if gain.is_confirmed() => {
                self.prune(bench, trial, gain.speedup, Phase::Prune)
            }
            _ => Ok(trial.clone()),
        }
    }

    fn reduction(&self, from: &Trial, to: &Trial) -> Option<Reduction> {
        let sheet = self.sheets[from.workload].lock();
        let newest = |trial| {
            let wanted = configuration(self.runner.experiment, trial);
            sheet
                .records
                .iter()
                .rfind(|record| record.configuration() == wanted)
                .cloned()
        };
        Some(Reduction {
            workload: from.workload,
            from: newest(from)?,
            to: newest(to)?,
        })
    }
}

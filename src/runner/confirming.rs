//! The confirm phase: the finalists and the baseline again, in rounds of random order.

use std::time::{Duration, Instant};

use super::bench::{Bench, Halt};
use super::locator::configuration;
use super::rounds::Entrant;
use super::{Event, Run, repeats};
use crate::proof::{Common, Gain, LOOKS, Standing, fewest_rounds};
use crate::spec::Trial;
use crate::store::{Phase, Record, Status};

/// A finalist whose rounds show less of a gain than this is not worth more rounds.
const PROMISING: f64 = 1.01;

impl Run<'_> {
    /// `waiting` workloads share what is left of a time budget. False when that is too little.
    /// The `guests` join the finalists, time permitting.
    pub(super) fn confirm(
        &self,
        bench: &mut Bench,
        workload: usize,
        waiting: usize,
        guests: &[Trial],
    ) -> Result<bool, Halt> {
        let experiment = self.runner.experiment;
        let Some((mut finalists, wall)) = self.finalists(workload) else {
            return Ok(false);
        };
        for guest in guests
            .iter()
            .filter(|it| **it != experiment.baseline(workload))
        {
            finalists.extend((!finalists.contains(guest)).then(|| guest.clone()));
        }
        let cost =
            |finalists: usize| wall * ((finalists + 1) * (fewest_rounds(finalists) + 1)) as u32;
        let left = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        // Better to prove the leader, and some workloads, than to prove nothing.
        let share = left.map(|left| (left / waiting as u32).max(cost(1) * 5 / 4).min(left));
        while finalists.len() > 1
            && share.is_some_and(|share| cost(finalists.len()) * 5 / 4 > share)
        {
            finalists.pop();
        }
        let stop = share.map(|share| Instant::now() + share);
        let count = finalists.len();
        self.runner.sink.tell(Event::Confirming {
            dataset: &experiment.workloads[workload].dataset,
            finalists: count,
        });

        let trials = std::iter::once(experiment.baseline(workload)).chain(finalists);
        let mut entrants = self.enter(bench, trials.collect())?;
        let most = if count == 0 {
            repeats::USUAL
        } else {
            LOOKS[LOOKS.len() - 1]
        };
        let look = |round, entrants: &mut [Entrant]| LOOKS.contains(&round) && self.look(entrants);
        let rounds = self.run_rounds(bench, &mut entrants, (most, stop), look)?;
        self.unless_failed(&entrants[0])?;
        if rounds == 0 || (count > 0 && rounds < fewest_rounds(count)) {
            return Ok(false);
        }

        self.commit(workload, self.group(&entrants, Phase::Confirm))?;
        Ok(entrants.iter().any(|entrant| entrant.outcome.is_err()))
    }

    /// The finalists, and what a run of the baseline costs.
    fn finalists(&self, workload: usize) -> Option<(Vec<Trial>, Duration)> {
        let sheet = self.sheets[workload].lock();

        let standing = Standing::of(&sheet.records.iter().collect::<Vec<_>>())?;
        let trials = standing
            .finalists
            .iter()
            .filter_map(|record| self.locator.find(workload, record));
        Some((trials.collect(), sheet.baseline.as_ref()?.1))
    }

    /// For each workload, its trial with the flags that suit all of them best, and the same with the
    /// baseline's flags, which shows what those flags alone are worth.
    pub(super) fn common(&self) -> Vec<Vec<Trial>> {
        let sheets = Vec::from_iter(self.sheets.iter().map(|sheet| sheet.lock()));
        let records = Vec::from_iter(sheets.iter().map(|sheet| Vec::from_iter(&sheet.records)));
        let common = Common::of(&records, self.runner.options.max_slowdown);
        let experiment = self.runner.experiment;
        let trials = |at| {
            let own = self.locator.find(at, common.as_ref()?.members[at].0)?;
            let control = experiment.with_flags(&own, experiment.flag_sets.baseline());
            let has_failed = |record: &&Record| {
                record.status != Status::Ok
                    && record.configuration() == configuration(experiment, &control)
            };
            let is_sound = experiment.allows(&control) && !records[at].iter().any(has_failed);
            Some(Vec::from_iter(
                [own].into_iter().chain(is_sound.then(|| control.clone())),
            ))
        };
        (0..sheets.len())
            .map(|at| trials(at).unwrap_or_default())
            .collect()
    }

    /// Retires the finalists that cannot win. True when more rounds would change nothing.
    fn look(&self, entrants: &mut [Entrant]) -> bool {
        let Some((baseline, finalists)) = entrants.split_first_mut() else {
            return true;
        };
        let (measuring, count) = (&self.runner.experiment.measuring, finalists.len());
        let judge = |entrant: &Entrant| entrant.gain_over(baseline, measuring, count);
        let gains: Vec<Option<Gain>> = finalists.iter().map(judge).collect();
        let proven = gains
            .iter()
            .flatten()
            .filter(|gain| gain.is_confirmed())
            .map(|gain| gain.centre)
            .fold(1.0, f64::max);
        let mut is_decided = true;
        for (finalist, gain) in finalists.iter_mut().zip(gains) {
            let is_open =
                gain.is_some_and(|gain| !gain.is_confirmed() && gain.centre > proven * PROMISING);
            finalist.running &= is_open || gain.is_some_and(|gain| gain.is_confirmed());
            is_decided &= !(is_open && finalist.running);
        }
        is_decided
    }
}

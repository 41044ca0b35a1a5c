//! The prune phase: takes a configuration back towards the baseline while its gain holds.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::bench::{Bench, Halt};
use super::changes::{changes, part};
use super::locator::configuration;
use super::reduce::reduce;
use super::rounds::Entrant;
use super::{Event, Run};
use crate::proof::{LOOKS, Standing, Verdict, ratios};
use crate::spec::Trial;
use crate::store::{Phase, Record, Statistic};

/// The share of time that one step may lose, and all together. They never take more than a quarter
/// of the gain.
const STEP_LOSS: f64 = 0.007;
const TOTAL_LOSS: f64 = 0.01;

const ROUNDS: usize = LOOKS[0];

/// One that is this much slower in each of so many rounds gets no more.
const CLEAR_LOSS: (f64, usize) = (1.04, 3);

/// About how long one step takes that tries so many trials, and then the last confirmation.
pub fn step_cost(trials: usize, jobs: usize, build: Duration, wall: Duration) -> [Duration; 2] {
    let runs = (trials + 1) * (CLEAR_LOSS.1 + ROUNDS) / 2;
    [
        build * trials.div_ceil(jobs) as u32 + wall * runs as u32,
        wall * 2 * (LOOKS[0] as u32 + 1),
    ]
}

impl Run<'_> {
    /// The confirmed winner and its gain, and whether it has been pruned.
    pub(super) fn winner(&self, workload: usize) -> Option<(Trial, f64, bool)> {
        let (experiment, sheet) = (self.runner.experiment, self.sheets[workload].lock());
        let records = Vec::from_iter(&sheet.records);
        let best = Standing::of(&records)?.best();
        let trial = self
            .locator
            .find(workload, best.record)
            .filter(|_| best.verdict == Verdict::Confirmed)?;
        let mut since = records
            .iter()
            .rev()
            .take_while(|record| record.at >= best.record.at);
        let is_pruned = changes(experiment, &trial).len() < 2
            || since.any(|record| {
                record.phase == Phase::Prune
                    && record.configuration() == best.record.configuration()
            });
        Some((trial, best.gain, is_pruned))
    }

    /// The winner and its gain, if it is still to be pruned.
    pub(super) fn to_prune(&self, workload: usize) -> Option<(Trial, f64)> {
        let (winner, gain, is_pruned) =
            self.runner.options.prune.then(|| self.winner(workload))??;
        (!is_pruned).then_some((winner, gain))
    }

    /// Prunes a trial with that `gain`, and measures what is left against the baseline. That goes
    /// into the records under `verdict`, if the gain has held. Gives what is left.
    pub(super) fn prune(
        &self,
        bench: &mut Bench,
        given: &Trial,
        gain: f64,
        verdict: Phase,
    ) -> Result<Trial, Halt> {
        let experiment = self.runner.experiment;
        let whole = &self.shortest_twin(given).unwrap_or_else(|| given.clone());
        let most = TOTAL_LOSS.min(gain.ln() / 4.0);
        let (mut records, mut builds, mut has_failed) = (Vec::new(), Vec::new(), false);
        let mut lost: HashMap<Trial, f64> = HashMap::new();
        let kept = reduce(changes(experiment, whole), |kept, shorter| {
            let trials = Vec::from_iter(shorter.iter().map(|list| part(experiment, whole, list)));
            if has_failed {
                return Ok(vec![None; trials.len()]);
            }
            let current = part(experiment, whole, kept);

            let (so_far, entrants) = (
                lost.get(&current).copied().unwrap_or(0.0),
                self.race(bench, current, &trials)?,
            );
            let holding = entrants.iter().skip(1).filter_map(|entrant| {
                let loss = self.loss(&entrants[0], entrant)?;
                (loss <= STEP_LOSS && so_far + loss <= most)
                    .then(|| (entrant.trial.clone(), so_far + loss))
            });
            let holding: HashMap<Trial, f64> = holding.collect();
            let losses = trials
                .iter()
                .map(|trial| holding.get(trial).copied())
                .collect();
            lost.extend(holding);
            has_failed = entrants
                .first()
                .is_some_and(|current| current.outcome.is_err());
            records.extend(self.twins_filled(&entrants));
            // A later step, or the last confirmation, needs some of them again.
            builds.extend(entrants.into_iter().map(|entrant| entrant.build));
            Ok::<_, Halt>(losses)
        })?;

        let (mut left, shorter) = (given.clone(), part(experiment, whole, &kept));
        if shorter != left && !has_failed {
            let (entrants, gain) = self.duel(bench, &shorter, 1.0)?;
            let holds = gain.is_some_and(|gain| gain.is_confirmed());
            records.extend(self.group(&entrants, if holds { verdict } else { Phase::Prune }));
            left = if holds { shorter } else { left };
        }
        self.commit(whole.workload, records)?;
        Ok(left)
    }

    pub(super) fn announce_pruning(&self, trial: &Trial) {
        let experiment = self.runner.experiment;
        self.runner.sink.tell(Event::Pruning {
            dataset: &experiment.workloads[trial.workload].dataset,
            changes: changes(experiment, trial).len(),
        });
    }

    /// The fewest changes that the search has found to give the same program as the trial.
    fn shortest_twin(&self, trial: &Trial) -> Option<Trial> {
        let (experiment, sheet) = (self.runner.experiment, self.sheets[trial.workload].lock());
        let own = changes(experiment, trial);
        let wanted = configuration(experiment, trial);
        let original = sheet
            .records
            .iter()
            .find(|record| record.configuration() == wanted)?;
        let twins = sheet
            .records
            .iter()
            .filter(|record| record.same_as.is_some_and(|id| id == original.id.as_str()));
        let twins = twins
            .filter_map(|record| self.locator.find(trial.workload, record))
            .map(|twin| (changes(experiment, &twin).len(), twin));
        twins
            .filter(|(count, _)| *count < own.len())
            .min_by_key(|(count, _)| *count)
            .map(|(_, twin)| twin)
    }

    /// Nothing when the time is too short, or no trial is valid. Only `current` when it fails.
    fn race(
        &self,
        bench: &mut Bench,
        current: Trial,
        others: &[Trial],
    ) -> Result<Vec<Entrant>, Halt> {
        let others = Vec::from_iter(
            others
                .iter()
                .filter(|trial| self.runner.experiment.allows(trial))
                .cloned(),
        );
        let (build, wall) = self.sheets[current.workload].lock().pace();
        let [step, last] = step_cost(others.len(), self.runner.options.jobs, build, wall);
        let stop = self
            .deadline
            .and_then(|deadline| deadline.checked_sub(last));
        if others.is_empty() || stop.is_some_and(|stop| Instant::now() + step > stop) {
            return Ok(Vec::new());
        }
        self.announce_pruning(&current);
        let mut entrants = self.enter(bench, [vec![current], others].concat())?;
        for at in 1..entrants.len() {
            entrants[at].running &= !self.is_twin(&entrants[0], &entrants[at]);
        }
        let look = |round, entrants: &mut [Entrant]| {
            let reference = entrants[0].costs();
            for entrant in entrants[1..].iter_mut().filter(|_| round >= CLEAR_LOSS.1) {
                entrant.running &= ratios(&reference, &entrant.costs())
                    .iter()
                    .any(|ratio| *ratio < CLEAR_LOSS.0);
            }
            round > 0 && !entrants[1..].iter().any(|entrant| entrant.running)
        };
        let rounds = self.run_rounds(bench, &mut entrants, (ROUNDS, stop), look)?;
        let is_cut_short =
            rounds < CLEAR_LOSS.1 && entrants[1..].iter().any(|entrant| entrant.running);
        entrants.truncate(match entrants[0].outcome {
            Err(_) => 1,
            Ok(_) if is_cut_short => 0,
            Ok(_) => entrants.len(),
        });
        Ok(entrants)
    }

    fn is_twin(&self, reference: &Entrant, other: &Entrant) -> bool {
        let hash = |entrant: &Entrant| {
            entrant
                .build
                .binary_hash
                .filter(|_| entrant.build.hash_tells_all)
        };
        hash(other).is_some()
            && hash(other) == hash(reference)
            && other.trial.config[1..] == reference.trial.config[1..]
    }

    /// A shorter list of flags is worth a little time. A parameter's value costs nothing to keep,
    /// so it goes back only when no loss shows.
    fn loss(&self, reference: &Entrant, other: &Entrant) -> Option<f64> {
        if self.is_twin(reference, other) {
            return Some(0.0);
        }
        let ratios = ratios(&reference.costs(), &other.costs());
        let shows = 4 * ratios.iter().filter(|ratio| **ratio <= 1.0).count() <= ratios.len();
        let has_other_values = other.trial.config[1..] != reference.trial.config[1..];
        Some(Statistic::Median.of(&ratios)?.ln()).filter(|_| !(has_other_values && shows))
    }

    fn twins_filled(&self, entrants: &[Entrant]) -> Vec<Record> {
        let Some(reference) = entrants.first() else {
            return Vec::new();
        };
        let records = self.group(entrants, Phase::Prune);
        let filled = |(at, (entrant, record)): (usize, (&Entrant, &Record))| match at > 0
            && self.is_twin(reference, entrant)
        {
            true => record.clone().repeating(&records[0]),
            false => record.clone(),
        };
        entrants
            .iter()
            .zip(&records)
            .enumerate()
            .map(filled)
            .collect()
    }
}

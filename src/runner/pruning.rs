//! The prune phase: takes a configuration back towards the baseline while its gain, or its
//! failure, holds.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::bench::{Bench, Halt};
use super::reduce::reduce;
use super::rounds::Entrant;
use super::sheet::Locator;
use super::{Event, Run};
use crate::flags::{self, Edit};
use crate::proof::{LOOKS, Standing, Verdict, ratios};
use crate::spec::{Experiment, Trial};
use crate::store::{Phase, Record, Statistic, Status};
use crate::target::Failure;

/// The share of time that one step may lose, and all together. They never take more than a quarter
/// of the gain.
const STEP_LOSS: f64 = 0.01;
const TOTAL_LOSS: f64 = 0.02;

const ROUNDS: usize = LOOKS[0];

/// One that is this much slower in each of so many rounds gets no more.
const CLEAR_LOSS: (f64, usize) = (1.04, 3);

/// One way in which a trial differs from the baseline.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Flag(Edit),
    /// The parameter's position, and its value's.
    Parameter(usize, u32),
}

pub fn changes(experiment: &Experiment, trial: &Trial) -> Vec<Change> {
    let edits = flags::edits(experiment.flag_sets.baseline(), experiment.flags(trial));
    let usual = &experiment.workloads[trial.workload].baseline;
    let others = (1..usual.len()).filter(|at| trial.config[*at] != usual[*at]);
    let others = others.map(|at| Change::Parameter(at, trial.config[at]));
    edits.into_iter().map(Change::Flag).chain(others).collect()
}

/// The baseline with some of a trial's changes.
fn part(experiment: &Experiment, whole: &Trial, kept: &[Change]) -> Trial {
    let (mut trial, mut edits) = (experiment.baseline(whole.workload), Vec::new());
    for change in kept {
        match *change {
            Change::Flag(edit) => edits.push(edit),
            Change::Parameter(at, index) => trial.config[at] = index,
        }
    }
    let (baseline, flags) = (experiment.flag_sets.baseline(), experiment.flags(whole));
    let has_all = edits.len() == flags::edits(baseline, flags).len();
    experiment.with_flags(
        &trial,
        if has_all {
            flags
        } else {
            flags::edited(baseline, &edits)
        },
    )
}

/// A configuration, and what pruning has left of it.
pub struct Reduction {
    pub workload: usize,
    pub from: Record,
    pub to: Record,
}

/// About how long one step takes that tries so many trials, and then the last confirmation.
fn step_cost(trials: usize, jobs: usize, build: Duration, wall: Duration) -> [Duration; 2] {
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
        let trial = Locator::new(experiment, workload)
            .find(best.record)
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

    /// The time for pruning the leaders, up to `most`; none if not even one step fits in that.
    pub(super) fn time_to_prune(&self, most: Duration) -> Duration {
        let (experiment, options) = (self.runner.experiment, self.runner.options);
        let costs = self
            .sheets
            .iter()
            .enumerate()
            .filter(|_| options.prune)
            .filter_map(|(workload, sheet)| {
                let sheet = sheet.lock();
                let leader = Locator::new(experiment, workload).find(sheet.best()?.0)?;
                let (count, (build, wall)) = (changes(experiment, &leader).len(), sheet.pace());
                (count > 1).then(|| step_cost(count, options.jobs, build, wall))
            });
        let [step, last] = costs.fold([Duration::ZERO; 2], |sums, costs| {
            [sums[0] + costs[0], sums[1] + costs[1]]
        });
        if step + last > most {
            Duration::ZERO
        } else {
            (3 * step + last).min(most)
        }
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
        whole: &Trial,
        gain: f64,
        verdict: Phase,
    ) -> Result<Trial, Halt> {
        let experiment = self.runner.experiment;
        let all = changes(experiment, whole);
        let most = TOTAL_LOSS.min(gain.ln() / 4.0);
        let (mut records, mut lost, mut builds) = (Vec::new(), HashMap::new(), Vec::new());
        let kept = reduce(all.clone(), |kept, shorter| {
            let trials = Vec::from_iter(shorter.iter().map(|list| part(experiment, whole, list)));
            let current = part(experiment, whole, kept);
            self.runner.sink.tell(Event::Pruning {
                dataset: &experiment.workloads[whole.workload].dataset,
                changes: kept.len(),
            });
            let (so_far, entrants) = (
                lost.get(&current).copied().unwrap_or(0.0),
                self.race(bench, current, &trials)?,
            );
            for entrant in entrants.iter().skip(1) {
                let loss = self
                    .loss(&entrants[0], entrant)
                    .filter(|loss| *loss <= STEP_LOSS && so_far + loss <= most);
                match loss {
                    Some(loss) => drop(lost.insert(entrant.trial.clone(), so_far + loss)),
                    None => drop(lost.remove(&entrant.trial)),
                }
            }
            records.extend(self.twins_filled(&entrants));
            let has_run = |trial: &Trial| entrants.iter().any(|entrant| entrant.trial == *trial);
            let losses = trials
                .iter()
                .map(|trial| lost.get(trial).copied().filter(|_| has_run(trial)))
                .collect();
            builds.extend(entrants.into_iter().map(|entrant| entrant.build));
            Ok::<_, Halt>(losses)
        })?;

        let mut left = whole.clone();
        if kept.len() < all.len() {
            let shorter = part(experiment, whole, &kept);
            let (entrants, gain) = self.duel(bench, &shorter, 1.0)?;
            let holds = gain.is_some_and(|gain| gain.is_confirmed());
            records.extend(self.group(&entrants, if holds { verdict } else { Phase::Prune }));
            left = if holds { shorter } else { left };
        }
        self.commit(whole.workload, records)?;
        Ok(left)
    }

    /// Nothing when the time is too short, or no trial is valid.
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
        Ok(if is_cut_short || entrants[0].outcome.is_err() {
            Vec::new()
        } else {
            entrants
        })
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

    /// The fewest of a trial's changes that fail in the same way, and that one's record.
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
            self.runner.sink.tell(Event::Pruning {
                dataset: &experiment.workloads[whole.workload].dataset,
                changes: kept.len(),
            });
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
    pub(super) fn try_once(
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

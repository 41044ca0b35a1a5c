//! Which stored solutions a replay measures, and what it makes of the result.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::formats::winners::Winner;
use crate::proof::{self, Duel, Standing, Verdict};
use crate::runner::History;
use crate::spec::{Experiment, Trial};
use crate::store::Status;
use crate::value::{Name, label};

/// More solutions than this for one dataset are not what anybody meant.
const MOST_SOLUTIONS: usize = 20;

/// Two measurements of one speedup differ by about this much.
const LEEWAY: f64 = 1.03;

pub struct Stored {
    /// The experiment and the program, where the source tells.
    pub origin: Option<[Name; 2]>,
    pub winner: Winner,
    /// Whether it is its workload's baseline, as far as the source tells.
    pub is_baseline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Holds,
    /// A gain, but less than the stored one.
    Smaller,
    NoGain,
    Slower,
    Fails,
    /// The time is too near the timer's resolution.
    TooShort,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(
        "the stored {0} is not in today's space on {1}; add its values to [params], or loosen the constraints"
    )]
    Outside(String, Name),
    #[error("found no stored solution to replay")]
    Nothing,
    #[error("found {0} solutions; choose among them with --where or --solution")]
    TooMany(usize),
}

/// What to measure, each with the speedup that it once had on its dataset.
pub type Trials = IndexMap<Trial, Option<f64>>;

pub fn trials(experiment: &Experiment, all: &[Stored]) -> Result<Trials, ReplayError> {
    let (mut trials, mut outside) = (IndexMap::new(), IndexMap::new());
    for (workload, Stored { winner, .. }, speedup) in placed(experiment, all) {
        let trial = experiment.trial_like(workload, &winner.choices());
        // One that is tried on all datasets need not suit them all.
        let barring = Some(experiment.workloads[workload].dataset).filter(|_| trial.is_none());
        let known = outside
            .entry((winner.choices(), winner.dataset))
            .or_insert(barring);
        *known = known.and(barring);
        trials.extend(
            trial
                .filter(|it| !trials.contains_key(it))
                .map(|it| (it, speedup)),
        );
    }
    if let Some(((choices, _), Some(dataset))) = outside.into_iter().find(|(_, on)| on.is_some()) {
        return Err(ReplayError::Outside(label(&choices[1..]), dataset));
    }
    keep_changes(experiment, &mut trials);
    match trials.len().div_ceil(experiment.workloads.len()) {
        0 => Err(ReplayError::Nothing),
        1..=MOST_SOLUTIONS => Ok(trials),
        count => Err(ReplayError::TooMany(count)),
    }
}

/// A dataset that had no gain has none to lose.
fn keep_changes(experiment: &Experiment, trials: &mut Trials) {
    let is_change = |trial: &Trial| *trial != experiment.baseline(trial.workload);
    if trials.keys().any(is_change) {
        trials.retain(|trial, _| is_change(trial));
    }
}

/// After a return to earlier sources, the newest winners are not theirs. `histories` are today's.
pub fn prefer_todays(experiment: &Experiment, histories: &[History], trials: &mut Trials) {
    let winner = |(workload, history): (usize, &History)| {
        let best = Standing::of(&proof::current(&history.records))?.best();
        let trial = experiment.trial_like(workload, &best.record.choices())?;
        let is_missed = best.verdict == Verdict::Confirmed && !trials.contains_key(&trial);
        is_missed.then_some((workload, (trial, Some(best.speedup))))
    };
    let todays: IndexMap<_, _> = histories.iter().enumerate().filter_map(winner).collect();
    trials.retain(|trial, _| !todays.contains_key(&trial.workload));
    trials.extend(todays.into_values());
    keep_changes(experiment, trials);
}

/// A dataset's name has its inputs in the spec's order, which may have changed.
fn in_any_order(dataset: Name) -> Vec<&'static str> {
    let mut words = Vec::from_iter(dataset.as_str().split(' '));
    words.sort_unstable();
    words
}

/// The spec's own results go back to their datasets. Failing that, its results of other datasets
/// are tried on all, or else those of other programs.
fn placed<'a>(experiment: &Experiment, all: &'a [Stored]) -> Vec<(usize, &'a Stored, Option<f64>)> {
    let is_own = |stored: &&Stored| {
        stored
            .origin
            .is_none_or(|[name, program]| name == experiment.name || program == experiment.program)
    };
    let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(is_own);
    let datasets = experiment.workloads.iter().map(|workload| workload.dataset);
    let places: HashMap<Name, usize> = datasets.clone().zip(0..).collect();
    let reordered: HashMap<_, usize> = datasets.map(in_any_order).zip(0..).collect();
    let at_home = |stored: &&'a Stored| {
        let dataset = stored.winner.dataset;
        Some((
            *(places.get(&dataset)).or_else(|| reordered.get(&in_any_order(dataset)))?,
            *stored,
            stored.winner.speedup,
        ))
    };
    let placed = Vec::from_iter(own.iter().filter_map(at_home));
    if !placed.is_empty() {
        return placed;
    }
    let pool = if own.is_empty() { others } else { own }
        .into_iter()
        .filter(|stored| !stored.is_baseline);
    let distinct =
        IndexMap::<_, _>::from_iter(pool.map(|stored| (stored.winner.choices(), stored)));
    let everywhere = |stored| (0..places.len()).map(move |at| (at, stored, None));
    distinct.into_values().flat_map(everywhere).collect()
}

impl Finding {
    pub fn of(duel: &Duel, stored: Option<f64>) -> Self {
        match duel.gain {
            None if duel.record.status == Status::Ok => Finding::TooShort,
            None => Finding::Fails,
            Some(gain) if gain.high < 1.0 => Finding::Slower,
            Some(gain) if !gain.is_confirmed() => Finding::NoGain,
            Some(gain) if stored.is_some_and(|stored| gain.high * LEEWAY < stored) => {
                Finding::Smaller
            }
            Some(_) => Finding::Holds,
        }
    }
}

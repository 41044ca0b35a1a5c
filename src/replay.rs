//! Which stored solutions a replay measures, and what it makes of the result.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::formats::winners::Winner;
use crate::proof::Duel;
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
    #[error("the stored {0} is not in today's space; add its values to [params]")]
    Outside(String),
    #[error("found no stored solution to replay")]
    Nothing,
    #[error("found {0} solutions; choose among them with --where or --solution")]
    TooMany(usize),
}

/// What to measure, each with the speedup that it once had on its dataset.
pub fn trials(
    experiment: &Experiment,
    all: &[Stored],
) -> Result<IndexMap<Trial, Option<f64>>, ReplayError> {
    let mut trials = IndexMap::new();
    for (workload, Stored { winner, .. }, speedup) in placed(experiment, all) {
        let trial = experiment.trial_like(workload, &winner.choices());
        let outside = || ReplayError::Outside(label(&winner.choices()[1..]));
        trials.entry(trial.ok_or_else(outside)?).or_insert(speedup);
    }
    // A dataset that had no gain has none to lose.
    let is_change = |trial: &Trial| *trial != experiment.baseline(trial.workload);
    if trials.keys().any(is_change) {
        trials.retain(|trial, _| is_change(trial));
    }
    match trials.len().div_ceil(experiment.workloads.len()) {
        0 => Err(ReplayError::Nothing),
        1..=MOST_SOLUTIONS => Ok(trials),
        count => Err(ReplayError::TooMany(count)),
    }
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
    let places: HashMap<Name, usize> = datasets.zip(0..).collect();
    let at_home = |stored: &&'a Stored| {
        Some((
            *places.get(&stored.winner.dataset)?,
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

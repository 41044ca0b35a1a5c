//! What the results on other inputs suggest for this one. A neighbour counts for more the nearer
//! its inputs are, and the better its results have agreed with this input's own so far.

use indexmap::IndexSet;

use super::Ledger;
use super::advice::gap;
use crate::space::{Config, Space};

/// How many of each neighbour's best configurations are considered, and of all of them.
const LEADERS: usize = 24;
const MOST_HINTS: usize = 96;

/// A loss is the logarithm of a cost over the best on its input. Beyond this, all are just bad.
const WORST_LOSS: f64 = 1.2;

/// Results count for less as their loss passes this: only the order of the good ones matters.
const TELLING_LOSS: f64 = 0.4;

/// The variance of a neighbour's losses about ours, before any are compared: at no distance, and
/// the addition for each unit of distance squared.
const LEAST_VARIANCE: f64 = 0.004;
const DISTANT_VARIANCE: f64 = 0.01;

/// What is expected of a configuration that only unlike neighbours have tried, and the weight of
/// that beside the most trusted neighbour's word.
const UNKNOWN_LOSS: f64 = 0.3;
const UNKNOWN_WEIGHT: f64 = 0.1;

pub struct Neighbour<'a> {
    pub distance: f64,
    pub ledger: &'a Ledger,
}

/// A configuration that has not been tried here.
#[derive(Clone, Debug)]
pub struct Hint {
    pub config: Config,
    expected_loss: f64,
    /// Whether it is the best on some other input.
    pub has_won: bool,
}

/// Valid in the space, and the most promising first.
pub fn hints(space: &Space, own: &Ledger, neighbours: &[Neighbour]) -> Vec<Hint> {
    let mut weights = Vec::from_iter(neighbours.iter().map(|other| variance(own, other).powi(-2)));
    let greatest = weights.iter().copied().fold(0.0, f64::max);
    weights.iter_mut().for_each(|weight| *weight /= greatest);
    let expected_loss = |config: &Config| {
        let known = (neighbours.iter().zip(&weights))
            .filter_map(|(other, weight)| Some((loss(other.ledger, config)?, *weight)));
        mean(known.chain([(UNKNOWN_LOSS, UNKNOWN_WEIGHT)]))
    };

    let leaders = |count: usize| {
        let each = neighbours
            .iter()
            .flat_map(move |other| other.ledger.leaders().take(count));
        each.map(|(config, _)| config)
    };
    let winners: IndexSet<&Config> = leaders(1).collect();
    let hint = |theirs: &Config| {
        let has_won = winners.contains(theirs);
        let config = fitted(space, theirs, has_won).filter(|config| !own.contains(config))?;
        Some(Hint {
            config,
            expected_loss: expected_loss(theirs),
            has_won,
        })
    };
    let candidates: IndexSet<&Config> = leaders(LEADERS).collect();
    let mut hints = Vec::from_iter(candidates.into_iter().filter_map(hint));
    hints.sort_by(|a, b| a.expected_loss.total_cmp(&b.expected_loss));
    let mut rank = 0..;
    hints.retain(|hint| rank.next() < Some(MOST_HINTS) || hint.has_won);
    hints
}

fn loss(ledger: &Ledger, config: &Config) -> Option<f64> {
    let (_, best) = ledger.leaders().next()?;
    Some((ledger.result(config)?).map_or(WORST_LOSS, |cost| (cost / best).ln().min(WORST_LOSS)))
}

fn telling(loss: f64) -> f64 {
    1.0 / (1.0 + (loss / TELLING_LOSS).powi(2))
}

/// Of values with weights; 0 of none.
fn mean(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let add = |(sum, total), (value, weight): (f64, f64)| (sum + value * weight, total + weight);
    let (sum, total) = values.fold((0.0, f64::MIN_POSITIVE), add);
    sum / total
}

/// How far the neighbour's losses stray from ours. The distance counts as one comparison.
fn variance(own: &Ledger, other: &Neighbour) -> f64 {
    let compared = own
        .results()
        .rev()
        .take(4 * MOST_HINTS)
        .filter_map(|(config, _)| {
            let (ours, theirs) = (loss(own, config)?, loss(other.ledger, config)?);
            Some((ours - theirs, telling(ours.min(theirs))))
        });
    let compared = Vec::from_iter(compared);
    let offset = mean(compared.iter().copied());
    let squares = compared
        .iter()
        .map(|(gap, weight)| ((gap - offset).powi(2), *weight));
    LEAST_VARIANCE + mean(squares.chain([(DISTANT_VARIANCE * other.distance.powi(2), 1.0)]))
}

/// The configuration if it is valid here. A winner that is not may change in one parameter, as a
/// tile does that is larger than this input.
fn fitted(space: &Space, config: &Config, may_change: bool) -> Option<Config> {
    let mut listed = space.parameters().iter().zip(config);
    if !listed.all(|(parameter, index)| (*index as usize) < parameter.values.len()) {
        return None;
    } else if space.contains(config) {
        return Some(config.clone());
    }
    let change = |other: &Config| -> f64 {
        let pairs = space.values(config).zip(space.values(other));
        pairs.map(|(a, b)| gap(a, b).unwrap_or(1.0)).sum()
    };
    let nearby = may_change.then(|| space.neighbours(config))?;
    nearby.min_by(|a, b| change(a).total_cmp(&change(b)))
}

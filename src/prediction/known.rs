//! What may be learnt from: the solutions worth suggesting, and their gains on the known workloads.

use std::collections::{BTreeMap, BTreeSet};

use super::estimates::Estimates;
use super::set::{Example, Set};

/// Only so many solutions are ever suggested, which bounds the time.
const MOST_SOLUTIONS: usize = 100;
/// Beyond a gain of about this size, reactions are compared by their ratio.
const KNEE: f32 = 0.1;

pub struct Known {
    /// Positions in the set, in order.
    pub examples: Vec<usize>,
    pub columns: Vec<Column>,
}

/// One solution on each known workload.
pub struct Column {
    pub solution: usize,
    pub gains: Vec<f32>,
    pub damped: Vec<f32>,
    pub warped: Vec<f32>,
}

/// Gains have long tails. Their roots let the many count for more than one freak.
pub fn damp(gain: f64) -> f64 {
    gain.abs().sqrt().copysign(gain)
}

/// The scale on which two reactions are compared.
pub fn warp(gain: f32) -> f32 {
    (gain / KNEE).asinh() * KNEE
}

impl Known {
    pub fn new(set: &Set, estimates: &Estimates, examples: Vec<usize>) -> Self {
        let rows = Vec::from_iter(examples.iter().map(|at| &set.examples[*at]));
        // A gap in a common solution is most often a failure. A rare one has just not been tried.
        let column = |(solution, is_common): (usize, bool)| {
            let gain = |at: &usize| match set.examples[*at].speedup(solution) {
                None if !is_common => estimates.gain(*at, solution),
                _ => set.examples[*at].gain(solution),
            };
            let gains = Vec::from_iter(examples.iter().map(|at| gain(at) as f32));
            Column {
                solution,
                damped: gains
                    .iter()
                    .map(|gain| damp(f64::from(*gain)) as f32)
                    .collect(),
                warped: gains.iter().copied().map(warp).collect(),
                gains,
            }
        };
        Known {
            columns: shortlist(&rows).into_iter().map(column).collect(),
            examples,
        }
    }

    pub fn column(&self, solution: usize) -> Option<&Column> {
        self.columns
            .iter()
            .find(|column| column.solution == solution)
    }

    /// Measured, or else estimated.
    pub fn gain(&self, example: usize, solution: usize) -> f64 {
        let cell = self
            .column(solution)
            .zip(self.examples.binary_search(&example).ok());
        cell.map_or(0.0, |(column, row)| column.gains[row].into())
    }
}

/// The classes, and the common solutions, which have a time on half of the workloads. Those that
/// gained most come first, and a class's gain counts twice.
fn shortlist(rows: &[&Example]) -> Vec<(usize, bool)> {
    let mut tallies: BTreeMap<usize, (usize, f64)> = BTreeMap::new();
    for row in rows {
        for (solution, gain) in row.gains() {
            let (timed, merit) = tallies.entry(solution).or_default();
            *timed += 1;
            *merit += gain.max(0.0) * if solution == row.class { 2.0 } else { 1.0 };
        }
    }
    let classes = BTreeSet::from_iter(rows.iter().map(|row| row.class));
    let mut solutions = Vec::from_iter(
        tallies
            .iter()
            .map(|(solution, (timed, _))| (*solution, 2 * timed >= rows.len())),
    );
    let is_wanted =
        |(solution, is_common): &(usize, bool)| *is_common || classes.contains(solution);
    if solutions.iter().any(is_wanted) {
        solutions.retain(is_wanted);
    }
    solutions.sort_by(|a, b| tallies[&b.0].1.total_cmp(&tallies[&a.0].1));
    solutions.truncate(MOST_SOLUTIONS);
    solutions
}

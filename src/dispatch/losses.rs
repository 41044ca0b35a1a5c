//! What each configuration loses on each input, against that input's best.

use std::collections::HashSet;

use rayon::prelude::*;

use super::arguments::Arguments;
use super::guards::{Constraints, Guards};
use crate::analysis::{Choices, Outcome, Reaction, Sweep, Workload};
use crate::store::{Phase, Record, Status};
use crate::value::{Name, Value};

pub struct Losses {
    pub choices: Choices,
    pub guards: Guards,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub dataset: Name,
    pub inputs: Vec<Value>,
    /// For each of the choices.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// The cost over the best, less 1.
    Loss(f32),
    /// Not measured, not to its end, or since ruled out.
    Unknown,
    Failed,
}

impl Losses {
    pub fn of(sweep: &Sweep, arguments: &Arguments, constraints: &Constraints) -> Self {
        let least = Vec::from_iter(
            sweep
                .workloads
                .iter()
                .map(|w| least_in_force(w, constraints)),
        );
        let is_in_force = |at: usize, record: &Record| {
            record.bounded_cost().is_none_or(|cost| cost >= least[at]) && constraints.admit(record)
        };
        let choices = sweep.leaders(is_in_force);
        let row = |(at, workload): (usize, &&Workload)| {
            let reactions = sweep.reactions(workload, &choices).into_iter();
            let reactions =
                reactions.map(|reaction| reaction.filter(|r| is_in_force(at, r.record)));
            Row {
                dataset: workload.identity.dataset,
                inputs: arguments.of(workload),
                cells: reactions
                    .map(|reaction| Cell::of(reaction, least[at]))
                    .collect(),
            }
        };
        let rows: Vec<Row> = sweep.workloads.par_iter().enumerate().map(row).collect();
        Losses {
            guards: Guards::new(constraints, &choices, &arguments.terms, &rows),
            rows,
            choices,
        }
    }
}

/// The least cost of the search. Its fastest is always a finalist, so one that the last confirmation
/// has passed over is no longer in the spec's space.
fn least_in_force(workload: &Workload, constraints: &Constraints) -> f64 {
    let since = workload
        .records
        .iter()
        .rev()
        .take_while(|record| record.phase != Phase::Search);
    let finalists: HashSet<_> = since
        .filter(|record| record.phase == Phase::Confirm)
        .map(|record| record.configuration())
        .collect();
    let is_finalist = |reaction: &Reaction| {
        !finalists.is_empty() && finalists.contains(&reaction.record.configuration())
    };
    let of_finalists = workload
        .costs()
        .filter(|(reaction, _)| is_finalist(reaction));
    let floor = of_finalists
        .map(|(_, cost)| cost)
        .reduce(f64::min)
        .unwrap_or(0.0);
    let valid = workload
        .bounded_costs()
        .filter(|(reaction, _)| constraints.admit(reaction.record));
    // A time that is too short makes no finalist.
    let (fast, others): (Vec<_>, Vec<_>) =
        valid.partition(|(reaction, cost)| *cost < floor && reaction.cost().is_some());
    let costs = if others.is_empty() { fast } else { others };
    costs
        .into_iter()
        .map(|(_, cost)| cost)
        .fold(f64::MAX, f64::min)
}

impl Cell {
    fn of(reaction: Option<&Reaction>, best: f64) -> Self {
        match reaction.map(|reaction| (reaction.bounded_cost(), reaction.outcome)) {
            Some((Some(cost), _)) => Cell::Loss((cost / best - 1.0).min(f32::MAX.into()) as f32),
            Some((_, Outcome::Failed(status))) if status != Status::CutOff => Cell::Failed,
            _ => Cell::Unknown,
        }
    }

    pub fn loss(self) -> Option<f64> {
        match self {
            Cell::Loss(loss) => Some(loss.into()),
            Cell::Unknown | Cell::Failed => None,
        }
    }

    pub fn is_within(self, limit: f64) -> bool {
        matches!(self, Cell::Loss(loss) if loss <= limit as f32)
    }

    /// What a fit minimises. It is bounded, so that one very slow result does not decide alone.
    pub fn penalty(self, limit: f64) -> f64 {
        const PAST_THE_LIMIT: f64 = 0.05;
        match self.loss() {
            Some(loss) if self.is_within(limit) => loss,
            Some(loss) => loss.min(1.0) + PAST_THE_LIMIT,
            None => 1.0 + 2.0 * PAST_THE_LIMIT,
        }
    }
}

pub fn total_penalty(rows: &[&Row], choice: usize, limit: f64) -> f64 {
    rows.iter()
        .map(|row| row.cells[choice].penalty(limit))
        .sum()
}

/// The first of the items with the lowest key.
pub fn lowest<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f64) -> Option<T> {
    let keyed = items.into_iter().map(|item| (key(&item), item));
    keyed
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, item)| item)
}

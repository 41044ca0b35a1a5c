//! What each configuration loses on each input, against that input's best.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Kind;
use crate::analysis::{Choice, Outcome, Reaction, Sweep, Workload};
use crate::store::{Phase, Status};
use crate::value::{Name, Named, Value};

pub struct Losses {
    pub choices: IndexSet<Choice>,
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
    /// `kept` has the positions of the `inputs` among the sweep's.
    pub fn of(sweep: &Sweep, kept: &[usize], inputs: &Named<Kind>) -> Self {
        let choices = sweep.leaders();
        let row = |workload| {
            let reactions = sweep.reactions(workload, &choices);
            let best = least_in_force(workload);
            let values = kept
                .iter()
                .zip(inputs)
                .map(|(at, (_, kind))| kind.holding(workload.inputs()[*at].1));
            Row {
                dataset: workload.identity.dataset,
                inputs: values.collect(),
                cells: reactions
                    .into_iter()
                    .map(|reaction| Cell::of(reaction, best))
                    .collect(),
            }
        };
        let rows = sweep.workloads.iter().copied().map(row).collect();
        Losses { choices, rows }
    }
}

/// The least cost of the search. Its fastest is always a finalist, so one that the last confirmation
/// has passed over is no longer in the spec's space.
fn least_in_force(workload: &Workload) -> f64 {
    let since = workload
        .records
        .iter()
        .rev()
        .take_while(|record| record.phase != Phase::Search);
    let finalists: HashSet<_> = since
        .filter(|record| record.phase == Phase::Confirm)
        .map(|record| record.configuration())
        .collect();
    let costs = workload
        .reactions
        .iter()
        .filter(|reaction| finalists.contains(&reaction.record.configuration()));
    costs
        .filter_map(Reaction::cost)
        .reduce(f64::min)
        .unwrap_or_else(|| Workload::least_cost(workload))
}

impl Cell {
    fn of(reaction: Option<&Reaction>, best: f64) -> Self {
        match reaction.map(|reaction| (reaction.cost(), reaction.outcome)) {
            Some((Some(cost), _)) if cost < best => Cell::Unknown,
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

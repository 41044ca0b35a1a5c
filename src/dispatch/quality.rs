//! What a dispatcher loses: on the inputs that it was fitted to, and on others.

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

use super::losses::{Cell, Losses, Row, lowest, total_penalty};
use super::tree::{Fit, fit};
use crate::analysis::Sweep;
use crate::value::Name;

/// Up to this many inputs, each is held out by itself. More are held out a tenth at a time.
const MOST_HELD_ALONE: usize = 50;
const FOLDS: usize = 10;

#[derive(Serialize)]
pub struct Quality {
    pub machine: Name,
    pub configurations: usize,
    /// Further ones, for new inputs on which none of those is valid.
    pub spares: usize,
    /// Whether no fewer can do. The search for fewer can run out of time.
    pub proven_fewest: bool,
    pub leaves: usize,
    pub fitted: Summary,
    /// Each input under a dispatcher that was made afresh without its times.
    pub held_out: Summary,
    /// With the best one configuration for all inputs.
    pub single: Summary,
    /// The configurations in use that have no time on some input.
    pub partly_measured: Vec<String>,
    pub inputs: Vec<Pick>,
}

#[derive(Serialize)]
pub struct Summary {
    pub mean_loss: Option<f64>,
    pub worst_loss: Option<f64>,
    pub worst_dataset: Option<Name>,
    /// On how many inputs the pick has no time, and on how many it failed. Neither is in the mean.
    pub unmeasured: usize,
    pub failed: usize,
    /// On how many no configuration is known to be valid.
    pub unserved: usize,
}

#[derive(Serialize)]
pub struct Pick {
    dataset: Name,
    configuration: Option<String>,
    loss: Option<f64>,
    held_out_configuration: Option<String>,
    held_out_loss: Option<f64>,
}

impl Quality {
    pub(super) fn of(sweep: &Sweep, losses: &Losses, whole: &Fit, limit: f64) -> Self {
        let rows = &losses.rows;
        let fitted = Vec::from_iter(
            rows.iter()
                .map(|row| whole.tree.choose(&row.inputs, &losses.guards)),
        );
        let held_out = held_out(losses, limit);
        let everything = Vec::from_iter(rows);
        let single = lowest(0..losses.choices.len(), |choice| {
            total_penalty(&everything, *choice, limit)
        });
        let used = IndexSet::<_>::from_iter(whole.tree.preferred());
        let all = IndexSet::<_>::from_iter(whole.tree.leaves().concat());
        let describe = |choice: usize| sweep.describe(&losses.choices[choice]);
        let is_partial =
            |choice: &usize| rows.iter().any(|row| row.cells[*choice] == Cell::Unknown);
        let pick = |(at, row): (usize, &Row)| Pick {
            dataset: row.dataset,
            configuration: fitted[at].map(describe),
            loss: fitted[at].and_then(|choice| row.cells[choice].loss()),
            held_out_configuration: held_out[at].map(describe),
            held_out_loss: held_out[at].and_then(|choice| row.cells[choice].loss()),
        };
        Quality {
            machine: sweep.identity.machine(),
            configurations: used.len(),
            spares: all.len() - used.len(),
            proven_fewest: whole.is_fewest,
            leaves: whole.tree.leaves().len(),
            fitted: Summary::of(rows, &fitted),
            held_out: Summary::of(rows, &held_out),
            single: Summary::of(rows, &vec![single; rows.len()]),
            partly_measured: used
                .iter()
                .copied()
                .filter(is_partial)
                .map(describe)
                .collect(),
            inputs: rows.iter().enumerate().map(pick).collect(),
        }
    }
}

/// The choice for each row, when both the configurations and the tree come from other rows.
fn held_out(Losses { rows, guards, .. }: &Losses, limit: f64) -> Vec<Option<usize>> {
    let folds = if rows.len() <= MOST_HELD_ALONE {
        rows.len()
    } else {
        FOLDS
    };
    let without = |fold: usize| {
        let others = rows.iter().enumerate().filter(|(at, _)| at % folds != fold);
        fit(&Vec::from_iter(others.map(|(_, row)| row)), guards, limit).tree
    };
    let trees: Vec<_> = (0..folds).into_par_iter().map(without).collect();
    (rows.iter().zip(trees.iter().cycle()))
        .map(|(row, tree)| tree.choose(&row.inputs, guards))
        .collect()
}

impl Summary {
    fn of(rows: &[Row], choices: &[Option<usize>]) -> Self {
        let cells = || {
            rows.iter()
                .zip(choices)
                .filter_map(|(row, choice)| Some((row.cells[(*choice)?], row.dataset)))
        };
        let losses =
            Vec::from_iter(cells().filter_map(|(cell, dataset)| Some((cell.loss()?, dataset))));
        let worst = lowest(&losses, |(loss, _)| -loss);
        Summary {
            mean_loss: worst
                .map(|_| losses.iter().map(|(loss, _)| loss).sum::<f64>() / losses.len() as f64),
            worst_loss: worst.map(|(loss, _)| *loss),
            worst_dataset: worst.map(|(_, dataset)| *dataset),
            unmeasured: cells().filter(|(cell, _)| *cell == Cell::Unknown).count(),
            failed: cells().filter(|(cell, _)| *cell == Cell::Failed).count(),
            unserved: rows.len() - cells().count(),
        }
    }
}

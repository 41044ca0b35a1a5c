//! Input by parameter: each cell is the best of the configurations with that value.

use indexmap::IndexMap;

use super::{Blank, Cell, Column, Grid, Row, paint};
use crate::analysis::{Sweep, Workload};
use crate::proof::Verdict;
use crate::report::draw::Scene;
use crate::report::names;
use crate::store::Record;
use crate::value::{Name, Value};

const MOST_COLUMNS: usize = 64;

pub fn of_parameter(sweep: &Sweep, position: usize) -> Option<Scene> {
    let parameter = sweep.parameters[position];
    let value = |record: &Record| sweep.value(record, position);
    let lines = Vec::from_iter(
        sweep
            .workloads
            .iter()
            .map(|workload| cells(workload, parameter, position)),
    );
    // The best speedup of each value decides which are shown.
    let mut merits: IndexMap<Value, f64> = IndexMap::new();
    for workload in &sweep.workloads {
        for reaction in &workload.reactions {
            let merit = merits.entry(value(reaction.record)?).or_default();
            *merit = merit.max(workload.speedup(reaction).unwrap_or(0.0));
        }
    }
    let all = merits.len();
    merits.sort_by(|_, a, _, b| b.total_cmp(a));
    merits.truncate(MOST_COLUMNS);
    merits.sort_by(|a, _, b, _| a.in_order(b));
    merits.get_index(1)?;

    let varying = sweep.varying();
    let row = |(workload, line): (&&Workload, IndexMap<Value, Cell>)| {
        let whole = sweep.cap(parameter).map(|at| workload.inputs()[at].1);
        let cell = |value: &Value| {
            let own = whole.filter(|_| *value == Sweep::WHOLE).unwrap_or(*value);
            line.get(&own)
                .copied()
                .unwrap_or(Cell::Blank(Blank::Missing))
        };
        let winner = workload
            .best()
            .and_then(|(record, ..)| merits.get_index_of(&value(record)?));
        Row {
            label: names::inputs(workload, &varying),
            cells: merits.keys().map(cell).collect(),
            winner: winner.map(|column| (column, workload.verdict() != Verdict::Unconfirmed)),
        }
    };
    let column = |value: &Value| Column {
        label: match *value == Sweep::WHOLE {
            true => "whole".to_owned(),
            false => value.to_string(),
        },
        meaning: None,
    };
    let mut subtitle = format!(
        "{}. The search's best speedup over the baseline with each value.",
        names::sweep(&sweep.identity)
    );
    if let Some(input) = sweep.cap(parameter) {
        subtitle += &format!(" Whole means equal to {}.", sweep.inputs[input]);
    }
    if merits.len() < all {
        subtitle += &format!(" The leading {} of {all} values are shown.", merits.len());
    }
    Some(paint::scene(&Grid {
        title: format!("Input by {parameter}"),
        subtitle,
        row_title: names::input_title(sweep, &varying),
        column_title: parameter.to_string(),
        rows: sweep.workloads.iter().zip(lines).map(row).collect(),
        columns: merits.keys().map(column).collect(),
    }))
}

fn cells(workload: &Workload, parameter: Name, position: usize) -> IndexMap<Value, Cell> {
    let mut cells = IndexMap::new();
    for reaction in &workload.reactions {
        let speedup = workload.real_speedup(reaction);
        let cell = speedup.map_or(Cell::without_speedup(reaction.outcome), Cell::Speedup);
        if let Some(value) = reaction.record.param(parameter, position) {
            let kept = cells.entry(value).or_insert(cell);
            if speedup > kept.speedup() {
                *kept = cell;
            }
        }
    }
    cells
}

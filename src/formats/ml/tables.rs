//! A set as tables that join on `workload` and `solution`.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use crate::analysis::{Outcome, Rows, Table};
use crate::flags::split;
use crate::prediction::{BASELINE, Example, Grouping, Set, Solution};

pub(super) const FOLDS: usize = 5;

pub fn tables(set: &Set) -> Vec<Table<'_>> {
    let solutions = Rows::new("solutions", set.solutions.clone())
        .column("solution", |solution: &Solution| solution.number)
        .column("flags", |solution| solution.flags);
    let groups = per_workload("groups", set.examples.iter().map(|example| (example, ())))
        .column("program", |(example, ())| example.identity.program)
        .column("application", |(example, ())| example.application)
        .column("command", |(example, ())| example.identity.command)
        .column("dataset", |(example, ())| example.identity.dataset)
        .column("compiler", |(example, ())| example.identity.compiler)
        .column("machine", |(example, ())| example.identity.machine());
    let classes = per_workload(
        "classes",
        set.examples.iter().map(|example| (example, example.class)),
    )
    .column("class", |(_, class)| set.solutions[*class].number)
    .column("flags", |(_, class)| set.solutions[*class].flags)
    .column("speedup", |(example, class)| example.speedup(*class));
    let folds = set
        .examples
        .iter()
        .zip(set.folds(Grouping::Application, FOLDS));
    let folds = per_workload("folds", folds).column("fold", |(_, fold)| *fold);
    vec![
        solutions.done(),
        reactions(set),
        features(set),
        groups.done(),
        classes.done(),
        labels(set),
        folds.done(),
    ]
}

fn per_workload<'a, T: Send + Sync + 'a>(
    name: &'static str,
    rows: impl Iterator<Item = (&'a Example, T)>,
) -> Rows<'a, (&'a Example, T)> {
    Rows::new(name, rows.collect()).column("workload", |(example, _): &(&'a Example, T)| {
        example.name.as_str()
    })
}

fn reactions(set: &Set) -> Table<'_> {
    let cells = (set.examples.iter())
        .flat_map(|example| (0..set.solutions.len()).map(move |at| (example, at)));
    let outcome = |example: &Example, at: usize| match example.reactions.get(&at) {
        Some(Err(outcome)) => *outcome,
        None if at != BASELINE => Outcome::Missing,
        _ => Outcome::Timed,
    };
    per_workload("reactions", cells)
        .column("solution", |(_, at)| set.solutions[*at].number)
        .column("speedup", |(example, at)| example.speedup(*at))
        .column("status", move |(example, at)| {
            outcome(example, *at).to_string()
        })
        .done()
}

fn features(set: &Set) -> Table<'_> {
    let mut rows = Vec::from_iter(set.examples.iter().filter(|example| example.has_features()));
    // Readers of CSV take a column's type from its first rows.
    rows.sort_by_key(|example| Reverse(example.features.iter().flatten().count()));
    let mut table = per_workload("features", rows.into_iter().map(|example| (example, ())));
    for (at, name) in set.features.iter().enumerate() {
        table = table.column(name.as_str(), move |(example, ())| example.features[at]);
    }
    table.done()
}

/// A flag that was never tried on a workload has no label there.
fn labels(set: &Set) -> Table<'_> {
    let flags_of = Vec::from_iter(
        set.solutions
            .iter()
            .map(|solution| Vec::from_iter(split(solution.flags))),
    );
    let all = BTreeSet::from_iter(flags_of.iter().flatten().copied());
    let mut rows = Vec::new();
    for example in &set.examples {
        let tried = example
            .reactions
            .iter()
            .filter(|(_, reaction)| !matches!(reaction, Err(Outcome::Missing | Outcome::TooShort)));
        let tried = tried.map(|(at, _)| *at).chain([BASELINE]);
        let tried: HashSet<&str> = tried.flat_map(|at| &flags_of[at]).copied().collect();
        let label = |flag| {
            tried
                .contains(flag)
                .then(|| flags_of[example.class].contains(&flag))
        };
        rows.extend(all.iter().map(|flag| (example, (*flag, label(*flag)))));
    }
    per_workload("flag_labels", rows.into_iter())
        .column("flag", |(_, (flag, _))| *flag)
        .column("label", |(_, (_, label))| *label)
        .done()
}

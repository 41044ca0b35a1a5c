//! What lost shards have left unsearched. Records name no shard, so only their number tells.

use std::collections::{HashMap, HashSet};

use super::{closed, is_alike, is_listed, listed_budget};
use crate::runner::Options;
use crate::spec::{Experiment, Workload};
use crate::store::{Phase, Record};
use crate::value::Name;

/// The datasets that have none of these `records`, since their shard is lost. Those that a limit
/// or a plugin chooses among need not all be run.
pub fn unsearched(experiment: &Experiment, records: &[Vec<Record>]) -> Vec<Name> {
    let is_searched = |records: &Vec<Record>| {
        (records.iter()).any(|record| !record.baseline || record.phase == Phase::Confirm)
    };
    if experiment.is_sequential() && records.iter().any(is_searched) {
        return Vec::new();
    }
    let workloads = experiment.workloads.iter().zip(records);
    workloads
        .filter(|(_, records)| !is_searched(records))
        .map(|(workload, _)| workload.dataset)
        .collect()
}

/// Where shards deal out a list, each dataset that has only a part of it, as "5 of 8 on N=2".
/// Results of other machines count too.
pub fn partly_searched(
    experiment: &Experiment,
    options: &Options,
    (compiler, ours): (Name, &[Name]),
    stored: &[Record],
) -> Vec<String> {
    if options.solutions.is_some() || !is_listed(experiment, options) {
        return Vec::new();
    }
    let closed = closed(ours, stored);
    let searched = (stored.iter().filter(|it| !closed.contains(&it.fingerprint)))
        .filter(|it| it.phase == Phase::Search && !it.baseline && is_alike(it.compiler, compiler));
    let trials = HashSet::<_>::from_iter(searched.map(|it| (it.dataset, it.configuration())));
    let mut counts = HashMap::<Name, u64>::new();
    for (dataset, _) in trials {
        // The baseline is the first.
        *counts.entry(dataset).or_insert(1) += 1;
    }
    let budget = listed_budget(experiment, options);
    let shortfall = |workload: &Workload| {
        let budget = budget?.count(&workload.space)?;
        let listed = budget.min(workload.space.count().unwrap_or(budget));
        let found = counts.get(&workload.dataset).filter(|it| **it < listed)?;
        Some(format!("{found} of {listed} on {}", workload.dataset))
    };
    experiment.workloads.iter().filter_map(shortfall).collect()
}

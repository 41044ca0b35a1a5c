//! One set of flags for each benchmark's datasets, each program's commands, and all programs.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::BENCHMARK;
use crate::analysis::{Analysis, Identity, Rows, Table};
use crate::proof::Common;

pub fn table<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let mut scopes: BTreeMap<Identity, Vec<usize>> = BTreeMap::new();
    for benchmark in &analysis.benchmarks {
        let (all, program) = (benchmark.identity.toolchain(), benchmark.identity.program);
        let mut own = vec![all, Identity { program, ..all }, benchmark.identity];
        own.dedup();
        own.into_iter()
            .for_each(|scope| scopes.entry(scope).or_default().extend(&benchmark.counted));
    }
    // A scope that holds no more than the next narrower one would repeat it.
    let mut scopes = Vec::from_iter(scopes.into_iter().rev());
    scopes.dedup_by(|wider, narrower| wider.1 == narrower.1);
    let rows = scopes.into_par_iter().rev().filter_map(|(scope, members)| {
        let records = Vec::from_iter(
            analysis
                .select(&members)
                .map(|workload| &workload.records[..]),
        );
        Some((scope, Common::of(&records, analysis.settings.max_slowdown)?))
    });
    Rows::new("for_all", rows.collect())
        .identity(&BENCHMARK, |(scope, _)| *scope)
        .column("workloads", |(_, common)| common.members.len())
        .column("flags", |(_, common)| common.flags)
        .column("verdict", |(_, common)| common.verdict.to_string())
        .column("mean_speedup", |(_, common)| common.speedup())
        .column("worst_speedup", |(_, common)| common.worst().1)
        .column("worst_program", |(_, common)| common.worst().0.program)
        .column("worst_dataset", |(_, common)| common.worst().0.dataset)
        .identity(&["cpu", "device"], |(scope, _)| *scope)
        .done()
}

//! The same workload under several compilers, or on several machines.

use super::{Analysis, Identity, Map, Workload};
use crate::proof::Verdict;

pub struct Compared<'a> {
    pub workload: &'a Workload<'a>,
    /// The best time over the least best time among all that ran the same inputs.
    pub relative: Option<f64>,
}

/// The workloads that more than one toolchain ran, each group with its fastest first.
pub fn all<'a>(analysis: &'a Analysis) -> Vec<Compared<'a>> {
    let time = |workload: &Workload| workload.best().map_or(f64::INFINITY, |(.., time)| time);
    let inputs = |workload: &Workload<'a>| workload.records.first().map(|r| &r.dimensions.inputs);
    let is_open = |it: &&Workload| it.verdict() == Verdict::Unconfirmed && !it.ruled_by_snapshot;
    let mut groups: Map<Identity, Vec<&Workload>> = Map::default();
    for benchmark in &analysis.benchmarks {
        // Of several imported files of one workload, any may hold the best time.
        let mut rivals: Map<_, Vec<&Workload>> = Map::default();
        for workload in analysis.select(&benchmark.workloads).filter(is_open) {
            rivals
                .entry(workload.identity.dataset)
                .or_default()
                .push(workload);
        }
        let fastest_like = |own: &'a Workload<'a>| {
            let rivals = rivals.get(&own.identity.dataset).filter(|_| is_open(&own));
            let alike = rivals
                .into_iter()
                .flatten()
                .filter(|it| inputs(it) == inputs(own));
            alike.fold(
                own,
                |best, it| if time(it) < time(best) { it } else { best },
            )
        };
        let mut workloads = Vec::from_iter(analysis.select(&benchmark.counted).map(fastest_like));
        // Without a baseline there is no class, but there is still a time to compare.
        let others = analysis.select(&benchmark.workloads);
        workloads.extend(others.filter(|w| w.answer.is_none() && w.best().is_some()));
        for workload in workloads {
            let (own, none) = (workload.identity, Identity::default());
            let key = Identity {
                program: own.program,
                command: own.command,
                dataset: own.dataset,
                ..none
            };
            let group = groups.entry(key).or_default();
            let last = group.last().map(|other| other.identity.toolchain());
            if last != Some(own.toolchain()) {
                group.push(workload);
            }
        }
    }
    groups.retain(|_, group| group.len() > 1);
    groups.sort_unstable_keys();

    let mut compared = Vec::new();
    for mut group in groups.into_values() {
        group.sort_by(|a, b| time(a).total_cmp(&time(b)));
        compared.extend(group.iter().map(|workload| {
            let mut alike = group.iter().filter(|w| inputs(w) == inputs(workload));
            let fastest = alike.next().filter(|_| alike.next().is_some());
            let relative = fastest.map(|fastest| time(workload) / time(fastest));
            Compared { workload, relative }
        }));
    }
    compared
}

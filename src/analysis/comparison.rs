//! The same workload under several compilers, or on several machines.

use super::{Analysis, Identity, Map, Workload};

pub struct Compared<'a> {
    pub workload: &'a Workload<'a>,
    /// The best time over the least best time among all that ran the same inputs.
    pub relative: Option<f64>,
}

/// The workloads that more than one toolchain ran, each group with its fastest first.
pub fn all<'a>(analysis: &'a Analysis) -> Vec<Compared<'a>> {
    let mut groups: Map<Identity, Vec<&Workload>> = Map::default();
    for benchmark in &analysis.benchmarks {
        let mut workloads: Vec<&Workload> = analysis.select(&benchmark.counted).collect();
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

    let time = |workload: &Workload| workload.best().map_or(f64::INFINITY, |(.., time)| time);
    let inputs = |workload: &Workload<'a>| workload.records.first().map(|r| &r.dimensions.inputs);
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

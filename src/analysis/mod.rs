//! Records become answers: speedups, classes, fronts and effects. One code path serves our own
//! records and imported ones. `docs/analysis.md` states the rules.

mod benchmark;
mod classes;
mod comparison;
mod effects;
mod failures;
mod identity;
mod machine_winners;
mod notes;
mod pareto;
mod reaction;
mod solutions;
mod sweep;
mod table;
mod tabulate;
pub mod units;
mod workload;

use rayon::prelude::*;

pub use benchmark::{Benchmark, Overall};
pub use classes::{Class, HeldFlag, Member};
pub use effects::{Effect, Factor, effects};
pub use identity::{Filter, Identity};
pub use pareto::{Objective, Trade};
pub use reaction::{Outcome, Reaction};
pub use solutions::{Numbering, REFERENCE_FLAGS, Snapshot, Solution, SolutionId, Solutions};
pub use sweep::{Choice, Choices, Sweep};
pub use table::{Column, Field, Kind, Rows, Table};
pub use tabulate::Tables;
pub use workload::{Answer, Workload};

use crate::store::Record;

/// An insertion-ordered map with a hash quick enough for a lookup per record.
type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

pub const DEFAULT_THRESHOLD: f64 = 1.05;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The least speedup that makes a solution a workload's class.
    pub threshold: f64,
    pub filters: Vec<Filter>,
    /// What is traded against time on the Pareto fronts.
    pub objectives: Vec<Objective>,
    /// The bound for the flags that are offered for several workloads.
    pub max_slowdown: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            threshold: DEFAULT_THRESHOLD,
            filters: Vec::new(),
            objectives: Vec::new(),
            max_slowdown: crate::proof::USUAL_MAX_SLOWDOWN,
        }
    }
}

pub struct Analysis<'a> {
    pub settings: Settings,
    pub solutions: Solutions<'a>,
    /// In name order. The lists below refer to workloads by their position here.
    pub workloads: Vec<Workload<'a>>,
    pub benchmarks: Vec<Benchmark>,
    pub classes: Vec<Class>,
    pub flags: Vec<HeldFlag>,
}

impl<'a> Analysis<'a> {
    /// Keeps to the `numbering` of earlier analyses, and adds to it.
    pub fn new(
        records: &'a [Record],
        snapshots: &[Snapshot],
        numbering: &mut Numbering,
        settings: Settings,
    ) -> Self {
        // All records are numbered, so that a filter changes no number.
        let (solutions, solution_of) = Solutions::number(records, snapshots, numbering);
        let mut groups: Map<Identity, Vec<&Record>> = Map::default();
        for record in records {
            groups.entry(Identity::of(record)).or_default().push(record);
        }
        groups.retain(|identity, _| Filter::all_admit(&settings.filters, identity));
        groups.sort_unstable_keys();
        let workloads: Vec<Workload> = (Vec::from_iter(groups).into_par_iter())
            .map(|(identity, group)| {
                let solution = |record: &Record| solution_of.get(record);
                Workload::new(identity, group, &solutions, solution, settings.threshold)
            })
            .collect();

        let benchmarks = benchmark::all(&workloads);
        let classes = classes::all(&workloads, &benchmarks);
        let flags = classes::by_flag(&classes, &solutions);
        Analysis {
            settings,
            solutions,
            workloads,
            benchmarks,
            classes,
            flags,
        }
    }

    pub fn select(&self, positions: &[usize]) -> impl Iterator<Item = &Workload<'a>> {
        positions.iter().map(|position| &self.workloads[*position])
    }

    /// The solutions that could have been the class of one of the workloads, measured or not,
    /// by compiler and number.
    pub fn candidates(&self, workloads: &[&Workload]) -> Vec<SolutionId> {
        let mut ids = Vec::new();
        for workload in workloads {
            let candidates = workload.reactions.iter().filter(|r| r.candidate);
            ids.extend(candidates.map(|reaction| reaction.solution));
            ids.extend(&workload.missing);
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

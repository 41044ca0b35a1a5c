//! Workloads grouped by the solution that suits them, and by the single flags in it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Benchmark, SolutionId, Solutions, Workload};
use crate::flags;
use crate::value::Name;

pub struct Class {
    pub solution: SolutionId,
    /// Best first.
    pub members: Vec<Member>,
}

/// The workloads whose class holds one flag.
pub struct HeldFlag {
    pub compiler: Name,
    pub flag: &'static str,
    /// Best first.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub workload: usize,
    pub class: SolutionId,
    /// Whether the class is another solution than the baseline.
    pub improved: bool,
    /// The class's speedup: 1 for the baseline.
    pub speedup: f64,
}

impl Member {
    pub(super) fn of(position: usize, workload: &Workload) -> Option<Self> {
        let answer = workload.answer.as_ref()?;
        let improved = answer.improved();
        Some(Member {
            workload: position,
            class: answer.class?,
            improved,
            speedup: if improved { answer.best.speedup } else { 1.0 },
        })
    }
}

/// The classes that have members, by compiler and number.
pub fn all(workloads: &[Workload], benchmarks: &[Benchmark]) -> Vec<Class> {
    let mut classes: BTreeMap<SolutionId, Vec<Member>> = BTreeMap::new();
    let counted = benchmarks.iter().flat_map(|benchmark| &benchmark.counted);
    for member in counted.filter_map(|at| Member::of(*at, &workloads[*at])) {
        classes.entry(member.class).or_default().push(member);
    }
    let class = |(solution, members)| Class {
        solution,
        members: best_first(members),
    };
    classes.into_iter().map(class).collect()
}

pub fn by_flag(classes: &[Class], solutions: &Solutions) -> Vec<HeldFlag> {
    let mut holders: BTreeMap<(Name, &str), Vec<Member>> = BTreeMap::new();
    for class in classes {
        let solution = &solutions[class.solution];
        for flag in BTreeSet::from_iter(flags::split(solution.flags)) {
            let members = holders.entry((solution.compiler, flag)).or_default();
            members.extend(&class.members);
        }
    }
    let held = |((compiler, flag), members)| HeldFlag {
        compiler,
        flag,
        members: best_first(members),
    };
    holders.into_iter().map(held).collect()
}

fn best_first(mut members: Vec<Member>) -> Vec<Member> {
    members.sort_by(|a, b| b.speedup.total_cmp(&a.speedup));
    members
}

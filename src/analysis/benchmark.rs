//! A program and command over all its datasets, for one compiler and machine.

use rayon::prelude::*;

use super::{Identity, Map, Member, Outcome, Reaction, SolutionId, Workload};
use crate::proof::Verdict;
use crate::value::Name;

pub struct Benchmark {
    /// Without an experiment or a dataset.
    pub identity: Identity,
    pub workloads: Vec<usize>,
    /// The workloads that have a class, one for each dataset, however many experiments ran it.
    pub counted: Vec<usize>,
    /// The workload that gained most.
    pub most_improved: Option<Member>,
    /// The best of the solutions that worked on every counted dataset.
    pub best_single: Option<Overall>,
}

/// One solution over several workloads.
#[derive(Clone, Copy, Debug)]
pub struct Overall {
    pub solution: SolutionId,
    /// How many of the workloads give a speedup.
    pub measured: usize,
    log_sum: f64,
    /// The least speedup, and its dataset.
    pub worst: Option<(f64, Name)>,
    /// A failure on any workload, or else a time that was too short.
    pub trouble: Option<Outcome>,
    /// Every speedup came from the baseline's own binary.
    pub noise: bool,
}

impl Overall {
    /// The geometric mean.
    pub fn speedup(&self) -> Option<f64> {
        (self.measured > 0).then(|| (self.log_sum / self.measured as f64).exp())
    }

    /// Each solution that is a candidate on any of the workloads, by number.
    pub fn of<'w>(workloads: impl Iterator<Item = &'w Workload<'w>>) -> impl Iterator<Item = Self> {
        let candidates =
            |w: &'w Workload| (w.reactions.iter().filter(|r| r.candidate)).map(move |r| (w, r));
        let mut all: Vec<(&Workload, &Reaction)> = workloads.flat_map(candidates).collect();
        all.sort_unstable_by_key(|(_, reaction)| reaction.solution);
        let mut all = all.into_iter().peekable();
        std::iter::from_fn(move || {
            let solution = all.peek()?.1.solution;
            let mut overall = Overall {
                solution,
                measured: 0,
                log_sum: 0.0,
                worst: None,
                trouble: None,
                noise: true,
            };
            while let Some((workload, reaction)) = all.next_if(|(_, r)| r.solution == solution) {
                overall.add(workload, reaction);
            }
            Some(overall)
        })
    }

    fn add(&mut self, workload: &Workload, reaction: &Reaction) {
        if let Some(speedup) = workload.real_speedup(reaction) {
            self.measured += 1;
            self.log_sum += speedup.ln();
            self.noise &= workload.is_noise(reaction);
            let own = (speedup, workload.identity.dataset);
            self.worst = self.worst.filter(|worst| *worst <= own).or(Some(own));
        } else if !matches!(self.trouble, Some(Outcome::Failed(_))) {
            self.trouble = Some(reaction.outcome);
        }
    }
}

pub fn all(workloads: &[Workload]) -> Vec<Benchmark> {
    let mut groups: Map<Identity, Vec<usize>> = Map::default();
    for (position, workload) in workloads.iter().enumerate() {
        let group = groups.entry(workload.identity.benchmark()).or_default();
        group.push(position);
    }
    groups.sort_unstable_keys();
    (Vec::from_iter(groups).into_par_iter())
        .map(|(identity, positions)| benchmark(identity, positions, workloads))
        .collect()
}

fn benchmark(identity: Identity, mut positions: Vec<usize>, all: &[Workload]) -> Benchmark {
    positions.sort_by_key(|position| Identity {
        dataset: all[*position].identity.dataset,
        ..identity
    });
    let members = positions.iter().filter_map(|at| Member::of(*at, &all[*at]));
    let members: Vec<Member> = members.collect();
    let dataset = |member: &Member| all[member.workload].identity.dataset;
    let counted: Vec<usize> = (members.chunk_by(|a, b| dataset(a) == dataset(b)))
        .filter_map(|rivals| first_best(rivals.iter(), |m| (weight(&all[m.workload]), m.speedup)))
        .map(|member| member.workload)
        .collect();

    let everywhere = Overall::of(counted.iter().map(|position| &all[*position]))
        .filter(|overall| overall.measured == counted.len() && !overall.noise);
    Benchmark {
        identity,
        workloads: positions,
        most_improved: first_best(members, |member| member.speedup),
        best_single: first_best(everywhere, Overall::speedup),
        counted,
    }
}

/// Of several experiments on one workload, the one that counts is proven, or else ruled by a
/// snapshot, or else the one that timed the most candidates.
fn weight(workload: &Workload) -> (bool, bool, usize) {
    let timed = workload.timed().filter(|(reaction, _)| reaction.candidate);
    let proven = workload.verdict() != Verdict::Unconfirmed;
    (proven, workload.ruled_by_snapshot, timed.count())
}

fn first_best<T, K: PartialOrd>(
    items: impl IntoIterator<Item = T>,
    merit: impl Fn(&T) -> K,
) -> Option<T> {
    let better = |best: T, next: T| {
        if merit(&next) > merit(&best) {
            next
        } else {
            best
        }
    };
    items.into_iter().reduce(better)
}

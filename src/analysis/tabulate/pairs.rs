//! The tables that can have a row for every record.

use super::{MACHINE, WORKLOAD};
use crate::analysis::{Analysis, Outcome, Reaction, Rows, SolutionId, Table, Workload};

/// A workload and one of its solutions, in few bytes, since there may be millions.
#[derive(Clone, Copy)]
struct Pair {
    solution: SolutionId,
    workload: u32,
    /// Past the workload's reactions for a solution that is missing.
    reaction: u32,
}

impl Pair {
    /// Workload by workload.
    fn all(analysis: &Analysis) -> Vec<Pair> {
        let of_workload = |(position, workload): (u32, &Workload)| {
            let measured = workload.reactions.iter().map(|reaction| reaction.solution);
            let solutions = (0..).zip(measured.chain(workload.missing.iter().copied()));
            Vec::from_iter(solutions.map(|(reaction, solution)| Pair {
                solution,
                workload: position,
                reaction,
            }))
        };
        (0..)
            .zip(&analysis.workloads)
            .flat_map(of_workload)
            .collect()
    }

    fn workload<'a>(self, analysis: &'a Analysis<'a>) -> &'a Workload<'a> {
        &analysis.workloads[self.workload as usize]
    }

    fn reaction<'a>(self, analysis: &'a Analysis<'a>) -> Option<&'a Reaction<'a>> {
        self.workload(analysis)
            .reactions
            .get(self.reaction as usize)
    }
}

pub fn speedups<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let mut rows = Pair::all(analysis);
    rows.sort_unstable_by_key(|pair| (pair.workload, pair.solution));
    let solutions = &analysis.solutions;
    let workload = |pair: &Pair| pair.workload(analysis);
    let reaction = |pair: &Pair| pair.reaction(analysis);
    let gain = move |pair: &Pair| {
        let (_, finalists) = workload(pair).answer.as_ref()?.confirmation.as_ref()?;
        let mut timed = finalists.iter().filter(|f| f.record.objective.is_none());
        Some(timed.find(|f| f.solution == pair.solution)?.gain)
    };
    Rows::new("speedups", rows)
        .identity(&WORKLOAD, move |p| workload(p).identity)
        .column("solution", move |p| {
            (reaction(p).is_none_or(|r| r.candidate)).then(|| solutions[p.solution].number)
        })
        .configuration(|p| &solutions[p.solution])
        .column("status", move |p| {
            reaction(p)
                .map_or(Outcome::Missing, |r| r.outcome)
                .to_string()
        })
        .column("time_s", move |p| reaction(p)?.time_s())
        .column("speedup", move |p| workload(p).speedup(reaction(p)?))
        .column("noise", move |p| {
            reaction(p).is_some_and(|r| workload(p).is_noise(r))
        })
        .column("same_binary_as", move |p| {
            Some(solutions[reaction(p)?.twin?].number)
        })
        .column("confirm_speedup", move |p| Some(gain(p)?.speedup))
        .column("confirm_low", move |p| Some(gain(p)?.low))
        .column("confirm_high", move |p| Some(gain(p)?.high))
        .column("binary_bytes", move |p| reaction(p)?.record.binary_bytes)
        .identity(&MACHINE, move |p| workload(p).identity)
        .done()
}

/// Every solution that was tried or is listed, with the workload on which it did best.
pub fn solutions<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let reaction = |pair: &Pair| pair.reaction(analysis);
    let speedup = move |pair: &Pair| pair.workload(analysis).real_speedup(reaction(pair)?);
    let mut rows = Pair::all(analysis);
    rows.sort_unstable_by_key(|pair| (pair.solution, pair.workload));
    rows.dedup_by(|next, kept| {
        let merit = |pair: &Pair| reaction(pair).map(|_| speedup(pair));
        let same = next.solution == kept.solution;
        if same && merit(next) > merit(kept) {
            *kept = *next;
        }
        same
    });
    rows.shrink_to_fit();
    let members = |pair: &Pair| {
        let class = (analysis.classes).binary_search_by_key(&pair.solution, |c| c.solution);
        class.map_or(0, |class| analysis.classes[class].members.len())
    };
    let solution = |pair: &Pair| &analysis.solutions[pair.solution];
    Rows::new("solutions", rows)
        .column("compiler", move |p| solution(p).compiler)
        .solution(solution)
        .column("in_snapshot", move |p| solution(p).listed)
        .column("members", members)
        .column("top_speedup", speedup)
        .column("experiment", move |p| Some(reaction(p)?.record.experiment))
        .column("dataset", move |p| Some(reaction(p)?.record.dataset))
        .column("replay", move |p| reaction(p)?.record.replay_line())
        .done()
}

//! When each input is searched, where they learn from one another.
//!
//! They take turns, from the most typical input outwards, so that all but the first start from
//! winners. In later rounds, the early ones learn from the late ones. A turn follows from how many
//! configurations an input has had, so a resumed search goes on where it was.

use super::advice::distance;
use super::neighbours::Hint;
use crate::space::{Config, Space};
use crate::spec::Workload;

/// Without a count, the first round gives each input this many configurations, and each later
/// round half as many again as it has had.
const FIRST_TURN: u64 = 8;

/// A round of this many comes before those, so that a short time leaves no input untried.
const GLANCE: u64 = 3;

/// The first input has nobody to learn from, and gets this many more.
const HEAD_START: u64 = 24;

/// A turn starts with this many of the best hints, and then with the other inputs' winners.
const BEST_HINTS: u64 = 3;

/// How many inputs are sampled to find the most typical.
const SAMPLED: usize = 64;

/// One input's turns.
pub struct Turns {
    /// Its place within a round.
    rank: usize,
    /// After how many configurations each turn ends. Those past the last are the closing rounds
    /// of a count, one each, which only compare what has been found.
    ends: Vec<u64>,
    /// The round in which it has stopped borrowing.
    own_round: Option<u64>,
}

impl Turns {
    /// For each workload. `is_seeded` says that there are stored results to start from.
    pub fn all(
        workloads: &[Workload],
        budget: impl Fn(&Space) -> Option<u64>,
        is_seeded: bool,
    ) -> Vec<Self> {
        let between = |a: &Workload, b: &Workload| distance(&a.inputs, &b.inputs);
        let sample = workloads.iter().step_by(workloads.len().div_ceil(SAMPLED));
        let remoteness =
            |one: &&Workload| -> f64 { sample.clone().map(|other| between(one, other)).sum() };
        let typical = sample
            .clone()
            .min_by(|a, b| remoteness(a).total_cmp(&remoteness(b)));
        let mut order = Vec::from_iter(0..workloads.len());
        order.sort_by_cached_key(|at| {
            typical.map(|typical| between(typical, &workloads[*at]).to_bits())
        });

        let mut ranks = vec![0; workloads.len()];
        order
            .into_iter()
            .enumerate()
            .for_each(|(rank, at)| ranks[at] = rank);
        let turns = |(workload, rank): (&Workload, usize)| {
            let lead = if rank == 0 && !is_seeded {
                HEAD_START
            } else {
                0
            };
            let ends = ends(budget(&workload.space), lead, workloads.len() as u64 - 1);
            Turns {
                rank,
                ends,
                own_round: None,
            }
        };
        workloads.iter().zip(ranks).map(turns).collect()
    }

    /// The input with the lowest goes next. `tried` is how many configurations this one has had.
    pub fn place(&self, tried: u64) -> (u64, usize) {
        let closing = self
            .ends
            .last()
            .map_or(0, |last| tried.saturating_sub(*last));
        (self.turn(tried) as u64 + closing, self.rank)
    }

    fn turn(&self, tried: u64) -> usize {
        self.ends.partition_point(|end| *end <= tried)
    }

    pub fn is_borrowing(&self, tried: u64) -> bool {
        self.own_round != Some(self.place(tried).0)
    }

    /// The hint to try now, of some that are in order. After `None`, the rest of the turn belongs
    /// to the input's own strategy, and at least half of it always does.
    pub fn borrow<'h>(&mut self, tried: u64, hints: &'h [Hint]) -> Option<&'h Config> {
        let (turn, winner) = (self.turn(tried), hints.iter().find(|hint| hint.has_won));
        // The first turn starts after the baseline.
        let start = turn.checked_sub(1).map_or(1, |before| self.ends[before]);
        let hint = match self.ends.get(turn) {
            None => winner.or(hints.first()),
            Some(end) if 2 * (tried - start) >= end - start => None,
            Some(_) if tried - start < BEST_HINTS => hints.first(),
            Some(_) => winner,
        };
        if hint.is_none() {
            self.own_round = Some(self.place(tried).0);
        }
        hint.map(|hint| &hint.config)
    }
}

/// The end of a count is kept for the final winners of the `others`, so that a dispatcher can
/// compare them on every input.
fn ends(budget: Option<u64>, lead: u64, others: u64) -> Vec<u64> {
    let Some(budget) = budget else {
        let ends = std::iter::successors(Some(FIRST_TURN), |end| end.checked_add(end / 2));
        let glance = if lead > 0 { FIRST_TURN } else { GLANCE };
        return std::iter::once(glance)
            .chain(ends.map(|end| end.saturating_add(lead)))
            .collect();
    };
    let searched = budget - others.min(budget / 4);
    vec![(budget / 2).max(FIRST_TURN + lead).min(searched), searched]
}

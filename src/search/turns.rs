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

/// The first input has nobody to learn from, and gets this many times as much.
const HEAD_START: u64 = 4;

/// A turn starts with this many of the best hints, and then with the other inputs' winners.
const BEST_HINTS: u64 = 3;

/// How many inputs are sampled to find the most typical.
const SAMPLED: usize = 64;

pub struct Turns {
    lanes: Vec<Lane>,
}

struct Lane {
    /// Its place within a round.
    rank: usize,
    /// After how many configurations each of its turns ends.
    ends: Vec<u64>,
    /// The round of its latest turn, and how many configurations it had then; `None` for that once
    /// it has stopped borrowing.
    turn: Option<(usize, Option<u64>)>,
}

/// The start of a turn.
pub struct Borrowing {
    borrowed: u64,
    allowed: u64,
}

impl Turns {
    /// `is_seeded` says that there are stored results to start from.
    pub fn new(
        workloads: &[Workload],
        budget: impl Fn(&Space) -> Option<u64>,
        is_seeded: bool,
    ) -> Self {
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

        let mut lanes = Vec::from_iter(order.into_iter().enumerate().map(|(rank, at)| {
            let first = FIRST_TURN
                * if rank == 0 && !is_seeded {
                    HEAD_START
                } else {
                    1
                };
            let ends = ends(
                budget(&workloads[at].space),
                first,
                workloads.len() as u64 - 1,
            );
            (
                at,
                Lane {
                    rank,
                    ends,
                    turn: None,
                },
            )
        }));
        lanes.sort_by_key(|(at, _)| *at);
        Turns {
            lanes: lanes.into_iter().map(|(_, lane)| lane).collect(),
        }
    }

    /// The lowest goes next.
    pub fn place(&self, workload: usize, tried: u64) -> (usize, usize) {
        let lane = &self.lanes[workload];
        (lane.ends.partition_point(|end| *end <= tried), lane.rank)
    }

    pub fn borrowing(&mut self, workload: usize, tried: u64) -> Option<Borrowing> {
        let (round, _) = self.place(workload, tried);
        let lane = &mut self.lanes[workload];
        lane.turn = lane
            .turn
            .filter(|(known, _)| *known == round)
            .or(Some((round, Some(tried))));
        let start = lane.turn?.1?;
        Some(Borrowing {
            borrowed: tried - start,
            allowed: lane
                .ends
                .get(round)
                .map_or(u64::MAX, |end| (end - start).div_ceil(2)),
        })
    }

    pub fn end_borrowing(&mut self, workload: usize) {
        let turn = &mut self.lanes[workload].turn;
        *turn = turn.map(|(round, _)| (round, None));
    }
}

/// The last turn of a count, which has no end listed, is kept for the others' final winners. A
/// dispatcher can then compare them on every input.
fn ends(budget: Option<u64>, first: u64, others: u64) -> Vec<u64> {
    let Some(budget) = budget else {
        let later = std::iter::successors(Some(2 * FIRST_TURN), |end| end.checked_add(end / 2));
        return Vec::from_iter(
            [first]
                .into_iter()
                .chain(later.map(|end| end.saturating_add(first - FIRST_TURN))),
        );
    };
    let searched = budget - others.min(budget / 4);
    vec![(budget / 2).max(first).min(searched), searched]
}

impl Borrowing {
    /// The hints are in order. The last turn takes only winners while there are any.
    pub fn choose<'h>(&self, hints: &'h [Hint]) -> Option<&'h Config> {
        let is_last = self.allowed == u64::MAX;
        let is_wanted = |hint: &&Hint| hint.has_won || self.borrowed < BEST_HINTS && !is_last;
        let hint = hints
            .iter()
            .find(is_wanted)
            .filter(|_| self.borrowed < self.allowed)?;
        Some(&hint.config)
    }
}

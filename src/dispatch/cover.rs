//! The fewest configurations that keep every input within the limit: a set cover.

use std::cmp::Reverse;

use super::losses::{Row, lowest, total_penalty};

/// The exact search gives up after looking at this many cells, and the best so far stands.
const EFFORT: usize = 30_000_000;

/// Among equally few, how much it counts that a configuration also does well away from its own
/// inputs, where a new input may land it.
const ROBUSTNESS: f64 = 0.2;

pub struct Cover {
    pub choices: Vec<usize>,
    /// Whether no fewer can do.
    pub is_fewest: bool,
}

struct Search {
    /// For each row, the choices that suit it, the most widely suited first.
    suiting: Vec<Vec<usize>>,
    best: Vec<usize>,
    effort: usize,
}

/// Each row must have one of the `allowed` within the limit.
pub fn fewest(rows: &[&Row], allowed: &[usize], limit: f64) -> Cover {
    let suits = |row: usize, choice: usize| rows[row].cells[choice].is_within(limit);
    let everything = Vec::from_iter(0..rows.len());
    let suited = |open: &[usize], choice| open.iter().filter(|row| suits(**row, choice)).count();
    let mut widest = allowed.to_vec();
    widest.sort_by_cached_key(|choice| Reverse(suited(&everything, *choice)));
    let suiting = (0..rows.len())
        .map(|row| Vec::from_iter(widest.iter().copied().filter(|c| suits(row, *c))));
    let mut search = Search {
        suiting: suiting.collect(),
        best: Vec::new(),
        effort: EFFORT,
    };

    let mut open = everything.clone();
    while let Some(row) = search.hardest(&open) {
        let options = search.suiting[row].iter().copied();
        let Some(choice) = options.min_by_key(|choice| Reverse(suited(&open, *choice))) else {
            break;
        };
        open.retain(|row| !suits(*row, choice));
        search.best.push(choice);
    }
    search.improve(&mut Vec::new(), &everything, &suits);
    Cover {
        choices: polished(search.best, rows, allowed, limit),
        is_fewest: search.effort > 0,
    }
}

impl Search {
    fn hardest(&self, open: &[usize]) -> Option<usize> {
        open.iter()
            .copied()
            .min_by_key(|row| self.suiting[*row].len())
    }

    /// Branches on the row with the fewest options, as long as that can beat the best.
    fn improve(
        &mut self,
        taken: &mut Vec<usize>,
        open: &[usize],
        suits: &impl Fn(usize, usize) -> bool,
    ) {
        let Some(row) = self.hardest(open) else {
            return self.best.clone_from(taken);
        };
        for choice in self.suiting[row].clone() {
            if taken.len() + 1 >= self.best.len() || self.effort == 0 {
                return;
            }
            self.effort = self.effort.saturating_sub(open.len());
            let left = Vec::from_iter(open.iter().copied().filter(|row| !suits(*row, choice)));
            taken.push(choice);
            self.improve(taken, &left, suits);
            taken.pop();
        }
    }
}

/// Swaps each for the one that does its work with the least loss.
fn polished(mut choices: Vec<usize>, rows: &[&Row], allowed: &[usize], limit: f64) -> Vec<usize> {
    let elsewhere = Vec::from_iter(
        allowed
            .iter()
            .map(|choice| total_penalty(rows, *choice, limit)),
    );
    for at in 0..choices.len() {
        let others = || {
            choices
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != at)
                .map(|(_, choice)| *choice)
        };
        let is_own = |row: &&Row| !others().any(|other| row.cells[other].is_within(limit));
        let own = Vec::from_iter(rows.iter().copied().filter(is_own));
        let able = (allowed.iter().zip(&elsewhere))
            .filter(|(choice, _)| own.iter().all(|row| row.cells[**choice].is_within(limit)));
        let best = lowest(able, |(choice, elsewhere)| {
            total_penalty(&own, **choice, limit) + ROBUSTNESS * **elsewhere
        });
        choices[at] = best.map_or(choices[at], |(choice, _)| *choice);
    }
    choices
}

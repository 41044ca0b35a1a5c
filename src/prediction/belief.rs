//! Turns weights on the known workloads into suggestions, one at a time.

use std::sync::Arc;

use super::known::{Column, Known, warp};

/// The part of the weight that all known workloads share, so that reactions can overrule features.
const DOUBT: f32 = 0.1;
/// Where no solution promises more than those tried, the mean gain decides.
const TIE_BREAK: f32 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub struct Suggestion {
    /// Its position in the set.
    pub solution: usize,
    /// The weighted geometric mean over the known workloads.
    pub expected_speedup: f64,
}

/// What is thought of one new workload.
#[derive(Clone)]
pub struct Belief {
    known: Arc<Known>,
    /// For each known workload. They add up to 1.
    weights: Vec<f32>,
    is_informed: bool,
    /// How near two reactions must be to count as alike. Without it, reactions change nothing.
    width: Option<f32>,
    /// Each known workload's best gain among the solutions tried, the baseline included.
    reached: Vec<f32>,
    tried: Vec<usize>,
}

impl Belief {
    /// `alike` has a weight for each example of the set, or none, and then all count the same.
    /// Only the examples that are admitted count at all.
    pub(super) fn new(
        known: &Arc<Known>,
        alike: &[f32],
        width: Option<f32>,
        admits: impl Fn(usize) -> bool,
    ) -> Self {
        let mut weights = Vec::from_iter(known.examples.iter().map(|at| f32::from(admits(*at))));
        normalise(&mut weights);
        let total = sum(alike);
        let is_informed = total > f32::MIN_POSITIVE;
        if is_informed {
            for (weight, at) in weights.iter_mut().zip(&known.examples) {
                *weight = DOUBT * *weight + (1.0 - DOUBT) * alike[*at] / total;
            }
        }
        Belief {
            known: known.clone(),
            reached: vec![0.0; weights.len()],
            weights,
            is_informed,
            width,
            tried: Vec::new(),
        }
    }

    /// The first is the safest bet by itself. Each later one adds most to those before it.
    pub fn next(&self) -> Option<Suggestion> {
        let merit = |column: &Column| match (self.tried.is_empty(), self.is_informed) {
            (true, true) => self.mean(&column.damped),
            (true, false) => self.mean(&column.gains),
            (false, _) => dot(
                &self.weights,
                &column.gains,
                &self.reached,
                |weight, gain, reached| {
                    let added = if gain > reached { gain - reached } else { 0.0 };
                    weight * (added + TIE_BREAK * gain)
                },
            ),
        };
        let untried = self
            .known
            .columns
            .iter()
            .filter(|column| !self.tried.contains(&column.solution));
        let (_, best) = untried
            .rev()
            .map(|column| (merit(column), column))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Suggestion {
            solution: best.solution,
            expected_speedup: f64::from(self.mean(&best.gains)).exp(),
        })
    }

    pub fn may_suggest(&self, solution: usize) -> bool {
        self.known.column(solution).is_some()
    }

    fn mean(&self, values: &[f32]) -> f32 {
        dot(&self.weights, values, values, |weight, value, _| {
            weight * value
        })
    }

    /// Takes a solution as tried. With the logarithm of its speedup, the known workloads that
    /// reacted alike count for more.
    pub fn observe(&mut self, solution: usize, gain: Option<f64>) {
        let Some(column) = self.known.column(solution) else {
            return;
        };
        self.tried.push(solution);
        for (reached, gain) in self.reached.iter_mut().zip(&column.gains) {
            *reached = reached.max(*gain);
        }
        if let Some((gain, width)) = gain.zip(self.width) {
            // Cauchy's distribution: its long tails let no single reaction rule a workload out.
            let seen = warp(gain as f32);
            for (weight, warped) in self.weights.iter_mut().zip(&column.warped) {
                *weight /= 1.0 + ((seen - warped) / width).powi(2);
            }
            normalise(&mut self.weights);
        }
    }

    /// The suggestions in order. `react` gives each one's gain, where it is tried.
    pub fn suggestions(
        mut self,
        mut react: impl FnMut(usize) -> Option<f64>,
    ) -> impl Iterator<Item = Suggestion> {
        let mut last = None;
        std::iter::from_fn(move || {
            if let Some(solution) = last {
                self.observe(solution, react(solution));
            }
            self.next().inspect(|next| last = Some(next.solution))
        })
    }
}

fn normalise(weights: &mut [f32]) {
    let total = sum(weights).max(f32::MIN_POSITIVE);
    weights.iter_mut().for_each(|weight| *weight /= total);
}

fn sum(values: &[f32]) -> f32 {
    dot(values, values, values, |value, _, _| value)
}

/// The sum of a term over three columns. Eight partial sums let it be vectorised.
fn dot(a: &[f32], b: &[f32], c: &[f32], term: impl Fn(f32, f32, f32) -> f32) -> f32 {
    let [(a, a_rest), (b, b_rest), (c, c_rest)] = [a, b, c].map(<[f32]>::as_chunks::<8>);
    let mut sums = [0.0; 8];
    for ((a, b), c) in a.iter().zip(b).zip(c) {
        for lane in 0..8 {
            sums[lane] += term(a[lane], b[lane], c[lane]);
        }
    }
    let rest = a_rest
        .iter()
        .zip(b_rest)
        .zip(c_rest)
        .map(|((a, b), c)| term(*a, *b, *c));
    sums.into_iter().chain(rest).sum()
}

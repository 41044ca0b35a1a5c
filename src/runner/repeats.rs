//! How often the search runs a configuration. It only nominates, so it spends runs where they
//! can change the nomination.

use std::collections::VecDeque;

use crate::store::Statistic;

pub const USUAL: usize = 3;
const MOST: usize = 6;

/// A first run this much slower than the best, at least and at most, marks a clear loser.
const MARGIN: (f64, f64) = (0.05, 0.5);

/// The least margin among a compiler's options, where nearly all come close and there are always more.
const NARROW_MARGIN: f64 = 0.01;

/// How many recent configurations tell how noisy the machine is.
const REMEMBERED: usize = 15;

#[derive(Default)]
pub struct Noise {
    spreads: VecDeque<f64>,
}

/// The slowest sample over the fastest, less one.
fn spread(costs: &[f64]) -> f64 {
    let slowest = costs.iter().copied().fold(0.0, f64::max);
    Statistic::Minimum
        .of(costs)
        .map_or(0.0, |fastest| slowest / fastest - 1.0)
}

impl Noise {
    pub fn note(&mut self, costs: &[f64]) {
        if costs.len() >= USUAL {
            self.spreads.push_front(spread(&costs[..USUAL]));
            self.spreads.truncate(REMEMBERED);
        }
    }

    pub fn margin(&self, is_narrow: bool) -> f64 {
        let usual = Statistic::Median
            .of(&Vec::from(self.spreads.clone()))
            .unwrap_or(0.0);
        (2.0 * usual).clamp(if is_narrow { NARROW_MARGIN } else { MARGIN.0 }, MARGIN.1)
    }
}

/// `best` is the cost to beat, as the machine runs now.
pub fn wants_more(costs: &[f64], statistic: Statistic, best: f64, margin: f64) -> bool {
    let Some(behind) = statistic.of(costs).map(|cost| cost / best - 1.0) else {
        return true;
    };
    match costs.len() {
        _ if behind > margin => false,
        ..USUAL => true,
        // Its own samples differ by more than it differs from the best.
        USUAL..MOST => behind.abs() < spread(costs).min(margin) / 2.0,
        _ => false,
    }
}

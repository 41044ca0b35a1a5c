//! What the searches with one strategy have in common: regret against evaluations.

use serde::Serialize;
use statrs::statistics::{Data, OrderStatistics};

use super::Trace;
use crate::search::StrategyKind;

/// Over the seeds, after some evaluations. A search that has stopped keeps its last regret.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Regret {
    pub strategy: StrategyKind,
    pub evaluations: usize,
    pub mean: f64,
    pub lower_quartile: f64,
    pub median: f64,
    pub upper_quartile: f64,
    /// The share of the searches that have found the optimum.
    pub at_optimum: f64,
}

/// A regret for each number of evaluations, from 1.
pub struct Curve(pub Vec<Regret>);

impl Curve {
    pub fn of(strategy: StrategyKind, traces: &[Trace]) -> Self {
        let longest = traces.iter().map(|trace| trace.regrets.len()).max();
        let after = |evaluations: usize| {
            let regrets = traces.iter().map(|trace| &trace.regrets);
            let regrets: Vec<f64> = (regrets.filter_map(|r| r.get(evaluations - 1).or(r.last())))
                .copied()
                .collect();
            let share = |total: f64| total / regrets.len() as f64;
            let mut sorted = Data::new(regrets.clone());
            Regret {
                strategy,
                evaluations,
                mean: share(regrets.iter().sum()),
                lower_quartile: sorted.lower_quartile(),
                median: sorted.median(),
                upper_quartile: sorted.upper_quartile(),
                at_optimum: share(regrets.iter().filter(|regret| **regret == 0.0).count() as f64),
            }
        };
        Curve((1..=longest.unwrap_or(0)).map(after).collect())
    }

    /// After 10, 20, 50, 100 and so on evaluations, and at the end.
    pub fn milestones(&self) -> impl Iterator<Item = &Regret> {
        self.0.iter().filter(|Regret { evaluations, .. }| {
            let power = 10_usize.pow(evaluations.ilog10().max(1));
            [power, 2 * power, 5 * power, self.0.len()].contains(evaluations)
        })
    }
}

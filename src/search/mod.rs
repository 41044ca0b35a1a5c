//! Strategies that choose what to measure next. They know nothing of processes, files or clocks.

mod climb;
mod full;
mod per_workload;
mod random;

use std::collections::HashSet;

use crate::space::{Config, Space};
use crate::spec::Trial;

pub use per_workload::PerWorkload;

#[derive(Debug, PartialEq)]
pub enum Ask<T> {
    Try(T),
    /// Ask again after the next result.
    Wait,
    Finished,
}

/// What the runner talks to.
pub trait Search: Send {
    /// At most `count` trials that have been neither proposed nor told before.
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>>;

    /// Takes any result, asked for or not, in any order. Lower costs are better, and a failure
    /// has none.
    fn tell(&mut self, trial: &Trial, cost: Option<f64>);

    /// How many more trials there will be at most, if that is known.
    fn remaining(&self) -> Option<u64>;
}

/// A search of one space.
pub trait Strategy: Send {
    /// A valid configuration that is not among the `taken`: those told or being measured.
    fn ask(&mut self, taken: &HashSet<Config>) -> Ask<Config>;

    fn tell(&mut self, _config: &Config, _cost: Option<f64>) {}
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum StrategyKind {
    /// `full` when the budget covers the space; else a random start, then the best one's neighbours
    #[default]
    Auto,
    /// Every configuration, in order
    Full,
    /// Configurations in a seeded random order
    Random,
}

impl StrategyKind {
    /// `budget` counts configurations, where it is known.
    pub fn start<'a>(
        self,
        space: &'a Space,
        budget: Option<u64>,
        seed: u64,
    ) -> Box<dyn Strategy + 'a> {
        let covered = space
            .count()
            .zip(budget)
            .is_some_and(|(count, budget)| count <= budget);
        match self {
            StrategyKind::Full => Box::new(full::Full::new(space)),
            StrategyKind::Auto if covered => Box::new(full::Full::new(space)),
            StrategyKind::Auto => Box::new(climb::Climb::new(space, seed)),
            StrategyKind::Random => Box::new(random::Random::new(space, seed)),
        }
    }
}

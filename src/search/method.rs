//! Which strategy to use, and its settings.

use std::fmt;
use std::num::NonZero;

use fastrand::Rng;
use serde::Serialize;

use super::annealing::{self, Annealing};
use super::bayes::Bayes;
use super::full::Full;
use super::genetic::Genetic;
use super::model::{self, Model};
use super::pso::{self, Pso};
use super::{Strategy, random::Random};
use crate::space::Space;

/// How the search chooses configurations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum StrategyKind {
    /// `full` when the budget covers the space, else `bayes`
    #[default]
    Auto,
    /// Every configuration, in order
    Full,
    /// Configurations in a seeded random order
    Random,
    /// A walk that takes ever fewer steps uphill
    Annealing,
    /// A swarm whose particles copy values from the best configurations
    Pso,
    /// Crosses and mutates the best configurations
    Genetic,
    /// Models the results so far, and measures where it expects to gain most
    Bayes,
    /// Samples at random, trains a model, and measures its ten best predictions
    Model,
}

impl fmt::Display for StrategyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where the help lists the settings of single strategies.
pub(super) const HEADING: &str = "Strategy settings";

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Method {
    /// How to choose configurations
    #[arg(long, default_value = "auto")]
    pub strategy: StrategyKind,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Stop after this many configurations in a row without a new best
    #[arg(long, value_name = "N")]
    pub patience: Option<NonZero<u64>>,
    /// Search each input by itself, without starting from the others' winners
    #[arg(long)]
    pub separate: bool,
    #[command(flatten)]
    pub annealing: annealing::Settings,
    #[command(flatten)]
    pub pso: pso::Settings,
    /// For model: what to train
    #[arg(long, value_name = "KIND", default_value = "linear", help_heading = HEADING)]
    pub model: model::Kind,
}

impl Method {
    /// The others keep to an order or a sample that must not depend on any result.
    pub(super) fn learns_from_neighbours(&self) -> bool {
        use StrategyKind::{Full, Model, Random};
        !self.separate && !matches!(self.strategy, Full | Random | Model)
    }

    /// Whether its choices depend on no result.
    pub fn keeps_an_order(&self, space: &Space, budget: Option<u64>) -> bool {
        let is_blind = matches!(self.strategy, StrategyKind::Full | StrategyKind::Random);
        self.patience.is_none() && (is_blind || self.covers(space, budget))
    }

    /// Whether `auto` stands for `full`.
    pub(super) fn covers(&self, space: &Space, budget: Option<u64>) -> bool {
        let counts = space.count().zip(budget);
        // Patience would end a search in order while it is still in one corner.
        self.strategy == StrategyKind::Auto
            && self.patience.is_none()
            && counts.is_some_and(|(all, budget)| all <= budget)
    }

    /// `budget` counts configurations, where it is known.
    pub(super) fn start<'a>(
        &self,
        space: &'a Space,
        budget: Option<u64>,
    ) -> Box<dyn Strategy + 'a> {
        let covered = self.covers(space, budget);
        let budget = budget.map(|budget| budget.min(space.count().unwrap_or(budget)) as usize);
        let random = Random::new(space, Rng::with_seed(self.seed));
        match self.strategy {
            StrategyKind::Full => Box::new(Full::new(space)),
            StrategyKind::Auto if covered => Box::new(Full::new(space)),
            StrategyKind::Auto | StrategyKind::Bayes => Box::new(Bayes::new(random)),
            StrategyKind::Random => Box::new(random),
            StrategyKind::Annealing => Box::new(Annealing::new(random, self.annealing, budget)),
            StrategyKind::Pso => Box::new(Pso::new(random, self.pso)),
            StrategyKind::Genetic => Box::new(Genetic::new(random)),
            StrategyKind::Model => Box::new(Model::new(random, self.model, budget)),
        }
    }
}

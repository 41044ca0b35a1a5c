//! The search of one space: a strategy, what it starts from, and when it stops.

use super::{Ask, Hint, Ledger, Method, Strategy};
use crate::space::{Config, Space};

pub struct Lane<'a> {
    strategy: Box<dyn Strategy + 'a>,
    ledger: Ledger,
    /// Tried before the strategy is asked.
    advised: std::vec::IntoIter<Config>,
    limit: Option<u64>,
    patience: Option<u64>,
    finished: bool,
}

impl<'a> Lane<'a> {
    /// The caller measures the baseline of its own accord. It counts in the `budget`.
    pub fn new(
        space: &'a Space,
        baseline: &Config,
        method: &Method,
        budget: Option<u64>,
        advised: Vec<Config>,
    ) -> Self {
        let mut ledger = Ledger::default();
        ledger.propose(baseline.clone());
        Lane {
            strategy: method.start(space, budget),
            ledger,
            advised: advised.into_iter(),
            limit: budget.into_iter().chain(space.count()).min(),
            patience: method.patience.map(Into::into),
            finished: false,
        }
    }

    pub fn ask(&mut self) -> Ask<Config> {
        self.ask_with(None)
    }

    /// A suggestion must be valid and new. It goes before the strategy's own choice.
    pub fn ask_with(&mut self, suggestion: Option<Config>) -> Ask<Config> {
        if self.remaining() == Some(0) {
            return Ask::Finished;
        }
        if self.is_stalled() {
            // A result that is still out may be the improvement.
            return Ask::Wait;
        }
        let advised = self.advised.find(|config| !self.ledger.contains(config));
        let answer =
            (advised.or(suggestion)).map_or_else(|| self.strategy.ask(&self.ledger), Ask::Try);
        match &answer {
            Ask::Try(config) => self.ledger.propose(config.clone()),
            Ask::Wait => {}
            Ask::Finished => self.finished = true,
        }
        answer
    }

    pub fn tell(&mut self, config: &Config, cost: Option<f64>) {
        // A time of zero is under the timer's resolution, and no model can take its logarithm.
        let cost = cost.filter(|cost| cost.is_finite() && *cost > 0.0);
        if self.ledger.settle(config, cost) {
            self.strategy.tell(&self.ledger, config, cost);
        }
    }

    /// How many more configurations there will be at most, if that is known.
    pub fn remaining(&self) -> Option<u64> {
        if self.finished || self.is_stalled() && self.ledger.pending().next().is_none() {
            return Some(0);
        }
        Some(self.limit?.saturating_sub(self.ledger.len() as u64))
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn hear(&mut self, hints: &[Hint]) {
        self.strategy.hear(hints);
    }

    pub fn all_remaining(lanes: &[Lane]) -> Option<u64> {
        (lanes.iter()).try_fold(0_u64, |sum, lane| {
            Some(sum.saturating_add(lane.remaining()?))
        })
    }

    pub fn take_note(&mut self) -> Option<String> {
        self.strategy.take_note()
    }

    fn is_stalled(&self) -> bool {
        (self.patience).is_some_and(|patience| self.ledger.since_improvement() >= patience)
    }
}

//! What one search has proposed and has been told. Strategies work from this, so they go on
//! from stored records as they would from their own results.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::space::Config;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Pending,
    Failed,
    Cost(f64),
}

#[derive(Default)]
pub struct Ledger {
    entries: IndexMap<Config, Outcome, foldhash::fast::RandomState>,
    pending: BTreeSet<usize>,
    /// The bits of each cost, which sort as positive numbers do, and its entry.
    ranking: BTreeSet<(u64, usize)>,
    since_improvement: u64,
    /// For each parameter and value: how often it has failed, or `None` once it has worked.
    failures: foldhash::HashMap<(usize, u32), Option<u32>>,
}

impl Outcome {
    pub fn cost(self) -> Option<f64> {
        match self {
            Outcome::Cost(cost) => Some(cost),
            _ => None,
        }
    }
}

impl Ledger {
    pub fn propose(&mut self, config: Config) {
        if !self.contains(&config) {
            self.pending.insert(self.len());
            self.entries.insert(config, Outcome::Pending);
        }
    }

    /// Whether the result is news. The first cost stands; only a failure can be overruled.
    pub fn settle(&mut self, config: &Config, cost: Option<f64>) -> bool {
        let outcome = cost.map_or(Outcome::Failed, Outcome::Cost);
        let known = self.entries.get(config);
        if known.is_some_and(|known| known.cost().is_some() || *known == outcome) {
            return false;
        }
        let (at, _) = self.entries.insert_full(config.clone(), outcome);
        self.pending.remove(&at);
        self.since_improvement += 1;
        for value in config.iter().copied().enumerate() {
            let failures = self.failures.entry(value).or_insert(Some(0));
            *failures = failures.filter(|_| cost.is_none()).map(|count| count + 1);
        }
        if let Some(cost) = cost {
            if self.leaders().next().is_none_or(|(_, best)| cost < best) {
                self.since_improvement = 0;
            }
            self.ranking.insert((cost.to_bits(), at));
        }
        true
    }

    /// Pending configurations count.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn contains(&self, config: &[u32]) -> bool {
        self.entries.contains_key(config)
    }

    /// `None` without a result. A failure has no cost.
    pub fn result(&self, config: &[u32]) -> Option<Option<f64>> {
        let outcome = self.entries.get(config)?;
        (*outcome != Outcome::Pending).then(|| outcome.cost())
    }

    /// How many configurations have a result.
    pub fn settled(&self) -> usize {
        self.len() - self.pending.len()
    }

    /// How many results have come in after the best one.
    pub fn since_improvement(&self) -> u64 {
        self.since_improvement
    }

    /// The most failures that any of the configuration's values has had without ever working.
    pub fn suspicion(&self, config: &[u32]) -> u32 {
        let values = config.iter().copied().enumerate();
        let failures = values.filter_map(|value| *self.failures.get(&value)?);
        failures.max().unwrap_or(0)
    }

    /// The configurations with a result, oldest first. A failure has no cost.
    pub fn results(&self) -> impl DoubleEndedIterator<Item = (&Config, Option<f64>)> {
        (self.entries.iter())
            .filter(|(_, outcome)| **outcome != Outcome::Pending)
            .map(|(config, outcome)| (config, outcome.cost()))
    }

    pub fn pending(&self) -> impl DoubleEndedIterator<Item = &Config> {
        self.pending.iter().filter_map(|at| self.config(*at))
    }

    /// The configurations that worked, best first.
    pub fn leaders(&self) -> impl Iterator<Item = (&Config, f64)> {
        (self.ranking.iter())
            .filter_map(|(bits, at)| Some((self.config(*at)?, f64::from_bits(*bits))))
    }

    fn config(&self, at: usize) -> Option<&Config> {
        self.entries.get_index(at).map(|(config, _)| config)
    }
}

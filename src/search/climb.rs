//! A random start, then mostly the neighbours of the best configurations so far.

use std::collections::HashSet;

use fastrand::Rng;

use super::random::Random;
use super::{Ask, Strategy};
use crate::space::{Config, Space};

const RANDOM_START: usize = 10;
const LEADERS: usize = 5;

/// The share of later proposals that is random, to leave a local optimum.
const EXPLORATION: f64 = 0.25;

pub struct Climb<'a> {
    space: &'a Space,
    random: Random<'a>,
    rng: Rng,
    /// Best first.
    leaders: Vec<(f64, Config)>,
}

impl<'a> Climb<'a> {
    pub fn new(space: &'a Space, seed: u64) -> Self {
        Climb {
            space,
            random: Random::new(space, seed),
            rng: Rng::with_seed(!seed),
            leaders: Vec::new(),
        }
    }
}

impl Strategy for Climb<'_> {
    fn ask(&mut self, taken: &HashSet<Config>) -> Ask<Config> {
        if taken.len() >= RANDOM_START && self.rng.f64() >= EXPLORATION {
            for (_, leader) in &self.leaders {
                let untried: Vec<Config> = self
                    .space
                    .neighbours(leader)
                    .filter(|config| !taken.contains(config))
                    .collect();
                if let Some(neighbour) = self.rng.choice(untried) {
                    return Ask::Try(neighbour);
                }
            }
        }
        self.random.ask(taken)
    }

    fn tell(&mut self, config: &Config, cost: Option<f64>) {
        if let Some(cost) = cost {
            let place = self.leaders.partition_point(|(better, _)| *better <= cost);
            self.leaders.insert(place, (cost, config.clone()));
            self.leaders.truncate(LEADERS);
        }
    }
}

//! Configurations in a seeded random order. A resumed search skips what it has measured, and so
//! ends with the same configurations as one that ran through.

use std::collections::HashSet;

use fastrand::Rng;

use super::{Ask, Strategy};
use crate::space::{Config, Space};

/// A space that cannot be counted is taken as exhausted after this many repeats in a row,
/// beyond those that a resumed search expects.
const PATIENCE: usize = 1_000;

pub struct Random<'a> {
    space: &'a Space,
    rng: Rng,
}

impl<'a> Random<'a> {
    pub fn new(space: &'a Space, seed: u64) -> Self {
        Random {
            space,
            rng: Rng::with_seed(seed),
        }
    }
}

impl Strategy for Random<'_> {
    fn ask(&mut self, taken: &HashSet<Config>) -> Ask<Config> {
        let draws = match self.space.count() {
            Some(count) if taken.len() as u64 >= count => 0,
            Some(_) => usize::MAX,
            None => PATIENCE + 2 * taken.len(),
        };
        let mut samples = (0..draws).map_while(|_| self.space.sample(&mut self.rng));
        samples
            .find(|config| !taken.contains(config))
            .map_or(Ask::Finished, Ask::Try)
    }
}

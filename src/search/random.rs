//! Configurations in a seeded random order. A resumed search skips what it has measured, and so
//! ends with the same configurations as one that ran through.
//!
//! The other strategies draw on this one for their random choices, and fall back on it.

use fastrand::Rng;

use super::{Ask, Ledger, Strategy};
use crate::space::{Config, Space};

/// A space that cannot be counted is taken as exhausted after this many repeats in a row,
/// beyond those that a resumed search expects.
const PATIENCE: usize = 1_000;

/// How often a strategy's move may end on an invalid or a known configuration.
const MOVES: usize = 200;

pub struct Random<'a> {
    pub space: &'a Space,
    pub rng: Rng,
}

impl<'a> Random<'a> {
    pub fn new(space: &'a Space, rng: Rng) -> Self {
        Random { space, rng }
    }

    /// The first of the moves that is valid and new; failing that, any new configuration.
    /// A value that has only ever failed gets fewer and fewer chances.
    pub fn first_new(
        &mut self,
        ledger: &Ledger,
        mut make_move: impl FnMut(&Space, &mut Rng) -> Config,
    ) -> Ask<Config> {
        for _ in 0..MOVES {
            let mut config = make_move(self.space, &mut self.rng);
            self.space.settle(&mut config);
            let chance = (1.0 + f64::from(ledger.suspicion(&config))).powi(-2);
            if self.rng.f64() < chance && !ledger.contains(&config) && self.space.contains(&config)
            {
                return Ask::Try(config);
            }
        }
        self.ask(ledger)
    }
}

impl Strategy for Random<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        let draws = match self.space.count() {
            Some(count) if ledger.len() as u64 >= count => 0,
            Some(_) => usize::MAX,
            None => PATIENCE + 2 * ledger.len(),
        };
        let mut samples = (0..draws).map_while(|_| self.space.sample(&mut self.rng));
        samples
            .find(|config| !ledger.contains(config))
            .map_or(Ask::Finished, Ask::Try)
    }
}

//! A steady-state genetic search. The population is the best configurations so far, so there are
//! no generations to wait for, and a failure has no offspring.

use fastrand::Rng;

use super::random::Random;
use super::{Ask, Ledger, Strategy};
use crate::space::{Config, Space};

const POPULATION: usize = 12;

/// The chance of a mutation, and after each one of another.
const MUTATION: f64 = 0.5;

pub struct Genetic<'a> {
    random: Random<'a>,
}

impl<'a> Genetic<'a> {
    pub fn new(random: Random<'a>) -> Self {
        Genetic { random }
    }
}

/// The population is in order, so the lower of two positions wins a tournament.
fn child(space: &Space, population: &[&Config], rng: &mut Rng) -> Config {
    let mut parent = || {
        population[rng
            .usize(..population.len())
            .min(rng.usize(..population.len()))]
    };
    let genes = parent().iter().zip(parent());
    let mut child = genes
        .map(|(a, b)| if rng.bool() { *a } else { *b })
        .collect();
    while rng.f64() < MUTATION {
        space.mutate(&mut child, rng);
    }
    child
}

impl Strategy for Genetic<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        let leaders = ledger.leaders().take(POPULATION);
        let population: Vec<&Config> = leaders.map(|(config, _)| config).collect();
        if population.len() < 2 || ledger.len() < POPULATION {
            return self.random.ask(ledger);
        }
        (self.random).first_new(ledger, |space, rng| child(space, &population, rng))
    }
}

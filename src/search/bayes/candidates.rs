//! The configurations that the model is asked about: it cannot look at a whole space each time.

use fastrand::Rng;
use indexmap::IndexSet;

use crate::search::Ledger;
use crate::space::{Config, Space};

const LEADERS: usize = 6;

/// At most this many of each leader's neighbours.
const NEIGHBOURS: usize = 60;
const STRANGERS: usize = 80;

/// More mutants make for better choices, and each costs in proportion to the results times the
/// parameters. So their number is this much work, within bounds.
const MUTANT_WORK: usize = 250_000;
const MUTANTS: (usize, usize) = (100, 800);

/// Valid and new: the hinted, the leaders' neighbours, some further from them, and some from anywhere.
pub fn gather(space: &Space, ledger: &Ledger, hinted: &[Config], rng: &mut Rng) -> Vec<Config> {
    let leaders: Vec<&Config> = ledger.leaders().take(LEADERS).map(|(at, _)| at).collect();
    let mut nearby = hinted.to_vec();
    for leader in &leaders {
        nearby.extend(neighbours(space, leader, rng));
    }
    let each = (ledger.len() * space.varying().len()).max(1);
    let mutants = (MUTANT_WORK / each).clamp(MUTANTS.0, MUTANTS.1);
    nearby.extend((0..mutants).filter_map(|_| mutant(space, &leaders, rng)));
    nearby.iter_mut().for_each(|config| space.settle(config));
    nearby.retain(|config| space.contains(config));
    // In a space too large to count, they are slow to draw and seldom any good.
    let strangers = space.count().map_or(STRANGERS / 8, |_| STRANGERS);
    let strangers = (0..strangers).map_while(|_| space.sample(rng));
    let new = (nearby.into_iter().chain(strangers)).filter(|config| !ledger.contains(config));
    Vec::from_iter(new.collect::<IndexSet<Config, foldhash::fast::RandomState>>())
}

fn neighbours(space: &Space, leader: &Config, rng: &mut Rng) -> Vec<Config> {
    let others = space.parameters().iter().map(|p| p.values.len() - 1);
    if others.sum::<usize>() <= NEIGHBOURS {
        return space.neighbours(leader).collect();
    }
    let neighbour = |_| {
        let mut config = leader.clone();
        space.mutate(&mut config, rng);
        config
    };
    (0..NEIGHBOURS).map(neighbour).collect()
}

/// A leader with a few changes; with many parameters, also with some of another leader's values.
fn mutant(space: &Space, leaders: &[&Config], rng: &mut Rng) -> Option<Config> {
    let (mut config, other) = ((*rng.choice(leaders)?).clone(), rng.choice(leaders)?);
    let reach = space.varying().len() / 10;
    for _ in 0..rng.usize(..=4 * reach) {
        let at = *rng.choice(space.varying())?;
        config[at] = other[at];
    }
    for _ in 0..rng.usize(2..=3 + reach) {
        space.mutate(&mut config, rng);
    }
    Some(config)
}

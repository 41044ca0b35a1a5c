//! CLTune's discrete particle swarm. Particles have no velocity: they take turns, and copy values.

use std::collections::HashMap;
use std::num::NonZero;

use fastrand::Rng;

use super::method::HEADING;
use super::random::Random;
use super::{Ask, Ledger, Strategy};
use crate::space::{Config, Space};

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "pso")]
pub struct Settings {
    /// For pso: how many particles there are
    #[arg(long, help_heading = HEADING, value_name = "N")]
    #[arg(default_value_t = Settings::default().swarm_size)]
    pub swarm_size: NonZero<u16>,
    /// For pso: the chance that a parameter takes its value from the swarm's best
    #[arg(long, help_heading = HEADING, value_name = "CHANCE", value_parser = chance)]
    #[arg(default_value_t = Settings::default().influence_global)]
    pub influence_global: f64,
    /// For pso: failing that, from the particle's own best
    #[arg(long, help_heading = HEADING, value_name = "CHANCE", value_parser = chance)]
    #[arg(default_value_t = Settings::default().influence_local)]
    pub influence_local: f64,
    /// For pso: failing that, at random
    #[arg(long, help_heading = HEADING, value_name = "CHANCE", value_parser = chance)]
    #[arg(default_value_t = Settings::default().influence_random)]
    pub influence_random: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            swarm_size: NonZero::<u16>::MIN.saturating_add(3),
            influence_global: 0.4,
            influence_local: 0.2,
            influence_random: 0.4,
        }
    }
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok();
    (number.filter(|number| (0.0..=1.0).contains(number))).ok_or("expected a number from 0 to 1")
}

#[derive(Clone, Default)]
struct Particle {
    position: Option<Config>,
    best: Option<(Config, f64)>,
}

pub struct Pso<'a> {
    random: Random<'a>,
    settings: Settings,
    particles: Vec<Particle>,
    /// The particle that each pending configuration belongs to.
    owners: HashMap<Config, usize>,
}

impl<'a> Pso<'a> {
    pub fn new(random: Random<'a>, settings: Settings) -> Self {
        Pso {
            random,
            settings,
            particles: vec![Particle::default(); settings.swarm_size.get().into()],
            owners: HashMap::new(),
        }
    }
}

impl Settings {
    fn step(
        &self,
        space: &Space,
        from: &Config,
        [global, local]: [Option<&Config>; 2],
        rng: &mut Rng,
    ) -> Config {
        let value = |at: usize| {
            if let Some(best) = global.filter(|_| rng.f64() < self.influence_global) {
                best[at]
            } else if let Some(best) = local.filter(|_| rng.f64() < self.influence_local) {
                best[at]
            } else if rng.f64() < self.influence_random {
                rng.u32(..space.parameters()[at].values.len() as u32)
            } else {
                from[at]
            }
        };
        (0..from.len()).map(value).collect()
    }
}

impl Strategy for Pso<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        let turn = ledger.len() % self.particles.len();
        let particle = &mut self.particles[turn];
        let bests = [
            ledger.leaders().next().map(|(best, _)| best),
            particle.best.as_ref().map(|(best, _)| best),
        ];
        let answer = match &particle.position {
            Some(position) => (self.random).first_new(ledger, |space, rng| {
                self.settings.step(space, position, bests, rng)
            }),
            None => self.random.ask(ledger),
        };
        if let Ask::Try(config) = &answer {
            particle.position = Some(config.clone());
            self.owners.insert(config.clone(), turn);
        }
        answer
    }

    fn tell(&mut self, ledger: &Ledger, config: &Config, cost: Option<f64>) {
        // Stored results are dealt out in the turns in which they were asked for.
        let owner = self.owners.remove(config).unwrap_or_else(|| {
            let turn = (ledger.settled() - 1) % self.particles.len();
            self.particles[turn].position = Some(config.clone());
            turn
        });
        let best = &mut self.particles[owner].best;
        if let Some(cost) = cost.filter(|cost| best.as_ref().is_none_or(|(_, best)| cost < best)) {
            *best = Some((config.clone(), cost));
        }
    }
}

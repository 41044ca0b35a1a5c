//! Simulated annealing as in CLTune, except that nothing is measured twice and that temperatures
//! are in percent rather than milliseconds, so that one setting suits any kernel.

use fastrand::Rng;

use super::method::HEADING;
use super::random::Random;
use super::{Ask, Ledger, Strategy};
use crate::space::{Config, Space};

/// A neighbour differs in at most this many parameters.
const REACH: usize = 3;

/// Without a count budget, it cools over this many configurations and then heats up again.
const CYCLE: usize = 200;

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "annealing")]
pub struct Settings {
    /// For annealing: at first, a step that is this many percent slower is taken 1 time in e
    #[arg(long, help_heading = HEADING, value_name = "PERCENT", value_parser = temperature)]
    #[arg(default_value_t = Settings::default().max_temperature)]
    pub max_temperature: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            max_temperature: 4.0,
        }
    }
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok();
    (number.filter(|number| (0.0..f64::INFINITY).contains(number)))
        .ok_or("expected a number from 0 up")
}

pub struct Annealing<'a> {
    random: Random<'a>,
    settings: Settings,
    cycle: usize,
    /// `ways[at][changes]`: how many ways there are to change at most so many of the parameters
    /// from `at` on.
    ways: Vec<[f64; REACH + 1]>,
    current: Option<(Config, f64)>,
}

impl<'a> Annealing<'a> {
    pub fn new(random: Random<'a>, settings: Settings, budget: Option<usize>) -> Self {
        let parameters = random.space.parameters();
        let mut ways = vec![[1.0; REACH + 1]; parameters.len() + 1];
        for (at, parameter) in parameters.iter().enumerate().rev() {
            let (others, later) = (parameter.values.len() as f64 - 1.0, ways[at + 1]);
            for changes in 1..=REACH {
                ways[at][changes] = later[changes] + others * later[changes - 1];
            }
        }
        Annealing {
            random,
            settings,
            cycle: budget.unwrap_or(CYCLE).max(1),
            ways,
            current: None,
        }
    }
}

/// Each combination within reach is as likely as any other.
fn neighbour(space: &Space, ways: &[[f64; REACH + 1]], of: &Config, rng: &mut Rng) -> Config {
    let (mut config, mut changes) = (of.clone(), REACH);
    for at in 0..config.len() {
        if rng.f64() * ways[at][changes] > ways[at + 1][changes] {
            space.change(&mut config, at, rng);
            changes -= 1;
        }
    }
    config
}

impl Strategy for Annealing<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        match &self.current {
            Some((current, _)) if ledger.len() > 1 => (self.random)
                .first_new(ledger, |space, rng| {
                    neighbour(space, &self.ways, current, rng)
                }),
            _ => self.random.ask(ledger),
        }
    }

    fn tell(&mut self, ledger: &Ledger, config: &Config, cost: Option<f64>) {
        let Some(cost) = cost else { return };
        let cooled = (ledger.settled() % self.cycle) as f64 / self.cycle as f64;
        let temperature = self.settings.max_temperature * (1.0 - cooled);
        let accepted = self.current.as_ref().is_none_or(|(_, current)| {
            let percent_slower = 100.0 * (cost / current - 1.0);
            percent_slower <= 0.0 || self.random.rng.f64() < (-percent_slower / temperature).exp()
        });
        if accepted {
            self.current = Some((config.clone(), cost));
        }
    }
}

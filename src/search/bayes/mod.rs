//! Bayesian optimisation: model the results so far, and measure where the expected improvement
//! is largest. The model holds a bounded number of results and is refreshed ever more rarely, so
//! a choice costs no more after a million results than after a few hundred.

mod candidates;
mod familiarity;
mod kernel;
mod oddness;
mod process;
mod shortlist;

use indexmap::IndexMap;

use super::random::Random;
use super::{Ask, Hint, Ledger, Strategy};
use crate::space::Config;
use familiarity::Familiarity;
use kernel::Kernel;
use oddness::Oddness;
use process::Process;
use shortlist::Shortlist;

/// How many configurations come before the model, and how many samples each is chosen from.
const START: usize = 8;
const START_SAMPLES: usize = 32;

/// How much oddness counts at the start, and later, when it is divided by the number of results.
const START_AVERSION: f64 = 3.0;
const FADING_AVERSION: f64 = 4.0;

/// How much familiarity counts, when it is divided likewise.
const FADING_TRUST: f64 = 3.0;

/// The model is rebuilt from the best and the newest results when it has outgrown its capacity.
const REMEMBERED: usize = 224;
const REMEMBERED_BEST: usize = 128;
const CAPACITY: usize = 288;

/// The kernel takes a few steps whenever the results have grown by this factor.
const RELEARN_AT: f64 = 1.12;
const LEARNING_STEPS: usize = 3;

/// A shortlist outlives one more result for each so many in all, up to a limit.
const RESULTS_PER_REUSE: usize = 100;
const MOST_REUSES: usize = 32;
const MOST_AWAITED: usize = 64;

pub struct Bayes<'a> {
    random: Random<'a>,
    oddness: Oddness,
    kernel: Kernel,
    process: Process,
    shortlist: Option<Shortlist>,
    /// What other inputs suggest. Their winners have been tried, and stand in for a start.
    hinted: Vec<Config>,
    familiarity: Familiarity,
    asked: usize,
    /// How many results there were when the kernel last learnt, and when the shortlist was made.
    learnt_at: usize,
    listed_at: usize,
}

impl<'a> Bayes<'a> {
    pub fn new(random: Random<'a>) -> Self {
        Bayes {
            oddness: Oddness::new(random.space),
            kernel: Kernel::new(random.space),
            random,
            process: Process::default(),
            shortlist: None,
            hinted: Vec::new(),
            familiarity: Familiarity::default(),
            asked: 0,
            learnt_at: 0,
            listed_at: 0,
        }
    }

    /// A random configuration, the likelier the less odd it is.
    fn start(&mut self, ledger: &Ledger) -> Option<Config> {
        let Random { space, rng } = &mut self.random;
        let draws = (0..START_SAMPLES).map_while(|_| {
            let (config, gumbel) = (space.sample(rng)?, -(-rng.f64().ln()).ln());
            Some((gumbel - START_AVERSION * self.oddness.of(&config), config))
        });
        let new = draws.filter(|(_, config)| !ledger.contains(config));
        Some(new.max_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    fn most_promising(&mut self, ledger: &Ledger) -> Option<Config> {
        let reuses = (ledger.settled() / RESULTS_PER_REUSE).min(MOST_REUSES);
        let kept = (ledger.settled() <= self.listed_at + reuses).then(|| self.take_listed(ledger));
        kept.flatten().or_else(|| {
            self.update_model(ledger);
            self.make_shortlist(ledger);
            self.take_listed(ledger)
        })
    }

    fn take_listed(&mut self, ledger: &Ledger) -> Option<Config> {
        let shortlist = self.shortlist.as_mut()?;
        std::iter::from_fn(|| shortlist.take_best(&self.kernel))
            .find(|config| !ledger.contains(config))
    }

    fn update_model(&mut self, ledger: &Ledger) {
        if self.process.len() >= CAPACITY {
            let best = ledger.leaders().take(REMEMBERED_BEST);
            let mut kept: IndexMap<_, _> = best.map(|(at, cost)| (at, Some(cost))).collect();
            kept.extend(ledger.results().rev().take(REMEMBERED));
            self.process = Process::default();
            for (config, cost) in kept.into_iter().take(REMEMBERED) {
                self.process.add(config, cost);
            }
        }
        let growth = ledger.settled() as f64 / self.learnt_at.max(1) as f64;
        if growth >= RELEARN_AT {
            // The first time, and after a resume, there is further to go.
            let steps = LEARNING_STEPS * if growth > 2.0 { 4 } else { 1 };
            (0..steps).for_each(|_| self.process.teach(&mut self.kernel));
            self.learnt_at = ledger.settled();
        }
    }

    fn make_shortlist(&mut self, ledger: &Ledger) {
        let pending = ledger.pending().rev().take(MOST_AWAITED).cloned().collect();
        let Random { space, rng } = &mut self.random;
        let candidates = candidates::gather(space, ledger, &self.hinted, rng);
        let [aversion, trust] =
            [FADING_AVERSION, FADING_TRUST].map(|weight| weight / ledger.settled() as f64);
        let favour = |config: &Config| {
            (trust * self.familiarity.of(config) - aversion * self.oddness.of(config)).exp()
        };
        let model = (&mut self.process, &self.kernel);
        self.shortlist = Some(Shortlist::new(model, pending, candidates, favour));
        self.listed_at = ledger.settled();
    }
}

impl Strategy for Bayes<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        // Advised configurations are much alike, and do not make a start. Many stored ones do.
        self.asked += 1;
        let is_starting = self.asked < START && ledger.len() < 2 * START;
        let choice = match (is_starting && self.hinted.is_empty()) || ledger.settled() < START / 2 {
            true => self.start(ledger),
            false => self.most_promising(ledger),
        };
        choice.map_or_else(|| self.random.ask(ledger), Ask::Try)
    }

    fn hear(&mut self, hints: &[Hint]) {
        self.hinted = hints.iter().map(|hint| hint.config.clone()).collect();
        self.familiarity = Familiarity::new(hints);
    }

    fn tell(&mut self, ledger: &Ledger, config: &Config, cost: Option<f64>) {
        if self.process.len() < CAPACITY {
            self.process.add(config, cost);
        }
        // A new best has neighbours that the shortlist lacks.
        if ledger.since_improvement() == 0 {
            self.shortlist = None;
        }
    }
}

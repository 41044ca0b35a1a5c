//! Searches of a recorded space. They are the searches that a real run makes, and learn a time
//! only by asking for it, but nothing is built, timed again or confirmed.

mod recorded;
mod regret;

use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use recorded::Recorded;
pub use regret::{Curve, Regret};

use crate::search::{Advice, Ask, Lane, Method};
use crate::space::Config;
use crate::spec::Budget;

pub struct Simulation<'a> {
    pub recorded: &'a Recorded,
    /// A time is spent as the recorded builds and runs spent it.
    pub budget: Budget,
    /// How many configurations are asked for before any of them has a result.
    pub batch: usize,
    pub advice: &'a Advice,
}

/// One search, with an item in each list for each evaluation.
#[derive(Default)]
pub struct Trace {
    pub seed: u64,
    pub configs: Vec<Config>,
    /// The least cost so far over the optimum, less 1. The worst stands in until one works.
    pub regrets: Vec<f64>,
    /// What the strategy took to choose.
    pub choosing: Vec<Duration>,
    pub notes: Vec<String>,
}

impl Simulation<'_> {
    /// The seeds count up from the method's.
    pub fn run(&self, method: &Method, seeds: u32) -> Vec<Trace> {
        let search = |nth: u32| {
            let seed = method.seed.wrapping_add(nth.into());
            self.search(&Method { seed, ..*method })
        };
        (0..seeds).into_par_iter().map(search).collect()
    }

    fn search(&self, method: &Method) -> Trace {
        let Recorded {
            space,
            baseline,
            inputs,
            ..
        } = self.recorded;
        let advised = self.advice.for_space(space, baseline, inputs);
        let mut lane = Lane::new(space, baseline, method, self.budget.count(space), advised);
        let mut left_s = self
            .budget
            .time()
            .map_or(f64::INFINITY, |time| time.as_secs_f64());
        let (optimum, mut best) = self.recorded.costs.clone().into_inner();
        let mut trace = Trace {
            seed: method.seed,
            ..Trace::default()
        };
        let mut batch = vec![(baseline.clone(), Duration::ZERO)];
        while !batch.is_empty() && left_s > 0.0 {
            let mut slowest_s: f64 = 0.0;
            for (config, choosing) in batch {
                let evaluation = self.recorded.evaluate(&config);
                lane.tell(&config, evaluation.cost);
                slowest_s = slowest_s.max(evaluation.spent_s);
                best = best.min(evaluation.cost.unwrap_or(best));
                trace.configs.push(config);
                trace.regrets.push(best / optimum - 1.0);
                trace.choosing.push(choosing);
            }
            left_s -= slowest_s;
            batch = (0..self.batch).map_while(|_| ask(&mut lane)).collect();
            trace.notes.extend(lane.take_note());
        }
        trace
    }
}

fn ask(lane: &mut Lane) -> Option<(Config, Duration)> {
    let start = Instant::now();
    match lane.ask() {
        Ask::Try(config) => Some((config, start.elapsed())),
        Ask::Wait | Ask::Finished => None,
    }
}

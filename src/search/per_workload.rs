//! Searches each workload by itself, with a strategy and a count budget of its own.

use std::collections::HashSet;

use super::{Ask, Search, Strategy, StrategyKind};
use crate::space::{Config, Space};
use crate::spec::{Trial, Workload};

pub struct PerWorkload<'a> {
    lanes: Vec<Lane<'a>>,
    turn: usize,
}

struct Lane<'a> {
    strategy: Box<dyn Strategy + 'a>,
    taken: HashSet<Config>,
    limit: Option<u64>,
    finished: bool,
}

impl<'a> PerWorkload<'a> {
    /// `budget` says how many configurations of a space may be tried, the baseline included.
    pub fn new(
        workloads: &'a [Workload],
        kind: StrategyKind,
        seed: u64,
        budget: impl Fn(&Space) -> Option<u64>,
    ) -> Self {
        let lane = |workload: &'a Workload| {
            let budget = budget(&workload.space);
            Lane {
                // One seed for all, so that workloads ask for the same builds at the same time.
                strategy: kind.start(&workload.space, budget, seed),
                // The runner measures the baseline of its own accord.
                taken: HashSet::from([workload.baseline.clone()]),
                limit: budget.into_iter().chain(workload.space.count()).min(),
                finished: false,
            }
        };
        PerWorkload {
            lanes: workloads.iter().map(lane).collect(),
            turn: 0,
        }
    }
}

impl Lane<'_> {
    fn remaining(&self) -> Option<u64> {
        if self.finished {
            Some(0)
        } else {
            self.limit
                .map(|limit| limit.saturating_sub(self.taken.len() as u64))
        }
    }
}

impl Search for PerWorkload<'_> {
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>> {
        let (mut trials, mut passes) = (Vec::new(), 0);
        while trials.len() < count && passes < self.lanes.len() {
            let workload = self.turn;
            self.turn = (self.turn + 1) % self.lanes.len();
            let lane = &mut self.lanes[workload];
            passes += 1;
            if lane.remaining() != Some(0) {
                match lane.strategy.ask(&lane.taken) {
                    Ask::Try(config) => {
                        lane.taken.insert(config.clone());
                        trials.push(Trial { workload, config });
                        passes = 0;
                    }
                    Ask::Wait => {}
                    Ask::Finished => lane.finished = true,
                }
            }
        }
        match (trials.is_empty(), self.remaining()) {
            (false, _) => Ask::Try(trials),
            (true, Some(0)) => Ask::Finished,
            (true, _) => Ask::Wait,
        }
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        let lane = &mut self.lanes[trial.workload];
        lane.taken.insert(trial.config.clone());
        lane.strategy.tell(&trial.config, cost);
    }

    fn remaining(&self) -> Option<u64> {
        self.lanes.iter().try_fold(0_u64, |sum, lane| {
            Some(sum.saturating_add(lane.remaining()?))
        })
    }
}

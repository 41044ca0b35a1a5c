//! Tries the trials that it is given, and no others.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::{Ask, Search};
use crate::spec::Trial;

pub struct Given {
    trials: IndexSet<Trial>,
    /// Removing each from the ordered set would take quadratic time.
    told: HashSet<Trial>,
    /// The one workload that may be tried, if it is confined.
    only: Option<usize>,
}

impl Given {
    pub fn new(trials: IndexSet<Trial>) -> Self {
        Given {
            trials,
            told: HashSet::new(),
            only: None,
        }
    }

    fn is_open(&self, trial: &Trial) -> bool {
        self.only.is_none_or(|only| only == trial.workload) && !self.told.contains(trial)
    }
}

impl Search for Given {
    /// All at once, so that the runner sees which workloads have work left.
    fn ask(&mut self, _: usize) -> Ask<Vec<Trial>> {
        let trials = std::mem::take(&mut self.trials).into_iter();
        let (next, later): (Vec<_>, _) = trials.partition(|trial| self.is_open(trial));
        self.trials = later.into_iter().collect();
        Ask::of(next, Some(0))
    }

    fn tell(&mut self, trial: &Trial, _: Option<f64>) {
        self.told.extend(self.trials.get(trial).cloned());
    }

    fn remaining(&self) -> Option<u64> {
        Some(
            self.trials
                .iter()
                .filter(|trial| self.is_open(trial))
                .count() as u64,
        )
    }

    fn confine(&mut self, workload: usize) {
        self.only = Some(workload);
    }
}

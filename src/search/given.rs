//! Tries the trials that it is given, and no others.

use indexmap::IndexSet;

use super::{Ask, Search};
use crate::spec::Trial;

pub struct Given {
    trials: IndexSet<Trial>,
    /// The one workload that may be tried, if it is confined.
    only: Option<usize>,
}

impl Given {
    pub fn new(trials: IndexSet<Trial>) -> Self {
        Given { trials, only: None }
    }

    fn open(&self) -> impl Iterator<Item = &Trial> {
        (self.trials.iter()).filter(|trial| self.only.is_none_or(|only| only == trial.workload))
    }
}

impl Search for Given {
    /// All at once, so that the runner sees which workloads have work left.
    fn ask(&mut self, _: usize) -> Ask<Vec<Trial>> {
        let next = Vec::from_iter(self.open().cloned());
        self.trials = &self.trials - &IndexSet::<_>::from_iter(next.clone());
        Ask::of(next, self.remaining())
    }

    fn tell(&mut self, trial: &Trial, _: Option<f64>) {
        self.trials.shift_remove(trial);
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.open().count() as u64)
    }

    fn confine(&mut self, workload: usize) {
        self.only = Some(workload);
    }
}

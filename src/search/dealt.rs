//! One shard's part of a search whose order depends on no result: every Nth trial of each workload.

use std::collections::{HashMap, HashSet};

use super::{Ask, Search};
use crate::shard::Shard;
use crate::spec::Trial;

pub struct Dealt<'a> {
    /// Is told nothing, so that it goes through the same list for every shard and every run.
    list: &'a mut dyn Search,
    shard: Shard,
    /// How many trials each workload has had.
    positions: HashMap<usize, usize>,
    told: HashSet<Trial>,
}

impl<'a> Dealt<'a> {
    pub fn new(list: &'a mut dyn Search, shard: Shard) -> Self {
        Dealt {
            list,
            shard,
            positions: HashMap::new(),
            told: HashSet::new(),
        }
    }
}

impl Search for Dealt<'_> {
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>> {
        while let Ask::Try(mut trials) = self.list.ask(count) {
            trials.retain(|trial| {
                let position = self.positions.entry(trial.workload).or_default();
                *position += 1;
                self.shard.owns(*position - 1) && !self.told.contains(trial)
            });
            if !trials.is_empty() {
                return Ask::Try(trials);
            }
        }
        Ask::Finished
    }

    fn tell(&mut self, trial: &Trial, _: Option<f64>) {
        self.told.insert(trial.clone());
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.list.remaining()?.div_ceil(self.shard.count as u64))
    }

    fn confine(&mut self, workload: usize) {
        self.list.confine(workload);
    }
}

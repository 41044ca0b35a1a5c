//! Searches each workload by itself, with a strategy and a count budget of its own.

use super::{Advice, Ask, Lane, Method, Search};
use crate::space::Space;
use crate::spec::{Trial, Workload};

pub struct PerWorkload<'a> {
    workloads: &'a [Workload],
    lanes: Vec<Lane<'a>>,
    turn: usize,
    notes: Vec<String>,
}

impl<'a> PerWorkload<'a> {
    /// `budget` says how many configurations of a space may be tried, the baseline included.
    pub fn new(
        workloads: &'a [Workload],
        method: &Method,
        advice: &Advice,
        budget: impl Fn(&Space) -> Option<u64>,
    ) -> Self {
        // One seed for all, so that workloads ask for the same builds at the same time.
        let lane = |workload: &'a Workload| {
            let (space, baseline) = (&workload.space, &workload.baseline);
            let advised = advice.for_space(space, baseline, &workload.inputs);
            Lane::new(space, baseline, method, budget(space), advised)
        };
        PerWorkload {
            workloads,
            lanes: workloads.iter().map(lane).collect(),
            turn: 0,
            notes: Vec::new(),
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
            if let Ask::Try(config) = lane.ask() {
                trials.push(Trial { workload, config });
                passes = 0;
            }
            let dataset = self.workloads[workload].dataset;
            (self.notes).extend(lane.take_note().map(|note| format!("{dataset}: {note}")));
        }
        match (trials.is_empty(), self.remaining()) {
            (false, _) => Ask::Try(trials),
            (true, Some(0)) => Ask::Finished,
            (true, _) => Ask::Wait,
        }
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        self.lanes[trial.workload].tell(&trial.config, cost);
    }

    fn remaining(&self) -> Option<u64> {
        self.lanes.iter().try_fold(0_u64, |sum, lane| {
            Some(sum.saturating_add(lane.remaining()?))
        })
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}

//! Gives each workload a strategy and a count budget of its own, and passes on what each has
//! found to the others.

use std::ops::Range;

use super::advice::{Relative, distance};
use super::neighbours::{Neighbour, hints};
use super::turns::Turns;
use super::{Advice, Ask, Lane, Method, Search};
use crate::space::{Config, Space};
use crate::spec::{Trial, Workload};

/// How many of the nearest inputs a search learns from.
const NEIGHBOURS: usize = 16;

pub struct PerWorkload<'a> {
    workloads: &'a [Workload],
    lanes: Vec<Lane<'a>>,
    /// The lanes that may be asked.
    open: Range<usize>,
    /// `None` when each lane searches by itself.
    sharing: Option<Sharing>,
    asked: usize,
    notes: Vec<String>,
}

struct Sharing {
    relatives: Vec<Relative>,
    turns: Vec<Turns>,
    /// Whether every lane covers its space. They then keep in step, and so share their builds.
    in_step: bool,
}

impl<'a> PerWorkload<'a> {
    /// `budget` says how many configurations of a space may be tried, the baseline included.
    pub fn new(
        workloads: &'a [Workload],
        method: &Method,
        advice: &Advice,
        budget: impl Fn(&Space) -> Option<u64>,
    ) -> Self {
        // One seed for all, so that workloads in step ask for the same builds at the same time.
        let lane = |workload: &'a Workload| {
            let (space, baseline) = (&workload.space, &workload.baseline);
            let advised = advice.for_space(space, baseline, &workload.inputs);
            Lane::new(space, baseline, method, budget(space), advised)
        };
        let relatives = advice.relatives(&workloads[0].space, &workloads[0].baseline);
        let is_shared = method.learns_from_neighbours() && workloads.len() + relatives.len() > 1;
        let sharing = is_shared.then(|| Sharing {
            turns: Turns::all(workloads, &budget, !relatives.is_empty()),
            relatives,
            in_step: (workloads.iter()).all(|w| method.covers(&w.space, budget(&w.space))),
        });
        PerWorkload {
            workloads,
            lanes: workloads.iter().map(lane).collect(),
            open: 0..workloads.len(),
            sharing,
            asked: 0,
            notes: Vec::new(),
        }
    }

    fn ask_lane(&mut self, workload: usize) -> Option<Trial> {
        let suggestion = self.borrowed(workload);
        let answer = self.lanes[workload].ask_with(suggestion);
        let (dataset, note) = (
            self.workloads[workload].dataset,
            self.lanes[workload].take_note(),
        );
        (self.notes).extend(note.map(|note| format!("{dataset}: {note}")));
        match answer {
            Ask::Try(config) => Some(Trial { workload, config }),
            Ask::Wait | Ask::Finished => None,
        }
    }

    /// At the start of its turn, a lane tries what its neighbours suggest. Then its own strategy
    /// takes over, and is told the rest.
    fn borrowed(&mut self, workload: usize) -> Option<Config> {
        let (sharing, lane) = (self.sharing.as_mut()?, &self.lanes[workload]);
        let (turns, tried) = (&mut sharing.turns[workload], lane.ledger().len() as u64);
        if lane.remaining() == Some(0) || sharing.in_step && tried > 1 || !turns.is_borrowing(tried)
        {
            return None;
        }
        let own = &self.workloads[workload];
        let others = (self.workloads.iter().zip(&self.lanes))
            .map(|(other, lane)| (&other.inputs, lane.ledger()))
            .chain(sharing.relatives.iter().map(|r| (&r.inputs, &r.ledger)))
            .filter(|(inputs, ledger)| ledger.settled() > 1 && **inputs != own.inputs);
        let mut neighbours = Vec::from_iter(others.map(|(inputs, ledger)| Neighbour {
            distance: distance(&own.inputs, inputs),
            ledger,
        }));
        if neighbours.is_empty() {
            return None;
        }
        neighbours.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        neighbours.truncate(NEIGHBOURS);

        let hints = hints(&own.space, lane.ledger(), &neighbours);
        let chosen = turns.borrow(tried, &hints).cloned();
        self.lanes[workload].hear(&hints);
        chosen
    }

    /// The lanes with work left, the next first. Parallel trials go to one lane too: spread over
    /// several, they would start before there is a winner to start from.
    fn by_turn(&self, sharing: &Sharing) -> Vec<usize> {
        let mut lanes = Vec::from_iter(
            self.open
                .clone()
                .filter(|at| self.lanes[*at].remaining() != Some(0)),
        );
        lanes.sort_by_cached_key(|at| {
            sharing.turns[*at].place(self.lanes[*at].ledger().len() as u64)
        });
        lanes
    }

    /// One trial, so that the next can build on more results. But the runner learns from the first
    /// answer which resumed workloads have work left, so that has a trial for each.
    fn ask_in_turn(&mut self, lanes: Vec<usize>) -> Vec<Trial> {
        let mut trials = Vec::new();
        for workload in lanes {
            if trials.is_empty() || self.asked == 0 && self.lanes[workload].ledger().settled() > 0 {
                trials.extend(self.ask_lane(workload));
            }
        }
        self.asked += 1;
        trials
    }

    fn ask_in_step(&mut self, count: usize) -> Vec<Trial> {
        let (mut trials, mut passes) = (Vec::new(), 0);
        while trials.len() < count && passes < self.open.len() {
            let workload = self.open.start + self.asked % self.open.len();
            self.asked += 1;
            passes += 1;
            if let Some(trial) = self.ask_lane(workload) {
                trials.push(trial);
                passes = 0;
            }
        }
        trials
    }
}

impl Search for PerWorkload<'_> {
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>> {
        let trials = match &self.sharing {
            Some(sharing) if !sharing.in_step => self.ask_in_turn(self.by_turn(sharing)),
            _ => self.ask_in_step(count),
        };
        Ask::of(trials, self.remaining())
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        self.lanes[trial.workload].tell(&trial.config, cost);
    }

    fn remaining(&self) -> Option<u64> {
        Lane::all_remaining(&self.lanes[self.open.clone()])
    }

    fn confine(&mut self, workload: usize) {
        self.open = workload..workload + 1;
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}

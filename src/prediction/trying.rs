//! A search that tries suggestions one at a time, each chosen from the reactions so far.

use std::collections::HashMap;
use std::ops::Range;

use super::belief::{Belief, Suggestion};
use super::set::Set;
use crate::search::{Ask, Search};
use crate::spec::{Experiment, Trial};

pub struct Trying<'a> {
    experiment: &'a Experiment,
    set: &'a Set,
    /// For each workload.
    courses: Vec<Course>,
    tries: usize,
    /// The courses that may be tried.
    open: Range<usize>,
    /// Every result, the stored ones too: its cost over the baseline's.
    costs: HashMap<Trial, Option<f64>>,
}

struct Course {
    belief: Belief,
    done: Vec<Try>,
    /// The one in hand, or else the next, and whether it has been asked for.
    next: Option<(Suggestion, bool)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Try {
    pub suggestion: Suggestion,
    /// As the search measured it; `None` when it failed.
    pub speedup: Option<f64>,
}

impl<'a> Trying<'a> {
    pub fn new(
        experiment: &'a Experiment,
        set: &'a Set,
        beliefs: Vec<Belief>,
        tries: usize,
    ) -> Self {
        let course = |belief: Belief| Course {
            next: belief.next().map(|next| (next, false)),
            belief,
            done: Vec::new(),
        };
        Trying {
            experiment,
            set,
            courses: beliefs.into_iter().map(course).collect(),
            tries,
            open: 0..experiment.workloads.len(),
            costs: HashMap::new(),
        }
    }

    /// For each workload.
    pub fn into_tries(self) -> Vec<Vec<Try>> {
        self.courses.into_iter().map(|course| course.done).collect()
    }

    fn trial(&self, workload: usize, suggestion: Suggestion) -> Trial {
        let flags = self.set.solutions[suggestion.solution].flags;
        self.experiment
            .with_flags(&self.experiment.baseline(workload), flags)
    }

    /// Moves past the suggestions that have a result. One that breaks a constraint has failed.
    fn advance(&mut self, workload: usize) {
        while let Some((suggestion, _)) = self.courses[workload].next {
            let trial = self.trial(workload, suggestion);
            let Some(cost) = self
                .costs
                .get(&trial)
                .or((!self.experiment.allows(&trial)).then_some(&None))
            else {
                return;
            };
            let speedup = cost.map(f64::recip).filter(|speedup| speedup.is_normal());
            let course = &mut self.courses[workload];
            course
                .belief
                .observe(suggestion.solution, Some(speedup.map_or(0.0, f64::ln)));
            course.done.push(Try {
                suggestion,
                speedup,
            });
            let next = course
                .belief
                .next()
                .filter(|_| course.done.len() < self.tries);
            course.next = next.map(|next| (next, false));
        }
    }
}

impl Search for Trying<'_> {
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>> {
        let mut trials = Vec::new();
        for workload in self.open.clone() {
            self.advance(workload);
            if let Some((suggestion, false)) =
                self.courses[workload].next.filter(|_| trials.len() < count)
            {
                self.courses[workload].next = Some((suggestion, true));
                trials.push(self.trial(workload, suggestion));
            }
        }
        Ask::of(trials, self.remaining())
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        self.costs.insert(trial.clone(), cost);
        self.advance(trial.workload);
    }

    fn remaining(&self) -> Option<u64> {
        let left =
            |course: &Course| Some(self.tries - course.done.len() - usize::from(course.next?.1));
        Some(
            self.courses[self.open.clone()]
                .iter()
                .filter_map(left)
                .sum::<usize>() as u64,
        )
    }

    fn confine(&mut self, workload: usize) {
        self.open = workload..workload + 1;
    }
}

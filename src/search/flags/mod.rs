//! The search of a compiler's options. A build costs more than a run, so each set of flags is
//! measured on every workload. The workloads take turns to propose one, and so does their mean.

mod climber;
mod options;

use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;
use indexmap::IndexMap;

use super::{Advice, Ask, Ledger, Method, PerWorkload, Search};
use crate::flags::{self, Catalogue, Tier};
use crate::space::Config;
use crate::spec::{Experiment, Trial};
use crate::value::Name;
use climber::Climber;

pub use options::{OptionSearch, OptionSpaces};

/// One turn in this many tries other parameters under the best flags.
const MIXING_TURN: usize = 8;

struct Course<'a> {
    climber: Climber<'a>,
    ledger: Ledger,
    /// The costs under the baseline's flags, which those under other flags are held against.
    plain: IndexMap<Config, f64>,
}

pub struct FlagSearch<'a> {
    experiment: &'a Experiment,
    /// Tried first.
    openers: Vec<Name>,
    opened: usize,
    courses: Vec<Course<'a>>,
    /// The courses that may be tried.
    open: Range<usize>,
    /// For the mean over several workloads.
    overall: Option<Climber<'a>>,
    /// Each workload's result for the sets that are still out on some.
    gathering: IndexMap<Name, Vec<Option<f64>>>,
    /// Searches the other parameters, under the baseline's flags.
    parameters: PerWorkload<'a>,
    /// Sets that no workload could take, as they are known or break a constraint.
    refused: HashSet<Name>,
    /// Of the result that is about to be told.
    binary: Option<Name>,
    limit: Option<u64>,
    patience: Option<u64>,
    turn: usize,
    rng: Rng,
}

impl<'a> FlagSearch<'a> {
    /// `limit` is the number of configurations for each workload.
    pub fn new(
        experiment: &'a Experiment,
        catalogue: &'a Catalogue,
        (method, advice): (&Method, &Advice),
        suggested: &[Name],
        limit: Option<u64>,
    ) -> Self {
        let (workloads, policy) = (&experiment.workloads, &experiment.flag_sets.policy);
        let mut rng = Rng::with_seed(method.seed);
        let recipes = catalogue
            .choices
            .iter()
            .filter(|choice| choice.tier == Tier::Recipe);
        let suggested = suggested.iter().copied().chain(advice.flags());
        let options = catalogue.options();
        let suggested = suggested.map(|flags| {
            let safe = flags::additions(
                catalogue.baseline,
                policy.restrict(catalogue.baseline, flags),
            );
            catalogue.with(
                safe.into_iter()
                    .filter(|unit| options.contains_key(&flags::option(unit))),
            )
        });
        let openers =
            suggested.chain(recipes.map(|recipe| catalogue.with(flags::units(recipe.flags))));
        let courses = workloads.iter().map(|workload| {
            let mut ledger = Ledger::default();
            ledger.propose(workload.baseline.clone());
            Course {
                climber: Climber::new(catalogue, rng.fork()),
                ledger,
                plain: IndexMap::new(),
            }
        });
        FlagSearch {
            experiment,
            openers: openers.collect(),
            opened: 0,
            courses: courses.collect(),
            open: 0..workloads.len(),
            overall: (workloads.len() > 1).then(|| Climber::new(catalogue, rng.fork())),
            gathering: IndexMap::new(),
            parameters: PerWorkload::new(workloads, method, advice, |_| {
                limit.map(|limit| limit.div_ceil(2))
            }),
            refused: HashSet::new(),
            binary: None,
            limit,
            patience: method.patience.map(Into::into),
            turn: 0,
            rng,
        }
    }

    fn room(&self, course: &Course) -> Option<u64> {
        Some(self.limit?.saturating_sub(course.ledger.len() as u64))
    }

    /// Those of the trials that are new, valid and within the budget.
    fn admit(&mut self, mut trials: Vec<Trial>) -> Vec<Trial> {
        trials.retain(|trial| {
            let course = &self.courses[trial.workload];
            let is_wanted = self.room(course) != Some(0)
                && !course.ledger.contains(&trial.config)
                && self.experiment.allows(trial);
            if is_wanted {
                self.courses[trial.workload]
                    .ledger
                    .propose(trial.config.clone());
            }
            is_wanted
        });
        trials
    }

    /// The flags with a workload's best parameters.
    fn trial(&self, workload: usize, flags: Name) -> Trial {
        let best = self.courses[workload]
            .plain
            .iter()
            .min_by(|a, b| a.1.total_cmp(b.1));
        let config = best
            .map_or(
                &self.experiment.workloads[workload].baseline,
                |(config, _)| config,
            )
            .clone();
        self.experiment
            .with_flags(&Trial { workload, config }, flags)
    }

    fn next_flags(&mut self) -> Option<Name> {
        let pending = self
            .courses
            .iter()
            .flat_map(|course| course.ledger.pending());
        let pending: Vec<Name> = pending
            .map(|config| self.experiment.flag_sets.get(config[0]))
            .collect();
        if let Some(opener) = self.openers.get(self.opened) {
            self.opened += 1;
            return Some(*opener);
        }
        let mut turns = Vec::from_iter(self.open.clone());
        self.rng.shuffle(&mut turns);
        let overall = self.overall.as_mut().filter(|_| self.rng.usize(..3) == 0);
        (overall.and_then(|overall| overall.ask(&pending, &self.refused))).or_else(|| {
            turns
                .into_iter()
                .find_map(|at| self.courses[at].climber.ask(&pending, &self.refused))
        })
    }

    fn vary_flags(&mut self) -> Vec<Trial> {
        while let Some(flags) = self.next_flags() {
            let trials = self
                .open
                .clone()
                .map(|workload| self.trial(workload, flags))
                .collect();
            let trials = self.admit(trials);
            if !trials.is_empty() {
                return trials;
            }
            self.refused.insert(flags);
        }
        Vec::new()
    }

    fn vary_parameters(&mut self) -> Vec<Trial> {
        while let Ask::Try(trials) = self.parameters.ask(self.courses.len()) {
            let trials = self.admit(trials);
            if !trials.is_empty() {
                return trials;
            }
        }
        Vec::new()
    }

    /// The best flags with the best parameters, and then with their neighbours.
    fn mix(&mut self) -> Vec<Trial> {
        let experiment = self.experiment;
        let mut trials = Vec::new();
        for (workload, course) in self.open.clone().zip(&self.courses[self.open.clone()]) {
            let Some((flags, (best, _))) =
                course.climber.leader().zip(course.ledger.leaders().next())
            else {
                continue;
            };
            let centre = [&[0], &best[1..]].concat();
            let mut around =
                Vec::from_iter(experiment.workloads[workload].space.neighbours(&centre));
            self.rng.shuffle(&mut around);
            let around = [centre.clone()]
                .into_iter()
                .chain(around)
                .map(|config| experiment.with_flags(&Trial { workload, config }, flags));
            trials.extend(
                [self.trial(workload, flags)]
                    .into_iter()
                    .chain(around)
                    .find(|trial| !course.ledger.contains(&trial.config)),
            );
        }
        self.admit(trials)
    }

    fn tell_overall(&mut self, flags: Name, cost: Option<f64>) {
        let Some(overall) = &mut self.overall else {
            return;
        };
        let costs = self.gathering.entry(flags).or_default();
        costs.push(cost);
        if costs.len() == self.courses.len() {
            let costs: Option<Vec<f64>> = self
                .gathering
                .swap_remove(&flags)
                .into_iter()
                .flatten()
                .collect();
            // A slowdown on any workload counts in full.
            let mean = costs.map(|costs| {
                let logs: f64 = costs.iter().map(|cost| cost.ln()).sum();
                (logs / costs.len() as f64).exp() * costs.into_iter().fold(1.0, f64::max)
            });
            overall.tell(flags, mean, None);
        }
    }
}

impl Search for FlagSearch<'_> {
    fn ask(&mut self, _: usize) -> Ask<Vec<Trial>> {
        let is_stalled = |course: &Course| {
            self.patience
                .is_some_and(|patience| course.ledger.since_improvement() >= patience)
        };
        if self.remaining() != Some(0) && !self.courses[self.open.clone()].iter().all(is_stalled) {
            self.turn += 1;
            let moves: [fn(&mut Self) -> Vec<Trial>; 3] = match self.turn {
                turn if turn % MIXING_TURN == 0 => {
                    [Self::mix, Self::vary_parameters, Self::vary_flags]
                }
                turn if turn % 2 == 0 => [Self::vary_parameters, Self::vary_flags, Self::mix],
                _ => [Self::vary_flags, Self::vary_parameters, Self::mix],
            };
            if let Some(trials) = moves
                .iter()
                .map(|next| next(self))
                .find(|trials| !trials.is_empty())
            {
                return Ask::Try(trials);
            }
        }
        match self
            .courses
            .iter()
            .any(|course| course.ledger.pending().next().is_some())
        {
            true => Ask::Wait,
            false => Ask::Finished,
        }
    }

    fn identify(&mut self, binary: Option<Name>) {
        self.binary = binary;
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        let cost = cost.filter(|cost| cost.is_finite() && *cost > 0.0);
        let (flags, course) = (
            self.experiment.flags(trial),
            &mut self.courses[trial.workload],
        );
        if !course.ledger.settle(&trial.config, cost) {
            return;
        }
        let plain = [&[0], &trial.config[1..]].concat();
        if trial.config == plain {
            course.plain.extend(cost.map(|cost| (plain.clone(), cost)));
            self.parameters.tell(trial, cost);
        }
        if let Some(plain) = course
            .plain
            .get(&plain)
            .filter(|_| !course.climber.knows(flags))
        {
            let cost = cost.map(|cost| cost / plain);
            course.climber.tell(flags, cost, self.binary);
            self.tell_overall(flags, cost);
        }
    }

    fn remaining(&self) -> Option<u64> {
        let mut open = self.courses[self.open.clone()].iter();
        open.try_fold(0_u64, |sum, course| {
            Some(sum.saturating_add(self.room(course)?))
        })
    }

    /// The workload starts from the last one's best flags.
    fn confine(&mut self, workload: usize) {
        self.openers
            .splice(..0, self.courses[self.open.start].climber.leader());
        (self.open, self.opened) = (workload..workload + 1, 0);
        self.refused.clear();
        self.parameters.confine(workload);
    }
}

//! The search under a plugin: measures what it asks for, and answers from the records where they
//! have the result. So a plugin that is started again needs to know nothing of earlier runs.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use indexmap::IndexSet;
use serde_json::Value as Json;

use super::bench::Halt;
use super::queue::Queue;
use super::{Run, RunError};
use crate::plugin::{Fault, Plugin, PluginError, Protocol, Reply, Unmeasured};
use crate::process::Supervisor;
use crate::search::{Ask, Search};
use crate::space::Config;
use crate::spec::{Budget, PluginSpec, Trial};
use crate::store::{Phase, Status};
use crate::target::Worker;

/// A plugin that repeats itself for this many answers in a row is taken to be stuck.
const MOST_REPEATS: usize = 10_000;

/// Proposes nothing, so that the queue holds only the plugin's trials.
struct Passive;

impl Search for Passive {
    fn ask(&mut self, _count: usize) -> Ask<Vec<Trial>> {
        Ask::Finished
    }

    fn tell(&mut self, _trial: &Trial, _cost: Option<f64>) {}

    fn remaining(&self) -> Option<u64> {
        Some(0)
    }

    fn confine(&mut self, _workload: usize) {}
}

/// One workload's results.
struct Book {
    /// Where on the sheet each configuration's record is: the first sound one, or else the last.
    records: HashMap<Config, usize>,
    read: usize,
    /// How many configurations the budget and the space allow.
    limit: u64,
}

struct Follower<'a> {
    run: &'a Run<'a>,
    worker: &'a mut dyn Worker,
    protocol: Protocol<'a>,
    books: Vec<Book>,
    opened: Vec<usize>,
}

impl Run<'_> {
    pub(super) fn follow(
        &self,
        spec: &PluginSpec,
        budget: Budget,
        retries: Vec<Trial>,
    ) -> Result<(), Halt> {
        let (experiment, mut worker) = (self.runner.experiment, self.runner.target.worker());
        let books = experiment.workloads.iter().map(|workload| {
            let limits = [budget.count(&workload.space), workload.space.count()];
            Book {
                records: HashMap::new(),
                read: 0,
                limit: limits.into_iter().flatten().min().unwrap_or(u64::MAX),
            }
        });
        let mut follower = Follower {
            run: self,
            worker: worker.as_mut(),
            protocol: Protocol::new(experiment),
            books: books.collect(),
            opened: Vec::new(),
        };
        // A dataset that the plugin never picks is never run.
        for workload in 0..self.sheets.len() {
            follower.read(workload);
            if !follower.books[workload].records.is_empty() && self.needs_its_baseline(workload) {
                follower.open(workload)?;
            }
        }
        follower.measure(retries)?;
        let supervisor = Supervisor::start().map_err(|error| failure(spec, error.into()))?;
        let mut plugin =
            Plugin::start(spec, &supervisor).map_err(|error| failure(spec, error.into()))?;
        follower.converse(&mut plugin, spec, budget)?;
        if self.runner.cancel.is_set() {
            return Err(Halt::Cancelled);
        }
        self.finish(follower.worker, &follower.opened)?;
        plugin.dismiss(&self.runner.cancel.until(self.deadline));
        Ok(())
    }
}

fn failure(spec: &PluginSpec, fault: Fault) -> Halt {
    let run = spec.run.clone();
    RunError::from(PluginError { run, fault }).into()
}

impl Follower<'_> {
    fn converse(
        &mut self,
        plugin: &mut Plugin,
        spec: &PluginSpec,
        budget: Budget,
    ) -> Result<(), Halt> {
        let failed = |fault| failure(spec, fault);
        let (runner, start) = (self.run.runner, Instant::now());
        let mut message = self.protocol.start(runner.options.method.seed, budget);
        let (mut asked, mut repeats) = (HashSet::new(), 0);
        loop {
            let deadline = self.run.search_deadlines(start).map(|ends| ends.starting);
            let understand = |line: &str| self.protocol.understand(line);
            let answer = plugin.ask(&message, &runner.cancel.until(deadline), understand);
            let Some(trials) = answer.map_err(failed)?.flatten() else {
                break;
            };
            let before = asked.len();
            asked.extend(trials.iter().cloned());
            repeats = if asked.len() > before { 0 } else { repeats + 1 };
            let has_result = |trial: &Trial| {
                self.books[trial.workload]
                    .records
                    .contains_key(&trial.config)
            };
            let is_spent = |book: &Book| book.records.len() as u64 >= book.limit;
            if self.books.iter().all(is_spent) && (repeats > 0 || !trials.iter().any(has_result)) {
                break;
            } else if repeats == MOST_REPEATS {
                return Err(failed(Fault::Circling(repeats)));
            }
            match self.serve(&trials)? {
                Some(results) => message = Protocol::results(results),
                None => break,
            }
        }
        // Past the search's time, the confirmation does not wait for it.
        let deadline = self.run.search_deadlines(start).map(|ends| ends.starting);
        plugin.dismiss(&runner.cancel.until(deadline));
        Ok(())
    }

    /// A result for each trial; `None` when the run has been cut short.
    fn serve(&mut self, trials: &[Trial]) -> Result<Option<Vec<Json>>, Halt> {
        let experiment = self.run.runner.experiment;
        let is_valid = |trial: &Trial| {
            experiment.workloads[trial.workload]
                .space
                .contains(&trial.config)
        };
        let (mut fresh, mut added) = (IndexSet::new(), HashMap::new());
        for trial in trials.iter().filter(|trial| is_valid(trial)) {
            let (book, baseline) = (
                &self.books[trial.workload],
                experiment.baseline(trial.workload),
            );
            // The baseline counts in the budget, whether or not it is asked for.
            let added = (added.entry(trial.workload))
                .or_insert_with(|| usize::from(!book.records.contains_key(&baseline.config)));
            let has_room = ((book.records.len() + *added) as u64) < book.limit;
            if !book.records.contains_key(&trial.config) && (has_room || *trial == baseline) {
                *added += usize::from(fresh.insert(trial.clone()) && *trial != baseline);
            }
        }
        self.measure(fresh.iter().cloned().collect())?;

        let result = |trial: &Trial| {
            let sheet = self.run.sheets[trial.workload].lock();
            let reply = match self.books[trial.workload].records.get(&trial.config) {
                Some(at) => Reply::Measured(&sheet.records[*at], !fresh.contains(trial)),
                None if fresh.contains(trial) => return None,
                None if is_valid(trial) => Reply::Unmeasured(Unmeasured::OverBudget),
                None => Reply::Unmeasured(Unmeasured::Excluded),
            };
            Some(self.protocol.result(trial, reply))
        };
        Ok(trials.iter().map(result).collect())
    }

    fn measure(&mut self, mut trials: Vec<Trial>) -> Result<(), Halt> {
        let workloads: IndexSet<usize> = trials.iter().map(|trial| trial.workload).collect();
        workloads
            .iter()
            .try_for_each(|workload| self.open(*workload))?;
        trials.retain(|trial| *trial != self.run.runner.experiment.baseline(trial.workload));
        if !trials.is_empty() {
            (self.run).search(self.worker, &Queue::new(&mut Passive, trials, 1))?;
        }
        workloads
            .into_iter()
            .for_each(|workload| self.read(workload));
        Ok(())
    }

    fn open(&mut self, workload: usize) -> Result<(), Halt> {
        if let Err(place) = self.opened.binary_search(&workload) {
            self.opened.insert(place, workload);
            (self.run).open(
                self.worker,
                &Queue::new(&mut Passive, Vec::new(), 1),
                workload,
            )?;
        }
        Ok(())
    }

    /// Enters the sheet's new records in the book.
    fn read(&mut self, workload: usize) {
        let (book, sheet) = (&mut self.books[workload], self.run.sheets[workload].lock());
        for (at, record) in sheet.records.iter().enumerate().skip(book.read) {
            if let Some(Trial { config, .. }) = self
                .run
                .locator
                .find(workload, record)
                .filter(|_| record.phase == Phase::Search)
            {
                let kept = book.records.entry(config).or_insert(at);
                if sheet.records[*kept].status != Status::Ok {
                    *kept = at;
                }
            }
        }
        book.read = sheet.records.len();
    }
}

//! The one loop: measure the baseline, search, confirm, then prune. What is left to do follows from the
//! stored records alone, so a second run goes on where the first stopped.

mod bench;
mod changes;
mod choosing;
mod confirming;
mod error;
mod failures;
mod following;
mod growing;
mod guided;
mod pruning;
mod recording;
mod reduce;
mod repeats;
mod revisiting;
mod rounds;
mod searching;
mod sheet;
mod tasks;
mod teamwork;

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::machine::MACHINE;
use crate::process::Cancel;
use crate::proof::{Confirmation, Standing, USUAL_MAX_SLOWDOWN};
use crate::search::{Advice, Method, Search};
use crate::spec::{Budget, Experiment, Trial};
use crate::store::{Phase, Record};
use crate::target::{Target, Worker};
use crate::value::{Name, Named};
use bench::{Bench, Halt};
use searching::Queue;
use sheet::Sheet;

pub use bench::Processors;
pub use error::RunError;
pub use revisiting::Reduction;
pub use tasks::Task;

#[derive(Clone, Debug)]
pub struct Options {
    pub budget: Option<Budget>,
    pub method: Method,
    pub advice: Advice,
    /// How many builds run at once.
    pub jobs: usize,
    pub retry_failed: bool,
    /// When a time budget began to count.
    pub started: Instant,
    /// A search of the compiler's options tries these first, as far as they are safe.
    pub suggested_flags: Vec<Name>,
    /// Flags and parameters to measure on every workload, in place of any search.
    pub solutions: Option<Vec<Named>>,
    /// Whether winners are pruned.
    pub prune: bool,
    /// The bound for the flags that are offered for all workloads.
    pub max_slowdown: f64,
    pub task: Task,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            budget: None,
            method: Method::default(),
            advice: Advice::default(),
            jobs: MACHINE.cores,
            retry_failed: false,
            started: Instant::now(),
            suggested_flags: Vec::new(),
            solutions: None,
            prune: false,
            max_slowdown: USUAL_MAX_SLOWDOWN,
            task: Task::All,
        }
    }
}

pub enum Event<'a> {
    Note(&'a str),
    /// Comes after each result of the search.
    Searched {
        record: &'a Record,
        /// The workload's best record, and its speedup as the search sees it.
        best: Option<(&'a Record, f64)>,
        remaining: Option<u64>,
        deadline: Option<Instant>,
    },
    Confirming {
        dataset: &'a str,
        finalists: usize,
    },
    Pruning {
        dataset: &'a str,
        /// How many differences from the baseline are left.
        changes: usize,
    },
}

/// Where a run's records and news go.
pub trait Sink: Sync {
    /// Returns once the records are safe.
    fn store(&self, records: &[Record]) -> Result<(), RunError>;

    fn tell(&self, event: Event);

    /// The folder in which other shards' records appear.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// What the stored records hold of one workload.
pub struct History {
    /// The keys that every new record of the workload gets.
    pub stamp: Record,
    /// Those under the stamp's fingerprint and generation.
    pub records: Vec<Record>,
}

pub struct Runner<'a> {
    pub experiment: &'a Experiment,
    pub target: &'a dyn Target,
    pub processors: &'a Processors,
    pub options: &'a Options,
    pub sink: &'a dyn Sink,
    pub cancel: &'a Cancel,
}

/// A [`Runner`] at work.
struct Run<'a> {
    runner: &'a Runner<'a>,
    sheets: Vec<Mutex<Sheet>>,
    deadline: Option<Instant>,
}

impl<'a> Runner<'a> {
    /// Builds and runs these workloads' baselines once, and records nothing.
    ///
    /// Where a limit or a plugin decides which datasets are run, the others may be far too large.
    /// That leaves the first, and those that `have_run` before.
    pub fn rehearse(
        &self,
        workloads: &[usize],
        have_run: impl Fn(usize) -> bool,
    ) -> Result<(), RunError> {
        let experiment = self.experiment;
        if let Some(reason) = self
            .growth()
            .and_then(|growth| growing::too_large(growth, &experiment.workloads[0]))
        {
            return Err(RunError::TooLarge(experiment.workloads[0].dataset, reason));
        }
        let runs_all = !experiment.is_sequential();
        let mut workloads = workloads
            .iter()
            .filter(|at| runs_all || **at == 0 || have_run(**at));
        let mut worker = self.target.worker();
        let mut bench = Bench::new(self, worker.as_mut(), self.cancel);
        let rehearsed = workloads.try_for_each(|workload| {
            let (trial, limits) = (
                self.experiment.baseline(*workload),
                Sheet::default().limits(&self.experiment.measuring),
            );
            let _build = bench
                .build_alone(&trial, limits)?
                .map_err(|failure| self.failing_baseline(&trial, failure))?;
            let _lease = bench.lease_to_time()?;
            bench
                .sample(&trial, limits)?
                .map_err(|failure| self.failing_baseline(&trial, failure))?;
            Ok(())
        });
        Halt::settle(rehearsed)
    }

    /// Gives each workload's records, old and new, in time order. An interrupted run gives
    /// those so far.
    pub fn run(&self, histories: Vec<History>) -> Result<Vec<Vec<Record>>, RunError> {
        let stamp = histories.first().map(|history| history.stamp.clone());
        self.with_task(stamp, |search, budget, time| {
            let sets = &self.experiment.flag_sets;
            let takes_any_flags = sets.are_searched || self.options.solutions.is_some();
            let listed = sets.listed().len() as u32;
            let is_taken = |trial: &Trial| takes_any_flags || trial.config[0] < listed;
            let (run, mut retries) = self.resume(histories, time, |trial, cost, binary| {
                if is_taken(trial) {
                    search.identify(binary);
                    search.tell(trial, cost);
                }
            });
            // Every shard would try them.
            retries.retain(|trial| is_taken(trial) && !self.options.task.is_a_shards());
            Halt::settle(match (&self.experiment.plugin, self.growth()) {
                _ if matches!(self.options.task, Task::Confirm(_)) => {
                    run.phases(search, retries, 0..run.sheets.len())
                }
                (Some(plugin), _) => run.follow(plugin, budget, retries),
                (_, Some(growth)) => run.grow(
                    growth,
                    self.given_budget().and_then(Budget::time),
                    search,
                    &retries,
                ),
                _ => run.phases(search, retries, 0..run.sheets.len()),
            })?;
            Ok(run.into_records())
        })
    }

    /// Passes each stored search result to `tell`. Also gives the trials to try again.
    fn resume(
        &self,
        histories: Vec<History>,
        time: Option<Duration>,
        mut tell: impl FnMut(&Trial, Option<f64>, Option<Name>),
    ) -> (Run<'_>, Vec<Trial>) {
        let mut retries = Vec::new();
        let sheets = histories
            .into_iter()
            .enumerate()
            .map(|(workload, history)| {
                let (sheet, failed) = Sheet::resume(
                    self.experiment,
                    workload,
                    history,
                    self.options.retry_failed,
                    &mut tell,
                );
                retries.extend(failed);
                Mutex::new(sheet)
            });
        let run = Run {
            runner: self,
            sheets: sheets.collect(),
            deadline: time.and_then(|time| self.options.started.checked_add(time)),
        };
        (run, retries)
    }
}

impl Run<'_> {
    fn into_records(self) -> Vec<Vec<Record>> {
        self.sheets
            .into_iter()
            .map(|sheet| sheet.into_inner().records)
            .collect()
    }

    fn phases(
        &self,
        search: &mut dyn Search,
        retries: Vec<Trial>,
        workloads: Range<usize>,
    ) -> Result<(), Halt> {
        let Runner { target, cancel, .. } = self.runner;
        let queue = Queue::new(search, retries, workloads.len());
        // A set of flags that one workload proposes is measured on all.
        let opens_all = self.runner.experiment.flag_sets.are_searched
            && workloads.clone().any(|workload| queue.holds(workload));
        let open: Vec<usize> = workloads
            .filter(|workload| opens_all || self.is_due(*workload, &queue))
            .collect();
        if open.is_empty()
            && (0..self.sheets.len()).all(|workload| self.to_prune(workload).is_none())
        {
            return Ok(());
        }
        let mut worker = target.worker();
        for workload in &open {
            self.open(worker.as_mut(), &queue, *workload)?;
        }
        self.search(worker.as_mut(), &queue)?;
        if cancel.is_set() {
            return Err(Halt::Cancelled);
        }
        self.finish(worker.as_mut(), &open)
    }

    /// Whether the workload has a verdict against today's baseline.
    fn is_settled(&self, workload: usize) -> bool {
        let sheet = self.sheets[workload].lock();
        let baseline = sheet::configuration(
            self.runner.experiment,
            &self.runner.experiment.baseline(workload),
        );
        let records: Vec<&Record> = sheet.records.iter().collect();
        Standing::of(&records).is_some_and(|standing| {
            // The last confirmation may have been of a narrower space than today's.
            let mut since = records
                .iter()
                .rev()
                .take_while(|record| record.phase != Phase::Search);
            let has_met_the_leader = |confirmation: &Confirmation| {
                standing.finalists.first().is_none_or(|leader| {
                    confirmation.covers(leader)
                        || since.any(|record| record.configuration() == leader.configuration())
                })
            };
            standing
                .confirmation
                .as_ref()
                .is_some_and(has_met_the_leader)
                && standing.baseline.configuration() == baseline
        })
    }

    /// When to start no more jobs, and when to stop those in hand, so that time is left for
    /// confirming. The search gets its share all the same.
    fn search_deadlines(&self, searching_since: Instant) -> Option<[Instant; 2]> {
        let deadline = self.deadline?;
        if self.runner.options.task.is_a_shards() {
            return Some([deadline; 2]);
        }
        let span = deadline.saturating_duration_since(searching_since);
        let costs = Vec::from_iter(
            self.sheets
                .iter()
                .map(|sheet| sheet.lock().time_to_finish()),
        );
        let [one_look, in_hand, again]: [Duration; 3] =
            std::array::from_fn(|part| costs.iter().map(|costs| costs[part]).sum());
        // Datasets that share their builds have one in hand, or two with a profile.
        let datasets_to_a_build = match self.sheets.iter().any(|sheet| sheet.lock().shares_builds())
        {
            true => costs.len().div_ceil(2),
            false => costs.len(),
        };
        let builds = in_hand / datasets_to_a_build as u32 + again;
        let reserve = (2 * one_look).min(span / 4).max(one_look);
        let pruning = self.time_to_prune(span / 5);
        // What is kept for a confirmation's later looks is seldom needed, and then goes to pruning.
        Some(
            [reserve.max(one_look + pruning) + builds, one_look]
                .map(|kept| deadline - kept.min(span * 3 / 5)),
        )
    }

    fn finish(&self, worker: &mut dyn Worker, open: &[usize]) -> Result<(), Halt> {
        let only_searches = self.runner.options.task.is_a_shards();
        let cancel = self
            .runner
            .cancel
            .until(self.deadline.filter(|_| !only_searches));
        let mut bench = Bench::new(self.runner, worker, &cancel);
        // The last results need a baseline after them as well as before.
        for workload in 0..self.sheets.len() {
            if self.sheets[workload].lock().since_anchor > 0 {
                let _lease = bench.lease_to_time()?;
                self.anchor(&mut bench, workload)?;
            }
        }
        if only_searches {
            return Ok(());
        }
        for (workload, common) in self.common().iter().enumerate() {
            let waiting = open
                .iter()
                .filter(|later| **later >= workload)
                .count()
                .max(1);
            // A finalist that fails makes room for another, which needs a new confirmation.
            while !self.is_settled(workload)
                && self.confirm(&mut bench, workload, waiting, common.as_ref())?
            {}
        }
        for (winner, gain) in (0..self.sheets.len()).filter_map(|workload| self.to_prune(workload))
        {
            self.warm_up(&mut bench, winner.workload)?;
            self.prune(&mut bench, &winner, gain, Phase::Confirm)?;
            // A winner that has failed there makes room too.
            while !self.is_settled(winner.workload)
                && self.confirm(&mut bench, winner.workload, 1, None)?
            {}
        }
        Ok(())
    }

    fn limits(&self, workload: usize) -> bench::Limits {
        self.sheets[workload]
            .lock()
            .limits(&self.runner.experiment.measuring)
    }

    /// Stores records, all or none, and gives the last one's score.
    fn commit(&self, workload: usize, mut records: Vec<Record>) -> Result<Option<f64>, Halt> {
        let mut sheet = self.sheets[workload].lock();
        let now = sheet.now();
        records.iter_mut().for_each(|record| record.at = now);
        self.runner.sink.store(&records)?;
        Ok(records
            .into_iter()
            .fold(None, |_, record| sheet.add(record)))
    }
}

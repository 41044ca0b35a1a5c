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
mod locator;
mod phases;
mod pruning;
mod queue;
mod recording;
mod reduce;
mod rehearsing;
mod repeats;
mod revisiting;
mod rounds;
mod schedule;
mod searching;
mod sheet;
mod tasks;
mod teamwork;

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::machine::MACHINE;
use crate::process::Cancel;
use crate::proof::USUAL_MAX_SLOWDOWN;
use crate::search::{Advice, Method, Search};
use crate::spec::{Budget, Experiment, Trial};
use crate::store::Record;
use crate::target::Target;
use crate::value::{Name, Named};
use bench::Halt;
use locator::Locator;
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
    /// Whether a search under another fingerprint has come since, which analysis takes for current.
    pub is_overtaken: bool,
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
    locator: Locator<'a>,
    deadline: Option<Instant>,
}

impl Runner<'_> {
    /// Gives each workload's records, old and new, in time order. An interrupted run gives
    /// those so far.
    pub fn run(&self, histories: Vec<History>) -> Result<Vec<Vec<Record>>, RunError> {
        let stamp = histories.first().map(|history| history.stamp.clone());
        self.with_task(stamp, |search, budget, time| {
            self.run_search(histories, search, budget, time)
        })
    }

    /// The same with any search. The `budget` is a plugin's, and the `time` is the whole run's.
    pub fn run_search(
        &self,
        histories: Vec<History>,
        search: &mut dyn Search,
        budget: Budget,
        time: Option<Duration>,
    ) -> Result<Vec<Vec<Record>>, RunError> {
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
        let is_searching = !matches!(self.options.task, Task::Confirm(_));
        Halt::settle(match (&self.experiment.plugin, self.growth()) {
            (Some(plugin), _) if is_searching => run.follow(plugin, budget, retries),
            (_, Some(growth)) if is_searching => run.grow(growth, search, &retries),
            _ => run.phases(search, retries, 0..run.sheets.len()),
        })?;
        Ok(run.into_records())
    }

    /// Passes each stored search result to `tell`. Also gives the trials to try again.
    fn resume(
        &self,
        histories: Vec<History>,
        time: Option<Duration>,
        mut tell: impl FnMut(&Trial, Option<f64>, Option<Name>),
    ) -> (Run<'_>, Vec<Trial>) {
        let (locator, mut retries) = (Locator::new(self.experiment), Vec::new());
        let sheets = histories
            .into_iter()
            .enumerate()
            .map(|(workload, history)| {
                let (sheet, failed) = Sheet::resume(
                    &locator,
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
            locator,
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

//! Stands between the one search and the workers, and groups its trials into jobs.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use indexmap::IndexMap;
use parking_lot::{Condvar, Mutex};

use crate::process::{Cancel, TICK};
use crate::search::{Ask, Search};
use crate::spec::Trial;
use crate::value::Name;

/// Working out the deadline looks at every workload, so among many it is done for only one trial
/// in so many: this is the number of looks that a trial may cost.
const LOOKS_FOR_A_TRIAL: usize = 64;

/// One configuration on one or more workloads, so that it is built once.
pub type Job = Vec<Trial>;

pub struct Queue<'a> {
    state: Mutex<State<'a>>,
    told: Condvar,
    workloads: usize,
}

struct State<'a> {
    search: &'a mut dyn Search,
    jobs: VecDeque<Job>,
    /// Trials that have been proposed and have no result yet.
    pending: usize,
    deadline: Option<Instant>,
    /// After so many more trials, the deadline is worked out anew.
    deadline_serves: usize,
}

/// How the search stands after a result.
pub struct Outlook {
    pub notes: Vec<String>,
    pub remaining: Option<u64>,
    pub deadline: Option<Instant>,
}

impl State<'_> {
    fn add(&mut self, trials: Vec<Trial>) {
        self.pending += trials.len();
        let mut jobs: IndexMap<_, Job> = IndexMap::new();
        for trial in trials {
            jobs.entry(trial.config.clone()).or_default().push(trial);
        }
        self.jobs.extend(jobs.into_values());
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.search.remaining()?.saturating_add(self.pending as u64))
    }
}

impl<'a> Queue<'a> {
    /// Asks for the first trials at once, to learn which workloads have work left.
    pub fn new(search: &'a mut dyn Search, mut trials: Vec<Trial>, workloads: usize) -> Self {
        if let Ask::Try(first) = search.ask(workloads) {
            trials.extend(first);
        }
        let mut state = State {
            search,
            jobs: VecDeque::new(),
            pending: 0,
            deadline: None,
            deadline_serves: 0,
        };
        state.add(trials);
        Queue {
            state: Mutex::new(state),
            told: Condvar::new(),
            workloads,
        }
    }

    /// How many results are still to come, if that is known.
    pub fn remaining(&self) -> Option<u64> {
        self.state.lock().remaining()
    }

    /// The workloads that have a job waiting.
    pub fn waiting(&self) -> HashSet<usize> {
        let state = self.state.lock();
        state
            .jobs
            .iter()
            .flatten()
            .map(|trial| trial.workload)
            .collect()
    }

    /// Builds may prove slower than the baseline's, so the `deadline` is asked for again and again.
    pub fn next(&self, cancel: &Cancel, deadline: impl Fn() -> Option<Instant>) -> Option<Job> {
        let mut state = self.state.lock();
        if state.deadline_serves == 0 {
            (state.deadline, state.deadline_serves) =
                (deadline(), self.workloads / LOOKS_FOR_A_TRIAL);
        }
        while !cancel.is_set()
            && state
                .deadline
                .is_none_or(|deadline| Instant::now() < deadline)
        {
            if let Some(job) = state.jobs.pop_front() {
                state.deadline_serves = state.deadline_serves.saturating_sub(job.len());
                return Some(job);
            }
            match state.search.ask(self.workloads) {
                Ask::Try(trials) => state.add(trials),
                Ask::Wait if state.pending > 0 => drop(self.told.wait_for(&mut state, TICK)),
                Ask::Wait | Ask::Finished => break,
            }
        }
        None
    }

    /// Announces a result that comes of no job.
    pub fn expect_one(&self) {
        self.state.lock().pending += 1;
    }

    pub fn tell(&self, trial: &Trial, score: Option<f64>, binary: Option<Name>) -> Outlook {
        let mut state = self.state.lock();
        state.pending -= 1;
        state.search.identify(binary);
        state.search.tell(trial, score);
        self.told.notify_all();
        Outlook {
            notes: state.search.take_notes(),
            remaining: state.remaining(),
            deadline: state.deadline,
        }
    }
}

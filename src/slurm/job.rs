//! A job from the inside: it keeps its state where the submitter and its own next attempt find it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};
use std::{env, fs};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Role, SlurmError, Submission, client};
use crate::analysis::units::{abridged, counted};
use crate::runner::Event;
use crate::shard::Shard;

/// The signal that comes ahead of the time limit.
pub const WARNING: i32 = signal_hook::consts::SIGUSR1;

const SAVE_INTERVAL: Duration = Duration::from_secs(1);
const MISSING_SHOWN: usize = 20;

/// Experiments go by their labels.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// A time budget is for all attempts together.
    spent: BTreeMap<String, Duration>,
    finished: BTreeSet<String>,
    /// In the latest attempt, if that got to the campaign's end or is still on its way.
    failed: BTreeSet<String>,
    /// How much of the experiment in hand is done.
    share: f64,
    pub results: usize,
    /// Set once no attempt is to follow.
    pub ending: Option<Ending>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ending {
    /// The exit status.
    pub status: u8,
    pub message: String,
}

pub struct Job {
    submission: Submission,
    role: Role,
    shards: usize,
    attempt: Mutex<Attempt>,
}

struct Attempt {
    state: State,
    current: Option<Current>,
    saved: Instant,
    confirmations: usize,
    /// Whether another attempt would get any further.
    has_advanced: bool,
}

/// The experiment in hand.
struct Current {
    label: String,
    /// When its time was last counted.
    since: Instant,
    results: u64,
}

impl State {
    pub fn experiments_done(&self) -> f64 {
        (self.finished.len() + self.failed.len()) as f64 + self.share
    }
}

impl Job {
    /// `None` outside a job.
    pub fn enter(submission: Submission, shards: usize, is_last: bool) -> Option<Self> {
        let role = match is_last {
            true => Role::Last,
            false => Role::Shard(env::var("SLURM_ARRAY_TASK_ID").ok()?.parse().ok()?),
        };
        let attempt = Attempt {
            state: State {
                ending: None,
                failed: BTreeSet::new(),
                ..submission.state(role).unwrap_or_default()
            },
            current: None,
            saved: Instant::now(),
            confirmations: 0,
            has_advanced: false,
        };
        let job = Job {
            submission,
            role,
            shards,
            attempt: Mutex::new(attempt),
        };
        job.save(&mut job.attempt.lock());
        Some(job)
    }

    /// `None` for the last job.
    pub fn shard(&self) -> Option<Shard> {
        match self.role {
            Role::Shard(number) => Shard::numbered(number, self.shards),
            Role::Last => None,
        }
    }

    /// Gives the time that earlier attempts have spent on the experiment; `None` when they have
    /// finished it. The last job goes over all again, for its report.
    pub fn begin(&self, label: &str) -> Option<Duration> {
        let mut attempt = self.attempt.lock();
        if self.role != Role::Last && attempt.state.finished.contains(label) {
            return None;
        }
        attempt.current = Some(Current {
            label: label.to_owned(),
            since: Instant::now(),
            results: 0,
        });
        Some(attempt.state.spent.get(label).copied().unwrap_or_default())
    }

    pub fn hear(&self, event: &Event) {
        let mut attempt = self.attempt.lock();
        match event {
            Event::Searched {
                record,
                remaining,
                deadline,
                ..
            } if !record.baseline => attempt.count_result(*remaining, *deadline),
            // Only what follows a confirmation shows that it has been stored.
            Event::Confirming { .. } => {
                attempt.confirmations += 1;
                attempt.has_advanced |= attempt.confirmations > 1;
            }
            Event::Pruning { .. } => attempt.has_advanced |= attempt.confirmations > 0,
            _ => {}
        }
        self.save_now_and_then(&mut attempt);
    }

    /// The experiment in hand has ended, and not by a signal.
    pub fn finish(&self, has_failed: bool) {
        let mut attempt = self.attempt.lock();
        attempt.count_time();
        match attempt.current.take().map(|current| current.label) {
            Some(label) if has_failed => drop(attempt.state.failed.insert(label)),
            Some(label) => attempt.has_advanced |= attempt.state.finished.insert(label),
            None => {}
        }
        attempt.state.share = 0.0;
        self.save_now_and_then(&mut attempt);
    }

    /// Takes the campaign's ending, and gives the process's. Near its time limit, the job goes back
    /// into the queue.
    pub fn leave(&self, ending: Ending, signal: Option<u8>) -> Ending {
        let mut attempt = self.attempt.lock();
        let mut ending = match signal.filter(|_| ending.status != 0) {
            None => ending,
            Some(signal) => {
                attempt.state.failed.clear();
                self.save(&mut attempt);
                // Slurm requeues a job that it pre-empts.
                if i32::from(signal) != WARNING {
                    return ending;
                }
                let cause = match attempt.has_advanced.then(|| self.requeue()) {
                    Some(Ok(())) => {
                        let message = "near the time limit: going back into the queue".to_owned();
                        return Ending { status: 0, message };
                    }
                    Some(Err(error)) => format!("out of time, and {error}"),
                    None => "the time limit left no room for one more result; raise it with --sbatch=--time=...".to_owned(),
                };
                let message = format!("error: {cause}");
                Ending { status: 1, message }
            }
        };
        if let Some(missing) = self.missing(&attempt.state.failed) {
            ending.status = ending.status.max(1);
            ending.message = format!("{}\nerror: {missing}", ending.message)
                .trim()
                .to_owned();
        }
        attempt.state.ending = Some(ending.clone());
        self.save(&mut attempt);
        ending
    }

    /// For the last job, the shards that have not done all their work. A spec that has `failed`
    /// here too is no shard's fault.
    fn missing(&self, failed: &BTreeSet<String>) -> Option<String> {
        let line = |number| {
            let (role, shard) = (Role::Shard(number), Shard::numbered(number, self.shards)?);
            let Some(state) = self.submission.state(role) else {
                return Some(format!("shard {shard} never started"));
            };
            let fate = match state.ending {
                None => "was stopped".to_owned(),
                Some(Ending { status: 0, .. }) => return None,
                Some(Ending { message, .. }) if state.failed.is_empty() => {
                    let cause = message.lines().next().unwrap_or_default();
                    format!("failed ({})", cause.trim_start_matches("error: "))
                }
                Some(_) => match Vec::from_iter(state.failed.difference(failed).cloned()) {
                    own if own.is_empty() => return None,
                    own => format!("failed on {}", abridged(own.into_iter(), 3).join(", ")),
                },
            };
            let log = self.submission.log(role);
            Some(format!("shard {shard} {fate}; see {}", log.display()))
        };
        let numbers = (1..=self.shards).filter(|_| self.role == Role::Last);
        let lines = Vec::from_iter(numbers.filter_map(line));
        (!lines.is_empty()).then(|| {
            format!(
                "missing {} of {}, so the search is not complete:\n  {}\nRun the same command again to measure what is left.",
                lines.len(),
                counted(self.shards, "shard"),
                abridged(lines.into_iter(), MISSING_SHOWN).join("\n  "),
            )
        })
    }

    fn requeue(&self) -> Result<(), SlurmError> {
        let variable = |name| env::var(name).unwrap_or_default();
        client::requeue(&match self.role {
            // One task's own job id is also that of the whole array.
            Role::Shard(number) => format!("{}_{number}", variable("SLURM_ARRAY_JOB_ID")),
            Role::Last => variable("SLURM_JOB_ID"),
        })
    }

    fn save_now_and_then(&self, attempt: &mut Attempt) {
        if attempt.saved.elapsed() > SAVE_INTERVAL {
            self.save(attempt);
        }
    }

    /// Failing to save must not stop the measuring: the records say what is left to do.
    fn save(&self, attempt: &mut Attempt) {
        attempt.saved = Instant::now();
        attempt.count_time();
        let [draft, path] =
            ["draft", "json"].map(|extension| self.submission.file(self.role, extension));
        let _ = fs::write(&draft, serde_json::json!(attempt.state).to_string())
            .and_then(|()| fs::rename(draft, path));
    }
}

impl Attempt {
    /// Gives the time that all attempts have spent on the experiment in hand.
    fn count_time(&mut self) -> Duration {
        let Some(Current { label, since, .. }) = &mut self.current else {
            return Duration::ZERO;
        };
        let spent = self.state.spent.entry(label.clone()).or_default();
        *spent += std::mem::replace(since, Instant::now()).elapsed();
        *spent
    }

    fn count_result(&mut self, remaining: Option<u64>, deadline: Option<Instant>) {
        let spent = self.count_time();
        let Some(Current { results, .. }) = &mut self.current else {
            return;
        };
        *results += 1;
        let by_count = remaining.map(|left| *results as f64 / results.saturating_add(left) as f64);
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let by_clock = left.map(|left| spent.div_duration_f64(spent + left));
        self.state.share = (by_count.into_iter().chain(by_clock)).fold(self.state.share, f64::max);
        self.state.results += 1;
        self.has_advanced = true;
    }
}

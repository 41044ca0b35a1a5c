//! A job from the inside: it keeps its state where the submitter and its own next attempt find it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};
use std::{env, fs};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Role, SlurmError, Submission, client};
use crate::runner::Event;

/// The signal that comes ahead of the time limit.
pub const WARNING: i32 = signal_hook::consts::SIGUSR1;

const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// Experiments go by their labels.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// A time budget is for all attempts together.
    spent: BTreeMap<String, Duration>,
    pub finished: BTreeSet<String>,
    pub results: u64,
    /// The exit status and the error, once no attempt is to follow.
    pub ending: Option<(u8, String)>,
}

pub struct Job {
    pub submission: Submission,
    pub role: Role,
    attempt: Mutex<Attempt>,
}

struct Attempt {
    state: State,
    /// The experiment in hand, and when its time was last counted.
    current: Option<(String, Instant)>,
    saved: Instant,
    confirmations: usize,
    has_advanced: bool,
}

impl Job {
    /// `None` outside a job.
    pub fn enter(submission: Submission, is_last: bool) -> Option<Self> {
        let role = match is_last {
            true => Role::Last,
            false => Role::Shard(env::var("SLURM_ARRAY_TASK_ID").ok()?.parse().ok()?),
        };
        let attempt = Attempt {
            state: State {
                ending: None,
                ..submission.state(role).unwrap_or_default()
            },
            current: None,
            saved: Instant::now(),
            confirmations: 0,
            has_advanced: false,
        };
        Some(Job {
            submission,
            role,
            attempt: Mutex::new(attempt),
        })
    }

    /// Gives the time that earlier attempts have spent on the experiment; `None` when they have
    /// finished it. The last job goes over all again, for its report.
    pub fn begin(&self, label: &str) -> Option<Duration> {
        let mut attempt = self.attempt.lock();
        if self.role != Role::Last && attempt.state.finished.contains(label) {
            return None;
        }
        attempt.current = Some((label.to_owned(), Instant::now()));
        self.save(&mut attempt);
        Some(attempt.state.spent.get(label).copied().unwrap_or_default())
    }

    pub fn hear(&self, event: &Event) {
        let mut attempt = self.attempt.lock();
        match event {
            Event::Searched { record, .. } if !record.baseline => {
                attempt.state.results += 1;
                attempt.has_advanced = true;
            }
            // Only what follows a confirmation shows that it has been stored.
            Event::Confirming { .. } => {
                attempt.confirmations += 1;
                attempt.has_advanced |= attempt.confirmations > 1;
            }
            Event::Pruning { .. } => attempt.has_advanced |= attempt.confirmations > 0,
            _ => {}
        }
        if attempt.saved.elapsed() > SAVE_INTERVAL {
            self.save(&mut attempt);
        }
    }

    pub fn finish(&self, label: &str) {
        let mut attempt = self.attempt.lock();
        attempt.has_advanced |= attempt.state.finished.insert(label.to_owned());
        self.save(&mut attempt);
    }

    /// Whether another attempt would get any further.
    pub fn has_advanced(&self) -> bool {
        self.attempt.lock().has_advanced
    }

    /// Without an `ending`, another attempt may follow.
    pub fn leave(&self, ending: Option<(u8, String)>) {
        let mut attempt = self.attempt.lock();
        attempt.state.ending = ending;
        self.save(&mut attempt);
    }

    pub fn requeue(&self) -> Result<(), SlurmError> {
        let variable = |name| env::var(name).unwrap_or_default();
        client::requeue(&match self.role {
            // One task's own job id is also that of the whole array.
            Role::Shard(number) => format!("{}_{number}", variable("SLURM_ARRAY_JOB_ID")),
            Role::Last => variable("SLURM_JOB_ID"),
        })
    }

    /// Failing to save must not stop the measuring: the records say what is left to do.
    fn save(&self, attempt: &mut Attempt) {
        attempt.saved = Instant::now();
        if let Some((label, since)) = &mut attempt.current {
            *attempt.state.spent.entry(label.clone()).or_default() += attempt.saved - *since;
            *since = attempt.saved;
        }
        let [draft, path] =
            ["draft", "json"].map(|extension| self.submission.file(self.role, extension));
        let _ = fs::write(&draft, serde_json::json!(attempt.state).to_string())
            .and_then(|()| fs::rename(draft, path));
    }
}

//! Follows a submission's jobs from outside, by the queue and by their states.

use std::thread;
use std::time::{Duration, Instant};

use super::client::Queued;
use super::{Ending, Role, Submission, Ticket};
use crate::analysis::units::counted;
use crate::process::Cancel;

/// Slurm's controller serves everyone, so it is asked ever more seldom, down to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Submission {
    /// Returns when the last job has ended, or none is left in the queue. `show` gets the share of
    /// the search that is done, and a line for people.
    pub fn watch(
        &self,
        ticket: &Ticket,
        experiments: usize,
        cancel: &Cancel,
        mut show: impl FnMut(f64, &str),
    ) {
        let start = Instant::now();
        while !cancel.is_set() && self.ending().is_none() {
            let (done, results) = self.searched(ticket, experiments);
            let stage = match ticket.queued() {
                Ok(queued) if queued.is_empty() => break,
                Ok(queued) => stage(ticket, &queued),
                // A controller that restarts keeps its jobs.
                Err(error) => format!("still waiting, but {error}"),
            };
            show(done, &format!("{}; {stage}", counted(results, "result")));
            let pause = (start.elapsed() / 20).clamp(Duration::from_secs(1), LONGEST_PAUSE);
            let until = cancel.until(Some(Instant::now() + pause));
            while !until.is_set() && self.ending().is_none() {
                thread::sleep(Duration::from_millis(250));
            }
        }
    }

    /// That of the last job, which speaks for all.
    pub fn ending(&self) -> Option<Ending> {
        self.state(Role::Last)?.ending
    }

    fn searched(&self, ticket: &Ticket, experiments: usize) -> (f64, usize) {
        let states = (1..=ticket.shards).filter_map(|number| self.state(Role::Shard(number)));
        let (done, results) = states.fold((0.0, 0), |sums, state| {
            (sums.0 + state.experiments_done(), sums.1 + state.results)
        });
        (done / (ticket.shards * experiments) as f64, results)
    }
}

fn stage(ticket: &Ticket, queued: &[Queued]) -> String {
    let (last, tasks): (Vec<_>, Vec<_>) = queued.iter().partition(|job| job.is_last);
    let waiting = Vec::from_iter(tasks.iter().filter(|task| task.is_waiting));
    let reason = |job: &Queued| format!(" ({})", job.reason).replace(" (None)", "");
    match (last.first(), tasks.len()) {
        (Some(last), 0) if last.is_waiting => format!("the last job waits{}", reason(last)),
        (_, 0) => "confirming".to_owned(),
        (_, open) => format!(
            "{} of {} ended, {} running, {} waiting{}",
            ticket.shards.saturating_sub(open),
            counted(ticket.shards, "shard"),
            open - waiting.len(),
            waiting.len(),
            waiting.first().map(|task| reason(task)).unwrap_or_default(),
        ),
    }
}

//! How a run differs when it is a shard, or the one that confirms what shards have found.

use std::time::Duration;

use super::teamwork::Teamwork;
use super::{Options, Run, RunError, Runner};
use crate::search::{Dealt, Given, Search};
use crate::shard::{Board, Shard};
use crate::spec::{Budget, Trial};
use crate::store::Record;

#[derive(Clone, Debug)]
pub enum Task {
    /// Search, confirm and prune.
    All,
    /// Only search.
    Search,
    /// Search one shard's part of a list.
    Deal(Shard),
    /// Search the one workload, as a member of a team.
    Join(Shard),
    /// Confirm and prune. The only new trials are these, the finalists of other machines.
    Confirm(Vec<Trial>),
}

impl Task {
    pub fn is_a_shards(&self) -> bool {
        !matches!(self, Task::All | Task::Confirm(_))
    }
}

impl Options {
    pub fn for_shard(mut self, task: Task) -> Self {
        match task {
            // The list must be the same for every shard.
            Task::Deal(_) => self.method.separate = true,
            // Members that cannot see each other's claims must not all choose alike.
            Task::Join(member) => {
                self.method.seed = self.method.seed.wrapping_add(member.index as u64)
            }
            _ => {}
        }
        Options {
            task,
            prune: false,
            ..self
        }
    }
}

impl Runner<'_> {
    /// As [`Runner::with_search`], with the search cut to the task. `stamp` is the first workload's.
    pub(super) fn with_task<T>(
        &self,
        stamp: Option<Record>,
        work: impl FnOnce(&mut dyn Search, Budget, Option<Duration>) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        match (&self.options.task, self.sink.folder().zip(stamp)) {
            (Task::Confirm(trials), _) => {
                let budget = Budget::Count(trials.len() as u64);
                work(
                    &mut Given::new(trials.iter().cloned().collect()),
                    budget,
                    None,
                )
            }
            (Task::Deal(shard), _) => self.with_search(|list, budget, time| {
                work(&mut Dealt::new(list, *shard), budget, time)
            }),
            (Task::Join(member), Some((folder, stamp))) => {
                self.with_search(|search, budget, time| {
                    // The baseline counts once, though every member measures it.
                    let count = budget.count(&self.experiment.workloads[0].space);
                    let room = count.map(|count| member.portion(count.saturating_sub(1)));
                    let cancel = (self.cancel)
                        .until(time.and_then(|time| self.options.started.checked_add(time)));
                    let shared = (Board::new(folder, *member), stamp);
                    work(
                        &mut Teamwork::new(search, self.experiment, shared, room, cancel),
                        budget,
                        time,
                    )
                })
            }
            _ => self.with_search(work),
        }
    }
}

impl Run<'_> {
    /// Whether a workload that has no job waiting needs its baseline measured all the same.
    pub(super) fn is_due(&self, workload: usize, is_spent: bool) -> bool {
        match self.runner.options.task {
            Task::All => self.needs_its_baseline(workload),
            Task::Confirm(_) => self.needs_its_baseline(workload) && self.is_searched(workload),
            _ => !is_spent,
        }
    }

    /// For a verdict, or to make today's fingerprint the newest again.
    pub(super) fn needs_its_baseline(&self, workload: usize) -> bool {
        !self.is_settled(workload) || self.sheets[workload].lock().is_overtaken
    }

    /// "No gain" would be untrue of a workload that no shard has reached, or no time was left for.
    pub(super) fn is_searched(&self, workload: usize) -> bool {
        let experiment = self.runner.experiment;
        let has_one_configuration = !experiment.flag_sets.are_searched
            && experiment.workloads[workload].space.count() == Some(1);
        let is_reached =
            matches!(self.runner.options.task, Task::All) || !experiment.is_sequential();
        (has_one_configuration && is_reached)
            || (self.sheets[workload].lock().records.iter()).any(|record| !record.baseline)
    }
}

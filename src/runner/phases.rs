//! The order of the phases, and which of them the records have left to do.

use std::ops::Range;

use super::Run;
use super::bench::{Bench, Halt};
use super::locator::configuration;
use super::queue::Queue;
use crate::proof::{Confirmation, Standing};
use crate::search::Search;
use crate::spec::Trial;
use crate::store::{Phase, Record};
use crate::target::Worker;

impl Run<'_> {
    pub(super) fn phases(
        &self,
        search: &mut dyn Search,
        retries: Vec<Trial>,
        workloads: Range<usize>,
    ) -> Result<(), Halt> {
        let (target, cancel) = (self.runner.target, self.runner.cancel);
        let queue = Queue::new(search, retries, workloads.len());
        let (waiting, is_spent) = (queue.waiting(), queue.remaining() == Some(0));
        // A set of flags that one workload proposes is measured on all.
        let opens_all = self.runner.experiment.flag_sets.are_searched && !waiting.is_empty();
        let is_open = |at: &usize| opens_all || waiting.contains(at) || self.is_due(*at, is_spent);
        let open: Vec<usize> = workloads.filter(is_open).collect();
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
    pub(super) fn is_settled(&self, workload: usize) -> bool {
        let sheet = self.sheets[workload].lock();
        let baseline = configuration(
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

    /// Confirms, and prunes.
    pub(super) fn finish(&self, worker: &mut dyn Worker, open: &[usize]) -> Result<(), Halt> {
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
        let mut common = self.common();
        for workload in
            (0..self.sheets.len()).filter(|at| self.deadline.is_none() || self.is_searched(*at))
        {
            let waiting = (open.len() - open.partition_point(|done| *done < workload)).max(1);
            // A finalist that fails makes room for another, which needs a new confirmation.
            while !self.is_settled(workload)
                && self.confirm(&mut bench, workload, waiting, &common[workload])?
            {
                common = self.common();
            }
        }
        for (winner, gain) in (0..self.sheets.len()).filter_map(|workload| self.to_prune(workload))
        {
            self.warm_up(&mut bench, winner.workload)?;
            self.prune(&mut bench, &winner, gain, Phase::Confirm)?;
            // A winner that has failed there makes room too.
            while !self.is_settled(winner.workload)
                && self.confirm(&mut bench, winner.workload, 1, &[])?
            {}
        }
        Ok(())
    }
}

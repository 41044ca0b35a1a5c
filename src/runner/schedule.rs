//! Shares a time budget out among searching, confirming and pruning.

use std::time::{Duration, Instant};

use super::Run;
use super::changes::changes;
use super::pruning::step_cost;
use super::reduce::PARTS;

/// So many changes are a short list.
const SHORT: usize = 4;

/// About what is left to do on a workload once the search takes no more jobs.
#[derive(Default)]
pub struct Costs {
    /// The runs up to a confirmation's first look.
    pub one_look: Duration,
    /// The builds that are under way.
    pub in_hand: Duration,
    /// The finalists' builds, where they are not kept.
    pub again: Duration,
}

#[derive(Clone, Copy)]
pub struct Deadlines {
    /// When to start no more jobs.
    pub starting: Instant,
    /// When to stop those in hand.
    pub stopping: Instant,
}

impl Run<'_> {
    /// They leave time for confirming, and the search gets its share all the same.
    pub(super) fn search_deadlines(&self, searching_since: Instant) -> Option<Deadlines> {
        let deadline = self.deadline?;
        let span = deadline.saturating_duration_since(searching_since);
        let most = match self.runner.options.task.is_a_shards() {
            true => Duration::ZERO,
            false => span * 3 / 5,
        };
        let Costs {
            one_look,
            in_hand,
            again,
        } = self.costs_to_finish();
        let confirming = (2 * one_look).min(span / 4).max(one_look);
        // What is kept for a confirmation's later looks is seldom needed, and then goes to pruning.
        let kept = confirming.max(one_look + self.time_to_prune(span / 5)) + in_hand + again;
        Some(Deadlines {
            starting: deadline - kept.min(most),
            stopping: deadline - one_look.min(most),
        })
    }

    fn costs_to_finish(&self) -> Costs {
        let (mut all, mut are_shared) = (Costs::default(), false);
        for sheet in self.sheets.iter().map(|sheet| sheet.lock()) {
            let own = sheet.costs_to_finish();
            all.one_look += own.one_look;
            all.in_hand += own.in_hand;
            all.again += own.again;
            are_shared |= sheet.shares_builds();
        }
        // Datasets that share their builds have one in hand, or two with a profile.
        all.in_hand /= self.sheets.len().div_ceil(1 + usize::from(are_shared)) as u32;
        all
    }

    /// The time for pruning the leaders, up to `most`. None is kept for what would not be done in
    /// it: one step of a long list, or two of a short one, which is no loss as it is.
    fn time_to_prune(&self, most: Duration) -> Duration {
        let (experiment, options) = (self.runner.experiment, self.runner.options);
        let [mut least, mut usual] = [Duration::ZERO; 2];
        for (workload, sheet) in self.sheets.iter().enumerate().filter(|_| options.prune) {
            let sheet = sheet.lock();
            let leader = sheet
                .best()
                .and_then(|(best, _)| self.locator.find(workload, best));
            if let Some(count @ 2..) = leader.map(|leader| changes(experiment, &leader).len()) {
                let (build, wall) = sheet.pace();
                let [step, last] = step_cost(count.min(PARTS), options.jobs, build, wall);
                least += last + if count > SHORT { step } else { 2 * step };
                usual += last + 3 * step;
            }
        }
        if least > most {
            Duration::ZERO
        } else {
            usual.min(most)
        }
    }
}

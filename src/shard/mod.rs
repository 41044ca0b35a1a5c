//! Splits a campaign among shards. Each works out its own part from the command alone, so they
//! need no server. `docs/clusters.md` states the rules.

mod board;
mod claim;
mod finalists;
mod gaps;

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::fingerprint;
use crate::runner::{Options, Task};
use crate::spec::{Budget, Experiment};
use crate::store::{Phase, Record};
use crate::value::Name;

pub use board::Board;
pub use claim::claim;
pub use finalists::others_finalists;
pub use gaps::{partly_searched, unsearched};

/// Beside an experiment's records, for its shards' locks and claims. Removing it loses no measurement.
pub const FOLDER: &str = ".shards";

pub const MAX_SHARDS: usize = 100_000;

/// One of several who share some work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 0. People count from 1.
    pub index: usize,
    pub count: usize,
}

/// What one run does of an experiment.
#[derive(Clone, Copy, Debug, Default)]
pub enum Part {
    #[default]
    All,
    Shard(Shard, Place),
    /// What the shards leave: confirming and pruning.
    Confirm,
}

/// Where an experiment stands in its campaign, counted in [`Experiment::units`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub before: usize,
    pub total: usize,
}

impl Shard {
    /// `number` is from 1.
    pub fn numbered(number: usize, count: usize) -> Option<Self> {
        let index = number.checked_sub(1)?;
        (index < count && count <= MAX_SHARDS).then_some(Shard { index, count })
    }

    pub fn owns(self, position: usize) -> bool {
        position % self.count == self.index
    }

    /// How many of so many positions it owns.
    pub fn portion(self, positions: u64) -> u64 {
        positions
            .saturating_sub(self.index as u64)
            .div_ceil(self.count as u64)
    }

    /// Its place among those who search one of `total` units, if it is one of them.
    fn in_team(self, unit: usize, total: usize) -> Option<Shard> {
        (unit % self.count == self.index % total).then(|| Shard {
            index: self.index / total,
            count: self.count.saturating_sub(unit).div_ceil(total).max(1),
        })
    }

    /// Narrows the experiment to this shard's workloads, and says how they are searched. `None`
    /// when others have it all.
    pub fn take(
        self,
        place: Place,
        experiment: &mut Experiment,
        options: &Options,
    ) -> Option<Task> {
        if is_listed(experiment, options) {
            // Each experiment starts at another shard, or the first would get every remainder. Its
            // name decides, as a machine may lack one of the other specs.
            let start = xxh3_64(experiment.name.as_bytes()) % self.count as u64;
            let index = (self.index + start as usize) % self.count;
            return Some(Task::Deal(Shard { index, ..self }));
        }
        let team = |unit| self.in_team(place.before + unit, place.total);
        let own = (0..experiment.units()).find_map(team)?;
        if experiment.is_sequential() {
            return (own.index == 0).then_some(Task::Search);
        }
        fingerprint::narrow(experiment, |workload| team(workload).is_some());
        Some(match own.count {
            1 => Task::Search,
            _ if is_listed(experiment, options) => Task::Deal(own),
            _ => Task::Join(own),
        })
    }
}

/// Whether the trials can be listed before any has a result.
fn is_listed(experiment: &Experiment, options: &Options) -> bool {
    let budget = listed_budget(experiment, options);
    let keeps_an_order = experiment.workloads.iter().all(|workload| {
        let count = budget.and_then(|budget| budget.count(&workload.space));
        options.method.keeps_an_order(&workload.space, count)
    });
    !experiment.is_sequential() && (options.solutions.is_some() || keeps_an_order)
}

/// The budget that says how long each list is. None covers a compiler's options.
fn listed_budget(experiment: &Experiment, options: &Options) -> Option<Budget> {
    let given = options.budget.or(experiment.measuring.budget);
    let (budget, _) = Budget::with_time(given, None, experiment)?;
    (!experiment.flag_sets.are_searched).then_some(budget)
}

/// The fingerprints that had their confirmation before the search under `ours` began. They belong
/// to earlier campaigns.
fn closed(ours: &[Name], stored: &[Record]) -> HashSet<Name> {
    let ours = HashSet::<_>::from_iter(ours);
    let (own, others): (Vec<_>, Vec<_>) =
        stored.iter().partition(|it| ours.contains(&it.fingerprint));
    let began = own.iter().map(|it| it.at).min();
    let closes =
        |it: &&Record| it.phase == Phase::Confirm && began.is_none_or(|began| it.at < began);
    others
        .into_iter()
        .filter(closes)
        .map(|it| it.fingerprint)
        .collect()
}

/// Nodes may have different versions of one compiler.
fn is_alike(compiler: Name, other: Name) -> bool {
    compiler.split(' ').next() == other.split(' ').next()
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse::<usize>().ok();
        let shard =
            (text.split_once('/')).and_then(|(a, b)| Shard::numbered(number(a)?, number(b)?));
        shard.ok_or(format!(
            "expected I/N, such as 2/8, with I from 1 to N, and N up to {MAX_SHARDS}"
        ))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_gets_a_whole_team_and_every_shard_gets_work() {
        for (count, total) in (1..20).flat_map(|count| (1..20).map(move |total| (count, total))) {
            let shards = (0..count).map(|index| Shard { index, count });
            for unit in 0..total {
                let team = Vec::from_iter(shards.clone().filter_map(|s| s.in_team(unit, total)));
                let count = team.len().max(1);
                assert_eq!(
                    team,
                    Vec::from_iter((0..count).map(|index| Shard { index, count }))
                );
            }
            assert!(
                (shards.clone()).all(|s| (0..total).any(|unit| s.in_team(unit, total).is_some()))
            );
            assert_eq!(
                shards.map(|s| s.portion(total as u64)).sum::<u64>(),
                total as u64
            );
        }
    }
}

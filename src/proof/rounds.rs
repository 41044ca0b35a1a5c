//! Records that were measured side by side, in rounds: in a confirmation, in pruning or in a replay.

use indexmap::IndexMap;

use super::interval::{Gain, gain};
use crate::flags;
use crate::store::{Phase, Record, Statistic, Status};
use crate::value::{Name, label};

/// The whole groups among records in time order. The first of each is what the others are held against.
fn groups<'a>(records: &[&'a Record]) -> Vec<Vec<&'a Record>> {
    let mut groups: IndexMap<_, Vec<&Record>> = IndexMap::new();
    for record in records
        .iter()
        .filter(|record| record.confirmation.is_some())
    {
        groups.entry(record.confirmation).or_default().push(record);
    }
    let is_whole = |group: &Vec<&Record>| group[0].confirmation_size == Some(group.len() as u32);
    groups.into_values().filter(is_whole).collect()
}

/// A record's gain over the baseline's of the same rounds, in which so many `rivals` took part.
pub(super) fn judge(baseline: &Record, record: &Record, rivals: usize) -> Option<Gain> {
    let steps = [baseline.resolution_s, record.resolution_s]
        .into_iter()
        .flatten();
    let step = steps
        .filter(|_| record.objective.is_none())
        .reduce(f64::min);
    gain(
        &baseline.costs(),
        &record.costs(),
        record.statistic,
        step.unwrap_or(0.0),
        rivals,
    )
}

/// For each round, a cost over the reference's.
pub fn ratios(reference: &[f64], costs: &[f64]) -> Vec<f64> {
    costs
        .iter()
        .zip(reference)
        .map(|(cost, reference)| cost / reference)
        .collect()
}

/// A configuration as it was measured afresh beside the baseline.
#[derive(Clone, Copy, Debug)]
pub struct Duel<'a> {
    pub baseline: &'a Record,
    pub record: &'a Record,
    /// `None` after a failure, or with too few rounds or too short a time.
    pub gain: Option<Gain>,
}

impl<'a> Duel<'a> {
    /// The newest with a record that is `wanted`.
    pub fn latest(records: &[&'a Record], wanted: impl Fn(&Record) -> bool) -> Option<Self> {
        groups(records)
            .into_iter()
            .rev()
            .filter(|group| group[0].baseline)
            .find_map(|group| {
                let (baseline, record) =
                    (group[0], *group[1..].iter().find(|record| wanted(record))?);
                let gain = trusted(baseline, record, group.len() - 1);
                Some(Duel {
                    baseline,
                    record,
                    gain,
                })
            })
    }
}

/// What a set of flags has gained when measured afresh.
pub(super) struct FlagsWorth {
    /// With its parameters.
    pub over_baseline: Gain,
    /// Over the baseline's flags with the same parameters.
    pub alone: Gain,
}

impl FlagsWorth {
    /// From the newest rounds that have both. `None` as for a [`Duel`]'s gain.
    pub fn latest(records: &[&Record], flags: Name) -> Option<Self> {
        let pair_in = |group: Vec<&Record>| {
            let (baseline, rivals) = (group[0], group.len() - 1);
            let is_control = |it: &Record, own: &Record| {
                it.flags == baseline.flags && it.dimensions.params == own.dimensions.params
            };
            let (own, control) = (group[1..].iter().filter(|it| it.flags == flags))
                .find_map(|own| Some((own, group.iter().find(|it| is_control(it, own))?)))?;
            // Only the set for all has a control of its own, so nothing is picked among several.
            let alone = trusted(control, own, if control.baseline { rivals } else { 1 });
            Some(trusted(baseline, own, rivals).zip(alone))
        };
        let mut races = groups(records)
            .into_iter()
            .rev()
            .filter(|group| group[0].baseline);
        let (over_baseline, alone) = races.find_map(pair_in)??;
        Some(FlagsWorth {
            over_baseline,
            alone,
        })
    }
}

fn trusted(reference: &Record, record: &Record, rivals: usize) -> Option<Gain> {
    let is_timed = record.status == Status::Ok && !record.too_short() && !reference.too_short();
    judge(reference, record, rivals).filter(|_| is_timed)
}

/// What one flag or parameter of a configuration is worth.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Contribution {
    pub change: String,
    /// The cost without it over the cost with it; `None` when the configuration fails without it.
    pub factor: Option<f64>,
}

/// How a configuration differs from the baseline.
pub fn changes(baseline: &Record, record: &Record) -> Vec<String> {
    let params = record
        .dimensions
        .params
        .iter()
        .filter(|param| !baseline.dimensions.params.contains(param));
    let edits = flags::edits(baseline.flags, record.flags)
        .into_iter()
        .map(|edit| edit.to_string());
    edits.chain(params.map(|param| label(&[*param]))).collect()
}

/// What pruning has measured of the winner's changes, the weightiest first.
pub fn contributions(records: &[&Record], baseline: &Record, winner: &Record) -> Vec<Contribution> {
    let (all, mut factors) = (changes(baseline, winner), IndexMap::new());
    let is_its = |group: &Vec<&Record>| {
        group[0].phase == Phase::Prune && group[0].configuration() == winner.configuration()
    };
    for group in groups(records).into_iter().filter(is_its) {
        for record in &group[1..] {
            let left = changes(baseline, record);
            if let [change] = Vec::from_iter(all.iter().filter(|change| !left.contains(change)))[..]
            {
                factors.insert(
                    change.clone(),
                    Statistic::Median.of(&ratios(&group[0].costs(), &record.costs())),
                );
            }
        }
    }
    factors.sort_by(|_, a, _, b| {
        b.unwrap_or(f64::INFINITY)
            .total_cmp(&a.unwrap_or(f64::INFINITY))
    });
    factors
        .into_iter()
        .map(|(change, factor)| Contribution { change, factor })
        .collect()
}

//! Where one workload stands: its finalists, and what has been confirmed of them.

use std::collections::{HashMap, HashSet};
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::confirmation::{Confirmation, Contender};
use super::drift;
use crate::store::{Configuration, Phase, Record, Status};
use crate::value::Name;

/// How many configurations the search nominates by rank. The plain fastest may join them.
pub const FINALISTS: usize = 3;

/// A configuration that took more than this times the baseline's time is not worth confirming.
const HOPELESS: f64 = 1.05;

/// What measuring the finalists and the baseline afresh has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The winner's 95% interval lies above 1.
    Confirmed,
    /// No finalist's does.
    NoGain,
    /// They have not been measured afresh, as when a time budget is too small.
    Unconfirmed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The answer for one workload.
#[derive(Clone, Copy, Debug)]
pub struct Best<'a> {
    pub record: &'a Record,
    /// What it is compared with.
    pub baseline: &'a Record,
    pub baseline_s: f64,
    pub best_s: f64,
    pub speedup: f64,
    /// How many times better than the baseline: the speedup, unless there is an objective.
    pub gain: f64,
    /// The gain's 95% interval; `None` when unconfirmed.
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
}

#[derive(Debug)]
pub struct Standing<'a> {
    /// The baseline's fastest search record.
    pub baseline: &'a Record,
    /// The most promising search records, best first.
    pub finalists: Vec<&'a Record>,
    /// Present when it is complete and no later search result has outdated it.
    pub confirmation: Option<Confirmation<'a>>,
    /// The answer until there is a confirmation: the least time that the tables show.
    fastest: &'a Record,
}

/// Of one workload's records under one fingerprint, the newest generation, in time order.
pub fn current<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<&'a Record> {
    let mut records: Vec<&Record> = records.into_iter().collect();
    let newest = records.iter().map(|record| record.generation).max();
    records.retain(|record| Some(record.generation) == newest);
    records.sort_by_key(|record| record.at);
    records
}

/// A record of the baseline of the last search. The spec may have named another before, or since.
pub fn reference<'a>(records: &[&'a Record]) -> Option<&'a Record> {
    let mut baselines = records.iter().copied().filter(|record| record.baseline);
    let searched = baselines.clone().rfind(|it| it.phase == Phase::Search);
    searched.or_else(|| baselines.next_back())
}

impl<'a> Standing<'a> {
    /// Takes what [`current`] returns. `None` when the baseline has no time.
    pub fn of(records: &[&'a Record]) -> Option<Self> {
        let reference = reference(records)?.configuration();
        let searched: Vec<&Record> = records
            .iter()
            .copied()
            .filter(|record| record.phase == Phase::Search)
            .collect();
        let is_baseline = |record: &Record| record.baseline && record.configuration() == reference;
        let (baseline, baseline_cost) = searched
            .iter()
            .filter(|record| is_baseline(record))
            .filter_map(|record| Some((*record, record.cost()?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))?;

        // A twin stands for itself where its original has left the spec.
        let mut absent =
            HashSet::<&str>::from_iter(searched.iter().filter_map(|r| Some(r.same_as?.as_str())));
        if !absent.is_empty() {
            searched
                .iter()
                .for_each(|record| _ = absent.remove(record.id.as_str()));
        }
        let is_original = |r: &Record| r.same_as.is_none_or(|id| absent.contains(id.as_str()));
        let eligible = |r: &Record| is_original(r) && !r.too_short() && !baseline.too_short();
        let mut ranked = scored(&searched, is_baseline, baseline_cost);
        ranked.retain(|(score, record)| *score < HOPELESS && eligible(record));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));

        let failed_last_time = failed_last_time(records);
        let fastest = searched.iter().fold(baseline, |fastest, record| {
            let faster = record.cost().is_some() && record.cost() < fastest.cost();
            let stands = || !failed_last_time(record) && record.configuration() != reference;
            if faster && eligible(record) && stands() {
                record
            } else {
                fastest
            }
        });
        let mut seen = HashSet::from([reference.clone()]);
        let mut finalists: Vec<&Record> = ranked
            .into_iter()
            .map(|(_, record)| record)
            .filter(|record| seen.insert(record.configuration()) && !failed_last_time(record))
            .take(FINALISTS)
            .collect();
        // A disturbed baseline flatters its neighbours, and they must not crowd out the fastest.
        finalists.extend(seen.insert(fastest.configuration()).then_some(fastest));

        let confirmation = Confirmation::latest(records, &reference).filter(|confirmation| {
            let nothing_since = searched
                .last()
                .is_none_or(|last| last.at < confirmation.baseline.at);
            let covers_all = finalists
                .iter()
                .all(|finalist| confirmation.covers(finalist));
            let has_failed_since = |winner: Contender| failed_last_time(winner.record);
            (covers_all || (nothing_since && !confirmation.lost_a_finalist()))
                && !confirmation.winner().is_some_and(has_failed_since)
        });
        Some(Standing {
            fastest,
            baseline,
            finalists,
            confirmation,
        })
    }

    pub fn best(&self) -> Best<'a> {
        let Some(confirmation) = &self.confirmation else {
            return Best::of(self.fastest, self.baseline, None, Verdict::Unconfirmed);
        };
        let baseline = confirmation.baseline;
        let Some(Contender { record, gain }) = confirmation.winner() else {
            return Best::of(baseline, baseline, Some((1.0, 1.0)), Verdict::NoGain);
        };
        let best = Best::of(
            record,
            baseline,
            Some((gain.low, gain.high)),
            Verdict::Confirmed,
        );
        match record.objective {
            // Of the baseline's rounds, only those that the winner also ran count.
            None => Best {
                baseline_s: gain.baseline_s,
                best_s: gain.time_s,
                speedup: gain.speedup,
                gain: gain.speedup,
                ..best
            },
            Some(_) => Best {
                gain: gain.speedup,
                ..best
            },
        }
    }
}

/// Each search record that has a cost, with that cost over the baseline's at that moment.
/// `usual` stands for the baseline's in a run that has not measured it.
fn scored<'a>(
    searched: &[&'a Record],
    is_baseline: impl Fn(&Record) -> bool + Copy,
    usual: f64,
) -> Vec<(f64, &'a Record)> {
    let mut runs: IndexMap<Name, Vec<&Record>> = IndexMap::new();
    for record in searched {
        runs.entry(record.run).or_default().push(record);
    }
    let of_run = |run: Vec<&'a Record>| {
        let levels = drift::levels(&run, is_baseline).unwrap_or_else(|| vec![usual; run.len()]);
        (run.into_iter().zip(levels))
            .filter_map(|(record, level)| Some((drift::ranking_cost(record)? / level, record)))
    };
    runs.into_values().flat_map(of_run).collect()
}

/// The same for the records that can be trusted, and whose configuration has not failed since.
pub(super) fn scores<'a>(records: &[&'a Record], baseline: &Record) -> Vec<(f64, &'a Record)> {
    let Some(usual) = baseline.cost().filter(|_| !baseline.too_short()) else {
        return Vec::new();
    };
    let searched = Vec::from_iter(
        records
            .iter()
            .copied()
            .filter(|record| record.phase == Phase::Search),
    );
    let (reference, failed) = (baseline.configuration(), failed_last_time(records));
    let mut scores = scored(
        &searched,
        |record| record.baseline && record.configuration() == reference,
        usual,
    );
    scores.retain(|(_, record)| !record.too_short() && !failed(record));
    scores
}

impl<'a> Best<'a> {
    fn of(
        record: &'a Record,
        baseline: &'a Record,
        interval: Option<(f64, f64)>,
        verdict: Verdict,
    ) -> Self {
        let pair = |of: fn(&Record) -> Option<f64>| {
            [baseline, record].map(|record| of(record).unwrap_or(0.0))
        };
        let ratio = |[before, after]: [f64; 2]| if before == after { 1.0 } else { before / after };
        let [baseline_s, best_s] = pair(Record::typical_s);
        Best {
            record,
            baseline,
            baseline_s,
            best_s,
            speedup: ratio([baseline_s, best_s]),
            gain: ratio(pair(Record::cost)),
            interval,
            verdict,
        }
    }

    /// The interval, where it is the speedup's.
    pub fn speedup_interval(&self) -> Option<(f64, f64)> {
        self.interval.filter(|_| self.record.objective.is_none())
    }
}

/// Tells whether the newest record of a configuration, in any phase, is a failure.
fn failed_last_time(records: &[&Record]) -> impl Fn(&Record) -> bool {
    let failures = (1..).zip(records).filter(|(_, r)| r.status != Status::Ok);
    let after_failure: HashMap<Configuration, usize> = failures
        .map(|(after, record)| (record.configuration(), after))
        .collect();
    move |record| {
        let own = record.configuration();
        let since = after_failure.get(&own).map(|after| &records[*after..]);
        since.is_some_and(|since| since.iter().all(|later| later.configuration() != own))
    }
}

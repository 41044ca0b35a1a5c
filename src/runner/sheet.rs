//! What a run knows of one workload: its records, and what follows from them.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::History;
use super::bench::Limits;
use super::locator::Locator;
use super::repeats::Noise;
use super::schedule::Costs;
use crate::proof::{FINALISTS, LOOKS};
use crate::spec::{Measuring, Trial};
use crate::store::{Phase, Record, Statistic, Status};
use crate::target::Build;
use crate::value::{Name, Named};

/// Unless the spec says otherwise, a build or a run may take this many times the baseline's.
const TIMEOUT_FACTOR: u32 = 20;
const SHORTEST_TIMEOUTS: Limits = Limits {
    build: Duration::from_secs(30),
    run: Duration::from_secs(2),
};
const BASELINE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Building a finalist again is taken to cost at most this many times the same of the baseline.
const REBUILD_FACTOR: u32 = 4;

#[derive(Default)]
pub struct Sheet {
    pub stamp: Record,
    /// In time order.
    pub records: Vec<Record>,
    pub is_overtaken: bool,
    /// The baseline's latest costs in this run.
    anchors: Vec<f64>,
    /// Configurations timed since the baseline last was.
    pub since_anchor: usize,
    /// The lowest score so far, and its record.
    best: Option<(f64, usize)>,
    pub noise: Noise,
    /// The first sound record of each binary and set of parameters.
    originals: HashMap<(Name, Named), usize>,
    /// Set once the baseline has run, with what one run of it costs.
    pub baseline: Option<(Build, Duration)>,
    /// The least that building the baseline has taken. A driver's cache makes that far less than
    /// the first time.
    rebuild: Option<Duration>,
    /// The builds that the confirmation is likely to want, by score.
    leaders: Vec<(f64, Build)>,
}

impl Sheet {
    /// Goes through the stored records as if they had just been measured, and passes each
    /// search result to `tell`. Also gives the trials to try again: every failure on request, and
    /// always those that were only wrong beside another baseline.
    pub fn resume(
        locator: &Locator,
        workload: usize,
        mut history: History,
        retry_failed: bool,
        mut tell: impl FnMut(&Trial, Option<f64>, Option<Name>),
    ) -> (Self, Vec<Trial>) {
        let mut sheet = Sheet {
            stamp: history.stamp,
            is_overtaken: history.is_overtaken,
            ..Sheet::default()
        };
        let baseline = locator.experiment.baseline(workload);
        let (mut failed, mut same_baseline) = (IndexMap::new(), true);
        let mut anchors = HashMap::new();
        history.records.sort_by_key(|record| record.at);
        sheet.records.reserve(history.records.len());
        for record in history.records {
            let trial = locator.find(workload, &record);
            if record.baseline {
                same_baseline = trial.as_ref() == Some(&baseline);
            }
            let Some(trial) = trial else { continue };
            // Shards' runs overlap in time, and each has its own baseline.
            if let Some(last) = sheet.records.last().filter(|last| last.run != record.run) {
                let own = anchors.remove(&record.run).unwrap_or_default();
                anchors.insert(last.run, std::mem::replace(&mut sheet.anchors, own));
            }
            let is_outdated = record.status == Status::WrongOutput && !same_baseline;
            let retry = is_outdated || (retry_failed && record.status != Status::Ok);
            let (phase, binary) = (record.phase, record.binary_hash);
            let score = sheet.add(record);
            if phase == Phase::Search {
                tell(&trial, score, binary);
            }
            if (retry || !failed.is_empty()) && matches!(phase, Phase::Search | Phase::Confirm) {
                failed.insert(trial, retry);
            }
        }
        sheet.anchors.clear();
        sheet.since_anchor = 0;
        failed.shift_remove(&baseline);
        failed.retain(|_, retry| *retry);
        (sheet, failed.into_keys().collect())
    }

    /// Gives a search record's score: its cost over the baseline's at that moment.
    pub fn add(&mut self, record: Record) -> Option<f64> {
        let cost = record.cost().filter(|_| record.phase == Phase::Search);
        let score = cost.map(|cost| {
            if record.baseline {
                self.anchors.push(cost);
                self.since_anchor = 0;
            } else if record.same_as.is_none() {
                self.since_anchor += 1;
            }
            if record.baseline {
                1.0
            } else {
                cost / self.level().unwrap_or(cost)
            }
        });
        if let Some(score) = score.filter(|_| record.same_as.is_none()) {
            self.noise.note(&record.costs());
            if !record.too_short() && self.best.is_none_or(|(best, _)| score < best) {
                self.best = Some((score, self.records.len()));
            }
            if let Some(hash) = record.binary_hash {
                self.originals
                    .entry((hash, record.dimensions.params.clone()))
                    .or_insert(self.records.len());
            }
        }
        self.records.push(record);
        score
    }

    /// The baseline's cost as the machine runs now.
    fn level(&self) -> Option<f64> {
        Statistic::Median.of(&self.anchors[self.anchors.len().saturating_sub(3)..])
    }

    /// The cost to beat, as the machine runs now.
    pub fn best_cost(&self) -> f64 {
        self.level().unwrap_or(f64::INFINITY) * self.best.map_or(1.0, |(score, _)| score)
    }

    /// The best record, and its speedup.
    pub fn best(&self) -> Option<(&Record, f64)> {
        self.best
            .map(|(score, at)| (&self.records[at], 1.0 / score))
    }

    /// An earlier record of what is, for the processor, the same program.
    pub fn twin(&self, build: &Build, params: Named) -> Option<&Record> {
        let hash = build.binary_hash.filter(|_| build.hash_tells_all)?;
        Some(&self.records[*self.originals.get(&(hash, params))?])
    }

    pub fn keep_if_leading(&mut self, score: f64, build: Build) {
        let place = self.leaders.partition_point(|(better, _)| *better <= score);
        self.leaders.insert(place, (score, build));
        // The final ranking corrects for drift, and can differ a little from this one.
        self.leaders.truncate(2 * FINALISTS);
    }

    pub fn limits(&self, measuring: &Measuring) -> Limits {
        let usual = self.baseline.as_ref().map_or(
            Limits {
                build: BASELINE_TIMEOUT,
                run: BASELINE_TIMEOUT,
            },
            |(build, wall)| Limits {
                // A profile-guided build has a run in it.
                build: (TIMEOUT_FACTOR * (build.duration() + *wall)).max(SHORTEST_TIMEOUTS.build),
                run: (TIMEOUT_FACTOR * *wall).max(SHORTEST_TIMEOUTS.run),
            },
        );
        Limits {
            build: measuring.build_timeout.unwrap_or(usual.build),
            run: measuring.timeout.unwrap_or(usual.run),
        }
    }

    /// Whether a build is there for every worker, and can be kept.
    pub fn shares_builds(&self) -> bool {
        self.baseline
            .as_ref()
            .is_some_and(|(build, _)| build.keep.is_some())
    }

    /// How long the leader's build takes, and a run of the baseline.
    pub fn pace(&self) -> (Duration, Duration) {
        let Some((baseline, wall)) = &self.baseline else {
            return Default::default();
        };
        let leader = self.best().and_then(|(record, _)| record.build_s);
        (
            leader
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .unwrap_or(baseline.duration()),
            *wall,
        )
    }

    pub fn note_baseline_build(&mut self, build: &Build) {
        self.rebuild = Some(build.duration().min(self.rebuild.unwrap_or(Duration::MAX)));
    }

    pub fn costs_to_finish(&self) -> Costs {
        let Some((baseline, wall)) = &self.baseline else {
            return Default::default();
        };
        let leaders = self.leaders.iter().map(|(_, build)| build);
        let slowest = leaders
            .chain([baseline])
            .map(Build::duration)
            .max()
            .unwrap_or_default();
        let one_look = *wall * ((FINALISTS + 1) * (LOOKS[0] + 2)) as u32;
        let (in_hand, again) = match self.shares_builds() {
            true => (slowest, Duration::ZERO),
            // A worker whose build is cut short has to start anew, so there is more room for those.
            false => (
                4 * slowest,
                slowest.min(REBUILD_FACTOR * self.rebuild.unwrap_or(slowest)),
            ),
        };
        Costs {
            one_look,
            in_hand,
            again: again * FINALISTS as u32,
        }
    }

    /// A time stamp later than every record's, even where the clock has been set back.
    pub fn now(&self) -> Timestamp {
        let next = self
            .records
            .last()
            .map_or(0, |last| last.at.as_microsecond() + 1);
        Timestamp::from_microsecond(Timestamp::now().as_microsecond().max(next))
            .unwrap_or_else(|_| Timestamp::now())
    }
}

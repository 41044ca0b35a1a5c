//! Numbers that describe a program, for predicting its flags. They come from the baseline's own
//! binary and its first run, so they cost no build and no run, and suit any build system.
//! `docs/features.md` lists them. Whatever cannot be had is left out, and never fails a run.

mod aarch64;
mod code;
mod instruction;
mod loops;
mod run;
mod x86;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::process::Finished;
use crate::store::Record;
use crate::value::{Name, Named, Value};
use run::Counters;

/// What the keys of features start with, in a record.
const PREFIX: &str = "feature.";

/// A record's features, without the prefix.
pub fn stored(record: &Record) -> Named<f64> {
    let details = record.dimensions.details.iter();
    details
        .filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?.into(), value.as_f64()?)))
        .collect()
}

/// A workload's latest features, from its records in time order. The baseline's time and size
/// stand in for them in older records and in other tools' results.
pub fn of_workload<'a>(records: impl Iterator<Item = &'a Record>) -> Named<f64> {
    let baselines = records.filter(|record| record.baseline && record.time_s.is_some());
    let Some(record) = baselines.max_by_key(|record| !stored(record).is_empty()) else {
        return Vec::new();
    };
    let stand_ins = [
        ("run_time_s", record.time_s),
        (
            "binary_bytes",
            record.binary_bytes.map(|bytes| bytes as f64),
        ),
    ];
    match stored(record) {
        features if !features.is_empty() => features,
        _ => stand_ins
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect(),
    }
}

/// What a feature counts, and in which unit. `None` for other tools' features.
pub fn meaning(name: &str) -> Option<String> {
    let mut plain = code::MEANINGS.iter().chain(&run::MEANINGS);
    let plain = plain.find(|(known, _)| *known == name);
    (plain.map(|(_, meaning)| meaning.to_string())).or_else(|| code::meaning_of_share(name))
}

/// Watches the first run of each workload, which is its baseline's.
pub struct Observer {
    workloads: Vec<Mutex<Seen>>,
    /// The files that were read last, and their features. Workloads mostly share a build.
    code: Mutex<(Stamped, Named)>,
}

enum Seen {
    Nothing,
    Features(Named),
    Stored,
}

/// A first run that is under way.
pub struct Watch<'a> {
    observer: &'a Observer,
    workload: usize,
    counters: Counters,
}

/// Files, each with when it was written.
type Stamped = Vec<(PathBuf, Option<std::time::SystemTime>)>;

/// Where to look for the program that a command runs.
pub struct Places<'a> {
    pub command: &'a str,
    pub exe: &'a Path,
    /// The folder that is private to the build.
    pub build: &'a Path,
    /// Where the command runs.
    pub folder: &'a Path,
}

impl Observer {
    pub fn new(workloads: usize) -> Self {
        Observer {
            workloads: (0..workloads).map(|_| Mutex::new(Seen::Nothing)).collect(),
            code: Mutex::default(),
        }
    }

    /// To be called by the thread that starts the run, just before. `None` after the first run.
    pub fn watch(&self, workload: usize) -> Option<Watch<'_>> {
        matches!(*self.workloads[workload].lock(), Seen::Nothing).then(|| Watch {
            observer: self,
            workload,
            counters: Counters::of_children(),
        })
    }

    /// Empty before the first run, and once they are stored.
    pub fn seen(&self, workload: usize) -> Named<f64> {
        match &*self.workloads[workload].lock() {
            Seen::Features(features) => features
                .iter()
                .filter_map(|(name, value)| Some((*name, value.as_f64()?)))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Gives the features to the workload's first record of the baseline.
    pub fn annotate(&self, workload: usize, record: &mut Record) {
        let mut seen = self.workloads[workload].lock();
        if let (Seen::Features(features), true) = (&*seen, record.baseline) {
            let keyed = |(name, value): &(Name, Value)| (format!("{PREFIX}{name}").into(), *value);
            record.dimensions.details = Named::from_iter(features.iter().map(keyed)).into();
            *seen = Seen::Stored;
        }
    }
}

impl Watch<'_> {
    pub fn finish(self, finished: &Finished, time_s: f64, places: &Places) {
        let of_run = run::features(finished, time_s, self.counters);
        let (files, mut code) = (code::files(places), self.observer.code.lock());
        // A build in place gives every dataset's program the same path.
        let written = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let stamped = Vec::from_iter(files.iter().map(|path| (path.clone(), written(path))));
        if code.0 != stamped {
            *code = (stamped, code::features(&files));
        }
        let features = [&code.1[..], &of_run].concat();
        *self.observer.workloads[self.workload].lock() = Seen::Features(features);
    }
}

/// Rounded to three decimals. Nothing is 0% of nothing.
fn percent(part: f64, whole: f64) -> Value {
    let share = if whole > 0.0 { part / whole } else { 0.0 };
    Value::Float((share * 1e5).round() / 1e3)
}

//! The result files of kernel tuners: Kernel Tuner's cache, T4, and CLTune's and CLBlast's JSON.

mod cltune;
mod document;
pub mod kernel_tuner;
mod measured;
pub mod t4;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;

pub use measured::Measured;

use super::text::{Uses, number};
use super::{Found, Unreadable};
use crate::analysis::units::counted;
use crate::store::{FORMAT, Record, Statistic, Status};
use crate::value::{Name, Value};
use document::{Document, Object, Problem};

fn json_stem(name: &str) -> Option<&str> {
    [".json", ".json.gz"].into_iter().find_map(|ending| {
        let (stem, own) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        own.eq_ignore_ascii_case(ending).then_some(stem)
    })
}

/// A file that the user named only has to be JSON, so that its flaws are reported.
pub(super) fn claims(path: &Path, named: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_json = json_stem(&name).is_some();
    // A CK repository has thousands of JSON files, none of them ours.
    if !named && (!is_json || name.starts_with("ckp-")) {
        return false;
    }
    let start = document::start(path).unwrap_or_default();
    let has = |key: &str| start.contains(&format!("\"{key}\""));
    named && (is_json || start.trim_start().starts_with('{'))
        || has("tune_params_keys")
        || has("cache") && has("compile_time")
        || has("results") && (has("configuration") && has("times") || has(cltune::MARK))
}

pub(super) fn read(paths: &[PathBuf], found: &mut Found) {
    let mut uses = Uses::default();
    let named = paths.iter().map(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (path, uses.experiment(json_stem(&name).unwrap_or(&name)))
    });
    let read: Vec<_> = (Vec::from_iter(named).into_par_iter())
        .map(|(path, experiment)| (path, read_file(path, experiment)))
        .collect();
    for (path, outcome) in read {
        match outcome {
            Ok((records, flaws)) => {
                found.records.extend(records);
                let flaws = flaws
                    .iter()
                    .map(|flaw| format!("{}: {flaw}", path.display()));
                found.unreadable.extend(flaws);
            }
            Err(problem) => found.skip(Unreadable::new(path, problem)),
        }
    }
}

pub(super) fn fingerprint(experiment: Name) -> Name {
    format!("imported:{experiment}").into()
}

/// Gives the records, and what was wrong with the rest.
fn read_file(path: &Path, experiment: Name) -> Result<(Vec<Record>, Vec<String>), Problem> {
    let document = Document::open(path)?;
    let stamp = Record {
        format: FORMAT,
        run: experiment,
        experiment,
        program: experiment,
        fingerprint: fingerprint(experiment),
        ..Record::default()
    };
    let convert: Box<dyn Fn(Object) -> Result<Record, Problem>> = match document.list {
        kernel_tuner::LIST => Box::new(kernel_tuner::reader(&document.header, stamp)?),
        _ if document.header.contains_key(cltune::MARK) => {
            Box::new(cltune::reader(&document.header, stamp))
        }
        _ => Box::new(t4::reader(&document.header, stamp)?),
    };
    let (mut records, mut skipped) = (Vec::new(), Vec::new());
    let read = document.each_entry(|entry| {
        let number = records.len() + skipped.len() + 1;
        let id = format!("{experiment}:{number}").into();
        let record = match entry {
            Json::Object(entry) => convert(entry),
            _ => Err(Problem::NoObject),
        };
        match record {
            Ok(record) => records.push(Record { id, ..record }),
            Err(problem) => skipped.push(format!("result {number}: {problem}")),
        }
    });
    // These tuners have no baseline. As in a spec, the first configuration stands in.
    let mut kernels = HashSet::new();
    for record in records.iter_mut().filter(|record| record.time_s.is_some()) {
        record.baseline = kernels.insert(record.program);
    }
    if records.is_empty() && skipped.is_empty() {
        return Err(read.err().map_or(Problem::Empty, Problem::from));
    }
    let count = counted(records.len(), "result");
    let cut_off = match read {
        Err(error) => Some(format!("it cannot be read past {count}: {error}")),
        Ok(()) => document
            .cut_off
            .then(|| format!("it is cut off after {count}")),
    };
    let skipped = (skipped.first()).map(|first| {
        format!(
            "skipped {}, such as {first}",
            counted(skipped.len(), "result")
        )
    });
    Ok((records, cut_off.into_iter().chain(skipped).collect()))
}

/// A list or a null stays as its text.
fn value(json: &Json) -> Value {
    Value::deserialize(json).unwrap_or_else(|_| json.to_string().as_str().into())
}

/// KTT writes numbers as strings, and so does CLBlast.
fn parameter(json: &Json) -> Value {
    let number = json.as_str().and_then(|text| text.parse().ok());
    number.map_or_else(|| value(json), |number| value(&Json::Number(number)))
}

fn name(json: &Json) -> Option<Name> {
    json.as_str()
        .filter(|text| !text.is_empty())
        .map(Name::from)
}

fn numbers(json: Option<&Json>, seconds_per: f64) -> Vec<f64> {
    let items = json.and_then(Json::as_array).into_iter().flatten();
    (items.filter_map(number).map(|n| n * seconds_per)).collect()
}

impl Record {
    fn with_timestamp(mut self, text: Option<&Json>) -> Self {
        let text = text.and_then(Json::as_str).unwrap_or_default();
        self.at = text.replace(" UTC", "Z").parse().unwrap_or_default();
        self
    }

    fn with_failure(mut self, status: Status, message: &str) -> Self {
        (self.status, self.message) = (status, Some(message.into()));
        self
    }

    /// The stated time counts. The samples are kept where a statistic of them gives it.
    fn with_times(mut self, stated_s: Option<f64>, samples_s: Vec<f64>) -> Self {
        let stated_s = stated_s.or(Statistic::Mean.of(&samples_s));
        let Some(stated_s) = stated_s.filter(|time| *time > 0.0 && time.is_finite()) else {
            return self.with_failure(Status::Invalid, "no time was recorded");
        };
        let gives_it = |statistic: &Statistic| {
            (statistic.of(&samples_s)).is_some_and(|time| (time / stated_s - 1.0).abs() < 1e-6)
        };
        let statistics = [Statistic::Mean, Statistic::Minimum, Statistic::Median];
        (self.statistic, self.times_s) = match statistics.into_iter().find(gives_it) {
            Some(statistic) => (statistic, samples_s),
            None => (Statistic::Mean, vec![stated_s]),
        };
        self.time_s = Statistic::Minimum.of(&self.times_s);
        self
    }
}

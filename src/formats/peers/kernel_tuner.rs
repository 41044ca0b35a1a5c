//! Kernel Tuner's cache file. Its times are in milliseconds.

use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::document::{Object, Problem};
use super::{Measured, name, numbers, value};
use crate::formats::text::number;
use crate::store::{Record, Status};
use crate::value::{Name, Named, Value};

pub(super) const LIST: &str = "cache";

const SECONDS_PER_MS: f64 = 1e-3;

/// The inputs that a `problem_size` becomes.
const PROBLEM_SIZE: [&str; 3] = ["problem_size_x", "problem_size_y", "problem_size_z"];

/// Any other failure is written as a runtime failure.
const FAILURES: [(&str, Status); 4] = [
    ("CompilationFailedConfig", Status::BuildFailed),
    ("InvalidConfig", Status::Invalid),
    (RUNTIME_FAILURE, Status::Crashed),
    ("ErrorConfig", Status::Invalid),
];
const RUNTIME_FAILURE: &str = "RuntimeFailedConfig";

/// Every other number in an entry that is no parameter is a metric.
const DURATIONS: [&str; 6] = [
    "time",
    "compile_time",
    "verification_time",
    "benchmark_time",
    "strategy_time",
    "framework_time",
];

pub(super) fn reader(
    header: &Object,
    mut stamp: Record,
) -> Result<impl Fn(Object) -> Result<Record, Problem> + use<>, Problem> {
    let key = |key: &str| header.get(key).unwrap_or(&Json::Null);
    let names = Vec::<Name>::deserialize(key("tune_params_keys"))
        .map_err(|_| Problem::Missing("tune_params_keys".to_owned()))?;
    let sizes = key("problem_size");
    let sizes = sizes
        .as_array()
        .map_or(std::slice::from_ref(sizes), |all| all);
    let inputs = PROBLEM_SIZE.into_iter().zip(sizes);
    let inputs = inputs.filter(|(_, size)| !size.is_null() && *size != "callable");
    stamp.dimensions.inputs =
        Vec::from_iter(inputs.map(|(axis, n)| (axis.into(), value(n)))).into();
    let sizes = stamp.dimensions.inputs.iter().map(|(_, n)| n.to_string());
    stamp.dataset = Vec::from_iter(sizes).join("x").into();
    stamp.program = name(key("kernel_name")).unwrap_or(stamp.program);
    stamp.device = name(key("device_name"));
    Ok(move |entry: Object| record(&entry, &names, stamp.clone()))
}

fn record(entry: &Object, names: &[Name], mut record: Record) -> Result<Record, Problem> {
    let param = |name: &Name| match entry.get(name.as_str()) {
        Some(json) => Ok((*name, value(json))),
        None => Err(Problem::Missing(name.to_string())),
    };
    let seconds = |key| Some(number(entry.get(key)?)? * SECONDS_PER_MS);
    record.dimensions.params = names.iter().map(param).collect::<Result<_, _>>()?;
    record.build_s = seconds("compile_time");
    record = record.with_timestamp(entry.get("timestamp"));
    let mut failures = FAILURES.into_iter();
    if let Some((word, status)) = failures.find(|(word, _)| entry.values().any(|v| v == word)) {
        return Ok(record.with_failure(status, word));
    }
    record.dimensions.metrics = (entry.iter())
        .filter(|(key, _)| !DURATIONS.contains(&key.as_str()) && !names.iter().any(|n| n == *key))
        .filter_map(|(key, number)| Some((key.as_str().into(), number.as_f64()?)))
        .collect();
    Ok(record.with_times(seconds("time"), numbers(entry.get("times"), SECONDS_PER_MS)))
}

/// Kernel Tuner needs `cache` last, and takes a file as whole only if it ends as this one does.
pub fn write(measured: &Measured, out: &mut dyn Write) -> io::Result<()> {
    let none = Record::default();
    let first = measured.records.first().copied().unwrap_or(&none);
    let inputs = &first.dimensions.inputs;
    let sizes = inputs
        .iter()
        .filter(|(name, _)| PROBLEM_SIZE.contains(&name.as_str()));
    let sizes: Vec<Value> = sizes.map(|(_, size)| *size).collect();
    let header = [
        Some(("device_name", json!(first.device.unwrap_or(first.cpu)))),
        Some(("kernel_name", json!(first.program))),
        // Without it, Kernel Tuner accepts any size.
        (!sizes.is_empty()).then(|| ("problem_size", json!(sizes))),
        Some((
            "tune_params_keys",
            json!(Vec::from_iter(measured.parameters.keys())),
        )),
        Some(("tune_params", json!(measured.parameters))),
        Some(("objective", json!("time"))),
    ];
    writeln!(out, "{{")?;
    for (key, json) in header.into_iter().flatten() {
        writeln!(out, "\"{key}\": {json},")?;
    }
    write!(out, "\"{LIST}\": {{")?;
    for (at, (choices, record)) in measured.rows().enumerate() {
        let key: Vec<String> = choices.iter().map(|(_, value)| as_python(*value)).collect();
        let comma = if at == 0 { "" } else { "," };
        write!(out, "{comma}\n{}: ", json!(key.join(",")))?;
        serde_json::to_writer(&mut *out, &entry(&choices, record))?;
    }
    write!(out, "}}\n}}")
}

fn entry(choices: &Named, record: &Record) -> IndexMap<&'static str, Json, RandomState> {
    let ms = |seconds: f64| seconds / SECONDS_PER_MS;
    let durations = [
        ("compile_time", ms(record.build_s.unwrap_or(0.0))),
        ("verification_time", 0.0),
        (
            "benchmark_time",
            ms(record.times_s.iter().fold(0.0, |sum, time| sum + time)),
        ),
        ("strategy_time", 0.0),
        ("framework_time", 0.0),
    ];
    let mut entry = IndexMap::with_capacity_and_hasher(32, RandomState::default());
    entry.extend(durations.map(|(key, time)| (key, json!(time))));
    entry.insert("timestamp", json!(record.at));
    entry.extend(
        (record.dimensions.metrics.iter()).map(|(name, number)| (name.as_str(), json!(number))),
    );
    entry.extend(
        choices
            .iter()
            .map(|(name, value)| (name.as_str(), json!(value))),
    );
    if let Some(time) = record.typical_s() {
        entry.insert("time", json!(ms(time)));
        entry.insert("times", record.times_s.iter().copied().map(ms).collect());
    } else {
        let known = FAILURES
            .into_iter()
            .find(|(_, status)| *status == record.status);
        entry.insert(
            "time",
            json!(known.map_or(RUNTIME_FAILURE, |(word, _)| word)),
        );
    }
    entry
}

/// What Python's `str` gives.
fn as_python(value: Value) -> String {
    let text = value.to_string();
    match (value, text.split_once('e')) {
        (Value::Bool(true), _) => "True".to_owned(),
        (Value::Bool(false), _) => "False".to_owned(),
        (Value::Float(_), Some((digits, power))) => {
            format!("{digits}e{:+03}", power.parse::<i32>().unwrap_or_default())
        }
        _ => text,
    }
}

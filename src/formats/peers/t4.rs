//! T4, the results format that Kernel Tuner, KTT and the benchmark hub share.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::document::{Object, Problem};
use super::{Measured, name, numbers, value};
use crate::store::{Record, Status};
use crate::value::{Name, Named, Value};

pub(super) const LIST: &str = "results";

const INVALIDITIES: [(&str, Status); 6] = [
    ("correct", Status::Ok),
    ("compile", Status::BuildFailed),
    ("runtime", Status::Crashed),
    ("timeout", Status::Timeout),
    ("correctness", Status::WrongOutput),
    ("constraints", Status::Invalid),
];

fn seconds_per(unit: &str) -> Result<f64, Problem> {
    match unit.to_lowercase().as_str() {
        "s" | "seconds" => Ok(1.0),
        // The benchmark hub spells it with one l.
        "ms" | "milliseconds" | "miliseconds" => Ok(1e-3),
        "us" | "µs" | "microseconds" => Ok(1e-6),
        "ns" | "nanoseconds" => Ok(1e-9),
        _ => Err(Problem::Unknown("time unit", unit.to_owned())),
    }
}

pub(super) fn reader(
    header: &Object,
    mut stamp: Record,
) -> Result<impl Fn(Object) -> Result<Record, Problem> + use<>, Problem> {
    let metadata = header.get("metadata").unwrap_or(&Json::Null);
    let unit = seconds_per(metadata["timeunit"].as_str().unwrap_or("ms"))?;
    stamp.program = name(&metadata["kernel"]).unwrap_or(stamp.program);
    stamp.device = name(&metadata["device"]);
    stamp.dataset = name(&metadata["dataset"]).unwrap_or_default();
    Ok(move |entry: Object| record(&entry.into(), unit, stamp.clone()))
}

/// KTT writes numbers as strings.
fn parameter(json: &Json) -> Value {
    let number = json.as_str().and_then(|text| text.parse().ok());
    number.map_or_else(|| value(json), |number| value(&Json::Number(number)))
}

fn record(entry: &Json, unit: f64, mut record: Record) -> Result<Record, Problem> {
    let missing = |key: &str| Problem::Missing(key.to_owned());
    let configuration = entry["configuration"].as_object();
    let invalidity = entry["invalidity"].as_str();
    let (word, times) = (
        invalidity.ok_or_else(|| missing("invalidity"))?,
        &entry["times"],
    );
    record.dimensions.params = (configuration
        .ok_or_else(|| missing("configuration"))?
        .iter())
    .map(|(name, json)| (name.as_str().into(), parameter(json)))
    .collect();
    let build = (times["compilation_time"].as_f64()).or(times["compilation"].as_f64());
    record.build_s = build.map(|time| time * unit);
    record = record.with_timestamp(entry.get("timestamp"));
    match INVALIDITIES.into_iter().find(|(known, _)| *known == word) {
        Some((_, Status::Ok)) => {}
        Some((_, status)) => return Ok(record.with_failure(status, word)),
        None => return Err(Problem::Unknown("invalidity", word.to_owned())),
    }
    let mut time_s = None;
    for measurement in entry["measurements"].as_array().into_iter().flatten() {
        match (name(&measurement["name"]), measurement["value"].as_f64()) {
            (Some(metric), Some(time)) if metric.eq_ignore_ascii_case("time") => {
                let own_unit = name(&measurement["unit"]);
                time_s = Some(time * own_unit.map_or(Ok(unit), |own| seconds_per(&own))?);
            }
            (Some(metric), Some(number)) => record.dimensions.metrics.push((metric, number)),
            _ => {}
        }
    }
    Ok(record.with_times(time_s, numbers(times.get("runtimes"), unit)))
}

pub fn write(measured: &Measured, out: &mut dyn Write) -> io::Result<()> {
    let mut metadata = json!({ "timeunit": "milliseconds" });
    if let Some((_, first)) = measured.rows.first() {
        metadata["kernel"] = json!(first.program);
        metadata["device"] = json!(first.device.unwrap_or(first.cpu));
        metadata["dataset"] = json!(first.dataset);
    }
    write!(
        out,
        "{{\n\"schema_version\": \"1.0.0\",\n\"metadata\": {metadata},\n\"{LIST}\": ["
    )?;
    for (at, (choices, record)) in measured.rows.iter().enumerate() {
        let comma = if at == 0 { "" } else { "," };
        write!(out, "{comma}\n{}", result(choices, record))?;
    }
    writeln!(out, "\n]\n}}")
}

fn result(choices: &Named, record: &Record) -> Json {
    let ms = |seconds: f64| seconds * 1e3;
    let known = INVALIDITIES
        .into_iter()
        .find(|(_, status)| *status == record.status);
    let time = (record.typical_s()).map(|time| (Name::from("time"), ms(time), "ms"));
    let metrics = (record.dimensions.metrics.iter()).map(|(name, number)| (*name, *number, ""));
    let measurements = (time.into_iter().chain(metrics))
        .map(|(name, value, unit)| json!({ "name": name, "value": value, "unit": unit }));
    let configuration = choices
        .iter()
        .map(|(name, value)| (name.to_string(), json!(value)));
    json!({
        "timestamp": record.at,
        "configuration": Object::from_iter(configuration),
        "times": {
            "compilation_time": ms(record.build_s.unwrap_or(0.0)),
            "runtimes": Vec::from_iter(record.times_s.iter().copied().map(ms)),
        },
        // What is left is a run that was cut off for being slow.
        "invalidity": known.map_or("timeout", |(word, _)| word),
        "correctness": u8::from(record.status == Status::Ok),
        "measurements": Vec::from_iter(measurements),
        "objectives": ["time"],
    })
}

//! T4, the results format that Kernel Tuner, KTT and the benchmark hub share.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::document::{Object, Problem};
use super::{Measured, name, numbers, parameter};
use crate::formats::text::{as_object, number};
use crate::store::{Record, Status};
use crate::value::Named;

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
    let build = number(&times["compilation_time"]).or(number(&times["compilation"]));
    record.build_s = build.map(|time| time * unit);
    record = record.with_timestamp(entry.get("timestamp"));
    match INVALIDITIES
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(word.trim()))
    {
        Some((_, Status::Ok)) => {}
        Some((_, status)) => return Ok(record.with_failure(status, word)),
        None => return Err(Problem::Unknown("invalidity", word.to_owned())),
    }
    let mut time_s = None;
    for measurement in entry["measurements"].as_array().into_iter().flatten() {
        match (name(&measurement["name"]), number(&measurement["value"])) {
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
    if let Some(first) = measured.records.first() {
        metadata["kernel"] = json!(first.program);
        metadata["device"] = json!(first.device.unwrap_or(first.cpu));
        metadata["dataset"] = json!(first.dataset);
    }
    write!(
        out,
        "{{\n\"schema_version\": \"1.0.0\",\n\"metadata\": {metadata},\n\"{LIST}\": ["
    )?;
    for (at, (choices, record)) in measured.rows().enumerate() {
        let comma = if at == 0 { "" } else { "," };
        writeln!(out, "{comma}")?;
        serde_json::to_writer(&mut *out, &Written::of(choices, record))?;
    }
    writeln!(out, "\n]\n}}")
}

#[derive(Serialize)]
struct Written {
    timestamp: Timestamp,
    #[serde(serialize_with = "as_object")]
    configuration: Named,
    times: Times,
    invalidity: &'static str,
    correctness: u8,
    measurements: Vec<Measurement>,
    objectives: [&'static str; 1],
}

#[derive(Serialize)]
struct Times {
    compilation_time: f64,
    runtimes: Vec<f64>,
}

#[derive(Serialize)]
struct Measurement {
    name: &'static str,
    value: f64,
    unit: &'static str,
}

impl Written {
    fn of(configuration: Named, record: &Record) -> Self {
        let ms = |seconds: f64| seconds * 1e3;
        let known = INVALIDITIES
            .into_iter()
            .find(|(_, status)| *status == record.status);
        let time = (record.typical_s()).map(|time| ("time", ms(time), "ms"));
        let metrics =
            (record.dimensions.metrics.iter()).map(|(name, number)| (name.as_str(), *number, ""));
        let measurements = time.into_iter().chain(metrics);
        Written {
            timestamp: record.at,
            configuration,
            times: Times {
                compilation_time: ms(record.build_s.unwrap_or(0.0)),
                runtimes: record.times_s.iter().copied().map(ms).collect(),
            },
            // What is left is a run that was cut off for being slow.
            invalidity: known.map_or("timeout", |(word, _)| word),
            correctness: u8::from(record.status == Status::Ok),
            measurements: measurements
                .map(|(name, value, unit)| Measurement { name, value, unit })
                .collect(),
            objectives: [record.objective.map_or("time", |it| it.name.as_str())],
        }
    }
}

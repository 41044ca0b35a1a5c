//! CLTune's results and search log, and CLBlast's tuner output, which grew out of them.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::rc::Rc;

use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json, json};

use super::single::{Output, Unfit};
use super::text::as_object;
use crate::analysis::{Reaction, Workload};
use crate::store::Record;
use crate::value::{Name, Named, Value, label};

const PRECISION: &str = "PRECISION";

/// One configuration, as these tools see it.
#[derive(Clone, Copy)]
struct Row<'a> {
    reaction: &'a Reaction<'a>,
    kernel: Name,
}

/// A header, and then the rows that have a time.
#[derive(Serialize)]
struct Document<'r, 'a> {
    #[serde(flatten)]
    header: &'r Json,
    results: Results<'r, 'a>,
}

/// With CLBlast's precision, which is then the last parameter.
struct Results<'r, 'a>(&'r [Row<'a>], Option<u64>);

#[derive(Serialize)]
struct Timed {
    kernel: Name,
    time: f64,
    #[serde(serialize_with = "as_object")]
    parameters: Named<u64>,
}

fn stated(record: &Record, key: &str) -> Option<Value> {
    let mut details = record.dimensions.details.iter();
    details
        .find(|(name, _)| *name == key)
        .map(|(_, value)| *value)
}

fn detail(record: &Record, key: &str) -> Option<String> {
    stated(record, key).map(|value| value.to_string())
}

fn whole(value: Value) -> Option<u64> {
    u64::try_from(value.as_i64()?).ok()
}

/// In the order of the search.
fn rows<'a>(workload: &'a Workload<'a>) -> Result<Vec<Row<'a>>, Unfit> {
    let mut rows = Vec::new();
    for reaction in &workload.reactions {
        let kernel = match stated(reaction.record, "kernel.name") {
            Some(Value::Text(name)) => name,
            _ => reaction.record.program,
        };
        let row = Row { reaction, kernel };
        if reaction.record.flags != workload.reactions[0].record.flags {
            return Err(Unfit::Flags);
        }
        if let Some((name, value)) = row.values().find(|(_, value)| whole(*value).is_none()) {
            return Err(Unfit::Parameter(name, value));
        }
        rows.push(row);
    }
    let has_a_time = rows.iter().any(|row| row.milliseconds().is_some());
    has_a_time.then_some(rows).ok_or(Unfit::Empty)
}

impl Row<'_> {
    /// A parameter that picks the kernel is told by the kernel's name.
    fn values(self) -> impl Iterator<Item = (Name, Value)> {
        let params = self.reaction.record.dimensions.params.iter().copied();
        params.filter(move |(_, value)| *value != Value::Text(self.kernel))
    }

    fn parameters(self) -> impl Iterator<Item = (Name, u64)> {
        self.values()
            .filter_map(|(name, value)| Some((name, whole(value)?)))
    }

    fn milliseconds(self) -> Option<f64> {
        Some(self.reaction.time_s()? * 1e3)
    }

    fn precision(self) -> u64 {
        let tuned = self
            .values()
            .find(|(name, _)| *name == PRECISION)
            .map(|(_, bits)| bits);
        let bits = tuned.or_else(|| stated(self.reaction.record, "kernel.precision"));
        bits.and_then(whole).unwrap_or(32)
    }

    fn by_values(self, other: Self) -> Ordering {
        let values = |row: Self| row.parameters().map(|(_, value)| value);
        (self.kernel.cmp(&other.kernel)).then_with(|| values(self).cmp(values(other)))
    }
}

impl Serialize for Results<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().filter_map(|row| {
            let others = row
                .parameters()
                .filter(|(name, _)| self.1.is_none() || *name != PRECISION);
            Some(Timed {
                kernel: row.kernel,
                time: (row.milliseconds()? * 1e3).round() / 1e3,
                parameters: others
                    .chain(self.1.map(|bits| (PRECISION.into(), bits)))
                    .collect(),
            })
        }))
    }
}

fn write_json(header: &Json, results: Results, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Document { header, results })?;
    writeln!(out)
}

fn device(record: &Record) -> Map<String, Json> {
    let known = |key| detail(record, key).unwrap_or_default();
    let pairs = [
        ("device", record.device.unwrap_or(record.cpu).to_string()),
        ("platform_version", known("device.driver")),
        ("device_vendor", known("device.vendor")),
        (
            "device_type",
            detail(record, "device.type").unwrap_or_else(|| {
                if record.device.is_some() {
                    "GPU"
                } else {
                    "CPU"
                }
                .to_owned()
            }),
        ),
        ("device_core_clock", known("device.clock_mhz")),
        ("device_compute_units", known("device.compute_units")),
        ("device_extra_info", known("device.architecture")),
    ];
    pairs
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.into()))
        .collect()
}

pub fn cltune<'a>(workload: &'a Workload<'a>) -> Result<Vec<Output<'a>>, Unfit> {
    let rows = rows(workload)?;
    let mut order = Vec::from_iter(0..rows.len());
    order.par_sort_by(|a, b| rows[*a].by_values(rows[*b]));
    let first = rows[0].reaction.record;
    let inputs = (first.dimensions.inputs.iter())
        .map(|(name, value)| (name.to_string(), value.to_string().into()));
    let header = Json::Object(inputs.chain(device(first)).collect());
    let shared = Rc::new((rows, order));
    let [table, json, log] = [shared.clone(), shared.clone(), shared];
    Ok(vec![
        Output::new("csv", move |out| write_table(&table.0, &table.1, out)),
        Output::new("json", move |out| {
            write_json(&header, Results(&json.0, None), out)
        }),
        Output::new("log", move |out| write_log(&log.0, &log.1, out)),
    ])
}

/// `order` has the rows' positions, by kernel and values.
fn write_table(rows: &[Row], order: &[usize], out: &mut dyn Write) -> io::Result<()> {
    // The format has no quoting, and a spreadsheet runs a cell that starts with a sign.
    let plain = |name: &str| {
        name.replace(
            |c: char| !c.is_alphanumeric() && !"_<>:,. ".contains(c),
            "_",
        )
    };
    for group in order.chunk_by(|a, b| rows[*a].kernel == rows[*b].kernel) {
        let (first, kernel) = (rows[group[0]], plain(&rows[group[0]].kernel));
        let names = String::from_iter(first.parameters().map(|(name, _)| plain(&name) + ";"));
        writeln!(out, "name;time;threads;{names}")?;
        for row in group.iter().map(|at| rows[*at]) {
            let Some(time) = row.milliseconds() else {
                continue;
            };
            let threads = stated(row.reaction.record, "kernel.threads").and_then(whole);
            write!(out, "{kernel};{time:.2};{};", threads.unwrap_or(0))?;
            row.parameters()
                .try_for_each(|(_, value)| write!(out, "{value};"))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

fn write_log(rows: &[Row], order: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let mut indices = vec![0; rows.len()];
    (0..)
        .zip(order)
        .for_each(|(index, at)| indices[*at] = index);
    writeln!(out, "step;index;time")?;
    for (step, (row, index)) in rows.iter().zip(indices).enumerate() {
        let time = row.milliseconds().unwrap_or(f32::MAX.into());
        writeln!(out, "{step};{index};{time:.3}")?;
    }
    Ok(())
}

pub fn clblast<'a>(workload: &'a Workload<'a>) -> Result<Output<'a>, Unfit> {
    let mut rows = rows(workload)?;
    rows.retain(|row| row.milliseconds().is_some());
    let precision = rows[0].precision();
    if rows
        .iter()
        .any(|row| row.kernel != rows[0].kernel || row.precision() != precision)
    {
        return Err(Unfit::Mixed);
    }
    let (record, _, best_s) = workload.best().ok_or(Unfit::Empty)?;
    let device = device(record);
    let vendor = detail(record, "device.vendor").unwrap_or_default();
    let short = [
        ("NVIDIA", "NVIDIA"),
        ("Intel", "Intel"),
        ("AMD", "AMD"),
        ("Advanced Micro", "AMD"),
    ];
    let family = detail(record, "kernel.family").unwrap_or(record.experiment.to_string());
    let mut json = json!({
        "kernel_family": family,
        "precision": precision.to_string(),
        "best_kernel": rows[0].kernel,
        "best_time": format!("{:.2}", best_s * 1e3),
        "best_parameters": label(&record.dimensions.params),
        "clblast_device_type": device["device_type"],
        "clblast_device_vendor": short.iter().find(|(part, _)| vendor.contains(part)).map_or(vendor.as_str(), |(_, short)| short),
        "clblast_device_architecture": device["device_extra_info"],
        "clblast_device_name": device["device"].as_str().unwrap_or_default().chars().take(50).collect::<String>(),
        "platform_vendor": vendor,
    });
    for (name, value) in record.dimensions.inputs.iter() {
        // The database's script knows these two only with two decimals.
        let scalar = value
            .as_f64()
            .filter(|_| ["alpha", "beta"].contains(&&*name.to_lowercase()));
        let short = scalar
            .map(|it| format!("{it:.2}"))
            .filter(|it| it.parse().ok() == scalar);
        json[format!("arg_{}", name.to_lowercase())] = short.unwrap_or(value.to_string()).into();
    }
    device
        .into_iter()
        .for_each(|(key, value)| json[key] = value);
    Ok(Output {
        stem: Some(format!("clblast_{family}_{precision}")),
        ..Output::new("json", move |out| {
            write_json(&json, Results(&rows, Some(precision)), out)
        })
    })
}

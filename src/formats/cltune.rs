//! CLTune's results and search log, and CLBlast's tuner output, which grew out of them.

use std::fmt::Write;

use serde_json::{Map, Value as Json, json};

use crate::analysis::Workload;
use crate::store::Record;
use crate::value::{Name, Value, label};

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("this format holds whole numbers from 0 up, and {0} is {1}")]
    Parameter(Name, Value),
    #[error("this format holds parameters, and these results differ in their flags")]
    Flags,
    #[error("no configuration has a time")]
    Empty,
    #[error("CLBlast takes one kernel and one PRECISION a file, and these results have several")]
    Mixed,
}

/// One configuration, as these tools see it.
struct Row<'a> {
    record: &'a Record,
    kernel: String,
    parameters: Vec<(Name, u64)>,
    milliseconds: Option<f64>,
}

fn detail(record: &Record, key: &str) -> Option<String> {
    record
        .dimensions
        .details
        .iter()
        .find(|(name, _)| *name == key)
        .map(|(_, value)| value.to_string())
}

/// In the order of the search.
fn rows<'a>(workload: &Workload<'a>) -> Result<Vec<Row<'a>>, Unfit> {
    if workload
        .reactions
        .windows(2)
        .any(|pair| pair[0].record.flags != pair[1].record.flags)
    {
        return Err(Unfit::Flags);
    }
    let row = |reaction: &crate::analysis::Reaction<'a>| {
        let record = reaction.record;
        let kernel = detail(record, "kernel.name").unwrap_or_else(|| record.program.to_string());
        // A parameter that picks the kernel is told by the kernel's name.
        let others = record
            .dimensions
            .params
            .iter()
            .filter(|(_, value)| *value != kernel.as_str().into());
        let whole = |&(name, value): &(Name, Value)| {
            let whole = value.as_i64().and_then(|whole| u64::try_from(whole).ok());
            whole
                .map(|whole| (name, whole))
                .ok_or(Unfit::Parameter(name, value))
        };
        let parameters = others.map(whole).collect::<Result<_, _>>()?;
        Ok(Row {
            record,
            kernel,
            parameters,
            milliseconds: reaction.time_s().map(|seconds| seconds * 1e3),
        })
    };
    let rows: Vec<Row> = workload
        .reactions
        .iter()
        .map(row)
        .collect::<Result<_, _>>()?;
    if rows.iter().any(|row| row.milliseconds.is_some()) {
        Ok(rows)
    } else {
        Err(Unfit::Empty)
    }
}

impl Row<'_> {
    fn result(&self) -> Option<Json> {
        let parameters: Map<String, Json> = self
            .parameters
            .iter()
            .map(|(name, value)| (name.to_string(), json!(value)))
            .collect();
        Some(
            json!({ "kernel": self.kernel, "time": (self.milliseconds? * 1e3).round() / 1e3, "parameters": parameters }),
        )
    }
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

/// The content of each file, under its extension.
pub fn cltune(workload: &Workload) -> Result<[(&'static str, String); 3], Unfit> {
    let rows = rows(workload)?;
    let mut by_kernel: Vec<&Row> = rows.iter().collect();
    by_kernel.sort_by_key(|row| (&row.kernel, &row.parameters));

    let mut table = String::new();
    // The format has no quoting, and a spreadsheet runs a cell that starts with a sign.
    let plain = |name: &str| {
        name.replace(
            |c: char| !c.is_alphanumeric() && !"_<>:,. ".contains(c),
            "_",
        )
    };
    for group in by_kernel.chunk_by(|a, b| a.kernel == b.kernel) {
        let names: String = group[0]
            .parameters
            .iter()
            .map(|(name, _)| format!("{};", plain(name)))
            .collect();
        let _ = writeln!(table, "name;time;threads;{names}");
        for (row, time) in group
            .iter()
            .filter_map(|row| Some((row, row.milliseconds?)))
        {
            let values: String = row
                .parameters
                .iter()
                .map(|(_, value)| format!("{value};"))
                .collect();
            let threads = detail(row.record, "kernel.threads")
                .and_then(|threads| threads.parse().ok())
                .unwrap_or(0_u64);
            let _ = writeln!(table, "{};{time:.2};{threads};{values}", plain(&row.kernel));
        }
    }

    let mut log = "step;index;time\n".to_owned();
    for (step, row) in rows.iter().enumerate() {
        let index = by_kernel.partition_point(|other| {
            (&other.kernel, &other.parameters) < (&row.kernel, &row.parameters)
        });
        let _ = writeln!(
            log,
            "{step};{index};{:.3}",
            row.milliseconds.unwrap_or(f32::MAX.into())
        );
    }

    let inputs = rows[0]
        .record
        .dimensions
        .inputs
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string().into()));
    let mut json: Map<String, Json> = inputs.chain(device(rows[0].record)).collect();
    json.insert(
        "results".to_owned(),
        rows.iter().filter_map(Row::result).collect(),
    );
    Ok([
        ("csv", table),
        ("json", format!("{:#}\n", Json::from(json))),
        ("log", log),
    ])
}

/// The precision, which is part of the file's name, and the content.
pub fn clblast(workload: &Workload) -> Result<(u64, String), Unfit> {
    let mut rows = rows(workload)?;
    rows.retain(|row| row.milliseconds.is_some());
    let precision_of = |row: &Row| {
        let tuned = row
            .parameters
            .iter()
            .find(|(name, _)| *name == "PRECISION")
            .map(|(_, bits)| *bits);
        tuned
            .or_else(|| detail(row.record, "kernel.precision")?.parse().ok())
            .unwrap_or(32)
    };
    let precision = precision_of(&rows[0]);
    if rows
        .iter()
        .any(|row| row.kernel != rows[0].kernel || precision_of(row) != precision)
    {
        return Err(Unfit::Mixed);
    }
    for row in &mut rows {
        row.parameters.retain(|(name, _)| *name != "PRECISION");
        row.parameters.push(("PRECISION".into(), precision));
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
    let mut json = json!({
        "kernel_family": record.experiment,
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
    for (name, value) in &record.dimensions.inputs {
        json[format!("arg_{}", name.to_lowercase())] = value.to_string().into();
    }
    device
        .into_iter()
        .for_each(|(key, value)| json[key] = value);
    json["results"] = rows.iter().filter_map(Row::result).collect();
    Ok((precision, format!("{json:#}\n")))
}

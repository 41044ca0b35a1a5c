//! The aggregate of CK's input-aware study: for each machine and matrix size, the time of each tile.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::analysis::Sweep;
use crate::formats::text::number;
use crate::formats::{Found, read_json};
use crate::store::{Dimensions, FORMAT, Record};
use crate::value::{Name, Value};

const SIZE: &str = "CT_MATRIX_DIMENSION";
const TILE: &str = "CT_BLOCK_SIZE";
const FINGERPRINT: &str = "imported:ck-input-aware";

#[derive(Default, Serialize, Deserialize)]
pub struct Aggregate {
    pub all: Vec<Machine>,
}

/// In CK's order of keys.
#[derive(Serialize, Deserialize)]
pub struct Machine {
    cpu_name: Option<Name>,
    #[serde(default)]
    data: BTreeMap<String, BTreeMap<String, Json>>,
    plat_name: Option<Name>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoAggregate {
    #[error(
        "ck-input-aware needs results with one input, the matrix size, and one parameter, the tile"
    )]
    Unfit,
    #[error(
        "ck-input-aware holds one study for each machine, but {0} has {1} and {2}; choose with --where"
    )]
    Rivals(Name, String, String),
}

fn gflops(size: i64, time_s: f64) -> f64 {
    2.0 * (size as f64).powi(3) / time_s / 1e9
}

pub fn claims(path: &Path) -> bool {
    let name = super::file_name(path).to_lowercase();
    let mut start = Vec::new();
    if name.ends_with(".json") && !name.starts_with("ckp-") {
        let _ = File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start));
    }
    let start = String::from_iter(encoding_rs::UTF_8.decode(&start).0.split_whitespace());
    let has = |key: &str| start.contains(&format!("\"{key}\":"));
    start.contains("\"all\":[") && (has("cpu_name") || has("plat_name") || has("tmin"))
}

pub fn read(path: &Path, found: &mut Found) {
    let aggregate: Aggregate = match read_json(path) {
        Ok(aggregate) => aggregate,
        Err(error) => return found.skip(error),
    };
    let experiment = Name::from(&path.file_stem().unwrap_or_default().to_string_lossy());
    for machine in &aggregate.all {
        let stamp = Record {
            format: FORMAT,
            run: experiment,
            experiment,
            program: "matmul".into(),
            cpu: machine.cpu_name.unwrap_or_default(),
            platform: machine.plat_name.unwrap_or_default(),
            fingerprint: FINGERPRINT.into(),
            ..Record::default()
        };
        for (size, entries) in &machine.data {
            let mut flawed = |what: &str| {
                let (path, cpu) = (path.display(), stamp.cpu);
                (found.unreadable).push(format!("{path}: skipped {what} of size {size} on {cpu}"));
            };
            let Some(size) = whole(&json!(size)) else {
                flawed("all, for want of a whole number,");
                continue;
            };
            let times = times(size, entries, flawed);
            let baseline = [size, 1].into_iter().find(|tile| times.contains_key(tile));
            found
                .records
                .extend(times.into_iter().map(|(tile, time_s)| {
                    Record {
                        id: format!(
                            "{experiment}:{}:{}:{size}:{tile}:{time_s}",
                            stamp.cpu, stamp.platform
                        )
                        .into(),
                        dataset: format!("{SIZE}={size}").into(),
                        dimensions: Dimensions {
                            params: vec![(TILE.into(), Value::Int(tile))],
                            inputs: vec![(SIZE.into(), Value::Int(size))].into(),
                            metrics: vec![("gflops".into(), gflops(size, time_s))],
                            ..Dimensions::default()
                        },
                        baseline: Some(tile) == baseline,
                        times_s: vec![time_s],
                        time_s: Some(time_s),
                        ..stamp.clone()
                    }
                }));
        }
    }
}

/// Each tile's time. The study's first script kept only those of the best tile, 1 and the size.
fn times(
    size: i64,
    entries: &BTreeMap<String, Json>,
    mut flawed: impl FnMut(&str),
) -> BTreeMap<i64, f64> {
    let entry = |key: &str| entries.get(key).cloned().unwrap_or_default();
    let pairs = if entries.values().any(Json::is_object) {
        Vec::from_iter(
            entries
                .iter()
                .map(|(tile, result)| (json!(tile), result["tmin"].clone())),
        )
    } else {
        let tiles = [
            entry("best_tile"),
            json!(1),
            json!(whole(&entry("bsn")).unwrap_or(size)),
        ];
        tiles
            .into_iter()
            .zip(["tmin", "tbs1", "tbsn"].map(entry))
            .collect()
    };
    let mut times = BTreeMap::new();
    // The scripts save as they go, so a time may simply not be there yet.
    for (tile, time) in pairs.iter().filter(|(_, time)| !time.is_null()) {
        match whole(tile).zip(positive(time)) {
            Some((tile, time)) => drop(times.entry(tile).or_insert(time)),
            None => flawed(&format!("the tile {tile} with the time {time}")),
        }
    }
    times
}

fn positive(json: &Json) -> Option<f64> {
    number(json).filter(|number| *number > 0.0)
}

fn whole(json: &Json) -> Option<i64> {
    Value::Float(positive(json)?).as_i64()
}

impl Aggregate {
    /// Whether the record was read from one.
    pub fn gave(record: &Record) -> bool {
        record.fingerprint == FINGERPRINT
    }

    /// Studies that use CK's names go before all others.
    pub fn of(sweeps: &[Sweep]) -> Result<Self, NoAggregate> {
        let fits = |sweep: &&Sweep| sweep.inputs.len() == 1 && sweep.parameters.len() == 1;
        let is_named = |sweep: &&Sweep| sweep.inputs[0] == SIZE && sweep.parameters[0] == TILE;
        let any_named = sweeps.iter().filter(fits).any(|sweep| is_named(&sweep));
        let mut machines: BTreeMap<_, (String, Machine)> = BTreeMap::new();
        for sweep in sweeps
            .iter()
            .filter(fits)
            .filter(|sweep| is_named(sweep) == any_named)
        {
            let (id, machine) = (sweep.identity, Machine::of(sweep));
            let name = format!("{} {}", id.experiment, id.compiler)
                .trim()
                .to_owned();
            if !machine.data.is_empty()
                && let Some((rival, _)) =
                    machines.insert((id.machine(), id.platform), (name.clone(), machine))
            {
                return Err(NoAggregate::Rivals(id.machine(), rival, name));
            }
        }
        let all = Vec::from_iter(machines.into_values().map(|(_, machine)| machine));
        (!all.is_empty())
            .then_some(Aggregate { all })
            .ok_or(NoAggregate::Unfit)
    }
}

impl Machine {
    fn of(sweep: &Sweep) -> Self {
        let mut data: BTreeMap<String, BTreeMap<String, Json>> = BTreeMap::new();
        for workload in &sweep.workloads {
            let records = workload.reactions.iter().filter(|r| r.time_s() > Some(0.0));
            let mut records =
                Vec::from_iter(records.filter_map(|r| Some((r.record.time_s?, r.record))));
            // Under several flag sets, the fastest comes last and stays.
            records.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (time_s, record) in records {
                if let (Value::Int(size), Some(Value::Int(tile))) =
                    (workload.inputs()[0].1, record.param(sweep.parameters[0], 0))
                {
                    let result = json!({ "gflops": gflops(size, time_s), "tmin": time_s });
                    data.entry(size.to_string())
                        .or_default()
                        .insert(tile.to_string(), result);
                }
            }
        }
        Machine {
            cpu_name: Some(sweep.identity.machine()),
            data,
            plat_name: Some(sweep.identity.platform),
        }
    }
}

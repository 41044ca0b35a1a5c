//! One entry, which is one tuning run, as the records of one experiment.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use rayon::prelude::*;
use serde_json::Value as Json;
use shell_words::quote;

use super::file_name;
use super::flat::Flat;
use super::point::Point;
use crate::analysis::REFERENCE_FLAGS;
use crate::formats::text::parse_file;
use crate::formats::{Found, read_json};
use crate::store::{Record, Statistic, Status};
use crate::value::{Name, Value};

type Field = fn(&mut Record) -> &mut Name;

/// Where `meta.json` keeps each part of an entry's identity. It never has the platform.
const IDENTITY: [(&str, Field); 6] = [
    ("compiler", |record| &mut record.compiler),
    ("program_uoa", |record| &mut record.program),
    ("cmd_key", |record| &mut record.command),
    ("dataset_uoa", |record| &mut record.dataset),
    ("cpu_name", |record| &mut record.cpu),
    ("platform", |record| &mut record.platform),
];

pub fn read(experiment: &str, folder: &Path, files: &BTreeMap<String, PathBuf>) -> Found {
    let mut found = Found::default();
    let meta = read_json(&folder.join(".cm/meta.json")).unwrap_or_else(|error| {
        found.skip(error);
        Json::Null
    });
    let at = added(&meta).unwrap_or_default();
    let alias = file_name(folder);
    let files: Vec<_> = files.iter().collect();
    let parsed: Vec<_> = (files.par_iter().with_min_len(4))
        .map_init(Vec::new, |buffer, (uid, path)| {
            let flat = parse_file(path, buffer, Flat::parse)?;
            let mut point = Point::new(&flat);
            let replay = format!(
                "ck replay experiment:{} --point={}",
                quote(&alias),
                quote(uid)
            );
            let record = &mut point.record;
            record.id = format!("{experiment}:{uid}").into();
            // Each point is a run of its own: their order is unknown, and so is any drift.
            record.run = format!("ckp-{uid}").as_str().into();
            record.at = at;
            record.experiment = experiment.into();
            record.fingerprint = format!("ck:{experiment}").as_str().into();
            record.replay = Some(replay.as_str().into());
            Ok(point)
        })
        .collect();
    let mut points: Vec<Point> = (parsed.into_iter())
        .filter_map(|point| point.map_err(|error| found.skip(error)).ok())
        .collect();

    identify(&mut points, &meta["meta"]);
    configure(&mut points);
    equalise_repeats(&mut points);
    mark_baseline(&mut points);
    found.records = points.into_iter().map(|point| point.record).collect();
    found
}

fn added(meta: &Json) -> Option<Timestamp> {
    let local: DateTime = meta["added"]["iso_datetime"].as_str()?.parse().ok()?;
    Offset::UTC.to_timestamp(local).ok()
}

/// Takes each name from `meta`, else from the point, else from the entry's other points.
fn identify(points: &mut [Point], meta: &Json) {
    for (key, field) in IDENTITY {
        let stated = Name::from(meta[key].as_str().unwrap_or_default().trim());
        // A compiler that CK could not name is stated as its version alone.
        let nameless = key == "compiler" && stated.starts_with(|c: char| c.is_ascii_digit());
        let mut own = points.iter_mut().map(|point| *field(&mut point.record));
        let shared = own.find(|name| !name.is_empty()).unwrap_or(stated);
        for point in points.iter_mut() {
            let name = field(&mut point.record);
            if !stated.is_empty() && !nameless {
                *name = stated;
            } else if name.is_empty() {
                *name = shared;
            }
        }
    }
}

/// Keeps as parameters the run-time choices that vary, and settles each point's flags.
fn configure(points: &mut [Point]) {
    let mut first: HashMap<Name, Value> = HashMap::new();
    let choices = points.iter().flat_map(|p| &p.record.dimensions.params);
    let varying: HashSet<Name> = choices
        .filter(|(name, value)| *first.entry(*name).or_insert(*value) != *value)
        .map(|(name, _)| *name)
        .collect();
    let builds: HashSet<Name> = points.iter().filter_map(|point| point.flags).collect();
    let built_once = builds.is_empty() || builds.len() == 1 && !varying.is_empty();
    for Point { record, flags, .. } in points {
        (record.dimensions.params).retain(|(name, _)| varying.contains(name));
        match *flags {
            Some(flags) => record.flags = flags,
            None if built_once => record.flags = builds.iter().copied().next().unwrap_or_default(),
            None if record.status == Status::Ok => {
                record.status = Status::Invalid;
                record.message = Some("its flags were not recorded".into());
            }
            None => {}
        }
    }
}

/// Makes all times cover as many inner loops as `-O3`'s do, and records that number.
fn equalise_repeats(points: &mut [Point]) {
    let timed = points.iter().filter(|point| point.repeat.is_some());
    let reference = timed.min_by_key(|point| point.record.flags != REFERENCE_FLAGS);
    let common = reference.and_then(|point| point.repeat);
    for Point { record, repeat, .. } in points {
        if let Some(common) = common {
            let scale = common / repeat.unwrap_or(common);
            record.times_s.iter_mut().for_each(|time| *time *= scale);
            record.dimensions.inputs = vec![("repeat".into(), Value::Int(common as i64))].into();
        }
        let minimum = Statistic::Minimum.of(&record.times_s);
        record.time_s = minimum.filter(|_| record.status == Status::Ok);
    }
}

/// The baseline is `-O3`. A sweep of run-time choices over one build has none: no point of it
/// is the reference, and its points may not even do the same work.
fn mark_baseline(points: &mut [Point]) {
    let records = || points.iter().map(|point| &point.record);
    let sweep = records().all(|record| record.flags == REFERENCE_FLAGS)
        && records().any(|record| !record.dimensions.params.is_empty());
    let time = |record: &Record| record.time_s.unwrap_or(f64::INFINITY);
    let reference = records()
        .filter(|record| record.flags == REFERENCE_FLAGS && !sweep)
        .min_by(|a, b| time(a).total_cmp(&time(b)))
        .map(Record::configuration);
    for Point { record, .. } in points {
        record.baseline = reference == Some(record.configuration());
    }
}

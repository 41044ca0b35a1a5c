//! The options that say which results a command reads.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;

use super::exit::{Exit, note};
use crate::analysis::{Filter, Identity, Workload};
use crate::formats::{self, Found};
use crate::report::inert;
use crate::store::Record;

#[derive(clap::Args, Debug)]
pub struct Sources {
    /// Data folders, .jsonl files of records, CK repositories, or JSON of Kernel Tuner, T4, CLTune or CLBlast
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(clap::Args, Debug)]
pub struct Filters {
    /// Keep only matching results. KEY is experiment, compiler, program, command, dataset, cpu,
    /// platform or device. Repeat a key for alternatives
    #[arg(long = "where", value_name = "KEY=GLOB")]
    filters: Vec<Filter>,
}

impl Deref for Filters {
    type Target = [Filter];

    fn deref(&self) -> &[Filter] {
        &self.filters
    }
}

impl Sources {
    pub fn new(paths: &[PathBuf], filters: &[Filter]) -> Self {
        let (paths, filters) = (paths.to_vec(), filters.to_vec());
        Sources {
            paths,
            filters: Filters { filters },
        }
    }

    /// Names the files that cannot be read, and fails if no result is left or none matches.
    pub fn read(&self) -> Result<Found, Exit> {
        let found = formats::find(&self.paths).map_err(Exit::usage)?;
        for problem in &found.unreadable {
            note(format_args!("warning: {}", inert(problem)));
        }
        if found.records.is_empty() {
            let paths = self.paths.iter().filter_map(|path| path.to_str());
            return Err(Exit::failed(format_args!(
                "found no results under {}. Expected .jsonl records, a CK repository, or JSON of Kernel Tuner, T4, CLTune or CLBlast.",
                some_of(paths)
            )));
        }
        if !found.records.iter().any(|record| self.admits(record)) {
            let choices = self.filters.iter().map(|filter| {
                let values = found
                    .records
                    .iter()
                    .map(|r| filter.value_in(&Identity::of(r)));
                format!(
                    "\n  {}: {}",
                    filter.key(),
                    some_of(values.map(|v| v.as_str()))
                )
            });
            let choices = String::from_iter(BTreeSet::from_iter(choices));
            let message = format!("no result matches --where. The results have:{choices}");
            return Err(Exit::failed(message));
        }
        Ok(found)
    }

    pub fn admits(&self, record: &Record) -> bool {
        Filter::all_admit(&self.filters, &Identity::of(record))
    }
}

/// The workload, or else what tells them apart.
pub fn the_only<'w, 'a>(workloads: &'w [Workload<'a>]) -> Result<&'w Workload<'a>, Exit> {
    if let [only] = workloads {
        return Ok(only);
    }
    let choices = Identity::KEYS.iter().enumerate().filter_map(|(at, key)| {
        let values = workloads.iter().map(|w| w.identity.values()[at].as_str());
        let values = BTreeSet::from_iter(values);
        (values.len() > 1).then(|| format!("\n  {key}: {}", some_of(values.into_iter())))
    });
    Err(Exit::usage(format_args!(
        "these results hold {} workloads; choose one with --where KEY=GLOB{}",
        workloads.len(),
        String::from_iter(choices)
    )))
}

/// The first few distinct names.
pub fn some_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 20;
    let mut names = Vec::from_iter(BTreeSet::from_iter(names));
    if names.len() > MOST {
        names.splice(MOST.., ["…"]);
    }
    inert(&names.join(", "))
}

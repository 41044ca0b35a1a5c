//! What is said after each experiment of a campaign, and at its end.

use std::fmt::Display;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::Args;
use crate::analysis::units::{abridged, counted};
use crate::campaign::Entry;
use crate::cli::analyze;
use crate::cli::collect::unless_interrupted;
use crate::cli::exit::{Exit, note, print};
use crate::cli::for_all::{Bound, ForAll};
use crate::cli::summary::Summary;
use crate::process::Cancel;
use crate::report::inert;
use crate::shard::{self, Part, Shard};
use crate::spec::Experiment;
use crate::store::Record;
use crate::value::Name;

const LOST_SHOWN: usize = 5;

/// By compiler, experiment and workload.
type FlagRecords = IndexMap<Name, Vec<Vec<Vec<Record>>>>;

/// What the experiments so far have given, as far as the ending needs it.
#[derive(Default)]
pub struct Results {
    pub specs: usize,
    summaries: Vec<Summary>,
    out: Option<PathBuf>,
    /// For the report in `out`.
    records: Vec<Record>,
    compares_flags: bool,
    flag_records: FlagRecords,
    /// Each label, with its exit status.
    pub failures: Vec<(String, u8)>,
}

impl Args {
    pub(super) fn answer(
        &self,
        Entry {
            experiment, label, ..
        }: &Entry,
        part: Part,
        records: Vec<Vec<Record>>,
        results: &mut Results,
    ) -> Result<(), Exit> {
        let summary = Summary::of(experiment, &records, self.collector.bound);
        match part {
            Part::Shard(shard, _) => self.say(searched(label, shard, &records))?,
            _ if results.summaries.is_empty() => self.say(&summary)?,
            _ => self.say(format_args!("\n{summary}"))?,
        }
        let lost = shard::unsearched(experiment, &records);
        if matches!(part, Part::Confirm) && !lost.is_empty() {
            let lost = abridged(lost.iter().map(Name::to_string), LOST_SHOWN).join(", ");
            note(inert(&format!(
                "warning: {label}: no shard has searched {lost}"
            )));
        }
        results.summaries.push(summary);
        results.keep(experiment, records);
        Ok(())
    }

    fn say(&self, text: impl Display) -> Result<(), Exit> {
        if self.collector.setup.json {
            Ok(())
        } else {
            print(text)
        }
    }

    pub(super) fn conclude(&self, results: Results, cancel: &Cancel) -> Result<(), Exit> {
        let (bound, compilers) = (self.collector.bound, results.flag_records.len());
        let for_all = for_each_compiler(results.flag_records, bound);
        for (compiler, for_all) in &for_all {
            match compilers {
                1 => self.say(format_args!("\n{for_all}"))?,
                _ => self.say(format_args!("\nWith {}\n{for_all}", inert(compiler)))?,
            }
        }
        let out = (results.out).filter(|_| !cancel.is_set() && !results.records.is_empty());
        let page = out.map(|out| {
            Cancel::exit_on_signals().map_err(Exit::failed)?;
            analyze::report(results.records, &out, &self.analysis, bound)
        });
        let written = page.iter().flatten().next().map(|it| it.to_string_lossy());
        let failed = Vec::from_iter(results.failures.iter().map(|(label, _)| label.as_str()));
        if self.collector.setup.json {
            let json = serde_json::json!({
                "experiments": results.summaries,
                "for_all": for_all.values().next().filter(|_| compilers == 1),
                "for_all_by_compiler": for_all,
                "failed": failed,
                "report": written,
            });
            print(format_args!("{json:#}"))?;
        } else if let Some(page) = written {
            print(format_args!("\nReport: {page}"))?;
        }
        if page.transpose()?.is_none() {
            unless_interrupted(cancel)?;
        }
        let Some(&(_, status)) = results.failures.first() else {
            return Ok(());
        };
        let (count, specs, names) = (failed.len(), results.specs, inert(&failed.join(", ")));
        Err(Exit {
            status,
            ..Exit::failed(format_args!("{count} of {specs} specs failed: {names}"))
        })
    }
}

impl Results {
    pub fn new(specs: usize, out: Option<PathBuf>, compares_flags: bool) -> Self {
        Results {
            specs,
            out,
            compares_flags,
            ..Results::default()
        }
    }

    fn keep(&mut self, experiment: &Experiment, records: Vec<Vec<Record>>) {
        let is_compared = self.compares_flags && experiment.flag_sets.vary();
        if let Some(any) = records.iter().flatten().next().filter(|_| is_compared) {
            let experiments = self.flag_records.entry(any.compiler).or_default();
            experiments.push(records.clone());
        }
        if self.out.is_some() {
            self.records.extend(records.into_iter().flatten());
        }
    }
}

/// The flags that suit all programs, with each compiler that has several.
fn for_each_compiler(records: FlagRecords, bound: Bound) -> IndexMap<Name, ForAll> {
    let several = (records.into_iter()).filter(|(_, experiments)| experiments.len() > 1);
    several
        .filter_map(|(compiler, experiments)| {
            let workloads = Vec::from_iter(experiments.into_iter().flatten());
            Some((compiler, ForAll::of(&workloads, bound)?))
        })
        .collect()
}

/// A shard has no verdict to give.
pub fn searched(label: &str, shard: Shard, records: &[Vec<Record>]) -> String {
    let results = records.iter().flatten().filter(|record| !record.baseline);
    inert(&match records.len() {
        0 => format!("{label}: left to other shards"),
        datasets => format!(
            "{label}: after shard {shard}, the folder has {} on {}, unconfirmed",
            counted(results.count(), "result"),
            counted(datasets, "dataset")
        ),
    })
}

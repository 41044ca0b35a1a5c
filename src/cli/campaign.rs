//! `collect`: a campaign of specs and compilers, here, as one shard, or on Slurm.

use std::fmt::Display;
use std::num::NonZero;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::collect::{self, Turn, unless_interrupted};
use super::exit::{Exit, note, print};
use super::for_all::{Bound, ForAll};
use super::progress::Progress;
use super::setup::Changes;
use super::summary::Summary;
use super::{analyze, slurm};
use crate::analysis::units::{abridged, counted};
use crate::campaign::{Campaign, Entry, Selection};
use crate::process::Cancel;
use crate::report::inert;
use crate::shard::{self, Part, Shard};
use crate::slurm::Job;
use crate::spec::Experiment;
use crate::store::Record;
use crate::value::Name;

const HEADING: &str = "Campaigns and shards";
const LOST_SHOWN: usize = 5;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Spec files; a folder stands for the specs under it
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Also write one report of all the results into this folder [default with --slurm: reports]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    collector: collect::Options,
    #[command(flatten, next_help_heading = "Report")]
    analysis: analyze::Options,
    /// Keep the specs that have this tag; with several, those that have them all
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',', help_heading = HEADING)]
    tags: Vec<String>,
    /// Draw this many pairs of a spec and a dataset, by --seed
    #[arg(long, value_name = "N", help_heading = HEADING)]
    sample: Option<NonZero<usize>>,
    /// Search only part I of N, and confirm nothing
    #[arg(long, value_name = "I/N", help_heading = HEADING, conflicts_with_all = ["fresh", "retry_failed", "out"])]
    shard: Option<Shard>,
    /// Search no further, and confirm the finalists of all shards on this machine
    #[arg(long, help_heading = HEADING, conflicts_with_all = ["shard", "fresh"])]
    confirm_only: bool,
    #[command(flatten)]
    slurm: slurm::Options,
}

/// By compiler, experiment and workload.
type FlagRecords = IndexMap<Name, Vec<Vec<Vec<Record>>>>;

/// What the experiments so far have given, as far as the ending needs it.
#[derive(Default)]
struct Results {
    specs: usize,
    summaries: Vec<Summary>,
    out: Option<PathBuf>,
    /// For the report in `out`.
    records: Vec<Record>,
    compares_flags: bool,
    flag_records: FlagRecords,
    /// Each label, with its exit status.
    failures: Vec<(String, u8)>,
}

pub fn run(args: Args) -> Result<(), Exit> {
    if args.shard.is_some() || args.slurm.slurm {
        args.collector.check_for_shards()?;
    }
    let cancel = Cancel::on_signals().map_err(Exit::failed)?;
    let (job, setup) = (args.slurm.job(&cancel)?, &args.collector.setup);
    match job {
        Some(job) => {
            let outcome = args.conduct(Some(&job), &cancel);
            slurm::leave(&job, outcome, &cancel)
        }
        None if args.slurm.slurm => {
            // A slip shows now, and not after hours in the queue.
            let (campaign, _) = (args.load()?, args.collector.solutions()?);
            match campaign.entries.len() {
                0 => Err(Exit::usage("none of the specs can be run")),
                count => args.slurm.submit(&setup.data, count, setup.json, &cancel),
            }
        }
        None => args.conduct(None, &cancel),
    }
}

impl Args {
    fn load(&self) -> Result<Campaign, Exit> {
        let (changes, seed) = (
            &self.collector.setup.changes,
            self.collector.search.method.seed,
        );
        let selection = Selection {
            tags: &self.tags,
            compilers: &changes.compilers,
            sample: self.sample.map(|count| (count.get(), seed)),
        };
        let adjust = |experiment: &mut Experiment| self.collector.choose_plugin(experiment);
        let campaign = Campaign::load(&self.specs, &changes.overrides(), &selection, adjust)
            .map_err(Exit::usage)?;
        (campaign.unusable.iter()).for_each(|(_, error)| note(Exit::usage(error).message));
        Ok(campaign)
    }

    fn conduct(&self, job: Option<&Job>, cancel: &Cancel) -> Result<(), Exit> {
        let (Campaign { entries, unusable }, solutions) =
            (self.load()?, self.collector.solutions()?);
        let (count, shard) = (entries.len(), job.map_or(self.shard, Job::shard));
        let out = self.out.clone().or(job.map(|_| "reports".into()));
        let mut results = Results {
            specs: count + unusable.len(),
            out: out.filter(|_| shard.is_none()),
            compares_flags: count > 1 && shard.is_none(),
            ..Results::default()
        };
        // Under Slurm, the last job alone answers for a spec that no shard can read.
        if job.is_none() || shard.is_none() {
            let paths = unusable.iter().map(|(path, _)| path.display().to_string());
            results.failures.extend(paths.map(|path| (path, 2)));
        }

        let turns = entries.into_iter().enumerate();
        for (before, mut entry) in turns.take_while(|_| !cancel.is_set()) {
            let spent = job.map(|job| job.begin(&entry.label));
            if spent == Some(None) {
                continue;
            }
            let part = match shard {
                Some(shard) => Part::Shard(shard, entry.place),
                None if self.confirm_only || job.is_some() => Part::Confirm,
                None => Part::All,
            };
            let turn = Turn {
                progress: Progress::in_campaign(&entry.experiment, &entry.label, (before, count)),
                part,
                job: job.zip(spent.flatten()),
                prunes_all: false,
            };
            let measured =
                (self.collector).measure(&mut entry.experiment, &solutions, turn, cancel);
            if let Some(job) = job.filter(|_| !cancel.is_set()) {
                job.finish(measured.is_err());
            }
            match measured {
                Ok(records) => self.answer(&entry, part, records, &mut results)?,
                Err(exit) if results.specs == 1 => return Err(exit),
                // The other specs still get their night.
                Err(exit) => {
                    note(&exit.message);
                    results.failures.push((entry.label, exit.status));
                }
            }
        }
        if self.shard.is_some() && !cancel.is_set() {
            note(
                "When every shard has ended, merge their folders, and run this with --confirm-only in place of --shard.",
            );
        }
        self.conclude(results, cancel)
    }

    fn answer(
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

    fn conclude(&self, results: Results, cancel: &Cancel) -> Result<(), Exit> {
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

/// The specs with each compiler, for a command that must have them all.
pub fn load_all(specs: &[PathBuf], changes: &Changes) -> Result<Vec<Experiment>, Exit> {
    let selection = Selection {
        compilers: &changes.compilers,
        ..Selection::default()
    };
    let campaign =
        Campaign::load(specs, &changes.overrides(), &selection, |_| {}).map_err(Exit::usage)?;
    match campaign.unusable.first() {
        Some((_, error)) => Err(Exit::usage(error)),
        None => Ok(campaign
            .entries
            .into_iter()
            .map(|entry| entry.experiment)
            .collect()),
    }
}

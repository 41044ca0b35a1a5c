//! `collect`: a campaign of specs and compilers, here, as one shard, or on Slurm.

use std::fmt::Display;
use std::num::NonZero;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::collect::{self, Turn, unless_interrupted};
use super::exit::{Exit, note, print};
use super::for_all::ForAll;
use super::progress::Progress;
use super::setup::Changes;
use super::summary::Summary;
use super::{analyze, slurm};
use crate::analysis::units::counted;
use crate::campaign::{Campaign, Entry, Selection};
use crate::process::Cancel;
use crate::report::inert;
use crate::shard::{Part, Shard};
use crate::slurm::{Job, Role};
use crate::spec::Experiment;
use crate::store::Record;
use crate::value::Name;

const HEADING: &str = "Campaigns and shards";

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

/// What the experiments so far have given.
#[derive(Default)]
struct Results {
    summaries: Vec<Summary>,
    /// Each workload's, where a report needs them.
    records: Vec<Vec<Record>>,
    /// By compiler, those of each experiment whose flags vary.
    flag_records: IndexMap<Name, Vec<Vec<Vec<Record>>>>,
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
            slurm::leave(&job, args.slurm.shards as usize, outcome, &cancel)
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

    fn shard(&self, job: Option<&Job>) -> Option<Shard> {
        match job.map(|job| job.role) {
            Some(Role::Shard(number)) => format!("{number}/{}", self.slurm.shards).parse().ok(),
            _ => self.shard,
        }
    }

    fn conduct(&self, job: Option<&Job>, cancel: &Cancel) -> Result<(), Exit> {
        let (Campaign { entries, unusable }, solutions) =
            (self.load()?, self.collector.solutions()?);
        let (count, total, shard) = (
            entries.len(),
            entries.len() + unusable.len(),
            self.shard(job),
        );
        let out = (self.out.clone().or(job.map(|_| "reports".into()))).filter(|_| shard.is_none());
        let mut results = Results::default();
        // Under Slurm, the last job alone answers for a spec that no shard can read.
        let unusable = unusable.iter().filter(|_| job.is_none() || shard.is_none());
        results
            .failures
            .extend(unusable.map(|(path, _)| (path.display().to_string(), 2)));

        for (before, entry) in entries
            .into_iter()
            .enumerate()
            .take_while(|_| !cancel.is_set())
        {
            let Entry {
                mut experiment,
                label,
                place,
            } = entry;
            let job = match job.map(|job| Some((job, job.begin(&label)?))) {
                Some(None) => continue,
                job => job.flatten(),
            };
            let turn = Turn {
                progress: Progress::in_campaign(&experiment, &label, (before, count)),
                part: match shard {
                    Some(shard) => Part::Shard(shard, place),
                    None if self.confirm_only || job.is_some() => Part::Confirm,
                    None => Part::All,
                },
                job,
                prunes_all: false,
            };
            match self
                .collector
                .measure(&mut experiment, &solutions, turn, cancel)
            {
                Ok(records) => {
                    job.iter()
                        .filter(|_| !cancel.is_set())
                        .for_each(|(job, _)| job.finish(&label));
                    let summary = Summary::of(&experiment, &records, self.collector.bound);
                    match shard {
                        Some(shard) => self.say(searched(&label, shard, &records))?,
                        None if results.summaries.is_empty() => self.say(&summary)?,
                        None => self.say(format_args!("\n{summary}"))?,
                    }
                    results.summaries.push(summary);
                    let compares_flags =
                        count > 1 && shard.is_none() && experiment.flag_sets.vary();
                    results.keep(records, out.is_some(), compares_flags);
                }
                Err(exit) if total == 1 => return Err(exit),
                // The other specs still get their night.
                Err(exit) => {
                    note(&exit.message);
                    results.failures.push((label, exit.status));
                }
            }
        }
        if self.shard.is_some() && !cancel.is_set() {
            note(
                "When every shard has ended, merge their folders, and run this with --confirm-only in place of --shard.",
            );
        }
        self.conclude(results, total, out, cancel)
    }

    fn say(&self, text: impl Display) -> Result<(), Exit> {
        if self.collector.setup.json {
            Ok(())
        } else {
            print(text)
        }
    }

    fn conclude(
        &self,
        results: Results,
        total: usize,
        out: Option<PathBuf>,
        cancel: &Cancel,
    ) -> Result<(), Exit> {
        let (bound, compilers) = (self.collector.bound, results.flag_records.len());
        let several = results
            .flag_records
            .into_iter()
            .filter(|(_, experiments)| experiments.len() > 1);
        let for_all: IndexMap<Name, ForAll> = several
            .filter_map(|(compiler, experiments)| {
                Some((
                    compiler,
                    ForAll::of(&Vec::from_iter(experiments.into_iter().flatten()), bound)?,
                ))
            })
            .collect();
        for (compiler, for_all) in &for_all {
            match compilers {
                1 => self.say(format_args!("\n{for_all}"))?,
                _ => self.say(format_args!("\nWith {}\n{for_all}", inert(compiler)))?,
            }
        }
        let records = Vec::from_iter(results.records.into_iter().flatten());
        let page = out
            .filter(|_| !cancel.is_set() && !records.is_empty())
            .map(|out| {
                Cancel::exit_on_signals().map_err(Exit::failed)?;
                analyze::report(records, &out, &self.analysis, bound)
            });
        let written = page
            .as_ref()
            .and_then(|page| page.as_ref().ok())
            .map(|page| page.to_string_lossy());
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
        results.failures.first().map_or(Ok(()), |(_, status)| {
            let names = inert(&failed.join(", "));
            Err(Exit {
                status: *status,
                ..Exit::failed(format_args!(
                    "{} of {total} specs failed: {names}",
                    failed.len()
                ))
            })
        })
    }
}

impl Results {
    fn keep(&mut self, records: Vec<Vec<Record>>, for_report: bool, for_flags: bool) {
        if let Some(any) = records.iter().flatten().next().filter(|_| for_flags) {
            self.flag_records
                .entry(any.compiler)
                .or_default()
                .push(records.clone());
        }
        self.records
            .extend(records.into_iter().filter(|_| for_report));
    }
}

/// A shard has no verdict to give.
pub fn searched(label: &str, shard: Shard, records: &[Vec<Record>]) -> String {
    let results = records.iter().flatten().filter(|record| !record.baseline);
    inert(&match records.len() {
        0 => format!("{label}: left to other shards"),
        datasets => format!(
            "{label}: shard {shard} has {} on {}, unconfirmed",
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

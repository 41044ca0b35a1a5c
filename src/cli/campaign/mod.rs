//! `collect`: a campaign of specs and compilers, here, as one shard, or on Slurm.

mod answers;

use std::num::NonZero;
use std::path::PathBuf;

use super::collect::{self, Turn};
use super::exit::{Exit, note};
use super::progress::Progress;
use super::setup::Changes;
use super::{analyze, slurm};
use crate::campaign::{Campaign, Selection};
use crate::process::Cancel;
use crate::shard::{Part, Shard};
use crate::slurm::Job;
use crate::spec::Experiment;
use answers::Results;

pub use answers::searched;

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
        let out = out.filter(|_| shard.is_none());
        let mut results = Results::new(count + unusable.len(), out, count > 1 && shard.is_none());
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

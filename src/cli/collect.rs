//! What `collect` and `tune` have in common: measuring one experiment into the data folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexSet;

use super::exit::Exit;
use super::for_all::Bound;
use super::progress::Progress;
use super::setup::{self, Setup};
use super::{predict, search, stored};
use crate::process::Cancel;
use crate::runner;
use crate::search::StrategyKind;
use crate::shard::Part;
use crate::slurm::Job;
use crate::spec::{Budget, Experiment, PluginSpec};
use crate::store::Record;
use crate::value::{Named, Value};

/// One experiment's run, and what it needs to know of its campaign.
pub struct Turn<'a> {
    pub progress: Progress,
    pub part: Part,
    /// The Slurm job that it is in, and the time that this has spent on it before.
    pub job: Option<(&'a Job, Duration)>,
    /// Otherwise only what a search of the compiler's options has found is pruned.
    pub prunes_all: bool,
}

impl Turn<'_> {
    pub fn alone(experiment: &Experiment) -> Self {
        Turn {
            progress: Progress::new(experiment),
            part: Part::All,
            job: None,
            prunes_all: false,
        }
    }
}

#[derive(clap::Args, Debug)]
#[group(id = "collector")]
#[command(next_help_heading = "Search")]
pub struct Options {
    /// A count of configurations (200), a time (90s, 10m) or a fraction (1/64) [default: all of
    /// up to 200, else 10m]
    #[arg(long)]
    budget: Option<Budget>,
    #[command(flatten)]
    pub search: search::Options,
    /// A program that chooses what to measure, in place of a strategy
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["strategy", "patience", "seed_from", "winners"])]
    plugin: Option<String>,
    /// Ignore the stored records; they stay on disk
    #[arg(long)]
    fresh: bool,
    /// Try the configurations that failed again
    #[arg(long)]
    retry_failed: bool,
    /// Search nothing, and measure the winners of these results on every dataset; repeat it for several
    #[arg(long, value_name = "PATH", conflicts_with_all = ["candidates", "search_flags"])]
    winners: Vec<PathBuf>,
    /// Leave the winners as the search found them
    #[arg(long)]
    no_prune: bool,
    /// Do not start a search of flags from what other programs in the data folder gained
    #[arg(long)]
    no_predict: bool,
    #[command(flatten)]
    pub bound: Bound,
    #[command(flatten)]
    pub setup: Setup,
}

impl Options {
    /// What `--winners` names.
    pub fn solutions(&self) -> Result<Vec<Named>, Exit> {
        let winners = stored::read(&self.winners, &[], None)?
            .into_iter()
            .filter(|stored| !stored.is_baseline);
        let solutions = IndexSet::<_>::from_iter(winners.map(|stored| stored.winner.choices()));
        if solutions.is_empty() && !self.winners.is_empty() {
            return Err(Exit::failed(
                "--winners: no workload there has a winner other than its baseline",
            ));
        }
        Ok(solutions.into_iter().collect())
    }

    /// Shards must all start from the same results, and they change those in the data folder.
    pub fn check_for_shards(&self) -> Result<(), Exit> {
        let real = |path: &Path| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .unwrap_or_default()
        };
        let data = real(&self.setup.data);
        let overlaps =
            |path: &&PathBuf| real(path).starts_with(&data) || data.starts_with(real(path));
        match self
            .winners
            .iter()
            .chain(&self.search.seed_from)
            .find(overlaps)
        {
            None => Ok(()),
            Some(path) => Err(Exit::usage(format_args!(
                "the shards would change {0} while others start from it. Name a copy instead: tunewright merge {0} --data COPY",
                path.display()
            ))),
        }
    }

    /// Gives the experiment the plugin that the command line asks for, or takes its own away.
    pub fn choose_plugin(&self, experiment: &mut Experiment) {
        if let Some(run) = &self.plugin {
            let timeout = experiment.plugin.as_ref().map(|plugin| plugin.timeout);
            experiment.plugin = Some(PluginSpec::new(run, Path::new("."), timeout));
        } else if self.search.method.strategy != StrategyKind::Auto || !self.winners.is_empty() {
            experiment.plugin = None;
        }
    }

    /// Runs one experiment, whose plugin has been chosen, and gives each workload's records.
    pub fn measure(
        &self,
        experiment: &mut Experiment,
        solutions: &[Named],
        turn: Turn,
        cancel: &Cancel,
    ) -> Result<Vec<Vec<Record>>, Exit> {
        let (sets, mut admitted) = (&mut experiment.flag_sets, Vec::new());
        for solution in solutions {
            if let (_, Value::Text(flags)) = solution[0] {
                admitted.extend(sets.admit(flags).then(|| solution.clone()));
            }
        }
        let mut options = self.setup.options();
        (options.fresh, options.part) = (self.fresh, turn.part);
        let (now, spent) = (options.run.started, turn.job.map(|(_, spent)| spent));
        options.run = runner::Options {
            budget: self.budget,
            method: self.search.method,
            advice: self.search.advice()?,
            retry_failed: self.retry_failed,
            solutions: (!solutions.is_empty()).then_some(admitted),
            prune: !self.no_prune
                && (turn.prunes_all || (sets.are_searched && solutions.is_empty())),
            max_slowdown: self.bound.max_slowdown,
            started: now.checked_sub(spent.unwrap_or_default()).unwrap_or(now),
            ..options.run
        };
        let show = |event: runner::Event| {
            turn.job.iter().for_each(|(job, _)| job.hear(&event));
            turn.progress.show(event);
        };
        let is_searched = experiment.flag_sets.are_searched
            && experiment.plugin.is_none()
            && solutions.is_empty();
        let predicts = is_searched
            && self.search.method.strategy == StrategyKind::Auto
            && !self.no_predict
            && !matches!(turn.part, Part::Confirm);
        setup::run_showing(experiment, &options, &show, cancel, |runner, histories| {
            let mut options = runner.options.clone();
            if predicts {
                options.suggested_flags = predict::openers(&self.setup.data, runner, &histories)?;
            }
            runner::Runner {
                options: &options,
                ..*runner
            }
            .run(histories)
        })
    }
}

/// The ending of a run that a signal has stopped.
pub fn unless_interrupted(cancel: &Cancel) -> Result<(), Exit> {
    let message = "interrupted: run the same command again to resume".to_owned();
    cancel.signal().map_or(Ok(()), |signal| {
        Err(Exit {
            status: 128 + signal,
            message,
        })
    })
}

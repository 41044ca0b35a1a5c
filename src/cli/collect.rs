//! `collect`: measures specs into the data folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::exit::{Exit, note, print};
use super::for_all::{Bound, ForAll};
use super::setup::{self, Changes, Setup};
use super::summary::Summary;
use super::{predict, search, stored};
use crate::process::Cancel;
use crate::runner;
use crate::search::StrategyKind;
use crate::spec::{self, Budget, Experiment, PluginSpec};
use crate::store::Record;
use crate::value::{Named, Value};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Spec files; a folder stands for the specs under it
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Debug)]
#[group(id = "collector")]
pub struct Options {
    /// A count of configurations (200), a time (90s, 10m) or a fraction (1/64) [default: all of
    /// up to 200, else 10m]
    #[arg(long)]
    budget: Option<Budget>,
    #[command(flatten)]
    search: search::Options,
    /// A program that chooses what to measure, in place of a strategy
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["strategy", "patience", "seed_from", "winners"])]
    plugin: Option<String>,
    #[command(flatten)]
    pub setup: Setup,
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

    /// Runs one experiment, and gives each workload's records. Only what a search of the compiler's
    /// options has found is pruned, unless `prunes_all`.
    pub fn measure(
        &self,
        experiment: &mut Experiment,
        solutions: &[Named],
        prunes_all: bool,
        cancel: &Cancel,
    ) -> Result<Vec<Vec<Record>>, Exit> {
        if let Some(run) = &self.plugin {
            let timeout = experiment.plugin.as_ref().map(|plugin| plugin.timeout);
            experiment.plugin = Some(PluginSpec::new(run, Path::new("."), timeout));
        } else if self.search.method.strategy != StrategyKind::Auto || !solutions.is_empty() {
            experiment.plugin = None;
        }
        let (sets, mut admitted) = (&mut experiment.flag_sets, Vec::new());
        for solution in solutions {
            if let (_, Value::Text(flags)) = solution[0] {
                admitted.extend(sets.admit(flags).then(|| solution.clone()));
            }
        }
        let mut options = self.setup.options();
        options.fresh = self.fresh;
        options.run = runner::Options {
            budget: self.budget,
            method: self.search.method,
            advice: self.search.advice()?,
            retry_failed: self.retry_failed,
            solutions: (!solutions.is_empty()).then_some(admitted),
            prune: !self.no_prune && (prunes_all || (sets.are_searched && solutions.is_empty())),
            max_slowdown: self.bound.max_slowdown,
            ..options.run
        };
        let is_searched = experiment.flag_sets.are_searched
            && experiment.plugin.is_none()
            && solutions.is_empty();
        let predicts =
            is_searched && self.search.method.strategy == StrategyKind::Auto && !self.no_predict;
        setup::run(experiment, &options, cancel, |runner, histories| {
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

pub fn run(args: Args) -> Result<(), Exit> {
    let Args { specs, options } = args;
    let (experiments, solutions) = (
        load_all(&specs, &options.setup.changes)?,
        options.solutions()?,
    );
    let (total, cancel) = (
        experiments.len(),
        Cancel::on_signals().map_err(Exit::failed)?,
    );
    let (mut summaries, mut failures, mut flag_records) = (Vec::new(), Vec::new(), Vec::new());
    for mut experiment in experiments.into_iter().take_while(|_| !cancel.is_set()) {
        match options.measure(&mut experiment, &solutions, false, &cancel) {
            Ok(records) => {
                let summary = Summary::of(&experiment, &records, options.bound);
                if !options.setup.json {
                    print(&summary)?;
                }
                summaries.push(summary);
                flag_records.extend((total > 1 && experiment.flag_sets.vary()).then_some(records));
            }
            Err(exit) if total == 1 => return Err(exit),
            // The other specs still get their night.
            Err(exit) => {
                note(&exit.message);
                failures.push((experiment.name.as_str(), exit.status));
            }
        }
    }
    let has_several = flag_records.len() > 1;
    let for_all = ForAll::of(
        &Vec::from_iter(flag_records.into_iter().flatten()),
        options.bound,
    )
    .filter(|_| has_several);
    if options.setup.json {
        let json = serde_json::json!({ "experiments": summaries, "for_all": for_all });
        print(format_args!("{json:#}"))?;
    } else if let Some(for_all) = for_all {
        print(format_args!("\n{for_all}"))?;
    }
    unless_interrupted(&cancel)?;
    let names: Vec<&str> = failures.iter().map(|(name, _)| *name).collect();
    failures.first().map_or(Ok(()), |(_, status)| {
        Err(Exit {
            status: *status,
            ..Exit::failed(format_args!(
                "{} of {total} specs failed: {}",
                names.len(),
                names.join(", ")
            ))
        })
    })
}

/// Every spec is read before any is run, so that a slip in the last shows at once.
pub fn load_all(specs: &[PathBuf], changes: &Changes) -> Result<Vec<Experiment>, Exit> {
    let found: Vec<Vec<PathBuf>> = specs
        .iter()
        .map(|path| spec::find(path))
        .collect::<Result<_, _>>()
        .map_err(Exit::usage)?;
    let mut experiments = Vec::new();
    let mut paths: HashMap<_, PathBuf> = HashMap::new();
    for path in found.concat() {
        let experiment = spec::load(&path, &changes.overrides()).map_err(Exit::usage)?;
        match paths.insert(experiment.name, path.clone()) {
            None => experiments.push(experiment),
            Some(other) if other.canonicalize().ok() == path.canonicalize().ok() => {}
            Some(other) => {
                let (name, other, path) = (experiment.name, other.display(), path.display());
                return Err(Exit::usage(format_args!(
                    "{other} and {path} are both named `{name}`; give one a `name` of its own"
                )));
            }
        }
    }
    Ok(experiments)
}

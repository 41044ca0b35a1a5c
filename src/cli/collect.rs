//! `collect`: measures specs into the data folder.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::exit::{Exit, note, print};
use super::progress::Progress;
use super::search;
use super::summary::Summary;
use crate::collect::{self, collect};
use crate::machine::{Cores, MACHINE};
use crate::process::Cancel;
use crate::runner;
use crate::search::StrategyKind;
use crate::spec::{self, Api, Budget, Experiment, Overrides, PluginSpec};
use crate::store::{Objective, Record, Statistic};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Spec files; a folder stands for the specs under it
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// What the command line changes in a spec.
#[derive(clap::Args, Debug)]
pub struct Changes {
    /// Replace an input's values; repeat it for several
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<(String, String)>,
    /// The C compiler, in place of the spec's
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<String>,
    /// A kernel's API, in place of the spec's; CUDA can run OpenCL C
    #[arg(long)]
    api: Option<Api>,
    /// Run every configuration this many times, instead of adapting
    #[arg(long, value_name = "N")]
    repeats: Option<NonZero<u16>>,
    /// How a configuration's samples become its time [default: minimum]
    #[arg(long)]
    statistic: Option<Statistic>,
    /// A metric to tune for instead of the time: min:NAME or max:NAME
    #[arg(long, value_name = "METRIC")]
    objective: Option<Objective>,
}

#[derive(clap::Args, Debug)]
#[group(id = "collector")]
pub struct Options {
    /// The folder for the records
    #[arg(long, value_name = "DIR", default_value = "data")]
    data: PathBuf,
    /// A count of configurations (200), a time (90s, 10m) or a fraction (1/64) [default: all of
    /// up to 200, else 10m]
    #[arg(long)]
    budget: Option<Budget>,
    #[command(flatten)]
    search: search::Options,
    /// A program that chooses what to measure, in place of a strategy
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["strategy", "patience", "seed_from"])]
    plugin: Option<String>,
    /// How many builds run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// A kernel's device: an index, PLATFORM:INDEX or part of its name [default: the first GPU]
    #[arg(long)]
    device: Option<String>,
    #[command(flatten)]
    pub changes: Changes,
    /// Ignore the stored records; they stay on disk
    #[arg(long)]
    fresh: bool,
    /// Try the configurations that failed again
    #[arg(long)]
    retry_failed: bool,
    /// Time on these cores only, such as 2 or 4-7
    #[arg(long, value_name = "CORES")]
    pin: Option<Cores>,
    /// Hold the timed CPU or GPU at its highest frequency until the run ends (needs root)
    #[arg(long)]
    max_frequency: bool,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Changes {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            inputs: self.inputs.clone(),
            compiler: self.compiler.clone(),
            api: self.api,
            repeats: self.repeats.map(|count| count.get().into()),
            statistic: self.statistic,
            objective: self.objective,
        }
    }
}

impl Options {
    /// Runs one experiment, and gives each workload's records.
    pub fn measure(
        &self,
        experiment: &mut Experiment,
        cancel: &Cancel,
    ) -> Result<Vec<Vec<Record>>, Exit> {
        if let Some(run) = &self.plugin {
            let timeout = experiment.plugin.as_ref().map(|plugin| plugin.timeout);
            experiment.plugin = Some(PluginSpec::new(run, Path::new("."), timeout));
        } else if self.search.method.strategy != StrategyKind::Auto {
            experiment.plugin = None;
        }
        let options = collect::Options {
            data: self.data.clone(),
            fresh: self.fresh,
            pin: self.pin.clone(),
            max_frequency: self.max_frequency,
            device: self.device.clone(),
            run: runner::Options {
                budget: self.budget,
                method: self.search.method,
                advice: self.search.advice()?,
                jobs: self.jobs.map_or(MACHINE.cores, |jobs| jobs.get().into()),
                retry_failed: self.retry_failed,
                started: Instant::now(),
            },
        };
        let progress = Progress::new(experiment);
        collect(experiment, &options, &|event| progress.show(event), cancel).map_err(|error| {
            if error.is_usage() {
                Exit::usage(error)
            } else {
                Exit::failed(error)
            }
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
    let experiments = load_all(&args)?;
    let (total, cancel) = (
        experiments.len(),
        Cancel::on_signals().map_err(Exit::failed)?,
    );
    let (mut summaries, mut failures) = (Vec::new(), Vec::new());
    for mut experiment in experiments.into_iter().take_while(|_| !cancel.is_set()) {
        match args.options.measure(&mut experiment, &cancel) {
            Ok(records) if args.options.json => summaries.push(Summary::of(&experiment, &records)),
            Ok(records) => print(Summary::of(&experiment, &records))?,
            Err(exit) if total == 1 => return Err(exit),
            // The other specs still get their night.
            Err(exit) => {
                note(&exit.message);
                failures.push((experiment.name.as_str(), exit.status));
            }
        }
    }
    if args.options.json {
        print(format_args!(
            "{:#}",
            serde_json::json!({ "experiments": summaries })
        ))?;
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
fn load_all(args: &Args) -> Result<Vec<Experiment>, Exit> {
    let found: Vec<Vec<PathBuf>> = args
        .specs
        .iter()
        .map(|path| spec::find(path))
        .collect::<Result<_, _>>()
        .map_err(Exit::usage)?;
    let mut experiments = Vec::new();
    let mut paths: HashMap<_, PathBuf> = HashMap::new();
    for path in found.concat() {
        let experiment =
            spec::load(&path, &args.options.changes.overrides()).map_err(Exit::usage)?;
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

//! `plan`: what a spec would measure, and what its times would depend on.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde::Serialize;

use super::exit::{Exit, print};
use super::setup::Changes;
use crate::analysis::units::abridged;
use crate::fingerprint::{self, Files, relative};
use crate::process::{Cancel, Supervisor};
use crate::report::inert;
use crate::space::Removal;
use crate::spec::{self, Experiment, Subject};
use crate::target::program::Program;
use crate::target::{Host, Target};
use crate::value::{Name, Value, label};

/// Longer lists are cut short in the text; the JSON has them whole.
const SHOWN: usize = 40;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A TOML spec, a T1 file, or a C or C++ file
    #[arg(default_value = super::init::USUAL_SPEC)]
    spec: PathBuf,
    #[command(flatten)]
    changes: Changes,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
}

type Options = IndexMap<String, IndexSet<Name>>;

#[derive(Serialize)]
struct Plan {
    name: Name,
    /// Configurations for one dataset, before the constraints; `None` when too many to count.
    cartesian: Option<u64>,
    /// After them, for the dataset that has the most.
    valid: Option<u64>,
    parameters: IndexMap<Name, Vec<Value>>,
    /// Each of the compiler's options that is searched, with the flags that set it.
    options: Options,
    /// For the dataset that has the most.
    constraints: Vec<Removal>,
    datasets: Vec<Dataset>,
    /// Whether a limit decides how many of the datasets are tuned.
    growth: bool,
    plugin: Option<String>,
    files: Vec<String>,
    variables: Vec<String>,
}

#[derive(Serialize)]
struct Dataset {
    dataset: Name,
    valid: Option<u64>,
    baseline: String,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let experiment = spec::load(&args.spec, &args.changes.overrides()).map_err(Exit::usage)?;
    let plan = Plan::of(
        &experiment,
        options(&experiment)?,
        &Files::find(&experiment).map_err(Exit::failed)?,
    );
    if args.json {
        print(format_args!("{:#}", serde_json::json!(plan)))
    } else {
        print(plan)
    }
}

/// Asks the compiler, where the spec searches its options.
fn options(experiment: &Experiment) -> Result<Options, Exit> {
    let (Subject::Program(spec), true) = (&experiment.subject, experiment.flag_sets.are_searched)
    else {
        return Ok(Options::new());
    };
    let (supervisor, cancel) = (
        Supervisor::start().map_err(Exit::failed)?,
        Cancel::default(),
    );
    let host = Host {
        supervisor: &supervisor,
        cancel: &cancel,
        pin: None,
    };
    let catalogue = Program::open(experiment, spec, host).and_then(|program| program.catalogue());
    Ok(catalogue
        .map_err(Exit::usage)?
        .map(|catalogue| catalogue.options())
        .unwrap_or_default())
}

impl Plan {
    fn of(experiment: &Experiment, options: Options, files: &Files) -> Self {
        let settings = options.values().try_fold(1_u64, |product, flags| {
            product.checked_mul(flags.len() as u64 + 1)
        });
        let with_options = |count: Option<u64>| count?.checked_mul(settings?);
        let spaces = (experiment.workloads.par_iter()).map(|workload| &workload.space);
        let largest = spaces.min_by_key(|space| Reverse(space.count().unwrap_or(u64::MAX)));
        let space = largest.unwrap_or(&experiment.workloads[0].space);
        let datasets = experiment
            .workloads
            .iter()
            .enumerate()
            .map(|(at, workload)| {
                let baseline = experiment.baseline(at);
                let baseline = format!(
                    "{} {}",
                    experiment.flags(&baseline),
                    label(&experiment.params(&baseline))
                );
                Dataset {
                    dataset: workload.dataset,
                    valid: with_options(workload.space.count()),
                    baseline: baseline.trim().to_owned(),
                }
            });
        let datasets: Vec<Dataset> = datasets.collect();
        let parameters = space
            .parameters()
            .iter()
            .filter(|parameter| parameter.is_real());
        Plan {
            name: experiment.name,
            cartesian: with_options(space.cartesian()),
            valid: with_options(space.count()),
            options,
            constraints: space.removals(),
            parameters: parameters
                .map(|parameter| (parameter.name, parameter.values.clone()))
                .collect(),
            datasets,
            growth: experiment.growth.is_some(),
            plugin: experiment.plugin.as_ref().map(|plugin| plugin.run.clone()),
            files: files
                .all()
                .into_iter()
                .map(|path| relative(path, &experiment.folder).display().to_string())
                .collect(),
            variables: fingerprint::variables(experiment).into_keys().collect(),
        }
    }
}

fn count(count: Option<u64>) -> String {
    count.map_or("too many to count".to_owned(), |count| count.to_string())
}

fn removal(removal: &Removal) -> String {
    let percent = removal.share.map(|share| 100.0 * share);
    let what = match (removal.removed.zip(removal.left), percent) {
        (Some((removed, left)), _) => {
            format!(
                "removes {removed} ({:.1}%), leaving {left}",
                percent.unwrap_or(0.0)
            )
        }
        (None, Some(percent)) => format!("removes about {percent:.0}%"),
        (None, None) => "too few random samples get this far to tell".to_owned(),
    };
    format!("{}: {what}", removal.name)
}

fn list<T: fmt::Display>(items: impl ExactSizeIterator<Item = T>, separator: &str) -> String {
    abridged(
        items.map(|item| inert(&item.to_string()).to_string()),
        SHOWN,
    )
    .join(separator)
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}\n  combinations: {}\n  valid: {}",
            inert(&self.name),
            count(self.cartesian),
            count(self.valid)
        )?;
        writeln!(f, "\nParameters")?;
        for (name, values) in &self.parameters {
            writeln!(
                f,
                "  {name}: {}",
                list(
                    values.iter(),
                    if *name == "flags" {
                        "\n         "
                    } else {
                        ", "
                    }
                )
            )?;
        }
        if !self.options.is_empty() {
            writeln!(
                f,
                "\nThe compiler's options, of which any may join the baseline ({})",
                self.options.len()
            )?;
            (self.options.values())
                .try_for_each(|flags| writeln!(f, "  {}", list(flags.iter(), " | ")))?;
        }
        if !self.constraints.is_empty() {
            let lines = list(self.constraints.iter().map(removal), "\n  ");
            writeln!(
                f,
                "\nConstraints, each on what those before it leave\n  {lines}"
            )?;
        }
        let datasets = self.datasets.iter().map(|d| {
            format!(
                "{}: {} valid, baseline {}",
                d.dataset,
                d.valid
                    .map_or("countless".to_owned(), |count| count.to_string()),
                d.baseline
            )
        });
        writeln!(f, "\nDatasets\n  {}", list(datasets, "\n  "))?;
        match &self.plugin {
            Some(run) => writeln!(f, "  The plugin `{}` chooses what is measured.", inert(run))?,
            None if self.growth => writeln!(
                f,
                "  They are tuned in this order, until a limit of time or memory."
            )?,
            None => {}
        }
        write!(
            f,
            "\nA stored time is reused while these stay the same\n  the commands, the compiler and the hardware"
        )?;
        for (names, separator) in [(&self.variables, ", "), (&self.files, "\n  ")] {
            if !names.is_empty() {
                write!(f, "\n  {}", list(names.iter(), separator))?;
            }
        }
        Ok(())
    }
}

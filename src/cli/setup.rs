//! The options of every command that measures.

use std::num::NonZero;
use std::path::PathBuf;

use super::exit::Exit;
use super::progress::Progress;
use crate::collect::{self, with_runner};
use crate::machine::{Cores, MACHINE};
use crate::process::Cancel;
use crate::runner::{self, Event, History, RunError, Runner};
use crate::spec::{self, Api, Experiment, LoneFile, Overrides};
use crate::store::{Objective, Statistic};
use crate::value::Name;

/// What the command line changes in a spec.
#[derive(clap::Args, Debug)]
pub struct Changes {
    /// Replace an input's values; repeat it for several
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<(String, String)>,
    /// The C compiler; collect and replay take several
    #[arg(long = "compiler", value_name = "COMMAND")]
    pub compilers: Vec<String>,
    /// A set of flags to measure, with no search; repeat it for several
    #[arg(long = "flags", value_name = "FLAGS", allow_hyphen_values = true, value_parser = spec::parse_flags)]
    candidates: Vec<Name>,
    /// Search the compiler's options, whatever candidates the spec lists
    #[arg(long, conflicts_with = "candidates")]
    search_flags: bool,
    /// Leave out flags that need this CPU
    #[arg(long)]
    portable: bool,
    /// Let the search try flags that change floating-point results
    #[arg(long)]
    fast_math: bool,
    /// A kernel's API; CUDA can run OpenCL C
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
    /// For a lone C or C++ file: the pattern of the time that it prints, such as 'took (\S+) s'
    #[arg(long, value_name = "REGEX")]
    time: Option<String>,
    /// For a lone C or C++ file: its arguments
    #[arg(last = true, value_name = "ARGUMENT", help_heading = None)]
    arguments: Vec<String>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Changes {
    /// For a command that runs one experiment.
    pub fn for_one(&self) -> Result<Overrides, Exit> {
        if self.compilers.len() > 1 {
            return Err(Exit::usage(
                "this command takes one --compiler; `collect --out DIR` takes several",
            ));
        }
        Ok(self.overrides())
    }

    pub fn overrides(&self) -> Overrides {
        Overrides {
            inputs: self.inputs.clone(),
            compiler: self.compilers.first().cloned(),
            candidates: self.candidates.clone(),
            search_flags: self.search_flags,
            portable: self.portable,
            fast_math: self.fast_math,
            api: self.api,
            repeats: self.repeats.map(|count| count.get().into()),
            statistic: self.statistic,
            objective: self.objective,
            lone_file: LoneFile {
                arguments: self.arguments.clone(),
                time: self.time.clone(),
            },
        }
    }
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Measuring")]
pub struct Setup {
    /// The folder for the records
    #[arg(long, value_name = "DIR", default_value = "data")]
    pub data: PathBuf,
    /// How many builds run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// A kernel's device: an index, PLATFORM:INDEX or part of its name; several with commas; or
    /// `all` [default: every GPU like the first]
    #[arg(long)]
    device: Option<String>,
    /// Time on these cores only, such as 2 or 4-7
    #[arg(long, value_name = "CORES")]
    pin: Option<Cores>,
    /// Hold the timed CPU or GPU at its highest frequency until the run ends (needs root)
    #[arg(long)]
    max_frequency: bool,
    /// Print the results as JSON
    #[arg(long, help_heading = None)]
    pub json: bool,
    #[command(flatten, next_help_heading = "In place of the spec's")]
    pub changes: Changes,
}

impl Setup {
    pub fn options(&self) -> collect::Options {
        collect::Options {
            data: self.data.clone(),
            fresh: false,
            pin: self.pin.clone(),
            max_frequency: self.max_frequency,
            device: self.device.clone(),
            part: Default::default(),
            run: runner::Options {
                jobs: self.jobs.map_or(MACHINE.cores, |jobs| jobs.get().into()),
                ..runner::Options::default()
            },
        }
    }
}

/// Opens the experiment, and shows the progress of the work on it.
pub fn run<T: Default>(
    experiment: &mut Experiment,
    options: &collect::Options,
    cancel: &Cancel,
    work: impl FnOnce(&Runner, Vec<History>) -> Result<T, RunError>,
) -> Result<T, Exit> {
    let progress = Progress::new(experiment);
    run_showing(
        experiment,
        options,
        &|event| progress.show(event),
        cancel,
        work,
    )
}

pub fn run_showing<T: Default>(
    experiment: &mut Experiment,
    options: &collect::Options,
    show: &(dyn Fn(Event) + Sync),
    cancel: &Cancel,
    work: impl FnOnce(&Runner, Vec<History>) -> Result<T, RunError>,
) -> Result<T, Exit> {
    with_runner(experiment, options, show, cancel, work).map_err(|error| match error.is_usage() {
        true => Exit::usage(error),
        false => Exit::failed(error),
    })
}

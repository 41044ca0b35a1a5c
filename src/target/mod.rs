//! What is tuned, behind one pair of traits: build a configuration, then run it on an input.

pub mod closure;
mod fault;
pub mod kernel;
pub mod program;

use std::any::Any;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::flags::Catalogue;
use crate::machine::Cores;
use crate::process::{Cancel, Limit, Supervisor};
use crate::spec::{Experiment, Subject, Trial};
use crate::store::Record;
use crate::value::{Name, Named};

pub use fault::{Failure, Fault, TargetError};

/// Each file of code that builds make, from the spec's folder, with its hash if that is always the same.
pub type Generated = BTreeMap<PathBuf, Option<String>>;

pub trait Target: Sync {
    fn setting(&self) -> &Setting;

    /// How many workers may exist at once. The runner asks after the baseline has run.
    fn max_workers(&self) -> usize {
        usize::MAX
    }

    /// How many devices it has. Each takes a worker at least.
    fn devices(&self) -> usize {
        1
    }

    fn worker(&self) -> Box<dyn Worker + '_>;

    /// Adds what only the target knows of a trial, such as the line that replays it.
    fn annotate(&self, _trial: &Trial, _record: &mut Record) {}

    /// The features that a workload's first run has shown, until a record has them.
    fn features(&self, _workload: usize) -> Named<f64> {
        Vec::new()
    }

    /// The compiler's options, where the spec asks for them to be searched.
    fn catalogue(&self) -> Result<Option<Catalogue>, TargetError> {
        Ok(None)
    }

    /// What may mend a baseline that has failed so, where the target knows better than the runner.
    fn advice(&self, _failure: &Failure) -> Option<String> {
        None
    }

    /// What this run's builds have generated, and those of earlier runs that it was told of.
    fn generated(&self) -> Generated {
        Generated::new()
    }

    fn recall_generated(&self, _earlier: Generated) {}

    /// The files that the baseline has made in a private copy, by their places in the original.
    fn products(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Belongs to one thread. The first run of each workload is its baseline's.
pub trait Worker: Send {
    /// Which of the target's devices it runs on.
    fn device(&self) -> usize {
        0
    }

    /// Is quick for a build that is still there, so the runner calls it freely.
    fn build(&mut self, trial: &Trial, limit: Limit) -> Result<Build, Fault>;

    /// Runs once, and checks the output. This worker has been asked to build the trial.
    fn run(&mut self, trial: &Trial, limit: Limit) -> Result<Sample, Fault>;
}

/// Where the times come from.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub compiler: Name,
    pub device: Option<Name>,
    /// The GPUs that are timed, by their places on the bus. Without any, the CPU is.
    pub gpus: Vec<String>,
    /// What else tells one toolchain from another, for the fingerprint.
    pub toolchain: String,
}

#[derive(Clone, Debug, Default)]
pub struct Build {
    pub seconds: Option<f64>,
    pub binary_bytes: Option<u64>,
    pub binary_hash: Option<Name>,
    /// Whether an equal hash with equal parameters means an equal run.
    pub hash_tells_all: bool,
    /// What is amiss with the way in which the build takes the flags.
    pub remark: Option<Name>,
    /// The build stays on disk for as long as this is held.
    pub keep: Option<Arc<dyn Any + Send + Sync>>,
}

impl Build {
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.seconds.unwrap_or(0.0))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub time_s: f64,
    /// What the run cost, which a reported time need not show.
    pub wall: Duration,
    pub resolution_s: f64,
    /// The metrics that the spec reads from the output come first, in its order.
    pub metrics: Named<f64>,
    /// What was compared; `none` when nothing was.
    pub check: Name,
    /// Where several devices are in use, the one that ran it.
    pub device: Option<usize>,
}

impl Sample {
    /// The `check` of a run in which these were compared.
    fn check_of(compared: &[&str]) -> Name {
        if compared.is_empty() {
            "none".into()
        } else {
            compared.join(", ").into()
        }
    }
}

/// What opening a target needs besides the experiment.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub supervisor: &'a Supervisor,
    pub cancel: &'a Cancel,
    pub pin: Option<&'a Cores>,
}

/// Chooses a kernel's devices, and narrows the experiment's space to their limits.
pub fn fit(
    experiment: &mut Experiment,
    wanted: Option<&str>,
    host: Host,
    note: &dyn Fn(&str),
) -> Result<Vec<kernel::Device>, TargetError> {
    let Subject::Kernel(spec) = &experiment.subject else {
        return Ok(Vec::new());
    };
    let chosen = kernel::devices::choose(&kernel::devices::list(spec.api, host)?, wanted)?;
    let before = experiment.workloads[0].space.count();
    experiment.restrict(&kernel::devices::limits(spec, &chosen[0]))?;
    let counts = experiment.workloads[0].space.count().zip(before);
    let fitting = counts.map(|(after, before)| {
        format!(", where {after} of {before} configurations are within the limits")
    });
    let several = (chosen.len() > 1).then(|| format!("{} × ", chosen.len()));
    note(&format!(
        "using {}{}{}",
        several.unwrap_or_default(),
        chosen[0].name,
        fitting.unwrap_or_default()
    ));
    Ok(chosen)
}

/// Takes what [`fit`] has given.
pub fn open<'a>(
    experiment: &'a Experiment,
    devices: Vec<kernel::Device>,
    host: Host<'a>,
) -> Result<Box<dyn Target + 'a>, TargetError> {
    Ok(match &experiment.subject {
        Subject::Program(spec) => Box::new(program::Program::open(experiment, spec, host)?),
        Subject::Kernel(spec) => Box::new(kernel::Kernel::open(experiment, spec, devices, host)?),
        Subject::Closure => unreachable!("a closure comes with its own target"),
    })
}

//! A program that shell commands build and run.

mod binary;
mod builds;
mod commands;
mod compare;
pub mod compiler;
mod extract;
mod footprint;
mod number;
mod outputs;
mod shell;

use std::sync::{Arc, OnceLock};

use super::{Build, Fault, Host, Sample, Setting, Target, TargetError, Worker};
use crate::features::{Observer, Places};
use crate::process::Limit;
use crate::spec::{Builtin, Experiment, ProgramSpec, Trial};
use crate::store::Record;
use builds::{Builds, Slot};
use extract::Streams;
use outputs::{Outputs, Stale};
use shell::{Shell, Step};

pub use commands::Commands;

/// Starting a process blurs a wall-clock time by about this much.
const WALL_RESOLUTION_S: f64 = 4e-5;

pub struct Program<'a> {
    commands: Commands<'a>,
    shell: Shell<'a>,
    builds: Builds,
    /// The baseline's output for each workload.
    references: Vec<OnceLock<Outputs>>,
    setting: Setting,
    features: Observer,
}

struct ProgramWorker<'a> {
    program: &'a Program<'a>,
    /// Keeps the last build, a failed one too, for the same configuration's other inputs.
    last: Option<Arc<Slot>>,
}

impl<'a> Program<'a> {
    pub fn open(
        experiment: &'a Experiment,
        spec: &'a ProgramSpec,
        host: Host<'a>,
    ) -> Result<Self, TargetError> {
        let commands = Commands { experiment, spec };
        Ok(Program {
            features: Observer::new(experiment.workloads.len()),
            commands,
            shell: Shell {
                host,
                folder: &experiment.folder,
            },
            builds: Builds::new(commands),
            references: experiment
                .workloads
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            setting: compiler::setting(experiment, spec, host)?,
        })
    }

    fn sample(&self, trial: &Trial, limit: Limit) -> Result<Sample, Fault> {
        let built = self
            .builds
            .ready(self.commands, &self.shell, trial, limit.cancel)?;
        let (spec, job) = (self.commands.spec, self.commands.job(trial, built.dir()));
        let stale = spec
            .written_files()
            .map(|file| Ok(Stale::mark(job.path(file)?, built.dir())?));
        let _stale: Vec<Stale> = stale.collect::<Result<_, Fault>>()?;

        let (command, watch) = (job.command(&spec.run)?, self.features.watch(trial.workload));
        let finished = self.shell.run(Step::Run, &command, &job, limit)?;
        let mut streams = Streams::new(&finished, &job);
        let (time_s, resolution_s) = match &spec.time {
            Some(reading) => streams.time(reading)?,
            None => (finished.wall.as_secs_f64(), WALL_RESOLUTION_S),
        };
        if let Some(watch) = watch {
            let places = Places {
                command: &command,
                exe: &job.file(Builtin::Exe),
                build: job.dir,
                folder: self.shell.folder,
            };
            watch.finish(&finished, time_s, &places);
        }
        let metrics = spec
            .metrics
            .iter()
            .map(|(name, reading)| Ok((*name, streams.metric(name, reading)?)));
        let metrics = metrics.collect::<Result<_, Fault>>()?;

        let wall = finished.wall;
        let stdout = streams.into_rest_of_stdout();
        let outputs = Outputs::collect(&spec.check, stdout, finished.stdout, &job)?;
        let reference = self.references[trial.workload].get_or_init(|| outputs.clone());
        let check = outputs.check(reference, &spec.check, &self.shell, &job, limit)?;
        Ok(Sample {
            time_s,
            wall,
            resolution_s,
            metrics,
            check,
        })
    }
}

impl Target for Program<'_> {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn max_workers(&self) -> usize {
        if self.builds.are_in_place() {
            1
        } else {
            usize::MAX
        }
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(ProgramWorker {
            program: self,
            last: None,
        })
    }

    fn annotate(&self, trial: &Trial, record: &mut Record) {
        self.features.annotate(trial.workload, record);
        record.replay = self.commands.replay(trial).ok().map(Into::into);
    }
}

impl Worker for ProgramWorker<'_> {
    fn build(&mut self, trial: &Trial, limit: Limit) -> Result<Build, Fault> {
        let Program {
            commands,
            shell,
            builds,
            ..
        } = self.program;
        let slot = self.last.insert(builds.slot(*commands, trial)?);
        builds.build(slot, *commands, shell, trial, limit)
    }

    fn run(&mut self, trial: &Trial, limit: Limit) -> Result<Sample, Fault> {
        self.program.sample(trial, limit)
    }
}

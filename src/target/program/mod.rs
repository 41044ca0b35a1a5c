//! A program that shell commands build and run.

mod advice;
mod binary;
mod builds;
mod commands;
mod compare;
pub mod compiler;
mod cross;
mod extract;
mod footprint;
mod generated;
mod maker;
mod namesakes;
mod number;
mod outputs;
mod placing;
mod probe;
mod profile;
mod provenance;
mod readers;
mod replay;
mod shell;
mod site;
mod taken;
mod tree;
mod witness;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Build, Failure, Fault, Generated, Host, Sample, Setting, Target, TargetError, Worker};
use crate::features::{Observer, Places};
use crate::flags::{Catalogue, Family};
use crate::process::Limit;
use crate::source_files::is_compiled;
use crate::spec::{Builtin, Experiment, Mistake, ProgramSpec, Trial};
use crate::store::Record;
use crate::value::Named;
use builds::{Builds, Slot};
use compiler::Compiler;
use extract::Streams;
use maker::Maker;
use namesakes::Namesakes;
use outputs::{Outputs, Stale};
use profile::Profiler;
use shell::{Shell, Step};

pub use commands::Commands;

/// Starting a process blurs a wall-clock time by about this much.
const WALL_RESOLUTION_S: f64 = 4e-5;

pub struct Program<'a> {
    commands: Commands<'a>,
    shell: Shell<'a>,
    compiler: Option<Compiler>,
    builds: Builds<'a>,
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
        let (commands, shell) = (Commands { experiment, spec }, Shell { host });
        let compiler = compiler::find(experiment, spec, host)?;
        let unknown = Profiler {
            family: Family::Gcc,
            merger: None,
        };
        let profiler = compiler
            .as_ref()
            .map_or(unknown, |compiler| compiler.profiler(host));
        let (name, signature) = compiler
            .as_ref()
            .map_or(("none", ""), |found| (&found.name, &found.signature));
        Ok(Program {
            features: Observer::new(experiment.workloads.len()),
            commands,
            shell,
            builds: Builds::new(Maker::new(commands, shell, name.into(), profiler)?),
            references: experiment
                .workloads
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            setting: Setting {
                compiler: name.into(),
                device: spec.device,
                toolchain: signature.to_owned(),
                ..Setting::default()
            },
            compiler,
        })
    }

    fn sample(&self, trial: &Trial, limit: Limit) -> Result<Sample, Fault> {
        let built = self.builds.ready(trial, limit.cancel)?;
        let (spec, job) = (self.commands.spec, self.commands.at(trial, &built.site));
        let stale = spec
            .written_files()
            .map(|file| Ok(Stale::mark(job.path(file)?, job.dir)?));
        let _stale: Vec<Stale> = stale.collect::<Result<_, Fault>>()?;

        let (command, watch) = (job.command(&spec.run)?, self.features.watch(trial.workload));
        let is_first = self.references[0].get().is_none() && trial.workload == 0;
        let namesakes = is_first.then(|| Namesakes::watch(&built.site)).flatten();
        let finished = self.shell.run(Step::Run, &command, &job, limit)?;
        namesakes.map_or(Ok(()), Namesakes::check)?;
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
                folder: job.folder,
            };
            watch.finish(&finished, time_s, &places);
        }
        let metrics = spec
            .metrics
            .iter()
            .map(|(name, reading)| Ok((*name, streams.metric(name, reading)?)));
        let metrics = metrics.collect::<Result<_, Fault>>()?;

        let wall = finished.wall;
        let taken = streams.taken;
        let mut outputs = Outputs::collect(&spec.check, taken, finished.stdout, &job)?;
        outputs.leave_out(built.site.name());
        let reference = self.references[trial.workload].get_or_init(|| outputs.clone());
        let check = outputs.check(reference, &spec.check, &self.shell, &job, limit)?;
        Ok(Sample {
            time_s,
            wall,
            resolution_s,
            metrics,
            check,
            device: None,
        })
    }
}

impl Target for Program<'_> {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn max_workers(&self) -> usize {
        if self.builds.maker.builds_in_place() {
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
        record.replay = replay::line(&self.builds.maker, trial).ok().map(Into::into);
        let workloads = &self.commands.experiment.workloads;
        record.trained_on =
            (self.commands.trainer(trial)).map(|trainer| workloads[trainer.workload].dataset);
    }

    fn features(&self, workload: usize) -> Named<f64> {
        self.features.seen(workload)
    }

    fn catalogue(&self) -> Result<Option<Catalogue>, TargetError> {
        let (experiment, host) = (self.commands.experiment, self.shell.host);
        let sets = &experiment.flag_sets;
        if !sets.are_searched {
            return Ok(None);
        }
        match self
            .compiler
            .as_ref()
            .and_then(|compiler| probe::accepted(compiler, host))
        {
            None if !host.cancel.is_set() => {
                let problem = "found no compiler here that builds a small program, so there are no options to search";
                let mistake = Mistake::new(experiment.subject.build_span(), problem)
                    .help("name one as `compiler` in [flags], or list `candidates` there");
                Err(experiment.source.error(mistake).into())
            }
            accepted => {
                let mut accepted = accepted.unwrap_or_default();
                cross::confine(&mut accepted, self.commands, self.compiler.as_ref(), host);
                Ok(Some(Catalogue::new(
                    sets.baseline(),
                    &accepted,
                    &sets.policy,
                )))
            }
        }
    }

    fn advice(&self, failure: &Failure) -> Option<String> {
        let on_time = advice::on_time(failure).filter(|_| self.commands.spec.time.is_none());
        on_time.or_else(|| advice::on_programs(failure, &self.builds.first()?.site))
    }

    fn generated(&self) -> Generated {
        self.builds.maker.generation.0.lock().clone()
    }

    fn recall_generated(&self, earlier: Generated) {
        *self.builds.maker.generation.0.lock() = earlier;
    }

    fn products(&self) -> Vec<PathBuf> {
        let folder = &self.commands.experiment.folder;
        let real = folder.canonicalize().unwrap_or_default();
        let written = self
            .builds
            .first()
            .map(|built| built.site.written())
            .unwrap_or_default();
        let made = written
            .into_iter()
            .filter(|(original, copy)| !original.exists() || is_compiled(copy));
        made.filter_map(|(original, _)| Some(folder.join(original.strip_prefix(&real).ok()?)))
            .collect()
    }
}

impl Worker for ProgramWorker<'_> {
    fn build(&mut self, trial: &Trial, limit: Limit) -> Result<Build, Fault> {
        let builds = &self.program.builds;
        builds.build(self.last.insert(builds.slot(trial)?), trial, limit)
    }

    fn run(&mut self, trial: &Trial, limit: Limit) -> Result<Sample, Fault> {
        self.program.sample(trial, limit)
    }
}

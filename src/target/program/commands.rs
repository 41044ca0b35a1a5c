//! The spec's templates, filled in for one trial.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::site::Site;
use crate::flags::{self, PROFILE};
use crate::space::expr::EvalError;
use crate::spec::{Builtin, Experiment, ProgramSpec, Template, Trial};
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub experiment: &'a Experiment,
    pub spec: &'a ProgramSpec,
}

/// A trial, and the folder of its build.
pub struct Job<'a> {
    commands: Commands<'a>,
    trial: &'a Trial,
    values: Vec<Value>,
    pub dir: &'a Path,
    /// Where its commands run.
    pub folder: &'a Path,
    /// The words of `{flags}`.
    pub flags: Vec<String>,
    /// Further variables for its build.
    pub environment: Vec<(&'static str, OsString)>,
}

impl<'a> Commands<'a> {
    pub fn job(self, trial: &'a Trial, dir: &'a Path) -> Job<'a> {
        Job {
            commands: self,
            trial,
            values: self.experiment.values(trial),
            dir,
            folder: &self.experiment.folder,
            flags: shell_words::split(&self.experiment.flags(trial)).unwrap_or_default(),
            environment: Vec::new(),
        }
    }

    pub(super) fn at(self, trial: &'a Trial, site: &'a Site) -> Job<'a> {
        Job {
            folder: &site.folder,
            ..self.job(trial, &site.dir)
        }
    }

    /// The build and run commands with no folder filled in, so that they name only what all
    /// builds share.
    pub(super) fn shared_parts(self, trial: &Trial) -> Result<(String, String), EvalError> {
        let job = self.job(trial, Path::new("{dir}"));
        Ok((
            self.build_command(trial)?,
            job.command(&self.spec.run).unwrap_or_default(),
        ))
    }

    fn build_command(self, trial: &Trial) -> Result<String, EvalError> {
        let job = self.job(trial, Path::new("{dir}"));
        (self.spec.build.as_ref()).map_or(Ok(String::new()), |build| job.command(build))
    }

    /// Trials with equal keys share a build.
    pub fn build_key(self, trial: &Trial) -> Result<String, EvalError> {
        let job = self.job(trial, Path::new("{dir}"));
        let training = self
            .trainer(trial)
            .map(|trainer| self.experiment.values(&trainer));
        Ok(format!(
            "{} {:?} {training:?}",
            self.build_command(trial)?,
            job.cargo_lto()
        ))
    }

    /// For a profile-guided build, the run that trains it: on the first other dataset that has the
    /// same build, so that a gain is never seen only on the data that the profile came from.
    pub fn trainer(self, trial: &Trial) -> Option<Trial> {
        let takes_flags = self.spec.build.as_ref()?.names(Builtin::Flags);
        if !takes_flags || !flags::holds(self.experiment.flags(trial), PROFILE) {
            return None;
        }
        let own = self.build_command(trial);
        let others = (0..self.experiment.workloads.len()).filter(|other| *other != trial.workload);
        let mut others = others.map(|workload| Trial {
            workload,
            ..trial.clone()
        });
        let other =
            others.find(|other| self.experiment.allows(other) && self.build_command(other) == own);
        Some(other.unwrap_or_else(|| trial.clone()))
    }
}

impl Job<'_> {
    pub fn command(&self, template: &Template) -> Result<String, EvalError> {
        template.command(&self.values, |builtin| self.words(builtin))
    }

    pub fn path(&self, template: &Template) -> Result<PathBuf, EvalError> {
        Ok(self
            .folder
            .join(template.plain(&self.values, |builtin| self.words(builtin))?))
    }

    /// The file that a placeholder for a path stands for.
    pub fn file(&self, builtin: Builtin) -> PathBuf {
        match builtin {
            Builtin::Exe => self.dir.join(self.commands.experiment.name.as_str()),
            Builtin::Stdout => self.dir.join(".stdout"),
            Builtin::BaselineStdout => self.dir.join(".baseline-stdout"),
            _ => self.dir.to_owned(),
        }
    }

    /// The environment of a run: each input, parameter and derived value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let named = self
            .commands
            .experiment
            .scope
            .iter()
            .filter(|(name, _)| *name != "flags");
        named.filter_map(|(name, expr)| Some((name, expr.eval(&self.values).ok()?.to_string())))
    }

    /// Cargo must arrange link-time optimisation itself: among `RUSTFLAGS` it breaks the build.
    fn cargo_lto(&self) -> Option<(std::ops::Range<usize>, &str)> {
        let spec = self.commands.spec;
        spec.build
            .as_ref()
            .filter(|build| spec.is_rust && build.text.contains("cargo"))?;
        self.flags
            .iter()
            .enumerate()
            .find_map(|(at, word)| match word.strip_prefix("lto=") {
                Some(kind) => Some((at.checked_sub(1)?..at + 1, kind)),
                None => Some((at..at + 1, word.strip_prefix("-Clto=")?)),
            })
    }

    /// The environment of a build, which is how Make and CMake learn of a compiler that the spec
    /// names and its command does not.
    pub fn build_variables(&self) -> impl Iterator<Item = (&str, String)> {
        (self.commands.spec.exported()).chain(
            self.cargo_lto()
                .map(|(_, kind)| ("CARGO_PROFILE_RELEASE_LTO", kind.to_owned())),
        )
    }

    fn words(&self, builtin: Builtin) -> Vec<String> {
        let Commands { experiment, spec } = self.commands;
        match builtin {
            Builtin::Cc => spec.cc.clone(),
            Builtin::Cxx => spec.cxx.clone(),
            Builtin::Flags => {
                let apart = self.cargo_lto().map_or(0..0, |(words, _)| words);
                [&self.flags[..apart.start], &self.flags[apart.end..]].concat()
            }
            Builtin::Defines => experiment.defines(self.trial),
            path => vec![self.file(path).to_string_lossy().into_owned()],
        }
    }
}

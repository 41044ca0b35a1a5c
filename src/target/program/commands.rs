//! The spec's templates, filled in for one trial.

use std::path::{Path, PathBuf};

use crate::quoting::quote;
use crate::space::expr::EvalError;
use crate::spec::{Builtin, Experiment, ProgramSpec, Template, Trial};
use crate::value::Value;

const REPLAY_DIR: &str = "./tuned";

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
}

impl<'a> Commands<'a> {
    pub fn job(self, trial: &'a Trial, dir: &'a Path) -> Job<'a> {
        Job {
            commands: self,
            trial,
            values: self.experiment.values(trial),
            dir,
        }
    }

    /// The build command with no folder filled in: trials with equal keys share a build.
    pub fn build_key(self, trial: &Trial) -> Result<String, EvalError> {
        let job = self.job(trial, Path::new("{dir}"));
        self.spec
            .build
            .as_ref()
            .map_or(Ok(String::new()), |build| job.command(build))
    }

    /// A line that builds and runs, in the spec's folder.
    pub fn replay(self, trial: &Trial) -> Result<String, EvalError> {
        let job = self.job(trial, Path::new(REPLAY_DIR));
        let build = self
            .spec
            .build
            .as_ref()
            .map(|build| job.command(build))
            .transpose()?;
        let steps = build
            .map(|build| step(job.compilers(), &build))
            .into_iter()
            .chain([step(job.variables(), &job.command(&self.spec.run)?)]);
        let line = steps.collect::<Vec<_>>().join(" && ");
        Ok(
            match (
                line.contains(REPLAY_DIR),
                line.contains("cd ") || line.contains(" -C") || line.contains("cmake"),
            ) {
                (false, _) => line,
                (true, false) => format!("mkdir -p tuned && {line}"),
                // A relative path would not outlast a change of folder.
                (true, true) => format!(
                    "mkdir -p tuned && tuned=$PWD/tuned && {}",
                    line.replace(REPLAY_DIR, "\"$tuned\"")
                ),
            },
        )
    }
}

/// A command with its environment. Brackets keep a script's `cd`, `exit` and `;` to itself.
fn step<'a>(environment: impl Iterator<Item = (&'a str, String)>, command: &str) -> String {
    let variables: String = environment
        .map(|(name, value)| format!("{name}={} ", quote(&value)))
        .collect();
    let command = command.trim();
    if !command.contains([';', '&', '|', '\n', '#', '(', '$', '`']) {
        return format!("{variables}{command}");
    }
    let export = if variables.is_empty() {
        variables
    } else {
        format!("export {}; ", variables.trim_end())
    };
    format!(
        "({export}{command}{})",
        if command.contains(['\n', '#']) {
            "\n"
        } else {
            ""
        }
    )
}

impl Job<'_> {
    pub fn command(&self, template: &Template) -> Result<String, EvalError> {
        template.command(&self.values, |builtin| self.words(builtin))
    }

    pub fn path(&self, template: &Template) -> Result<PathBuf, EvalError> {
        Ok(self
            .commands
            .experiment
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

    /// The environment of a build, which is how Make and CMake learn of a compiler that the spec
    /// names and its command does not.
    pub fn compilers(&self) -> impl Iterator<Item = (&str, String)> {
        let spec = self.commands.spec;
        let is_passed = spec
            .commands()
            .any(|command| command.names(Builtin::Cc) || command.names(Builtin::Cxx));
        let both = [("CC", spec.cc.join(" ")), ("CXX", spec.cxx.join(" "))];
        both.into_iter()
            .filter(move |_| !is_passed && spec.cc != ["cc"])
    }

    fn words(&self, builtin: Builtin) -> Vec<String> {
        let Commands { experiment, spec } = self.commands;
        match builtin {
            Builtin::Cc => spec.cc.clone(),
            Builtin::Cxx => spec.cxx.clone(),
            Builtin::Flags => shell_words::split(&experiment.flags(self.trial)).unwrap_or_default(),
            Builtin::Defines => experiment.defines(self.trial),
            path => vec![self.file(path).to_string_lossy().into_owned()],
        }
    }
}

//! The spec's templates, filled in for one trial.

use std::path::{Path, PathBuf};

use crate::space::expr::EvalError;
use crate::spec::{Builtin, Experiment, ProgramSpec, Template, Trial, quote};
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
        let job = self.job(trial, Path::new("./tuned"));
        let needs_dir = self
            .spec
            .commands()
            .any(|command| command.names(Builtin::Dir) || command.names(Builtin::Exe));
        let mut steps: Vec<String> = needs_dir
            .then(|| "mkdir -p tuned".to_owned())
            .into_iter()
            .collect();
        // Brackets keep a script's `cd`, `exit` and `;` to itself.
        let is_simple =
            |command: &str| !command.contains([';', '&', '|', '\n', '#', '(', '$', '`']);
        let grouped = |command: &str| match command.trim() {
            command if command.contains(['\n', '#']) => format!("({command}\n)"),
            command => format!("({command})"),
        };
        if let Some(build) = &self.spec.build {
            let build = job.command(build)?;
            steps.push(if is_simple(&build) {
                build
            } else {
                grouped(&build)
            });
        }
        let run = job.command(&self.spec.run)?;
        let variables: Vec<String> = job
            .variables()
            .map(|(name, value)| format!("{name}={}", quote(&value)))
            .collect();
        steps.push(match (is_simple(&run), variables.is_empty()) {
            (true, _) => [variables, vec![run]].concat().join(" "),
            (false, true) => grouped(&run),
            (false, false) => grouped(&format!("export {}; {run}", variables.join(" "))),
        });
        Ok(steps.join(" && "))
    }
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

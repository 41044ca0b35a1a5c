//! Shell commands as the subject.

use std::path::PathBuf;

use super::table::{Table, list, subject_methods, text};
use super::{Error, Outcome, Subject, Tuner};
use crate::process::Supervisor;
use crate::spec::Overrides;

/// A program to tune, as a spec's `[program]` describes it. What it prints is compared with what
/// the baseline printed.
///
/// The commands run under `sh`. In them, `{NAME}` is a parameter or an input, `{defines}` is
/// `-DNAME=value` for each parameter, and `{exe}` is a path that is private to one build.
///
/// ```no_run
/// # use tunewright::{Program, Tuner};
/// let mut tuner = Tuner::new("gemm");
/// let tile = tuner.param("TILE", [64, 16, 32]);
/// let program = Program::new("{exe} 512x512x512")
///     .build("{cc} {flags} {defines} gemm.c -o {exe}")
///     .time(r"took (\S+) s")
///     .flags(["-O2", "-O3"]);
/// let best = tuner.tune(program)?.best;
/// println!("use {} and a tile of {}", best.flags(), best.get(tile));
/// # Ok::<(), tunewright::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    keys: Table,
    flags: Vec<String>,
    compiler: Option<String>,
    folder: PathBuf,
}

impl Program {
    /// `run` is the command that is timed. Any exit status but 0 is a failure.
    pub fn new(run: &str) -> Self {
        let program = Program {
            keys: Table::default(),
            flags: Vec::new(),
            compiler: None,
            folder: PathBuf::new(),
        };
        program.with("run", text(run))
    }

    /// The command that builds it. Builds that write only to `{exe}` or `{dir}` run in parallel.
    pub fn build(self, command: &str) -> Self {
        self.with("build", text(command))
    }

    /// Reads the time from the output, as the first group of this regular expression. The default
    /// is the wall clock.
    pub fn time(self, pattern: &str) -> Self {
        self.with("time", text(pattern))
    }

    /// The sets of compiler flags to try as `{flags}`, the baseline's first. The default is `-O3`.
    pub fn flags(mut self, sets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.flags = sets.into_iter().map(|set| text(set.as_ref())).collect();
        self
    }

    /// The compiler that `{cc}` stands for. The default is `cc`.
    pub fn compiler(mut self, compiler: &str) -> Self {
        self.compiler = Some(compiler.to_owned());
        self
    }

    /// Where the commands run. The default is the current folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    subject_methods!();
}

impl Subject for Program {
    fn tune(self, tuner: &Tuner, supervisor: &Supervisor) -> Result<Outcome, Error> {
        if !self.folder.join(".").is_dir() {
            let folder = self.folder.display();
            return Err(Error::Invalid(format!("there is no folder {folder}")));
        }
        let flags = self.flags.split_first().map(|(baseline, others)| {
            let candidates = list(others.to_vec());
            format!("[flags]\nbaseline = {baseline}\ncandidates = {candidates}\n")
        });
        let overrides = Overrides {
            compiler: self.compiler,
            ..Overrides::default()
        };
        let spec = format!("{}[program]\n{}", flags.unwrap_or_default(), self.keys);
        let experiment = tuner.experiment(&spec, &self.folder, &overrides)?;
        tuner.collect(experiment, &tuner.options(supervisor))
    }
}

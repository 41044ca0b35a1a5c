//! The ways in which a build or a run can give no time.

use std::io;
use std::time::Duration;

use crate::space::expr::EvalError;
use crate::spec::SpecError;
use crate::store::{Status, private};

#[derive(Debug)]
pub enum Fault {
    /// This configuration's own doing. It is recorded, and the run goes on.
    Failed(Failure),
    Cancelled,
    /// No configuration's doing. Nothing is recorded, and the run stops.
    Broken(TargetError),
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Failure {
    pub status: Status,
    pub message: String,
    /// It might succeed with the machine to itself.
    pub out_of_memory: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("cannot start a process or use the folder for builds: {0}")]
    Io(#[from] io::Error),
    #[error(
        "the disk is full: {0}\nFree some space, or set TMPDIR to where there is more, and run the same command again."
    )]
    DiskFull(String),
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    NoSuchDevice(String),
}

impl Failure {
    pub fn timed_out(what: &str, after: Duration) -> Self {
        Failure::new(
            Status::Timeout,
            format!("{what} was stopped after {:.1} s", after.as_secs_f64()),
        )
    }

    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Failure {
            status,
            message: message.into(),
            out_of_memory: false,
        }
    }
}

impl Fault {
    pub fn failed(status: Status, message: impl Into<String>) -> Self {
        Failure::new(status, message).into()
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Fault::Failed(failure)
    }
}

impl From<TargetError> for Fault {
    fn from(error: TargetError) -> Self {
        Fault::Broken(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Fault::Broken(error.into())
    }
}

impl From<EvalError> for Fault {
    fn from(error: EvalError) -> Self {
        Failure::from(error).into()
    }
}

impl From<EvalError> for Failure {
    fn from(error: EvalError) -> Self {
        Failure::new(
            Status::Invalid,
            format!("an expression has no value here: {error}"),
        )
    }
}

/// The lines of a tool's output that say most about its failure: from the first error on, or
/// else the last ones.
pub fn excerpt(output: &str) -> String {
    const LINES: usize = 6;
    const LINE_BYTES: usize = 240;
    let output = private::without_values(output);
    let lines = || output.lines().filter(|line| !line.trim().is_empty());
    // A driver's word that its linker failed comes after the linker's own, which says why.
    let is_cause = |line: &str| {
        (line.contains("error") || line.contains("undefined"))
            && !line.contains("collect2")
            && !line.contains("linker command")
    };
    let first_error = lines().position(is_cause);
    let chosen = lines()
        .skip(first_error.unwrap_or_else(|| lines().count().saturating_sub(LINES)))
        .take(LINES);
    let short: Vec<&str> = chosen
        .map(|line| &line[..line.floor_char_boundary(LINE_BYTES)])
        .collect();
    short
        .join("\n")
        .replace(|c: char| c.is_control() && c != '\n', " ")
}

//! Why a tuning gives no outcome.

use std::{fmt, io};

use crate::collect::CollectError;
use crate::runner::RunError;
use crate::spec::SpecError;
use crate::target::TargetError;

/// Why a tuning gives no outcome. Each kind holds a message that names the cause.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tuner or its subject is described wrongly, or no configuration meets the constraints.
    #[error("{0}")]
    Invalid(String),
    /// The baseline fails, so there is nothing to compare with.
    #[error("{0}")]
    Baseline(String),
    /// The device or its driver is missing, or refuses.
    #[error("{0}")]
    Device(String),
    /// A file or a process could not be used, or a source changed during the run.
    #[error("{0}")]
    System(String),
}

/// The message too, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[doc(hidden)]
impl From<CollectError> for Error {
    fn from(error: CollectError) -> Self {
        use {CollectError::Run, RunError::Target};
        let kind = match &error {
            Run(RunError::Baseline(_)) => Error::Baseline,
            Run(Target(TargetError::Device(_) | TargetError::NoSuchDevice(_))) => Error::Device,
            _ if error.is_usage() => Error::Invalid,
            _ => Error::System,
        };
        kind(error.to_string())
    }
}

#[doc(hidden)]
impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        Error::Invalid(error.to_string())
    }
}

#[doc(hidden)]
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Error::System(TargetError::from(error).to_string())
    }
}

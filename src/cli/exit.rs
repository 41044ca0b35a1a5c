//! How a command ends: its output, or its error and exit status.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

/// Why a command stopped early.
#[derive(Debug)]
pub struct Exit {
    pub status: u8,
    /// Ready to print; empty when all has been said.
    pub message: String,
}

impl Exit {
    /// The work itself went wrong.
    pub fn failed(error: impl Display) -> Self {
        Exit {
            status: 1,
            message: format!("error: {error}"),
        }
    }

    /// The arguments or the spec are wrong.
    pub fn usage(error: impl Display) -> Self {
        Exit {
            status: 2,
            ..Exit::failed(error)
        }
    }
}

/// Prints a result line to stdout. A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<(), Exit> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Exit::failed(error)),
        _ => Ok(()),
    }
}

/// Prints progress or a warning to stderr, where a failure cannot be reported.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

//! The command line: a file per command. It prints, and leaves the logic to the other modules.

mod exit;

use std::process::ExitCode;

pub fn main() -> ExitCode {
    ExitCode::SUCCESS
}

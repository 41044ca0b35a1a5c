//! The command line: a file per command. It prints, and leaves the logic to the other modules.

pub mod analyze;
mod exit;
mod export;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Turn records and other tools' results into tables, plots and a page
    Analyze(analyze::Args),
    /// Write results in another tool's format
    Export(export::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Analyze(args) => analyze::run(args),
        Command::Export(args) => export::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(exit) => {
            exit::note(exit.message);
            ExitCode::from(exit.status)
        }
    }
}

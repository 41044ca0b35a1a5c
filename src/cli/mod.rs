//! The command line: a file per command. It prints, and leaves the logic to the other modules.

mod analyze;
mod answer;
mod campaign;
mod collect;
mod dispatch;
mod doctor;
mod examples;
mod exit;
mod export;
mod for_all;
mod idle;
mod init;
mod manual;
mod merge;
mod plan;
mod predict;
mod progress;
mod prune;
mod replay;
mod search;
mod setup;
mod simulate;
mod slurm;
mod sources;
mod stored;
mod summary;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Find the fastest correct configuration, prove the gain, and write a report
    Tune(tune::Args),
    /// Measure into the data folder; run again, it resumes
    Collect(campaign::Args),
    /// Turn records and other tools' results into tables, plots and a page
    Analyze(analyze::Args),
    /// Show a spec's space, and what its times depend on, without running anything
    Plan(plan::Args),
    /// Find the fewest flags and parameters that keep a gain, or that cause a failure
    Prune(prune::Args),
    /// Rebuild stored solutions with today's sources, and say whether they still hold
    Replay(replay::Args),
    /// Write a commented spec for the project in this folder, or a bundled experiment
    Init(init::Args),
    /// Try strategies on a recorded space, and plot how near they get to its optimum
    Simulate(simulate::Args),
    /// Write results in another tool's format
    Export(export::Args),
    /// Write C, Rust and JSON that pick a configuration from the inputs
    Dispatch(dispatch::Args),
    /// Suggest flags for a program, from what earlier programs gained
    Predict(predict::Args),
    /// Join data folders from other machines; doing it twice changes nothing
    Merge(merge::Args),
    /// Check the compilers, the devices and how steady the timing is
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Man,
    /// Print the JSON Schema of a spec, for editors
    Schema,
}

/// The whole command line, with its examples.
fn definition() -> clap::Command {
    examples::attach(Command::command())
}

pub fn main() -> ExitCode {
    let command = Command::from_arg_matches(&definition().get_matches());
    let outcome = match command.unwrap_or_else(|error| error.exit()) {
        Command::Tune(args) => tune::run(args),
        Command::Collect(args) => campaign::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Init(args) => init::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Export(args) => export::run(args),
        Command::Dispatch(args) => dispatch::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man => manual::man(),
        Command::Schema => exit::print(crate::spec::SCHEMA.trim_end()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(exit) => {
            exit::note(exit.message);
            ExitCode::from(exit.status)
        }
    }
}

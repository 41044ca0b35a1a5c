//! `predict`: suggests flags from what earlier programs gained.

mod evaluate;
mod explain;
mod program;
mod ranking;
mod source;
mod suggest;

use std::path::PathBuf;

use super::exit::Exit;
use super::sources::Filters;
use crate::prediction::{Model, Set, Settings};

pub use program::openers;

#[derive(clap::Args, Debug)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    suggest: suggest::Args,
}

#[derive(clap::Subcommand, Debug)]
enum Command {
    /// Cross-validate: the speedup that the suggestions obtain on programs that were held out
    Evaluate(evaluate::Args),
    /// Print the decision tree, or the YES/NO tree of each flag
    Explain(explain::Args),
}

#[derive(clap::Args, Debug)]
struct Data {
    /// An exported set, or data folders and other results
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args, Debug)]
struct Learning {
    #[command(flatten)]
    filters: Filters,
    /// What tells which known workloads are like a new one
    #[arg(long, default_value = "auto")]
    model: Model,
    /// The seed of the forest
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(args: Args) -> Result<(), Exit> {
    match args.command {
        None => suggest::run(args.suggest),
        Some(Command::Evaluate(args)) => evaluate::run(args),
        Some(Command::Explain(args)) => explain::run(args),
    }
}

impl Learning {
    fn settings(&self) -> Settings {
        Settings {
            model: self.model,
            seed: self.seed,
        }
    }

    fn check(&self, set: &Set) -> Result<(), Exit> {
        match self.model.needs_features() && !set.has_features() {
            true => Err(Exit::usage(format_args!(
                "--model {} needs features, and no known workload has any",
                self.model
            ))),
            false => Ok(()),
        }
    }
}

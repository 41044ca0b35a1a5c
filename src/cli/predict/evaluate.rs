//! `predict evaluate`: what the suggestions are worth on programs that were held out.

use std::io::Write;
use std::path::PathBuf;

use super::source::{Source, toolchain};
use super::{Data, Learning};
use crate::analysis::units::counted;
use crate::cli::exit::{Exit, note, print};
use crate::prediction::{Evaluation, Grouping, Model, Scores, Set, evaluate};
use crate::report::write_file;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    learning: Learning,
    /// Write a JSON line for each workload: the solutions that it tried, with its program left out
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let sets = Source::read(&args.data.paths)?.sets(&args.learning.filters)?;
    let sets = divisible(sets, Grouping::Program, "program");
    if sets.is_empty() {
        return Err(Exit::failed(
            "leaving one program out takes at least two, with one compiler on one machine",
        ));
    }
    sets.iter().try_for_each(|set| args.learning.check(set))?;
    let settings = args.learning.settings();
    let by_program = evaluate(&sets, Grouping::Program, settings);
    let are_alike = sets
        .iter()
        .all(|set| set.groups(Grouping::Program).len() == set.groups(Grouping::Application).len());
    let by_application = match are_alike {
        true => Some(by_program.clone()),
        false => Some(divisible(sets, Grouping::Application, "application"))
            .filter(|sets| !sets.is_empty())
            .map(|sets| evaluate(&sets, Grouping::Application, settings)),
    };
    if let Some(path) = &args.trace {
        let lines = by_program
            .trace
            .iter()
            .map(|tries| serde_json::json!(tries));
        write_file(path, |file| {
            lines
                .into_iter()
                .try_for_each(|line| writeln!(file, "{line}"))
        })
        .map_err(Exit::failed)?;
    }
    if args.data.json {
        let mut json = serde_json::json!(by_program);
        json["by_application"] = serde_json::json!(by_application);
        return print(format_args!("{json:#}"));
    }
    print(table("program", &by_program, settings.model))?;
    match by_application {
        _ if are_alike => print(
            "\nEach program is an application of its own, so leaving one application out is the same.",
        ),
        Some(evaluation) => print(format_args!(
            "\n{}",
            table("application", &evaluation, settings.model)
        )),
        None => Ok(()),
    }
}

/// The sets that have something left when one group is held out.
fn divisible(sets: Vec<Set>, grouping: Grouping, noun: &str) -> Vec<Set> {
    let (kept, single): (Vec<Set>, Vec<Set>) = sets
        .into_iter()
        .partition(|set| set.groups(grouping).len() > 1);
    for set in single {
        note(format_args!(
            "note: {} has one {noun}, so none can be left out",
            toolchain(&set)
        ));
    }
    kept
}

fn table(noun: &str, evaluation: &Evaluation, model: Model) -> String {
    let row = |name: &str, scores: &Scores| {
        let Scores {
            top1,
            best_of_3,
            best_of_5,
            accuracy,
        } = scores;
        format!(
            "  {name:<16}{top1:>7.3}{best_of_3:>11.3}{best_of_5:>11.3}{:>9.0}%",
            100.0 * accuracy
        )
    };
    let (workloads, folds) = (
        counted(evaluation.workloads, "workload"),
        counted(evaluation.folds, "fold"),
    );
    let mut lines = vec![
        format!("Leaving one {noun} out: the mean speedup on {workloads}, in {folds}"),
        format!(
            "  {:<16}{:>7}{:>11}{:>11}{:>10}",
            "", "top 1", "best of 3", "best of 5", "accuracy"
        ),
        row(&format!("model {model}"), &evaluation.scores),
        row("fixed list", &evaluation.fixed_list),
        row("limit", &evaluation.limit),
    ];
    if model == Model::Auto && evaluation.chosen.keys().eq([&Model::List]) {
        lines.push(
            "  No model beat the fixed list within any fold, so the list was used.".to_owned(),
        );
    } else if model == Model::Auto {
        let chosen = Vec::from_iter(
            evaluation
                .chosen
                .iter()
                .map(|(model, folds)| format!("{model} in {folds}")),
        );
        lines.push(format!("  Chosen within the folds: {}.", chosen.join(", ")));
    }
    lines.join("\n")
}

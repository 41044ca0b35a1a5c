//! `dispatch`: code that picks a configuration from the inputs.

use std::io::Write;
use std::path::PathBuf;

use super::exit::{Exit, note, print};
use super::sources::Sources;
use crate::analysis::units::{abridged, counted};
use crate::analysis::{Outcome, Sweep, Workload};
use crate::dispatch::{Dispatcher, Language, Quality, Summary};
use crate::report::{self, inert};
use crate::spec::{self, Overrides};
use crate::store::Rules;
use crate::value::Name;

/// The files have them all.
const SHOWN: usize = 20;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The most that a measured input may lose against its best
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = share)]
    loss: f64,
    /// Take the constraints from this spec [default: those that `collect` has stored]
    #[arg(long, value_name = "SPEC")]
    spec: Option<PathBuf>,
    /// Leave the constraints to the caller
    #[arg(long, conflicts_with = "spec")]
    unchecked: bool,
    /// What the files and the C functions are named after [default: the experiment]
    #[arg(long)]
    name: Option<String>,
    /// The folder for NAME_dispatch.h, .rs and .json
    #[arg(long, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    /// Print the dispatcher and its losses as JSON
    #[arg(long)]
    json: bool,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent
            .trim()
            .parse()
            .ok()
            .map(|percent: f64| percent / 100.0),
        // A bare 5 could be either.
        None => text.parse().ok().filter(|share| *share < 1.0),
    };
    (share.filter(|share| (0.0..f64::INFINITY).contains(share))).ok_or("write it as 5% or 0.05")
}

pub fn run(args: Args) -> Result<(), Exit> {
    let mut found = args.sources.read()?;
    found.join_tuners_files();
    let analysis = found.analysis(&args.sources.filters);
    let mut sweeps = Sweep::all(&analysis.workloads);
    sweeps.iter_mut().for_each(sift);
    let rules = match (
        &args.spec,
        sweeps.iter().find(|sweep| sweep.workloads.len() > 1),
    ) {
        (Some(path), _) => spec::load(path, &Overrides::default())
            .map_err(Exit::usage)?
            .rules(),
        (None, Some(sweep)) if !args.unchecked => {
            let folders = found.record_folders.iter().map(PathBuf::as_path);
            Rules::newest(folders, &sweep.identity.experiment).map_err(Exit::failed)?
        }
        _ => None,
    };
    let mut dispatcher = Dispatcher::new(sweeps, rules.as_ref(), args.loss)
        .map_err(|error| Exit::usage(inert(&error.to_string())))?;
    dispatcher.name = args.name.unwrap_or(dispatcher.name);
    if !args.unchecked {
        warn(&dispatcher);
    }
    let json = format!("{:#}", dispatcher.json());
    let stem = args.out.join(format!("{}_dispatch", dispatcher.prefix()));
    for (extension, text) in [
        ("h", dispatcher.code(Language::C).map_err(Exit::failed)?),
        ("rs", dispatcher.code(Language::Rust).map_err(Exit::failed)?),
        ("json", format!("{json}\n")),
    ] {
        report::write_file(&stem.with_extension(extension), |file| {
            file.write_all(text.as_bytes())
        })
        .map_err(Exit::failed)?;
    }
    if args.json {
        return print(json);
    }
    let lines = (dispatcher.described.iter().enumerate()).map(|(at, text)| {
        let needs = dispatcher
            .requirement(at)
            .map(|guard| format!(", where {guard}"));
        inert(&format!("{at}: {text}{}", needs.unwrap_or_default()))
    });
    print(format_args!(
        "{}\n  {}",
        inert(&dispatcher.name),
        abridged(lines, SHOWN).join("\n  ")
    ))?;
    (dispatcher.qualities.iter()).try_for_each(|quality| show(quality, args.loss))?;
    if dispatcher.may_refuse() {
        print(
            "\nWhere a new input suits no configuration, `dispatch` aborts, and `try_choose` says so.",
        )?;
    }
    print(format_args!("\nWrote {}.h, .rs and .json", stem.display()))
}

/// Leaves out the datasets whose times no longer hold, and names those whose times say little.
fn sift(sweep: &mut Sweep) {
    let warn = |datasets: Vec<Name>, what: &str| {
        if !datasets.is_empty() {
            let names = abridged(datasets.iter().map(Name::to_string), SHOWN).join(", ");
            note(inert(&format!("warning: {what}: {names}")));
        }
    };
    warn(
        sweep.drop_outdated(),
        "left out what was measured only before the last change of sources or setting",
    );
    let is_blurred = |workload: &&&Workload| {
        workload
            .reactions
            .iter()
            .any(|it| it.outcome == Outcome::TooShort)
    };
    let blurred = sweep.workloads.iter().filter(is_blurred);
    warn(
        blurred.map(|workload| workload.identity.dataset).collect(),
        "times that are too near the timer's resolution count as equal on",
    );
}

fn warn(dispatcher: &Dispatcher) {
    if !dispatcher.knows_constraints {
        note(
            "warning: these results do not say what their constraints are, so the code checks none. Give --spec, or run `collect` again, which stores them",
        );
    }
    for name in &dispatcher.unchecked {
        note(format_args!(
            "warning: generated code cannot check the constraint `{}`, so what depends on it goes to measured inputs only. Simplify it, or give --unchecked and check it yourself",
            inert(name)
        ));
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn show(quality: &Quality, limit: f64) -> Result<(), Exit> {
    print(format_args!(
        "\nOn {}: {}{} and {} to keep {} within {} of their best",
        inert(&quality.machine),
        counted(quality.configurations, "configuration"),
        if quality.proven_fewest {
            ""
        } else {
            " (fewer may do)"
        },
        counted(quality.leaves - 1, "test"),
        counted(quality.inputs.len(), "input"),
        percent(limit),
    ))?;
    for (title, summary) in [
        ("loss on those inputs", &quality.fitted),
        ("on inputs held out", &quality.held_out),
        ("with one configuration", &quality.single),
    ] {
        print(format_args!("  {title:24}{}", inert(&describe(summary))))?;
    }
    match quality.spares {
        0 => Ok(()),
        count => print(format_args!(
            "  {} for new inputs on which those are not valid",
            counted(count, "further configuration")
        )),
    }
}

fn describe(summary: &Summary) -> String {
    let known = summary
        .mean_loss
        .zip(summary.worst_loss)
        .zip(summary.worst_dataset);
    let known = known.map(|((mean, worst), dataset)| {
        format!(
            "mean {}, worst {} ({dataset})",
            percent(mean),
            percent(worst)
        )
    });
    let left_out = [
        (summary.unmeasured, "the pick was not measured"),
        (summary.failed, "the pick failed"),
        (summary.unserved, "there is no valid pick"),
    ]
    .into_iter();
    let left_out = (left_out.filter(|(count, _)| *count > 0))
        .map(|(count, what)| format!("not counting {} where {what}", counted(count, "input")));
    Vec::from_iter(known.into_iter().chain(left_out)).join("; ")
}

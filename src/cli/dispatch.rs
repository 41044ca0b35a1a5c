//! `dispatch`: code that picks a configuration from the inputs.

use std::io::Write;
use std::path::PathBuf;

use super::exit::{Exit, print};
use super::sources::Sources;
use crate::analysis::Sweep;
use crate::analysis::units::{abridged, counted};
use crate::dispatch::{Dispatcher, Language, Quality, Summary};
use crate::report::{self, inert};

/// The files have them all.
const SHOWN: usize = 20;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The most that a measured input may lose against its best
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = share)]
    loss: f64,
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
    let found = args.sources.read()?;
    let analysis = found.analysis(&args.sources.filters);
    let mut dispatcher = Dispatcher::new(Sweep::all(&analysis.workloads), args.loss)
        .map_err(|error| Exit::usage(inert(&error.to_string())))?;
    dispatcher.name = args.name.unwrap_or(dispatcher.name);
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
    let lines = (dispatcher.described.iter().enumerate())
        .map(|(at, text)| format!("{at}: {}", inert(text)));
    print(format_args!(
        "{}\n  {}",
        inert(&dispatcher.name),
        abridged(lines, SHOWN).join("\n  ")
    ))?;
    (dispatcher.qualities.iter()).try_for_each(|quality| show(quality, args.loss))?;
    print(format_args!("\nWrote {}.h, .rs and .json", stem.display()))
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
    match quality.partly_measured.len() {
        0 => Ok(()),
        count => print(format_args!(
            "  note: some inputs have no time for {}. If a constraint is the cause, check it before use on a new input",
            counted(count, "configuration")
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
        (summary.unmeasured, "was not measured"),
        (summary.failed, "failed"),
    ]
    .into_iter();
    let left_out = (left_out.filter(|(count, _)| *count > 0)).map(|(count, what)| {
        format!(
            "not counting {} where the pick {what}",
            counted(count, "input")
        )
    });
    Vec::from_iter(known.into_iter().chain(left_out)).join("; ")
}

//! `tune`: `collect`, then `analyze` of that experiment.

use std::path::{Path, PathBuf};

use super::exit::{Exit, print};
use super::summary::Summary;
use super::{analyze, collect};
use crate::process::Cancel;
use crate::spec;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A TOML spec, a T1 file, or a C or C++ file
    spec: PathBuf,
    /// The folder for the tables, plots and index.html [default: reports/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    collector: collect::Options,
    #[command(flatten)]
    analysis: analyze::Options,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let mut experiment =
        spec::load(&args.spec, &args.collector.changes.overrides()).map_err(Exit::usage)?;
    let cancel = Cancel::on_signals().map_err(Exit::failed)?;
    let records = args.collector.measure(&mut experiment, &cancel)?;
    let mut summary = Summary::of(&experiment, &records);

    let out = args
        .out
        .unwrap_or_else(|| Path::new("reports").join(experiment.name.as_str()));
    let report = (!cancel.is_set())
        .then(|| {
            analyze::report(
                records.into_iter().flatten().collect(),
                &out,
                &args.analysis,
            )
        })
        .transpose();
    // The answer is printed even when its report cannot be written.
    summary.report = report
        .as_ref()
        .ok()
        .and_then(|page| Some(page.as_ref()?.display().to_string()));
    if args.collector.json {
        print(format_args!("{:#}", serde_json::json!(summary)))?;
    } else {
        print(summary)?;
    }
    report?;
    collect::unless_interrupted(&cancel)
}

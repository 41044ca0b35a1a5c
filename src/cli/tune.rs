//! `tune`: `collect`, then `analyze` of that experiment.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::exit::{Exit, print};
use super::summary::Summary;
use super::{analyze, campaign, collect};
use crate::formats::winners;
use crate::process::Cancel;
use crate::report::write_file;
use crate::shard::{Part, Place, Shard};
use crate::spec;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A TOML spec, a T1 file, or a C or C++ file
    #[arg(default_value = super::init::USUAL_SPEC)]
    spec: PathBuf,
    /// The folder for the tables, plots and index.html [default: reports/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Search only part I of N, as `collect` does, with no confirming and no report
    #[arg(long, value_name = "I/N", conflicts_with_all = ["fresh", "retry_failed"])]
    shard: Option<Shard>,
    #[command(flatten)]
    collector: collect::Options,
    #[command(flatten, next_help_heading = "Report")]
    analysis: analyze::Options,
}

pub fn run(args: Args) -> Result<(), Exit> {
    if args.shard.is_some() {
        args.collector.check_for_shards()?;
    }
    let overrides = args.collector.setup.changes.for_one()?;
    let mut experiment = spec::load(&args.spec, &overrides).map_err(Exit::usage)?;
    let cancel = Cancel::on_signals().map_err(Exit::failed)?;
    let (solutions, bound) = (args.collector.solutions()?, args.collector.bound);
    args.collector.choose_plugin(&mut experiment);
    let place = Place {
        before: 0,
        total: experiment.units(),
    };
    let turn = collect::Turn {
        part: args
            .shard
            .map_or(Part::All, |shard| Part::Shard(shard, place)),
        prunes_all: true,
        ..collect::Turn::alone(&experiment)
    };
    let records = args
        .collector
        .measure(&mut experiment, &solutions, turn, &cancel)?;
    let summary = Summary::of(&experiment, &records, bound);

    if let Some(shard) = args.shard {
        match args.collector.setup.json {
            true => print(format_args!("{:#}", serde_json::json!(summary)))?,
            false => print(campaign::searched(&experiment.name, shard, &records))?,
        }
        return collect::unless_interrupted(&cancel);
    }

    // The answer comes first: it stands even if the report is interrupted or cannot be written.
    if !args.collector.setup.json {
        print(&summary)?;
    }
    let out = args
        .out
        .unwrap_or_else(|| Path::new("reports").join(experiment.name.as_str()));
    let page = collect::unless_interrupted(&cancel).and_then(|()| {
        Cancel::exit_on_signals().map_err(Exit::failed)?;
        if let Some(mut winners) = summary.winners() {
            let path = out.join(winners::FILE_NAME);
            if !overrides.inputs.is_empty() {
                winners.add_other_datasets(&path);
            }
            let json = serde_json::json!(winners);
            write_file(&path, |file| writeln!(file, "{json:#}")).map_err(Exit::failed)?;
        }
        analyze::report(
            records.into_iter().flatten().collect(),
            &out,
            &args.analysis,
            bound,
        )
    });
    if args.collector.setup.json {
        let mut json = serde_json::json!(summary);
        json["report"] = page.as_ref().ok().map(|page| page.to_string_lossy()).into();
        print(format_args!("{json:#}"))?;
        return page.map(drop);
    }
    print(format_args!("\nReport: {}", page?.display()))
}

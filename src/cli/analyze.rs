//! `analyze`: results under some paths become tables, plots and a page.

use std::path::{Path, PathBuf};

use super::exit::{Exit, note, print};
use super::for_all::Bound;
use super::sources::{Sources, some_of};
use crate::analysis::{DEFAULT_THRESHOLD, Filter, Objective, Settings, Tables};
use crate::formats::Found;
use crate::report::{self, Contents, Folder, Overview, PlotFormat, inert};
use crate::store::Record;

/// The page and `--json` have them all.
const MOST_NOTES: usize = 12;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The folder for the tables, plots and index.html
    #[arg(long, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    bound: Bound,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

/// What makes a class.
#[derive(clap::Args, Clone, Debug)]
pub struct Classes {
    /// The least speedup that makes a solution a workload's class
    #[arg(long, value_name = "RATIO", default_value_t = DEFAULT_THRESHOLD, value_parser = ratio)]
    pub threshold: f64,
}

#[derive(clap::Args, Clone, Debug)]
#[group(id = "analysis")]
pub struct Options {
    #[command(flatten)]
    classes: Classes,
    /// What to trade against time: binary_bytes (the default), build_s or a metric. Write
    /// max:NAME where more is better
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pareto: Vec<Objective>,
    /// The file formats of plots
    #[arg(
        long,
        value_name = "FORMATS",
        value_delimiter = ',',
        default_value = "svg,pdf,png"
    )]
    plot_formats: Vec<PlotFormat>,
    /// Plot every program and workload, however many there are
    #[arg(long)]
    all_plots: bool,
}

pub fn ratio(text: &str) -> Result<f64, &'static str> {
    let ratio = text
        .parse()
        .ok()
        .filter(|r| (1.0..f64::INFINITY).contains(r));
    ratio.ok_or("expected a speedup of 1 or more, such as 1.05 for 5%")
}

pub fn run(args: Args) -> Result<(), Exit> {
    let found = args.sources.read()?;
    args.options.check(&found.records)?;
    let page = args.out.join(report::PAGE);
    let show = |tables: &Tables, overview: Overview| {
        if args.json {
            let json = serde_json::json!({
                "report": page.to_string_lossy(),
                "best": tables.best,
                "classes": tables.classes,
                "improvements": tables.improvements,
                "best_single": tables.single,
                "for_all": tables.for_all,
                "notes": overview.notes,
                "unreadable": found.unreadable,
            });
            return print(format_args!("{json:#}"));
        }
        for line in overview.notes.iter().take(MOST_NOTES) {
            note(format_args!("note: {}", inert(line)));
        }
        if let more @ 1.. = overview.notes.len().saturating_sub(MOST_NOTES) {
            note(format_args!("note: {more} more notes are in the report"));
        }
        print(format_args!(
            "{}\nReport: {}",
            overview.terminal(),
            page.display()
        ))
    };
    write(
        &found,
        &args.sources.filters,
        &args.out,
        (&args.options, args.bound),
        show,
    )
}

/// Writes the report of some records without printing, and returns the path of its page.
pub fn report(
    records: Vec<Record>,
    out: &Path,
    options: &Options,
    bound: Bound,
) -> Result<PathBuf, Exit> {
    let found = Found {
        records,
        ..Found::default()
    };
    if let Err(unknown) = options.check(&found.records) {
        // The measuring is done, and its report is worth having without that one plot.
        note(unknown.message.replacen("error", "warning", 1));
    }
    write(&found, &[], out, (options, bound), |_, _| Ok(()))?;
    Ok(out.join(report::PAGE))
}

fn write(
    found: &Found,
    filters: &[Filter],
    out: &Path,
    (options, bound): (&Options, Bound),
    show: impl FnOnce(&Tables, Overview) -> Result<(), Exit>,
) -> Result<(), Exit> {
    let settings = Settings {
        threshold: options.classes.threshold,
        max_slowdown: bound.max_slowdown,
        filters: filters.to_vec(),
        objectives: match options.pareto.is_empty() {
            true => vec![Objective::size()],
            false => options.pareto.clone(),
        },
    };
    let folder = Folder::new(out, "analyze");
    let analysis = folder
        .with_numbering(|numbers| found.analysis_with(numbers, settings))
        .map_err(Exit::failed)?;
    let tables = Tables::of(&analysis);
    let contents = Contents {
        analysis: &analysis,
        tables: &tables,
        unreadable: &found.unreadable,
        plot_formats: &options.plot_formats,
        all_plots: options.all_plots,
    };
    show(
        &tables,
        report::write(&contents, &folder).map_err(Exit::failed)?,
    )
}

impl Options {
    fn check(&self, records: &[Record]) -> Result<(), Exit> {
        let offered = || {
            records
                .iter()
                .flat_map(Objective::offered)
                .map(|(name, _)| name)
        };
        let mut wanted = self.pareto.iter().map(|objective| objective.name);
        match wanted.find(|wanted| !offered().any(|name| *wanted == name)) {
            None => Ok(()),
            Some(unknown) => Err(Exit::usage(format_args!(
                "--pareto: no record has `{unknown}`. They have: {}",
                some_of(offered())
            ))),
        }
    }
}

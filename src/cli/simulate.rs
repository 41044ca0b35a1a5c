//! `simulate`: how strategies fare on a recorded space.

use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use super::exit::{Exit, note, print};
use super::search;
use super::sources::{Sources, the_only};
use crate::analysis::Workload;
use crate::analysis::units::{counted, seconds};
use crate::formats::Measured;
use crate::report::{self, inert};
use crate::search::{Method, StrategyKind};
use crate::simulation::{Curve, Recorded, Simulation, Trace};
use crate::spec::Budget;

const SEEDS_WITH_NOTES: usize = 3;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// A count of configurations (200), a fraction (1/64), or a time (10m) that passes as it did
    /// when the space was recorded
    #[arg(long, default_value = "200")]
    budget: Budget,
    #[command(flatten)]
    search: search::Options,
    /// More strategies to compare with
    #[arg(long, value_name = "STRATEGIES", value_delimiter = ',')]
    against: Vec<StrategyKind>,
    /// How many searches to make, with seeds from --seed up
    #[arg(long, value_name = "K", default_value = "30")]
    seeds: NonZero<u16>,
    /// Choose this many configurations at a time, as for that many builders
    #[arg(
        long,
        short,
        visible_alias = "batch",
        value_name = "N",
        default_value = "1"
    )]
    jobs: NonZero<u16>,
    /// Write a JSON line with the seed and the parameters for each evaluation of --strategy
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The folder for the plot and its table
    #[arg(long, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let found = args.sources.read()?;
    simulate(
        &args,
        the_only(&found.analysis(&args.sources.filters).workloads)?,
    )
}

fn simulate(args: &Args, workload: &Workload) -> Result<(), Exit> {
    let recorded = Recorded::new(&Measured::of(workload))
        .ok_or_else(|| Exit::failed("no configuration in this space has a time"))?;
    if args.budget.time().is_some() && workload.records.iter().all(|r| r.build_s.is_none()) {
        note("warning: no build times were recorded, so only the runs spend the budget");
    }
    let simulation = Simulation {
        recorded: &recorded,
        budget: args.budget,
        batch: args.jobs.get().into(),
        advice: &args.search.advice()?,
    };
    let (method, seeds) = (args.search.method, args.seeds.get());
    let mut curves = Vec::new();
    for strategy in std::iter::once(method.strategy).chain(args.against.iter().copied()) {
        let traces = simulation.run(&Method { strategy, ..method }, seeds.into());
        mention(strategy, &traces);
        if let Some(path) = args.trace.as_ref().filter(|_| curves.is_empty()) {
            write_trace(path, &recorded, &traces)?;
        }
        curves.push(Curve::of(strategy, &traces));
    }
    let plot = report::write_regret(&curves, workload, seeds, &args.out).map_err(Exit::failed)?;

    let (name, size) = (
        workload.identity.experiment,
        recorded.space.count().unwrap_or(0),
    );
    let milestones = curves.iter().flat_map(Curve::milestones);
    if args.json {
        let json = json!({
            "space": name,
            "configurations": size,
            "failures": recorded.failures(),
            "optimum_s": recorded.optimum_s,
            "seeds": seeds,
            "regret": Vec::from_iter(milestones),
            "plot": plot.to_string_lossy(),
        });
        return print(format_args!("{json:#}"));
    }
    print(format_args!(
        "{}: {}, {} failed, optimum {}\n\nRegret over {}\n  strategy   evaluations      mean    median  at optimum",
        inert(&name),
        counted(size as usize, "configuration"),
        recorded.failures(),
        seconds(recorded.optimum_s),
        counted(seeds.into(), "seed"),
    ))?;
    for regret in milestones {
        let (strategy, evaluations) = (regret.strategy.to_string(), regret.evaluations);
        let [mean, median, found] =
            [regret.mean, regret.median, regret.at_optimum].map(|r| 100.0 * r);
        print(format_args!(
            "  {strategy:10} {evaluations:11} {mean:8.2}% {median:8.2}% {found:10.0}%"
        ))?;
    }
    print(format_args!("\nPlot: {}", plot.display()))
}

/// Goes to stderr, since times differ from run to run and the results do not.
fn mention(strategy: StrategyKind, traces: &[Trace]) {
    for Trace { seed, notes, .. } in traces.iter().take(SEEDS_WITH_NOTES) {
        for text in notes {
            note(format_args!("note: seed {seed}: {text}"));
        }
    }
    let late = traces
        .iter()
        .flat_map(|trace| &trace.choosing[trace.choosing.len() * 4 / 5..]);
    let mean_s = late.clone().sum::<Duration>().as_secs_f64() / late.count() as f64;
    note(format_args!(
        "note: {strategy} took {:.3} ms for a choice, over the last fifth of a search",
        mean_s * 1e3
    ));
}

fn write_trace(path: &Path, recorded: &Recorded, traces: &[Trace]) -> Result<(), Exit> {
    let space = &recorded.space;
    let written = report::write_file(path, |file| {
        for Trace { seed, configs, .. } in traces {
            for config in configs {
                let names = space.parameters().iter().map(|parameter| parameter.name);
                let params: IndexMap<_, _> = names.zip(space.values(config)).collect();
                writeln!(file, "{}", json!({ "seed": seed, "params": params }))?;
            }
        }
        Ok(())
    });
    written.map_err(Exit::failed)
}

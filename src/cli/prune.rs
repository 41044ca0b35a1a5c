//! `prune`: the fewest flags and parameters that keep a gain, or a failure.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use super::answer::worth;
use super::collect::unless_interrupted;
use super::exit::{Exit, print};
use super::setup::{self, Setup};
use crate::analysis::units::{counted, ratio};
use crate::process::Cancel;
use crate::proof::{Contribution, Duel, Verdict, changes, contributions};
use crate::report::inert;
use crate::runner::Reduction;
use crate::spec;
use crate::store::{Record, Status};
use crate::value::{Name, Value};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The spec. Its stored winners and failures are pruned, or else the sets given with --flags
    #[arg(default_value = super::init::USUAL_SPEC)]
    spec: PathBuf,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Serialize)]
struct Pruned {
    dataset: Name,
    changes_before: usize,
    /// How what is left differs from the baseline.
    changes: Vec<String>,
    flags: Name,
    params: IndexMap<Name, Value>,
    status: Status,
    message: Option<Name>,
    verdict: Option<Verdict>,
    speedup: Option<f64>,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
    contributions: Vec<Contribution>,
    command: Option<String>,
    #[serde(skip)]
    configuration: String,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let overrides = args.setup.changes.for_one()?;
    let mut experiment = spec::load(&args.spec, &overrides).map_err(Exit::usage)?;
    experiment.flag_sets.admit_all();
    let cancel = Cancel::on_signals().map_err(Exit::failed)?;
    let (records, reductions) = setup::run(
        &mut experiment,
        &args.setup.options(),
        &cancel,
        |runner, histories| {
            let given = runner.experiment.with_each(&overrides.candidates);
            runner.prune(histories, &Vec::from_iter(given))
        },
    )?;
    let pruned = Vec::from_iter(
        reductions
            .iter()
            .filter_map(|one| Pruned::of(one, &records[one.workload])),
    );
    if records.iter().all(Vec::is_empty) && !cancel.is_set() {
        return Err(Exit::failed(format_args!(
            "{} has no results for {} with today's sources. Run `tunewright tune` first, or give the flags to prune with --flags.",
            args.setup.data.display(),
            experiment.name
        )));
    } else if args.setup.json {
        print(format_args!(
            "{:#}",
            serde_json::json!({ "experiment": experiment.name, "pruned": pruned })
        ))?;
    } else if pruned.is_empty() && !cancel.is_set() {
        print("nothing to prune: there is neither a confirmed gain nor a failure")?;
    } else {
        print(Vec::from_iter(pruned.iter().map(Pruned::to_string)).join("\n\n"))?;
    }
    unless_interrupted(&cancel)
}

impl Pruned {
    fn of(Reduction { from, to, .. }: &Reduction, records: &[Record]) -> Option<Self> {
        let records = Vec::from_iter(records);
        let baseline = records.iter().rfind(|record| record.baseline)?;
        let duel = Duel::latest(&records, |record| {
            record.configuration() == to.configuration()
        });
        let gain = duel
            .and_then(|duel| duel.gain)
            .filter(|_| to.status == Status::Ok);
        Some(Pruned {
            dataset: to.dataset,
            changes_before: changes(baseline, from).len(),
            changes: changes(baseline, to),
            flags: to.flags,
            params: to.dimensions.params.iter().copied().collect(),
            status: to.status,
            message: to.message,
            verdict: gain.map(|gain| {
                if gain.is_confirmed() {
                    Verdict::Confirmed
                } else {
                    Verdict::NoGain
                }
            }),
            speedup: gain.map(|gain| gain.speedup),
            speedup_low: gain.map(|gain| gain.low),
            speedup_high: gain.map(|gain| gain.high),
            contributions: contributions(&records, baseline, to),
            command: to.replay_line(),
            configuration: to.describe(),
        })
    }
}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dataset != "default" {
            write!(f, "{}: ", inert(&self.dataset))?;
        }
        let share = format!(
            "{} of {}",
            self.changes.len(),
            counted(self.changes_before, "change")
        );
        let [speedup, low, high] = [self.speedup, self.speedup_low, self.speedup_high]
            .map(|figure| ratio(figure.unwrap_or(1.0)));
        match (self.status, self.verdict) {
            (Status::Ok, Some(Verdict::Confirmed)) => write!(
                f,
                "speedup {speedup}, confirmed (95% interval {low} to {high}), with {share}\n  winner"
            )?,
            (Status::Ok, Some(_)) => write!(
                f,
                "no gain to keep ({speedup}, 95% interval {low} to {high})\n  tried"
            )?,
            (Status::Ok, None) => write!(
                f,
                "the time is too near the timer's resolution to compare\n  tried"
            )?,
            (status, _) => write!(
                f,
                "{status} with {share}: {}\n  fails",
                inert(&self.changes.join(" "))
            )?,
        }
        write!(f, ": {}", inert(&self.configuration))?;
        worth(&self.contributions).try_for_each(|line| f.write_str(&line))?;
        let message = self.message.unwrap_or_default();
        message
            .lines()
            .try_for_each(|line| write!(f, "\n    {}", inert(line)))?;
        self.command
            .iter()
            .try_for_each(|command| write!(f, "\n  {command}"))
    }
}

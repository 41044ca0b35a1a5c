//! `replay`: rebuilds stored solutions with today's sources, and says whether they still hold.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

use super::campaign::load_all;
use super::collect::unless_interrupted;
use super::exit::{Exit, print};
use super::setup::{self, Setup};
use super::sources::Filters;
use super::stored;
use crate::analysis::units::{counted, ratio};
use crate::process::Cancel;
use crate::proof::Duel;
use crate::replay::{self, Finding, Stored, Trials};
use crate::report::inert;
use crate::spec::Experiment;
use crate::store::{Configuration, Phase, Record, Status};
use crate::value::{Name, Value};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Spec files; a folder stands for the specs under it
    #[arg(value_name = "SPEC", default_value = super::init::USUAL_SPEC)]
    specs: Vec<PathBuf>,
    /// A winner.json, or results that `analyze` reads [default: the spec's own, in the data folder]
    #[arg(
        long,
        visible_alias = "winner",
        value_name = "PATH",
        conflicts_with = "candidates"
    )]
    from: Vec<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    /// The solution of this number, in place of the winners
    #[arg(long, value_name = "N", conflicts_with = "candidates")]
    solution: Option<u32>,
    /// Exit with 3 when a speedup is confirmed to be under this
    #[arg(long, value_name = "RATIO", default_value_t = 1.0, value_parser = positive)]
    min_speedup: f64,
    #[command(flatten)]
    setup: Setup,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let ratio = text
        .parse()
        .ok()
        .filter(|ratio: &f64| ratio.is_normal() && *ratio > 0.0);
    ratio.ok_or("expected a speedup, such as 1.2")
}

#[derive(Serialize)]
struct Replayed {
    experiment: Name,
    dataset: Name,
    flags: Name,
    params: IndexMap<Name, Value>,
    finding: Finding,
    regression: bool,
    stored_speedup: Option<f64>,
    speedup: Option<f64>,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
    status: Status,
    message: Option<Name>,
    #[serde(skip)]
    configuration: String,
    #[serde(skip)]
    quantity: &'static str,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let experiments = load_all(&args.specs, &args.setup.changes)?;
    let given = stored::read(&args.from, &args.filters, args.solution)?;
    let cancel = Cancel::on_signals().map_err(Exit::failed)?;
    let mut all = Vec::new();
    for mut experiment in experiments.into_iter().take_while(|_| !cancel.is_set()) {
        let mut wanted = args.trials(&experiment, &given)?;
        let records = setup::run(
            &mut experiment,
            &args.setup.options(),
            &cancel,
            |runner, mut histories| {
                if args.wants_own_winners() {
                    replay::prefer_todays(runner.experiment, &histories, &mut wanted);
                }
                let trials = Vec::from_iter(wanted.keys().cloned());
                // Only what is measured now may speak.
                histories
                    .iter_mut()
                    .for_each(|history| history.records.clear());
                runner.replay(histories, &trials, args.min_speedup)
            },
        )?;
        for (trial, stored) in wanted {
            let configuration =
                Configuration::new(experiment.flags(&trial), &experiment.params(&trial));
            let records = Vec::from_iter(records.get(trial.workload).into_iter().flatten());
            let duel = Duel::latest(&records, |record: &Record| {
                record.phase == Phase::Replay && record.configuration() == configuration
            });
            let replayed = duel.map(|duel| Replayed::of(duel, stored, args.min_speedup));
            replayed
                .iter()
                .filter(|_| !args.setup.json)
                .try_for_each(print)?;
            all.extend(replayed);
        }
    }
    if args.setup.json {
        print(format_args!("{:#}", serde_json::json!({ "replayed": all })))?;
    }
    unless_interrupted(&cancel)?;
    match all.iter().filter(|replayed| replayed.regression).count() {
        0 if all
            .iter()
            .any(|replayed| replayed.finding == Finding::TooShort) =>
        {
            Err(Exit::failed("a time is too short to tell"))
        }
        0 => Ok(()),
        count => Err(Exit {
            status: 3,
            message: format!(
                "{}: failing, or with a speedup under {}",
                counted(count, "regression"),
                args.min_speedup
            ),
        }),
    }
}

impl Args {
    fn wants_own_winners(&self) -> bool {
        let has_flags = !self.setup.changes.overrides().candidates.is_empty();
        self.from.is_empty() && self.filters.is_empty() && self.solution.is_none() && !has_flags
    }

    fn trials(&self, experiment: &Experiment, given: &[Stored]) -> Result<Trials, Exit> {
        let flags = self.setup.changes.overrides().candidates;
        if !flags.is_empty() {
            return Ok(experiment
                .with_each(&flags)
                .map(|trial| (trial, None))
                .collect());
        }
        let folder = self.setup.data.join(experiment.name.as_str());
        let stored = match (self.from.is_empty(), folder.exists()) {
            (false, _) => given,
            (true, true) => &stored::read(&[folder], &self.filters, self.solution)?,
            (true, false) => {
                return Err(Exit::usage(format_args!(
                    "{} does not exist, so there is nothing to replay. Name a winner.json or other results with --from, or give --flags.",
                    folder.display()
                )));
            }
        };
        replay::trials(experiment, stored)
            .map_err(|error| Exit::usage(inert(&format!("{}: {error}", experiment.name))))
    }
}

impl Replayed {
    fn of(duel: Duel, stored: Option<f64>, least: f64) -> Self {
        // What is stored is of the time, and what is measured of the objective.
        let stored = stored.filter(|_| duel.record.objective.is_none());
        let (Duel { record, gain, .. }, finding) = (duel, Finding::of(&duel, stored));
        Replayed {
            experiment: record.experiment,
            dataset: record.dataset,
            flags: record.flags,
            params: record.dimensions.params.iter().copied().collect(),
            finding,
            regression: finding == Finding::Fails || gain.is_some_and(|gain| gain.high < least),
            stored_speedup: stored,
            speedup: gain.map(|gain| gain.speedup),
            speedup_low: gain.map(|gain| gain.low),
            speedup_high: gain.map(|gain| gain.high),
            status: record.status,
            message: record.message,
            configuration: record.describe(),
            quantity: record.objective.map_or("speedup", |_| "gain"),
        }
    }
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = format!("{} {}", self.experiment, self.dataset);
        let finding = match self.finding {
            Finding::Holds => "the gain holds".to_owned(),
            Finding::Smaller => "the gain has shrunk".to_owned(),
            Finding::NoGain => "no gain".to_owned(),
            Finding::Slower => "slower than the baseline".to_owned(),
            Finding::Fails => format!("fails: {}", self.status),
            Finding::TooShort => {
                "the time is too near the timer's resolution to compare".to_owned()
            }
        };
        write!(
            f,
            "{}: {finding}",
            inert(place.trim_end_matches(" default"))
        )?;
        if let [Some(speedup), Some(low), Some(high)] =
            [self.speedup, self.speedup_low, self.speedup_high].map(|figure| figure.map(ratio))
        {
            let stored = self
                .stored_speedup
                .map(|stored| format!("; stored {}", ratio(stored)));
            write!(
                f,
                ", {} {speedup} (95% interval {low} to {high}{})",
                self.quantity,
                stored.unwrap_or_default()
            )?;
        }
        write!(f, "\n  {}", inert(&self.configuration))?;
        self.message
            .unwrap_or_default()
            .lines()
            .try_for_each(|line| write!(f, "\n    {}", inert(line)))
    }
}

//! What is said of one dataset: the winner, its proof, what its parts are worth, and a command to paste.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::analysis::DEFAULT_THRESHOLD;
use crate::analysis::units::{change, ratio, seconds};
use crate::flags::{self, Family, Usage, changes_results, needs_this_cpu};
use crate::formats::winners::Winner;
use crate::proof::{Best, Contribution, Standing, Verdict, changes, contributions};
use crate::quoting::quote;
use crate::report::inert;
use crate::spec::{Experiment, Subject};
use crate::store::{Objective, Record};
use crate::value::Name;

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub winner: Winner,
    pub verdict: Verdict,
    baseline_s: f64,
    best_s: f64,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
    objective: Option<Objective>,
    objective_baseline: Option<f64>,
    objective_best: Option<f64>,
    pub checked: bool,
    contributions: Vec<Contribution>,
    trained_on: Option<Name>,
    cautions: Vec<String>,
    #[serde(rename = "use")]
    usage: Option<Usage>,
    command: Option<String>,
    #[serde(skip)]
    finding: String,
    /// Why there is no gain, or what is left to do.
    #[serde(skip)]
    remark: Option<String>,
}

impl Answer {
    /// `None` when the baseline has no time.
    pub fn of(experiment: &Experiment, records: &[Record]) -> Option<Self> {
        let records = Vec::from_iter(records);
        let standing = Standing::of(&records)?;
        let best = standing.best();
        let folder = experiment
            .source
            .path
            .parent()
            .filter(|folder| !["", "."].map(Path::new).contains(folder));
        let folder = folder.filter(|_| matches!(experiment.subject, Subject::Program(_)));
        let closest = standing
            .confirmation
            .as_ref()
            .and_then(|confirmation| confirmation.contenders.first());
        let contributions = contributions(&records, best.baseline, best.record);
        let is_whole = contributions.is_empty() && changes(best.baseline, best.record).len() > 1;
        let too_short = records.iter().find(|record| record.too_short());
        let remark = match closest {
            _ if standing.baseline.too_short() => Some(
                "the time is too near the timer's resolution to compare: time more work".to_owned(),
            ),
            _ if too_short.is_some() => too_short.map(|record| format!(
                "{} may be faster, but its time is too near the timer's resolution to compare: time more work, or print more digits",
                record.describe()
            )),
            Some(closest) if best.verdict == Verdict::NoGain => {
                let [speedup, low, high] =
                    [closest.gain.speedup, closest.gain.low, closest.gain.high].map(ratio);
                let doubt = match closest.gain.high >= DEFAULT_THRESHOLD {
                    true => {
                        "; the timing was too noisy to rule out a gain, so see `tunewright doctor`, and then run with --fresh"
                    }
                    false => "",
                };
                Some(format!(
                    "closest: {} at {speedup}, 95% interval {low} to {high}{doubt}",
                    closest.record.describe()
                ))
            }
            _ if is_whole
                && best.verdict == Verdict::Confirmed
                && experiment.flag_sets.are_searched =>
            {
                Some(
                    "`tunewright prune` tells what each flag is worth, and drops the idle ones"
                        .to_owned(),
                )
            }
            _ => None,
        };
        Some(Answer {
            winner: Winner::of(best.record, Some(best.speedup)),
            verdict: best.verdict,
            baseline_s: best.baseline_s,
            best_s: best.best_s,
            speedup_low: best.speedup_interval().map(|(low, _)| low),
            speedup_high: best.speedup_interval().map(|(_, high)| high),
            objective: best.record.objective,
            objective_baseline: best.baseline.objective_value(),
            objective_best: best.record.objective_value(),
            finding: finding(&best),
            checked: best.record.check.is_some_and(|check| check != "none"),
            command: best.record.replay_line().map(|replay| match folder {
                Some(folder) => format!("(cd {} && {replay})", quote(&folder.to_string_lossy())),
                None => replay,
            }),
            remark,
            contributions,
            trained_on: best.record.trained_on,
            cautions: cautions(best.baseline.flags, best.record.flags)
                .into_iter()
                .chain(training(best.record))
                .collect(),
            usage: usage(experiment, best.record.flags, best.record.compiler),
        })
    }
}

/// The verdict with its evidence, and then the configuration to use.
fn finding(best: &Best) -> String {
    let (gain, change, configuration) = (ratio(best.gain), change(best), best.record.describe());
    let (change, configuration) = (inert(&change), inert(&configuration));
    let what = if best.record.objective.is_some() {
        "gain"
    } else {
        "speedup"
    };
    match (best.verdict, best.interval) {
        (Verdict::NoGain, _) => format!(
            "no gain over the baseline ({})\n  keep: {configuration}",
            seconds(best.baseline_s)
        ),
        (_, Some((low, high))) => {
            let (low, high) = (ratio(low), ratio(high));
            format!(
                "{what} {gain}, confirmed (95% interval {low} to {high}; {change})\n  winner: {configuration}"
            )
        }
        (_, None) => format!(
            "unconfirmed, {gain} in the search ({change}); run again, with more time if need be, to confirm\n  best so far: {configuration}"
        ),
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.winner.dataset != "default" {
            write!(f, "{}: ", inert(&self.winner.dataset))?;
        }
        write!(f, "{}", self.finding)?;
        worth(&self.contributions).try_for_each(|line| f.write_str(&line))?;
        self.remark
            .iter()
            .chain(&self.cautions)
            .try_for_each(|remark| write!(f, "\n  {}", inert(remark)))?;
        self.command
            .iter()
            .try_for_each(|command| write!(f, "\n  {command}"))
    }
}

/// What a user should know before taking these flags in place of the baseline's.
pub fn cautions(baseline: Name, flags: Name) -> Vec<String> {
    let added = || flags::split(flags).filter(|flag| !flags::holds(baseline, flag));
    let cpu = added()
        .find(|flag| needs_this_cpu(flag))
        .map(|flag| format!("{flag} needs this CPU; --portable leaves such flags out"));
    let risk = added()
        .find(|flag| changes_results(flag))
        .map(|flag| format!("{flag} can change results on other input"));
    cpu.into_iter().chain(risk).collect()
}

fn training(record: &Record) -> Option<String> {
    record
        .trained_on
        .map(|dataset| match dataset == record.dataset {
            true => "the profile came from this same input, so the gain may be less on others"
                .to_owned(),
            false => format!("the profile was trained on {dataset}"),
        })
}

/// The lines that say what each change is worth.
pub fn worth(contributions: &[Contribution]) -> impl Iterator<Item = String> {
    contributions.iter().map(|Contribution { change, factor }| {
        let factor = factor.map_or("needed".to_owned(), ratio);
        format!("\n    {factor:>6} from {}", inert(change))
    })
}

/// How to pass the flags to a build system, if they are not the baseline's.
pub fn usage(experiment: &Experiment, flags: Name, compiler: Name) -> Option<Usage> {
    let is_new = experiment.flag_sets.are_used && flags != experiment.flag_sets.baseline();
    is_new.then(|| Usage::of(flags, Family::of(&compiler)))
}

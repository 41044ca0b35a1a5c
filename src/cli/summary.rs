//! The last lines of a run: for each dataset the winner, its proof and a command to paste.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;

use crate::analysis::units::{change, counted, ratio, seconds};
use crate::proof::{Best, Standing, Verdict};
use crate::quoting::quote;
use crate::report::inert;
use crate::spec::{Builtin, Experiment, Subject};
use crate::store::{Objective, Record, Status};
use crate::value::{Name, Value};

#[derive(Serialize)]
pub struct Summary {
    experiment: Name,
    compiler: Option<Name>,
    /// The device, or else the CPU.
    processor: Option<Name>,
    /// How many configurations, counted once for each dataset, have ended in each status.
    statuses: BTreeMap<Status, usize>,
    workloads: Vec<Answer>,
    /// Different build commands have all given the same program.
    one_binary: bool,
}

#[derive(Serialize)]
struct Answer {
    dataset: Name,
    verdict: Verdict,
    best_flags: Name,
    best_params: indexmap::IndexMap<Name, Value>,
    baseline_s: f64,
    best_s: f64,
    speedup: f64,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
    objective: Option<Objective>,
    objective_baseline: Option<f64>,
    objective_best: Option<f64>,
    checked: bool,
    command: Option<String>,
    #[serde(skip)]
    finding: String,
    /// Why there is no gain.
    #[serde(skip)]
    remark: Option<String>,
}

impl Summary {
    /// Takes each workload's records, in time order.
    pub fn of(experiment: &Experiment, workloads: &[Vec<Record>]) -> Self {
        let mut statuses = BTreeMap::new();
        for records in workloads {
            let latest: HashMap<_, Status> = records
                .iter()
                .map(|record| (record.configuration(), record.status))
                .collect();
            latest
                .into_values()
                .for_each(|status| *statuses.entry(status).or_default() += 1);
        }
        let any = workloads.iter().flatten().next();
        let standings = workloads
            .iter()
            .filter_map(|records| Standing::of(&records.iter().collect::<Vec<_>>()));
        Summary {
            experiment: experiment.name,
            compiler: any.map(|record| record.compiler),
            processor: any.map(|record| record.device.unwrap_or(record.cpu)),
            statuses,
            one_binary: one_binary(experiment, workloads),
            workloads: standings
                .map(|standing| Answer::of(experiment, &standing))
                .collect(),
        }
    }
}

fn one_binary(experiment: &Experiment, workloads: &[Vec<Record>]) -> bool {
    let (Subject::Program(spec), Some(records)) = (&experiment.subject, workloads.first()) else {
        return false;
    };
    let Some(build) = &spec.build else {
        return false;
    };
    // A parameter that the run command names is meant to leave the program as it is.
    let passes_params = build.names(Builtin::Defines) || build.exprs().next().is_some();
    let are_compiled_in = passes_params && spec.run.exprs().next().is_none();
    let mut built = records.iter().filter(|record| record.binary_hash.is_some());
    let Some(first) = built.next() else {
        return false;
    };
    let differs = |record: &Record| {
        record.flags != first.flags
            || (are_compiled_in && record.dimensions.params != first.dimensions.params)
    };
    built.clone().any(differs) && built.all(|record| record.binary_hash == first.binary_hash)
}

impl Answer {
    fn of(experiment: &Experiment, standing: &Standing) -> Self {
        let best = standing.best();
        let folder = experiment
            .source
            .path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.filter(|_| matches!(experiment.subject, Subject::Program(_)));
        let closest = standing
            .confirmation
            .as_ref()
            .and_then(|confirmation| confirmation.contenders.first());
        let remark = match closest {
            _ if standing.baseline.too_short() => Some(
                "the time is too near the timer's resolution to compare: time more work".to_owned(),
            ),
            Some(closest) if best.verdict == Verdict::NoGain => {
                let [speedup, low, high] =
                    [closest.gain.speedup, closest.gain.low, closest.gain.high].map(ratio);
                Some(format!(
                    "closest: {} at {speedup}, 95% interval {low} to {high}",
                    closest.record.describe()
                ))
            }
            _ => None,
        };
        Answer {
            dataset: best.record.dataset,
            verdict: best.verdict,
            best_flags: best.record.flags,
            best_params: best.record.dimensions.params.iter().copied().collect(),
            baseline_s: best.baseline_s,
            best_s: best.best_s,
            speedup: best.speedup,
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
        }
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

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(compiler), Some(processor)) = (self.compiler, self.processor) else {
            return write!(f, "{}: nothing was measured", inert(&self.experiment));
        };
        let compiler = if compiler == "none" {
            String::new()
        } else {
            format!(" with {compiler}")
        };
        let statuses: Vec<String> = self
            .statuses
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        let results = counted(self.statuses.values().sum(), "result");
        write!(
            f,
            "{}{compiler} on {processor}: {results} ({})",
            inert(&self.experiment),
            statuses.join(", ")
        )?;
        for answer in &self.workloads {
            write!(f, "\n\n{answer}")?;
        }
        if self.one_binary {
            write!(
                f,
                "\n\nwarning: every configuration built the same program; see that the build uses the flags and parameters, and rebuilds each time, as `make -B` does"
            )?;
        }
        if self.workloads.iter().any(|answer| !answer.checked) {
            write!(
                f,
                "\n\nwarning: nothing was checked, so a wrong answer would have passed; there is no output to compare"
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dataset != "default" {
            write!(f, "{}: ", inert(&self.dataset))?;
        }
        write!(f, "{}", self.finding)?;
        self.remark
            .iter()
            .try_for_each(|remark| write!(f, "\n  {}", inert(remark)))?;
        self.command
            .iter()
            .try_for_each(|command| write!(f, "\n  {command}"))
    }
}

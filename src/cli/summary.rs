//! The last lines of a run: the answer for each dataset and for all, and how to use it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use serde::Serialize;

use super::answer::{Answer, usage};
use super::for_all::{Bound, ForAll};
use super::idle;
use crate::analysis::units::counted;
use crate::flags::Usage;
use crate::formats::winners::Winners;
use crate::proof::Verdict;
use crate::report::inert;
use crate::spec::Experiment;
use crate::store::{Phase, Record, Status};
use crate::value::Name;

/// How many different remarks on the build are shown.
const REMARKS: usize = 3;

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
    /// The parameters that the build command names, and that have changed no program.
    idle_params: Vec<Name>,
    for_all: Option<ForAll>,
    /// What is amiss with the way in which the build takes the flags.
    build_warnings: BTreeSet<&'static str>,
    /// The flags that suit all datasets, or else those that gain most.
    #[serde(skip)]
    to_use: Option<(String, Usage)>,
}

impl Summary {
    /// Takes each workload's records, in time order.
    pub fn of(experiment: &Experiment, workloads: &[Vec<Record>], bound: Bound) -> Self {
        let mut statuses = BTreeMap::new();
        for records in workloads {
            let mut latest = HashMap::new();
            for record in records {
                match record.phase {
                    Phase::Search => drop(latest.insert(record.configuration(), record.status)),
                    _ => drop(
                        latest
                            .entry(record.configuration())
                            .and_modify(|status| *status = record.status),
                    ),
                }
            }
            latest
                .into_values()
                .for_each(|status| *statuses.entry(status).or_default() += 1);
        }
        let any = workloads.iter().flatten().next();
        let answers = Vec::from_iter(
            workloads
                .iter()
                .filter_map(|records| Answer::of(experiment, records)),
        );
        let for_all = ForAll::of(workloads, bound);
        let confirmed = answers
            .iter()
            .filter(|answer| answer.verdict == Verdict::Confirmed)
            .map(|answer| &answer.winner);
        let leading = confirmed.max_by(|a, b| {
            a.speedup
                .unwrap_or(1.0)
                .total_cmp(&b.speedup.unwrap_or(1.0))
        });
        let common = for_all
            .as_ref()
            .filter(|common| common.verdict == Verdict::Confirmed)
            .map(|common| common.flags);
        let flags = common.or(leading.map(|winner| winner.best_flags));
        let place = leading.filter(|_| common.is_none() && workloads.len() > 1);
        let place = place
            .map(|winner| format!(", for {} alone", winner.dataset))
            .unwrap_or_default();
        let sound = workloads
            .iter()
            .flatten()
            .filter(|record| record.status == Status::Ok);
        Summary {
            experiment: experiment.name,
            compiler: any.map(|record| record.compiler),
            processor: any.map(|record| record.device.unwrap_or(record.cpu)),
            statuses,
            one_binary: idle::one_binary(experiment, workloads),
            idle_params: idle::params(experiment, workloads),
            for_all,
            build_warnings: sound
                .filter_map(|record| Some(record.message?.as_str()))
                .collect(),
            to_use: flags.and_then(|flags| {
                Some((
                    format!("{flags}{place}"),
                    usage(experiment, flags, any?.compiler)?,
                ))
            }),
            workloads: answers,
        }
    }

    /// `None` unless every dataset has a verdict: luck must not take the place of what was proved.
    pub fn winners(&self) -> Option<Winners> {
        let proved = |answer: &Answer| {
            (answer.verdict != Verdict::Unconfirmed).then(|| answer.winner.clone())
        };
        let workloads: Vec<_> = self.workloads.iter().map(proved).collect::<Option<_>>()?;
        (!workloads.is_empty()).then_some(Winners { workloads })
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
        self.for_all
            .iter()
            .try_for_each(|for_all| write!(f, "\n\n{for_all}"))?;
        if let Some((flags, usage)) = &self.to_use {
            write!(f, "\n\nTo use {}", inert(flags))?;
            for (form, lines) in &usage.forms {
                write!(f, "\n  {form}:")?;
                lines
                    .iter()
                    .try_for_each(|line| write!(f, "\n    {}", inert(line)))?;
            }
        }
        for warning in self.build_warnings.iter().take(REMARKS) {
            write!(f, "\n\nwarning: {}", inert(warning))?;
        }
        if self.one_binary {
            write!(
                f,
                "\n\nwarning: every configuration built the same program; see that the build uses the flags and parameters, and rebuilds each time"
            )?;
        }
        for name in self
            .idle_params
            .iter()
            .filter(|_| !self.one_binary)
            .take(REMARKS)
        {
            write!(
                f,
                "\n\nwarning: `{name}` is in the build command, but has not changed the program; a file that your own build has left, such as a generated header, may fix its value"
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

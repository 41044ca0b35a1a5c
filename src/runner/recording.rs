//! Samples become costs, and outcomes become records.

use super::Runner;
use crate::machine;
use crate::spec::Trial;
use crate::store::{self, Phase, Record, Status, private};
use crate::target::{Build, Failure, Sample};
use crate::value::{Named, Value};

/// A sample, and what it is worth.
pub struct Weighed {
    pub sample: Sample,
    /// The objective's value, if there is one.
    objective: Option<f64>,
    pub cost: f64,
}

impl Runner<'_> {
    pub(super) fn weigh(&self, trial: &Trial, sample: Sample) -> Result<Weighed, Failure> {
        let Some(objective) = self.experiment.measuring.objective else {
            return Ok(Weighed {
                objective: None,
                cost: sample.time_s,
                sample,
            });
        };
        let metrics = self.metrics(trial, sample.time_s, &sample);
        let missing = || {
            Failure::new(
                Status::Invalid,
                format!("the objective `{}` has no value", objective.name),
            )
        };
        let (_, value) = metrics
            .into_iter()
            .find(|(name, _)| *name == objective.name)
            .ok_or_else(missing)?;
        Ok(Weighed {
            objective: Some(value),
            cost: objective.cost(value),
            sample,
        })
    }

    /// Those of the sample, and those that the spec's formulas give.
    fn metrics(&self, trial: &Trial, time_s: f64, sample: &Sample) -> Named<f64> {
        let measured =
            std::iter::once(time_s).chain(sample.metrics.iter().map(|(_, value)| *value));
        let values: Vec<Value> = self
            .experiment
            .values(trial)
            .into_iter()
            .chain(measured.map(Value::Float))
            .collect();
        let computed = self
            .experiment
            .formulas
            .iter()
            .filter_map(|(name, formula)| Some((*name, formula.eval(&values).ok()?.as_f64()?)));
        sample.metrics.iter().copied().chain(computed).collect()
    }

    /// The record of an outcome, still without its time stamp.
    pub(super) fn record(
        &self,
        stamp: &Record,
        trial: &Trial,
        phase: Phase,
        build: &Build,
        outcome: Result<&[Weighed], &Failure>,
    ) -> Record {
        let (experiment, runs) = (self.experiment, outcome.unwrap_or_default());
        let least =
            |of: fn(&Sample) -> f64| runs.iter().map(|run| of(&run.sample)).reduce(f64::min);
        let mut record = Record {
            id: store::new_id().into(),
            flags: experiment.flags(trial),
            baseline: trial.config == experiment.workloads[trial.workload].baseline,
            phase,
            status: outcome.map_or_else(|failure| failure.status, |_| Status::Ok),
            message: outcome
                .err()
                .map(|failure| failure.message.as_str().into())
                .or(build.remark),
            times_s: runs.iter().map(|run| run.sample.time_s).collect(),
            time_s: least(|sample| sample.time_s),
            objective_samples: runs.iter().filter_map(|run| run.objective).collect(),
            resolution_s: least(|sample| sample.resolution_s),
            build_s: build.seconds,
            binary_bytes: build.binary_bytes,
            binary_hash: build.binary_hash,
            load: Some(machine::load()),
            ..stamp.clone()
        };
        record.dimensions.params = experiment.params(trial);
        if let Some((best, time_s)) = runs
            .iter()
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
            .zip(record.typical_s())
        {
            record.check = Some(best.sample.check);
            record.dimensions.metrics = self.metrics(trial, time_s, &best.sample);
        }
        self.target.annotate(trial, &mut record);
        private::hide(&mut record);
        if let Some(index) = runs.first().and_then(|run| run.sample.device) {
            let index = ("device.index".into(), Value::Int(index as i64));
            record.dimensions.details = [&record.dimensions.details[..], &[index]].concat().into();
        }
        record
    }
}

//! The messages to a plugin, and the trials that its answers stand for.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use crate::analysis::units::abridged;
use crate::space::Parameter;
use crate::spec::{Budget, Experiment, Trial};
use crate::spelling;
use crate::store::Record;
use crate::value::{Name, Value, label};

const VERSION: u32 = 1;
const VALUES_SHOWN: usize = 12;

pub struct Protocol<'a> {
    experiment: &'a Experiment,
    parameters: &'a [Parameter],
    /// For each parameter, where each value stands.
    positions: Vec<HashMap<Value, u32>>,
}

/// What became of a trial.
pub enum Reply<'a> {
    /// The record, and whether it was there before the plugin asked.
    Measured(&'a Record, bool),
    Unmeasured(Unmeasured),
}

pub enum Unmeasured {
    Excluded,
    OverBudget,
}

impl<'a> Protocol<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let parameters = experiment.workloads[0].space.parameters();
        let positions = |parameter: &Parameter| {
            let indexed = || parameter.values.iter().copied().zip(0..);
            let loose = indexed().map(|(value, index)| (loosely(value), index));
            loose.chain(indexed()).collect()
        };
        Protocol {
            experiment,
            parameters,
            positions: parameters.iter().map(positions).collect(),
        }
    }

    pub fn start(&self, seed: u64, budget: Budget) -> Json {
        let workloads = &self.experiment.workloads;
        let datasets = workloads.iter().enumerate().map(|(at, workload)| {
            json!({
                "inputs": IndexMap::<_, _>::from_iter(workload.inputs.iter().copied()),
                "baseline": IndexMap::<_, _>::from_iter(self.choices(&self.experiment.baseline(at))),
                "valid": workload.space.count(),
                "budget": budget.count(&workload.space),
            })
        });
        let lists = self
            .parameters
            .iter()
            .filter(|parameter| parameter.is_real());
        let constraints = workloads[0].space.constraints().iter();
        json!({
            "type": "start",
            "protocol": VERSION,
            "name": self.experiment.name,
            "seed": seed,
            "parameters": IndexMap::<_, _>::from_iter(lists.map(|list| (list.name, &list.values))),
            "constraints": Vec::from_iter(constraints.map(|constraint| &constraint.name)),
            "datasets": Vec::from_iter(datasets),
            "objective": self.experiment.measuring.objective,
        })
    }

    pub fn result(&self, trial: &Trial, reply: Reply) -> Json {
        let inputs = self.experiment.workloads[trial.workload]
            .inputs
            .iter()
            .copied();
        let keys = IndexMap::<_, _>::from_iter(inputs.chain(self.choices(trial)));
        let (status, message, record, stored) = match reply {
            Reply::Measured(record, stored) => {
                let message = record.message.map(|message| message.to_string());
                (record.status.to_string(), message, Some(record), stored)
            }
            Reply::Unmeasured(Unmeasured::OverBudget) => ("over_budget".into(), None, None, false),
            Reply::Unmeasured(Unmeasured::Excluded) => {
                let values = self.experiment.values(trial);
                let constraints = self.experiment.workloads[trial.workload]
                    .space
                    .constraints();
                let broken = constraints.iter().find(|rule| !rule.holds(&values));
                (
                    "excluded".into(),
                    broken.map(|rule| rule.name.clone()),
                    None,
                    false,
                )
            }
        };
        let metrics = record.iter().flat_map(|record| &record.dimensions.metrics);
        json!({
            "keys": keys,
            "status": status,
            "message": message,
            "time_s": record.and_then(Record::typical_s),
            "metrics": IndexMap::<_, _>::from_iter(metrics.copied()),
            "stored": stored,
        })
    }

    pub fn results(results: Vec<Json>) -> Json {
        json!({ "type": "results", "results": results })
    }

    fn choices(&self, trial: &Trial) -> impl Iterator<Item = (Name, Value)> {
        let chosen = self.parameters.iter().zip(&trial.config);
        (chosen.filter(|(parameter, _)| parameter.is_real()))
            .map(|(parameter, index)| (parameter.name, parameter.values[*index as usize]))
    }

    /// The trials that a line asks for; `None` for `finish`.
    pub fn understand(&self, line: &str) -> Result<Option<Vec<Trial>>, String> {
        if line.trim_matches('"') == "finish" {
            return Ok(None);
        }
        let answer: Json = serde_json::from_str(line)
            .map_err(|error| format!("it is not JSON ({error}); print anything else to stderr"))?;
        let sets = match (&answer["keys"], &answer["finish"]) {
            (Json::Null, Json::Bool(true)) => return Ok(None),
            (_, Json::Bool(true)) => return Err("it has both `keys` and `finish`".to_owned()),
            (Json::Array(sets), _) => &sets[..],
            (keys, _) => std::slice::from_ref(keys),
        };
        let sets: Option<Vec<_>> = sets.iter().map(Json::as_object).collect();
        let sets = sets.filter(|sets| !sets.is_empty()).ok_or(
            r#"expected {"keys": {"NAME": value, ...}}, {"keys": [{...}, ...]} or {"finish": true}"#,
        )?;
        let trials = sets.into_iter().map(|keys| self.trial(keys));
        trials.collect::<Result<_, _>>().map(Some)
    }

    /// A parameter that is left out keeps the baseline's value, unless a condition decides.
    fn trial(&self, keys: &Map<String, Json>) -> Result<Trial, String> {
        let input_names = || {
            self.experiment.workloads[0]
                .inputs
                .iter()
                .map(|(name, _)| name.as_str())
        };
        let parameter_names = || {
            self.parameters
                .iter()
                .map(|parameter| parameter.name.as_str())
        };
        let (mut inputs, mut choices) = (Vec::new(), Vec::new());
        for (name, json) in keys {
            let value: Value = serde_json::from_value(json.clone())
                .map_err(|_| format!("`{name}` must be a number, a string or a boolean"))?;
            if let Some(slot) = input_names().position(|known| known == name) {
                inputs.push((slot, value));
            } else if let Some(at) = parameter_names().position(|known| known == name) {
                let known = &self.positions[at];
                let index = known
                    .get(&value)
                    .or(known.get(&loosely(value)))
                    .ok_or_else(|| {
                        let values = self.parameters[at]
                            .values
                            .iter()
                            .map(|v| json!(v).to_string());
                        let values = abridged(values, VALUES_SHOWN).join(", ");
                        format!("{json} is not one of the values of `{name}`: {values}")
                    })?;
                choices.push((at, *index));
            } else {
                let advice = spelling::advice(name, input_names().chain(parameter_names()));
                return Err(format!("unknown key `{name}`; {advice}"));
            }
        }
        let mut trial = self.experiment.baseline(self.workload(&inputs)?);
        for (at, index) in choices {
            trial.config[at] = index;
        }
        (self.experiment.workloads[trial.workload].space).settle(&mut trial.config);
        Ok(trial)
    }

    /// The one dataset that has these values in these slots.
    fn workload(&self, inputs: &[(usize, Value)]) -> Result<usize, String> {
        let workloads = &self.experiment.workloads;
        let mut matching = (0..workloads.len()).filter(|at| {
            let own = &workloads[*at].inputs;
            (inputs.iter()).all(|(slot, value)| loosely(own[*slot].1) == loosely(*value))
        });
        match (matching.next(), matching.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => Err(format!(
                "name the inputs: these keys suit both {} and {}",
                workloads[first].dataset, workloads[second].dataset
            )),
            (None, _) => {
                let named =
                    (inputs.iter()).map(|(slot, value)| (workloads[0].inputs[*slot].0, *value));
                Err(format!(
                    "no dataset has {}; add it to [inputs]",
                    label(&Vec::from_iter(named))
                ))
            }
        }
    }
}

/// Many languages write `2.0` as `2`, or the other way round.
fn loosely(value: Value) -> Value {
    value.as_i64().map_or(value, Value::Int)
}

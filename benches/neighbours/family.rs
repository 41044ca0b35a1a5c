//! Inputs that share a space, with a known time for every configuration.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use tunewright::formats;
use tunewright::space::{Config, Constraint};
use tunewright::spec::{self, Experiment, Overrides, Source, Trial, Workload};
use tunewright::store::Phase;
use tunewright::value::Value;

use crate::simulated::{Model, SHAPES};

pub struct Family {
    pub name: String,
    pub workloads: Vec<Workload>,
    /// For each workload. A failure has no entry.
    pub times: Vec<HashMap<Config, f64>>,
}

impl Family {
    pub fn simulated(model: &Model) -> Result<Self, Box<dyn Error>> {
        let params = model.parameters.iter().enumerate();
        let params = String::from_iter(params.map(|(at, values)| format!("P{at} = {values:?}\n")));
        let source = Source {
            path: format!("{}.toml", model.name).into(),
            text: format!(
                "[program]\nrun = 'true'\n[params]\n{params}\
                 [inputs]\nshape = {{ names = ['X', 'Y', 'Z'], values = {SHAPES:?} }}"
            ),
        };
        Ok(Family::new(
            spec::parse(source, &Overrides::default())?,
            |values| {
                let numbers = Vec::from_iter(values.iter().filter_map(|value| value.as_f64()));
                Some((model.time)(&numbers[..3], &numbers[3..]))
            },
        ))
    }

    /// The space is what the records hold, and so is each input's optimum.
    pub fn recorded(spec: &Path, data: &Path) -> Result<Self, Box<dyn Error>> {
        let mut experiment = spec::load(spec, &Overrides::default())?;
        let mut records = formats::find(&[data.to_owned()])?.records;
        records
            .retain(|record| record.phase == Phase::Search && record.experiment == experiment.name);
        (experiment.workloads).retain(|w| records.iter().any(|record| record.dataset == w.dataset));
        if experiment.workloads.is_empty() {
            return Err("there are no records of this spec's datasets".into());
        }
        let mut times = HashMap::new();
        for record in &records {
            let named = [record.dimensions.inputs.to_vec(), record.choices()].concat();
            let values = Vec::from_iter(named.into_iter().map(|(_, value)| value));
            times.entry(values).or_insert(record.cost());
        }
        let (known, slots) = (times.clone(), 0..experiment.scope.slots());
        let is_recorded = move |values: &[Value]| known.contains_key(values);
        experiment.restrict(&[Constraint::new("recorded", slots.collect(), is_recorded)])?;
        Ok(Family::new(experiment, |values| times[values]))
    }

    fn new(experiment: Experiment, time: impl Fn(&[Value]) -> Option<f64>) -> Self {
        let times = experiment
            .workloads
            .iter()
            .enumerate()
            .map(|(workload, own)| {
                let trials = own.space.iter().map(|config| Trial { workload, config });
                let timed =
                    trials.filter_map(|t| Some((t.config.clone(), time(&experiment.values(&t))?)));
                timed.collect()
            });
        Family {
            name: experiment.name.to_string(),
            times: times.collect(),
            workloads: experiment.workloads,
        }
    }
}

//! A space whose results are all known: the configurations that a file holds, and no others.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::formats::Measured;
use crate::space::{Config, Parameter, Space};
use crate::value::{Named, Value};

pub struct Recorded {
    pub space: Space,
    /// The first configuration of the space. Every search starts with it, as a real one would
    /// with its baseline.
    pub baseline: Config,
    pub inputs: Named,
    /// The time of the configuration with the least cost.
    pub optimum_s: f64,
    pub costs: RangeInclusive<f64>,
    results: HashMap<Config, Evaluation>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Evaluation {
    /// The time, or else the cost under the objective that was tuned for. `None` for a failure.
    pub cost: Option<f64>,
    time_s: f64,
    /// What building and running it took.
    pub spent_s: f64,
}

impl Recorded {
    /// `None` when no configuration has a time. Values and configurations are sorted, because
    /// the order of a file may give away which ones are good.
    pub fn new(measured: &Measured) -> Option<Self> {
        let mut lists = measured.parameters.clone();
        lists
            .values_mut()
            .for_each(|values| values.sort_by(Value::in_order));
        let mut results = HashMap::new();
        for (choices, record) in measured.rows() {
            let positions = (lists.values().zip(choices))
                .map(|(values, (_, value))| Some(values.get_index_of(&value)? as u32));
            let evaluation = Evaluation {
                cost: record.bounded_cost(),
                time_s: record.typical_s().unwrap_or_default(),
                spent_s: record.times_s.iter().chain(&record.build_s).sum(),
            };
            results.insert(positions.collect::<Option<Config>>()?, evaluation);
        }
        let worked = || results.values().filter_map(|e| Some((e.cost?, e.time_s)));
        let (least, optimum_s) = worked().reduce(|a, b| if b < a { b } else { a })?;
        let costs = least..=worked().map(|(cost, _)| cost).fold(least, f64::max);
        let parameters = lists.into_iter().map(|(name, values)| Parameter {
            name,
            values: values.into_iter().collect(),
        });
        let space = Space::listed(
            Arc::from_iter(parameters),
            results.keys().cloned().collect(),
        );
        Some(Recorded {
            baseline: space.first()?,
            space,
            inputs: measured.records.first()?.dimensions.inputs.to_vec(),
            optimum_s,
            costs,
            results,
        })
    }

    pub fn evaluate(&self, config: &Config) -> Evaluation {
        self.results.get(config).copied().unwrap_or_default()
    }

    pub fn failures(&self) -> usize {
        (self.results.values().filter(|e| e.cost.is_none())).count()
    }
}

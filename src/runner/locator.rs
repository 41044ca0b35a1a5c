//! From a trial to its records, and back.

use std::collections::HashMap;

use crate::spec::{Experiment, Trial};
use crate::store::{Configuration, Record};
use crate::value::{Name, Value};

/// What the trial's records have in common.
pub fn configuration(experiment: &Experiment, trial: &Trial) -> Configuration {
    Configuration::new(experiment.flags(trial), &experiment.params(trial))
}

/// Finds a record's configuration in today's space.
pub struct Locator<'a> {
    pub experiment: &'a Experiment,
    /// For each parameter after the flags: its name, and where each value is in its list. All
    /// workloads have the same lists.
    positions: Vec<(Name, HashMap<Value, u32>)>,
}

impl<'a> Locator<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let parameters = experiment.workloads[0].space.parameters()[1..].iter();
        let positions = parameters.map(|parameter| {
            let values = parameter.values.iter().copied();
            (parameter.name, values.zip(0..).collect())
        });
        Locator {
            experiment,
            positions: positions.collect(),
        }
    }

    pub fn find(&self, workload: usize, record: &Record) -> Option<Trial> {
        let (sets, params) = (&self.experiment.flag_sets, &record.dimensions.params);
        let counts = sets.count_today(record.flags, record.phase);
        let flags = counts.then(|| sets.index(record.flags));
        let named = self.positions.iter().map(|(wanted, positions)| {
            let (_, value) = params.iter().find(|(name, _)| name == wanted)?;
            positions.get(value).copied()
        });
        let config = std::iter::once(flags).chain(named).collect::<Option<_>>()?;
        Some(Trial { workload, config }).filter(|trial| self.experiment.allows(trial))
    }
}

//! A compiler's options as parameters, so that any strategy can search them.

use std::collections::HashMap;
use std::ops::Range;

use crate::flags::{self, Catalogue, Tier};
use crate::search::{Advice, Ask, Lane, Method, Search};
use crate::space::{Config, Parameter, Space};
use crate::spec::{Experiment, Trial};
use crate::value::{Name, Value};

/// Each workload's space, followed by a parameter for each switch. Its first value sets nothing.
pub struct OptionSpaces<'a> {
    experiment: &'a Experiment,
    catalogue: Catalogue,
    settings: Vec<Vec<Name>>,
    spaces: Vec<Space>,
}

impl<'a> OptionSpaces<'a> {
    pub fn new(experiment: &'a Experiment, catalogue: &Catalogue) -> Self {
        let mut catalogue = catalogue.clone();
        // With every threshold moved at once, hardly a build would finish.
        catalogue
            .choices
            .retain(|choice| choice.tier <= Tier::Listed);
        let options = catalogue.options();
        let parameters = options.iter().map(|(name, flags)| Parameter {
            name: name.into(),
            values: ["".into()]
                .into_iter()
                .chain(flags.iter().copied().map(Value::Text))
                .collect(),
        });
        let spaces = experiment.workloads.iter().map(|workload| {
            let (inputs, space) = (
                workload.inputs.iter().map(|(_, value)| *value),
                &workload.space,
            );
            let parameters = space.parameters().iter().cloned().chain(parameters.clone());
            Space::new(
                inputs.collect(),
                parameters.collect(),
                space.constraints().to_vec(),
            )
        });
        OptionSpaces {
            experiment,
            spaces: spaces.collect(),
            settings: options.into_values().map(Vec::from_iter).collect(),
            catalogue,
        }
    }

    fn trial(&self, workload: usize, config: &Config) -> Trial {
        let (own, options) = config.split_at(config.len() - self.settings.len());
        let set = options
            .iter()
            .zip(&self.settings)
            .filter_map(|(index, flags)| Some(flags[index.checked_sub(1)? as usize]));
        let trial = Trial {
            workload,
            config: own.to_vec(),
        };
        self.experiment.with_flags(&trial, self.catalogue.with(set))
    }

    /// Flags that are no option here are passed over.
    fn config(&self, trial: &Trial) -> Config {
        let units = flags::additions(self.catalogue.baseline, self.experiment.flags(trial));
        let index = |flags: &Vec<Name>| {
            flags
                .iter()
                .position(|flag| units.contains(flag))
                .map_or(0, |at| at as u32 + 1)
        };
        [0].iter()
            .chain(&trial.config[1..])
            .copied()
            .chain(self.settings.iter().map(index))
            .collect()
    }
}

pub struct OptionSearch<'a> {
    spaces: &'a OptionSpaces<'a>,
    lanes: Vec<Lane<'a>>,
    /// The lanes that may be asked.
    open: Range<usize>,
    asked: HashMap<Trial, Config>,
}

impl<'a> OptionSearch<'a> {
    pub fn new(
        spaces: &'a OptionSpaces,
        (method, advice): (&Method, &Advice),
        limit: Option<u64>,
    ) -> Self {
        let lanes = spaces.spaces.iter().enumerate().map(|(workload, space)| {
            let baseline = spaces.experiment.baseline(workload);
            let advised = advice
                .flags()
                .map(|flags| spaces.config(&spaces.experiment.with_flags(&baseline, flags)));
            Lane::new(
                space,
                &spaces.config(&baseline),
                method,
                limit,
                advised.collect(),
            )
        });
        OptionSearch {
            spaces,
            lanes: lanes.collect(),
            open: 0..spaces.spaces.len(),
            asked: HashMap::new(),
        }
    }
}

impl Search for OptionSearch<'_> {
    fn ask(&mut self, _: usize) -> Ask<Vec<Trial>> {
        let mut trials = Vec::new();
        for workload in self.open.clone() {
            if let Ask::Try(config) = self.lanes[workload].ask() {
                trials.push(self.spaces.trial(workload, &config));
                self.asked
                    .insert(self.spaces.trial(workload, &config), config);
            }
        }
        Ask::of(trials, self.remaining())
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        let config = self
            .asked
            .remove(trial)
            .unwrap_or_else(|| self.spaces.config(trial));
        self.lanes[trial.workload].tell(&config, cost);
    }

    fn remaining(&self) -> Option<u64> {
        Lane::all_remaining(&self.lanes[self.open.clone()])
    }

    fn confine(&mut self, workload: usize) {
        self.open = workload..workload + 1;
    }
}

//! Sorts an experiment's stored records by what they mean to a new run.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use crate::analysis::Identity;
use crate::machine::{self, MACHINE};
use crate::runner::History;
use crate::spec::{Experiment, Workload};
use crate::store::{Dimensions, FORMAT, Phase, Record};
use crate::target::Setting;
use crate::value::Name;

/// The keys that all records of the `run` have.
pub fn stamp(experiment: &Experiment, setting: &Setting, run: &str) -> Record {
    Record {
        format: FORMAT,
        run: run.into(),
        experiment: experiment.name,
        program: experiment.program,
        command: experiment.command,
        compiler: setting.compiler,
        cpu: MACHINE.cpu,
        platform: MACHINE.platform,
        device: setting.device,
        statistic: experiment.measuring.statistic,
        objective: experiment.measuring.objective,
        governor: machine::governor(),
        ..Record::default()
    }
}

/// The records that this machine has of inputs that are no part of this run.
pub fn relatives<'a>(
    experiment: &Experiment,
    setting: &Setting,
    stored: &'a [Record],
) -> impl Iterator<Item = &'a Record> {
    let current: HashSet<Name> = experiment.workloads.iter().map(|w| w.dataset).collect();
    let ours = (
        MACHINE.cpu,
        setting.device,
        setting.compiler,
        experiment.measuring.objective,
    );
    stored.iter().filter(move |record| {
        (record.cpu, record.device, record.compiler, record.objective) == ours
            && !current.contains(&record.dataset)
    })
}

/// Each workload's records under its fingerprint. A `fresh` run starts a new generation of them.
pub fn current(
    experiment: &Experiment,
    stamp: &Record,
    fingerprints: &[Name],
    stored: Vec<Record>,
    fresh: bool,
) -> Vec<History> {
    let mut groups: HashMap<(Name, Name), Vec<Record>> = HashMap::new();
    let mut newest: HashMap<Name, (Timestamp, Name)> = HashMap::new();
    let here = Identity::of(stamp);
    for record in stored {
        let place = Identity {
            dataset: here.dataset,
            ..Identity::of(&record)
        };
        if record.phase == Phase::Search && place == here {
            let known = newest.entry(record.dataset).or_default();
            *known = (record.at, record.fingerprint).max(*known);
        }
        groups
            .entry((record.fingerprint, record.dataset))
            .or_default()
            .push(record);
    }
    let history = |(workload, fingerprint): (&Workload, &Name)| {
        let mut records = groups
            .remove(&(*fingerprint, workload.dataset))
            .unwrap_or_default();
        let last = records.iter().map(|record| record.generation).max();
        let generation = last.map_or(0, |last| last.saturating_add(fresh.into()));
        records.retain(|record| record.generation == generation);
        let dimensions = Dimensions {
            inputs: workload.inputs[..].into(),
            ..Dimensions::default()
        };
        History {
            stamp: Record {
                dataset: workload.dataset,
                fingerprint: *fingerprint,
                generation,
                dimensions,
                ..stamp.clone()
            },
            records,
            is_overtaken: newest
                .get(&workload.dataset)
                .is_some_and(|(_, it)| it != fingerprint),
        }
    };
    experiment
        .workloads
        .iter()
        .zip(fingerprints)
        .map(history)
        .collect()
}

//! Flags and parameters that do not reach the program, as its hashes show.

use std::collections::HashMap;

use crate::spec::{Builtin, Experiment, Subject};
use crate::store::{Phase, Record};
use crate::value::{Name, Named};

/// Whether different build commands have all given the same program.
pub fn one_binary(experiment: &Experiment, workloads: &[Vec<Record>]) -> bool {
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

/// Those that only the build command names, where each change of one alone gave the same program.
pub fn params(experiment: &Experiment, workloads: &[Vec<Record>]) -> Vec<Name> {
    let Subject::Program(spec) = &experiment.subject else {
        return Vec::new();
    };
    let is_idle = |name: &Name| {
        let (mut programs, mut has_varied) = (HashMap::new(), false);
        for record in workloads
            .iter()
            .flatten()
            .filter(|it| it.phase == Phase::Search)
        {
            let (own, others): (Named, Named) = record
                .dimensions
                .params
                .iter()
                .partition(|(it, _)| it == name);
            let Some(hash) = record.binary_hash else {
                continue;
            };
            let (value, known) = programs
                .entry((record.dataset, record.flags, others))
                .or_insert((own.clone(), hash));
            if *value != own && *known != hash {
                return false;
            }
            has_varied |= *value != own;
        }
        has_varied
    };
    let names = experiment.workloads[0].space.parameters()[1..]
        .iter()
        .map(|it| it.name);
    let is_in = |text: &str, name: &Name| text.contains(&format!("{{{name}}}"));
    let is_built_in = |name: &Name| {
        spec.build
            .as_ref()
            .is_some_and(|build| is_in(&build.text, name))
            && !spec.run.text.contains(name.as_str())
    };
    names.filter(is_built_in).filter(is_idle).collect()
}

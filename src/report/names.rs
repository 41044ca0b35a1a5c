//! What things are called in titles and on axes.

use std::collections::HashSet;

use crate::analysis::{Identity, Sweep, Workload};
use crate::value::Name;

pub fn is_telling(name: &str) -> bool {
    !matches!(name, "" | "default" | "none")
}

/// Joins the parts that say something.
pub fn join(parts: &[Name], separator: &str) -> String {
    let mut said = HashSet::new();
    let telling = |part: &&'static str| is_telling(part) && said.insert(*part);
    let parts = parts.iter().map(|part| part.as_str());
    parts.filter(telling).collect::<Vec<_>>().join(separator)
}

pub fn benchmark(identity: &Identity) -> String {
    or_unnamed(join(&[identity.program, identity.command], " "))
}

pub fn workload(identity: &Identity) -> String {
    join(
        &[benchmark(identity).as_str().into(), identity.dataset],
        ", ",
    )
}

/// Where a workload ran. The experiment is named unless the program's name says it already.
pub fn setting(identity: &Identity) -> String {
    let experiment = Some(identity.experiment).filter(|name| *name != identity.program);
    let parts = [
        experiment.unwrap_or_default(),
        identity.compiler,
        identity.machine(),
    ];
    join(&parts, " · ")
}

/// Each workload's dataset, with whatever else tells it from another on the same dataset.
pub fn datasets(workloads: &[&Workload]) -> Vec<String> {
    let label = |own: Identity| {
        let rivals = workloads.iter().map(|workload| workload.identity);
        let rivals: Vec<Identity> = rivals.filter(|r| r.dataset == own.dataset).collect();
        let telling = |of: fn(&Identity) -> Name| {
            Some(of(&own)).filter(|name| rivals.iter().any(|rival| of(rival) != *name))
        };
        let dataset = if own.dataset.is_empty() {
            "default"
        } else {
            own.dataset.as_str()
        };
        match telling(|id| id.experiment).or_else(|| telling(|id| id.platform)) {
            Some(detail) => format!("{dataset} ({detail})"),
            None => dataset.to_owned(),
        }
    };
    workloads.iter().map(|w| label(w.identity)).collect()
}

pub fn sweep(identity: &Identity) -> String {
    join(
        &[benchmark(identity).into(), setting(identity).into()],
        " · ",
    )
}

/// The names of the inputs at these positions.
pub fn input_title(sweep: &Sweep, positions: &[usize]) -> String {
    Vec::from_iter(positions.iter().map(|at| sweep.inputs[*at].as_str())).join(", ")
}

/// Their values.
pub fn inputs(workload: &Workload, positions: &[usize]) -> String {
    Vec::from_iter(
        positions
            .iter()
            .map(|at| workload.inputs()[*at].1.to_string()),
    )
    .join(", ")
}

pub fn or_unnamed(name: String) -> String {
    if name.is_empty() {
        "unnamed".to_owned()
    } else {
        name
    }
}

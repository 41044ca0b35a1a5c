//! How a trial differs from the baseline, and the trials in between.

use crate::flags::{self, Edit};
use crate::spec::{Experiment, Trial};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Flag(Edit),
    /// The parameter's position, and its value's.
    Parameter(usize, u32),
}

pub fn changes(experiment: &Experiment, trial: &Trial) -> Vec<Change> {
    let edits = flags::edits(experiment.flag_sets.baseline(), experiment.flags(trial));
    let usual = &experiment.workloads[trial.workload].baseline;
    let others = (1..usual.len()).filter(|at| trial.config[*at] != usual[*at]);
    let others = others.map(|at| Change::Parameter(at, trial.config[at]));
    edits.into_iter().map(Change::Flag).chain(others).collect()
}

/// The baseline with some of a trial's changes.
pub fn part(experiment: &Experiment, whole: &Trial, kept: &[Change]) -> Trial {
    let (mut trial, mut edits) = (experiment.baseline(whole.workload), Vec::new());
    for change in kept {
        match *change {
            Change::Flag(edit) => edits.push(edit),
            Change::Parameter(at, index) => trial.config[at] = index,
        }
    }
    let (baseline, flags) = (experiment.flag_sets.baseline(), experiment.flags(whole));
    let has_all = edits.len() == flags::edits(baseline, flags).len();
    experiment.with_flags(
        &trial,
        if has_all {
            flags
        } else {
            flags::edited(baseline, &edits)
        },
    )
}

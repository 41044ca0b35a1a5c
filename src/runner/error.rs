//! What stops a run.

use super::Runner;
use crate::spec::{Mistake, SpecError, Subject, Trial};
use crate::store::{Status, StoreError};
use crate::target::{Failure, TargetError};

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Baseline(SpecError),
    #[error(
        "a fraction is no budget for a space that is too large to count; give a count or a time"
    )]
    Uncountable,
    #[error(
        "{0} has changed during the run, so later times would not compare with earlier ones.\nRun the same command again to start afresh; or undo the change, and it resumes. If the build itself writes that file, the next run allows for it."
    )]
    Edited(std::path::PathBuf),
    #[error("even the smallest dataset, {0}, is too large: {1}")]
    TooLarge(crate::value::Name, String),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    Plugin(#[from] crate::plugin::PluginError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Runner<'_> {
    /// Nothing can be compared with a baseline that has no time.
    pub(super) fn failing_baseline(&self, trial: &Trial, failure: Failure) -> RunError {
        let subject = &self.experiment.subject;
        if matches!(subject, Subject::Closure) {
            return failing_closure(&failure);
        }
        let is_kernel = matches!(subject, Subject::Kernel(_));
        let (problem, help) = match failure.status {
            Status::BuildFailed => (
                "does not build",
                "fix the build; paths start in the spec's folder",
            ),
            Status::Timeout => (
                "takes too long",
                "raise `timeout` or `build_timeout`, or use a smaller input",
            ),
            Status::WrongOutput if is_kernel => (
                "gives a wrong answer, or differs from itself",
                "check the kernel, its reference, and each buffer's `length` and `access`; set a `tolerance` if sums are taken in a varying order",
            ),
            Status::WrongOutput if failure.message.contains("differs from the baseline") => (
                "differs from itself between runs",
                "seed the program; or leave lines out with `ignore = ['^Date']`, read a printed time with `time`, allow rounding with `tolerance`, or set `check = \"none\"`",
            ),
            Status::WrongOutput => ("fails the check", "fix `outputs` or `check_command`"),
            Status::Invalid if !is_kernel => (
                "gives no time",
                "fix `time`, or leave it out to use the wall clock",
            ),
            _ if self.experiment.params(trial).is_empty() => {
                ("fails", "see that it runs by hand, in the spec's folder")
            }
            _ => (
                "fails",
                "fix it, or name a configuration that works in [baseline]",
            ),
        };
        let span = if failure.status == Status::BuildFailed {
            subject.build_span()
        } else {
            subject.span()
        };
        let workload = &self.experiment.workloads[trial.workload];
        let place = if workload.inputs.is_empty() {
            String::new()
        } else {
            format!(" on {}", workload.dataset)
        };
        let mistake = Mistake::new(
            span,
            format!("the baseline {problem}{place}\n{}", failure.message),
        );
        let help = self.target.advice(&failure).unwrap_or(help.to_owned());
        RunError::Baseline(self.experiment.source.error(mistake.help(help)))
    }
}

/// There is no line of a spec to point at.
fn failing_closure(failure: &Failure) -> RunError {
    RunError::Baseline(SpecError::Invalid(match failure.status {
        Status::WrongOutput => "the baseline's result differs from itself between runs; seed the closure, start each run from the same state, or allow for it with `Closure::check`".to_owned(),
        _ => format!("the baseline fails: {}", failure.message),
    }))
}

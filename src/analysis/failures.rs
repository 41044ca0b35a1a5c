//! The configurations that broke the compiler, the run or the answer.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Analysis, Outcome, Reaction, SolutionId, Workload};
use crate::flags;
use crate::store::Status;
use crate::value::Name;

/// One solution failing in one way.
pub struct Failure<'a> {
    pub status: Status,
    /// Where it first did.
    pub workload: &'a Workload<'a>,
    pub reaction: &'a Reaction<'a>,
    pub workloads: usize,
    /// Its flags that are in no flag set that worked with this compiler.
    pub suspects: Vec<&'static str>,
}

/// Wrong answers first, as they are the ones that go unnoticed.
pub fn all<'a>(analysis: &'a Analysis) -> Vec<Failure<'a>> {
    let mut failures: BTreeMap<(bool, Status, SolutionId), Failure> = BTreeMap::new();
    let mut worked: HashSet<(Name, Name)> = HashSet::default();
    for workload in &analysis.workloads {
        for reaction in &workload.reactions {
            match reaction.outcome {
                // Stopped early for being slow, which is no fault.
                Outcome::Failed(Status::CutOff) | Outcome::Missing => {}
                Outcome::Failed(status) => {
                    let first = Failure {
                        status,
                        workload,
                        reaction,
                        workloads: 0,
                        suspects: Vec::new(),
                    };
                    let key = (status != Status::WrongOutput, status, reaction.solution);
                    failures.entry(key).or_insert(first).workloads += 1;
                }
                Outcome::Timed | Outcome::TooShort => {
                    worked.insert((workload.identity.compiler, reaction.record.flags));
                }
            }
        }
    }
    // Where nothing has worked, no flag stands out.
    let compilers: HashSet<Name> = worked.iter().map(|(compiler, _)| *compiler).collect();
    let harmless: HashSet<(Name, &str)> = (worked.into_iter())
        .flat_map(|(compiler, flags)| flags::split(flags).map(move |flag| (compiler, flag)))
        .collect();
    let mut failures: Vec<Failure> = failures.into_values().collect();
    for failure in &mut failures {
        let record = failure.reaction.record;
        let flags = flags::split(record.flags).filter(|_| compilers.contains(&record.compiler));
        failure.suspects = (flags.filter(|f| !harmless.contains(&(record.compiler, f)))).collect();
    }
    failures
}

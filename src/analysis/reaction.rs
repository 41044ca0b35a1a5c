//! How a workload reacted to one solution, from the records that speak of it.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::{HashMap, HashSet};

use super::SolutionId;
use super::solutions::digest;
use crate::store::{Phase, Record, Status};
use crate::value::Name;

#[derive(Clone, Copy, Debug)]
pub struct Reaction<'a> {
    pub record: &'a Record,
    pub solution: SolutionId,
    pub outcome: Outcome,
    /// Meaningless after a failure.
    seconds: f64,
    /// The baseline, or else the first solution, that gave the very same binary.
    pub twin: Option<SolutionId>,
    /// False where a snapshot rules and does not list the solution.
    pub candidate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Timed,
    TooShort,
    Failed(Status),
    Missing,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Timed => Status::Ok.fmt(f),
            Outcome::TooShort => f.write_str("too_short"),
            Outcome::Failed(status) => status.fmt(f),
            Outcome::Missing => f.write_str("missing"),
        }
    }
}

impl<'a> Reaction<'a> {
    fn new(record: &'a Record, solution: SolutionId) -> Self {
        let time_s = record.typical_s();
        let outcome = match (record.status, time_s) {
            (Status::Ok, None) => Outcome::Missing,
            (Status::Ok, Some(time)) if time <= 0.0 || record.too_short() => Outcome::TooShort,
            (Status::Ok, _) => Outcome::Timed,
            (failure, _) => Outcome::Failed(failure),
        };
        Reaction {
            record,
            solution,
            outcome,
            seconds: time_s.unwrap_or(f64::INFINITY),
            twin: None,
            candidate: true,
        }
    }

    pub fn time_s(&self) -> Option<f64> {
        matches!(self.outcome, Outcome::Timed | Outcome::TooShort).then_some(self.seconds)
    }

    pub fn trusted_s(&self) -> Option<f64> {
        (self.outcome == Outcome::Timed).then_some(self.seconds)
    }
}

/// A later record replaces an earlier one. Of the baseline's, and of records that carry the same
/// time stamp, the fastest stands. A finalist that failed its last confirmation has failed. A
/// pruned winner, which no search has tried, has the time of its confirmation.
pub(super) fn reactions<'a>(
    records: &[&'a Record],
    baseline: Option<SolutionId>,
    solution_of: &impl Fn(&Record) -> SolutionId,
) -> Vec<Reaction<'a>> {
    let mut reactions: Vec<Reaction> = Vec::new();
    let mut positions: HashMap<SolutionId, u32> = HashMap::default();
    let mut confirmed = BTreeMap::new();
    for &record in records {
        let new = Reaction::new(record, solution_of(record));
        let is_baseline = Some(new.solution) == baseline;
        match record.phase {
            Phase::Search => {
                confirmed.remove(&new.solution);
                let position = positions
                    .entry(new.solution)
                    .or_insert(reactions.len() as u32);
                let Some(kept) = reactions.get_mut(*position as usize) else {
                    reactions.push(new);
                    continue;
                };
                let later = record.at > kept.record.at && !is_baseline;
                // Only what was measured as the baseline is its time, as in `Standing`.
                let rank = |r: &Reaction| (is_baseline && !r.record.baseline, r.seconds);
                if later || rank(&new) <= rank(kept) {
                    *kept = new;
                }
            }
            Phase::Confirm if !is_baseline => drop(confirmed.insert(new.solution, new)),
            _ => {}
        }
    }
    for (solution, last) in confirmed {
        match positions.get(&solution) {
            Some(position) if last.time_s().is_none() => reactions[*position as usize] = last,
            Some(_) => {}
            None => reactions.push(last),
        }
    }
    reactions.shrink_to_fit();
    reactions
}

/// Two solutions are twins when one's record points to the other's, or when their binaries and
/// parameters are equal.
pub(super) fn find_twins(
    reactions: &mut [Reaction],
    records: &[&Record],
    baseline: Option<SolutionId>,
    solution_of: &impl Fn(&Record) -> SolutionId,
) {
    let binary = |r: &Record| {
        Some((
            r.binary_hash?,
            digest(Name::default(), &r.dimensions.params),
        ))
    };
    let mut first_with = HashMap::default();
    let of_baseline = reactions.iter().filter(|r| Some(r.solution) == baseline);
    first_with.extend(of_baseline.filter_map(|r| Some((binary(r.record)?, r.solution))));

    let targets = reactions.iter().filter_map(|r| r.record.same_as);
    let targets: HashSet<&str> = targets.map(|id| id.as_str()).collect();
    let by_id: HashMap<&str, SolutionId> = (records.iter())
        .filter(|record| targets.contains(record.id.as_str()))
        .map(|record| (record.id.as_str(), solution_of(record)))
        .collect();
    for reaction in reactions {
        let (record, solution) = (reaction.record, reaction.solution);
        let equal = binary(record).map(|binary| *first_with.entry(binary).or_insert(solution));
        let named = record
            .same_as
            .and_then(|id| by_id.get(id.as_str()).copied());
        let twins = [equal, named].into_iter().flatten();
        reaction.twin = twins
            .filter(|twin| *twin != solution)
            .min_by_key(|t| Some(*t) != baseline);
    }
}

//! Turns other programs' solutions into flags for this one.

use indexmap::IndexMap;

use super::set::{BASELINE, Set, Solution};
use crate::analysis::DEFAULT_THRESHOLD;
use crate::flags::{Policy, additions, holds, is_level, join, split};
use crate::value::Name;

impl Set {
    /// Applies what each solution changes to another baseline. A solution goes when any part of
    /// it is not allowed there, since the rest was never measured by itself.
    pub fn adapt(&mut self, baseline: Name, policy: &Policy) {
        let Some(theirs) = self.solutions.get(BASELINE).map(|solution| solution.flags) else {
            return;
        };
        let translate = |flags: Name| {
            let wanted = join(split(flags).filter(|flag| is_level(flag) || !holds(theirs, flag)));
            let is_allowed = |unit: Name| policy.allows(baseline, unit);
            (additions(baseline, wanted).into_iter().all(is_allowed))
                .then(|| policy.restrict(baseline, wanted))
        };
        // Solutions that come to the same flags are one, under the first's number.
        let mut numbers = IndexMap::from([(baseline, 0)]);
        let moved = Vec::from_iter(self.solutions.iter().map(|solution| {
            let entry = numbers.entry(translate(solution.flags).filter(|_| solution.number != 0)?);
            let position = entry.index();
            entry.or_insert(solution.number);
            Some(position).filter(|position| *position != BASELINE)
        }));
        self.solutions = numbers
            .into_iter()
            .map(|(flags, number)| Solution { number, flags })
            .collect();
        for example in &mut self.examples {
            let reactions = example
                .reactions
                .iter()
                .filter(|(_, reaction)| reaction.is_ok())
                .rev();
            example.reactions = reactions
                .filter_map(|(at, reaction)| Some((moved[*at]?, *reaction)))
                .collect();
            example.class =
                moved[example.class].unwrap_or_else(|| example.class_at(DEFAULT_THRESHOLD));
        }
        self.examples
            .retain(|example| !example.reactions.is_empty());
    }
}

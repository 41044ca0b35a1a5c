//! Turns other programs' solutions into flags for this one.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::set::{BASELINE, Set, Solution};
use crate::analysis::DEFAULT_THRESHOLD;
use crate::flags::{Policy, additions, holds, is_level, join, split};
use crate::value::Name;

/// The shapes of flags that steer an optimiser. None can hold a path.
static TUNING: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"(?x)^(?: -O\w* | (?: -[fm] | --param[\ =] | -mllvm\ - | -Wa,-m | -C\ ?llvm-args=- ) [\w+-]+ (?:=[\w+,:-]+)?
        | -C\ ?(?:opt-level | target-cpu | codegen-units | lto | no-vectorize-\w+) (?:=[\w-]+)? )$";
    Regex::new(shapes).expect("the pattern is valid")
});

/// Those of them that load code, or read or write files.
static REACHING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("-fplugin|-plugin=|-load=|dump|opt-info|output|profile-generate|(?:file|filename|path|dir|profile|-use|-note|list|mapper)=")
        .expect("the pattern is valid")
});

/// A set may come from anybody, and a define or a path means something else in another program.
fn is_for_tuning(flag: &str) -> bool {
    TUNING.is_match(flag) && !REACHING.is_match(flag)
}

impl Set {
    /// Applies what each solution changes to another baseline. A solution goes when any part of
    /// it is not allowed there, since the rest was never measured by itself.
    pub fn adapt(&mut self, baseline: Name, policy: &Policy) {
        let theirs = self.baseline();
        let translate = |flags: Name| {
            let wanted = join(split(flags).filter(|flag| is_level(flag) || !holds(theirs, flag)));
            let is_allowed =
                |unit: Name| split(unit).all(is_for_tuning) && policy.allows(baseline, unit);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_for_the_optimiser_carry_over() {
        let good = "-Os -fprofile-use -flto=thin -march=x86-64-v3 --param a-b=1 --param=a=2 -mllvm -slp-threshold=-10 \
            -Wa,-mbranches-within-32B-boundaries -Cllvm-args=-unroll-count=2 -C lto=fat -fprofile-partial-training \
            -mllvm -enable-load-pre=false -falign-loops=32:8";
        assert_eq!(split(good.into()).find(|flag| !is_for_tuning(flag)), None);
        let bad = "-DNDEBUG -o out -I inc -include h -wrapper sh -specs=s -B dir -fplugin=p -fpass-plugin=p -O2 @file \
            -fopt-info=Makefile -fdump-tree-all -fprofile-use=dir -fuse-ld=/bin/sh -mllvm -load=x -Clinker=sh -Wl,-s -O2 a.c";
        assert_eq!(split(bad.into()).find(|flag| is_for_tuning(flag)), None);
    }
}

//! What is known of earlier programs: how each workload reacted to each set of flags.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Identity, Outcome};
use crate::value::Name;

/// The position of the baseline among a set's solutions.
pub const BASELINE: usize = 0;

#[derive(Clone, Debug, Default)]
pub struct Set {
    /// By number.
    pub solutions: Vec<Solution>,
    pub features: Vec<Name>,
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, Debug)]
pub struct Solution {
    pub number: u32,
    pub flags: Name,
}

/// One workload, with one compiler on one machine.
#[derive(Clone, Debug)]
pub struct Example {
    /// Unique in the set.
    pub name: String,
    /// Whatever is not known of it is empty.
    pub identity: Identity,
    pub application: Name,
    /// A value for each of the set's features, or none at all.
    pub features: Features,
    /// By the solution's position. The baseline has none.
    pub reactions: BTreeMap<usize, Reaction>,
    /// The position of the solution that suits it.
    pub class: usize,
}

pub type Features = Vec<Option<f64>>;

/// The speedup over the baseline, or why there is none.
pub type Reaction = Result<f64, Outcome>;

/// What is held out together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    Program,
    Application,
}

impl Example {
    pub fn speedup(&self, solution: usize) -> Option<f64> {
        match solution {
            BASELINE => Some(1.0),
            _ => self.reactions.get(&solution)?.ok(),
        }
    }

    /// The logarithm of the speedup. A solution that failed or was not measured gains nothing.
    pub fn gain(&self, solution: usize) -> f64 {
        self.speedup(solution).map_or(0.0, f64::ln)
    }

    /// The gains that were measured.
    pub fn gains(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.reactions.iter())
            .filter_map(|(solution, reaction)| Some((*solution, reaction.ok()?.ln())))
    }

    /// The fastest solution, which may be the baseline, and its gain.
    pub fn best(&self) -> (usize, f64) {
        let better =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        self.gains().fold((BASELINE, 0.0), better)
    }

    /// The fastest solution if its speedup reaches the threshold, else the baseline.
    pub fn class_at(&self, threshold: f64) -> usize {
        let (best, _) = self.best();
        if self.speedup(best) >= Some(threshold) {
            best
        } else {
            BASELINE
        }
    }

    pub fn has_features(&self) -> bool {
        !self.features.is_empty()
    }

    pub fn group(&self, grouping: Grouping) -> Name {
        match grouping {
            Grouping::Program => self.identity.program,
            Grouping::Application => self.application,
        }
    }
}

impl Set {
    pub fn baseline(&self) -> Name {
        self.solutions[BASELINE].flags
    }

    pub fn has_features(&self) -> bool {
        self.examples.iter().any(Example::has_features)
    }

    pub fn groups(&self, grouping: Grouping) -> BTreeSet<Name> {
        self.examples
            .iter()
            .map(|example| example.group(grouping))
            .collect()
    }

    /// Each example's fold, of at most `most`. A group is never divided, and the folds are about
    /// equal in size.
    pub fn folds(&self, grouping: Grouping, most: usize) -> Vec<usize> {
        let mut sizes: BTreeMap<Name, usize> = BTreeMap::new();
        for example in &self.examples {
            *sizes.entry(example.group(grouping)).or_default() += 1;
        }
        let mut groups = Vec::from_iter(sizes);
        groups.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        let mut emptiest = BTreeSet::from_iter((0..most).map(|fold| (0, fold)));
        let fold_of = BTreeMap::from_iter(groups.into_iter().map(|(group, size)| {
            let (filled, fold) = emptiest.pop_first().unwrap_or_default();
            emptiest.insert((filled + size, fold));
            (group, fold)
        }));
        (self.examples.iter())
            .map(|example| fold_of[&example.group(grouping)])
            .collect()
    }

    /// A set for each compiler and machine.
    pub fn by_toolchain(&self) -> BTreeMap<Identity, Set> {
        let mut sets = BTreeMap::new();
        for example in &self.examples {
            let empty = || Set {
                solutions: self.solutions.clone(),
                features: self.features.clone(),
                examples: Vec::new(),
            };
            let set = sets
                .entry(example.identity.toolchain())
                .or_insert_with(empty);
            set.examples.push(example.clone());
        }
        sets
    }

    /// The set without the values of features that none of the `new` workloads has, if there are
    /// such. A model would take them for the smallest of all.
    pub fn as_seen_by(&self, new: &[Features]) -> Cow<'_, Set> {
        let described = Vec::from_iter(new.iter().filter(|features| !features.is_empty()));
        let is_unknown =
            |at: &usize| !described.is_empty() && described.iter().all(|own| own[*at].is_none());
        let mut set = Cow::Borrowed(self);
        for at in (0..self.features.len()).filter(is_unknown) {
            let values = set
                .to_mut()
                .examples
                .iter_mut()
                .filter_map(|it| it.features.get_mut(at));
            values.for_each(|value| *value = None);
        }
        set
    }

    /// Named values in the order of the set's features; empty when none is among them.
    pub fn align(&self, named: &[(Name, f64)]) -> Features {
        let value = |name: &Name| {
            named
                .iter()
                .find(|(own, _)| own == name)
                .map(|(_, value)| *value)
        };
        let features: Features = self.features.iter().map(value).collect();
        if features.iter().any(Option::is_some) {
            features
        } else {
            Vec::new()
        }
    }
}

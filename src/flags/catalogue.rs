//! The flags that one compiler takes, and that a search may add to one baseline.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::known::NO_FUSING;
use super::{Policy, additions, join, option, split, units};
use crate::value::Name;

/// How likely a choice is to gain, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// A whole answer.
    Recipe,
    Lever,
    /// Known to help some programs.
    Known,
    /// A switch that the compiler lists.
    Listed,
    /// A value of a `--param`.
    Setting,
    /// A switch in the state that it is said to have already.
    Usual,
}

/// One flag, or several that only make sense together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub flags: Name,
    pub tier: Tier,
}

#[derive(Clone, Debug)]
pub struct Catalogue {
    pub baseline: Name,
    /// Each holds only flags that the baseline lacks.
    pub choices: Vec<Choice>,
}

impl Catalogue {
    /// `accepted` is what the compiler takes.
    pub fn new(baseline: Name, accepted: &[Choice], policy: &Policy) -> Self {
        // What the user has asked for is tried first by itself, and later with the rest.
        let extra = policy.extra.iter().flat_map(|flags| {
            [Tier::Recipe, Tier::Lever].map(|tier| Choice {
                flags: *flags,
                tier,
            })
        });
        let mut choices = IndexMap::new();
        for choice in extra.chain(accepted.iter().copied()) {
            let mut new = additions(baseline, choice.flags);
            // The baseline has this processor already, and its results may rest on fusing.
            new.retain(|unit| *unit != NO_FUSING || policy.extra.contains(unit));
            let is_allowed = |unit: &&Name| policy.allows(baseline, **unit);
            let allowed: Vec<&Name> = new.iter().filter(is_allowed).collect();
            // What is left of a recipe is still a recipe, unless it is about the processor.
            let is_whole = allowed.len() == new.len();
            let is_usable = is_whole
                || (choice.tier == Tier::Recipe
                    && !allowed.iter().any(|unit| unit.starts_with("-m")));
            if is_usable && !allowed.is_empty() {
                let flags = join(allowed);
                let key = (flags, choice.tier == Tier::Recipe);
                choices.entry(key).or_insert(Choice { flags, ..choice });
            }
        }
        Catalogue {
            baseline,
            choices: choices.into_values().collect(),
        }
    }

    /// Each option, with the flags that set it.
    pub fn options(&self) -> IndexMap<String, IndexSet<Name>> {
        let mut options: IndexMap<String, IndexSet<Name>> = IndexMap::new();
        for unit in self.choices.iter().flat_map(|choice| units(choice.flags)) {
            options.entry(option(&unit)).or_default().insert(unit);
        }
        options
    }

    /// The baseline with these units. Of several for one option the last counts, and one set has
    /// one spelling whatever its order.
    pub fn with(&self, additions: impl IntoIterator<Item = Name>) -> Name {
        let mut additions: IndexMap<String, Name> = additions
            .into_iter()
            .map(|unit| (option(&unit), unit))
            .collect();
        let own = split(self.baseline)
            .map(|flag| additions.swap_remove(&option(flag)).unwrap_or(flag.into()));
        let own: Vec<Name> = own.collect();
        let rank = |unit: &Name| {
            ["-O", "-march", "-m", "-f"]
                .iter()
                .position(|start| unit.starts_with(start))
        };
        additions.sort_by_cached_key(|_, unit| (rank(unit).unwrap_or(usize::MAX), unit.as_str()));
        join(own.into_iter().chain(additions.into_values()))
    }
}

//! Values that are common among the best configurations of other inputs are likelier to be good
//! here. Like oddness, this fades as results come in.

use foldhash::HashMap;

use crate::search::Hint;

/// How many of the best hints count, and the share that a value has without being in any.
const COUNTED: usize = 32;
const LEAST_SHARE: f64 = 0.05;

/// For each parameter and value, the share of the hints that have it.
#[derive(Default)]
pub struct Familiarity(HashMap<(usize, u32), f64>);

impl Familiarity {
    pub fn new(hints: &[Hint]) -> Self {
        let (hints, mut shares) = (&hints[..hints.len().min(COUNTED)], HashMap::default());
        for value in hints
            .iter()
            .flat_map(|hint| hint.config.iter().copied().enumerate())
        {
            *shares.entry(value).or_default() += 1.0 / hints.len() as f64;
        }
        Familiarity(shares)
    }

    /// A logarithm, which is zero when no value is in any hint.
    pub fn of(&self, config: &[u32]) -> f64 {
        let shares = config
            .iter()
            .copied()
            .enumerate()
            .filter_map(|value| self.0.get(&value));
        shares.map(|share| (share / LEAST_SHARE).ln_1p()).sum()
    }
}

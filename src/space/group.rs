//! Parameters that constraints tie together, and their valid combinations.

use std::sync::OnceLock;

use fastrand::Rng;

use super::walk::Walk;
use super::{Config, Space};

/// A group that takes more steps or more memory than this to list is sampled instead.
const LISTING_STEPS: u64 = 6_000_000;
const LISTING_CELLS: usize = 16_000_000;

/// Listing is not even tried where a rough estimate of its steps is this far beyond the limit.
const HOPELESS_STEPS: f64 = 100.0 * LISTING_STEPS as f64;

/// A sample of an unlisted group is sought by this many short walks from random starts.
const SAMPLING_WALKS: usize = 48;

/// The effort to find one valid combination at all.
const FOOTHOLD_STEPS: u64 = 2_000_000;
const FOOTHOLD_WALKS: usize = 2_000;

#[derive(Debug)]
pub struct Group {
    members: Vec<usize>,
    /// The valid combinations end to end, in order; `None` when they are too many.
    rows: Option<Vec<u32>>,
    foothold: OnceLock<Option<Config>>,
}

impl Group {
    pub fn partition(space: &Space) -> Vec<Group> {
        let mut sets: Vec<Vec<usize>> = (0..space.parameters.len())
            .map(|parameter| vec![parameter])
            .collect();
        for constraint in &space.constraints {
            let touches = |set: &mut Vec<usize>| {
                set.iter()
                    .any(|parameter| constraint.slots.contains(&(space.input.len() + parameter)))
            };
            let mut joined: Vec<usize> = sets.extract_if(.., touches).flatten().collect();
            joined.sort_unstable();
            sets.extend((!joined.is_empty()).then_some(joined));
        }
        sets.sort();
        sets.into_iter()
            .map(|members| Group {
                rows: list(space, &members),
                members,
                foothold: OnceLock::new(),
            })
            .collect()
    }

    pub fn listed(members: Vec<usize>, rows: Vec<u32>) -> Self {
        Group {
            members,
            rows: Some(rows),
            foothold: OnceLock::new(),
        }
    }

    pub fn members(&self) -> &[usize] {
        &self.members
    }

    pub fn count(&self) -> Option<usize> {
        Some(self.rows.as_ref()?.len() / self.members.len())
    }

    /// Writes a listed combination into the configuration.
    pub fn place(&self, row: usize, config: &mut Config) -> Option<()> {
        let row = self.rows.as_ref()?.chunks(self.members.len()).nth(row)?;
        self.members
            .iter()
            .zip(row)
            .for_each(|(member, index)| config[*member] = *index);
        Some(())
    }

    pub fn first(&self, space: &Space, config: &mut Config) -> Option<()> {
        match self.rows {
            Some(_) => self.place(0, config),
            None => self.copy(self.foothold(space)?, config),
        }
    }

    pub fn sample(&self, space: &Space, rng: &mut Rng, config: &mut Config) -> Option<()> {
        if let Some(count) = self.count() {
            return self.place(rng.choice(0..count)?, config);
        }
        let mut walk = Walk::new(space, self.members.clone());
        match walk.seek(SAMPLING_WALKS, rng) {
            Some(found) => self.copy(found, config),
            // Valid combinations are rare, and are most easily reached from one another.
            None => self.copy(walk.stroll(self.foothold(space)?, rng), config),
        }
    }

    /// The first valid combination, or any where that is too far in.
    fn foothold(&self, space: &Space) -> Option<&Config> {
        let find = || {
            let mut walk = Walk::new(space, self.members.clone());
            let first = walk.advance(&mut { FOOTHOLD_STEPS }).map(<[u32]>::to_vec);
            first.or_else(|| Some(walk.seek(FOOTHOLD_WALKS, &mut Rng::with_seed(0))?.to_vec()))
        };
        self.foothold.get_or_init(find).as_ref()
    }

    fn copy(&self, from: &[u32], config: &mut Config) -> Option<()> {
        (self.members.iter()).for_each(|member| config[*member] = from[*member]);
        Some(())
    }
}

fn list(space: &Space, members: &[usize]) -> Option<Vec<u32>> {
    let mut walk = Walk::new(space, members.to_vec());
    if members.len() > 2 && walk.estimate_steps() > HOPELESS_STEPS {
        return None;
    }
    walk.remember_answers();
    let (mut rows, mut steps) = (Vec::new(), LISTING_STEPS);
    while let Some(config) = walk.advance(&mut steps) {
        rows.extend(members.iter().map(|member| config[*member]));
        if rows.len() > LISTING_CELLS {
            return None;
        }
    }
    (steps > 0).then_some(rows)
}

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

/// A sample of an unlisted group is sought by this many short walks from random starts, and one
/// valid combination at all by this many.
const SAMPLING_WALKS: usize = 48;
const FOOTHOLD_WALKS: usize = 2_000;

/// Each fact is worked out when it is first needed: loading a spec needs only the first
/// combination, and a plan only the count.
#[derive(Debug, Default)]
pub struct Group {
    members: Vec<usize>,
    first: OnceLock<Option<Vec<u32>>>,
    /// `None` when they are too many to list.
    count: OnceLock<Option<usize>>,
    /// The valid combinations end to end, in order.
    rows: OnceLock<Vec<u32>>,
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
        let group = |members| Group {
            members,
            ..Group::default()
        };
        sets.into_iter().map(group).collect()
    }

    pub fn listed(members: Vec<usize>, rows: Vec<u32>) -> Self {
        Group {
            first: rows.get(..members.len()).map(Vec::from).into(),
            count: Some(rows.len() / members.len()).into(),
            rows: rows.into(),
            members,
        }
    }

    pub fn members(&self) -> &[usize] {
        &self.members
    }

    pub fn count(&self, space: &Space) -> Option<usize> {
        *self.count.get_or_init(|| self.list(space, |_| {}))
    }

    /// Passes on each valid combination, and counts them.
    fn list(&self, space: &Space, mut each: impl FnMut(&[u32])) -> Option<usize> {
        let mut walk = Walk::new(space, &self.members);
        if self.members.len() > 2 && walk.estimate_steps() > HOPELESS_STEPS {
            return None;
        }
        walk.remember_answers();
        let (mut count, mut steps) = (0, LISTING_STEPS);
        while let Some(config) = walk.advance(&mut steps) {
            each(config);
            count += 1;
            if count * self.members.len() > LISTING_CELLS {
                return None;
            }
        }
        (steps > 0).then_some(count)
    }

    /// Writes a listed combination into the configuration.
    pub fn place(&self, space: &Space, row: usize, config: &mut Config) -> Option<()> {
        let (count, width) = (self.count(space)?, self.members.len());
        let rows = self.rows.get_or_init(|| {
            let mut rows = Vec::with_capacity(count * width);
            self.list(space, |config| rows.extend(self.row_of(config)));
            rows
        });
        self.write(rows.chunks(width).nth(row)?.iter().copied(), config);
        Some(())
    }

    /// Writes the first valid combination, or any where that is too far in.
    pub fn place_first(&self, space: &Space, config: &mut Config) -> Option<()> {
        let find = || {
            let (mut walk, mut steps) = (Walk::new(space, &self.members), LISTING_STEPS);
            let found = match walk.advance(&mut steps) {
                Some(first) => first,
                None if steps > 0 => return None,
                None => walk.seek(FOOTHOLD_WALKS, &mut Rng::with_seed(0))?,
            };
            Some(self.row_of(found).collect())
        };
        self.write(self.first.get_or_init(find).as_ref()?.clone(), config);
        Some(())
    }

    pub fn sample(&self, space: &Space, rng: &mut Rng, config: &mut Config) -> Option<()> {
        if let Some(count) = self.count(space) {
            return self.place(space, rng.choice(0..count)?, config);
        }
        let mut walk = Walk::new(space, &self.members);
        let found = match walk.seek(SAMPLING_WALKS, rng) {
            Some(found) => found,
            // Valid combinations are rare, and are most easily reached from one another.
            None => {
                self.place_first(space, config)?;
                walk.stroll(config, rng)
            }
        };
        self.write(self.row_of(found), config);
        Some(())
    }

    fn row_of(&self, config: &[u32]) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| config[*member])
    }

    fn write(&self, row: impl IntoIterator<Item = u32>, config: &mut Config) {
        for (member, index) in self.members.iter().zip(row) {
            config[*member] = index;
        }
    }
}

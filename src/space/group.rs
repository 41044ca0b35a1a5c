//! Parameters that constraints tie together, and their valid combinations.

use fastrand::Rng;

use super::walk::Walk;
use super::{Config, Space};

/// A group that takes more steps or more memory than this to list is sampled instead.
const LISTING_STEPS: u64 = 6_000_000;
const LISTING_CELLS: usize = 16_000_000;

/// A sample of an unlisted group is sought by this many short walks from random starts.
const SAMPLING_WALKS: usize = 2_000;

#[derive(Debug)]
pub struct Group {
    members: Vec<usize>,
    /// The valid combinations end to end, in order; `None` when they are too many.
    rows: Option<Vec<u32>>,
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
            })
            .collect()
    }

    pub fn listed(members: Vec<usize>, rows: Vec<u32>) -> Self {
        let rows = Some(rows);
        Group { members, rows }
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
        if self.rows.is_some() {
            return self.place(0, config);
        }
        self.seek(space, None, LISTING_STEPS, config)
            .or_else(|| self.sample(space, &mut Rng::with_seed(0), config))
    }

    pub fn sample(&self, space: &Space, rng: &mut Rng, config: &mut Config) -> Option<()> {
        match self.count() {
            Some(count) => self.place(rng.choice(0..count)?, config),
            // The first walks are too short to step aside from a broken constraint, so they
            // favour no combination. Later ones grow, to reach those that are rare.
            None => (0..SAMPLING_WALKS).find_map(|walk| {
                let steps = self.members.len() + walk.saturating_sub(100);
                self.seek(space, Some(rng), steps as u64, config)
            }),
        }
    }

    fn seek(
        &self,
        space: &Space,
        rng: Option<&mut Rng>,
        mut steps: u64,
        config: &mut Config,
    ) -> Option<()> {
        let mut walk = Walk::new(space, self.members.clone(), rng);
        let found = walk.advance(&mut steps)?;
        self.members
            .iter()
            .for_each(|member| config[*member] = found[*member]);
        Some(())
    }
}

fn list(space: &Space, members: &[usize]) -> Option<Vec<u32>> {
    let mut walk = Walk::new(space, members.to_vec(), None);
    let (mut rows, mut steps) = (Vec::new(), LISTING_STEPS);
    while let Some(config) = walk.advance(&mut steps) {
        rows.extend(members.iter().map(|member| config[*member]));
        if rows.len() > LISTING_CELLS {
            return None;
        }
    }
    (steps > 0).then_some(rows)
}

//! What each constraint removes from a space.

use fastrand::Rng;
use serde::Serialize;

use super::{Config, Parameter, Space};

/// Where a space cannot be counted, shares are estimated from this many random combinations.
const SAMPLES: usize = 20_000;
const FEWEST_TELLING: usize = 100;

/// A constraint's effect on the combinations that the earlier ones leave.
#[derive(Debug, Serialize)]
pub struct Removal {
    pub name: String,
    /// The counts are `None` where there are too many combinations to count.
    pub removed: Option<u64>,
    pub left: Option<u64>,
    /// The share that it removes: exact where the counts are known, else an estimate.
    pub share: Option<f64>,
}

impl Space {
    pub fn removals(&self) -> Vec<Removal> {
        let mut counts = vec![self.cartesian()];
        for upto in 1..self.constraints.len() {
            // A group that was too large to list takes long to find so again.
            let is_worth_it = self.count().is_some() && counts[upto - 1].is_some();
            let partial = || self.with_constraints(&self.constraints[..upto]).count();
            counts.push(is_worth_it.then(partial).flatten());
        }
        counts.push(self.count());
        let survivors = counts.contains(&None).then(|| self.survivors());
        let removal = |(at, constraint): (usize, &super::Constraint)| {
            let exact = counts[at].zip(counts[at + 1]);
            let sampled = (survivors.as_ref().filter(|left| left[at] >= FEWEST_TELLING))
                .map(|left| (left[at] as u64, left[at + 1] as u64));
            let share =
                |(before, after): (u64, u64)| (before - after) as f64 / before.max(1) as f64;
            Removal {
                name: constraint.name.clone(),
                removed: exact.map(|(before, after)| before - after),
                left: counts[at + 1],
                share: exact.or(sampled).map(share),
            }
        };
        self.constraints.iter().enumerate().map(removal).collect()
    }

    /// How many random combinations are left at the start, and after each constraint.
    fn survivors(&self) -> Vec<usize> {
        let (mut rng, mut left) = (Rng::with_seed(0), vec![0; self.constraints.len() + 1]);
        for _ in 0..SAMPLES {
            let any = |parameter: &Parameter| rng.u32(..parameter.values.len() as u32);
            let values = self.slots(&Config::from_iter(self.parameters.iter().map(any)));
            let held = self.constraints.iter().take_while(|c| c.holds(&values));
            left[..=held.count()].iter_mut().for_each(|n| *n += 1);
        }
        left
    }
}

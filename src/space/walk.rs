//! A depth-first walk that tests each constraint as soon as its parameters have values.

use fastrand::Rng;

use super::{Config, Constraint, Space};
use crate::value::Value;

pub struct Walk<'a> {
    space: &'a Space,
    levels: Vec<Level<'a>>,
    depth: usize,
    config: Config,
    values: Vec<Value>,
}

struct Level<'a> {
    parameter: usize,
    tests: Vec<&'a Constraint>,
    /// Where in the parameter's list this level starts, and how many values it has tried.
    start: usize,
    tried: usize,
}

impl<'a> Walk<'a> {
    /// Walks the combinations of the parameters in `order`, from the first or from a random
    /// one. Constraints on other parameters are left out.
    pub fn new(space: &'a Space, order: Vec<usize>, mut rng: Option<&mut Rng>) -> Self {
        let mut depth_of = vec![None; space.parameters.len()];
        let mut levels = Vec::new();
        for parameter in order {
            depth_of[parameter] = Some(levels.len());
            let length = space.parameters[parameter].values.len();
            let start = rng.as_mut().map_or(0, |rng| rng.usize(..length));
            levels.push(Level {
                parameter,
                tests: Vec::new(),
                start,
                tried: 0,
            });
        }
        for constraint in &space.constraints {
            let mut parameters = constraint
                .slots
                .iter()
                .filter_map(|slot| slot.checked_sub(space.input.len()));
            let deepest = parameters.try_fold(0, |deepest, parameter| {
                Some(depth_of[parameter]?.max(deepest))
            });
            if let Some(level) = deepest.and_then(|depth| levels.get_mut(depth)) {
                level.tests.push(constraint);
            }
        }
        let config = vec![0; space.parameters.len()];
        Walk {
            space,
            levels,
            depth: 0,
            values: space.slots(&config),
            config,
        }
    }

    /// The next valid combination. `None` at the end, or when `steps` has run down to zero.
    pub fn advance(&mut self, steps: &mut u64) -> Option<&[u32]> {
        loop {
            *steps = steps.checked_sub(1)?;
            let level = self.levels.get_mut(self.depth)?;
            let choices = &self.space.parameters[level.parameter].values;
            if level.tried == choices.len() {
                self.depth = self.depth.checked_sub(1)?;
                level.tried = 0;
                continue;
            }
            let index = (level.start + level.tried) % choices.len();
            level.tried += 1;
            self.config[level.parameter] = index as u32;
            self.values[self.space.input.len() + level.parameter] = choices[index];
            if level
                .tests
                .iter()
                .all(|constraint| constraint.holds(&self.values))
            {
                if self.depth + 1 == self.levels.len() {
                    return Some(&self.config);
                }
                self.depth += 1;
            }
        }
    }
}

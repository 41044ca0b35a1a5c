//! A depth-first walk that tests each constraint as soon as its parameters have values.

use fastrand::Rng;

use super::{Config, Constraint, Domain, Space};
use crate::value::Value;

const REMEMBERED_ANSWERS: usize = 4 << 20;
const DESCENTS: u32 = 16;
const UNBIASED_WALKS: usize = 32;
const STROLL_STEPS_PER_PARAMETER: usize = 10;

pub struct Walk<'a> {
    space: &'a Space,
    levels: Vec<Level<'a>>,
    depth: usize,
    config: Config,
    values: Vec<Value>,
}

struct Level<'a> {
    parameter: usize,
    tests: Vec<Test<'a>>,
    domain: Option<&'a dyn Domain>,
    /// What the domain offers under the values above this level.
    offers: Option<&'a [u32]>,
    /// How many values there are to try, at which this level starts, and how many it has tried.
    count: usize,
    start: usize,
    tried: usize,
}

impl Level<'_> {
    /// Once the levels above have their values.
    fn enter(&mut self, values: &[Value]) {
        if let Some(domain) = self.domain {
            let offers = domain.offers(values);
            (self.offers, self.count) = (Some(offers), offers.len());
            self.start %= self.count.max(1);
        }
    }

    /// The position in the parameter's list.
    fn index(&self, nth: usize) -> usize {
        self.offers.map_or(nth, |offers| offers[nth] as usize)
    }
}

struct Test<'a> {
    constraint: &'a Constraint,
    /// The parameters that it reads, with how many values each has.
    reads: Vec<(usize, usize)>,
    /// The answer for each of their combinations; empty when answers are not kept.
    answers: Vec<Option<bool>>,
}

impl Test<'_> {
    fn holds(&mut self, config: &[u32], values: &[Value]) -> bool {
        if self.answers.is_empty() {
            return self.constraint.holds(values);
        }
        let place = |place, (parameter, count): &(usize, usize)| {
            place * count + config[*parameter] as usize
        };
        let answer = &mut self.answers[self.reads.iter().fold(0, place)];
        *answer.get_or_insert_with(|| self.constraint.holds(values))
    }
}

impl<'a> Walk<'a> {
    /// Walks the combinations of the parameters in `order`. Constraints on other parameters are
    /// left out.
    pub fn new(space: &'a Space, order: &[usize]) -> Self {
        let mut depth_of = vec![None; space.parameters.len()];
        let mut levels = Vec::new();
        for &parameter in order {
            depth_of[parameter] = Some(levels.len());
            levels.push(Level {
                parameter,
                tests: Vec::new(),
                domain: None,
                offers: None,
                count: space.parameters[parameter].values.len(),
                start: 0,
                tried: 0,
            });
        }
        for constraint in &space.constraints {
            let parameters = constraint
                .slots
                .iter()
                .filter_map(|slot| slot.checked_sub(space.input.len()));
            let deepest = parameters.clone().try_fold(0, |deepest, parameter| {
                Some(depth_of[parameter]?.max(deepest))
            });
            if let Some(level) = deepest.and_then(|depth| levels.get_mut(depth)) {
                let reads = parameters.map(|at| (at, space.parameters[at].values.len()));
                level.domain = level.domain.or(constraint
                    .domain
                    .as_deref()
                    .filter(|it| it.parameter() == level.parameter));
                level.tests.push(Test {
                    constraint,
                    reads: reads.collect(),
                    answers: Vec::new(),
                });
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

    /// For a long walk: a constraint that skips a parameter is asked the same again and again.
    pub fn remember_answers(&mut self) {
        let mut room = REMEMBERED_ANSWERS;
        for test in self.levels.iter_mut().flat_map(|level| &mut level.tests) {
            let counts = test.reads.iter().map(|(_, count)| *count);
            let combinations = counts.fold(1, usize::saturating_mul);
            if combinations <= room && test.constraint.domain.is_none() {
                room -= combinations;
                test.answers = vec![None; combinations];
            }
        }
    }

    /// Knuth's estimate of the steps of the whole walk: the mean over a few random descents.
    pub fn estimate_steps(&mut self) -> f64 {
        let (mut rng, mut total) = (Rng::with_seed(0), 0.0);
        for _ in 0..DESCENTS {
            let mut branches = 1.0;
            for depth in 0..self.levels.len() {
                let level = &mut self.levels[depth];
                level.enter(&self.values);
                total += branches * level.count as f64;
                let mut open = Vec::from_iter((0..level.count).map(|nth| level.index(nth)));
                open.retain(|index| self.bind(depth, *index));
                let Some(index) = rng.choice(&open) else {
                    break;
                };
                self.bind(depth, *index);
                branches *= open.len() as f64;
            }
        }
        total / f64::from(DESCENTS)
    }

    /// Tries short walks from random starts. The first are too short to step aside from a broken
    /// constraint, so they favour no combination. Later ones grow, to reach those that are rare.
    pub fn seek(&mut self, walks: usize, rng: &mut Rng) -> Option<&[u32]> {
        let found = (0..walks).any(|walk| {
            for depth in 0..self.levels.len() {
                self.levels[depth].start = rng.usize(..self.choices(depth));
                self.levels[depth].tried = 0;
            }
            self.depth = 0;
            let detours = walk.saturating_sub(UNBIASED_WALKS).isqrt();
            let mut steps = (self.levels.len() * (1 + detours)) as u64;
            self.advance(&mut steps).is_some()
        });
        found.then_some(&self.config)
    }

    /// Changes a valid combination many times, two parameters at a time, and keeps it valid.
    pub fn stroll(&mut self, from: &[u32], rng: &mut Rng) -> &[u32] {
        let depths = 0..self.levels.len();
        self.config = from.to_vec();
        self.values = self.space.slots(from);
        for _ in 0..STROLL_STEPS_PER_PARAMETER * depths.len() {
            let moved = [(); 2].map(|()| rng.usize(depths.clone()));
            let before =
                moved.map(|depth| (depth, self.config[self.levels[depth].parameter] as usize));
            for depth in moved {
                self.set(depth, rng.usize(..self.choices(depth)));
            }
            if !depths.clone().all(|depth| self.holds(depth)) {
                before
                    .into_iter()
                    .for_each(|(depth, index)| self.set(depth, index));
            }
        }
        &self.config
    }

    fn choices(&self, depth: usize) -> usize {
        self.space.parameters[self.levels[depth].parameter]
            .values
            .len()
    }

    /// Gives a level's parameter a value, and says whether the level's constraints hold.
    #[inline]
    fn bind(&mut self, depth: usize, index: usize) -> bool {
        self.set(depth, index);
        self.holds(depth)
    }

    #[inline]
    fn set(&mut self, depth: usize, index: usize) {
        let parameter = self.levels[depth].parameter;
        self.config[parameter] = index as u32;
        self.values[self.space.input.len() + parameter] =
            self.space.parameters[parameter].values[index];
    }

    #[inline]
    fn holds(&mut self, depth: usize) -> bool {
        (self.levels[depth].tests.iter_mut()).all(|test| test.holds(&self.config, &self.values))
    }

    /// The next valid combination. `None` at the end, or when `steps` has run down to zero.
    pub fn advance(&mut self, steps: &mut u64) -> Option<&[u32]> {
        loop {
            *steps = steps.checked_sub(1)?;
            let level = self.levels.get_mut(self.depth)?;
            if level.tried == 0 {
                level.enter(&self.values);
            }
            if level.tried == level.count {
                self.depth = self.depth.checked_sub(1)?;
                level.tried = 0;
                continue;
            }
            let nth = level.start + level.tried;
            let index = level.index(nth.checked_sub(level.count).unwrap_or(nth));
            level.tried += 1;
            if self.bind(self.depth, index) {
                if self.depth + 1 == self.levels.len() {
                    return Some(&self.config);
                }
                self.depth += 1;
            }
        }
    }
}

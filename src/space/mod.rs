//! The configurations that may be tried: parameters, and constraints on their combinations.
//!
//! Parameters that no constraint ties together are independent. So a space is kept as a product
//! of groups, each listed by itself, and is counted, indexed and sampled without being listed.

pub mod expr;
mod group;
mod removal;
mod sharing;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use fastrand::Rng;

use crate::value::{Name, Value};
use expr::{Expr, is_true};
use group::Group;
pub use removal::Removal;
pub use sharing::combinations;
use walk::Walk;

/// For each parameter, the position of its value in its list.
pub type Config = Vec<u32>;

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub values: Vec<Value>,
}

impl Parameter {
    pub fn position(&self, value: Value) -> Option<u32> {
        Some(self.values.iter().position(|known| *known == value)? as u32)
    }

    /// False for the flags of a spec that has none.
    pub fn is_real(&self) -> bool {
        self.name != "flags" || self.values != ["".into()]
    }
}

type Test = dyn Fn(&[Value]) -> bool + Send + Sync;

/// The values that one parameter may have, given the slots before its own. It tells the same as a
/// test, but without trying each value of a long list.
pub trait Domain: Send + Sync {
    fn parameter(&self) -> usize;

    /// The positions of the values, in ascending order.
    fn offers(&self, slots: &[Value]) -> &[u32];

    /// The position that the parameter must take because its condition has changed.
    fn remedy(&self, slots: &[Value]) -> Option<u32>;
}

/// A test on the values of the inputs followed by those of the parameters.
#[derive(Clone)]
pub struct Constraint {
    pub name: String,
    /// The positions of the values that the test reads.
    pub slots: BTreeSet<usize>,
    /// The test as an expression, unless it is code.
    pub text: Option<String>,
    /// It is a limit of one device, and no part of the spec.
    pub is_of_a_device: bool,
    test: Arc<Test>,
    domain: Option<Arc<dyn Domain>>,
}

impl Constraint {
    pub fn new(
        name: &str,
        slots: BTreeSet<usize>,
        test: impl Fn(&[Value]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Constraint {
            name: name.to_owned(),
            slots,
            text: None,
            is_of_a_device: false,
            test: Arc::new(test),
            domain: None,
        }
    }

    pub fn with_text(self, text: String) -> Self {
        Constraint {
            text: Some(text),
            ..self
        }
    }

    pub fn of_a_device(self) -> Self {
        Constraint {
            is_of_a_device: true,
            ..self
        }
    }

    /// The domain must agree with the test.
    pub fn with_domain(self, domain: Arc<dyn Domain>) -> Self {
        Constraint {
            domain: Some(domain),
            ..self
        }
    }

    /// Where the expression has no value, as after a division by zero, it does not hold.
    pub fn from_expr(name: &str, expr: Expr) -> Self {
        let (text, slots) = (expr.text().to_owned(), expr.slots().clone());
        let test = move |values: &[Value]| expr.eval(values).is_ok_and(is_true);
        Constraint::new(name, slots, test).with_text(text)
    }

    pub fn holds(&self, values: &[Value]) -> bool {
        (self.test)(values)
    }
}

impl fmt::Debug for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The valid configurations for one input.
#[derive(Debug)]
pub struct Space {
    input: Vec<Value>,
    parameters: Arc<[Parameter]>,
    constraints: Vec<Constraint>,
    /// Made when first needed: testing a configuration needs none.
    groups: OnceLock<Vec<Group>>,
    varying: Vec<usize>,
}

impl Space {
    /// Every parameter must have a value.
    pub fn new(
        input: Vec<Value>,
        parameters: Arc<[Parameter]>,
        constraints: Vec<Constraint>,
    ) -> Self {
        let varying = (0..parameters.len()).filter(|at| parameters[*at].values.len() > 1);
        Space {
            varying: varying.collect(),
            input,
            parameters,
            constraints,
            groups: OnceLock::new(),
        }
    }

    /// The space of exactly these configurations. There must be a parameter.
    pub fn listed(parameters: Arc<[Parameter]>, mut configs: Vec<Config>) -> Self {
        configs.sort_unstable();
        configs.dedup();
        let mut space = Space::new(Vec::new(), parameters, Vec::new());
        let members: foldhash::HashSet<_> = configs.iter().map(|at| space.slots(at)).collect();
        let everything = 0..space.parameters.len();
        let is_member = move |values: &[Value]| members.contains(values);
        (space.constraints).push(Constraint::new(
            "listed",
            everything.clone().collect(),
            is_member,
        ));
        space.groups = vec![Group::listed(everything.collect(), configs.concat())].into();
        space
    }

    fn groups(&self) -> &[Group] {
        self.groups.get_or_init(|| Group::partition(self))
    }

    fn domains(&self) -> impl Iterator<Item = &dyn Domain> {
        (self.constraints.iter()).filter_map(|constraint| constraint.domain.as_deref())
    }

    /// The positions of the parameters that have more than one value.
    pub fn varying(&self) -> &[usize] {
        &self.varying
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    /// The same space under other constraints.
    pub fn with_constraints(&self, constraints: &[Constraint]) -> Self {
        Space::new(
            self.input.clone(),
            self.parameters.clone(),
            constraints.to_vec(),
        )
    }

    /// How many combinations there are before the constraints; `None` past 64 bits.
    pub fn cartesian(&self) -> Option<u64> {
        self.parameters
            .iter()
            .try_fold(1_u64, |product, parameter| {
                product.checked_mul(parameter.values.len() as u64)
            })
    }

    /// How many configurations are valid; `None` when they are too many to count.
    pub fn count(&self) -> Option<u64> {
        let mut counts = self.groups().iter().map(|group| group.count(self));
        if counts.clone().any(|count| count == Some(0)) {
            return Some(0);
        }
        counts.try_fold(1_u64, |product, count| product.checked_mul(count? as u64))
    }

    /// The parameters' values.
    pub fn values<'a>(&'a self, config: &'a [u32]) -> impl Iterator<Item = Value> + 'a {
        self.parameters
            .iter()
            .zip(config)
            .map(|(parameter, index)| parameter.values[*index as usize])
    }

    pub fn contains(&self, config: &[u32]) -> bool {
        if self.constraints.is_empty() {
            return true;
        }
        let values = self.slots(config);
        self.constraints
            .iter()
            .all(|constraint| constraint.holds(&values))
    }

    /// What constraints read: the values of the inputs, and then those of the parameters.
    pub fn slots(&self, config: &[u32]) -> Vec<Value> {
        self.input
            .iter()
            .copied()
            .chain(self.values(config))
            .collect()
    }

    /// The first valid combination, with earlier parameters changing last. `None` when none was
    /// found, which in a space that cannot be counted does not prove that there is none.
    pub fn first(&self) -> Option<Config> {
        self.assemble(|group, config| group.place_first(self, config))
    }

    /// The configuration at a position below [`Space::count`].
    pub fn nth(&self, mut rank: u64) -> Option<Config> {
        self.assemble(|group, config| {
            let count = group.count(self).filter(|count| *count > 0)? as u64;
            let row = rank % count;
            rank /= count;
            group.place(self, row as usize, config)
        })
    }

    /// A random valid configuration, each as likely as any other wherever the space can be
    /// counted. `None` when none was found.
    pub fn sample(&self, rng: &mut Rng) -> Option<Config> {
        self.assemble(|group, config| group.sample(self, rng, config))
    }

    /// Lets each group set its parameters, the last group first.
    fn assemble(&self, mut set: impl FnMut(&Group, &mut Config) -> Option<()>) -> Option<Config> {
        let mut config = vec![0; self.parameters.len()];
        self.groups()
            .iter()
            .rev()
            .try_for_each(|group| set(group, &mut config))?;
        Some(config)
    }

    /// Every valid configuration, once.
    pub fn iter(&self) -> Box<dyn Iterator<Item = Config> + Send + '_> {
        match self.count() {
            Some(count) => Box::new((0..count).map_while(|rank| self.nth(rank))),
            None => {
                // Group after group, so that a dead end is left without trying what follows it.
                let order: Vec<usize> = self
                    .groups()
                    .iter()
                    .flat_map(Group::members)
                    .copied()
                    .collect();
                let mut walk = Walk::new(self, &order);
                Box::new(std::iter::from_fn(move || {
                    let mut steps = u64::MAX;
                    walk.advance(&mut steps).map(<[u32]>::to_vec)
                }))
            }
        }
    }

    /// Gives a parameter another of its values, if it has one. That may break a constraint.
    pub fn change(&self, config: &mut Config, parameter: usize, rng: &mut Rng) {
        if let Some(domain) = self.domains().find(|it| it.parameter() == parameter) {
            let offers = domain.offers(&self.slots(config));
            let own = offers.binary_search(&config[parameter]).ok();
            if let Some(at) = rng.choice(0..offers.len() - usize::from(own.is_some())) {
                config[parameter] = offers[at + usize::from(own.is_some_and(|own| own <= at))];
            }
            return;
        }
        let count = self.parameters[parameter].values.len() as u32;
        config[parameter] = (config[parameter] + rng.u32(1..count.max(2))) % count;
    }

    /// Changes a random parameter.
    pub fn mutate(&self, config: &mut Config, rng: &mut Rng) {
        if let Some(parameter) = rng.choice(&self.varying) {
            self.change(config, *parameter, rng);
        }
    }

    /// Lets conditional parameters follow their conditions, after a change to what those read.
    pub fn settle(&self, config: &mut Config) {
        let mut values = None;
        for domain in self.domains() {
            let values = values.get_or_insert_with(|| self.slots(config));
            if let (at, Some(index)) = (domain.parameter(), domain.remedy(values)) {
                config[at] = index;
                values[self.input.len() + at] = self.parameters[at].values[index as usize];
            }
        }
    }

    /// The valid configurations that differ from this one in one parameter, and in those that
    /// must follow it.
    pub fn neighbours<'a>(&'a self, config: &'a [u32]) -> impl Iterator<Item = Config> + 'a {
        let changes = self.varying.iter().flat_map(move |&at| {
            let indices = 0..self.parameters[at].values.len() as u32;
            (indices.filter(move |index| *index != config[at])).map(move |index| (at, index))
        });
        changes.filter_map(|(at, index)| {
            let mut neighbour = config.to_vec();
            neighbour[at] = index;
            self.settle(&mut neighbour);
            (neighbour[at] == index && self.contains(&neighbour)).then_some(neighbour)
        })
    }
}

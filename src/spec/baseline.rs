//! The `[baseline]` table, and the configuration that follows from it on each dataset.

use super::dependent::Dependent;
use super::node::{Parsed, Table};
use super::{Mistake, Span};
use crate::space::{Config, Constraint, Domain, Parameter, Space};
use crate::spelling;
use crate::value::{Named, Value, label};

/// The values that the spec names.
#[derive(Default)]
pub struct Baseline {
    /// Each parameter, and the position of its value.
    named: Vec<(usize, u32)>,
    span: Span,
}

impl Baseline {
    pub fn read(root: &Table, parameters: &[Parameter]) -> Parsed<Self> {
        let mut baseline = Baseline::default();
        let names = parameters[1..]
            .iter()
            .map(|parameter| parameter.name.as_str());
        for (name, span, node) in root.section("baseline")? {
            let Some(at) = names.clone().position(|known| known == name) else {
                return Err(Mistake::new(span, format!("unknown parameter `{name}`"))
                    .help(spelling::advice(name, names)));
            };
            let Some(index) = parameters[at + 1].position(node.value()?) else {
                return Err(node
                    .mistake(format!("this is not one of the values of `{name}`"))
                    .help("add it to the list in [params]"));
            };
            baseline.named.push((at + 1, index));
            baseline.span = node.span();
        }
        Ok(baseline)
    }

    pub fn is_named(&self) -> bool {
        !self.named.is_empty()
    }

    /// The first valid combination with the named values. `spans` says where each constraint stands.
    pub fn within<'a>(
        &self,
        (space, inputs): (&Space, &Named),
        dependents: impl Iterator<Item = &'a Dependent>,
        spans: &[Span],
    ) -> Parsed<Config> {
        let named = self.is_named().then(|| {
            let mut config = vec![0; space.parameters().len()];
            (self.named.iter()).for_each(|(parameter, index)| config[*parameter] = *index);
            match space.contains(&config) {
                true => config,
                false => self.first_with(space, inputs, []).unwrap_or(config),
            }
        });
        let config = check(space, inputs, named).map_err(|(culprit, mistake)| Mistake {
            span: if self.is_named() {
                &self.span
            } else {
                &spans[culprit]
            }
            .clone(),
            ..mistake
        })?;
        Ok(dependents.fold(config, |config, dependent| {
            (self.in_own_order(space, inputs, dependent, &config)).unwrap_or(config)
        }))
    }

    /// The first valid combination with the named values, and with these too.
    fn first_with(
        &self,
        space: &Space,
        inputs: &Named,
        more: impl IntoIterator<Item = (usize, u32)>,
    ) -> Option<Config> {
        let held = self.named.iter().copied().chain(more).map(|(at, index)| {
            let (slot, value) = (
                inputs.len() + at,
                space.parameters()[at].values[index as usize],
            );
            Constraint::new("baseline", [slot].into(), move |values| {
                values[slot] == value
            })
        });
        let constraints = Vec::from_iter(held.chain(space.constraints().iter().cloned()));
        space.with_constraints(&constraints).first()
    }

    /// A dependent parameter's list joins all its ranges, and so loses the order of each. This
    /// gives a baseline with a value that the spec puts earlier for this dataset, if there is one.
    fn in_own_order(
        &self,
        space: &Space,
        inputs: &Named,
        dependent: &Dependent,
        config: &Config,
    ) -> Option<Config> {
        let values = inputs.iter().map(|(_, value)| *value);
        let slots: Vec<Value> = values.chain(space.values(config)).collect();
        let (before, own) = (
            &config[..dependent.parameter()],
            config[dependent.parameter()],
        );
        let range = dependent.as_written(&slots).iter().copied();
        range.take_while(|index| *index != own).find_map(|index| {
            let held = before.iter().copied().chain([index]);
            self.first_with(space, inputs, held.enumerate())
        })
    }
}

/// The `named` configuration, or else the space's first. Failing that, the constraint to blame,
/// and a mistake that has no place yet.
pub fn check(
    space: &Space,
    inputs: &Named,
    named: Option<Config>,
) -> Result<Config, (usize, Mistake)> {
    let survivor = |space: &Space| match &named {
        Some(config) => space.contains(config).then(|| config.clone()),
        None => space.first(),
    };
    survivor(space).ok_or_else(|| {
        let constraints = space.constraints();
        let culprit = Vec::from_iter(1..constraints.len()).partition_point(|count| {
            survivor(&space.with_constraints(&constraints[..*count])).is_some()
        });
        let name = &constraints[culprit].name;
        let place = match inputs.is_empty() {
            true => String::new(),
            false => format!(" for {}", label(inputs)),
        };
        let (message, help) = if named.is_some() {
            (
                format!("the baseline breaks the constraint `{name}`{place}"),
                "name a baseline that meets the constraints",
            )
        } else if space.count().is_some() {
            (
                format!("the space is empty{place}: no configuration is left after the constraint `{name}`"),
                "loosen it, or add values that meet it",
            )
        } else {
            (
                format!("no configuration was found{place} that meets the constraint `{name}`, and there are too many to try all"),
                "split it into constraints on fewer parameters, or write it as a dependent range",
            )
        };
        (culprit, Mistake::new(0..0, message).help(help))
    })
}

//! Parameters whose values depend on the inputs or on earlier parameters, or that apply only
//! under a condition. Each becomes an ordinary parameter with every value that it can ever have,
//! and a constraint that admits those of the moment.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::node::{Node, Parsed};
use crate::space::expr::{Expr, is_true, literal};
use crate::space::{Constraint, Parameter, combinations};
use crate::value::{Named, Value};

/// The most values of one range, summed over the combinations of what it reads.
const MAX_VALUES: usize = 2_000_000;

type Values = indexmap::IndexSet<Value, foldhash::fast::RandomState>;

/// Which values a parameter may have, given the slots before its own.
pub struct Dependent {
    pub parameter: usize,
    slot: usize,
    /// How many values it keeps.
    pub size: usize,
    all: Values,
    /// The slots that the range reads, and the range for each combination of their values.
    reads: BTreeSet<usize>,
    ranges: HashMap<Vec<Value>, Values>,
    /// When the parameter applies, and its one value when it does not.
    condition: Option<(Expr, Values)>,
    /// An expression for the list of the moment.
    text: String,
}

pub struct Condition {
    pub when: Expr,
    pub otherwise: Option<Value>,
}

impl Dependent {
    /// `node` is where the range stands. The parameters are those before this one.
    pub fn new(
        (range, node): (&Expr, Node),
        condition: Option<Condition>,
        (datasets, parameters): (&[Named], &[Parameter]),
    ) -> Parsed<Self> {
        let (reads, inputs) = (range.slots().clone(), datasets[0].len());
        let (mut ranges, mut all, mut size) = (HashMap::default(), Values::default(), 0);
        let mut seen = HashSet::default();
        let starts = (datasets.iter())
            .map(|dataset| Vec::from_iter(dataset.iter().map(|(_, value)| *value)))
            .filter(|input| seen.insert(select(reads.range(..inputs), input)));
        for slots in starts.flat_map(|input| combinations(&input, parameters, &reads)) {
            let applies = || condition.as_ref().is_none_or(|it| holds(&it.when, &slots));
            let values = match range.eval_list(&slots) {
                Err(error) if error.is_mistake() && applies() => {
                    return Err(node.mistake(error.to_string()));
                }
                // As with a constraint, where there is no value there is no configuration.
                values => values.unwrap_or_default(),
            };
            size += 1 + values.len();
            if size > MAX_VALUES {
                let message = format!(
                    "a range is limited to {MAX_VALUES} values, over all combinations of what it reads"
                );
                let help = "give the parameter a plain list, and narrow it in [constraints]";
                return Err(node.mistake(message).help(help));
            }
            all.extend(values.iter().copied());
            ranges.insert(select(&reads, &slots), Values::from_iter(values));
        }
        let Some(first) = all.first().copied() else {
            return Err(node.mistake("this list is always empty, and so is the space"));
        };
        let mut text = match range.root().is_list() {
            true => format!("({})", range.text()),
            false => format!("[{}]", range.text()),
        };
        let condition = condition.map(|Condition { when, otherwise }| {
            text = format!(
                "({text} if ({}) else [{}])",
                when.text(),
                literal(otherwise.unwrap_or(first))
            );
            all.extend(otherwise);
            (when, Values::from_iter([otherwise.unwrap_or(first)]))
        });
        Ok(Dependent {
            parameter: parameters.len(),
            slot: inputs + parameters.len(),
            size,
            all,
            reads,
            ranges,
            condition,
            text,
        })
    }

    /// Every value that the parameter can have.
    pub fn all_values(&self) -> Vec<Value> {
        self.all.iter().copied().collect()
    }

    fn values(&self, slots: &[Value]) -> Option<&Values> {
        match &self.condition {
            Some((when, otherwise)) if !holds(when, slots) => Some(otherwise),
            _ => self.ranges.get(&select(&self.reads, slots)),
        }
    }

    /// Those of the moment among all values, in the order of the spec.
    pub fn positions(&self, slots: &[Value]) -> impl Iterator<Item = u32> {
        let values = self.values(slots).into_iter().flatten();
        values.filter_map(|value| Some(self.all.get_index_of(value)? as u32))
    }

    fn admits(&self, slots: &[Value]) -> bool {
        (self.values(slots)).is_some_and(|values| values.contains(&slots[self.slot]))
    }

    /// A parameter that has ceased to apply takes `otherwise`, and one that has come to apply
    /// takes its first value in place of that.
    fn remedy(&self, slots: &[Value]) -> Option<(usize, u32)> {
        let (when, otherwise) = self.condition.as_ref()?;
        let has_crossed = !holds(when, slots) || otherwise.contains(&slots[self.slot]);
        let first = (has_crossed && !self.admits(slots)).then(|| self.positions(slots).next());
        Some((self.parameter, first??))
    }

    pub fn constraint(self: Arc<Self>, name: &str) -> Constraint {
        let mut reads = self.reads.clone();
        reads.insert(self.slot);
        reads.extend(self.condition.iter().flat_map(|(when, _)| when.slots()));
        let twin = self.clone();
        let text = format!("{name} in {}", self.text);
        Constraint::new(&format!("values of {name}"), reads, move |slots| {
            self.admits(slots)
        })
        .with_text(text)
        .with_remedy(move |slots| twin.remedy(slots))
    }
}

fn holds(condition: &Expr, slots: &[Value]) -> bool {
    condition.eval(slots).is_ok_and(is_true)
}

fn select<'a>(reads: impl IntoIterator<Item = &'a usize>, slots: &[Value]) -> Vec<Value> {
    reads.into_iter().map(|slot| slots[*slot]).collect()
}

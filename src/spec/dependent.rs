//! Parameters whose values depend on the inputs or on earlier parameters, or that apply only
//! under a condition. Each becomes an ordinary parameter with every value that it can ever have,
//! and a constraint that admits those of the moment.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::node::{Node, Parsed};
use crate::space::expr::{Expr, is_true, literal};
use crate::space::{Constraint, Domain, Parameter, combinations};
use crate::value::{Named, Value};

/// The most values of one range, summed over the combinations of what it reads.
const MAX_VALUES: usize = 2_000_000;

type Values = indexmap::IndexSet<Value, foldhash::fast::RandomState>;

/// Positions among all the values of a parameter.
struct Range {
    as_written: Box<[u32]>,
    ascending: Box<[u32]>,
}

impl Range {
    /// Adds the values to `all`.
    fn new(values: impl IntoIterator<Item = Value>, all: &mut Values) -> Self {
        let position = |value| all.insert_full(value).0 as u32;
        let as_written: Box<[u32]> = values.into_iter().map(position).collect();
        let mut ascending = as_written.to_vec();
        ascending.sort_unstable();
        ascending.dedup();
        Range {
            as_written,
            ascending: ascending.into(),
        }
    }
}

/// Which values a parameter may have, given the slots before its own.
pub struct Dependent {
    parameter: usize,
    slot: usize,
    /// How many values it keeps.
    pub size: usize,
    all: Values,
    /// The slots that the range reads, and the range for each combination of their values.
    reads: BTreeSet<usize>,
    ranges: HashMap<Vec<Value>, Range>,
    /// When the parameter applies, and its one value when it does not.
    condition: Option<(Expr, Range)>,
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
            ranges.insert(select(&reads, &slots), Range::new(values, &mut all));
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
            (when, Range::new([otherwise.unwrap_or(first)], &mut all))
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

    fn range(&self, slots: &[Value]) -> Option<&Range> {
        match &self.condition {
            Some((when, otherwise)) if !holds(when, slots) => Some(otherwise),
            _ => self.ranges.get(&select(&self.reads, slots)),
        }
    }

    /// Those of the moment among all values, in the order of the spec.
    pub fn as_written(&self, slots: &[Value]) -> &[u32] {
        self.range(slots).map_or(&[], |range| &range.as_written)
    }

    fn own(&self, slots: &[Value]) -> Option<u32> {
        Some(self.all.get_index_of(&slots[self.slot])? as u32)
    }

    fn admits(&self, slots: &[Value]) -> bool {
        (self.own(slots)).is_some_and(|own| self.offers(slots).binary_search(&own).is_ok())
    }

    pub fn constraint(self: Arc<Self>, name: &str) -> Constraint {
        let mut reads = self.reads.clone();
        reads.insert(self.slot);
        reads.extend(self.condition.iter().flat_map(|(when, _)| when.slots()));
        let text = format!("{name} in {}", self.text);
        let (name, domain) = (format!("values of {name}"), self.clone());
        Constraint::new(&name, reads, move |slots| self.admits(slots))
            .with_text(text)
            .with_domain(domain)
    }
}

impl Domain for Dependent {
    fn parameter(&self) -> usize {
        self.parameter
    }

    fn offers(&self, slots: &[Value]) -> &[u32] {
        self.range(slots).map_or(&[], |range| &range.ascending)
    }

    /// A parameter that has ceased to apply takes `otherwise`, and one that has come to apply
    /// takes its first value in place of that.
    fn remedy(&self, slots: &[Value]) -> Option<u32> {
        let (when, otherwise) = self.condition.as_ref()?;
        let has_crossed = !holds(when, slots) || self.own(slots) == Some(otherwise.ascending[0]);
        let first = self.as_written(slots).first().copied();
        first.filter(|_| has_crossed && !self.admits(slots))
    }
}

fn holds(condition: &Expr, slots: &[Value]) -> bool {
    condition.eval(slots).is_ok_and(is_true)
}

fn select<'a>(reads: impl IntoIterator<Item = &'a usize>, slots: &[Value]) -> Vec<Value> {
    reads.into_iter().map(|slot| slots[*slot]).collect()
}

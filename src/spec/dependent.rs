//! Parameters whose values depend on the inputs or on earlier parameters, or that apply only
//! under a condition. Each becomes an ordinary parameter with every value that it can ever have,
//! and a constraint that admits those of the moment.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::node::{Node, Parsed};
use crate::space::expr::{EvalError, Expr, is_true};
use crate::space::{Constraint, Parameter};
use crate::value::{Named, Value};

/// The most values of one range, summed over the combinations of what it reads.
const MAX_VALUES: usize = 2_000_000;

/// Which values a parameter may have, given the slots before its own.
pub struct Dependent {
    /// The slots that the range reads, and the range for each combination of their values.
    reads: Vec<usize>,
    ranges: HashMap<Vec<Value>, IndexSet<Value>>,
    /// When the parameter applies, and its one value when it does not.
    condition: Option<(Expr, IndexSet<Value>)>,
}

/// What stands before the parameter.
pub struct Earlier<'a> {
    pub datasets: &'a [Named],
    pub parameters: &'a [Parameter],
}

impl Dependent {
    /// Also gives every value that the parameter can have. `node` is where the range stands.
    pub fn new(
        (range, node): (&Expr, Node),
        when: Option<Expr>,
        otherwise: Option<Value>,
        earlier: &Earlier,
    ) -> Parsed<(Self, Vec<Value>)> {
        let reads = Vec::from_iter(range.slots().iter().copied());
        let (mut ranges, mut all) = (HashMap::default(), IndexSet::new());
        let mut room = MAX_VALUES;
        for slots in earlier.combinations(&reads) {
            let values = match range.eval_list(&slots) {
                Err(error @ (EvalError::Type(_) | EvalError::TooLong))
                    if when.as_ref().is_none_or(|when| holds(when, &slots)) =>
                {
                    return Err(node.mistake(error.to_string()));
                }
                // As with a constraint, where there is no value there is no configuration.
                values => values.unwrap_or_default(),
            };
            room = room.checked_sub(1 + values.len()).ok_or_else(|| {
                node.mistake(format!("a range is limited to {MAX_VALUES} values, over all combinations of what it reads"))
                    .help("give the parameter a plain list, and narrow it in [constraints]")
            })?;
            all.extend(values.iter().copied());
            ranges.insert(select(&reads, &slots), IndexSet::from_iter(values));
        }
        let Some(first) = all.first().copied() else {
            return Err(node.mistake("this list is always empty, and so is the space"));
        };
        all.extend(otherwise);
        let condition = when.map(|when| (when, [otherwise.unwrap_or(first)].into()));
        let dependent = Dependent {
            reads,
            ranges,
            condition,
        };
        Ok((dependent, Vec::from_iter(all)))
    }

    /// In the order of the spec.
    pub fn values(&self, slots: &[Value]) -> Option<&IndexSet<Value>> {
        match &self.condition {
            Some((when, otherwise)) if !holds(when, slots) => Some(otherwise),
            _ => self.ranges.get(&select(&self.reads, slots)),
        }
    }

    /// `own` is the parameter's slot.
    pub fn constraint(self: Arc<Self>, name: &str, own: usize) -> Constraint {
        let mut reads = BTreeSet::from_iter(self.reads.iter().copied().chain([own]));
        reads.extend(self.condition.iter().flat_map(|(when, _)| when.slots()));
        Constraint::new(&format!("values of {name}"), reads, move |slots| {
            (self.values(slots)).is_some_and(|values| values.contains(&slots[own]))
        })
    }
}

fn holds(condition: &Expr, slots: &[Value]) -> bool {
    condition.eval(slots).is_ok_and(is_true)
}

fn select(reads: &[usize], slots: &[Value]) -> Vec<Value> {
    reads.iter().map(|slot| slots[*slot]).collect()
}

impl Earlier<'_> {
    /// The values of all slots, once for each combination of those that are read.
    fn combinations(&self, reads: &[usize]) -> impl Iterator<Item = Vec<Value>> {
        let inputs = self.datasets[0].len();
        let (of_inputs, of_parameters) = reads.split_at(reads.partition_point(|s| *s < inputs));
        let list = move |slot: &usize| &self.parameters[slot - inputs].values;
        let count =
            (of_parameters.iter().map(|slot| list(slot).len())).fold(1, usize::saturating_mul);
        let starts = self.datasets.iter().map(|dataset| {
            let firsts = self.parameters.iter().map(|parameter| parameter.values[0]);
            Vec::from_iter(dataset.iter().map(|(_, value)| *value).chain(firsts))
        });
        let mut seen = IndexSet::new();
        let starts = starts.filter(move |slots| seen.insert(select(of_inputs, slots)));
        starts.flat_map(move |start| {
            (0..count).map(move |mut rank| {
                let mut slots = start.clone();
                for slot in of_parameters.iter().rev() {
                    slots[*slot] = list(slot)[rank % list(slot).len()];
                    rank /= list(slot).len();
                }
                slots
            })
        })
    }
}

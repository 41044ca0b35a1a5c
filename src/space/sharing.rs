//! Datasets on which the constraints agree have one space between them. Thousands of shapes
//! seldom differ in more than which tiles divide them.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Constraint, Parameter, Space};
use crate::value::{Named, Value};

/// A constraint with more answers than this is taken to differ wherever its inputs do.
const COMPARED_ANSWERS: usize = 1_024;

impl Space {
    /// One for each dataset.
    pub fn for_each(
        datasets: &[&Named],
        parameters: &[Parameter],
        constraints: &[Constraint],
    ) -> Vec<Arc<Space>> {
        let inputs = |dataset: &Named| Vec::from_iter(dataset.iter().map(|(_, value)| *value));
        let datasets = Vec::from_iter(datasets.iter().copied().map(inputs));
        let classes = (constraints.iter()).filter_map(|c| c.classes(&datasets, parameters));
        let classes = Vec::from_iter(classes);
        let (parameters, mut built) = (Arc::<[_]>::from(parameters), HashMap::default());
        let space_for = |(at, input)| {
            let build = || Arc::new(Space::new(input, parameters.clone(), constraints.to_vec()));
            let key = Vec::from_iter(classes.iter().map(|class| class[at]));
            built.entry(key).or_insert_with(build).clone()
        };
        datasets.into_iter().enumerate().map(space_for).collect()
    }
}

impl Constraint {
    /// A number for each dataset, the same where the answers are. `None` when it reads no input.
    fn classes(&self, datasets: &[Vec<Value>], parameters: &[Parameter]) -> Option<Vec<usize>> {
        let inputs = datasets.first()?.len();
        self.slots.range(..inputs).next()?;
        let (mut tables, mut known) = (IndexSet::new(), HashMap::default());
        let class = |input: &Vec<Value>| {
            let read = Vec::from_iter(self.slots.range(..inputs).map(|slot| input[*slot]));
            let fresh = known.len();
            *known.entry(read).or_insert_with(|| {
                let all = combinations(input, parameters, &self.slots);
                match all.len() {
                    ..=COMPARED_ANSWERS => {
                        let answers = Vec::from_iter(all.map(|values| self.holds(&values)));
                        tables.insert_full(answers).0
                    }
                    _ => fresh,
                }
            })
        };
        Some(datasets.iter().map(class).collect())
    }
}

/// The values of all slots, once for each combination of the parameters among `slots`.
pub fn combinations<'a>(
    input: &[Value],
    parameters: &'a [Parameter],
    slots: &BTreeSet<usize>,
) -> impl ExactSizeIterator<Item = Vec<Value>> + use<'a> {
    let list = |slot: &usize| (*slot, &parameters[slot - input.len()].values);
    let lists = Vec::from_iter(slots.range(input.len()..).map(list));
    let count = (lists.iter().map(|(_, list)| list.len())).fold(1, usize::saturating_mul);
    let firsts = parameters.iter().map(|parameter| parameter.values[0]);
    let start = Vec::from_iter(input.iter().copied().chain(firsts));
    (0..count).map(move |mut rank| {
        let mut slots = start.clone();
        for (slot, list) in lists.iter().rev() {
            slots[*slot] = list[rank % list.len()];
            rank /= list.len();
        }
        slots
    })
}

//! One workload as a table: a column for each parameter, and a row for each configuration.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::Workload;
use crate::store::Record;
use crate::value::{Name, Named, Value, lookup};

pub struct Measured<'a> {
    /// Each parameter's values, as they first appear. The flags are one where they vary.
    pub parameters: IndexMap<Name, IndexSet<Value>>,
    pub records: Vec<&'a Record>,
}

impl<'a> Measured<'a> {
    /// The newest record says what the parameters are. Records that lack one are left out.
    pub fn of(workload: &Workload<'a>) -> Self {
        let records = || workload.reactions.iter().map(|reaction| reaction.record);
        let mut parameters = IndexMap::new();
        if let Some(newest) = records().max_by_key(|record| record.at) {
            let flags_matter = newest.dimensions.params.is_empty()
                || records().any(|record| record.flags != newest.flags);
            let names = newest
                .choices()
                .into_iter()
                .skip(usize::from(!flags_matter));
            parameters.extend(names.map(|(name, _)| (name, IndexSet::new())));
        }
        let mut measured = Measured {
            parameters,
            records: Vec::new(),
        };
        for record in records() {
            let Some(choices) = measured.choices(record) else {
                continue;
            };
            for (values, (_, value)) in measured.parameters.values_mut().zip(choices) {
                values.insert(value);
            }
            measured.records.push(record);
        }
        measured
    }

    /// Each record, after its value of each parameter.
    pub fn rows(&self) -> impl Iterator<Item = (Named, &'a Record)> {
        (self.records.iter()).filter_map(|record| Some((self.choices(record)?, *record)))
    }

    fn choices(&self, record: &Record) -> Option<Named> {
        let all = record.choices();
        let skipped = all.len().saturating_sub(self.parameters.len());
        let names = self.parameters.keys().enumerate();
        names
            .map(|(at, name)| Some((*name, lookup(&all, *name, skipped + at)?)))
            .collect()
    }
}

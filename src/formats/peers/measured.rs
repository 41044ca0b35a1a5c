//! One workload as a table: a column for each parameter, and a row for each configuration.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::Workload;
use crate::store::Record;
use crate::value::{Name, Named, Value};

pub struct Measured<'a> {
    /// Each parameter's values, as they first appear. The flags are one where they vary.
    pub parameters: IndexMap<Name, IndexSet<Value>>,
    pub rows: Vec<(Named, &'a Record)>,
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
        let row = |record: &'a Record| {
            let choices = record.choices();
            let choice = |name: &Name| choices.iter().rfind(|(known, _)| known == name).copied();
            Some((
                parameters.keys().map(choice).collect::<Option<_>>()?,
                record,
            ))
        };
        let rows: Vec<(Named, &Record)> = records().filter_map(row).collect();
        for (choices, _) in &rows {
            for (values, (_, value)) in parameters.values_mut().zip(choices) {
                values.insert(*value);
            }
        }
        Measured { parameters, rows }
    }
}

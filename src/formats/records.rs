//! Records as one typed table: a row per record, a column per key.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::analysis::{Field, Kind, Rows, Table};
use crate::store::Record;
use crate::value::{Name, Value, lookup};

pub fn record_table<'a>(records: &'a [Record]) -> Table<'a> {
    let table = Rows::new("records", records.iter().collect())
        .column("format", |r: &&Record| r.format)
        .column("id", |r| r.id.as_str())
        .column("run", |r| r.run)
        .column("at", |r| r.at)
        .column("experiment", |r| r.experiment)
        .column("program", |r| r.program)
        .column("command", |r| r.command)
        .column("dataset", |r| r.dataset)
        .column("compiler", |r| r.compiler)
        .column("cpu", |r| r.cpu)
        .column("platform", |r| r.platform)
        .column("device", |r| r.device)
        .column("fingerprint", |r| r.fingerprint)
        .column("generation", |r| r.generation)
        .column("flags", |r| r.flags);
    let table = values(table, records, "param.", |r| &r.dimensions.params);
    let table = values(table, records, "", |r| &r.dimensions.details);
    let mut table = values(table, records, "input.", |r| &r.dimensions.inputs)
        .column("baseline", |r| r.baseline)
        .column("trained_on", |r| r.trained_on)
        .column("phase", |r| r.phase.to_string())
        .column("status", |r| r.status.to_string())
        .column("message", |r| r.message)
        .column("times_s", |r| r.times_s.as_slice())
        .column("time_s", |r| r.time_s);
    let metrics = records.iter().flat_map(|r| &r.dimensions.metrics);
    for name in (metrics.map(|(name, _)| *name)).collect::<IndexSet<Name, RandomState>>() {
        let metric = move |r: &&Record| lookup(&r.dimensions.metrics, name, 0);
        table = table.column(format!("metric.{name}"), metric);
    }
    table
        .column("statistic", |r| r.statistic.to_string())
        .column("objective", |r| r.objective.map(String::from))
        .column("objective_samples", |r| &r.objective_samples[..])
        .column("resolution_s", |r| r.resolution_s)
        .column("check", |r| r.check)
        .column("build_s", |r| r.build_s)
        .column("binary_bytes", |r| r.binary_bytes)
        .column("binary_hash", |r| r.binary_hash)
        .column("same_as", |r| r.same_as)
        .column("confirmation", |r| r.confirmation)
        .column("confirmation_size", |r| r.confirmation_size)
        .column("governor", |r| r.governor)
        .column("load", |r| r.load)
        .column("replay", |r| r.replay)
        .done()
}

/// Adds a column for each name, of the narrowest type that holds all its values.
fn values<'a>(
    mut table: Rows<'a, &'a Record>,
    records: &[Record],
    prefix: &str,
    of: fn(&Record) -> &[(Name, Value)],
) -> Rows<'a, &'a Record> {
    let mut kinds: IndexMap<Name, Kind, RandomState> = IndexMap::default();
    for (name, value) in records.iter().flat_map(of) {
        let kind = match value {
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::Float(_) => Kind::Float,
            Value::Text(_) => Kind::Text,
        };
        let widest = kinds.entry(*name).or_insert(kind);
        *widest = kind.max(*widest);
    }
    for (at, (name, kind)) in kinds.into_iter().enumerate() {
        table = table.column_of(format!("{prefix}{name}"), kind, move |record| {
            let field = lookup(of(record), name, at).and_then(|value| match (kind, value) {
                (Kind::Bool, Value::Bool(flag)) => Some(Field::Bool(flag)),
                (Kind::Int, _) => value.as_i64().map(Field::Int),
                (Kind::Float, _) => value.as_f64().map(Field::Float),
                (_, Value::Text(text)) => Some(Field::Text(text.as_str().into())),
                _ => Some(Field::Text(value.to_string().into())),
            });
            field.unwrap_or(Field::Null)
        });
    }
    table
}

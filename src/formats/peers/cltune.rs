//! Reads CLTune's JSON, and CLBlast's tuner output, which adds to it. Times are in milliseconds.

use serde_json::Value as Json;

use super::document::{Object, Problem};
use super::{name, parameter};
use crate::formats::text::number;
use crate::store::Record;
use crate::value::{Named, label};

/// What tells these files from T4, whose list has the same name.
pub(super) const MARK: &str = "device_core_clock";

pub(super) fn reader(
    header: &Object,
    mut stamp: Record,
) -> impl Fn(Object) -> Result<Record, Problem> + use<> {
    let argument =
        |(key, json): (&String, &Json)| Some((key.strip_prefix("arg_")?.into(), parameter(json)));
    let inputs = Named::from_iter(header.iter().filter_map(argument));
    stamp.dataset = label(&inputs).into();
    stamp.dimensions.inputs = inputs.into();
    stamp.device = header.get("device").and_then(name);
    stamp.command = header.get("precision").and_then(name).unwrap_or_default();
    move |entry: Object| {
        let missing = |key: &str| Problem::Missing(key.to_owned());
        let parameters = entry.get("parameters").and_then(Json::as_object);
        let parameters = parameters.ok_or_else(|| missing("parameters"))?.iter();
        let mut record = stamp.clone();
        record.program = entry
            .get("kernel")
            .and_then(name)
            .ok_or_else(|| missing("kernel"))?;
        record.dimensions.params = parameters
            .map(|(name, json)| (name.as_str().into(), parameter(json)))
            .collect();
        let seconds = entry.get("time").and_then(number).map(|ms| ms * 1e-3);
        Ok(record.with_times(seconds, Vec::new()))
    }
}

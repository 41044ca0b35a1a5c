//! Reads CLTune's JSON, and CLBlast's tuner output, which adds to it. Times are in milliseconds.

use serde_json::Value as Json;

use super::document::{Object, Problem};
use super::{name, parameter};
use crate::formats::text::number;
use crate::store::Record;
use crate::value::{Name, Named, label};

/// What tells these files from T4, whose list has the same name.
pub(super) const MARK: &str = "device_core_clock";

/// Their keys, and ours.
const DETAILS: [(&str, &str); 7] = [
    ("kernel_family", "kernel.family"),
    ("platform_version", "device.driver"),
    ("device_vendor", "device.vendor"),
    ("device_type", "device.type"),
    (MARK, "device.clock_mhz"),
    ("device_compute_units", "device.compute_units"),
    ("clblast_device_architecture", "device.architecture"),
];

/// The `arg_*` keys. Without any, what CLTune's caller has put before the device.
fn inputs(header: &Object) -> Named {
    let input = |name: &str, json| (name.into(), parameter(json));
    let arguments = header
        .iter()
        .filter_map(|(key, json)| Some(input(key.strip_prefix("arg_")?, json)));
    let arguments = Named::from_iter(arguments);
    if !arguments.is_empty() || header.contains_key("kernel_family") {
        return arguments;
    }
    let is_own = |key: &str| {
        !["device", "platform_", "precision", "sample"]
            .iter()
            .any(|it| key.starts_with(it))
    };
    (header
        .iter()
        .filter(|(key, _)| is_own(key))
        .map(|(key, json)| input(key, json)))
    .collect()
}

pub(super) fn reader(
    header: &Object,
    mut stamp: Record,
) -> impl Fn(Object) -> Result<Record, Problem> + use<> {
    let text = |key: &str| header.get(key).and_then(name);
    let inputs = inputs(header);
    stamp.dataset = label(&inputs).into();
    stamp.dimensions.inputs = inputs.into();
    // A driver may give only the chip's name. CLBlast has the card's, cut to 50 characters.
    let (chip, card) = (text("device"), text("clblast_device_name"));
    stamp.device = card
        .filter(|card| !chip.is_some_and(|chip| chip.starts_with(card.as_str())))
        .or(chip);
    let details = DETAILS.iter().filter_map(|(theirs, ours)| {
        Some((
            Name::from(ours),
            parameter(header.get(*theirs).filter(|it| **it != "")?),
        ))
    });
    stamp.dimensions.details = Named::from_iter(details).into();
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

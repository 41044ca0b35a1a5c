//! The keys of a record that have a prefix, such as `param.*`, `input.*` and `metric.*`.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::value::{Name, Named, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dimensions {
    pub params: Named,
    pub inputs: Named,
    pub metrics: Named<f64>,
    /// Under their whole keys: a program's `feature.*`, or a kernel's `kernel.*` and `device.*`.
    pub details: Details,
}

/// A list that thousands of records have in common, kept once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Details(Option<&'static Named>);

impl From<Named> for Details {
    fn from(details: Named) -> Self {
        static KNOWN: LazyLock<Mutex<foldhash::HashSet<&'static Named>>> =
            LazyLock::new(Mutex::default);
        Details((!details.is_empty()).then(|| {
            let mut known = KNOWN.lock();
            let kept = known
                .get(&details)
                .copied()
                .unwrap_or_else(|| Box::leak(Box::new(details)));
            known.insert(kept);
            kept
        }))
    }
}

impl Deref for Details {
    type Target = [(Name, Value)];

    fn deref(&self) -> &Self::Target {
        self.0.map_or(&[], Vec::as_slice)
    }
}

impl Serialize for Dimensions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (prefix, values) in [("param", &self.params), ("input", &self.inputs)] {
            for (name, value) in values {
                map.serialize_entry(&format_args!("{prefix}.{name}"), value)?;
            }
        }
        for (name, value) in &self.metrics {
            map.serialize_entry(&format_args!("metric.{name}"), value)?;
        }
        for (key, value) in self.details.iter() {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Dimensions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Dimensions::default())
    }
}

/// Borrowed from the line, unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Dimensions {
    type Value = Dimensions;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        fn push<T>(values: &mut Named<T>, name: &str, value: Option<T>) {
            // Exact growth: spare capacity adds up over a million records.
            values.reserve_exact(1);
            values.extend(value.map(|value| (Name::from(name), value)));
        }
        let mut details = Named::new();
        while let Some(Key(key)) = map.next_key()? {
            match key.split_once('.') {
                Some(("param", name)) => push(&mut self.params, name, map.next_value()?),
                Some(("input", name)) => push(&mut self.inputs, name, map.next_value()?),
                Some(("metric", name)) => push(&mut self.metrics, name, map.next_value()?),
                Some(("kernel" | "device" | "feature", _)) => details.extend(
                    map.next_value::<Option<Value>>()?
                        .map(|value| (Name::from(&key), value)),
                ),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Dimensions {
            details: details.into(),
            ..self
        })
    }
}

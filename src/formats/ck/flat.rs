//! The few keys that matter among the thousand in a point's flat file.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// The quantities that are kept: those whose key starts with one of these.
const WANTED: [&str; 6] = [
    "##characteristics#",
    "##choices#",
    "##pipeline_state#fail",
    "##features#compiler_version#str#",
    "##features#platform#cpu#name#",
    "##features#platform#platform#name#",
];

/// The quantities whose every repetition is kept too.
const WANTED_IN_FULL: [&str; 2] = [
    "##characteristics#run#execution_time_kernel_0#all",
    "##characteristics#run#output_check_failed#all",
];

/// Values under their keys, without the leading `##` or a final `#min`.
#[derive(Debug, Default)]
pub struct Flat(Vec<(String, Json)>);

impl Flat {
    pub fn get(&self, key: &str) -> Option<&Json> {
        let found = self.0.iter().rfind(|(name, _)| name == key);
        found.map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().map(str::trim)
    }

    /// Some of CK's programs report their numbers as text.
    pub fn number(&self, key: &str) -> Option<f64> {
        let number = self.get(key)?.as_f64();
        (number.or_else(|| self.text(key)?.parse().ok())).filter(|number| number.is_finite())
    }

    pub fn list(&self, key: &str) -> &[Json] {
        let list = self.get(key).and_then(Json::as_array);
        list.map_or(&[], Vec::as_slice)
    }

    /// The values whose key starts with `prefix`, under the rest of their key.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Json)> {
        (self.0.iter()).filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
    }
}

impl<'de> Deserialize<'de> for Flat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Flat::default())
    }
}

impl<'de> Visitor<'de> for Flat {
    type Value = Flat;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a CK point")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Flat, A::Error> {
        while let Some(key) = map.next_key_seed(WantedKey)? {
            match key {
                Some(key) => self.0.push((key, map.next_value()?)),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if self.0.is_empty() {
            return Err(serde::de::Error::custom("none of a CK point's keys"));
        }
        Ok(self)
    }
}

/// Copies a key only when it is wanted.
struct WantedKey;

impl<'de> DeserializeSeed<'de> for WantedKey {
    type Value = Option<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for WantedKey {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let kept = match key.strip_suffix("#min") {
            Some(name) => Some(name).filter(|_| WANTED.iter().any(|start| key.starts_with(start))),
            None => Some(key).filter(|key| WANTED_IN_FULL.contains(key)),
        };
        Ok(kept.map(|name| name.trim_start_matches('#').to_owned()))
    }
}

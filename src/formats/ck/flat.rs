//! The few keys that matter among the thousand in a point's flat file.
//!
//! The file is one object with no object inside. So the wanted keys are found by searching for
//! their ending, and only their values are parsed, which is several times as fast as parsing all.

use memchr::memmem;
use serde_json::Value as Json;

use crate::formats::text::number;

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
    "#execution_time_kernel_0#all\"",
    "#output_check_failed#all\"",
];

/// Python writes these, though JSON has no such numbers.
const NOT_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Values under their keys, without the leading `##` or a final `#min`.
#[derive(Debug, Default)]
pub struct Flat(Vec<(String, Json)>);

impl Flat {
    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let whole = text.trim().starts_with('{') && text.trim().ends_with('}');
        let intact = whole && memchr::memchr(0, text.as_bytes()).is_none();
        match Flat::search(text) {
            Some(flat) if intact && !flat.0.is_empty() => Ok(flat),
            // A full parse can say where the damage is.
            _ => serde_json::from_str(text).and_then(|serde::de::IgnoredAny| {
                Err(serde::de::Error::custom("it has none of a CK point's keys"))
            }),
        }
    }

    /// `None` when a wanted value is no JSON.
    fn search(text: &str) -> Option<Self> {
        let mut flat = Flat::default();
        let ends = |ending: &'static str| {
            memmem::find_iter(text.as_bytes(), ending).map(|found| found + ending.len() - 1)
        };
        let lists = WANTED_IN_FULL
            .iter()
            .filter_map(|ending| ends(ending).next());
        for end in ends("#min\"").chain(lists) {
            let key = &text[memchr::memrchr(b'"', &text.as_bytes()[..end])? + 1..end];
            let Some(value) = text[end + 1..].trim_start().strip_prefix(':') else {
                continue;
            };
            let value = value.trim_start();
            if WANTED.iter().any(|start| key.starts_with(start))
                && !NOT_NUMBERS.iter().any(|word| value.starts_with(word))
            {
                let mut values = serde_json::Deserializer::from_str(value).into_iter();
                let name = key.strip_suffix("#min").unwrap_or(key);
                flat.0.push((name[2..].to_owned(), values.next()?.ok()?));
            }
        }
        Some(flat)
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        let found = self.0.iter().rfind(|(name, _)| name == key);
        found.map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().map(str::trim)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        number(self.get(key)?)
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

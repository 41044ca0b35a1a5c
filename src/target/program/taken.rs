//! The parts of a run's outputs that are measurements, or are ignored. They differ from run to run,
//! so the check compares the rest.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use regex::bytes::Regex;
use serde_json::Value as Json;
use serde_json_path::JsonPath;

/// By file, with `None` for stdout.
#[derive(Default)]
pub struct Taken(HashMap<Option<PathBuf>, Parts>);

#[derive(Default)]
pub struct Parts {
    matched: Vec<Range<usize>>,
    /// The output as JSON, with null for each field that has been read.
    blanked: Option<Json>,
}

impl Taken {
    pub fn of(&mut self, file: Option<PathBuf>) -> &mut Parts {
        self.0.entry(file).or_default()
    }
}

impl Parts {
    pub fn add_matches(&mut self, regex: &Regex, text: &[u8]) {
        (self.matched).extend(regex.find_iter(text).map(|found| found.range()));
    }

    /// `documents` is an array.
    pub fn add_fields(&mut self, path: &JsonPath, documents: &Json) {
        let blanked = self.blanked.get_or_insert_with(|| documents.clone());
        for (index, document) in documents.as_array().into_iter().flatten().enumerate() {
            for place in path.query_located(document).locations() {
                blanked[index]
                    .pointer_mut(&place.to_json_pointer())
                    .map(Json::take);
            }
        }
    }

    /// A line is ignored when a pattern matches it with its measurements, or without.
    pub fn rest(&self, text: Vec<u8>, ignore: &[Regex]) -> Vec<u8> {
        let rest = match &self.blanked {
            Some(json) => format!("{json:#}").into_bytes(),
            None if self.matched.is_empty() => text,
            None => without(
                [self.matched.clone(), lines_with(ignore, &text)].concat(),
                text,
            ),
        };
        without(lines_with(ignore, &rest), rest)
    }
}

fn lines_with(patterns: &[Regex], text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    let text = if patterns.is_empty() { &[] } else { text };
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let bare = line.strip_suffix(b"\n").unwrap_or(line);
        if patterns.iter().any(|pattern| pattern.is_match(bare)) {
            found.push(start..start + line.len());
        }
        start += line.len();
    }
    found
}

/// The parts may overlap.
fn without(mut parts: Vec<Range<usize>>, text: Vec<u8>) -> Vec<u8> {
    if parts.is_empty() {
        return text;
    }
    parts.sort_by_key(|part| part.start);
    let (mut rest, mut copied) = (Vec::new(), 0);
    for part in parts {
        rest.extend(text.get(copied..part.start).unwrap_or_default());
        copied = copied.max(part.end);
    }
    rest.extend(text.get(copied..).unwrap_or_default());
    rest
}

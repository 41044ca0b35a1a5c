//! Where a time or a metric is to be found in a program's output.

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json_path::JsonPath;

use super::node::{Node, Parsed};
use super::{Mistake, Template};
use crate::space::expr::Scope;

#[derive(Debug)]
pub struct Reading {
    pub locator: Locator,
    /// Read this file instead of the program's output.
    pub file: Option<Template>,
    /// Seconds per unit, where the spec names a unit.
    pub unit: Option<f64>,
    pub combine: Option<Combine>,
}

#[derive(Debug)]
pub enum Locator {
    Regex(Regex),
    Json(JsonPath),
}

/// How several matches become one number.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    First,
    Last,
    Sum,
    Min,
    Max,
    Mean,
    Median,
}

/// The length of a unit of time, in seconds.
pub fn seconds_per(unit: &str) -> Option<f64> {
    let unit = unit.to_lowercase();
    let singular = unit
        .strip_suffix('s')
        .filter(|stem| stem.len() > 2)
        .unwrap_or(&unit);
    match singular {
        "ns" | "nsec" | "nanosecond" => Some(1e-9),
        "us" | "µs" | "μs" | "usec" | "microsecond" => Some(1e-6),
        "ms" | "msec" | "millisecond" => Some(1e-3),
        "s" | "sec" | "second" => Some(1.0),
        "minute" => Some(60.0),
        _ => None,
    }
}

impl Reading {
    /// A regular expression by itself, or a table.
    pub(super) fn read_time(node: Node, scope: &Scope) -> Parsed<Self> {
        if node.is_table() {
            return Reading::read_table(node, scope, &["regex", "json", "file", "combine", "unit"]);
        }
        Ok(Reading {
            locator: regex(node)?,
            file: None,
            unit: None,
            combine: None,
        })
    }

    pub(super) fn read_metric(node: Node, scope: &Scope) -> Parsed<Self> {
        Reading::read_table(node, scope, &["regex", "json", "file", "combine"])
    }

    fn read_table(node: Node, scope: &Scope, keys: &[&str]) -> Parsed<Self> {
        let table = node.table(keys)?;
        let locator = match (table.get("regex"), table.get("json")) {
            (Some(node), None) => regex(node)?,
            (None, Some(node)) => json(node)?,
            _ => return Err(Mistake::new(table.span, "give either `regex` or `json`")),
        };
        let unit = |node: Node| {
            seconds_per(node.text()?).ok_or_else(|| {
                node.mistake("unknown unit")
                    .help("choose from: s, ms, us, ns")
            })
        };
        Ok(Reading {
            locator,
            file: table.optional("file", |node| Template::read(node, scope))?,
            unit: table.optional("unit", unit)?,
            combine: table.optional("combine", Node::choice)?,
        })
    }
}

fn regex(node: Node) -> Parsed<Locator> {
    let regex = node.regex()?;
    if regex.captures_len() == 1 {
        return Err(node
            .mistake("the pattern captures nothing")
            .help(r"put brackets around the number, as in 'took (\S+) s'"));
    }
    Ok(Locator::Regex(regex))
}

fn json(node: Node) -> Parsed<Locator> {
    let text = node.text()?;
    // The path parser recurses on brackets and negations.
    if text.matches(['[', '(', '!']).count() > 16 {
        return Err(node.mistake("a JSON path is limited to 16 brackets"));
    }
    let rooted = match text.chars().next() {
        Some('$') => text.to_owned(),
        Some('[') => format!("${text}"),
        _ => format!("$.{text}"),
    };
    JsonPath::parse(&rooted)
        .map(Locator::Json)
        .map_err(|error| {
            node.mistake(format!("this is not a JSON path: {error}"))
                .help("write it like `benchmarks[0].real_time`")
        })
}

//! How a program's output is compared with the baseline's.

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::Template;
use super::node::{Node, Parsed, Table};
use crate::space::expr::Scope;

#[derive(Debug)]
pub struct Check {
    pub stdout: bool,
    pub files: Vec<Template>,
    /// Without one, outputs must be equal byte for byte.
    pub tolerance: Option<Tolerance>,
    /// Lines that match are left out of the comparison.
    pub ignore: Vec<Regex>,
    pub command: Option<Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    pub const EXACT: Self = Tolerance {
        absolute: 0.0,
        relative: 0.0,
    };

    /// One number sets both parts.
    pub(super) fn read(node: Node) -> Parsed<Self> {
        if !node.is_table() {
            return Ok(Tolerance {
                absolute: node.magnitude()?,
                relative: node.magnitude()?,
            });
        }
        let table = node.table(&["absolute", "relative"])?;
        let part = |key| Ok(table.optional(key, Node::magnitude)?.unwrap_or(0.0));
        Ok(Tolerance {
            absolute: part("absolute")?,
            relative: part("relative")?,
        })
    }

    /// NaN and the infinities match only themselves.
    pub fn accepts(self, found: f64, expected: f64) -> bool {
        if found.is_finite() && expected.is_finite() {
            (found - expected).abs() <= self.absolute + self.relative * expected.abs()
        } else {
            found == expected || (found.is_nan() && expected.is_nan())
        }
    }
}

impl Check {
    pub(super) fn read(table: &Table, scope: &Scope) -> Parsed<Self> {
        #[derive(Deserialize, PartialEq)]
        #[serde(rename_all = "snake_case")]
        enum Stream {
            Stdout,
            None,
        }

        let command = table.optional("check_command", |node| Template::read(node, scope))?;
        let stream: Option<Stream> = table.optional("check", Node::choice)?;
        Ok(Check {
            stdout: stream.map_or(command.is_none(), |stream| stream == Stream::Stdout),
            files: table.each("outputs", |node| Template::read(node, scope))?,
            tolerance: table.optional("tolerance", Tolerance::read)?,
            ignore: table.each("ignore", Node::regex)?,
            command,
        })
    }
}

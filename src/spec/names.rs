//! The names that a spec may give.

use super::node::{Entry, Parsed};
use super::{Builtin, Mistake};
use crate::space::expr::Scope;
use crate::value::Name;

/// Words that mean something else in an expression.
const KEYWORDS: [&str; 12] = [
    "time", "if", "else", "for", "in", "not", "and", "or", "True", "False", "true", "false",
];

pub fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A name becomes a macro and an environment variable, so it must suit both.
pub fn new_name((name, span, _): &Entry, scope: &Scope) -> Parsed<Name> {
    let problem = if !is_identifier(name) {
        "is not a name: use letters, digits and `_`"
    } else if KEYWORDS.contains(name) || Builtin::ALL.iter().any(|(builtin, _)| builtin == name) {
        "is reserved: choose another name"
    } else if scope.get(name).is_some() {
        "is defined twice"
    } else {
        return Ok(Name::from(name));
    };
    Err(Mistake::new(span.clone(), format!("`{name}` {problem}")))
}

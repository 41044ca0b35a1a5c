//! Typed access to parsed TOML that remembers where each value stands.

use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::de::DeserializeOwned;
use serde::de::value::{Error as ChoiceError, StrDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::budget::FOREVER;
use super::{Mistake, Span};
use crate::space::expr::{Expr, Scope};
use crate::spelling;
use crate::value::Value;

pub const MAX_KEYS: usize = 1_000;

pub type Parsed<T> = Result<T, Mistake>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    value: &'a Spanned<DeValue<'a>>,
    source: &'a str,
}

/// A key, where it stands, and its value.
pub type Entry<'a> = (&'a str, Span, Node<'a>);

pub struct Table<'a> {
    pub entries: Vec<Entry<'a>>,
    pub span: Span,
}

pub fn document(source: &str) -> Parsed<Spanned<DeValue<'_>>> {
    let table = DeTable::parse(source).map_err(|error| {
        let mistake = Mistake::new(error.span().unwrap_or(0..0), error.message());
        let (before, after) = source.split_at(source.floor_char_boundary(mistake.span.start));
        let line = [before.rsplit('\n').next(), after.split('\n').next()];
        let has = |marks: &[char]| line.iter().flatten().any(|part| part.contains(marks));
        if has(&['“', '”', '‘', '’', '\u{a0}']) {
            mistake
                .help("this line has curly quotes or a no-break space; retype them as plain ones")
        } else if before.ends_with('\\') {
            mistake.help(r"a backslash stays as it is in single quotes: 'took (\S+) s'")
        } else {
            mistake
        }
    })?;
    Ok(Spanned::new(0..0, DeValue::Table(table.into_inner())))
}

impl<'a> Node<'a> {
    pub fn new(value: &'a Spanned<DeValue<'a>>, source: &'a str) -> Self {
        Node { value, source }
    }

    pub fn span(self) -> Span {
        self.value.span()
    }

    /// Where a part of a string stands; the whole string, if escapes have moved it.
    pub fn span_within(self, part: Span) -> Span {
        let start = self
            .as_text()
            .and_then(|text| self.source[self.span()].find(text));
        start.map_or(self.span(), |start| {
            let start = self.span().start + start;
            start + part.start..start + part.end
        })
    }

    pub fn mistake(self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.span(), message)
    }

    fn mismatch(self, wanted: &str) -> Mistake {
        self.mistake(format!(
            "expected {wanted}, found this {}",
            self.value.get_ref().type_str()
        ))
    }

    pub fn as_text(self) -> Option<&'a str> {
        self.value.get_ref().as_str()
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn is_array(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn text(self) -> Parsed<&'a str> {
        match self.as_text() {
            Some(text) if text.contains('\0') => {
                Err(self.mistake("text cannot hold a NUL character"))
            }
            Some(text) => Ok(text),
            None => Err(self.mismatch("text in quotes")),
        }
    }

    pub fn boolean(self) -> Parsed<bool> {
        self.value
            .get_ref()
            .as_bool()
            .ok_or_else(|| self.mismatch("`true` or `false`"))
    }

    pub fn value(self) -> Parsed<Value> {
        let number = match self.value.get_ref() {
            DeValue::String(_) => return Ok(self.text()?.into()),
            DeValue::Boolean(flag) => return Ok(Value::Bool(*flag)),
            DeValue::Integer(int) => i64::from_str_radix(int.as_str(), int.radix())
                .ok()
                .map(Value::Int),
            DeValue::Float(float) => float
                .as_str()
                .parse()
                .ok()
                .filter(|x: &f64| x.is_finite())
                .map(Value::Float),
            _ => return Err(self.mismatch("a number, text or a boolean")),
        };
        number.ok_or_else(|| self.mistake("this number is out of range"))
    }

    /// A number from zero up.
    pub fn magnitude(self) -> Parsed<f64> {
        (self.value()?.as_f64())
            .filter(|x| *x >= 0.0 && self.boolean().is_err())
            .ok_or_else(|| self.mistake("expected a number from 0 up"))
    }

    /// Text such as `"1.5s"`, or a number of seconds.
    pub fn duration(self) -> Parsed<Duration> {
        let duration = match self.as_text() {
            Some(text) => humantime::parse_duration(text).ok(),
            None => Duration::try_from_secs_f64(self.magnitude()?).ok(),
        };
        let positive = duration.filter(|duration| !duration.is_zero());
        positive.map(|time| time.min(FOREVER)).ok_or_else(|| {
            self.mistake("expected a duration")
                .help(r#"write it like "500ms", "10s" or "2m""#)
        })
    }

    /// A variant of an enum, by its name.
    pub fn choice<T: DeserializeOwned>(self) -> Parsed<T> {
        T::deserialize(StrDeserializer::<ChoiceError>::new(
            &self.text()?.to_lowercase(),
        ))
        .map_err(|error| self.mistake(error.to_string().replace("variant", "choice")))
    }

    pub fn regex(self) -> Parsed<Regex> {
        RegexBuilder::new(self.text()?)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| self.mistake(format!("this is not a regular expression\n{error}")))
    }

    /// An expression in a string, or a bare constant.
    pub fn expr(self, scope: &Scope) -> Parsed<Expr> {
        let Some(text) = self.as_text() else {
            return Ok(Expr::constant(self.value()?));
        };
        Expr::parse(text, scope)
            .map_err(|error| Mistake::of_syntax(self.span_within(error.span.clone()), error))
    }

    /// The value with nothing of how it was typed: no spacing, quoting or order of keys.
    pub fn canonical(self) -> String {
        if let Ok(table) = self.open_table() {
            let entries = table
                .entries
                .iter()
                .map(|(key, _, node)| (key, node.canonical()));
            format!(
                "{:?}",
                entries.collect::<std::collections::BTreeMap<_, _>>()
            )
        } else if self.is_array() {
            format!(
                "{:?}",
                self.items()
                    .into_iter()
                    .map(Node::canonical)
                    .collect::<Vec<_>>()
            )
        } else {
            self.value()
                .map(|value| value.to_string())
                .unwrap_or_default()
        }
    }

    /// The items of an array. Anything else is an array of one.
    pub fn items(self) -> Vec<Node<'a>> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Node { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// A table whose keys the user names.
    pub fn open_table(self) -> Parsed<Table<'a>> {
        let table = self
            .value
            .get_ref()
            .as_table()
            .ok_or_else(|| self.mismatch("a table"))?;
        if table.len() > MAX_KEYS {
            return Err(self.mistake(format!("a table is limited to {MAX_KEYS} keys")));
        }
        let entries = table
            .iter()
            .map(|(key, value)| (key.get_ref().as_ref(), key.span(), Node { value, ..self }));
        let mut entries: Vec<Entry> = entries.collect();
        entries.sort_by_key(|(_, span, _)| span.start);
        Ok(Table {
            entries,
            span: self.span(),
        })
    }

    /// A table that may have these keys and no others.
    pub fn table(self, keys: &[&str]) -> Parsed<Table<'a>> {
        let table = self.open_table()?;
        match table.entries.iter().find(|(key, ..)| !keys.contains(key)) {
            Some((key, span, _)) => Err(Mistake::new(span.clone(), format!("unknown key `{key}`"))
                .help(spelling::advice(key, keys.iter().copied()))),
            None => Ok(table),
        }
    }
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries
            .iter()
            .find(|(name, ..)| *name == key)
            .map(|(.., node)| *node)
    }

    pub fn required(&self, key: &str) -> Parsed<Node<'a>> {
        self.get(key)
            .ok_or_else(|| Mistake::new(self.span.clone(), format!("the key `{key}` is missing")))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The items under a key; none when it is absent.
    pub fn each<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.get(key)
            .map(Node::items)
            .unwrap_or_default()
            .into_iter()
            .map(read)
            .collect()
    }

    /// The entries of the open table under a key; none when it is absent.
    pub fn section(&self, key: &str) -> Parsed<Vec<Entry<'a>>> {
        Ok(self
            .optional(key, Node::open_table)?
            .map(|table| table.entries)
            .unwrap_or_default())
    }
}

//! The value of a parameter or an input.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use ustr::Ustr;

/// Interned text: a million records share one copy of their compiler's name.
pub type Name = Ustr;

/// Values under their names, in the order of the spec.
pub type Named<T = Value> = Vec<(Name, T)>;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Name),
}

impl Value {
    /// The value as a number. As in Python, a boolean is 0 or 1.
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Value::Bool(flag) => Some(f64::from(flag)),
            Value::Int(int) => Some(int as f64),
            Value::Float(float) => Some(float),
            Value::Text(_) => None,
        }
    }

    /// The value as a whole number, if it is one: `8 / 2` is as good a size as `8 // 2`.
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Value::Bool(flag) => Some(i64::from(flag)),
            Value::Int(int) => Some(int),
            Value::Float(float) if float.fract() == 0.0 && float.abs() < 2f64.powi(63) => {
                Some(float as i64)
            }
            _ => None,
        }
    }

    /// Numbers by size, then texts.
    pub fn in_order(&self, other: &Value) -> Ordering {
        let size = |value: &Value| value.as_f64().unwrap_or(f64::INFINITY);
        (size(self).total_cmp(&size(other))).then_with(|| self.to_string().cmp(&other.to_string()))
    }

    /// What equality goes by. `1` and `1.0` differ, because they give different source code.
    fn identity(self) -> (u8, u64, Option<Name>) {
        match self {
            Value::Bool(flag) => (0, u64::from(flag), None),
            Value::Int(int) => (1, int as u64, None),
            Value::Float(float) => (2, float.to_bits(), None),
            Value::Text(text) => (3, 0, Some(text)),
        }
    }
}

/// Lists of one kind mostly agree in their order, so a good `guess` of the position saves the search.
pub fn lookup<T: Copy>(values: &[(Name, T)], name: Name, guess: usize) -> Option<T> {
    let mut candidates = values.get(guess).into_iter().chain(values);
    candidates
        .find(|(own, _)| *own == name)
        .map(|(_, value)| *value)
}

/// `A=1 B=2`.
pub fn label(values: &[(Name, Value)]) -> String {
    let mut text = String::with_capacity(12 * values.len());
    for (name, value) in values {
        text.extend([if text.is_empty() { "" } else { " " }, name, "="]);
        match value {
            // A million rows are worth sparing the formatting machinery.
            Value::Int(int) => text += itoa::Buffer::new().format(*int),
            _ => drop(write!(text, "{value}")),
        }
    }
    text
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.into())
    }
}

/// The form that commands and the C preprocessor get, so a boolean is `1` or `0`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(flag) => write!(f, "{}", u8::from(*flag)),
            Value::Int(int) => f.write_str(itoa::Buffer::new().format(*int)),
            Value::Float(float) => write!(f, "{float:?}"),
            Value::Text(text) => f.write_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a string or a boolean")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Value, E> {
        Ok(Value::Int(int))
    }

    fn visit_u64<E: de::Error>(self, int: u64) -> Result<Value, E> {
        i64::try_from(int).map(Value::Int).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<Value, E> {
        if float.is_finite() {
            Ok(Value::Float(float))
        } else {
            Err(E::custom("a value must be a finite number"))
        }
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }
}

//! The built-in functions.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::arithmetic::{apply, finite, integer, is_true, number, order};
use super::tree::Operator;
use super::{EvalError, MAX_LIST};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub enum Function {
    /// From a real number to another.
    Real(fn(f64) -> f64),
    /// From a real number to an integer.
    Rounding(Rounding),
    Float,
    Abs,
    Pow,
    Str,
    /// The extreme of several values or of a list.
    Extreme(Ordering),
    Sum,
    Len,
    Any,
    All,
    Range,
    List,
}

#[derive(Clone, Copy, Debug)]
pub enum Rounding {
    Up,
    Down,
    TowardZero,
    Nearest,
}

const FUNCTIONS: [(&str, Function); 23] = [
    ("abs", Function::Abs),
    ("all", Function::All),
    ("any", Function::Any),
    ("ceil", Function::Rounding(Rounding::Up)),
    ("cos", Function::Real(f64::cos)),
    ("exp", Function::Real(f64::exp)),
    ("float", Function::Float),
    ("floor", Function::Rounding(Rounding::Down)),
    ("int", Function::Rounding(Rounding::TowardZero)),
    ("len", Function::Len),
    ("list", Function::List),
    ("log", Function::Real(f64::ln)),
    ("log10", Function::Real(f64::log10)),
    ("log2", Function::Real(f64::log2)),
    ("max", Function::Extreme(Ordering::Greater)),
    ("min", Function::Extreme(Ordering::Less)),
    ("pow", Function::Pow),
    ("range", Function::Range),
    ("round", Function::Rounding(Rounding::Nearest)),
    ("sin", Function::Real(f64::sin)),
    ("sqrt", Function::Real(f64::sqrt)),
    ("str", Function::Str),
    ("sum", Function::Sum),
];

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        FUNCTIONS
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, function)| *function)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        FUNCTIONS.iter().map(|(name, _)| *name)
    }

    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Function::Extreme(_) => 1..=usize::MAX,
            Function::Range => 1..=3,
            Function::Pow => 2..=2,
            _ => 1..=1,
        }
    }

    pub fn gives_list(self) -> bool {
        matches!(self, Function::Range | Function::List)
    }

    /// Whether a lone argument is a list, whose items are then the arguments.
    pub fn takes_list(self) -> bool {
        use Function::{All, Any, Extreme, Len, List, Sum};
        matches!(self, Extreme(_) | Sum | Len | Any | All | List)
    }

    pub fn scalar(self, arguments: &[Value]) -> Result<Value, EvalError> {
        let mut each = arguments.iter().copied();
        match (self, arguments) {
            (Function::Real(function), [x]) => finite(function(number(*x)?)),
            (Function::Rounding(_), [Value::Int(int)]) => Ok(Value::Int(*int)),
            (Function::Float, [x]) => finite(number(*x)?),
            (Function::Rounding(way), [x]) => {
                let rounded = Value::Float(match way {
                    Rounding::Up => number(*x)?.ceil(),
                    Rounding::Down => number(*x)?.floor(),
                    Rounding::TowardZero => number(*x)?.trunc(),
                    Rounding::Nearest => number(*x)?.round_ties_even(),
                });
                rounded
                    .as_i64()
                    .map(Value::Int)
                    .ok_or(EvalError::OutOfRange)
            }
            (Function::Abs, [x]) => apply(
                Operator::Multiply,
                *x,
                Value::Int(number(*x)?.signum() as i64),
            ),
            (Function::Pow, [base, power]) => apply(Operator::Power, *base, *power),
            (Function::Str, [x]) => Ok(x.to_string().as_str().into()),
            (Function::Extreme(wanted), [first, ..]) => each.try_fold(*first, |best, x| {
                Ok(if order(x, best)? == wanted { x } else { best })
            }),
            (Function::Extreme(_), []) => Err(EvalError::Index),
            (Function::Sum, _) => {
                each.try_fold(Value::Int(0), |sum, x| apply(Operator::Add, sum, x))
            }
            (Function::Len, _) => Ok(Value::Int(arguments.len() as i64)),
            (Function::Any, _) => Ok(Value::Bool(each.any(is_true))),
            (Function::All, _) => Ok(Value::Bool(each.all(is_true))),
            _ => Err(EvalError::Type("expected one value, found a list")),
        }
    }

    pub fn list(self, arguments: Vec<Value>) -> Result<Vec<Value>, EvalError> {
        if !matches!(self, Function::Range) {
            return Ok(arguments);
        }
        let bounds: Option<Vec<i128>> = arguments
            .into_iter()
            .map(|x| integer(x).map(i128::from))
            .collect();
        let (start, stop, step) = match bounds.as_deref() {
            Some(&[stop]) => (0, stop, 1),
            Some(&[start, stop]) => (start, stop, 1),
            Some(&[start, stop, step]) if step != 0 => (start, stop, step),
            _ => {
                return Err(EvalError::Type(
                    "`range` needs integers, and a step other than 0",
                ));
            }
        };
        let count = (stop - start + step - step.signum()) / step;
        if count > MAX_LIST as i128 {
            return Err(EvalError::TooLong);
        }
        Ok((0..count)
            .map(|i| Value::Int((start + i * step) as i64))
            .collect())
    }
}

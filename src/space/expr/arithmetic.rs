//! Python's operators on single values. Where Python would grow an integer past 64 bits or
//! leave the real numbers, this gives an error.

use std::cmp::Ordering;

use super::EvalError;
use super::tree::Operator;
use crate::value::Value;

pub fn is_true(value: Value) -> bool {
    match value {
        Value::Bool(flag) => flag,
        Value::Int(int) => int != 0,
        Value::Float(float) => float != 0.0,
        Value::Text(text) => !text.is_empty(),
    }
}

/// An integer or a boolean, but not a float that happens to be whole.
pub fn integer(value: Value) -> Option<i64> {
    match value {
        Value::Bool(flag) => Some(flag.into()),
        Value::Int(int) => Some(int),
        _ => None,
    }
}

pub fn number(value: Value) -> Result<f64, EvalError> {
    value
        .as_f64()
        .ok_or(EvalError::Type("expected a number, found text"))
}

pub fn finite(float: f64) -> Result<Value, EvalError> {
    if float.is_finite() {
        Ok(Value::Float(float))
    } else {
        Err(EvalError::OutOfRange)
    }
}

pub fn order(left: Value, right: Value) -> Result<Ordering, EvalError> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Ok(left.cmp(&right)),
        (Value::Text(left), Value::Text(right)) => Ok(left.as_str().cmp(right.as_str())),
        _ => number(left)?
            .partial_cmp(&number(right)?)
            .ok_or(EvalError::OutOfRange),
    }
}

pub fn equal(left: Value, right: Value) -> bool {
    order(left, right) == Ok(Ordering::Equal)
}

pub fn apply(operator: Operator, left: Value, right: Value) -> Result<Value, EvalError> {
    if let (Some(left), Some(right)) = (integer(left), integer(right)) {
        return on_integers(operator, left, right);
    }
    if let (Operator::Add, Value::Text(left), Value::Text(right)) = (operator, left, right) {
        if left.len() + right.len() > super::MAX_LIST {
            return Err(EvalError::OutOfRange);
        }
        return Ok(format!("{left}{right}").as_str().into());
    }
    on_floats(operator, number(left)?, number(right)?)
}

fn on_integers(operator: Operator, left: i64, right: i64) -> Result<Value, EvalError> {
    // Rust rounds a quotient toward zero, and Python down.
    let rounded_up = |rest: i64| rest != 0 && (rest < 0) != (right < 0);
    let result = match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide | Operator::Remainder if right == 0 => {
            return Err(EvalError::DivisionByZero);
        }
        Operator::FloorDivide => left
            .checked_div(right)
            .map(|quotient| quotient - i64::from(rounded_up(left % right))),
        Operator::Remainder => {
            let rest = left.wrapping_rem(right);
            Some(if rounded_up(rest) { rest + right } else { rest })
        }
        Operator::Power if right >= 0 => u32::try_from(right)
            .ok()
            .and_then(|power| left.checked_pow(power)),
        Operator::Power | Operator::Divide => {
            return on_floats(operator, left as f64, right as f64);
        }
        Operator::ShiftLeft | Operator::ShiftRight if right < 0 => None,
        Operator::ShiftLeft => i64::try_from(i128::from(left) << right.min(64)).ok(),
        Operator::ShiftRight => Some(left >> right.min(63)),
        Operator::BitAnd => Some(left & right),
        Operator::BitOr => Some(left | right),
        Operator::BitXor => Some(left ^ right),
    };
    result.map(Value::Int).ok_or(EvalError::OutOfRange)
}

fn on_floats(operator: Operator, left: f64, right: f64) -> Result<Value, EvalError> {
    let remainder = || match left % right {
        rest if rest != 0.0 && (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    finite(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide | Operator::FloorDivide | Operator::Remainder if right == 0.0 => {
            return Err(EvalError::DivisionByZero);
        }
        Operator::Divide => left / right,
        Operator::FloorDivide => ((left - remainder()) / right).round(),
        Operator::Remainder => remainder(),
        Operator::Power => left.powf(right),
        _ => return Err(EvalError::Type("bit operators need integers")),
    })
}

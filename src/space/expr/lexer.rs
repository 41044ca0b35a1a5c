//! Splits an expression into tokens.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::SyntaxError;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Literal(Value),
    Word,
    Symbol,
    End,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)
        0[xX][0-9a-fA-F_]+ | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][+-]?[0-9]+)?
        | [A-Za-z_][A-Za-z0-9_]*(?:\.[a-z][a-z0-9]*)? | '[^']*' | "[^"]*"
        | \*\* | // | << | >> | [<>=!]= | && | \|\| | [^\x20\t\r\n]"#,
    )
    .expect("the pattern is valid")
});

/// The tokens, closed by one of the kind `End`.
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let mut tokens = Vec::new();
    for found in TOKEN.find_iter(text) {
        let kind =
            classify(found.as_str()).map_err(|message| SyntaxError::new(found.range(), message))?;
        tokens.push(Token {
            text: found.as_str(),
            span: found.range(),
            kind,
        });
    }
    tokens.push(Token {
        text: "",
        span: text.len()..text.len(),
        kind: Kind::End,
    });
    Ok(tokens)
}

fn classify(text: &str) -> Result<Kind, &'static str> {
    let value = match text.as_bytes() {
        b"True" | b"true" => Value::Bool(true),
        b"False" | b"false" => Value::Bool(false),
        [b'\'' | b'"'] => return Err("this quote is never closed"),
        [b'\'' | b'"', inner @ .., _] if inner.contains(&b'\\') => {
            return Err("text in an expression cannot hold a backslash");
        }
        [b'\'' | b'"', ..] => text[1..text.len() - 1].into(),
        [b'0'..=b'9', ..] | [b'.', _, ..] => {
            number(&text.replace('_', "")).ok_or("this number is too large")?
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => return Ok(Kind::Word),
        _ => return Ok(Kind::Symbol),
    };
    Ok(Kind::Literal(value))
}

fn number(text: &str) -> Option<Value> {
    if let Some(digits) = text.to_lowercase().strip_prefix("0x") {
        i64::from_str_radix(digits, 16).ok().map(Value::Int)
    } else if text.contains(['.', 'e', 'E']) {
        text.parse()
            .ok()
            .filter(|float: &f64| float.is_finite())
            .map(Value::Float)
    } else {
        text.parse().ok().map(Value::Int)
    }
}

//! The expression language: a subset of Python, with Python's arithmetic. One evaluator serves
//! value lists, constraints, metrics and launch sizes.

mod arithmetic;
mod eval;
pub mod functions;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;
pub mod tree;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::value::{Name, Value};
use eval::Evaluator;
use tree::Node;

pub use arithmetic::{apply, is_true, order};

/// The longest list that an expression may build.
pub const MAX_LIST: usize = 1_000_000;

/// The items and the bytes of text that one evaluation may make, and the parts that its loops may
/// go through.
const MAX_WORK: usize = 100_000_000;

/// A parsed expression, whose names have become slots in a slice of values.
#[derive(Clone, Debug)]
pub struct Expr {
    root: Arc<Node>,
    slots: BTreeSet<usize>,
    /// Nodes and depth once named expressions are written out, to bound the work of evaluating.
    size: usize,
    depth: usize,
    text: Arc<str>,
}

/// The names that an expression may use.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    names: IndexMap<String, Expr>,
    slots: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// Bytes of the expression's text.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
    pub unknown_name: Option<Name>,
}

impl SyntaxError {
    fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        SyntaxError {
            span,
            message: message.into(),
            help: None,
            unknown_name: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    #[error("division by zero")]
    DivisionByZero,
    #[error("the result is too large, or not a real number")]
    OutOfRange,
    #[error("the index is outside the list")]
    Index,
    #[error("lists are limited to {MAX_LIST} items")]
    TooLong,
    #[error("an expression is limited to {MAX_WORK} steps")]
    TooMuchWork,
    #[error("{0}")]
    Type(&'static str),
}

impl EvalError {
    /// Whether the expression is wrong, and does not just lack a value here.
    pub fn is_mistake(&self) -> bool {
        matches!(
            self,
            EvalError::Type(_) | EvalError::TooLong | EvalError::TooMuchWork
        )
    }
}

impl Expr {
    pub fn parse(text: &str, scope: &Scope) -> Result<Self, SyntaxError> {
        parser::parse(text, scope)
    }

    pub fn constant(value: Value) -> Self {
        Expr::leaf(Node::Constant(value), None, &literal(value))
    }

    pub fn constant_list(values: &[Value]) -> Self {
        let items = values.iter().copied().map(Node::Constant).collect();
        // A long list is not worth writing out.
        let text = match values.len() {
            ..=1000 => Vec::from_iter(values.iter().copied().map(literal)).join(", "),
            _ => "...".to_owned(),
        };
        Expr::leaf(Node::List(items), None, &format!("[{text}]"))
    }

    fn leaf(node: Node, slot: Option<usize>, text: &str) -> Self {
        Expr {
            root: Arc::new(node),
            slots: slot.into_iter().collect(),
            size: 1,
            depth: 1,
            text: text.into(),
        }
    }

    /// `values` must reach every slot of the scope that the expression was parsed in.
    pub fn eval(&self, values: &[Value]) -> Result<Value, EvalError> {
        Evaluator::new(values, self.size).scalar(&self.root)
    }

    /// Evaluates to a list; a single value is a list of one.
    pub fn eval_list(&self, values: &[Value]) -> Result<Vec<Value>, EvalError> {
        if self.root.is_list() {
            Evaluator::new(values, self.size).list(&self.root)
        } else {
            Ok(vec![self.eval(values)?])
        }
    }

    /// Evaluates to a size: a whole number from zero up.
    pub fn eval_size(&self, values: &[Value]) -> Result<usize, EvalError> {
        let whole = self.eval(values)?.as_i64();
        let size = whole.and_then(|whole| usize::try_from(whole).ok());
        size.ok_or(EvalError::Type(
            "a size must be a whole number, and not negative",
        ))
    }

    /// The slots that the result depends on.
    pub fn slots(&self) -> &BTreeSet<usize> {
        &self.slots
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> &Node {
        &self.root
    }
}

/// The value as an expression has it. Text that needs a backslash does not parse again.
pub fn literal(value: Value) -> String {
    match value {
        Value::Text(text) => format!("{:?}", text.as_str()),
        _ => value.to_string(),
    }
}

impl Scope {
    /// Gives the name the next slot.
    pub fn add_slot(&mut self, name: &str) {
        self.define(
            name,
            Expr::leaf(Node::Slot(self.slots), Some(self.slots), name),
        );
        self.slots += 1;
    }

    /// Makes the name stand for an expression.
    pub fn define(&mut self, name: &str, expr: Expr) {
        self.names.insert(name.to_owned(), expr);
    }

    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.names.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Expr)> {
        self.names.iter().map(|(name, expr)| (name.as_str(), expr))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.names.keys().map(String::as_str)
    }

    /// How many slots there are.
    pub fn slots(&self) -> usize {
        self.slots
    }
}

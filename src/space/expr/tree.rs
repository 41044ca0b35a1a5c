//! The syntax tree.

use std::sync::Arc;

use super::functions::Function;
use crate::value::Value;

#[derive(Debug)]
pub enum Node {
    Constant(Value),
    Slot(usize),
    /// A comprehension's variable, counted from the innermost.
    Local(usize),
    /// A derived value, written out in place of its name.
    Named(Arc<Node>),
    Not(Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    /// `a < b <= c`.
    Compare(Box<Node>, Vec<(Comparison, Node)>),
    /// The condition, the value if it holds, the value if not.
    Conditional(Box<[Node; 3]>),
    Call(Function, Vec<Node>),
    Index(Box<[Node; 2]>),
    List(Vec<Node>),
    Comprehension(Box<Node>, Vec<Clause>),
}

#[derive(Debug)]
pub enum Clause {
    For(Node),
    If(Node),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    In,
    NotIn,
}

impl Node {
    /// Lists do not nest and slots hold single values, so the syntax tells what a node gives.
    pub fn is_list(&self) -> bool {
        match self {
            Node::List(_) | Node::Comprehension(..) => true,
            Node::Call(function, _) => function.gives_list(),
            Node::Named(node) => node.is_list(),
            Node::Binary(_, operands) => operands.iter().any(Node::is_list),
            Node::Conditional(parts) => parts[1..].iter().any(Node::is_list),
            _ => false,
        }
    }
}

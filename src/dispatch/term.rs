//! What is left of a constraint once the parameters are known: a formula of the inputs alone.
//!
//! Generated code works these out in doubles, which agree with Python's integers below 2^53.
//! Past that, or where there is no value, the whole formula counts as false.

use crate::space::expr::tree::Operator;
use crate::space::expr::{apply, is_true, order};
use crate::value::{Name, Value};

/// Up to here, doubles hold every whole number.
const EXACT: f64 = (1_u64 << 53) as f64;

/// Inputs are given by position. A truth is also the number 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Known(Value),
    /// A boolean too.
    Whole(usize),
    Real(usize),
    /// Only ever compared for equality.
    Text(usize),
    Is(usize, Name),
    Apply(Operation, Box<[Term; 2]>),
    Compare(Relation, Box<[Term; 2]>),
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
    If(Box<[Term; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    LessOrEqual,
    Equal,
}

impl Operation {
    const ALL: [(Operation, Operator, &'static str); 9] = [
        (Operation::Add, Operator::Add, "+"),
        (Operation::Subtract, Operator::Subtract, "-"),
        (Operation::Multiply, Operator::Multiply, "*"),
        (Operation::Divide, Operator::Divide, "/"),
        (Operation::FloorDivide, Operator::FloorDivide, "//"),
        (Operation::Remainder, Operator::Remainder, "%"),
        (Operation::BitAnd, Operator::BitAnd, "&"),
        (Operation::BitOr, Operator::BitOr, "|"),
        (Operation::BitXor, Operator::BitXor, "^"),
    ];

    pub fn symbol(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// The templates have this function too.
    fn of(self, left: f64, right: f64) -> Option<f64> {
        let is_exact = |number: &f64| number.abs() < EXACT;
        let is_divisor = right >= 1.0 && right.fract() == 0.0;
        let operands = match self {
            _ if !(is_exact(&left) && is_exact(&right)) => return None,
            Operation::FloorDivide | Operation::Remainder if !is_divisor => return None,
            Operation::BitAnd | Operation::BitOr | Operation::BitXor => {
                [left, right].map(|side| Value::Int(side.floor() as i64))
            }
            _ => [left, right].map(Value::Float),
        };
        apply(Self::ALL[self as usize].1, operands[0], operands[1])
            .ok()?
            .as_f64()
            .filter(is_exact)
    }
}

impl Relation {
    pub fn symbol(self) -> &'static str {
        ["<", "<=", "=="][self as usize]
    }
}

/// Each constructor works out what it can. `None` is for what generated code cannot do.
impl Term {
    pub const TRUE: Term = Term::Known(Value::Bool(true));
    pub const FALSE: Term = Term::Known(Value::Bool(false));

    pub fn int(int: i64) -> Self {
        Term::Known(Value::Int(int))
    }

    pub fn known(&self) -> Option<Value> {
        match self {
            Term::Known(value) => Some(*value),
            _ => None,
        }
    }

    pub fn is_number(&self) -> bool {
        match self {
            Term::Known(value) => value.as_f64().is_some_and(|number| number.abs() < EXACT),
            Term::Text(_) => false,
            _ => true,
        }
    }

    pub fn is_truth(&self) -> bool {
        use Term::{All, Any, Compare, Is, Known, Not};
        matches!(
            self,
            Known(Value::Bool(_)) | Is(..) | Compare(..) | Not(_) | All(_) | Any(_)
        )
    }

    pub fn parts(&self) -> &[Term] {
        match self {
            Term::Known(_) | Term::Whole(_) | Term::Real(_) | Term::Text(_) | Term::Is(..) => &[],
            Term::Apply(_, pair) | Term::Compare(_, pair) => &pair[..],
            Term::Not(term) => std::slice::from_ref(term),
            Term::All(terms) | Term::Any(terms) => terms,
            Term::If(parts) => &parts[..],
        }
    }

    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Term::size).sum::<usize>()
    }

    pub fn has_arithmetic(&self) -> bool {
        matches!(self, Term::Apply(..)) || self.parts().iter().any(Term::has_arithmetic)
    }

    /// As the generated code works it out.
    pub fn holds(&self, inputs: &[Value]) -> bool {
        self.number(inputs).is_some_and(|number| number != 0.0)
    }

    fn number(&self, inputs: &[Value]) -> Option<f64> {
        let part = |at: usize| self.parts()[at].number(inputs);
        let finds = |wanted: bool| {
            let mut truths = self
                .parts()
                .iter()
                .map(|term| Some(term.number(inputs)? != 0.0));
            truths
                .find(|truth| *truth != Some(!wanted))
                .map_or(Some(false), |truth| truth.map(|_| true))
        };
        Some(match self {
            Term::Known(value) => value.as_f64()?,
            Term::Whole(at) | Term::Real(at) | Term::Text(at) => inputs[*at].as_f64()?,
            Term::Is(at, text) => f64::from(inputs[*at] == Value::Text(*text)),
            Term::Apply(operation, _) => operation.of(part(0)?, part(1)?)?,
            Term::Compare(Relation::Less, _) => f64::from(part(0)? < part(1)?),
            Term::Compare(Relation::LessOrEqual, _) => f64::from(part(0)? <= part(1)?),
            Term::Compare(Relation::Equal, _) => f64::from(part(0)? == part(1)?),
            Term::Not(_) => f64::from(part(0)? == 0.0),
            Term::All(_) => f64::from(!finds(false)?),
            Term::Any(_) => f64::from(finds(true)?),
            Term::If(_) => part(if part(0)? != 0.0 { 1 } else { 2 })?,
        })
    }

    pub fn apply(self, operator: Operator, other: Term) -> Option<Self> {
        if let Some((left, right)) = self.known().zip(other.known()) {
            return apply(operator, left, right).ok().map(Term::Known);
        }
        let whole = other.known().and_then(Value::as_i64);
        match (operator, whole) {
            (Operator::Remainder, Some(1)) if matches!(self, Term::Whole(_)) => Some(Term::int(0)),
            (Operator::Power, Some(power @ 1..=8)) => (1..power)
                .try_fold(self.clone(), |product, _| {
                    product.apply(Operator::Multiply, self.clone())
                }),
            (Operator::ShiftLeft, Some(bits @ 0..53)) => {
                self.apply(Operator::Multiply, Term::int(1 << bits))
            }
            (Operator::ShiftRight, Some(bits @ 0..53)) => {
                self.apply(Operator::FloorDivide, Term::int(1 << bits))
            }
            _ => {
                let (operation, ..) = Operation::ALL
                    .into_iter()
                    .find(|(_, own, _)| *own == operator)?;
                (self.is_number() && other.is_number())
                    .then(|| Term::Apply(operation, [self, other].into()))
            }
        }
    }

    pub fn compare(self, relation: Relation, other: Term) -> Option<Self> {
        let known = |truth| Some(Term::Known(Value::Bool(truth)));
        match (&self, &other, relation) {
            (Term::Known(left), Term::Known(right), _) => match (relation, order(*left, *right)) {
                (Relation::Equal, order) => known(order.is_ok_and(|order| order.is_eq())),
                (Relation::Less, order) => known(order.ok()?.is_lt()),
                (Relation::LessOrEqual, order) => known(order.ok()?.is_le()),
            },
            (Term::Text(at), Term::Known(Value::Text(text)), Relation::Equal)
            | (Term::Known(Value::Text(text)), Term::Text(at), Relation::Equal) => {
                Some(Term::Is(*at, *text))
            }
            (Term::Whole(_) | Term::Real(_), ..) if self == other => {
                known(relation != Relation::Less)
            }
            _ => (self.is_number() && other.is_number())
                .then(|| Term::Compare(relation, [self, other].into())),
        }
    }

    /// As Python takes a value in a condition.
    pub fn truth(self) -> Option<Self> {
        match self {
            Term::Known(value) => Some(Term::Known(Value::Bool(is_true(value)))),
            _ if self.is_truth() => Some(self),
            _ => self
                .compare(Relation::Equal, Term::int(0))
                .map(Term::negated),
        }
    }

    /// Takes a truth, as do the following.
    pub fn negated(self) -> Self {
        match self {
            Term::Known(value) => Term::Known(Value::Bool(!is_true(value))),
            Term::Not(term) => *term,
            _ => Term::Not(self.into()),
        }
    }

    /// What follows a known false is never looked at.
    pub fn all(terms: impl IntoIterator<Item = Option<Term>>) -> Option<Self> {
        Term::joined(terms, true)
    }

    pub fn any(terms: impl IntoIterator<Item = Option<Term>>) -> Option<Self> {
        Term::joined(terms, false)
    }

    fn joined(terms: impl IntoIterator<Item = Option<Term>>, all: bool) -> Option<Self> {
        let mut open = Vec::new();
        for term in terms {
            match (term?, all) {
                (Term::Known(value), _) if is_true(value) == all => {}
                // What came before may have no value, which makes even a true whole false.
                (last @ Term::Known(_), _) => {
                    if !open.iter().any(Term::has_arithmetic) {
                        open.clear();
                    }
                    open.push(last);
                    break;
                }
                (Term::All(parts), true) | (Term::Any(parts), false) => open.extend(parts),
                (term, _) => open.push(term),
            }
        }
        Some(match open.len() {
            0 => Term::Known(Value::Bool(all)),
            1 => open.remove(0),
            _ if all => Term::All(open),
            _ => Term::Any(open),
        })
    }

    pub fn choose(
        self,
        yes: impl FnOnce() -> Option<Term>,
        no: impl FnOnce() -> Option<Term>,
    ) -> Option<Self> {
        let (yes, no) = match self.known() {
            Some(value) if is_true(value) => return yes(),
            Some(_) => return no(),
            None => (yes()?, no()?),
        };
        if yes == Term::TRUE && no.is_truth() {
            Term::any([Some(self), Some(no)])
        } else if no == Term::FALSE && yes.is_truth() {
            Term::all([Some(self), Some(yes)])
        } else {
            (yes.is_number() && no.is_number()).then(|| Term::If([self, yes, no].into()))
        }
    }
}

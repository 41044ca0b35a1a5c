//! Puts a configuration's values into a constraint, and keeps what depends on the inputs.

use std::cell::Cell;
use std::cmp::Ordering;

use super::term::{Relation, Term};
use crate::space::expr::Expr;
use crate::space::expr::functions::{Function, Rounding};
use crate::space::expr::tree::{Clause, Comparison, Node, Operator};
use crate::value::Value;

/// The most parts that all the terms made for one constraint may have together.
const EFFORT: usize = 200_000;

/// `None` when generated code cannot check the constraint, or it reads a slot that has no term.
pub fn specialise(constraint: &Expr, slots: &[Option<Term>]) -> Option<Term> {
    let effort = Cell::new(EFFORT);
    let scope = Scope {
        slots,
        locals: Vec::new(),
        effort: &effort,
    };
    scope.truth(constraint.root())
}

#[derive(Clone)]
struct Scope<'a> {
    slots: &'a [Option<Term>],
    /// The variables of comprehensions, the innermost last.
    locals: Vec<Term>,
    effort: &'a Cell<usize>,
}

/// An item of a list, and the truth of its being there.
struct Item {
    value: Term,
    present: Term,
}

impl Scope<'_> {
    fn spend(&self, parts: usize) -> Option<()> {
        self.effort.set(self.effort.get().checked_sub(parts)?);
        Some(())
    }

    fn with(&self, local: Term) -> Self {
        let mut inner = self.clone();
        inner.locals.push(local);
        inner
    }

    fn truth(&self, node: &Node) -> Option<Term> {
        match node {
            Node::And(pair) => Term::all(pair.iter().map(|side| self.truth(side))),
            Node::Or(pair) => Term::any(pair.iter().map(|side| self.truth(side))),
            _ => self.value(node)?.truth(),
        }
    }

    fn value(&self, node: &Node) -> Option<Term> {
        let term = match node {
            Node::Constant(value) => Term::Known(*value),
            Node::Slot(slot) => self.slots[*slot].clone()?,
            Node::Local(depth) => self.locals[self.locals.len() - 1 - depth].clone(),
            Node::Named(node) => self.value(node)?,
            Node::Not(node) => self.truth(node)?.negated(),
            Node::Binary(operator, pair) => self
                .value(&pair[0])?
                .apply(*operator, self.value(&pair[1])?)?,
            Node::And(pair) | Node::Or(pair) => {
                let first = self.value(&pair[0])?;
                let (truth, second) = (first.clone().truth()?, || self.value(&pair[1]));
                match node {
                    Node::And(_) => truth.choose(second, || Some(Term::FALSE))?,
                    _ if first.is_truth() => truth.choose(|| Some(Term::TRUE), second)?,
                    _ => truth.choose(|| Some(first), second)?,
                }
            }
            Node::Compare(first, rest) => {
                let mut left = self.value(first)?;
                Term::all(
                    rest.iter()
                        .map(|(comparison, right)| self.compare(&mut left, *comparison, right)),
                )?
            }
            Node::Conditional(parts) => (self.truth(&parts[0])?)
                .choose(|| self.value(&parts[1]), || self.value(&parts[2]))?,
            Node::Call(function, arguments) => self.call(*function, arguments)?,
            Node::Index(pair) => {
                let list = self.values(&pair[0])?;
                let index = self.value(&pair[1])?.known()?.as_i64()?;
                let from_start = if index < 0 {
                    index + list.len() as i64
                } else {
                    index
                };
                list.into_iter().nth(usize::try_from(from_start).ok()?)?
            }
            Node::List(_) | Node::Comprehension(..) => return None,
        };
        self.spend(term.size()).map(|()| term)
    }

    /// One link of a chain. Its right side becomes the next one's left.
    fn compare(&self, left: &mut Term, comparison: Comparison, node: &Node) -> Option<Term> {
        if let Comparison::In | Comparison::NotIn = comparison {
            let is_in = self.contains(node, left)?;
            return Some(if comparison == Comparison::In {
                is_in
            } else {
                is_in.negated()
            });
        }
        let right = self.value(node)?;
        let left = std::mem::replace(left, right.clone());
        match comparison {
            Comparison::Less => left.compare(Relation::Less, right),
            Comparison::LessOrEqual => left.compare(Relation::LessOrEqual, right),
            Comparison::Greater => right.compare(Relation::Less, left),
            Comparison::GreaterOrEqual => right.compare(Relation::LessOrEqual, left),
            Comparison::Equal => left.compare(Relation::Equal, right),
            _ => left.compare(Relation::Equal, right).map(Term::negated),
        }
    }

    fn call(&self, function: Function, nodes: &[Node]) -> Option<Term> {
        if let (Function::Any | Function::All, [list]) = (function, nodes) {
            let wanted = matches!(function, Function::Any);
            let found = Term::any(
                self.items(list)?
                    .into_iter()
                    .map(|Item { value, present }| {
                        let truth = value
                            .truth()
                            .map(|truth| if wanted { truth } else { truth.negated() });
                        Term::all([Some(present), truth])
                    }),
            )?;
            return Some(if wanted { found } else { found.negated() });
        }
        let arguments = match nodes {
            [list] if function.takes_list() => self.values(list)?,
            _ => nodes
                .iter()
                .map(|node| self.value(node))
                .collect::<Option<_>>()?,
        };
        if let Some(known) = arguments
            .iter()
            .map(Term::known)
            .collect::<Option<Vec<_>>>()
        {
            return function.scalar(&known).ok().map(Term::Known);
        }
        let minus = |term: Term| Term::int(0).apply(Operator::Subtract, term);
        let floor = |term: Term| term.apply(Operator::FloorDivide, Term::int(1));
        let ceil = |term: Term| minus(floor(minus(term)?)?);
        let mut arguments = arguments.into_iter();
        let first = arguments.next()?;
        let (copy, is_negative) = (
            first.clone(),
            first.clone().compare(Relation::Less, Term::int(0)),
        );
        match function {
            Function::Float => Some(first),
            Function::Rounding(Rounding::Down) => floor(first),
            Function::Rounding(Rounding::Up) => ceil(first),
            Function::Rounding(Rounding::TowardZero) => {
                is_negative?.choose(|| ceil(first), || floor(copy))
            }
            Function::Abs => is_negative?.choose(|| minus(first), || Some(copy)),
            Function::Pow => first.apply(Operator::Power, arguments.next()?),
            Function::Sum => arguments.try_fold(first, |sum, next| sum.apply(Operator::Add, next)),
            Function::Extreme(wanted) => arguments.try_fold(first, |best, next| {
                self.spend(best.size())?;
                let is_less = next.clone().compare(Relation::Less, best.clone())?;
                let (yes, no) = if wanted == Ordering::Less {
                    (next, best)
                } else {
                    (best, next)
                };
                is_less.choose(|| Some(yes), || Some(no))
            }),
            _ => None,
        }
    }

    /// A range that ends at an input cannot be listed, but a value can be tested against it.
    fn contains(&self, list: &Node, value: &Term) -> Option<Term> {
        match list {
            Node::Named(list) => return self.contains(list, value),
            Node::Binary(Operator::Add, pair) => {
                return Term::any(pair.iter().map(|list| self.contains(list, value)));
            }
            Node::Conditional(parts) => {
                let [yes, no] = [1, 2].map(|at| move || self.contains(&parts[at], value));
                return self.truth(&parts[0])?.choose(yes, no);
            }
            Node::Call(Function::List, list) => return self.contains(list.first()?, value),
            Node::Call(Function::Range, bounds) => return self.range_contains(bounds, value),
            // As in `[d for d in range(1, N) if N % d == 0]`.
            Node::Comprehension(element, clauses) if matches!(**element, Node::Local(0)) => {
                if let [Clause::For(source), tests @ ..] = &clauses[..]
                    && tests.iter().all(|test| matches!(test, Clause::If(_)))
                {
                    let inner = self.with(value.clone());
                    let tests = tests
                        .iter()
                        .map(|(Clause::If(test) | Clause::For(test))| inner.truth(test));
                    return Term::all([self.contains(source, value)].into_iter().chain(tests));
                }
            }
            _ => {}
        }
        Term::any(self.items(list)?.into_iter().map(|item| {
            self.spend(value.size())?;
            Term::all([
                Some(item.present),
                value.clone().compare(Relation::Equal, item.value),
            ])
        }))
    }

    fn range_contains(&self, bounds: &[Node], value: &Term) -> Option<Term> {
        let bound = |at: usize| self.value(&bounds[at]);
        let (start, stop, step) = match bounds.len() {
            1 => (Term::int(0), bound(0)?, 1),
            2 => (bound(0)?, bound(1)?, 1),
            _ => (bound(0)?, bound(1)?, bound(2)?.known()?.as_i64()?),
        };
        let (rising, value) = (step > 0, || value.clone());
        let in_order = |first: Term, relation, second: Term| match rising {
            true => first.compare(relation, second),
            false => second.compare(relation, first),
        };
        let offset = value().apply(Operator::Subtract, start.clone())?;
        let rest = offset.apply(Operator::Remainder, Term::int(step.checked_abs()?))?;
        Term::all([
            in_order(start, Relation::LessOrEqual, value()),
            in_order(value(), Relation::Less, stop),
            rest.compare(Relation::Equal, Term::int(0)),
        ])
    }

    /// Of a list whose length does not depend on the inputs.
    fn values(&self, list: &Node) -> Option<Vec<Term>> {
        let certain = |item: Item| (item.present == Term::TRUE).then_some(item.value);
        self.items(list)?.into_iter().map(certain).collect()
    }

    fn items(&self, list: &Node) -> Option<Vec<Item>> {
        let certain = |value| Item {
            value,
            present: Term::TRUE,
        };
        let items: Vec<Item> = match list {
            Node::Named(list) => self.items(list)?,
            Node::Call(Function::List, list) => self.items(list.first()?)?,
            Node::List(nodes) => nodes
                .iter()
                .map(|node| self.value(node).map(certain))
                .collect::<Option<_>>()?,
            Node::Binary(Operator::Add, pair) => self
                .items(&pair[0])?
                .into_iter()
                .chain(self.items(&pair[1])?)
                .collect(),
            Node::Call(range @ Function::Range, bounds) => {
                let bounds = bounds.iter().map(|bound| self.value(bound)?.known());
                let values: Vec<Value> = range.list(bounds.collect::<Option<_>>()?).ok()?;
                values.into_iter().map(Term::Known).map(certain).collect()
            }
            Node::Comprehension(element, clauses) => {
                self.comprehend(element, clauses, Term::TRUE)?
            }
            _ => return None,
        };
        self.spend(items.len()).map(|()| items)
    }

    fn comprehend(&self, element: &Node, clauses: &[Clause], present: Term) -> Option<Vec<Item>> {
        self.spend(present.size())?;
        match clauses {
            _ if present == Term::FALSE => Some(Vec::new()),
            [] => Some(vec![Item {
                value: self.value(element)?,
                present,
            }]),
            [Clause::If(test), rest @ ..] => {
                self.comprehend(element, rest, Term::all([Some(present), self.truth(test)])?)
            }
            [Clause::For(source), rest @ ..] => {
                let mut items = Vec::new();
                for item in self.items(source)? {
                    let present = Term::all([Some(present.clone()), Some(item.present)])?;
                    items.extend(self.with(item.value).comprehend(element, rest, present)?);
                }
                Some(items)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::dispatch::wording::python;
    use crate::space::expr::{self, is_true};

    /// `#` stands for any expression, and `@` for a positive one.
    const FORMS: [&str; 30] = [
        "# + #",
        "# - #",
        "# * #",
        "# / @",
        "# // @",
        "# % @",
        "# ** 2",
        "@ << 2",
        "@ >> 1",
        "@ & @",
        "@ | @",
        "@ ^ @",
        "# < # <= #",
        "# > #",
        "# >= #",
        "# == #",
        "# != #",
        "# and #",
        "# or #",
        "not #",
        "# if # else #",
        "min(#, #)",
        "max([#, #, #])",
        "abs(#)",
        "ceil(#)",
        "int(#)",
        "# in range(2, @, 3)",
        "# not in [@] + [2**i for i in range(4) if 2**i < @]",
        "@ in [d for d in range(@, 0, -1) if N % d == 0]",
        "all(N % d == 0 for d in [@, @])",
    ];

    fn random(rng: &mut Rng, depth: u32) -> String {
        let form = if depth == 0 {
            "@"
        } else {
            FORMS[rng.usize(..FORMS.len())]
        };
        let parts = form.chars().map(|c| match c {
            '#' => format!("({})", random(rng, depth - 1)),
            '@' => ["M", "N", "T", "4"][rng.usize(..4)].to_owned(),
            _ => c.to_string(),
        });
        parts.collect()
    }

    #[test]
    fn a_guard_and_its_wording_agree_with_the_constraint() {
        let mut scope = expr::Scope::default();
        ["M", "N", "T"].iter().for_each(|name| scope.add_slot(name));
        let (mut rng, mut held) = (Rng::with_seed(7), 0);
        for _ in 0..1500 {
            let depth = rng.u32(1..4);
            let constraint = Expr::parse(&random(&mut rng, depth), &scope).unwrap();
            let tile = Value::Int(rng.i64(1..9));
            let slots = [Term::Whole(0), Term::Whole(1), Term::Known(tile)].map(Some);
            let guard = specialise(&constraint, &slots).unwrap();
            let worded = Expr::parse(&python(&guard, &["M", "N"]), &scope);
            for _ in 0..10 {
                let values = [Value::Int(rng.i64(1..13)), Value::Int(rng.i64(1..13)), tile];
                let holds = |expr: &Expr| expr.eval(&values).is_ok_and(is_true);
                let case = format!("{} at {values:?}", constraint.text());
                assert_eq!(guard.holds(&values), holds(&constraint), "{case}");
                // A long one may be over the limits of a spec.
                assert!(
                    worded
                        .iter()
                        .all(|worded| holds(worded) == holds(&constraint)),
                    "{case}"
                );
                held += usize::from(holds(&constraint));
            }
        }
        assert!((3000..12_000).contains(&held));
    }
}

//! Walks the tree.

use super::arithmetic::{apply, equal, integer, is_true, order};
use super::functions::Function;
use super::tree::{Clause, Comparison, Node, Operator};
use super::{EvalError, MAX_LIST, MAX_WORK};
use crate::value::Value;

pub struct Evaluator<'a> {
    values: &'a [Value],
    locals: Vec<Value>,
    /// The size of the whole expression, which bounds the work of one turn of a loop.
    size: usize,
    work: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(values: &'a [Value], size: usize) -> Self {
        Evaluator {
            values,
            locals: Vec::new(),
            size,
            work: 0,
        }
    }

    fn spend(&mut self, work: usize) -> Result<(), EvalError> {
        self.work += work;
        if self.work > MAX_WORK {
            return Err(EvalError::TooMuchWork);
        }
        Ok(())
    }

    /// Most operands are leaves, and skip the call.
    #[inline(always)]
    pub fn scalar(&mut self, node: &Node) -> Result<Value, EvalError> {
        match node {
            Node::Constant(value) => Ok(*value),
            Node::Slot(slot) => Ok(self.values[*slot]),
            _ => self.compound(node),
        }
    }

    fn compound(&mut self, node: &Node) -> Result<Value, EvalError> {
        match node {
            Node::Constant(_) | Node::Slot(_) => self.scalar(node),
            Node::Local(depth) => Ok(self.locals[self.locals.len() - 1 - depth]),
            Node::Named(node) => self.scalar(node),
            Node::Not(node) => Ok(Value::Bool(!is_true(self.scalar(node)?))),
            Node::Binary(operator, pair) => {
                let value = apply(*operator, self.scalar(&pair[0])?, self.scalar(&pair[1])?)?;
                if let Value::Text(text) = value {
                    self.spend(text.len())?;
                }
                Ok(value)
            }
            Node::And(pair) | Node::Or(pair) => match self.scalar(&pair[0])? {
                first if is_true(first) == matches!(node, Node::Or(_)) => Ok(first),
                _ => self.scalar(&pair[1]),
            },
            Node::Compare(first, rest) => self.compare(first, rest).map(Value::Bool),
            Node::Conditional(parts) => {
                let chosen = self.choose(parts)?;
                self.scalar(chosen)
            }
            Node::Call(function, arguments) => {
                function.scalar(&self.arguments(*function, arguments)?)
            }
            Node::Index(pair) => self.index(&pair[0], &pair[1]),
            Node::List(_) | Node::Comprehension(..) => {
                Err(EvalError::Type("expected one value, found a list"))
            }
        }
    }

    pub fn list(&mut self, node: &Node) -> Result<Vec<Value>, EvalError> {
        let list = match node {
            Node::Named(node) => return self.list(node),
            Node::Conditional(parts) => {
                let chosen = self.choose(parts)?;
                return match chosen.is_list() {
                    true => self.list(chosen),
                    false => Ok(vec![self.scalar(chosen)?]),
                };
            }
            Node::List(items) => items
                .iter()
                .map(|item| self.scalar(item))
                .collect::<Result<_, _>>()?,
            Node::Call(function, arguments) if function.gives_list() => {
                function.list(self.arguments(*function, arguments)?)?
            }
            Node::Binary(Operator::Add, pair) => {
                [self.list(&pair[0])?, self.list(&pair[1])?].concat()
            }
            Node::Comprehension(element, clauses) => {
                let mut list = Vec::new();
                self.comprehend(element, clauses, &mut list)?;
                list
            }
            _ => {
                return Err(EvalError::Type(
                    "expected a list; `+` joins lists, and other arithmetic needs a comprehension",
                ));
            }
        };
        if list.len() > MAX_LIST {
            return Err(EvalError::TooLong);
        }
        self.spend(list.len()).map(|()| list)
    }

    fn choose<'n>(&mut self, [condition, yes, no]: &'n [Node; 3]) -> Result<&'n Node, EvalError> {
        Ok(if is_true(self.scalar(condition)?) {
            yes
        } else {
            no
        })
    }

    fn arguments(
        &mut self,
        function: Function,
        arguments: &[Node],
    ) -> Result<Vec<Value>, EvalError> {
        match arguments {
            [list] if function.takes_list() => self.list(list),
            _ => arguments
                .iter()
                .map(|argument| self.scalar(argument))
                .collect(),
        }
    }

    fn index(&mut self, list: &Node, index: &Node) -> Result<Value, EvalError> {
        let list = self.list(list)?;
        let index =
            integer(self.scalar(index)?).ok_or(EvalError::Type("an index must be an integer"))?;
        let from_start = if index < 0 {
            index + list.len() as i64
        } else {
            index
        };
        let item = usize::try_from(from_start)
            .ok()
            .and_then(|index| list.get(index));
        item.copied().ok_or(EvalError::Index)
    }

    /// Constraints mostly compare sums and products of integers, and are tested by the million.
    fn operand(&mut self, node: &Node) -> Result<Value, EvalError> {
        (self.plain_integer(node)).map_or_else(|| self.scalar(node), |int| Ok(Value::Int(int)))
    }

    /// `None` for anything but integer arithmetic that succeeds.
    #[inline(always)]
    fn plain_integer(&self, node: &Node) -> Option<i64> {
        match node {
            Node::Constant(Value::Int(int)) => Some(*int),
            Node::Slot(slot) => match self.values[*slot] {
                Value::Int(int) => Some(int),
                _ => None,
            },
            _ => self.plain_arithmetic(node),
        }
    }

    fn plain_arithmetic(&self, node: &Node) -> Option<i64> {
        let (operator, pair) = match node {
            Node::Binary(operator, pair) => (*operator, pair),
            Node::Named(node) => return self.plain_integer(node),
            _ => return None,
        };
        let (left, right) = (self.plain_integer(&pair[0])?, self.plain_integer(&pair[1])?);
        match operator {
            Operator::Add => left.checked_add(right),
            Operator::Multiply => left.checked_mul(right),
            _ => integer(apply(operator, Value::Int(left), Value::Int(right)).ok()?),
        }
    }

    fn compare(&mut self, first: &Node, rest: &[(Comparison, Node)]) -> Result<bool, EvalError> {
        let mut left = self.operand(first)?;
        for (comparison, node) in rest {
            let holds = if let Comparison::In | Comparison::NotIn = comparison {
                self.list(node)?.into_iter().any(|item| equal(item, left))
                    == (*comparison == Comparison::In)
            } else {
                let right = self.operand(node)?;
                let left = std::mem::replace(&mut left, right);
                match comparison {
                    Comparison::Less => order(left, right)?.is_lt(),
                    Comparison::LessOrEqual => order(left, right)?.is_le(),
                    Comparison::Greater => order(left, right)?.is_gt(),
                    Comparison::GreaterOrEqual => order(left, right)?.is_ge(),
                    _ => equal(left, right) == (*comparison == Comparison::Equal),
                }
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn comprehend(
        &mut self,
        element: &Node,
        clauses: &[Clause],
        list: &mut Vec<Value>,
    ) -> Result<(), EvalError> {
        match clauses {
            [] => list.push(self.scalar(element)?),
            [Clause::If(condition), rest @ ..] => {
                if is_true(self.scalar(condition)?) {
                    self.comprehend(element, rest, list)?;
                }
            }
            [Clause::For(source), rest @ ..] => {
                for item in self.list(source)? {
                    self.spend(self.size)?;
                    self.locals.push(item);
                    self.comprehend(element, rest, list)?;
                    self.locals.pop();
                }
            }
        }
        Ok(())
    }
}

//! Turns tokens into a tree, with Python's precedence, and resolves names.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::functions::Function;
use super::lexer::{Kind, Token, tokens};
use super::tree::{Clause, Comparison, Node, Operator};
use super::{Expr, Scope, SyntaxError};
use crate::spelling;
use crate::value::Value;

/// Both limits keep the recursive parser and evaluator well within a thread's stack.
const MAX_NESTING: usize = 40;
const MAX_DEPTH: usize = 400;
const MAX_SIZE: usize = 100_000;

/// The binary operators, loosest first. `**` binds tighter than a sign, and has its own rule.
const LEVELS: [&[(&str, Operator)]; 6] = [
    &[("|", Operator::BitOr)],
    &[("^", Operator::BitXor)],
    &[("&", Operator::BitAnd)],
    &[("<<", Operator::ShiftLeft), (">>", Operator::ShiftRight)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[
        ("*", Operator::Multiply),
        ("/", Operator::Divide),
        ("//", Operator::FloorDivide),
        ("%", Operator::Remainder),
    ],
];

const COMPARISONS: [(&str, Comparison); 8] = [
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("in", Comparison::In),
    ("not", Comparison::NotIn),
];

type Parsed = Result<Node, SyntaxError>;

pub fn parse(text: &str, scope: &Scope) -> Result<Expr, SyntaxError> {
    let tokens = tokens(text)?;
    let mut parser = Parser {
        size: tokens.len(),
        tokens,
        position: 0,
        scope,
        locals: Vec::new(),
        slots: BTreeSet::new(),
        nesting: 0,
        depth: 0,
        named_depth: 0,
    };
    let root = parser.expression()?;
    if parser.peek().kind != Kind::End {
        return Err(parser.unexpected("an operator"));
    }
    if parser.size > MAX_SIZE {
        return Err(parser.error(
            format!("an expression is limited to {MAX_SIZE} parts"),
            None,
        ));
    }
    Ok(Expr {
        root: Arc::new(root),
        slots: parser.slots,
        size: parser.size,
        depth: parser.depth + parser.named_depth + 1,
        text: text.into(),
    })
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    scope: &'a Scope,
    locals: Vec<&'a str>,
    slots: BTreeSet<usize>,
    size: usize,
    nesting: usize,
    /// The operators so far, which bound how deep the tree is.
    depth: usize,
    named_depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.position]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.position += usize::from(found);
        found
    }

    fn eat_any<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table
            .iter()
            .find(|(text, _)| self.eat(text))
            .map(|(_, meaning)| *meaning)
    }

    fn expect(&mut self, text: &str) -> Result<(), SyntaxError> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{text}`")))
        }
    }

    fn error(&self, message: String, help: Option<String>) -> SyntaxError {
        SyntaxError {
            help,
            ..SyntaxError::new(self.peek().span.clone(), message)
        }
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = self.peek().text;
        let python = match found {
            "&&" => Some("and"),
            "||" => Some("or"),
            "!" => Some("not"),
            "=" => Some("=="),
            "?" => Some("a if condition else b"),
            _ => None,
        };
        let message = match found {
            "" => format!("the expression ends where {wanted} should follow"),
            _ => format!("expected {wanted}, found `{found}`"),
        };
        self.error(
            message,
            python.map(|form| format!("expressions are Python's: write `{form}`")),
        )
    }

    fn deepen(&mut self) -> Result<(), SyntaxError> {
        self.depth += 1;
        if self.depth + self.named_depth > MAX_DEPTH {
            return Err(self.error(
                format!("an expression is limited to {MAX_DEPTH} operators"),
                None,
            ));
        }
        Ok(())
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("an expression may nest {MAX_NESTING} deep"), None));
        }
        self.nesting += 1;
        let node = rule(self);
        self.nesting -= 1;
        node
    }

    fn expression(&mut self) -> Parsed {
        let value = self.nested(Self::disjunction)?;
        if !self.eat("if") {
            return Ok(value);
        }
        self.deepen()?;
        let condition = self.disjunction()?;
        self.expect("else")?;
        Ok(Node::Conditional(Box::new([
            condition,
            value,
            self.nested(Self::expression)?,
        ])))
    }

    fn chain(
        &mut self,
        word: &str,
        rule: fn(&mut Self) -> Parsed,
        join: fn(Box<[Node; 2]>) -> Node,
    ) -> Parsed {
        let mut node = rule(self)?;
        while self.eat(word) {
            self.deepen()?;
            node = join(Box::new([node, rule(self)?]));
        }
        Ok(node)
    }

    fn disjunction(&mut self) -> Parsed {
        self.chain(
            "or",
            |parser| parser.chain("and", Self::negation, Node::And),
            Node::Or,
        )
    }

    fn negation(&mut self) -> Parsed {
        if self.eat("not") {
            self.deepen()?;
            return Ok(Node::Not(Box::new(self.nested(Self::negation)?)));
        }
        let first = self.binary(0)?;
        let mut rest = Vec::new();
        while let Some(comparison) = self.eat_any(&COMPARISONS) {
            if comparison == Comparison::NotIn {
                self.expect("in")?;
            }
            self.deepen()?;
            rest.push((comparison, self.binary(0)?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Node::Compare(Box::new(first), rest)
        })
    }

    fn binary(&mut self, loosest: usize) -> Parsed {
        let mut node = self.signed()?;
        while let Some((level, operator)) =
            (loosest..LEVELS.len()).find_map(|level| Some((level, self.eat_any(LEVELS[level])?)))
        {
            self.deepen()?;
            node = Node::Binary(operator, Box::new([node, self.binary(level + 1)?]));
        }
        Ok(node)
    }

    fn signed(&mut self) -> Parsed {
        let signs = [
            ("-", (Operator::Multiply, -1)),
            ("+", (Operator::Multiply, 1)),
            ("~", (Operator::BitXor, -1)),
        ];
        if let Some((operator, constant)) = self.eat_any(&signs) {
            let operand = self.nested(Self::signed)?;
            self.depth += usize::from(!matches!(operand, Node::Constant(_)));
            return Ok(Node::Binary(
                operator,
                Box::new([Node::Constant(Value::Int(constant)), operand]),
            ));
        }
        let mut node = self.atom()?;
        while self.eat("[") {
            self.deepen()?;
            node = Node::Index(Box::new([node, self.expression()?]));
            self.expect("]")?;
        }
        if self.eat("**") {
            self.deepen()?;
            node = Node::Binary(
                Operator::Power,
                Box::new([node, self.nested(Self::signed)?]),
            );
        }
        Ok(node)
    }

    fn atom(&mut self) -> Parsed {
        let token = self.peek().clone();
        match token.kind {
            Kind::Literal(value) => {
                self.position += 1;
                Ok(Node::Constant(value))
            }
            Kind::Word if self.tokens[self.position + 1].text == "(" => self.call(token.text),
            Kind::Word => self.name(token.text),
            _ if self.eat("[") => self.list("]"),
            _ if self.eat("(") => Ok(match self.list(")")? {
                // Only a comma makes one item in round brackets a list.
                Node::List(mut items)
                    if items.len() == 1 && self.tokens[self.position - 2].text != "," =>
                {
                    items.remove(0)
                }
                list => list,
            }),
            _ => Err(self.unexpected("a value")),
        }
    }

    fn name(&mut self, name: &str) -> Parsed {
        let node = if let Some(depth) = self.locals.iter().rev().position(|local| *local == name) {
            Node::Local(depth)
        } else if let Some(named) = self.scope.get(name) {
            self.slots.extend(&named.slots);
            self.size = self.size.saturating_add(named.size);
            self.named_depth = self.named_depth.max(named.depth);
            match *named.root {
                Node::Slot(slot) => Node::Slot(slot),
                _ => {
                    self.deepen()?;
                    Node::Named(named.root.clone())
                }
            }
        } else {
            let help =
                spelling::advice(name, self.scope.names().chain(self.locals.iter().copied()));
            return Err(SyntaxError {
                unknown_name: Some(name.into()),
                ..self.error(format!("unknown name `{name}`"), Some(help))
            });
        };
        self.position += 1;
        Ok(node)
    }

    fn call(&mut self, name: &str) -> Parsed {
        let Some(function) = Function::named(name.trim_start_matches("math.")) else {
            let help = spelling::advice(name, Function::names());
            return Err(self.error(format!("unknown function `{name}`"), Some(help)));
        };
        let span = self.peek().span.clone();
        self.position += 2;
        self.deepen()?;
        let arguments = match self.list(")")? {
            Node::List(items) => items,
            generator => vec![generator],
        };
        if !function.arity().contains(&arguments.len()) {
            let message = format!("`{name}` cannot take {} arguments", arguments.len());
            return Err(SyntaxError::new(span, message));
        }
        Ok(Node::Call(function, arguments))
    }

    /// What stands before the closing bracket: a comprehension, or else items.
    fn list(&mut self, close: &str) -> Parsed {
        if let Some(clauses_at) = self.find_for() {
            let comprehension = self.comprehension(clauses_at)?;
            self.expect(close)?;
            return Ok(comprehension);
        }
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.expression()?);
            if self.peek().text != close && !self.eat(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(Node::List(items))
    }

    /// The position of a `for` directly within the brackets that have just opened.
    fn find_for(&self) -> Option<usize> {
        let mut open = 0_usize;
        for (position, token) in self.tokens.iter().enumerate().skip(self.position) {
            match token.text {
                "for" if open == 0 => return Some(position),
                "(" | "[" => open += 1,
                ")" | "]" => open = open.checked_sub(1)?,
                _ => {}
            }
        }
        None
    }

    /// Reads the clauses first, since they define the names that the element uses.
    fn comprehension(&mut self, clauses_at: usize) -> Parsed {
        let (element_at, outer_locals) = (self.position, self.locals.len());
        self.position = clauses_at;
        let mut clauses = Vec::new();
        loop {
            self.deepen()?;
            if self.eat("for") {
                let variable = self.peek().clone();
                if variable.kind != Kind::Word {
                    return Err(self.unexpected("a name"));
                }
                self.position += 1;
                self.expect("in")?;
                clauses.push(Clause::For(self.nested(Self::disjunction)?));
                self.locals.push(variable.text);
            } else if self.eat("if") {
                clauses.push(Clause::If(self.nested(Self::disjunction)?));
            } else {
                break;
            }
        }
        let end = std::mem::replace(&mut self.position, element_at);
        let element = self.expression()?;
        if self.position != clauses_at {
            return Err(self.unexpected("`for`"));
        }
        self.position = end;
        self.locals.truncate(outer_locals);
        Ok(Node::Comprehension(Box::new(element), clauses))
    }
}

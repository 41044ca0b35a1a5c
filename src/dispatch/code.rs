//! A dispatcher as a C header or a Rust module.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::json;

use super::names::identifiers;
use super::term::{Operation, Term};
use super::tree::{Test, Tree};
use super::{Dispatcher, Kind};
use crate::value::{Named, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Rust,
}

struct Writer<'d> {
    language: Language,
    inputs: &'d Named<Kind>,
    arguments: Vec<String>,
    guards: &'d [Term],
    prefix: String,
}

impl Dispatcher {
    pub fn code(&self, language: Language) -> Result<String, minijinja::Error> {
        let writer = Writer {
            language,
            inputs: &self.inputs,
            arguments: identifiers(&self.inputs),
            guards: &self.guards,
            prefix: self.prefix(),
        };
        let (fields, mut body) = (self.fields(), Vec::new());
        let members = identifiers(&fields);
        writer.statements(&self.tree, 1, &mut body);
        let typed =
            |named: &Named<Kind>, names: &[String]| {
                let pairs = named.iter().zip(names);
                Vec::from_iter(pairs.map(
                    |((_, kind), name)| json!({ "name": name, "type": writer.type_name(*kind) }),
                ))
            };
        let configs = self.choices.iter().map(|choice| {
            let values = self.values(choice).into_iter().zip(&fields);
            Vec::from_iter(
                values.map(|((_, value), (_, kind))| writer.literal(kind.holding(value))),
            )
        });
        let caps = self.caps.iter().filter_map(|(name, input)| {
            let field = fields.iter().position(|(own, _)| own == name)?;
            Some(json!({ "field": members[field], "input": writer.arguments[*input] }))
        });
        let machines = self
            .qualities
            .iter()
            .map(|quality| comment(&quality.machine));
        let guards = (0..self.guards.len()).filter_map(|at| {
            let about = comment(&self.requirement(at)?);
            Some(json!({ "position": at, "about": about, "code": writer.truth(&self.guards[at]) }))
        });
        let context = json!({
            "guards": Vec::from_iter(guards),
            "has_arithmetic": self.guards.iter().any(Term::has_arithmetic),
            "knows_constraints": self.knows_constraints,
            "name": comment(&self.name),
            "prefix": self.prefix(),
            "machines": Vec::from_iter(machines),
            "percent": (self.limit * 1e4).round() / 100.0,
            "fields": typed(&fields, &members),
            "inputs": typed(&self.inputs, &writer.arguments),
            "configs": Vec::from_iter(configs),
            "caps": Vec::from_iter(caps),
            "body": body.join("\n"),
        });
        let template = match language {
            Language::C => include_str!("c.jinja"),
            Language::Rust => include_str!("rust.jinja"),
        };
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        templates.render_str(template, Serde(context))
    }
}

/// Nothing that could end a comment, or carry it on into the next line.
fn comment(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+.,:@()_*/%&|^<=>!\"".contains(c);
    (text.replace(|c| !is_plain(c), " ").replace("*/", "* /")).replace("/*", "/ *")
}

impl Writer<'_> {
    /// The smaller side of a test is nested and the larger follows it, which keeps nesting shallow.
    fn statements(&self, tree: &Tree, depth: usize, lines: &mut Vec<String>) {
        let indent = "    ".repeat(depth);
        let (test, [yes, no]) = match tree {
            Tree::Split(test, sides) => (test, &**sides),
            Tree::Leaf(choices) => return self.leaf(choices, depth, lines),
        };
        let holds = yes.leaves().len() <= no.leaves().len();
        let (condition, (inner, rest)) = (
            self.condition(test, holds),
            if holds { (yes, no) } else { (no, yes) },
        );
        lines.push(format!("{indent}{}", self.opening(&condition)));
        self.statements(inner, depth + 1, lines);
        lines.push(format!("{indent}}}"));
        self.statements(rest, depth, lines);
    }

    fn opening(&self, condition: &str) -> String {
        self.either(format!("if ({condition}) {{"), format!("if {condition} {{"))
    }

    fn either<T>(&self, c: T, rust: T) -> T {
        match self.language {
            Language::C => c,
            Language::Rust => rust,
        }
    }

    fn leaf(&self, choices: &[usize], depth: usize, lines: &mut Vec<String>) {
        let (indent, arguments) = ("    ".repeat(depth), self.arguments.join(", "));
        let answer = |choice: Option<&usize>| match choice {
            Some(choice) => self.either(choice.to_string(), format!("Some({choice})")),
            None => self.either("-1", "None").to_owned(),
        };
        let certain = choices
            .iter()
            .find(|choice| self.guards[**choice] == Term::TRUE);
        for choice in choices.iter().take_while(|choice| Some(*choice) != certain) {
            let call = self.either(
                format!("{}_allows({choice}, {arguments})", self.prefix),
                format!("self::allows({choice}, {arguments}) == Some(true)"),
            );
            lines.push(format!("{indent}{}", self.opening(&call)));
            lines.push(format!("{indent}    return {};", answer(Some(choice))));
            lines.push(format!("{indent}}}"));
        }
        lines.push(match (self.language, depth) {
            (Language::Rust, 1) => format!("{indent}{}", answer(certain)),
            _ => format!("{indent}return {};", answer(certain)),
        });
    }

    /// A term that is a truth, as a boolean.
    fn truth(&self, term: &Term) -> String {
        let inner = |part: &Term| match part {
            Term::All(_) | Term::Any(_) => format!("({})", self.truth(part)),
            _ => self.truth(part),
        };
        let joined = |symbol| Vec::from_iter(term.parts().iter().map(inner)).join(symbol);
        match term {
            Term::Known(value) => self.literal(*value),
            Term::Is(at, text) => self.condition(&Test::Is(vec![(*at, Value::Text(*text))]), true),
            Term::Compare(relation, pair) => {
                format!(
                    "{} {} {}",
                    self.number(&pair[0]),
                    relation.symbol(),
                    self.number(&pair[1])
                )
            }
            Term::Not(part) => format!("!({})", self.truth(part)),
            Term::All(_) => joined(" && "),
            Term::Any(_) => joined(" || "),
            _ => format!("{} != 0.0", self.number(term)),
        }
    }

    /// A term as a double.
    fn number(&self, term: &Term) -> String {
        let choose = |test: &Term, yes: &str, no: &str| {
            let test = self.truth(test);
            self.either(
                format!("({test} ? {yes} : {no})"),
                format!("(if {test} {{ {yes} }} else {{ {no} }})"),
            )
        };
        match term {
            Term::Known(value) => format!("{:?}", value.as_f64().unwrap_or_default()),
            Term::Whole(at) | Term::Real(at) | Term::Text(at) => self.double(*at),
            Term::Apply(operation, pair) => {
                let letter = if *operation == Operation::FloorDivide {
                    "q"
                } else {
                    operation.symbol()
                };
                let operands = format!(
                    "{}, '{letter}', {}",
                    self.number(&pair[0]),
                    self.number(&pair[1])
                );
                self.either(
                    format!("{}_apply({operands}, &_ok)", self.prefix),
                    format!("self::apply({operands})?"),
                )
            }
            Term::If(parts) => choose(&parts[0], &self.number(&parts[1]), &self.number(&parts[2])),
            _ => choose(term, "1.0", "0.0"),
        }
    }

    fn double(&self, input: usize) -> String {
        match (&self.arguments[input], self.inputs[input].1, self.language) {
            (name, Kind::Float, _) => name.clone(),
            (name, _, Language::C) => format!("(double){name}"),
            (name, Kind::Bool, Language::Rust) => format!("f64::from({name})"),
            (name, _, Language::Rust) => format!("({name} as f64)"),
        }
    }

    /// The test, or else its opposite.
    fn condition(&self, test: &Test, holds: bool) -> String {
        let [below, equal, and, not] = if holds {
            ["<", "==", " && ", ""]
        } else {
            [">=", "!=", " || ", "!"]
        };
        let is_int = |at: usize| self.inputs[at].1 == Kind::Int;
        match test {
            Test::Below(factors, bound) => match (&factors[..], Value::Float(*bound).as_i64()) {
                ([only], Some(bound)) if is_int(*only) => format!(
                    "{} {below} {}",
                    self.arguments[*only],
                    self.literal(Value::Int(bound))
                ),
                // In floats, which do not overflow.
                _ => {
                    let factor = |at: &usize| self.double(*at);
                    format!(
                        "{} {below} {bound:?}",
                        Vec::from_iter(factors.iter().map(factor)).join(" * ")
                    )
                }
            },
            Test::Multiple(at, step) => format!("{} % {step} {equal} 0", self.arguments[*at]),
            Test::Is(values) => {
                let each = values
                    .iter()
                    .map(|(at, value)| match (&self.arguments[*at], value) {
                        (name, Value::Bool(true)) => format!("{not}{name}"),
                        (name, Value::Bool(false)) => {
                            format!("{}{name}", if holds { "!" } else { "" })
                        }
                        (name, Value::Text(_)) if self.language == Language::C => {
                            format!("strcmp({name}, {}) {equal} 0", self.literal(*value))
                        }
                        (name, _) => format!("{name} {equal} {}", self.literal(*value)),
                    });
                Vec::from_iter(each).join(and)
            }
        }
    }

    /// With the space that stands before a name in C.
    fn type_name(&self, kind: Kind) -> &'static str {
        let names = match self.language {
            Language::C => ["bool ", "int64_t ", "double ", "const char *"],
            Language::Rust => ["bool", "i64", "f64", "&str"],
        };
        names[kind as usize]
    }

    fn literal(&self, value: Value) -> String {
        match (value, self.language) {
            (Value::Bool(flag), _) => flag.to_string(),
            (Value::Int(i64::MAX), Language::C) => "INT64_MAX".to_owned(),
            (Value::Int(i64::MIN), Language::C) => "INT64_MIN".to_owned(),
            (Value::Int(i64::MAX), Language::Rust) => "i64::MAX".to_owned(),
            (Value::Int(_) | Value::Float(_), _) => value.to_string(),
            (Value::Text(text), Language::Rust) => format!("{:?}", text.as_str()),
            (Value::Text(text), Language::C) => {
                // `?` could start a trigraph.
                let escaped = text.bytes().map(|byte| match byte {
                    b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
                    _ => format!("\\{byte:03o}"),
                });
                format!("\"{}\"", String::from_iter(escaped))
            }
        }
    }
}

//! On which inputs each configuration is valid, by the spec's constraints.

use indexmap::IndexSet;

use super::losses::Row;
use super::specialise::specialise;
use super::term::{Relation, Term};
use crate::analysis::{Choice, Choices, Sweep};
use crate::space::expr::{Expr, Scope, is_true};
use crate::store::{Record, Rules};
use crate::value::{Name, Named, Value, lookup};

/// Each cap doubles the cases of a guard.
const MOST_CAPS: usize = 4;

/// A spec's constraints, over the names of a sweep: its inputs, the flags, and its parameters.
pub struct Constraints {
    /// Each has no expression when it is code, or names what the records lack.
    all: Vec<(String, Option<Expr>)>,
    inputs: usize,
    parameters: Vec<Name>,
    caps: Named<usize>,
}

impl Constraints {
    pub fn new(rules: &Rules, sweep: &Sweep) -> Self {
        let mut scope = Scope::default();
        let flags = [Name::from("flags")];
        let names = [&sweep.inputs[..], &flags, &sweep.parameters].concat();
        names.iter().for_each(|name| scope.add_slot(name));
        for (name, text) in &rules.derived {
            if let (None, Ok(expr)) = (scope.get(name), Expr::parse(text, &scope)) {
                scope.define(name, expr);
            }
        }
        let all = rules.constraints.iter().filter_map(|rule| {
            let expr = (rule.expression.as_ref()).and_then(|text| Expr::parse(text, &scope).ok());
            // One that reads no input holds wherever the configuration was measured.
            (expr.is_some() || rule.reads_an_input).then(|| (rule.name.clone(), expr))
        });
        Constraints {
            all: all.collect(),
            inputs: sweep.inputs.len(),
            parameters: sweep.parameters.clone(),
            caps: sweep.caps.clone(),
        }
    }

    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.all.iter().filter_map(|(_, expr)| expr.as_ref())
    }

    pub fn reads(&self, input: usize) -> bool {
        self.exprs().any(|expr| expr.slots().contains(&input))
    }

    /// Whether what was measured is still valid, as far as can be told.
    pub fn admit(&self, record: &Record) -> bool {
        if self.all.is_empty() {
            return true;
        }
        let inputs = record
            .dimensions
            .inputs
            .iter()
            .map(|(_, value)| Some(*value));
        let params = self
            .parameters
            .iter()
            .enumerate()
            .map(|(at, name)| record.param(*name, at));
        let values = inputs
            .chain([Some(Value::Text(record.flags))])
            .chain(params);
        (values.collect::<Option<Vec<Value>>>())
            .filter(|values| values.len() == self.inputs + 1 + self.parameters.len())
            .is_some_and(|values| self.exprs().all(|expr| holds(expr, &values)))
    }

    /// What must hold of the inputs, which each stand for a term; or else the name of a constraint
    /// that generated code cannot check, or would get wrong for one of the `measured` inputs.
    fn guard(
        &self,
        choice: &Choice,
        inputs: &[Option<Term>],
        measured: &[&[Value]],
    ) -> Result<Term, &str> {
        let params = self.parameters.iter().enumerate();
        let params = params.map(|(at, name)| lookup(&choice.params, *name, at).map(Term::Known));
        let flags = Some(Term::Known(Value::Text(choice.flags)));
        let slots = Vec::from_iter(inputs.iter().cloned().chain([flags]).chain(params));
        let mut terms = Vec::new();
        for (name, expr) in &self.all {
            let term =
                (expr.as_ref()).and_then(|expr| self.capped(expr, &self.caps, slots.clone()));
            let term = term.filter(|term| measured.iter().all(|inputs| term.holds(inputs)));
            terms.push(Some(term.ok_or(name.as_str())?));
        }
        Ok(Term::all(terms).unwrap_or(Term::FALSE))
    }

    /// A capped parameter is its input or its own value, whichever is less.
    fn capped(
        &self,
        expr: &Expr,
        caps: &[(Name, usize)],
        slots: Vec<Option<Term>>,
    ) -> Option<Term> {
        let [(name, input), rest @ ..] = caps else {
            return specialise(expr, &slots);
        };
        let slot = self.inputs + 1 + self.parameters.iter().position(|own| own == name)?;
        if !expr.slots().contains(&slot) {
            return self.capped(expr, rest, slots);
        }
        let (input, own) = (slots[*input].clone()?, slots[slot].clone()?);
        let is_whole = match own {
            Term::Known(value) if value == Sweep::WHOLE => Term::TRUE,
            _ if rest.len() >= MOST_CAPS => return None,
            _ => input.clone().compare(Relation::LessOrEqual, own)?,
        };
        let mut whole = slots.clone();
        whole[slot] = Some(input);
        is_whole.choose(
            || self.capped(expr, rest, whole),
            || self.capped(expr, rest, slots),
        )
    }
}

/// Specialising tests a value against a range without listing the range, which may be long.
fn holds(expr: &Expr, values: &[Value]) -> bool {
    let known = Vec::from_iter(values.iter().map(|value| Some(Term::Known(*value))));
    specialise(expr, &known) == Some(Term::TRUE) || expr.eval(values).is_ok_and(is_true)
}

/// The guards of some choices. Most choices share theirs with others.
#[derive(Default)]
pub struct Guards {
    pub terms: IndexSet<Term>,
    /// For each choice, a position in `terms`; `None` where generated code cannot check it.
    pub of_choice: Vec<Option<usize>>,
    /// The names of the constraints that are the cause of that.
    pub unchecked: IndexSet<String>,
}

impl Guards {
    pub fn new(
        constraints: &Constraints,
        choices: &Choices,
        inputs: &[Option<Term>],
        rows: &[Row],
    ) -> Self {
        let mut guards = Guards::default();
        for (at, choice) in choices.into_iter().enumerate() {
            let timed = rows.iter().filter(|row| row.cells[at].loss().is_some());
            let measured = Vec::from_iter(timed.map(|row| &row.inputs[..]));
            let guard = constraints.guard(choice, inputs, &measured);
            guards
                .unchecked
                .extend(guard.as_ref().err().map(|name| name.to_string()));
            let position = guard.ok().map(|term| guards.terms.insert_full(term).0);
            guards.of_choice.push(position);
        }
        guards
    }

    pub fn term(&self, choice: usize) -> Option<&Term> {
        self.of_choice[choice].map(|at| &self.terms[at])
    }

    /// As the generated code answers. It gives what it cannot check only to measured inputs.
    pub fn allow(&self, choice: usize, inputs: &[Value]) -> bool {
        self.term(choice).is_none_or(|term| term.holds(inputs))
    }
}

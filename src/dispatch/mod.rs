//! A few configurations and a decision tree that picks one from the inputs, as code to ship.
//! `docs/inputs.md` states the rules.

mod arguments;
mod code;
mod cover;
mod guards;
mod json;
mod losses;
mod names;
mod quality;
mod spares;
mod specialise;
mod split;
mod term;
mod tree;
mod wording;

use indexmap::IndexSet;

pub use code::Language;
pub use quality::{Quality, Summary};

use crate::analysis::{Choice, Identity, Sweep};
use crate::store::Rules;
use crate::value::{Name, Named, Value};
use arguments::Arguments;
use guards::Constraints;
use losses::Losses;
use term::Term;
use tree::{Test, Tree};

const MAX_INPUTS: usize = 2_000;

pub struct Dispatcher {
    pub name: String,
    /// The most that an input may lose against its best, as a share.
    pub limit: f64,
    /// With several machines, the device comes last.
    inputs: Named<Kind>,
    choices: IndexSet<Choice>,
    /// What each of the choices needs of the inputs.
    guards: Vec<Term>,
    caps: Named<usize>,
    /// Whether the spec's constraints were at hand.
    pub knows_constraints: bool,
    /// The names of those that generated code cannot check.
    pub unchecked: IndexSet<String>,
    tree: Tree,
    /// Each of the choices, for people.
    pub described: Vec<String>,
    /// For each machine.
    pub qualities: Vec<Quality>,
}

/// The type of an input or a parameter. Each can hold the values of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Bool,
    Int,
    Float,
    Text,
}

#[derive(Debug, thiserror::Error)]
pub enum DispatchError {
    #[error("a dispatcher needs times for two or more datasets of a spec with [inputs]")]
    TooFew,
    #[error(
        "a dispatcher is limited to {MAX_INPUTS} datasets; choose some with --where dataset=GLOB"
    )]
    TooMany,
    #[error("these results differ in their {0}: {1} and {2}; choose with --where {0}=GLOB")]
    Mixed(&'static str, Name, Name),
    #[error("{0} and {1} were tuned with different inputs or parameters; choose one with --where")]
    Unlike(Name, Name),
}

impl Kind {
    fn of(values: impl Iterator<Item = Value>) -> Self {
        let kinds = values.map(|value| match value {
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::Float(_) => Kind::Float,
            Value::Text(_) => Kind::Text,
        });
        kinds.max().unwrap_or(Kind::Text)
    }

    /// The value as this kind holds it.
    fn holding(self, value: Value) -> Value {
        match (self, value.as_f64()) {
            (Kind::Text, Some(_)) => value.to_string().as_str().into(),
            (Kind::Float, Some(number)) => Value::Float(number),
            (Kind::Int, _) => value.as_i64().map_or(value, Value::Int),
            _ => value,
        }
    }
}

impl Dispatcher {
    /// Takes one experiment, on one machine or on several, and its constraints if they are known.
    pub fn new(
        mut sweeps: Vec<Sweep>,
        rules: Option<&Rules>,
        limit: f64,
    ) -> Result<Self, DispatchError> {
        let none = Rules::default();
        let constraints = |sweep: &Sweep| Constraints::new(rules.unwrap_or(&none), sweep);
        for sweep in &mut sweeps {
            let constraints = constraints(sweep);
            (sweep.workloads)
                .retain(|w| w.bounded_costs().any(|(r, _)| constraints.admit(r.record)));
        }
        sweeps.retain(|sweep| sweep.workloads.len() > 1);
        // An unknown device gets the last one's tree, so that is the best informed.
        sweeps.sort_by_key(|sweep| sweep.workloads.len());
        let (model, others) = sweeps.split_last().ok_or(DispatchError::TooFew)?;
        check(&sweeps, model)?;
        let constraints = constraints(model);
        let arguments = Arguments::new(&sweeps, model, &constraints);
        let cap = |(name, input): &(Name, usize)| Some((*name, arguments.position(*input)?));
        let mut dispatcher = Dispatcher {
            name: model.identity.experiment.to_string(),
            limit,
            inputs: arguments.named.clone(),
            choices: IndexSet::new(),
            guards: Vec::new(),
            caps: model.caps.iter().filter_map(cap).collect(),
            knows_constraints: rules.is_some(),
            unchecked: IndexSet::new(),
            tree: Tree::Leaf(Vec::new()),
            described: Vec::new(),
            qualities: Vec::new(),
        };
        let mut fit =
            |sweep: &Sweep| dispatcher.fit(sweep, Losses::of(sweep, &arguments, &constraints));
        let trees = Vec::from_iter(
            others
                .iter()
                .map(|sweep| (sweep.identity.machine(), fit(sweep))),
        );
        let (last, device) = (fit(model), arguments.named.len());
        dispatcher.tree = trees.into_iter().rfold(last, |rest, (machine, own)| {
            Tree::split(Test::Is(vec![(device, Value::Text(machine))]), own, rest)
        });
        dispatcher
            .inputs
            .extend((!others.is_empty()).then(|| (arguments.device(), Kind::Text)));
        Ok(dispatcher)
    }

    /// One machine's tree. Its configurations and its quality join those of the others.
    fn fit(&mut self, sweep: &Sweep, losses: Losses) -> Tree {
        let mut fit = tree::fit(&Vec::from_iter(&losses.rows), &losses.guards, self.limit);
        self.qualities
            .push(Quality::of(sweep, &losses, &fit, self.limit));
        fit.tree.renumber(&mut |own| {
            let (index, is_new) = self.choices.insert_full(losses.choices[own].clone());
            if is_new {
                self.described.push(sweep.describe(&losses.choices[own]));
                self.guards
                    .push(losses.guards.term(own).cloned().unwrap_or(Term::TRUE));
            }
            index
        });
        self.unchecked.extend(losses.guards.unchecked);
        fit.tree
    }

    /// What a configuration needs of the inputs, as in a spec; `None` when any will do.
    pub fn requirement(&self, choice: usize) -> Option<String> {
        let names = Vec::from_iter(self.inputs.iter().map(|(name, _)| name.as_str()));
        let guard = Some(&self.guards[choice]).filter(|guard| **guard != Term::TRUE);
        guard.map(|guard| wording::python(guard, &names))
    }

    /// Whether some inputs may get no configuration.
    pub fn may_refuse(&self) -> bool {
        let is_certain = |choice: &usize| self.guards[*choice] == Term::TRUE;
        (self.tree.leaves().iter()).any(|leaf| !leaf.iter().any(is_certain))
    }

    /// What the names of its files and its C functions start with.
    pub fn prefix(&self) -> String {
        names::identifier(&self.name)
    }

    /// The parameters with their kinds, after the flags where there are any.
    fn fields(&self) -> Named<Kind> {
        let kind =
            |at: usize| Kind::of(self.choices.iter().map(|choice| self.values(choice)[at].1));
        let first = self.values(&self.choices[0]).into_iter().enumerate();
        first.map(|(at, (name, _))| (name, kind(at))).collect()
    }

    fn values(&self, choice: &Choice) -> Named {
        let has_flags =
            choice.params.is_empty() || self.choices.iter().any(|c| !c.flags.is_empty());
        let flags = has_flags.then(|| ("flags".into(), Value::Text(choice.flags)));
        flags
            .into_iter()
            .chain(choice.params.iter().copied())
            .collect()
    }
}

fn check(sweeps: &[Sweep], model: &Sweep) -> Result<(), DispatchError> {
    for (at, sweep) in sweeps.iter().enumerate() {
        for other in &sweeps[..at] {
            let (a, b) = (sweep.identity, other.identity);
            // Machines may differ in their compiler and platform; one machine may not.
            let apart = a.machine() != b.machine();
            let keys = Identity::KEYS
                .into_iter()
                .zip(a.values().into_iter().zip(b.values()));
            let mut counted =
                keys.filter(|(key, _)| !apart || ["experiment", "command"].contains(key));
            if let Some((key, (ours, theirs))) = counted.find(|(_, (ours, theirs))| ours != theirs)
            {
                return Err(DispatchError::Mixed(key, theirs, ours));
            }
        }
    }
    for sweep in sweeps {
        if (&sweep.inputs, &sweep.parameters, &sweep.caps)
            != (&model.inputs, &model.parameters, &model.caps)
        {
            return Err(DispatchError::Unlike(
                sweep.identity.machine(),
                model.identity.machine(),
            ));
        }
    }
    match model.workloads.len() {
        ..=MAX_INPUTS => Ok(()),
        _ => Err(DispatchError::TooMany),
    }
}

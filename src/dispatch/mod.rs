//! A few configurations and a decision tree that picks one from the inputs, as code to ship.
//! `docs/inputs.md` states the rules.

mod code;
mod cover;
mod json;
mod losses;
mod names;
mod quality;
mod split;
mod tree;

use indexmap::IndexSet;

pub use code::Language;
pub use quality::{Quality, Summary};

use crate::analysis::{Choice, Identity, Sweep};
use crate::value::{Name, Named, Value};
use losses::Losses;
use tree::{Test, Tree};

const MAX_INPUTS: usize = 2_000;

pub struct Dispatcher {
    pub name: String,
    /// The most that an input may lose against its best, as a share.
    pub limit: f64,
    /// With several machines, the device comes last.
    inputs: Named<Kind>,
    choices: IndexSet<Choice>,
    caps: Named<usize>,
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
    /// Takes one experiment, on one machine or on several.
    pub fn new(mut sweeps: Vec<Sweep>, limit: f64) -> Result<Self, DispatchError> {
        for sweep in &mut sweeps {
            sweep
                .workloads
                .retain(|workload| workload.costs().next().is_some());
        }
        sweeps.retain(|sweep| sweep.workloads.len() > 1);
        // An unknown device gets the last one's tree, so that is the best informed.
        sweeps.sort_by_key(|sweep| sweep.workloads.len());
        let model = sweeps.last().ok_or(DispatchError::TooFew)?;
        check(&sweeps, model)?;
        let (kept, mut inputs) = telling_inputs(&sweeps, model);

        let (mut choices, mut described) = (IndexSet::new(), Vec::new());
        let (mut qualities, mut trees) = (Vec::new(), Vec::new());
        for sweep in &sweeps {
            let losses = Losses::of(sweep, &kept, &inputs);
            let mut fit = tree::fit(&Vec::from_iter(&losses.rows), limit);
            qualities.push(Quality::of(sweep, &losses, &fit, limit));
            fit.tree.renumber(&mut |own| {
                let (index, is_new) = choices.insert_full(losses.choices[own].clone());
                described.extend(is_new.then(|| sweep.describe(&losses.choices[own])));
                index
            });
            trees.push((sweep.identity.machine(), fit.tree));
        }
        let (_, last) = trees.pop().ok_or(DispatchError::TooFew)?;
        let device = inputs.len();
        let is_free = |name: &String| inputs.iter().all(|(taken, _)| taken != name);
        let name = (0..)
            .map(|count| "device".to_owned() + &"_".repeat(count))
            .find(is_free);
        inputs.extend(
            name.filter(|_| !trees.is_empty())
                .map(|name| (name.into(), Kind::Text)),
        );
        let tree = trees.into_iter().rfold(last, |others, (machine, own)| {
            Tree::split(Test::Is(vec![(device, Value::Text(machine))]), own, others)
        });
        let position =
            |(name, input): &(Name, usize)| Some((*name, kept.iter().position(|at| at == input)?));
        Ok(Dispatcher {
            name: model.identity.experiment.to_string(),
            limit,
            inputs,
            choices,
            caps: model.caps.iter().filter_map(position).collect(),
            tree,
            described,
            qualities,
        })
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

/// The inputs that a caller passes, and their positions. Where the numbers tell the datasets apart,
/// a text is only a label, such as a layer's name.
fn telling_inputs(sweeps: &[Sweep], model: &Sweep) -> (Vec<usize>, Named<Kind>) {
    let workloads = || sweeps.iter().flat_map(|sweep| &sweep.workloads);
    let kind = |at: usize| Kind::of(workloads().map(|workload| workload.inputs()[at].1));
    let mut kept = Vec::from_iter(0..model.inputs.len());
    let numbers = Vec::from_iter(kept.iter().copied().filter(|at| kind(*at) != Kind::Text));
    let suffice = |sweep: &Sweep| {
        let keys = (sweep.workloads.iter())
            .map(|w| Vec::from_iter(numbers.iter().map(|at| w.inputs()[*at].1)));
        IndexSet::<_>::from_iter(keys).len() == sweep.workloads.len()
    };
    if sweeps.iter().all(suffice) {
        kept = numbers;
    }
    let inputs = kept
        .iter()
        .map(|at| (model.inputs[*at], kind(*at)))
        .collect();
    (kept, inputs)
}

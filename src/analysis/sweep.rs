//! One experiment over its inputs, on one machine: what the input plots and a dispatcher rest on.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{Identity, Map, Reaction, Workload};
use crate::store::Record;
use crate::value::{Name, Named, Value, label};

/// How many of the best configurations are compared, over all inputs and for each.
const COMPARED: usize = 2_000;
const COMPARED_EACH: (usize, usize) = (3, 200);

pub struct Sweep<'w, 'a> {
    /// Without a dataset.
    pub identity: Identity,
    pub inputs: Vec<Name>,
    pub parameters: Vec<Name>,
    /// The smallest first.
    pub workloads: Vec<&'w Workload<'a>>,
    /// Parameters whose range ends at an input, each with that input's position. A tile of 64 then
    /// stands for a tile of 7 on a matrix of 7, and so is one configuration on all inputs.
    pub caps: Named<usize>,
}

/// A configuration that is not tied to one input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    pub flags: Name,
    pub params: Named,
}

pub type Choices = indexmap::IndexSet<Choice, foldhash::fast::RandomState>;

impl<'a> Workload<'a> {
    /// Those of the newest record, by which a [`Sweep`] also judges its form.
    pub fn inputs(&self) -> &'a [(Name, Value)] {
        self.records
            .last()
            .map_or(&[], |record| &record.dimensions.inputs)
    }

    /// The product of the inputs that are numbers.
    pub fn size(&self) -> f64 {
        self.inputs()
            .iter()
            .filter_map(|(_, value)| number(*value))
            .product()
    }

    /// The reactions with a cost to trust, and that cost: the time, or else the objective's.
    pub fn costs(&self) -> impl Iterator<Item = (&Reaction<'a>, f64)> {
        self.reactions
            .iter()
            .filter_map(|reaction| Some((reaction, reaction.cost()?)))
    }

    /// Those, and the bounds of the times that are too short.
    pub fn bounded_costs(&self) -> impl Iterator<Item = (&Reaction<'a>, f64)> {
        (self.reactions.iter()).filter_map(|it| Some((it, it.bounded_cost()?)))
    }

    pub fn least_cost(&self) -> f64 {
        self.costs().map(|(_, cost)| cost).fold(f64::MAX, f64::min)
    }
}

impl Reaction<'_> {
    pub fn cost(&self) -> Option<f64> {
        self.trusted_s().and(self.record.cost())
    }

    pub fn bounded_cost(&self) -> Option<f64> {
        self.time_s().and(self.record.bounded_cost())
    }
}

fn number(value: Value) -> Option<f64> {
    value.as_f64().filter(|_| !matches!(value, Value::Bool(_)))
}

fn names(values: &[(Name, Value)]) -> Vec<Name> {
    values.iter().map(|(name, _)| *name).collect()
}

impl<'w, 'a> Sweep<'w, 'a> {
    /// The value of a capped parameter that stands for "as large as its input".
    pub const WHOLE: Value = Value::Int(i64::MAX);

    pub fn all(workloads: &'w [Workload<'a>]) -> Vec<Self> {
        let mut groups: Map<Identity, Vec<&Workload>> = Map::default();
        for workload in workloads.iter().filter(|w| !w.inputs().is_empty()) {
            let identity = Identity {
                dataset: Name::default(),
                ..workload.identity
            };
            groups.entry(identity).or_default().push(workload);
        }
        groups.into_iter().filter_map(Sweep::new).collect()
    }

    /// Where the spec has changed its names, the datasets of its newest form count.
    fn new((identity, mut workloads): (Identity, Vec<&'w Workload<'a>>)) -> Option<Self> {
        let newest = |workload: &Workload<'a>| workload.records.last().copied();
        let form = |record: &Record| {
            let mut parameters = names(&record.dimensions.params);
            parameters.sort();
            (
                names(&record.dimensions.inputs),
                parameters,
                record.objective,
            )
        };
        let model = workloads
            .iter()
            .filter_map(|w| newest(w))
            .max_by_key(|record| record.at)?;
        workloads.retain(|workload| newest(workload).map(form) == Some(form(model)));
        workloads.sort_by(|a, b| a.size().total_cmp(&b.size()));
        let mut sweep = Sweep {
            identity,
            inputs: names(&model.dimensions.inputs),
            parameters: names(&model.dimensions.params),
            workloads,
            caps: Vec::new(),
        };
        let cap = |(position, name): (usize, &Name)| {
            Some((
                *name,
                (0..sweep.inputs.len()).find(|input| sweep.is_cap(position, *input))?,
            ))
        };
        sweep.caps = sweep
            .parameters
            .iter()
            .enumerate()
            .filter_map(cap)
            .collect();
        Some(sweep)
    }

    /// Whether the parameter's largest value is the input on every dataset. That can be chance
    /// with a fixed list, so some such value must also be absent from the larger datasets.
    fn is_cap(&self, position: usize, input: usize) -> bool {
        let parameter = self.parameters[position];
        let (mut ends, mut inner) = (HashSet::default(), HashSet::default());
        for workload in &self.workloads {
            let Some((_, Value::Int(end))) = workload.inputs().get(input) else {
                return false;
            };
            let values = workload
                .reactions
                .iter()
                .map(|r| r.record.param(parameter, position)?.as_i64());
            match values.collect::<Option<Vec<i64>>>() {
                Some(values) if values.iter().max() == Some(end) => {
                    inner.extend(values.into_iter().filter(|value| value < end));
                    ends.insert(*end);
                }
                _ => return false,
            }
        }
        ends.difference(&inner).count() > 1
    }

    pub fn cap(&self, parameter: Name) -> Option<usize> {
        (self.caps.iter().find(|(name, _)| *name == parameter)).map(|(_, input)| *input)
    }

    /// A record's value of the parameter at this position, as a [`Choice`] has it.
    pub fn value(&self, record: &Record, position: usize) -> Option<Value> {
        let parameter = self.parameters[position];
        let value = record.param(parameter, position)?;
        let input = self
            .cap(parameter)
            .and_then(|at| record.dimensions.inputs.get(at));
        let is_whole = input.is_some_and(|(_, input)| *input == value);
        Some(if is_whole { Sweep::WHOLE } else { value })
    }

    fn choice(&self, record: &Record) -> Choice {
        let param = |(at, name): (usize, &Name)| Some((*name, self.value(record, at)?));
        Choice {
            flags: record.flags,
            params: self
                .parameters
                .iter()
                .enumerate()
                .filter_map(param)
                .collect(),
        }
    }

    /// Of the records that count: the best configurations of each input, and its baseline.
    pub fn leaders(&self, counts: impl Fn(usize, &Record) -> bool) -> Choices {
        let each = (COMPARED / self.workloads.len()).clamp(COMPARED_EACH.0, COMPARED_EACH.1);
        let mut leaders = Choices::default();
        for (at, workload) in self.workloads.iter().enumerate() {
            let mut costs = Vec::from_iter(workload.bounded_costs());
            costs.sort_by(|a, b| a.1.total_cmp(&b.1));
            let best = costs.iter().map(|(reaction, _)| reaction.record);
            let best = best.filter(|record| counts(at, record)).take(each);
            let baseline = workload
                .answer
                .as_ref()
                .map(|answer| answer.baseline_record);
            let choices = best.chain(baseline).map(|record| self.choice(record));
            // An edited or imported record can lack a parameter.
            leaders.extend(choices.filter(|choice| choice.params.len() == self.parameters.len()));
        }
        leaders
    }

    /// What became of each of the choices on one workload.
    pub fn reactions(
        &self,
        workload: &'w Workload<'a>,
        choices: &Choices,
    ) -> Vec<Option<&'w Reaction<'a>>> {
        let mut found = vec![None; choices.len()];
        let mut whole = HashMap::default();
        for reaction in &workload.reactions {
            let choice = self.choice(reaction.record);
            if let Some(at) = choices.get_index_of(&choice) {
                found[at] = Some(reaction);
            }
            if choice
                .params
                .iter()
                .any(|(_, value)| *value == Sweep::WHOLE)
            {
                whole.insert(choice, reaction);
            }
        }
        // A capped value that reaches this input stands for the whole of it.
        for (found, choice) in found.iter_mut().zip(choices).filter(|_| !whole.is_empty()) {
            let mut capped = choice.clone();
            for (name, value) in &mut capped.params {
                if self
                    .cap(*name)
                    .is_some_and(|at| workload.inputs()[at].1.as_i64() <= value.as_i64())
                {
                    *value = Sweep::WHOLE;
                }
            }
            *found = whole.get(&capped).copied().or(*found);
        }
        found
    }

    /// A parameter's value for people: a capped one may be its input.
    fn shown(&self, parameter: Name, value: Value) -> Value {
        let input = self.cap(parameter).filter(|_| value == Sweep::WHOLE);
        input.map_or(value, |at| Value::Text(self.inputs[at]))
    }

    pub fn describe(&self, choice: &Choice) -> String {
        let params = choice
            .params
            .iter()
            .map(|(name, value)| (*name, self.shown(*name, *value)));
        format!("{} {}", choice.flags, label(&Vec::from_iter(params)))
            .trim()
            .to_owned()
    }

    /// Takes out the datasets that were last measured under a fingerprint which another has since
    /// left behind, as after an edit, and gives their names.
    pub fn drop_outdated(&mut self) -> Vec<Name> {
        let mut left: HashMap<Name, Timestamp> = HashMap::default();
        for workload in &self.workloads {
            let now = workload.records.last().map(|it| it.at).unwrap_or_default();
            for earlier in &workload.superseded {
                let at = left.entry(*earlier).or_default();
                *at = now.max(*at);
            }
        }
        let is_outdated = |workload: &mut &Workload| {
            let last = workload.records.last();
            last.is_some_and(|last| left.get(&last.fingerprint).is_some_and(|at| *at > last.at))
        };
        let outdated = self.workloads.extract_if(.., is_outdated);
        outdated.map(|workload| workload.identity.dataset).collect()
    }

    /// At most so many of the workloads, evenly spread.
    pub fn thinned(&self, most: usize) -> Self {
        let step = self.workloads.len().div_ceil(most);
        Sweep {
            identity: self.identity,
            inputs: self.inputs.clone(),
            parameters: self.parameters.clone(),
            workloads: self.workloads.iter().copied().step_by(step).collect(),
            caps: self.caps.clone(),
        }
    }

    /// The positions of the inputs that differ between the datasets.
    pub fn varying(&self) -> Vec<usize> {
        let differs = |at: &usize| {
            let mut values = self
                .workloads
                .iter()
                .map(|workload| workload.inputs()[*at].1);
            values
                .next()
                .is_some_and(|first| values.any(|other| other != first))
        };
        (0..self.inputs.len()).filter(differs).collect()
    }
}

//! Results from other devices or inputs. Their times mean nothing here, but their winners are a
//! good place to start.

use indexmap::{IndexMap, IndexSet};

use super::Ledger;
use crate::space::{Config, Parameter, Space};
use crate::store::{Phase, Record};
use crate::value::{Name, Named, Value};

/// How many advised configurations a search tries, and how many winners of one source are kept
/// for that: some may be invalid here.
const TRIED: usize = 4;
const KEPT: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Advice {
    sources: Vec<Source>,
    relatives: Vec<Source>,
}

/// An input that this experiment has been tuned for earlier, on this machine.
pub struct Relative {
    pub inputs: Named,
    pub ledger: Ledger,
}

/// One workload on one machine.
#[derive(Clone, Debug)]
struct Source {
    inputs: Named,
    /// Best first, with the flags as a parameter, and their costs.
    winners: Vec<(Named, f64)>,
}

impl Source {
    fn all<'a>(
        records: impl Iterator<Item = &'a Record>,
        cost: impl Fn(&Record) -> Option<f64>,
    ) -> Vec<Self> {
        let mut groups: IndexMap<_, Vec<(f64, &Record)>> = IndexMap::new();
        for record in records.filter(|r| r.phase == Phase::Search) {
            if let Some(cost) = cost(record) {
                let origin = (record.fingerprint, record.dataset);
                groups.entry(origin).or_default().push((cost, record));
            }
        }
        let source = |mut group: Vec<(f64, &Record)>| {
            group.sort_by(|a, b| a.0.total_cmp(&b.0));
            let winners = group.iter().take(KEPT);
            Source {
                inputs: group[0].1.dimensions.inputs.to_vec(),
                winners: winners
                    .map(|(cost, record)| (record.choices(), *cost))
                    .collect(),
            }
        };
        groups.into_values().map(source).collect()
    }
}

impl Advice {
    /// `cost` says how good a record is: lower is better.
    pub fn new(records: &[Record], cost: impl Fn(&Record) -> Option<f64>) -> Self {
        Advice {
            sources: Source::all(records.iter(), cost),
            relatives: Vec::new(),
        }
    }

    /// Adds this machine's records of the experiment's other inputs.
    pub fn with_relatives<'a>(&self, records: impl Iterator<Item = &'a Record>) -> Self {
        Advice {
            sources: self.sources.clone(),
            relatives: Source::all(records, |record| {
                record.cost().filter(|_| !record.too_short())
            }),
        }
    }

    /// Their results as configurations of this space's parameters, valid here or not.
    pub(super) fn relatives(&self, space: &Space, baseline: &Config) -> Vec<Relative> {
        let relative = |source: &Source| {
            let mut ledger = Ledger::default();
            for (winner, cost) in &source.winners {
                ledger.settle(&translate(space, baseline, winner), Some(*cost));
            }
            Relative {
                inputs: source.inputs.clone(),
                ledger,
            }
        };
        self.relatives.iter().map(relative).collect()
    }

    /// The flags of the first few sources' winners.
    pub fn flags(&self) -> impl Iterator<Item = Name> {
        let winners = self
            .sources
            .iter()
            .filter_map(|source| lookup(&source.winners.first()?.0, "flags".into()));
        IndexSet::<_>::from_iter(winners)
            .into_iter()
            .take(TRIED)
            .map(|flags| flags.to_string().into())
    }

    /// Each source's winner, those with the nearest inputs first, then each one's second, and so on.
    pub fn for_space(&self, space: &Space, baseline: &Config, inputs: &Named) -> Vec<Config> {
        let mut sources: Vec<(f64, &Source)> = (self.sources.iter())
            .map(|source| (distance(inputs, &source.inputs), source))
            .collect();
        sources.sort_by(|a, b| a.0.total_cmp(&b.0));
        let winners = (0..KEPT).flat_map(|rank| {
            (sources.iter()).filter_map(move |(_, source)| source.winners.get(rank))
        });
        let mut advised = IndexSet::new();
        winners
            .map(|(winner, _)| translate(space, baseline, winner))
            .filter(|config| config != baseline && space.contains(config))
            .filter(|config| advised.insert(config.clone()))
            .take(TRIED)
            .collect()
    }
}

fn lookup(values: &Named, name: Name) -> Option<Value> {
    let found = values.iter().rfind(|(known, _)| *known == name);
    found.map(|(_, value)| *value)
}

/// For numbers, about the logarithm of their ratio. `None` for texts that differ.
pub fn gap(a: Value, b: Value) -> Option<f64> {
    let numbers = a.as_f64().zip(b.as_f64());
    (numbers.map(|(a, b)| (a.asinh() - b.asinh()).abs())).or((a == b).then_some(0.0))
}

pub fn distance(ours: &Named, theirs: &Named) -> f64 {
    let gaps = (ours.iter()).map(|(name, value)| gap(*value, lookup(theirs, *name)?));
    gaps.map(|gap| gap.unwrap_or(1.0)).sum()
}

/// The nearest value of each parameter, or the baseline's where the winner has none like ours.
fn translate(space: &Space, baseline: &Config, winner: &Named) -> Config {
    let nearest = |parameter: &Parameter| {
        let wanted = lookup(winner, parameter.name)?;
        let values = parameter.values.iter().zip(0..);
        let gaps = values.filter_map(|(value, index)| Some((gap(*value, wanted)?, index)));
        gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    };
    let mut config = (space.parameters().iter().zip(baseline))
        .map(|(parameter, usual)| nearest(parameter).unwrap_or(*usual))
        .collect();
    space.settle(&mut config);
    config
}

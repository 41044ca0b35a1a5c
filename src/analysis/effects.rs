//! Which parameters and flags matter most to one workload's time.

use super::{Map, Workload};
use crate::flags;
use crate::store::Record;
use crate::value::{Name, Value};

/// With fewer times than this, any parameter explains all of them or nothing.
const FEWEST_TIMES: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    Param(Name),
    /// A flag that is there or not.
    Flag(&'static str),
    /// A flag with values: `-O` or `-march=`, say.
    Option(&'static str),
}

pub struct Effect {
    pub factor: Factor,
    /// The share of the variance of log time that this factor explains by itself, less what as
    /// many levels would explain by chance (omega squared).
    pub importance: f64,
    pub levels: usize,
    /// The values with the least and the greatest geometric mean time; `None` for absence.
    pub best: Option<Value>,
    pub worst: Option<Value>,
    /// The worst's mean time over the best's.
    pub ratio: f64,
}

impl Factor {
    pub fn name(self) -> &'static str {
        match self {
            Factor::Param(name) => name.as_str(),
            Factor::Flag(name) | Factor::Option(name) => name,
        }
    }

    pub fn value_in(self, record: &Record) -> Option<Value> {
        if let Factor::Param(wanted) = self {
            return record.param(wanted, 0);
        }
        let own = settings(record.flags).filter(|(factor, _)| *factor == self);
        own.last().map(|(_, value)| value)
    }

    pub fn describe(self, value: Option<Value>) -> String {
        match (self, value) {
            (Factor::Flag(_), Some(_)) => "given".to_owned(),
            (_, Some(value)) => value.to_string(),
            (_, None) => "absent".to_owned(),
        }
    }
}

fn settings(flags: Name) -> impl Iterator<Item = (Factor, Value)> {
    flags::split(flags).map(|flag| {
        let level = flag.strip_prefix("-O").map(|level| ("-O", level));
        match level.or_else(|| flag.rsplit_once('=')) {
            Some((name, value)) => (Factor::Option(name), value.into()),
            None => (Factor::Flag(flag), Value::Bool(true)),
        }
    })
}

/// Log times, as deviations from their mean.
#[derive(Clone, Copy, Default)]
struct Sum {
    count: f64,
    total: f64,
}

impl Sum {
    fn add(&mut self, more: Sum) {
        self.count += more.count;
        self.total += more.total;
    }
}

/// The factors that vary, most important first.
pub fn effects(workload: &Workload) -> Vec<Effect> {
    let logs = workload
        .timed()
        .map(|(reaction, time)| (reaction.record, time.ln()));
    let count = logs.clone().count() as f64;
    let mean = logs.clone().map(|(_, log)| log).sum::<f64>() / count;
    let variation: f64 = logs.clone().map(|(_, log)| (log - mean).powi(2)).sum();
    if count < FEWEST_TIMES || variation < 1e-18 {
        return Vec::new();
    }
    let mut factors: Map<Factor, Map<Option<Value>, Sum>> = Map::default();
    // The flags of one set are split once, however many parameters go with it.
    let mut flag_sets: Map<Name, Sum> = Map::default();
    let mut add = |factor, value, more| {
        let levels = factors.entry(factor).or_default();
        levels.entry(Some(value)).or_default().add(more);
    };
    for (record, log) in logs {
        let own = Sum {
            count: 1.0,
            total: log - mean,
        };
        flag_sets.entry(record.flags).or_default().add(own);
        for (name, value) in &record.dimensions.params {
            add(Factor::Param(*name), *value, own);
        }
    }
    for (flags, sum) in flag_sets {
        // As for a compiler, the last of a repeated option holds.
        for (factor, value) in Map::from_iter(settings(flags)) {
            add(factor, value, sum);
        }
    }
    let mut effects: Vec<Effect> = (factors.into_iter())
        .filter_map(|(factor, levels)| effect(factor, levels, count, variation))
        .collect();
    effects
        .sort_by(|a, b| (b.importance.total_cmp(&a.importance)).then(b.ratio.total_cmp(&a.ratio)));
    effects
}

fn effect(
    factor: Factor,
    mut levels: Map<Option<Value>, Sum>,
    count: f64,
    variation: f64,
) -> Option<Effect> {
    let absent = Sum {
        count: count - levels.values().map(|sum| sum.count).sum::<f64>(),
        total: -levels.values().map(|sum| sum.total).sum::<f64>(),
    };
    levels.extend((absent.count > 0.0).then_some((None, absent)));
    let groups = Some(levels.len() as f64).filter(|groups| *groups > 1.0)?;
    let between: f64 = levels.values().map(|s| s.total * s.total / s.count).sum();
    // Where each time has a level of its own, nothing is left over to estimate chance from.
    let chance = (variation - between) / (count - groups).max(1.0);
    let means = || (levels.iter()).map(|(value, sum)| (*value, sum.total / sum.count));
    let (best, least) = means().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let (worst, most) = means().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Effect {
        factor,
        importance: ((between - (groups - 1.0) * chance) / (variation + chance)).clamp(0.0, 1.0),
        levels: levels.len(),
        best,
        worst,
        ratio: (most - least).exp(),
    })
}

//! One measurement, as a flat JSON object. `docs/records.md` describes every key.

use std::borrow::Cow;
use std::fmt::{self, Write};

use compact_str::CompactString;
use jiff::Timestamp;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Dimensions, Objective};
use crate::quoting::quote;
use crate::value::{Name, Named, Value, label, lookup};

/// The newest record format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 1;

/// A time of fewer timer steps than this says more about the timer than about the program.
const TRUSTED_STEPS: f64 = 5.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Record {
    pub format: u32,
    pub id: CompactString,
    pub run: Name,
    #[serde(serialize_with = "with_fixed_digits")]
    pub at: Timestamp,

    pub experiment: Name,
    #[serde(deserialize_with = "null_as_default")]
    pub program: Name,
    #[serde(deserialize_with = "null_as_default")]
    pub command: Name,
    #[serde(deserialize_with = "null_as_default")]
    pub dataset: Name,

    #[serde(deserialize_with = "null_as_default")]
    pub compiler: Name,
    #[serde(deserialize_with = "null_as_default")]
    pub cpu: Name,
    #[serde(deserialize_with = "null_as_default")]
    pub platform: Name,
    pub device: Option<Name>,
    pub fingerprint: Name,
    /// `--fresh` starts a new generation. Under one fingerprint, only the newest counts.
    #[serde(default)]
    pub generation: u32,

    #[serde(deserialize_with = "null_as_default")]
    pub flags: Name,
    #[serde(flatten, skip_deserializing)]
    pub dimensions: Dimensions,
    pub baseline: bool,
    /// For a profile-guided build, the dataset whose run gave the profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trained_on: Option<Name>,

    pub phase: Phase,
    pub status: Status,
    pub message: Option<Name>,
    /// Every sample. Within a confirmation, the samples at one index come from one round.
    #[serde(default, deserialize_with = "null_as_default")]
    pub times_s: Vec<f64>,
    /// The minimum of `times_s`; `None` unless the status is `ok`.
    pub time_s: Option<f64>,
    #[serde(default)]
    pub statistic: Statistic,
    /// What was tuned for, where that is not the time, and its value in each sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub objective_samples: Box<[f64]>,
    /// The step of the timer that gave the samples.
    pub resolution_s: Option<f64>,
    /// What the output was compared with; `none` when nothing was checked.
    pub check: Option<Name>,

    pub build_s: Option<f64>,
    #[serde(default, deserialize_with = "whole")]
    pub binary_bytes: Option<u64>,
    pub binary_hash: Option<Name>,
    /// The `id` of an earlier record with the same binary, whose outcome this one repeats.
    pub same_as: Option<Name>,

    /// Shared by the records of one confirmation.
    pub confirmation: Option<Name>,
    /// How many records that confirmation has, so that a torn one is recognised.
    #[serde(default, deserialize_with = "whole")]
    pub confirmation_size: Option<u32>,

    pub governor: Option<Name>,
    /// The one-minute load average.
    pub load: Option<f64>,
    /// A shell line that builds and runs this configuration, in the spec's folder. For a kernel,
    /// its compiler options.
    pub replay: Option<Name>,
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Record, A::Error> {
        // The inherent function, which is the derived one.
        let (dimensions, rest) = Dimensions::sift(map, |rest| {
            Record::deserialize(MapAccessDeserializer::new(rest))
        });
        let mut record = Record {
            dimensions,
            ..rest?
        };
        // Spare capacity adds up over a million records.
        record.times_s = record.times_s.to_vec();
        Ok(record)
    }
}

impl Record {
    pub fn configuration(&self) -> Configuration {
        Configuration::new(self.flags, &self.dimensions.params)
    }

    /// This record, with the outcome of one that has the same binary.
    pub fn repeating(self, twin: &Record) -> Self {
        Record {
            same_as: Some(twin.id.as_str().into()),
            times_s: twin.times_s.clone(),
            time_s: twin.time_s,
            objective_samples: twin.objective_samples.clone(),
            resolution_s: twin.resolution_s,
            check: twin.check,
            dimensions: Dimensions {
                metrics: twin.dimensions.metrics.clone(),
                ..self.dimensions
            },
            ..self
        }
    }

    /// `guess` is where the parameter is likely to stand.
    pub fn param(&self, name: Name, guess: usize) -> Option<Value> {
        lookup(&self.dimensions.params, name, guess)
    }

    /// The flags, as a parameter named `flags`, and then the others.
    pub fn choices(&self) -> Named {
        let flags = ("flags".into(), Value::Text(self.flags));
        [&[flags], &self.dimensions.params[..]].concat()
    }

    /// The chosen statistic of the samples; `None` unless the status is `ok`.
    pub fn typical_s(&self) -> Option<f64> {
        let measured = self.statistic.of(&self.times_s).or(self.time_s);
        measured.filter(|_| self.status == Status::Ok)
    }

    /// The chosen statistic of the objective's samples.
    pub fn objective_value(&self) -> Option<f64> {
        self.objective?
            .typical(self.statistic, &self.objective_samples)
    }

    /// What searches and proofs compare: the time, or else the objective's cost.
    pub fn cost(&self) -> Option<f64> {
        let time = self.typical_s()?;
        self.objective.map_or(Some(time), |objective| {
            Some(objective.cost(self.objective_value()?))
        })
    }

    /// Each sample's cost.
    pub fn costs(&self) -> Cow<'_, [f64]> {
        match self.objective {
            None => Cow::from(&self.times_s),
            Some(objective) => self
                .objective_samples
                .iter()
                .map(|value| objective.cost(*value))
                .collect(),
        }
    }

    /// The cost; for a time that is too short to trust, the most that it can be.
    pub fn bounded_cost(&self) -> Option<f64> {
        match self.too_short() {
            true => {
                Some(self.shortest_trusted_s()).filter(|it| *it > 0.0 && self.objective.is_none())
            }
            false => self.cost(),
        }
    }

    fn shortest_trusted_s(&self) -> f64 {
        TRUSTED_STEPS * self.resolution_s.unwrap_or(0.0)
    }

    /// Whether the time is zero, or so near the timer's resolution that it gives no speedup.
    pub fn too_short(&self) -> bool {
        let floor = self.shortest_trusted_s();
        self.time_s.is_some_and(|time| time <= 0.0 || time < floor)
    }

    /// What a person would type to get this configuration. A kernel's defines are not stored,
    /// since its parameters give them.
    pub fn replay_line(&self) -> Option<String> {
        let is_kernel = (self.dimensions.details.iter()).any(|(key, _)| key.starts_with("kernel."));
        let (mut line, mut define) = (String::new(), String::new());
        for (name, value) in self.dimensions.params.iter().filter(|_| is_kernel) {
            define.clear();
            let _ = write!(define, "-D{name}={value}");
            line.extend([&quote(&define), " "]);
        }
        match self.replay {
            Some(replay) => line += &replay,
            None => drop(line.pop()?),
        }
        Some(line)
    }

    pub fn describe(&self) -> String {
        describe(self.flags, &self.dimensions.params)
    }
}

/// Flags and parameters in one line, for people.
pub fn describe(flags: Name, params: &[(Name, Value)]) -> String {
    match format!("{flags} {}", label(params)).trim() {
        "" => "(defaults)".to_owned(),
        text => text.to_owned(),
    }
}

/// What tells configurations apart, whatever the order of their parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    flags: Name,
    params: Named,
}

impl Configuration {
    pub fn new(flags: Name, params: &Named) -> Self {
        let mut params = params.clone();
        params.sort_by_key(|(name, _)| *name);
        Configuration { flags, params }
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.flags, label(&self.params))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Search,
    Confirm,
    Prune,
    Replay,
}

/// How a configuration's measurement has ended.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ran, and passed the check.
    #[default]
    Ok,
    /// It did not compile.
    BuildFailed,
    /// It faulted, panicked, or exited with an error.
    Crashed,
    /// It was stopped at its limit.
    Timeout,
    /// It failed the check.
    WrongOutput,
    /// It could not be launched, or gave no time.
    Invalid,
    /// It was stopped early, being clearly slower than the best.
    CutOff,
}

/// How several samples become one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    #[default]
    #[serde(alias = "min")]
    #[value(alias = "min")]
    Minimum,
    Median,
    Mean,
}

impl Statistic {
    pub fn of(self, samples: &[f64]) -> Option<f64> {
        let minimum = samples.iter().copied().reduce(f64::min)?;
        Some(match self {
            Statistic::Minimum => minimum,
            Statistic::Mean => samples.iter().sum::<f64>() / samples.len() as f64,
            Statistic::Median => {
                let mut sorted = samples.to_vec();
                sorted.sort_by(f64::total_cmp);
                sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
            }
        })
    }
}

macro_rules! display_as_serialized {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(Phase, Status, Statistic);

/// A random identifier for a record, a run or a confirmation.
pub fn new_id() -> String {
    // The standard library seeds its hashers from the system. The leading letter keeps
    // table readers from taking an identifier for a number.
    use std::hash::{BuildHasher, RandomState};
    format!("r{:016x}", RandomState::new().hash_one(Timestamp::now()))
}

/// One width for all, so that times sort as text and table readers infer one format.
fn with_fixed_digits<S: Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{at:.6}"))
}

fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// pandas writes a column that has nulls as floats.
fn whole<'de, D: Deserializer<'de>, T: TryFrom<i64>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let count = |value: Value| value.as_i64().and_then(|whole| T::try_from(whole).ok());
    let read = |value| {
        count(value).ok_or_else(|| {
            serde::de::Error::custom(format_args!("expected a count, found `{value}`"))
        })
    };
    Option::deserialize(deserializer)?.map(read).transpose()
}

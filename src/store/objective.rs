//! A metric to minimise or to maximise, in place of the time.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Statistic;
use crate::value::Name;

/// The cost of zero, far below that of any positive value that a metric has.
const ZERO_COST: f64 = 1e-100;

/// `NAME` or `min:NAME` to minimise a quantity, `max:NAME` to maximise it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Name", into = "String")]
pub struct Objective {
    pub name: Name,
    pub maximise: bool,
}

impl Objective {
    /// Searches and proofs compare ratios of positive costs, the lower the better. Values of one
    /// sign keep their ratios, and all values keep their order.
    pub fn cost(self, value: f64) -> f64 {
        match if self.maximise { -value } else { value } {
            0.0 => ZERO_COST,
            worse @ 0.0.. => worse,
            better => ZERO_COST * ZERO_COST / -better,
        }
    }

    /// The statistic of some values. The minimum stands for the best.
    pub fn typical(self, statistic: Statistic, values: &[f64]) -> Option<f64> {
        match statistic {
            Statistic::Minimum if self.maximise => values.iter().copied().reduce(f64::max),
            _ => statistic.of(values),
        }
    }
}

impl From<Name> for Objective {
    fn from(text: Name) -> Self {
        let most = text.strip_prefix("max:");
        let name = most.or(text.strip_prefix("min:")).unwrap_or(&text);
        Objective {
            name: name.strip_prefix("metric.").unwrap_or(name).into(),
            maximise: most.is_some(),
        }
    }
}

impl FromStr for Objective {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Name::from(text).into())
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            if self.maximise { "max" } else { "min" },
            self.name
        )
    }
}

impl From<Objective> for String {
    fn from(objective: Objective) -> Self {
        objective.to_string()
    }
}

//! How much a run may spend.

use std::str::FromStr;
use std::time::Duration;

use super::{Experiment, Growth, Workload};
use crate::space::Space;

/// With no budget, a space up to this size is covered, and a larger one gets the time below.
const COVERED: u64 = 200;
const USUAL_TIME: Duration = Duration::from_secs(600);

/// A longer time means the same, and could not be added to the clock's.
pub(super) const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

/// How much a run may spend. It also parses from text: `200`, `1/64` or `90s`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// Distinct configurations per workload, the baseline and failures included.
    Count(u64),
    /// That share of the valid configurations.
    Fraction(f64),
    /// For the whole experiment, confirming included.
    Time(Duration),
}

impl Budget {
    /// `None` for a fraction of a space that cannot be counted.
    #[doc(hidden)]
    pub fn resolve(given: Option<Budget>, workloads: &[Workload]) -> Option<Budget> {
        let largest = workloads.iter().try_fold(0, |largest, workload| {
            Some(workload.space.count()?.max(largest))
        });
        match (given, largest) {
            (Some(budget), Some(_)) => Some(budget),
            (None, Some(..=COVERED)) => Some(Budget::Count(COVERED)),
            _ => Budget::of_countless(given),
        }
    }

    /// For a space that is too large to count, of which there is no fraction.
    fn of_countless(given: Option<Budget>) -> Option<Budget> {
        Some(given.unwrap_or(Budget::Time(USUAL_TIME)))
            .filter(|budget| !matches!(budget, Budget::Fraction(_)))
    }

    #[doc(hidden)]
    pub fn count(self, space: &Space) -> Option<u64> {
        match self {
            Budget::Count(count) => Some(count),
            // The nudge keeps 1/49 of 49 from rounding down to nothing.
            Budget::Fraction(share) => Some(((space.count()? as f64 * share + 1e-9) as u64).max(1)),
            Budget::Time(_) => None,
        }
    }

    #[doc(hidden)]
    pub fn time(self) -> Option<Duration> {
        if let Budget::Time(time) = self {
            Some(time)
        } else {
            None
        }
    }

    /// The budget of each search, and the time of the whole run. Datasets that grow are tuned one
    /// after another, so each needs a count, or the first would take all the time.
    pub(crate) fn with_time(
        given: Option<Budget>,
        growth: Option<&Growth>,
        experiment: &Experiment,
    ) -> Option<(Budget, Option<Duration>)> {
        let resolve = |given| match experiment.flag_sets.are_searched {
            true => Budget::of_countless(given),
            false => Budget::resolve(given, &experiment.workloads),
        };
        let Some(growth) = growth else {
            return resolve(given).map(|budget| (budget, budget.time()));
        };
        let count = given.filter(|budget| budget.time().is_none());
        let budget = resolve(count.or(Some(Budget::Count(COVERED))))?;
        Some((budget, given.and_then(Budget::time).or(growth.max_time)))
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let budget = if let Ok(count) = text.parse() {
            (count > 0).then_some(Budget::Count(count))
        } else if let Some(share) = number(text).or_else(|| {
            text.split_once('/')
                .and_then(|(a, b)| Some(number(a)? / number(b)?))
        }) {
            (share > 0.0 && share <= 1.0).then_some(Budget::Fraction(share))
        } else {
            // In lower case, because `10M` would be ten months.
            humantime::parse_duration(&text.to_lowercase())
                .ok()
                .filter(|time| !time.is_zero())
                .map(|time| Budget::Time(time.min(FOREVER)))
        };
        budget.ok_or("give a count (200), a time (90s, 10m) or a fraction (1/64), above zero")
    }
}

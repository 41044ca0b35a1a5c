//! The configurations that no other beats in both time and a second objective.

use super::{Reaction, Workload};
pub use crate::store::Objective;
use crate::store::Record;

#[derive(Clone, Copy)]
pub struct Trade<'a> {
    pub reaction: &'a Reaction<'a>,
    pub time_s: f64,
    pub value: f64,
}

impl Objective {
    pub const SIZE: &'static str = "binary_bytes";

    pub fn size() -> Self {
        Objective {
            name: Self::SIZE.into(),
            maximise: false,
        }
    }

    /// All that a record offers to trade against its time.
    pub fn offered(record: &Record) -> impl Iterator<Item = (&'static str, f64)> {
        let size = record.binary_bytes.map(|bytes| (Self::SIZE, bytes as f64));
        let build = record.build_s.map(|seconds| ("build_s", seconds));
        let metrics = record.dimensions.metrics.iter();
        (metrics
            .map(|(name, value)| (name.as_str(), *value))
            .chain(size))
        .chain(build)
    }

    /// Every configuration that has both a time and the quantity.
    pub fn trades<'a>(self, workload: &'a Workload) -> impl Iterator<Item = Trade<'a>> + Clone {
        let trade = move |(reaction, time_s): (&'a Reaction, f64)| {
            let (_, value) = Self::offered(reaction.record).find(|(name, _)| self.name == *name)?;
            Some(Trade {
                reaction,
                time_s,
                value,
            })
        };
        workload.timed().filter_map(trade)
    }

    /// The front, fastest first. Of exact ties, the lowest number stands for all.
    pub fn front<'a>(&self, workload: &'a Workload) -> Vec<Trade<'a>> {
        let cost = |trade: &Trade| {
            if self.maximise {
                -trade.value
            } else {
                trade.value
            }
        };
        // A lucky time of the baseline's own binary is no trade-off.
        let trades = self
            .trades(workload)
            .filter(|trade| !workload.is_noise(trade.reaction));
        let mut trades: Vec<Trade> = trades.collect();
        trades.sort_unstable_by(|a, b| {
            (a.time_s.total_cmp(&b.time_s))
                .then(cost(a).total_cmp(&cost(b)))
                .then_with(|| a.reaction.solution.cmp(&b.reaction.solution))
        });
        let mut least = f64::INFINITY;
        trades.retain(|trade| {
            let better = cost(trade) < least;
            least = least.min(cost(trade));
            better
        });
        trades.shrink_to_fit();
        trades
    }
}

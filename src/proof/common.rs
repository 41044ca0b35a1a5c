//! One set of flags for several workloads: the best geometric mean, with a bound on the worst slowdown.

use indexmap::IndexMap;

use super::Verdict;
use super::rounds::FlagsWorth;
use super::standing::scores;
use crate::flags;
use crate::store::Record;
use crate::value::Name;

/// No workload may take more than this times its baseline's time, unless the user says otherwise.
pub const USUAL_MAX_SLOWDOWN: f64 = 1.03;

/// Of sets that are this close for each flag more, the shorter is taken.
const FLAG_PRICE: f64 = 0.002;

#[derive(Clone, Debug)]
pub struct Common<'a> {
    pub flags: Name,
    /// For each workload, the search's best record with the flags, and its speedup: as it was
    /// measured afresh, unless the verdict is `Unconfirmed`.
    pub members: Vec<(&'a Record, f64)>,
    pub verdict: Verdict,
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

fn is_within(mut speedups: impl Iterator<Item = f64>, max_slowdown: f64) -> bool {
    speedups.all(|speedup| speedup * max_slowdown >= 1.0)
}

/// For each set of flags that has worked, its best record and that one's speedup in the search.
fn by_flags<'a>(records: &[&'a Record]) -> IndexMap<Name, (&'a Record, f64)> {
    let mut best: IndexMap<Name, (&Record, f64)> = IndexMap::new();
    let Some(baseline) = super::reference(records) else {
        return best;
    };
    for (score, record) in scores(records, baseline)
        .into_iter()
        .filter(|(_, it)| !(it.baseline && it.configuration() == baseline.configuration()))
    {
        let is_twin = record.binary_hash.is_some()
            && record.binary_hash == baseline.binary_hash
            && record.dimensions.params == baseline.dimensions.params;
        let speedup = if is_twin { 1.0 } else { 1.0 / score };
        if best
            .get(&record.flags)
            .is_none_or(|(_, known)| speedup > *known)
        {
            best.insert(record.flags, (record, speedup));
        }
    }
    best
}

impl<'a> Common<'a> {
    /// Takes each workload's current records. `None` when no set gains within the bound.
    pub fn of(workloads: &[impl AsRef<[&'a Record]>], max_slowdown: f64) -> Option<Self> {
        let workloads = &Vec::from_iter(workloads.iter().map(AsRef::as_ref));
        let varies = |records: &&[&Record]| {
            records
                .iter()
                .any(|record| record.flags != records[0].flags)
        };
        if workloads.len() < 2 || !workloads.iter().all(varies) {
            return None;
        }
        let (mut shared, mut bars) = (IndexMap::<Name, Vec<(&Record, f64)>>::new(), Vec::new());
        for records in workloads {
            let mut own = by_flags(records);
            if bars.is_empty() {
                shared.extend(own.keys().map(|flags| (*flags, Vec::new())));
            }
            // What the baseline's flags gain with their best parameters is there to be beaten.
            let kept = super::reference(records).and_then(|it| own.shift_remove(&it.flags));
            bars.push(kept.map_or(1.0, |(_, speedup)| speedup.max(1.0)));
            shared
                .retain(|flags, members| own.get(flags).map(|best| members.push(*best)).is_some());
        }
        let candidates = shared.into_iter().map(|(flags, members)| Common {
            flags,
            members,
            verdict: Verdict::Unconfirmed,
        });
        let merit = |common: &Common| {
            common.speedup().ln() - FLAG_PRICE * flags::split(common.flags).count() as f64
        };
        let best = candidates
            .filter(|common| {
                let gains = common
                    .members
                    .iter()
                    .zip(&bars)
                    .map(|((_, own), bar)| own / bar);
                geometric_mean(gains.clone()) > 1.0 && is_within(gains, max_slowdown)
            })
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        Some(best.afresh(workloads, max_slowdown).unwrap_or(best))
    }

    /// The same by the samples that were taken after the search, if every workload has them.
    fn afresh(&self, workloads: &[&[&'a Record]], max_slowdown: f64) -> Option<Self> {
        let duels = workloads
            .iter()
            .map(|records| FlagsWorth::latest(records, self.flags));
        let gains: Vec<_> = duels.collect::<Option<_>>()?;
        let members = self
            .members
            .iter()
            .zip(&gains)
            .map(|((record, _), gain)| (*record, gain.over_baseline.speedup));
        let mut common = Common {
            flags: self.flags,
            members: members.collect(),
            verdict: Verdict::NoGain,
        };
        let alone = gains.iter().map(|gain| gain.alone);
        if geometric_mean(alone.clone().map(|gain| gain.low)) > 1.0
            && is_within(alone.map(|gain| gain.speedup), max_slowdown)
        {
            common.verdict = Verdict::Confirmed;
        }
        Some(common)
    }

    pub fn speedup(&self) -> f64 {
        geometric_mean(self.members.iter().map(|(_, speedup)| *speedup))
    }

    pub fn worst(&self) -> (&'a Record, f64) {
        let members = self.members.iter().copied();
        members
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or(self.members[0])
    }
}

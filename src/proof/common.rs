//! One set of flags for several workloads: the best geometric mean, with a bound on the worst slowdown.

use indexmap::IndexMap;

use super::standing::scores;
use super::{Duel, Verdict};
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

/// For each set of flags that has worked, its best record and that one's speedup in the search.
fn by_flags<'a>(records: &[&'a Record]) -> IndexMap<Name, (&'a Record, f64)> {
    let mut best: IndexMap<Name, (&Record, f64)> = IndexMap::new();
    let Some(baseline) = super::reference(records) else {
        return best;
    };
    for (score, record) in scores(records, baseline)
        .into_iter()
        .filter(|(_, record)| record.flags != baseline.flags)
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
        let mut shared: IndexMap<Name, Vec<(&Record, f64)>> = by_flags(workloads[0])
            .into_iter()
            .map(|(flags, best)| (flags, vec![best]))
            .collect();
        for records in &workloads[1..] {
            let own = by_flags(records);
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
            .filter(|common| common.speedup() > 1.0 && common.is_within(max_slowdown))
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        Some(best.afresh(workloads, max_slowdown).unwrap_or(best))
    }

    /// The same by the samples that were taken after the search, if every workload has them.
    fn afresh(&self, workloads: &[&[&'a Record]], max_slowdown: f64) -> Option<Self> {
        let duels = workloads
            .iter()
            .map(|records| Duel::latest(records, |record| record.flags == self.flags)?.gain);
        let gains: Vec<_> = duels.collect::<Option<_>>()?;
        let members = self
            .members
            .iter()
            .zip(&gains)
            .map(|((record, _), gain)| (*record, gain.speedup));
        let mut common = Common {
            flags: self.flags,
            members: members.collect(),
            verdict: Verdict::NoGain,
        };
        if geometric_mean(gains.iter().map(|gain| gain.low)) > 1.0 && common.is_within(max_slowdown)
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

    fn is_within(&self, max_slowdown: f64) -> bool {
        self.worst().1 * max_slowdown >= 1.0
    }
}

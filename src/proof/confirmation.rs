//! The records of one confirmation, judged.

use super::interval::Gain;
use super::rounds::judge;
use crate::store::{Configuration, Phase, Record, Status};

#[derive(Debug)]
pub struct Confirmation<'a> {
    pub baseline: &'a Record,
    /// The finalists with a trustworthy time, fastest first.
    pub contenders: Vec<Contender<'a>>,
    /// All the finalists, those that failed too.
    finalists: Vec<&'a Record>,
}

#[derive(Clone, Copy, Debug)]
pub struct Contender<'a> {
    pub record: &'a Record,
    pub gain: Gain,
}

impl<'a> Confirmation<'a> {
    /// The newest confirmation among records in time order, if it is complete.
    pub(super) fn latest(records: &[&'a Record], baseline: &Configuration) -> Option<Self> {
        let group = |record: &Record| record.confirmation.unwrap_or(record.run);
        let confirming = records
            .iter()
            .copied()
            .filter(|record| record.phase == Phase::Confirm);
        let last = confirming.clone().next_back()?;
        let (baselines, finalists): (Vec<_>, Vec<_>) = confirming
            .filter(|record| group(record) == group(last))
            .partition(|record| record.configuration() == *baseline);
        let whole = last
            .confirmation_size
            .is_none_or(|size| size as usize == finalists.len() + 1);
        let baseline = *baselines
            .last()
            .filter(|record| whole && record.time_s.is_some())?;

        let mut contenders = Vec::new();
        for &record in &finalists {
            if record.status == Status::Ok && !record.too_short() && !baseline.too_short() {
                let gain = judge(baseline, record, finalists.len())?;
                contenders.push(Contender { record, gain });
            }
        }
        contenders.sort_by(|a, b| b.gain.speedup.total_cmp(&a.gain.speedup));
        Some(Confirmation {
            baseline,
            contenders,
            finalists,
        })
    }

    /// The fastest finalist whose interval lies above 1.
    pub fn winner(&self) -> Option<Contender<'a>> {
        self.contenders
            .iter()
            .copied()
            .find(|contender| contender.gain.is_confirmed())
    }

    pub fn covers(&self, finalist: &Record) -> bool {
        let wanted = finalist.configuration();
        self.finalists
            .iter()
            .any(|record| record.configuration() == wanted)
    }

    pub(super) fn lost_a_finalist(&self) -> bool {
        self.finalists
            .iter()
            .any(|record| record.status != Status::Ok)
    }
}

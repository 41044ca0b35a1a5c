//! A cluster's nodes may differ. Their times then do not compare, but their finalists still deserve
//! a place in the one confirmation.

use indexmap::IndexMap;

use super::{closed, is_alike};
use crate::proof::{self, Standing};
use crate::spec::{Experiment, Trial};
use crate::store::{Phase, Record};
use crate::value::Name;

/// The finalists of searches with this `compiler` that are no earlier campaign's, and whose
/// fingerprints are not `ours`, which has one for each workload.
pub fn others_finalists(
    experiment: &Experiment,
    compiler: Name,
    ours: &[Name],
    stored: &[Record],
) -> Vec<Trial> {
    let workloads =
        IndexMap::<_, _>::from_iter(experiment.workloads.iter().map(|w| w.dataset).zip(0..));
    let mut searches: IndexMap<(usize, Name), Vec<&Record>> = IndexMap::new();
    for record in stored
        .iter()
        .filter(|record| is_alike(record.compiler, compiler))
    {
        if let Some(&at) = workloads
            .get(&record.dataset)
            .filter(|at: &&usize| ours[**at] != record.fingerprint)
        {
            searches
                .entry((at, record.fingerprint))
                .or_default()
                .push(record);
        }
    }
    let closed = closed(ours, stored);
    let finalists = |((workload, fingerprint), records): ((usize, Name), Vec<&Record>)| {
        let standing = Standing::of(&proof::current(records))
            .filter(|it| it.confirmation.is_none() || !closed.contains(&fingerprint));
        let counting =
            (standing.into_iter().flat_map(|standing| standing.finalists)).filter(|record| {
                experiment
                    .flag_sets
                    .count_today(record.flags, Phase::Search)
            });
        let trials =
            counting.filter_map(|record| experiment.trial_like(workload, &record.choices()));
        Vec::from_iter(trials.filter(|trial| *trial != experiment.baseline(workload)))
    };
    searches.into_iter().flat_map(finalists).collect()
}

//! For a search that is made elsewhere, from what the program is like.

use super::bench::Halt;
use super::{History, RunError, Runner};
use crate::features;
use crate::search::Search;
use crate::store::Record;
use crate::value::Named;

impl Runner<'_> {
    /// Each workload's features. Those that are not stored cost a build and a run of the baseline.
    pub fn features(&self, histories: &[History]) -> Result<Vec<Named<f64>>, RunError> {
        let stored = |history: &History| {
            history
                .records
                .iter()
                .map(features::stored)
                .rfind(|found| !found.is_empty())
        };
        let stored = Vec::from_iter(histories.iter().map(stored));
        let lacking = Vec::from_iter((0..stored.len()).filter(|at| stored[*at].is_none()));
        self.rehearse(&lacking, |at| !histories[at].records.is_empty())?;
        let all = stored.into_iter().enumerate();
        Ok(all
            .map(|(at, stored)| stored.unwrap_or_else(|| self.target.features(at)))
            .collect())
    }

    /// As [`Runner::run`], with this search in place of the one that the options name.
    pub fn run_search(
        &self,
        histories: Vec<History>,
        search: &mut dyn Search,
    ) -> Result<Vec<Vec<Record>>, RunError> {
        let (run, _) = self.resume(histories, None, |trial, cost, _| search.tell(trial, cost));
        Halt::settle(match &self.experiment.growth {
            Some(growth) => run.grow(growth, None, search, &[]),
            None => run.phases(search, Vec::new(), 0..run.sheets.len()),
        })?;
        Ok(run.into_records())
    }
}

//! Which search a run uses, and on what budget.

use std::time::Duration;

use super::{RunError, Runner};
use crate::search::{
    FlagSearch, Given, OptionSearch, OptionSpaces, PerWorkload, Search, StrategyKind,
};
use crate::spec::{Budget, Growth};

impl Runner<'_> {
    pub(super) fn given_budget(&self) -> Option<Budget> {
        self.options.budget.or(self.experiment.measuring.budget)
    }

    /// A plugin chooses the datasets itself.
    pub(super) fn growth(&self) -> Option<&Growth> {
        (self.experiment.growth.as_ref()).filter(|_| self.experiment.plugin.is_none())
    }

    /// `work` gets the search, its budget for each workload, and the time of the whole run.
    pub(super) fn with_search<T>(
        &self,
        work: impl FnOnce(&mut dyn Search, Budget, Option<Duration>) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let (experiment, options) = (self.experiment, self.options);
        let (workloads, method) = (&experiment.workloads, &options.method);
        let (budget, time) = Budget::with_time(self.given_budget(), self.growth(), experiment)
            .ok_or(RunError::Uncountable)?;
        if let Some(solutions) = &options.solutions {
            let everywhere = |solution| {
                (0..workloads.len()).filter_map(move |at| experiment.trial_like(at, solution))
            };
            let trials = solutions
                .iter()
                .flat_map(everywhere)
                .filter(|trial| *trial != experiment.baseline(trial.workload));
            return work(
                &mut Given::new(trials.collect()),
                budget,
                options.budget.and_then(Budget::time),
            );
        }
        let limit = budget.count(&workloads[0].space);
        match self.target.catalogue()? {
            None => work(
                &mut PerWorkload::new(workloads, method, &options.advice, |space| {
                    budget.count(space)
                }),
                budget,
                time,
            ),
            Some(catalogue) if method.strategy == StrategyKind::Auto => {
                let ways = (method, &options.advice);
                work(
                    &mut FlagSearch::new(
                        experiment,
                        &catalogue,
                        ways,
                        &options.suggested_flags,
                        limit,
                    ),
                    budget,
                    time,
                )
            }
            Some(catalogue) => work(
                &mut OptionSearch::new(
                    &OptionSpaces::new(experiment, &catalogue),
                    (method, &options.advice),
                    limit,
                ),
                budget,
                time,
            ),
        }
    }
}

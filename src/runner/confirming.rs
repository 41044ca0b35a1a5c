//! The confirm phase: the finalists and the baseline again, in rounds of random order.

use std::time::{Duration, Instant};

use super::bench::{Bench, Halt};
use super::recording::Weighed;
use super::sheet::Locator;
use super::{Event, Run, repeats};
use crate::proof::{Gain, LOOKS, Standing, fewest_rounds, gain};
use crate::spec::Trial;
use crate::store::{self, Phase, Record, Statistic};
use crate::target::{Build, Failure};

/// A finalist whose rounds show less of a gain than this is not worth more rounds.
const PROMISING: f64 = 1.01;

/// The baseline or a finalist.
struct Entrant {
    trial: Trial,
    build: Build,
    outcome: Result<Vec<Weighed>, Failure>,
    running: bool,
}

impl Entrant {
    fn costs(&self) -> Vec<f64> {
        self.outcome.iter().flatten().map(|run| run.cost).collect()
    }
}

impl Run<'_> {
    /// `waiting` workloads share what is left of a time budget. False when that is too little.
    pub(super) fn confirm(
        &self,
        bench: &mut Bench,
        workload: usize,
        waiting: usize,
    ) -> Result<bool, Halt> {
        let experiment = self.runner.experiment;
        let Some((mut finalists, wall)) = self.finalists(workload) else {
            return Ok(false);
        };
        let cost =
            |finalists: usize| wall * ((finalists + 1) * (fewest_rounds(finalists) + 1)) as u32;
        let left = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        // Better to prove the leader, and some workloads, than to prove nothing.
        let share = left.map(|left| (left / waiting as u32).max(cost(1) * 5 / 4).min(left));
        while finalists.len() > 1
            && share.is_some_and(|share| cost(finalists.len()) * 5 / 4 > share)
        {
            finalists.pop();
        }
        let stop = share.map(|share| Instant::now() + share);
        let count = finalists.len();
        self.runner.sink.tell(Event::Confirming {
            dataset: &experiment.workloads[workload].dataset,
            finalists: count,
        });

        let mut entrants = Vec::new();
        for trial in std::iter::once(experiment.baseline(workload)).chain(finalists) {
            let (build, outcome) = match bench.build_alone(&trial, self.limits(workload))? {
                Ok(build) => (build, Ok(Vec::new())),
                Err(failure) => (Build::default(), Err(failure)),
            };
            entrants.push(Entrant {
                trial,
                build,
                running: outcome.is_ok(),
                outcome,
            });
        }
        let rounds = self.run_rounds(bench, &mut entrants, stop)?;
        if let Err(failure) = &entrants[0].outcome {
            return Err(self
                .runner
                .failing_baseline(&entrants[0].trial, failure.clone())
                .into());
        }
        if count > 0 && rounds < fewest_rounds(count) {
            return Ok(false);
        }

        let (stamp, id) = (
            self.sheets[workload].lock().stamp.clone(),
            store::new_id().into(),
        );
        let records = entrants.iter().map(|entrant| Record {
            confirmation: Some(id),
            confirmation_size: Some(entrants.len() as u32),
            ..self.runner.record(
                &stamp,
                &entrant.trial,
                Phase::Confirm,
                &entrant.build,
                entrant.outcome.as_deref(),
            )
        });
        self.commit(workload, records.collect())?;
        Ok(entrants.iter().any(|entrant| entrant.outcome.is_err()))
    }

    /// The finalists, and what a run of the baseline costs.
    fn finalists(&self, workload: usize) -> Option<(Vec<Trial>, Duration)> {
        let sheet = self.sheets[workload].lock();
        let locator = Locator::new(&self.runner.experiment.workloads[workload]);
        let standing = Standing::of(&sheet.records.iter().collect::<Vec<_>>())?;
        let configs = standing
            .finalists
            .iter()
            .filter_map(|record| locator.find(record));
        Some((
            configs.map(|config| Trial { workload, config }).collect(),
            sheet.baseline.as_ref()?.1,
        ))
    }

    /// Gives how many rounds were run, after one to warm up.
    fn run_rounds(
        &self,
        bench: &mut Bench,
        entrants: &mut [Entrant],
        stop: Option<Instant>,
    ) -> Result<usize, Halt> {
        let workload = entrants[0].trial.workload;
        // The order must be new each time, or a confirmation that is repeated shares its luck.
        let mut rng = fastrand::Rng::with_seed(
            self.runner.options.method.seed ^ self.sheets[workload].lock().records.len() as u64,
        );
        let most = if entrants.len() == 1 {
            repeats::USUAL
        } else {
            LOOKS[LOOKS.len() - 1]
        };
        let _lease = bench.lease_to_time()?;
        for round in 0..=most {
            let start = Instant::now();
            let mut order: Vec<&mut Entrant> = entrants
                .iter_mut()
                .filter(|entrant| entrant.running)
                .collect();
            rng.shuffle(&mut order);
            for entrant in order {
                match (
                    bench.sample(&entrant.trial, self.limits(workload)),
                    &mut entrant.outcome,
                ) {
                    (Ok(Ok(sample)), Ok(samples)) => samples.extend((round > 0).then_some(sample)),
                    (Ok(Err(failure)), _) => {
                        self.blame(bench, workload, &failure)?;
                        (entrant.outcome, entrant.running) = (Err(failure), false);
                    }
                    // The budget has run out, and the whole rounds so far still count.
                    (Err(Halt::Cancelled), _) if bench.cancel.signal().is_none() => {
                        return Ok(round.saturating_sub(1));
                    }
                    (halted, _) => drop(halted?),
                }
            }
            let is_decided = LOOKS.contains(&round) && self.look(entrants);
            if is_decided
                || !entrants[0].running
                || stop.is_some_and(|stop| Instant::now() + start.elapsed() > stop)
            {
                return Ok(round);
            }
        }
        Ok(most)
    }

    /// Retires the finalists that cannot win. True when more rounds would change nothing.
    fn look(&self, entrants: &mut [Entrant]) -> bool {
        let Some((baseline, finalists)) = entrants.split_first_mut() else {
            return true;
        };
        let (baseline, count) = (baseline.costs(), finalists.len());
        let measuring = self.runner.experiment.measuring;
        let judge = |entrant: &Entrant| {
            let steps: Vec<f64> = entrant
                .outcome
                .iter()
                .flatten()
                .map(|run| {
                    if measuring.objective.is_some() {
                        0.0
                    } else {
                        run.sample.resolution_s
                    }
                })
                .collect();
            gain(
                &baseline,
                &entrant.costs(),
                measuring.statistic,
                Statistic::Minimum.of(&steps)?,
                count,
            )
        };
        let gains: Vec<Option<Gain>> = finalists.iter().map(judge).collect();
        let proven = gains
            .iter()
            .flatten()
            .filter(|gain| gain.is_confirmed())
            .map(|gain| gain.centre)
            .fold(1.0, f64::max);
        let mut is_decided = true;
        for (finalist, gain) in finalists.iter_mut().zip(gains) {
            let is_open =
                gain.is_some_and(|gain| !gain.is_confirmed() && gain.centre > proven * PROMISING);
            finalist.running &= is_open || gain.is_some_and(|gain| gain.is_confirmed());
            is_decided &= !(is_open && finalist.running);
        }
        is_decided
    }
}

//! Measures several configurations side by side, in rounds of random order.

use std::thread;
use std::time::Instant;

use super::Run;
use super::bench::{Bench, Halt};
use super::recording::Weighed;
use crate::proof::{Gain, LOOKS, gain};
use crate::spec::{Measuring, Trial};
use crate::store::{self, Phase, Record, Statistic};
use crate::target::{Build, Failure};

/// The first of a race is what the others are held against.
pub struct Entrant {
    pub trial: Trial,
    pub build: Build,
    pub outcome: Result<Vec<Weighed>, Failure>,
    pub running: bool,
}

impl Entrant {
    pub fn costs(&self) -> Vec<f64> {
        self.outcome.iter().flatten().map(|run| run.cost).collect()
    }

    /// As one of so many `rivals`.
    pub fn gain_over(
        &self,
        baseline: &Entrant,
        measuring: &Measuring,
        rivals: usize,
    ) -> Option<Gain> {
        self.outcome.as_ref().ok()?;
        let runs = self.outcome.iter().chain(&baseline.outcome).flatten();
        let steps: Vec<f64> = runs.map(|run| run.sample.resolution_s).collect();
        let step = if measuring.objective.is_some() {
            0.0
        } else {
            Statistic::Minimum.of(&steps)?
        };
        gain(
            &baseline.costs(),
            &self.costs(),
            measuring.statistic,
            step,
            rivals,
        )
    }
}

impl Run<'_> {
    /// Builds the trials, which are of one workload.
    pub(super) fn enter(
        &self,
        bench: &mut Bench,
        trials: Vec<Trial>,
    ) -> Result<Vec<Entrant>, Halt> {
        let _ahead = self.build_ahead(bench, &trials);
        let entrant = |trial: Trial| {
            let (build, outcome) = match bench.build_alone(&trial, self.limits(trial.workload))? {
                Ok(build) => (build, Ok(Vec::new())),
                Err(failure) => (Build::default(), Err(failure)),
            };
            Ok(Entrant {
                trial,
                build,
                running: outcome.is_ok(),
                outcome,
            })
        };
        trials.into_iter().map(entrant).collect()
    }

    /// Where workers share their builds, makes them on all cores, and holds them.
    fn build_ahead(&self, bench: &Bench, trials: &[Trial]) -> Vec<Build> {
        let (runner, cancel) = (self.runner, bench.cancel);
        let are_shared = self.sheets[trials[0].workload].lock().shares_builds();
        let workers = runner
            .options
            .jobs
            .min(runner.target.max_workers())
            .min(trials.len());
        if !are_shared || workers < 2 {
            return Vec::new();
        }
        let left = parking_lot::Mutex::new(trials.iter());
        let work = || {
            let mut worker = runner.target.worker();
            let mut bench = Bench::new(runner, worker.as_mut(), cancel);
            let build = |trial: &Trial| {
                let _lease = bench.lease_to_build().ok()?;
                bench.build(trial, self.limits(trial.workload)).ok()?.ok()
            };
            Vec::from_iter(std::iter::from_fn(|| left.lock().next()).filter_map(build))
        };
        thread::scope(|scope| {
            let threads = Vec::from_iter((0..workers).map(|_| scope.spawn(work)));
            threads
                .into_iter()
                .flat_map(|thread| thread.join())
                .flatten()
                .collect()
        })
    }

    /// Gives how many rounds were run, after one to warm up. `look` is asked after each whether
    /// that is enough, and may retire entrants.
    pub(super) fn run_rounds(
        &self,
        bench: &mut Bench,
        entrants: &mut [Entrant],
        (most, stop): (usize, Option<Instant>),
        look: impl Fn(usize, &mut [Entrant]) -> bool,
    ) -> Result<usize, Halt> {
        let workload = entrants[0].trial.workload;
        // The order must be new each time, or a confirmation that is repeated shares its luck.
        let mut rng = fastrand::Rng::with_seed(
            self.runner.options.method.seed ^ self.sheets[workload].lock().records.len() as u64,
        );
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
            let is_decided = look(round, entrants);
            if is_decided
                || !entrants[0].running
                || stop.is_some_and(|stop| Instant::now() + start.elapsed() > stop)
            {
                return Ok(round);
            }
        }
        Ok(most)
    }

    /// The records of a race. Its samples at one index come from one round.
    pub(super) fn group(&self, entrants: &[Entrant], phase: Phase) -> Vec<Record> {
        let stamp = self.sheets[entrants[0].trial.workload].lock().stamp.clone();
        let id = store::new_id().into();
        let record = |entrant: &Entrant| Record {
            confirmation: Some(id),
            confirmation_size: Some(entrants.len() as u32),
            ..self.runner.record(
                &stamp,
                &entrant.trial,
                phase,
                &entrant.build,
                entrant.outcome.as_deref(),
            )
        };
        entrants.iter().map(record).collect()
    }

    /// Nothing can be said of a race whose baseline has failed.
    pub(super) fn unless_failed(&self, baseline: &Entrant) -> Result<(), Halt> {
        match &baseline.outcome {
            Err(failure) => Err(self
                .runner
                .failing_baseline(&baseline.trial, failure.clone())
                .into()),
            Ok(_) => Ok(()),
        }
    }

    /// The baseline against one trial, until its interval lies clear of `mark` or the rounds run out.
    pub(super) fn duel(
        &self,
        bench: &mut Bench,
        trial: &Trial,
        mark: f64,
    ) -> Result<(Vec<Entrant>, Option<Gain>), Halt> {
        let experiment = self.runner.experiment;
        let judge =
            |entrants: &[Entrant]| entrants[1].gain_over(&entrants[0], &experiment.measuring, 1);
        let look = |round, entrants: &mut [Entrant]| {
            let is_clear = |gain: Gain| gain.low > mark || gain.high < mark;
            (round > 0 && !entrants[1].running)
                || (LOOKS.contains(&round) && judge(entrants).is_some_and(is_clear))
        };
        let mut entrants = self.enter(
            bench,
            vec![experiment.baseline(trial.workload), trial.clone()],
        )?;
        self.run_rounds(
            bench,
            &mut entrants,
            (LOOKS[LOOKS.len() - 1], self.deadline),
            look,
        )?;
        self.unless_failed(&entrants[0])?;
        if entrants[0].costs().is_empty() {
            return Err(Halt::Cancelled);
        }
        let gain = judge(&entrants);
        Ok((entrants, gain))
    }
}

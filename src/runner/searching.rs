//! The search phase: workers take jobs from the strategy, build them, and time them.

use std::thread;
use std::time::{Duration, Instant};

use super::bench::{Attempt, Bench, Halt};
use super::queue::{Job, Outlook, Queue};
use super::recording::Weighed;
use super::{Event, Run, repeats};
use crate::spec::Trial;
use crate::store::{Phase, Record, Status};
use crate::target::{Build, Failure, Worker};

/// The baseline is timed again after this many configurations, to follow the machine's drift.
const ANCHOR_INTERVAL: usize = 10;

impl Run<'_> {
    /// Measures a workload's baseline, which every other result is held against.
    pub(super) fn open(
        &self,
        worker: &mut dyn Worker,
        queue: &Queue,
        workload: usize,
    ) -> Result<(), Halt> {
        let (build, samples) = self.measure_baseline(
            &mut Bench::new(self.runner, worker, self.runner.cancel),
            workload,
        )?;
        let trial = self.runner.experiment.baseline(workload);
        let record = self.search_record(&trial, &build, Ok(&samples));
        queue.expect_one();
        self.report(queue, &trial, record, None)
    }

    /// Runs the baseline, unless it has run, for its output and its pace. It leaves no record,
    /// which would pass for more searching.
    pub(super) fn warm_up(&self, bench: &mut Bench, workload: usize) -> Result<(), Halt> {
        let has_run = self.sheets[workload].lock().baseline.is_some();
        if has_run {
            Ok(())
        } else {
            self.measure_baseline(bench, workload).map(drop)
        }
    }

    fn measure_baseline(
        &self,
        bench: &mut Bench,
        workload: usize,
    ) -> Result<(Build, Vec<Weighed>), Halt> {
        let (trial, limits) = (
            self.runner.experiment.baseline(workload),
            self.limits(workload),
        );
        let failing = |failure| self.runner.failing_baseline(&trial, failure);
        let build = bench.build_alone(&trial, limits)?.map_err(failing)?;
        let _lease = bench.lease_to_time()?;
        let samples = self.sample_baseline(bench, workload)?.map_err(failing)?;
        let wall =
            samples.iter().map(|run| run.sample.wall).sum::<Duration>() / samples.len() as u32;
        self.sheets[workload].lock().baseline = Some((build.clone(), wall));
        Ok((build, samples))
    }

    pub(super) fn search(&self, first: &mut dyn Worker, queue: &Queue) -> Result<(), Halt> {
        let start = Instant::now();
        let deadlines = || self.search_deadlines(start);
        let cancel = self
            .runner
            .cancel
            .until(deadlines().map(|ends| ends.stopping));
        let next = || queue.next(&cancel, || Some(deadlines()?.starting));
        let remaining = queue
            .remaining()
            .map_or(usize::MAX, |remaining| remaining as usize);
        let workers = self
            .runner
            .options
            .jobs
            .max(self.runner.target.devices())
            .min(self.runner.target.max_workers())
            .min(remaining);
        let work = |worker: &mut dyn Worker| {
            let mut bench = Bench::new(self.runner, worker, &cancel);
            let worked =
                std::iter::from_fn(next).try_for_each(|job| self.work(&mut bench, queue, &job));
            Halt::settle(worked).inspect_err(|_| cancel.abort())
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..workers)
                .map(|_| scope.spawn(|| work(self.runner.target.worker().as_mut())))
                .collect();
            let own = work(first);
            let others = others.into_iter().map(|other| {
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            Ok(others.fold(own, Result::and)?)
        })
    }

    fn work(&self, bench: &mut Bench, queue: &Queue, job: &Job) -> Result<(), Halt> {
        let mut builds = Vec::new();
        let lease = bench.lease_to_build()?;
        for trial in job {
            // Any worker may have to time the baseline, and should not build it meanwhile.
            let limits = self.limits(trial.workload);
            let baseline = self.runner.experiment.baseline(trial.workload);
            if let Ok(build) = bench.build(&baseline, limits)? {
                self.sheets[trial.workload]
                    .lock()
                    .note_baseline_build(&build);
            }
            builds.push(bench.build(trial, limits)?);
        }
        drop(lease);

        let mut built = Vec::new();
        for (trial, mut build) in job.iter().zip(builds) {
            if build.as_ref().is_err_and(|failure| failure.out_of_memory) {
                build = bench.build_alone(trial, self.limits(trial.workload))?;
            }
            match build {
                Ok(build) => built.push((trial, build)),
                Err(failure) => self.report(
                    queue,
                    trial,
                    self.search_record(trial, &Build::default(), Err(&failure)),
                    None,
                )?,
            }
        }
        let _lease = (!built.is_empty())
            .then(|| bench.lease_to_time())
            .transpose()?;
        built
            .into_iter()
            .try_for_each(|(trial, build)| self.measure(bench, queue, trial, build))
    }

    fn measure(
        &self,
        bench: &mut Bench,
        queue: &Queue,
        trial: &Trial,
        build: Build,
    ) -> Result<(), Halt> {
        let (experiment, sheet) = (self.runner.experiment, &self.sheets[trial.workload]);
        let twin = sheet.lock().twin(&build, experiment.params(trial)).cloned();
        if let Some(twin) = twin {
            let record = self.search_record(trial, &build, Ok(&[])).repeating(&twin);
            return self.report(queue, trial, record, None);
        }

        if sheet.lock().since_anchor >= ANCHOR_INTERVAL {
            self.anchor(bench, trial.workload)?;
        }
        let (best_cost, margin) = {
            let sheet = sheet.lock();
            (
                sheet.best_cost(),
                sheet.noise.margin(experiment.flag_sets.are_searched),
            )
        };
        let outcome = bench.repeat(trial, self.limits(trial.workload), |costs| match experiment
            .measuring
            .repeats
        {
            Some(fixed) => costs.len() < fixed,
            None => repeats::wants_more(costs, experiment.measuring.statistic, best_cost, margin),
        })?;
        if let Err(failure) = &outcome {
            self.blame(bench, trial.workload, failure)?;
        }
        self.report(
            queue,
            trial,
            self.search_record(trial, &build, outcome.as_deref()),
            Some(build),
        )
    }

    /// Before a configuration is called wrong, the baseline must still be right: an output with
    /// the time of day in it stays the same for a while.
    pub(super) fn blame(
        &self,
        bench: &mut Bench,
        workload: usize,
        failure: &Failure,
    ) -> Result<(), Halt> {
        if failure.status == Status::WrongOutput {
            let outcome = bench.sample(
                &self.runner.experiment.baseline(workload),
                self.limits(workload),
            )?;
            self.unless_unsteady(workload, outcome)?;
        }
        Ok(())
    }

    /// Times the baseline again. Needs the lease to time.
    pub(super) fn anchor(&self, bench: &mut Bench, workload: usize) -> Result<(), Halt> {
        let outcome = self.sample_baseline(bench, workload)?;
        let build = {
            let mut sheet = self.sheets[workload].lock();
            sheet.since_anchor = 0;
            sheet.baseline.clone()
        };
        if let Some((samples, (build, _))) = self.unless_unsteady(workload, outcome)?.zip(build) {
            let record = self.search_record(
                &self.runner.experiment.baseline(workload),
                &build,
                Ok(&samples),
            );
            self.commit(workload, vec![record])?;
        }
        Ok(())
    }

    /// A baseline that has worked and fails once is let off, so that a night's run goes on.
    /// One whose answer changes is not.
    fn unless_unsteady<T>(
        &self,
        workload: usize,
        outcome: Result<T, Failure>,
    ) -> Result<Option<T>, Halt> {
        match outcome {
            Err(failure) if failure.status == Status::WrongOutput => Err(self
                .runner
                .failing_baseline(&self.runner.experiment.baseline(workload), failure)
                .into()),
            outcome => Ok(outcome.ok()),
        }
    }

    fn sample_baseline(&self, bench: &mut Bench, workload: usize) -> Attempt<Vec<Weighed>> {
        let experiment = self.runner.experiment;
        let count = experiment.measuring.repeats.unwrap_or(repeats::USUAL);
        bench.repeat(
            &experiment.baseline(workload),
            self.limits(workload),
            |costs| costs.len() < count,
        )
    }

    fn search_record(
        &self,
        trial: &Trial,
        build: &Build,
        outcome: Result<&[Weighed], &Failure>,
    ) -> Record {
        self.runner.record(
            &self.sheets[trial.workload].lock().stamp,
            trial,
            Phase::Search,
            build,
            outcome,
        )
    }

    /// Stores a result, and tells the strategy and the user.
    fn report(
        &self,
        queue: &Queue,
        trial: &Trial,
        record: Record,
        build: Option<Build>,
    ) -> Result<(), Halt> {
        let score = self.commit(trial.workload, vec![record.clone()])?;
        let Outlook {
            notes,
            remaining,
            deadline,
        } = queue.tell(trial, score, record.binary_hash);
        for note in notes {
            self.runner.sink.tell(Event::Note(&note));
        }
        let mut sheet = self.sheets[trial.workload].lock();
        if let Some((score, build)) = score.zip(build) {
            sheet.keep_if_leading(score, build);
        }

        self.runner.sink.tell(Event::Searched {
            record: &record,
            best: sheet.best(),
            remaining,
            deadline,
        });
        Ok(())
    }
}

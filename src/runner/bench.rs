//! One worker's builds and runs, under the leases that keep them from spoiling each other.

use std::sync::Once;
use std::time::Duration;

use super::recording::Weighed;
use super::{Event, RunError, Runner};
use crate::machine::{Lease, Processor};
use crate::process::{Cancel, Limit};
use crate::spec::Trial;
use crate::target::{Build, Failure, Fault, Setting, TargetError, Worker};

/// The default keeps no other run out, which suits targets that time nothing.
#[derive(Default)]
pub struct Processors {
    cpu: Processor,
    /// By the target's own numbers. Without any, the CPU is timed.
    gpus: Vec<Processor>,
}

impl Processors {
    pub fn shared_with_other_runs(setting: &Setting) -> Self {
        Processors {
            cpu: Processor::named("cpu"),
            gpus: (setting.gpus.iter())
                .map(|gpu| Processor::named(&format!("gpu-{gpu}")))
                .collect(),
        }
    }
}

/// Why the work in hand is dropped.
pub enum Halt {
    Cancelled,
    Error(RunError),
}

impl Halt {
    /// Being cancelled is no error: the records so far are the result.
    pub fn settle(outcome: Result<(), Halt>) -> Result<(), RunError> {
        match outcome {
            Err(Halt::Error(error)) => Err(error),
            _ => Ok(()),
        }
    }
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Halt::Error(error)
    }
}

/// The inner error is the configuration's own.
pub type Attempt<T> = Result<Result<T, Failure>, Halt>;

/// A scheduler that ends a job signals each of its processes, and ours may come this much later.
const SIGNAL_LAG: Duration = Duration::from_millis(500);

fn attempt<T>(outcome: Result<T, Fault>, cancel: &Cancel) -> Attempt<T> {
    let is_ended_with_us = |failure: &Failure| {
        if ["SIGTERM", "Terminated"]
            .iter()
            .any(|sign| failure.message.contains(sign))
        {
            std::thread::sleep(SIGNAL_LAG);
        }
        cancel.signal().is_some()
    };
    match outcome {
        Err(Fault::Failed(failure)) if is_ended_with_us(&failure) => Err(Halt::Cancelled),
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Failed(failure)) => Ok(Err(failure)),
        Err(Fault::Cancelled) => Err(Halt::Cancelled),
        Err(Fault::Broken(error)) => Err(Halt::Error(error.into())),
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub build: Duration,
    pub run: Duration,
}

pub struct Bench<'a> {
    runner: &'a Runner<'a>,
    worker: &'a mut dyn Worker,
    pub cancel: &'a Cancel,
}

impl<'a> Bench<'a> {
    pub fn new(runner: &'a Runner<'a>, worker: &'a mut dyn Worker, cancel: &'a Cancel) -> Self {
        Bench {
            runner,
            worker,
            cancel,
        }
    }

    fn lease(&self, processor: &'a Processor, exclusive: bool) -> Result<Lease<'a>, Halt> {
        static MENTIONED: Once = Once::new();
        let mention = || {
            MENTIONED.call_once(|| {
                self.runner
                    .sink
                    .tell(Event::Note("taking turns with another tunewright run"))
            })
        };
        let lease = processor.lease(exclusive, self.cancel, &mention);
        lease
            .map_err(|error| RunError::from(TargetError::from(error)))?
            .ok_or(Halt::Cancelled)
    }

    pub fn lease_to_build(&self) -> Result<Lease<'a>, Halt> {
        self.lease(&self.runner.processors.cpu, false)
    }

    pub fn lease_to_time(&self) -> Result<Lease<'a>, Halt> {
        let Processors { cpu, gpus } = self.runner.processors;
        self.lease(gpus.get(self.worker.device()).unwrap_or(cpu), true)
    }

    /// Needs a lease.
    pub fn build(&mut self, trial: &Trial, limits: Limits) -> Attempt<Build> {
        attempt(
            self.worker.build(
                trial,
                Limit {
                    timeout: limits.build,
                    cancel: self.cancel,
                },
            ),
            self.cancel,
        )
    }

    /// Builds with no other build to compete with for memory.
    pub fn build_alone(&mut self, trial: &Trial, limits: Limits) -> Attempt<Build> {
        let _lease = self.lease(&self.runner.processors.cpu, true)?;
        self.build(trial, limits)
    }

    /// Needs the lease to time. So a run is always alone, but memory may have been short only
    /// for the moment.
    pub fn sample(&mut self, trial: &Trial, limits: Limits) -> Attempt<Weighed> {
        if self.cancel.is_set() {
            return Err(Halt::Cancelled);
        }
        let limit = Limit {
            timeout: limits.run,
            cancel: self.cancel,
        };
        let mut run = || loop {
            let pauses = self.cancel.pauses();
            let outcome = self.worker.run(trial, limit);
            // A pause of ours would count as the program's time.
            if self.cancel.pauses() == pauses {
                return attempt(outcome, self.cancel);
            }
        };
        let outcome = match run()? {
            Err(failure) if failure.out_of_memory => run()?,
            outcome => outcome,
        };
        Ok(outcome.and_then(|sample| self.runner.weigh(trial, sample)))
    }

    /// Runs for as long as `wants_more` says so of the costs.
    pub fn repeat(
        &mut self,
        trial: &Trial,
        limits: Limits,
        wants_more: impl Fn(&[f64]) -> bool,
    ) -> Attempt<Vec<Weighed>> {
        let (mut samples, mut costs) = (Vec::new(), Vec::new());
        while wants_more(&costs) {
            match self.sample(trial, limits)? {
                Ok(sample) => {
                    costs.push(sample.cost);
                    samples.push(sample);
                }
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(samples))
    }
}

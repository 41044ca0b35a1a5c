//! A Rust closure, called in this process.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Build, Fault, Sample, Setting, Target, Worker};
use crate::process::Limit;
use crate::spec::{Experiment, Trial};
use crate::store::Status;
use crate::value::Named;

/// About what reading the clock twice costs.
const RESOLUTION_S: f64 = 50e-9;

pub struct InProcess<'a, F> {
    experiment: &'a Experiment,
    setting: Setting,
    has_result: bool,
    call: Mutex<F>,
}

impl<'a, F: FnMut(Named) -> Option<Duration> + Send> InProcess<'a, F> {
    /// `call` takes the parameters, and gives its time unless its result is wrong.
    pub fn new(experiment: &'a Experiment, has_result: bool, call: F) -> Self {
        InProcess {
            experiment,
            setting: Setting {
                compiler: "rustc".into(),
                ..Setting::default()
            },
            has_result,
            call: Mutex::new(call),
        }
    }
}

impl<F: FnMut(Named) -> Option<Duration> + Send> Target for InProcess<'_, F> {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    /// With nothing to build, another worker would only wait.
    fn max_workers(&self) -> usize {
        1
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(self)
    }
}

impl<F: FnMut(Named) -> Option<Duration> + Send> Worker for &InProcess<'_, F> {
    fn build(&mut self, _: &Trial, _: Limit) -> Result<Build, Fault> {
        Ok(Build::default())
    }

    fn run(&mut self, trial: &Trial, _: Limit) -> Result<Sample, Fault> {
        let (params, start) = (self.experiment.params(trial), Instant::now());
        let time = catch_unwind(AssertUnwindSafe(|| self.call.lock()(params)))
            .map_err(|panic| Fault::failed(Status::Crashed, describe(panic.as_ref())))?
            .ok_or_else(|| {
                Fault::failed(
                    Status::WrongOutput,
                    "the result differs from the baseline's",
                )
            })?;
        Ok(Sample {
            time_s: time.as_secs_f64().max(RESOLUTION_S),
            wall: start.elapsed(),
            resolution_s: RESOLUTION_S,
            metrics: Named::new(),
            device: None,
            check: Sample::check_of(self.has_result.then_some("result").as_slice()),
        })
    }
}

fn describe(panic: &dyn Any) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    match text.or(panic.downcast_ref::<&str>().copied()) {
        Some(text) => format!("the closure panicked: {text}"),
        None => "the closure panicked".to_owned(),
    }
}

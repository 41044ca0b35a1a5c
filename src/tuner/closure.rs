//! Rust code as the subject.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Config, Error, Outcome, Subject, Tuner};
use crate::collect::with_open_target;
use crate::process::{Cancel, Supervisor};
use crate::runner::Event;
use crate::spec::{self, Overrides};
use crate::target::Host;
use crate::target::closure::InProcess;

/// Rust code to tune. What it returns is compared with what the baseline returned.
///
/// It runs on the calling thread. A panic costs only its configuration, but nothing can stop an
/// endless loop or survive an abort; tune such code as a [`Program`](super::Program).
pub struct Closure<'a, R> {
    timed: Box<Timed<'a, R>>,
    agrees: Box<Agrees<'a, R>>,
}

type Timed<'a, R> = dyn FnMut(&Config) -> (R, Duration) + Send + 'a;
type Agrees<'a, R> = dyn Fn(&R, &R) -> bool + Send + 'a;

impl<'a, R: PartialEq + Send + 'a> Closure<'a, R> {
    /// Times each call of `run`.
    pub fn new(mut run: impl FnMut(&Config) -> R + Send + 'a) -> Self {
        Closure::with_setup(|_| (), move |config, ()| run(config))
    }

    /// Times each call of `run`, and not the call of `setup` that makes its input.
    pub fn with_setup<S>(
        mut setup: impl FnMut(&Config) -> S + Send + 'a,
        mut run: impl FnMut(&Config, S) -> R + Send + 'a,
    ) -> Self {
        let timed = move |config: &Config| {
            let input = setup(config);
            let start = Instant::now();
            let result = black_box(run(config, black_box(input)));
            (result, start.elapsed())
        };
        Closure {
            timed: Box::new(timed),
            agrees: Box::new(R::eq),
        }
    }

    /// Replaces `==`, such as to allow for rounding. It gets a result, and then the baseline's.
    #[must_use]
    pub fn check(mut self, agrees: impl Fn(&R, &R) -> bool + Send + 'a) -> Self {
        self.agrees = Box::new(agrees);
        self
    }
}

impl<R: Send> Subject for Closure<'_, R> {
    fn tune(self, tuner: &Tuner, supervisor: &Supervisor) -> Result<Outcome, Error> {
        // No spec can describe a closure, so a program stands in while the rest is read.
        let stand_in = "[program]\nrun = 'true'";
        let mut experiment = tuner.experiment(stand_in, Path::new(""), &Overrides::default())?;
        experiment.subject = spec::Subject::Closure;

        let (mut expected, flags) = (None, Default::default());
        let (mut timed, agrees) = (self.timed, self.agrees);
        let call = move |params| {
            let (result, time) = timed(&Config { flags, params });
            match &expected {
                Some(expected) => agrees(&result, expected).then_some(time),
                None => {
                    expected = Some(result);
                    Some(time)
                }
            }
        };
        let target = InProcess::new(&experiment, size_of::<R>() > 0, call);

        let mut options = tuner.options(supervisor);
        // No fingerprint can tell whether the code, or what it has captured, is as it was.
        options.fresh = true;
        let host = Host {
            supervisor,
            cancel: &Cancel::default(),
            pin: None,
        };
        let observer = |event: Event| tuner.observe(event);
        let mut outcome = Outcome::of(with_open_target(
            &experiment,
            &target,
            host,
            &options,
            &observer,
            |runner, histories| runner.run(histories),
        )?)?;
        if cfg!(debug_assertions) {
            let warning = "this is a debug build, whose winner need not be that of --release";
            outcome.warnings.push(warning.to_owned());
        }
        Ok(outcome)
    }
}

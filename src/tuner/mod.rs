//! The library's interface. A [`Tuner`] writes a spec and hands it to the collector, so there is
//! one reader of experiments and one runner.

mod closure;
mod error;
mod kernel;
mod outcome;
mod param;
mod program;
mod table;

use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::collect::{self, collect};
use crate::machine::MACHINE;
use crate::process::{Cancel, Supervisor};
use crate::runner::{self, Event};
use crate::search::{Method, StrategyKind};
use crate::space::Constraint;
use crate::spec::{self, Budget, Experiment, Overrides, Source};
use crate::value::{Name, Value};
use table::{Table, list, text};

pub use closure::Closure;
pub use error::Error;
pub use kernel::{Element, Kernel};
pub use outcome::{Measurement, Outcome};
pub use param::{Config, Param, ParamValue, Params};
pub use program::Program;

/// The parameters to tune, the constraints on them, and how to search.
///
/// Mistakes, such as a name that is used twice, are reported by [`Tuner::tune`].
pub struct Tuner {
    name: String,
    params: Table,
    inputs: Table,
    measure: Table,
    rules: Vec<Rule>,
    method: Method,
    jobs: usize,
    data: Option<PathBuf>,
    observer: Box<dyn Fn(&Measurement) + Send + Sync>,
}

/// What a [`Tuner`] can tune: a [`Closure`], a [`Program`] or a [`Kernel`].
pub trait Subject {
    #[doc(hidden)]
    fn tune(self, tuner: &Tuner, supervisor: &Supervisor) -> Result<Outcome, Error>;
}

/// A constraint whose parameters are still known by name.
struct Rule {
    place: &'static Location<'static>,
    names: Vec<Name>,
    test: Arc<Test>,
}

type Test = dyn Fn(&mut dyn Iterator<Item = Value>) -> bool + Send + Sync;

impl Tuner {
    /// The name is the records' `experiment`, and their folder under [`Tuner::data`].
    pub fn new(name: &str) -> Self {
        Tuner {
            name: name.to_owned(),
            params: Table::default(),
            inputs: Table::default(),
            measure: Table::default(),
            rules: Vec::new(),
            method: Method::default(),
            jobs: MACHINE.cores,
            data: None,
            observer: Box::new(|_| {}),
        }
    }

    /// Adds a parameter, and gives the handle that reads it from a [`Config`].
    ///
    /// The first valid combination is the baseline, which the others must beat and agree with.
    /// So list the value that you use today first.
    pub fn param<T: ParamValue>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Param<T> {
        let values = values.into_iter().map(|value| value.literal());
        self.params.add(name, list(values));
        Param::new(name)
    }

    /// Leaves out the configurations that fail the test. It gets the value of one parameter, or
    /// the values of a tuple of them.
    ///
    /// ```
    /// # let mut tuner = tunewright::Tuner::new("blur");
    /// let width = tuner.param("WIDTH", [8, 16, 32]);
    /// let height = tuner.param("HEIGHT", [8, 16, 32]);
    /// tuner.constraint((width, height), |(width, height)| width * height <= 256);
    /// ```
    #[track_caller]
    pub fn constraint<P: Params>(
        &mut self,
        params: P,
        test: impl Fn(P::Values) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        self.rules.push(Rule {
            place: Location::caller(),
            names: params.names(),
            test: Arc::new(move |values| P::read(values).is_some_and(&test)),
        });
        self
    }

    /// Names a value that is not tuned, such as a size. Commands and launch sizes can use it, and
    /// the records have it as their dataset. For several sizes, tune once for each.
    pub fn input(&mut self, name: &str, value: impl ParamValue) -> &mut Self {
        self.inputs.set(name, list([value.literal()]));
        self
    }

    /// By default a space of up to 200 configurations is covered, and a larger one gets 10 minutes.
    pub fn budget(&mut self, budget: Budget) -> &mut Self {
        let literal = match budget {
            Budget::Count(count) => count.literal(),
            Budget::Fraction(share) => share.literal(),
            Budget::Time(time) => table::duration(time),
        };
        self.measure.set("budget", literal);
        self
    }

    /// How to choose configurations. The default is [`Auto`](StrategyKind::Auto).
    pub fn strategy(&mut self, strategy: StrategyKind) -> &mut Self {
        self.method.strategy = strategy;
        self
    }

    /// The seed of every random choice. The default is 0.
    pub fn seed(&mut self, seed: u64) -> &mut Self {
        self.method.seed = seed;
        self
    }

    /// Runs every configuration this many times, instead of adapting.
    pub fn repeats(&mut self, count: usize) -> &mut Self {
        self.measure.set("repeats", count.literal());
        self
    }

    /// How many builds run at once. The default is one for each core.
    pub fn jobs(&mut self, count: usize) -> &mut Self {
        self.jobs = count;
        self
    }

    /// Keeps the records in this folder, for `tunewright analyze` and `export`. A program or a
    /// kernel also resumes from them. By default nothing is kept.
    pub fn data(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.data = Some(folder.into());
        self
    }

    /// Is called with each result of the search as it comes, from any thread. A tuner prints
    /// nothing by itself.
    pub fn on_measurement(
        &mut self,
        observer: impl Fn(&Measurement) + Send + Sync + 'static,
    ) -> &mut Self {
        self.observer = Box::new(observer);
        self
    }

    /// Measures the baseline, searches, and confirms the finalists.
    ///
    /// A configuration that fails is no error: it is among the outcome's measurements.
    pub fn tune(&self, subject: impl Subject) -> Result<Outcome, Error> {
        subject.tune(self, &Supervisor::start()?)
    }

    /// `subject` is the rest of the spec, whose relative paths start in `folder`.
    fn experiment(
        &self,
        subject: &str,
        folder: &Path,
        overrides: &Overrides,
    ) -> Result<Experiment, Error> {
        let (name, params, inputs, measure) =
            (text(&self.name), &self.params, &self.inputs, &self.measure);
        let source = Source {
            path: folder.join("the tuner, as a spec"),
            text: format!(
                "name = {name}\nmeasure = {}\n[params]\n{params}[inputs]\n{inputs}{subject}\n",
                measure.inline()
            ),
        };
        let mut experiment = spec::parse(source, overrides)?;
        let constraints = self.rules.iter().map(|rule| rule.within(&experiment));
        let constraints: Vec<Constraint> = constraints.collect::<Result<_, _>>()?;
        // The line of the spec that an empty space is blamed on has nothing to do with a closure.
        experiment
            .restrict(&constraints)
            .map_err(|error| Error::Invalid(error.to_string().lines().take(1).collect()))?;
        Ok(experiment)
    }

    fn options(&self, supervisor: &Supervisor) -> collect::Options {
        collect::Options {
            data: (self.data.clone()).unwrap_or_else(|| supervisor.scratch().join("data")),
            fresh: false,
            pin: None,
            max_frequency: false,
            device: None,
            part: Default::default(),
            run: runner::Options {
                method: self.method,
                jobs: self.jobs,
                ..runner::Options::default()
            },
        }
    }

    fn observe(&self, event: Event) {
        if let Event::Searched { record, .. } = event {
            (self.observer)(&Measurement::of(record));
        }
    }

    fn collect(
        &self,
        mut experiment: Experiment,
        options: &collect::Options,
    ) -> Result<Outcome, Error> {
        let observer = |event: Event| self.observe(event);
        Outcome::of(collect(
            &mut experiment,
            options,
            &observer,
            &Cancel::default(),
        )?)
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner")
            .field("name", &self.name)
            .field("params", &self.params)
            .finish_non_exhaustive()
    }
}

impl Rule {
    fn within(&self, experiment: &Experiment) -> Result<Constraint, Error> {
        let (place, test) = (self.place.to_string(), self.test.clone());
        let slot = |name: &Name| {
            let known = experiment.scope.get(name);
            let slot = known.and_then(|param| param.slots().first().copied());
            slot.ok_or_else(|| {
                Error::Invalid(format!(
                    "the constraint at {place} reads `{name}`, which is another tuner's parameter"
                ))
            })
        };
        let slots: Vec<usize> = self.names.iter().map(slot).collect::<Result<_, _>>()?;
        Ok(Constraint::new(
            &place,
            slots.iter().copied().collect(),
            move |values| test(&mut slots.iter().map(|slot| values[*slot])),
        ))
    }
}

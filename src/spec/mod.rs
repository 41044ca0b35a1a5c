//! A spec file becomes one typed, validated [`Experiment`]. `docs/spec.md` describes the file.

mod argument;
mod baseline;
mod budget;
mod check;
mod compilers;
mod dependent;
mod document;
mod draft;
mod error;
mod flags;
mod growth;
mod input_file;
mod inputs;
mod kernel;
mod lists;
mod load;
mod lone_file;
mod measuring;
mod names;
mod node;
mod plugin;
mod program;
mod reading;
mod rules;
mod t1;
mod template;
mod variables;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::space::expr::{Expr, Scope};
use crate::space::{Config, Constraint, Space};
use crate::value::{Name, Named, Value};

pub use argument::{Access, Argument, Buffer, Comparison, Element, Fill, Memory, Passing};
pub use budget::Budget;
pub use check::{Check, Tolerance};
pub use compilers::calls_only_a_compiler;
pub use document::{Overrides, parse};
pub use draft::draft;
pub use error::{Mistake, Source, SpecError};
pub use flags::{FlagSets, parse_flags};
pub use growth::Growth;
pub use kernel::{Api, KernelSpec, Launch};
pub use load::{find, is_spec, is_whole_spec, load, tags};
pub use lone_file::LoneFile;
pub use measuring::Measuring;
pub use plugin::PluginSpec;
pub use program::ProgramSpec;
pub use reading::{Combine, Locator, Reading, seconds_per};
pub use template::{Builtin, Template};

/// For editors. A test keeps it in step with the parser.
pub const SCHEMA: &str = include_str!("schema.json");

/// Bytes of the spec's text.
pub type Span = Range<usize>;

/// Expressions read one slice of values: the inputs, the flags, the parameters, and for a
/// metric's formula the time and the reported metrics too.
#[derive(Debug)]
pub struct Experiment {
    pub name: Name,
    pub program: Name,
    pub command: Name,
    pub source: Source,
    /// Where commands run and relative paths start.
    pub folder: PathBuf,
    /// The inputs, parameters and derived values.
    pub scope: Scope,
    pub workloads: Vec<Workload>,
    /// The files that workloads name, once some of those have been left to other runs.
    pub others_files: BTreeSet<PathBuf>,
    pub flag_sets: FlagSets,
    pub formulas: Named<Expr>,
    pub measuring: Measuring,
    pub subject: Subject,
    pub growth: Option<Growth>,
    pub plugin: Option<PluginSpec>,
    /// The parts of the spec that decide what a time means, each under a name for people.
    pub definition: Vec<(String, String)>,
}

/// One dataset, and the configurations for it. Their first parameter is always the flags.
#[derive(Debug)]
pub struct Workload {
    pub dataset: Name,
    pub inputs: Named,
    pub space: Arc<Space>,
    pub baseline: Config,
    /// Whether the spec names the baseline, rather than taking the first valid combination.
    named_baseline: bool,
}

#[derive(Debug)]
pub enum Subject {
    Program(Box<ProgramSpec>),
    Kernel(Box<KernelSpec>),
    /// Rust code of the library's user, which no spec describes.
    Closure,
}

/// A configuration on a workload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trial {
    pub workload: usize,
    pub config: Config,
}

impl Experiment {
    pub fn baseline(&self, workload: usize) -> Trial {
        Trial {
            workload,
            config: self.workloads[workload].baseline.clone(),
        }
    }

    /// Whether what is measured on one workload decides which are run at all.
    pub fn is_sequential(&self) -> bool {
        self.growth.is_some() || self.plugin.is_some()
    }

    /// Into how many parts it can be split: its workloads, unless they must stay together.
    pub fn units(&self) -> usize {
        if self.is_sequential() {
            1
        } else {
            self.workloads.len()
        }
    }

    /// The same trial under any flags.
    pub fn with_flags(&self, trial: &Trial, flags: Name) -> Trial {
        let mut trial = trial.clone();
        trial.config[0] = self.flag_sets.index(flags);
        trial
    }

    /// Each workload's baseline under each of the sets.
    pub fn with_each(&self, sets: &[Name]) -> impl Iterator<Item = Trial> {
        let of_workload = move |at| {
            sets.iter()
                .map(move |flags| self.with_flags(&self.baseline(at), *flags))
        };
        (0..self.workloads.len()).flat_map(of_workload)
    }

    /// The baseline with a solution's flags, and those of its parameters that the spec has too.
    /// `None` when a value is not in its list, or a constraint is broken.
    pub fn trial_like(&self, workload: usize, solution: &Named) -> Option<Trial> {
        let mut trial = self.baseline(workload);
        let parameters = self.workloads[workload].space.parameters();
        for (name, value) in solution {
            match (
                parameters.iter().position(|known| known.name == *name),
                value,
            ) {
                (Some(0), Value::Text(flags)) if self.flag_sets.are_used => {
                    trial = self.with_flags(&trial, *flags)
                }
                (Some(at @ 1..), _) => trial.config[at] = parameters[at].position(*value)?,
                _ => {}
            }
        }
        self.allows(&trial).then_some(trial)
    }

    /// The baseline, and the baseline with each other value that could be part of a file's name.
    pub fn variations<'t, T: Iterator<Item = &'t Template>>(
        &self,
        workload: usize,
        templates: impl Fn() -> T,
    ) -> Vec<Trial> {
        const NUMBERS_TRIED: usize = 256;
        let Workload { space, inputs, .. } = &self.workloads[workload];
        let mut trials = vec![self.baseline(workload)];
        for (at, parameter) in space.parameters().iter().enumerate() {
            let is_named = (templates().flat_map(Template::exprs))
                .any(|expr| expr.slots().contains(&(inputs.len() + at)));
            for (index, value) in parameter.values.iter().enumerate() {
                if (is_named && index < NUMBERS_TRIED) || matches!(value, Value::Text(_)) {
                    let mut trial = self.baseline(workload);
                    trial.config[at] = index as u32;
                    trials.push(trial);
                }
            }
        }
        trials
    }

    /// The values for expressions to read.
    pub fn values(&self, trial: &Trial) -> Vec<Value> {
        let inputs = self.workloads[trial.workload].inputs.iter().copied();
        let flags = ("flags".into(), Value::Text(self.flags(trial)));
        let all = inputs.chain([flags]).chain(self.params(trial));
        all.map(|(_, value)| value).collect()
    }

    /// Whether the trial meets the constraints.
    pub fn allows(&self, trial: &Trial) -> bool {
        let constraints = self.workloads[trial.workload].space.constraints();
        constraints.is_empty() || {
            let values = self.values(trial);
            constraints
                .iter()
                .all(|constraint| constraint.holds(&values))
        }
    }

    pub fn flags(&self, trial: &Trial) -> Name {
        self.flag_sets.get(trial.config[0])
    }

    /// The parameters other than the flags.
    pub fn params(&self, trial: &Trial) -> Named {
        let parameters = self.workloads[trial.workload].space.parameters();
        let chosen = parameters.iter().zip(&trial.config).skip(1);
        chosen
            .map(|(parameter, index)| (parameter.name, parameter.values[*index as usize]))
            .collect()
    }

    /// `-DNAME=value` for each parameter.
    pub fn defines(&self, trial: &Trial) -> Vec<String> {
        self.params(trial)
            .iter()
            .map(|(name, value)| format!("-D{name}={value}"))
            .collect()
    }

    /// Adds constraints that only the target knows, such as a device's limits.
    pub fn restrict(&mut self, limits: &[Constraint]) -> Result<(), SpecError> {
        let constraints = [self.workloads[0].space.constraints(), limits].concat();
        let parameters = self.workloads[0].space.parameters();
        let inputs: Vec<&Named> = self
            .workloads
            .iter()
            .map(|workload| &workload.inputs)
            .collect();
        let spaces = Space::for_each(&inputs, parameters, &constraints);
        for (workload, space) in self.workloads.iter_mut().zip(spaces) {
            let named = workload.named_baseline.then(|| workload.baseline.clone());
            workload.baseline =
                baseline::check(&space, &workload.inputs, named).map_err(|(_, mistake)| {
                    self.source
                        .error(Mistake::new(self.subject.span(), mistake.message))
                })?;
            workload.space = space;
        }
        Ok(())
    }
}

impl Subject {
    /// Where the spec says how to run.
    pub fn span(&self) -> Span {
        match self {
            Subject::Program(program) => program.run.span.clone(),
            Subject::Kernel(kernel) => kernel.launch.name.span.clone(),
            Subject::Closure => 0..0,
        }
    }

    /// Where the spec says how to build.
    pub fn build_span(&self) -> Span {
        match self {
            Subject::Program(program) => {
                program.build.as_ref().unwrap_or(&program.run).span.clone()
            }
            Subject::Kernel(kernel) => kernel.launch.span.clone(),
            Subject::Closure => 0..0,
        }
    }
}

//! Turns a trial into the plain data that a worker needs to build and launch it.

use std::collections::BTreeSet;
use std::path::Path;

use super::headers;
use super::protocol::{Call, Geometry, Passed, Program};
use super::sources::{Sources, identifiers};
use crate::space::expr::Expr;
use crate::spec::{Experiment, KernelSpec, Launch, Passing, Template, Trial};
use crate::store::Status;
use crate::target::{Failure, TargetError};

/// The tuned kernel, or the reference.
pub struct Caller<'a> {
    experiment: &'a Experiment,
    spec: &'a KernelSpec,
    launch: &'a Launch,
    sources: Sources,
}

impl<'a> Caller<'a> {
    pub fn new(
        experiment: &'a Experiment,
        spec: &'a KernelSpec,
        launch: &'a Launch,
        folder: &Path,
    ) -> Result<Self, TargetError> {
        Ok(Caller {
            experiment,
            spec,
            launch,
            sources: Sources::prepare(experiment, spec, launch, folder)?,
        })
    }

    /// The preprocessor takes a misspelt parameter for 0, and says nothing.
    pub fn doubts_of_parameters(&self) -> Vec<String> {
        let (spec, launch) = (self.spec, self.launch);
        let templates = || spec.options.iter().chain([&launch.name]);
        let passed = spec.arguments.iter().filter_map(|it| match &it.passing {
            Passing::Scalar(expr) | Passing::Local(expr) => Some(expr),
            Passing::Buffer(_) => None,
        });
        let sizes = (launch.extent.iter().chain(&launch.local)).chain(&launch.shared_memory);
        let exprs = sizes
            .chain(passed)
            .chain(templates().flat_map(Template::exprs));
        let read = BTreeSet::from_iter(exprs.flat_map(Expr::slots).copied());
        let is_used = |name: &str| {
            self.sources.words.contains(name)
                || templates().any(|template| template.text.contains(name))
                || (self.experiment.scope.get(name)).is_some_and(|it| it.slots().is_subset(&read))
        };
        let parameters = self.experiment.workloads[0].space.parameters()[1..].iter();
        parameters
            .filter(|parameter| parameter.values.len() > 1 && !is_used(&parameter.name))
            .map(|it| format!("neither the source nor the launch uses `{}`", it.name))
            .collect()
    }

    /// For a build that fails on the name of an input or a derived value.
    pub fn advice_on(&self, log: &str) -> Option<String> {
        let parameters = self.experiment.workloads[0].space.parameters();
        let is_undefined = |name: &&str| {
            self.experiment.scope.get(name).is_some()
                && parameters.iter().all(|parameter| parameter.name != *name)
        };
        let line =
            (log.lines()).find(|it| it.contains("undeclared") || it.contains("undefined"))?;
        let name = identifiers(line.split(['\'', '"']).nth(1)?).find(is_undefined)?;
        Some(format!(
            "only parameters are defined; for `{name}`, add options = [\"-D{name}={{{name}}}\"]"
        ))
    }

    pub fn call(&self, trial: &Trial) -> Result<Call, Failure> {
        let (launch, values) = (self.launch, self.experiment.values(trial));
        let plain = |template: &Template| template.plain(&values, |_| Vec::new());
        let mut options = Vec::new();
        for template in &self.spec.options {
            options.extend(words(&plain(template)?));
        }
        let named = headers::folders_in(&options, &self.experiment.folder);
        let program = Program {
            preamble: self
                .experiment
                .params(trial)
                .iter()
                .map(|(name, value)| {
                    format!(
                        "#define {name} {}\n",
                        value.to_string().replace(['\n', '\r'], " ")
                    )
                })
                .collect(),
            source: self.sources.joined.clone(),
            name: plain(&launch.name)?,
            options,
            include: [named, self.sources.include.clone()].concat(),
        };
        let geometry = Geometry {
            dimensions: launch.extent.len().max(launch.local.len()),
            global: launch.global_size(&values)?,
            local: launch.local_size(&values)?,
            shared_bytes: launch
                .shared_memory
                .as_ref()
                .map_or(Ok(0), |bytes| bytes.eval_size(&values))?,
        };

        let (mut arguments, mut buffers) = (Vec::new(), 0..);
        for argument in &self.spec.arguments {
            let passed = match (&argument.passing, argument.element) {
                (Passing::Scalar(value), Some(element)) => {
                    let (value, mut bytes) = (value.eval(&values)?, Vec::new());
                    let misfit = || {
                        Failure::new(
                            Status::Invalid,
                            format!(
                                "the argument `{}` is {value}, which does not fit the type {}",
                                argument.name,
                                element.name()
                            ),
                        )
                    };
                    element.encode(value, &mut bytes).ok_or_else(misfit)?;
                    Passed::Scalar(bytes, element)
                }
                (Passing::Local(length), Some(element)) => {
                    Passed::LocalBytes(length.eval_size(&values)?.saturating_mul(element.bytes()))
                }
                _ => Passed::Buffer(buffers.next().unwrap_or_default()),
            };
            arguments.push((argument.name.clone(), passed));
        }
        Ok(Call {
            program,
            geometry,
            arguments,
        })
    }
}

/// Splits options at spaces, but for those in a define's value, such as `unsigned int`.
fn words(options: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in options.split_whitespace() {
        let is_option = (word.strip_prefix('-'))
            .is_some_and(|it| it.starts_with(|c: char| c.is_alphabetic() || c == '-'));
        match words.last_mut() {
            Some(last) if last.starts_with("-D") && last.contains('=') && !is_option => {
                last.extend([" ", word])
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

//! `predict` itself: ranks solutions for a new program, and tries them on request.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use super::Learning;
use super::program::predict_for;
use super::ranking::{Entry, Ranking, Report};
use super::source::Source;
use crate::analysis::Identity;
use crate::cli::collect::unless_interrupted;
use crate::cli::exit::Exit;
use crate::cli::for_all::Bound;
use crate::cli::setup::{self, Setup};
use crate::cli::summary::Summary;
use crate::flags::Policy;
use crate::formats::ml;
use crate::prediction::{Belief, Kin, Set, Trying, predict};
use crate::process::Cancel;
use crate::report::inert;
use crate::runner::{History, RunError, Runner};
use crate::spec::{self, Budget, Overrides};

#[derive(clap::Args, Debug)]
#[group(id = "suggest")]
pub struct Args {
    /// The new program: a TOML spec, or a C or C++ file [default: rank for any program]
    spec: Option<PathBuf>,
    /// What to learn from: an exported set, or data folders and other results [default: --data]
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Measure this many suggestions, each chosen from the reactions so far, and confirm the best
    #[arg(long = "try", value_name = "N", requires = "spec")]
    tries: Option<NonZero<u16>>,
    /// How many suggestions to list
    #[arg(long, value_name = "N", default_value = "5", conflicts_with = "tries")]
    top: NonZero<u16>,
    /// In place of a spec: new workloads, as rows like those of the set's features.csv
    #[arg(long, value_name = "FILE", conflicts_with = "spec")]
    features: Option<PathBuf>,
    /// A reaction that you have measured yourself, such as 4=1.25; repeat it for several
    #[arg(long, value_name = "SOLUTION=SPEEDUP", value_parser = reaction, conflicts_with = "tries")]
    seen: Vec<(u32, f64)>,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    bound: Bound,
    #[command(flatten)]
    setup: Setup,
}

fn reaction(text: &str) -> Result<(u32, f64), &'static str> {
    let parse = |(solution, speedup): (&str, &str)| {
        solution
            .trim()
            .parse()
            .ok()
            .zip(speedup.trim().parse().ok())
    };
    let parsed = text.split_once('=').and_then(parse);
    let is_ratio = |(_, speedup): &(u32, f64)| speedup.is_normal() && *speedup > 0.0;
    parsed
        .filter(is_ratio)
        .ok_or("expected a solution's number and its speedup, such as 4=1.25")
}

pub fn run(args: Args) -> Result<(), Exit> {
    match &args.spec {
        Some(spec) => args.for_program(spec),
        None => args.for_features()?.print(args.setup.json),
    }
}

impl Args {
    fn source(&self) -> Result<Source, Exit> {
        match &self.from[..] {
            [] if !self.setup.data.exists() => Err(Exit::usage(format_args!(
                "there is no folder {} to learn from; tune some other programs first, or name their results with --from",
                self.setup.data.display()
            ))),
            [] => Source::read(std::slice::from_ref(&self.setup.data)),
            paths => Source::read(paths),
        }
    }

    fn for_features(&self) -> Result<Report, Exit> {
        let mut set = self.source()?.only_set(&self.learning.filters)?;
        let Overrides {
            portable,
            fast_math,
            ..
        } = self.setup.changes.overrides();
        set.adapt(
            set.baseline(),
            &Policy {
                portable,
                fast_math,
                ..Policy::default()
            },
        );
        if set.examples.is_empty() {
            return Err(Exit::failed(
                "every solution there has a flag that is not allowed, such as one that changes results",
            ));
        }
        self.learning.check(&set)?;
        let (mut names, mut features) = (vec!["default".to_owned()], vec![Vec::new()]);
        if let Some(path) = &self.features {
            let rows =
                ml::read_features(path).map_err(|error| Exit::usage(inert(&error.to_string())))?;
            (names, features) = rows
                .into_iter()
                .map(|(name, named)| (name, set.align(&named)))
                .unzip();
            if features.iter().all(Vec::is_empty) {
                return Err(Exit::usage(format_args!(
                    "{} has none of the known workloads' features",
                    path.display()
                )));
            }
        }
        let prediction = predict(&set, &features, self.learning.settings());
        let entries = prediction
            .beliefs
            .iter()
            .map(|belief| self.listed(&set, belief));
        let rankings = Ranking::all(names, entries.collect::<Result<_, _>>()?, &prediction);
        Ok(Report::new(
            &set,
            self.learning.model,
            &prediction,
            rankings,
        ))
    }

    fn for_program(&self, spec: &Path) -> Result<(), Exit> {
        if ml::is_set(spec) || spec.is_dir() && spec::find(spec).is_err() {
            let spec = spec.display();
            return Err(Exit::usage(format_args!(
                "{spec} holds no spec; to learn from it, write `--from {spec}`"
            )));
        }
        let overrides = self.setup.changes.for_one()?;
        if !overrides.candidates.is_empty() {
            return Err(Exit::usage(
                "--flags is for `tune`; `predict` chooses the flags itself",
            ));
        }
        let mut experiment = spec::load(
            spec,
            &Overrides {
                search_flags: true,
                ..overrides
            },
        )
        .map_err(Exit::usage)?;
        experiment.plugin = None;
        let (source, cancel) = (self.source()?, Cancel::on_signals().map_err(Exit::failed)?);
        let work = |runner: &Runner, histories| self.work(&source, runner, histories).map(Some);
        if let Some(report) = setup::run(&mut experiment, &self.setup.options(), &cancel, work)? {
            report?.print(self.setup.json)?;
        }
        unless_interrupted(&cancel)
    }

    fn work(
        &self,
        source: &Source,
        runner: &Runner,
        histories: Vec<History>,
    ) -> Result<Result<Report, Exit>, RunError> {
        let (experiment, ours) = (runner.experiment, Identity::of(&histories[0].stamp));
        let select =
            |admits: &dyn Fn(&Identity) -> bool| source.set(&self.learning.filters, admits);
        let Some(set) = Kin::Family.nearest(&ours, &experiment.flag_sets, select) else {
            return Ok(Err(Exit::failed(format_args!(
                "found no other program that was timed with {} and with flags that this one may use",
                inert(&ours.compiler)
            ))));
        };
        if let Err(exit) = self.learning.check(&set) {
            return Ok(Err(exit));
        }
        let prediction = predict_for(&set, runner, &histories, self.learning.settings())?;
        let (entries, summary) = match self.tries {
            None => (
                prediction
                    .beliefs
                    .iter()
                    .map(|belief| self.listed(&set, belief))
                    .collect(),
                None,
            ),
            Some(tries) => {
                let mut search = Trying::new(
                    experiment,
                    &set,
                    prediction.beliefs.clone(),
                    tries.get().into(),
                );
                let records = runner.run_search(
                    histories,
                    &mut search,
                    Budget::Count(tries.get().into()),
                    None,
                )?;
                let entries = search.into_tries().into_iter().map(|tries| {
                    tries
                        .iter()
                        .map(|tried| Entry::tried(&set, tried))
                        .collect()
                });
                (
                    Ok(entries.collect()),
                    Some(Summary::of(experiment, &records, self.bound)),
                )
            }
        };
        let names = experiment
            .workloads
            .iter()
            .map(|workload| workload.dataset.to_string());
        Ok(entries.map(|entries| Report {
            summary,
            ..Report::new(
                &set,
                self.learning.model,
                &prediction,
                Ranking::all(names.collect(), entries, &prediction),
            )
        }))
    }

    /// The suggestions that follow the reactions seen.
    fn listed(&self, set: &Set, belief: &Belief) -> Result<Vec<Entry>, Exit> {
        let mut belief = belief.clone();
        for (number, speedup) in &self.seen {
            let position = set
                .solutions
                .iter()
                .position(|solution| solution.number == *number);
            let unknown = || {
                Exit::usage(format_args!(
                    "--seen: {number} is not the number of a solution to suggest"
                ))
            };
            belief.observe(
                position
                    .filter(|at| belief.may_suggest(*at))
                    .ok_or_else(unknown)?,
                Some(speedup.ln()),
            );
        }
        let suggestions = belief.suggestions(|_| None).take(self.top.get().into());
        Ok(suggestions
            .map(|suggestion| Entry::new(set, suggestion))
            .collect())
    }
}

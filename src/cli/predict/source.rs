//! Where a set to learn from comes from: exported tables, or results.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::analysis::units::counted;
use crate::analysis::{Analysis, Filter, Identity};
use crate::cli::exit::{Exit, note};
use crate::cli::sources::Sources;
use crate::formats::{Found, ml};
use crate::prediction::{Example, Grouping, Model, Noise, Prediction, Set, gather, uses_features};
use crate::report::inert;

pub enum Source {
    Tables(Set),
    Results(Found),
}

impl Source {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Exit> {
        let is_table = |path: &&PathBuf| {
            path.extension()
                .is_some_and(|kind| kind == "csv" || kind == "parquet")
        };
        if let Some(table) = paths.iter().find(is_table) {
            return Err(Exit::usage(format_args!(
                "{} is one table of a set; name its folder",
                table.display()
            )));
        }
        match (paths, paths.iter().find(|path| ml::is_set(path))) {
            (_, None) => Sources::new(paths, &[]).read().map(Source::Results),
            ([folder], _) => ml::read(folder)
                .map(Source::Tables)
                .map_err(|error| Exit::usage(inert(&error.to_string()))),
            (_, Some(folder)) => Err(Exit::usage(format_args!(
                "{} is an exported set, which cannot be joined with other paths; export them together",
                folder.display()
            ))),
        }
    }

    /// Of the workloads that the filters and `admits` let through.
    pub fn set(&self, filters: &[Filter], admits: impl Fn(&Identity) -> bool) -> Set {
        let admits = |identity: &Identity| Filter::all_admit(filters, identity) && admits(identity);
        match self {
            Source::Tables(whole) => {
                let mut set = whole.clone();
                set.examples.retain(|example| admits(&example.identity));
                set
            }
            Source::Results(found) => gathered(&found.analysis(filters), admits),
        }
    }

    /// A set for each compiler and machine.
    pub fn sets(&self, filters: &[Filter]) -> Result<Vec<Set>, Exit> {
        let mut sets = match self {
            Source::Tables(_) => {
                Vec::from_iter(self.set(filters, |_| true).by_toolchain().into_values())
            }
            // Each has a baseline of its own.
            Source::Results(found) => {
                let analysis = found.analysis(filters);
                let all = analysis.benchmarks.iter().map(|it| it.identity.toolchain());
                let of = |own| gathered(&analysis, |identity| identity.toolchain() == own);
                BTreeSet::from_iter(all).into_iter().map(of).collect()
            }
        };
        sets.retain(|set| !set.examples.is_empty());
        let which = if filters.is_empty() {
            "there"
        } else {
            "that matches --where"
        };
        let empty = || {
            Exit::failed(format_args!(
                "no workload {which} was timed with several sets of flags"
            ))
        };
        Some(sets).filter(|sets| !sets.is_empty()).ok_or_else(empty)
    }

    pub fn only_set(&self, filters: &[Filter]) -> Result<Set, Exit> {
        let sets = <[Set; 1]>::try_from(self.sets(filters)?);
        sets.map(|[set]| set).map_err(|sets| {
            let lines = sets.iter().map(|set| format!("\n  {}", toolchain(set)));
            let choices = String::from_iter(lines);
            Exit::usage(format_args!(
                "choose one of these with --where compiler=GLOB or --where cpu=GLOB:{choices}"
            ))
        })
    }
}

fn gathered(analysis: &Analysis, admits: impl Fn(&Identity) -> bool) -> Set {
    let (set, notes) = gather(analysis, Noise::Removed, admits);
    (notes.iter()).for_each(|line| note(format_args!("note: {}", inert(line))));
    set
}

/// Such as `GCC 12.2.0 on Zen`.
pub fn toolchain(set: &Set) -> String {
    let name = |example: &Example| match (
        example.identity.compiler.as_str(),
        example.identity.machine().as_str(),
    ) {
        ("", _) => "an unnamed compiler".to_owned(),
        (compiler, "") => inert(compiler),
        (compiler, machine) => inert(&format!("{compiler} on {machine}")),
    };
    Vec::from_iter(BTreeSet::from_iter(set.examples.iter().map(name))).join(" and ")
}

/// What a prediction was learnt from, and by which model.
pub fn basis(set: &Set, asked: Model, prediction: &Prediction) -> String {
    let workloads = counted(set.examples.len(), "workload");
    let programs = counted(set.groups(Grouping::Program).len(), "program");
    let how = match (asked, prediction.choice.model) {
        (Model::Auto, Model::List) => {
            "No model beats the fixed list in cross-validation, so the list is used".to_owned()
        }
        (_, Model::List) => "The fixed list is used".to_owned(),
        (Model::Auto, model) => {
            format!("The model is `{model}`, which beats the fixed list in cross-validation")
        }
        (_, model) => format!("The model is `{model}`"),
    };
    let lacks_features = !prediction.has_features && uses_features(set, asked);
    let caveat = if lacks_features {
        "; none of their features is known of the new program"
    } else {
        ""
    };
    format!(
        "Learnt from {workloads} of {programs}, with {}{caveat}. {how}.",
        toolchain(set)
    )
}

//! Where a kernel's headers are sought, and which ones any of its configurations could include.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::mentions::Mentions;
use crate::source_files::{code_with_headers, is_code};
use crate::spec::{Experiment, KernelSpec, Launch, Template};

/// Beside the launch's own sources first, so that a reference keeps to its own headers.
pub fn folders(experiment: &Experiment, spec: &KernelSpec, launch: &Launch) -> Vec<PathBuf> {
    let folder = &experiment.folder;
    let sources = [launch].into_iter().chain(spec.launches());
    let beside = sources
        .flat_map(|it| &it.sources)
        .filter_map(|it| it.parent());
    let options = Vec::from_iter(spec.options.iter().map(|option| option.text.as_str()));
    let folders = (beside.chain(spec.include.iter().map(PathBuf::as_path)))
        .map(|path| folder.join(path).components().collect())
        .chain(Mentions::of(&options.join(" ")).include_folders(folder))
        .chain([folder.components().collect()]);
    Vec::from_iter(IndexSet::<PathBuf>::from_iter(folders))
}

/// The folders that one configuration's options name, in their order.
pub fn folders_in(options: &[String], folder: &Path) -> Vec<PathBuf> {
    let named = options.iter().enumerate().filter_map(|(at, option)| {
        let rest = ["-I", "--include-path"]
            .iter()
            .find_map(|it| option.strip_prefix(it))?;
        match rest.trim_start_matches('=') {
            "" => options.get(at + 1).map(String::as_str),
            path => Some(path),
        }
    });
    named
        .map(|path| folder.join(path).components().collect())
        .collect()
}

/// The `sources`, the files that options name, and all their headers.
pub fn files(
    experiment: &Experiment,
    spec: &KernelSpec,
    mut sources: Vec<PathBuf>,
) -> BTreeSet<PathBuf> {
    let (options, folder) = (every_option(experiment, spec), &experiment.folder);
    sources.extend(
        options
            .existing(folder)
            .into_iter()
            .filter(|it| it.is_file() && is_code(it)),
    );
    let usual = folders(experiment, spec, &spec.launch);
    code_with_headers(sources, &[usual, options.include_folders(folder)].concat())
}

fn every_option(experiment: &Experiment, spec: &KernelSpec) -> Mentions {
    let is_define = |it: &Template| it.text.starts_with("-D") && !it.text.contains(' ');
    let options = || spec.options.iter().filter(|it| !is_define(it));
    let varies = options().any(|it| it.exprs().next().is_some());
    let workloads = if varies {
        experiment.workloads.len()
    } else {
        1
    };
    let mut spellings = BTreeSet::new();
    for workload in 0..workloads {
        for trial in experiment.variations(workload, options) {
            let values = experiment.values(&trial);
            let spelt = options().flat_map(|it| it.plain(&values, |_| Vec::new()));
            spellings.insert(Vec::from_iter(spelt).join(" "));
        }
    }
    let mut mentions = Mentions::default();
    spellings.iter().for_each(|it| mentions.add_command(it));
    mentions
}

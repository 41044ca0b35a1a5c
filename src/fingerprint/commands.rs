//! The files that a program's commands read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::FingerprintError;
use super::files::{Files, Paths};
use super::folders::{all_under, is_project, of_project};
use super::modules::with_modules;
use crate::mentions::Mentions;
use crate::source_files::{is_source, is_volatile, with_headers};
use crate::spec::{Experiment, ProgramSpec, Template};
use crate::target::program::Commands;
use crate::value::Value;

/// A build tool, or an expansion of the shell's, can find sources that a command does not show.
static OPAQUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:make|cmake|ninja|cargo|meson)\b|(?:\$\(|`)\s*(?:find|cat|ls|git)\b|\$\{?\w+\}?(?:/\S*)?\.\w").expect("the pattern is valid")
});

/// What one workload's commands and inputs mention.
#[derive(Default)]
struct Said {
    build: Mentions,
    run: Mentions,
    inputs: Mentions,
    written: Vec<PathBuf>,
}

pub fn files(experiment: &Experiment, spec: &ProgramSpec) -> Result<Files, FingerprintError> {
    let folder = &experiment.folder;
    let (mut named, mut written, mut projects) = (Vec::new(), Paths::new(), Paths::new());
    // Workloads mostly have the same sources, whose headers are sought once.
    let mut closures: HashMap<Paths, Paths> = HashMap::new();
    for workload in 0..experiment.workloads.len() {
        let said = Said::of(Commands { experiment, spec }, workload);
        let (sources, folders): (Paths, Paths) = said
            .build
            .existing(folder)
            .into_iter()
            .partition(|path| path.is_file());
        let is_opaque = |build: &Template| {
            OPAQUE.is_match(&build.text) || !sources.iter().any(|path| is_source(path))
        };
        if spec.build.as_ref().is_some_and(is_opaque) {
            projects.extend(folders.into_iter().filter(|path| is_project(path)));
            projects.insert(folder.clone());
        }
        let searched = [&said.build, &said.run]
            .map(|command| command.include_folders(folder))
            .concat();
        let built_from = closures
            .entry(sources)
            .or_insert_with_key(|sources| with_headers(sources.clone(), &searched));
        named.push(&*built_from | &with_headers(with_modules(said.read(folder)?), &searched));
        written.extend(said.written);
    }
    // One workload's input file must not count for the others.
    let own: Paths = named
        .iter()
        .flatten()
        .chain(&experiment.others_files)
        .cloned()
        .collect();
    let mut shared = Paths::new();
    for root in &projects {
        shared.extend(&of_project(root)? - &own);
    }
    for source in &spec.sources {
        shared.extend(all_under(source)?);
    }
    let volatile = own.iter().chain(&shared).filter(|path| is_volatile(path));
    written.extend(volatile.cloned());
    Ok(Files { shared, named }.without(&written))
}

impl Said {
    fn of(commands: Commands, workload: usize) -> Self {
        let Commands { experiment, spec } = commands;
        let mut said = Said::default();
        let templates = || {
            spec.commands()
                .chain(&spec.check.command)
                .chain(spec.written_files())
        };
        for trial in experiment.variations(workload, templates) {
            let job = commands.job(&trial, Path::new("/{dir}"));
            for text in spec.build.iter().flat_map(|command| job.command(command)) {
                said.build.add_command(&text);
            }
            let at_run_time = spec.check.command.iter().chain([&spec.run]);
            for text in at_run_time.flat_map(|command| job.command(command)) {
                said.run.add_command(&text);
            }
            said.written
                .extend(spec.written_files().flat_map(|file| job.path(file)));
        }
        // A program can also get an input's path from its environment.
        for (_, value) in &experiment.workloads[workload].inputs {
            if let Value::Text(text) = value {
                said.inputs.add_word(text);
            }
        }
        let redirected =
            [&said.build, &said.run].map(|command| command.written(&experiment.folder));
        said.written.extend(redirected.concat());
        said
    }

    /// The files that the run reads. Of folders, only those inside the spec's own count.
    fn read(&self, folder: &Path) -> Result<Paths, FingerprintError> {
        let is_ours = |path: &PathBuf| {
            path.is_file() || (path.starts_with(folder) && !path.ends_with("..") && path != folder)
        };
        let named = self.run.existing(folder).into_iter().filter(is_ours);
        let mut read = Paths::new();
        for path in named.chain(self.inputs.existing(folder)) {
            read.extend(all_under(&path)?);
        }
        Ok(read)
    }
}

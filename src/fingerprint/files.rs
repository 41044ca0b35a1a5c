//! The files that an experiment's times depend on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;

use super::FingerprintError;
use crate::mentions::Mentions;
use crate::source_files::{is_code, is_log, is_own_output, is_source, with_headers};
use crate::spec::{
    self, Experiment, Fill, KernelSpec, Passing, ProgramSpec, Subject, Template, Trial, Workload,
};
use crate::target::program::Commands;
use crate::value::Value;

pub(super) const MAX_FILES: usize = 100_000;

/// A parameter's values can be parts of file names. Of numbers, this many are tried.
const NUMBERS_TRIED: usize = 256;

const BUILD_FILES: [&str; 6] = [
    "Makefile",
    "makefile",
    "GNUmakefile",
    "CMakeLists.txt",
    "Cargo.toml",
    "meson.build",
];

/// A build tool, or an expansion of the shell's, can find sources that a command does not show.
static OPAQUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:make|cmake|ninja|cargo|meson)\b|(?:\$\(|`)\s*(?:find|cat|ls|git)\b|\$\{?\w+\}?(?:/\S*)?\.\w").expect("the pattern is valid")
});

type Paths = BTreeSet<PathBuf>;

/// When each file was last written.
type Stamps = BTreeMap<PathBuf, Option<SystemTime>>;

#[derive(Clone)]
pub struct Files {
    shared: Paths,
    /// What each workload's commands and inputs name.
    named: Vec<Paths>,
}

impl Files {
    pub fn find(experiment: &Experiment) -> Result<Self, FingerprintError> {
        match &experiment.subject {
            Subject::Program(spec) => of_program(experiment, spec),
            Subject::Kernel(spec) => Ok(of_kernel(experiment, spec)),
            Subject::Closure => Ok(Files {
                shared: Paths::new(),
                named: vec![Paths::new(); experiment.workloads.len()],
            }),
        }
    }

    pub fn without(mut self, outputs: &Paths) -> Self {
        for paths in self.named.iter_mut().chain([&mut self.shared]) {
            paths.retain(|path| !outputs.contains(path));
        }
        self
    }

    pub fn of(&self, workload: usize) -> impl Iterator<Item = &PathBuf> {
        self.shared.union(&self.named[workload])
    }

    pub fn all(&self) -> BTreeSet<&PathBuf> {
        self.named.iter().flatten().chain(&self.shared).collect()
    }

    pub(super) fn stamps(&self) -> Stamps {
        self.all()
            .into_iter()
            .map(|path| (path.clone(), stamp(path)))
            .collect()
    }
}

/// Keeps some of the workloads, and their fingerprints as they are.
pub fn narrow(experiment: &mut Experiment, keeps: impl Fn(usize) -> bool) {
    // An error here comes again when the fingerprints are taken.
    let named = Files::find(experiment).map(|files| files.named);
    experiment
        .others_files
        .extend(named.into_iter().flatten().flatten());
    let mut positions = 0..;
    experiment
        .workloads
        .retain(|_| positions.next().is_some_and(&keeps));
}

pub(super) fn stamp(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn of_kernel(experiment: &Experiment, spec: &KernelSpec) -> Files {
    let folder = &experiment.folder;
    let sources = spec
        .reference
        .iter()
        .chain([&spec.launch])
        .flat_map(|launch| &launch.sources);
    let sources = sources
        .map(|source| folder.join(source))
        .filter(|path| path.is_file());
    let of_workload = |workload| {
        let values = experiment.values(&experiment.baseline(workload));
        let buffers = spec
            .arguments
            .iter()
            .filter_map(|argument| match &argument.passing {
                Passing::Buffer(buffer) => Some(buffer),
                _ => None,
            });
        let paths = buffers
            .flat_map(|buffer| buffer.expected.iter().chain([&buffer.fill]))
            .filter_map(|fill| match fill {
                Fill::File(path) => Some(folder.join(path.plain(&values, |_| Vec::new()).ok()?)),
                _ => None,
            });
        paths.filter(|path| path.is_file()).collect()
    };
    Files {
        shared: with_headers(sources, &spec.include_folders(folder)),
        named: (0..experiment.workloads.len()).map(of_workload).collect(),
    }
}

fn of_program(experiment: &Experiment, spec: &ProgramSpec) -> Result<Files, FingerprintError> {
    let (folder, commands) = (&experiment.folder, Commands { experiment, spec });
    let (mut named, mut written, mut projects) = (Vec::new(), Paths::new(), Paths::new());
    let mut closures: HashMap<Paths, Paths> = HashMap::new();
    for (at, workload) in experiment.workloads.iter().enumerate() {
        let (mut build, mut run, mut inputs) = (
            Mentions::default(),
            Mentions::default(),
            Mentions::default(),
        );
        for trial in variations(experiment, spec, at) {
            let job = commands.job(&trial, Path::new("/{dir}"));
            spec.build
                .iter()
                .flat_map(|command| job.command(command))
                .for_each(|text| build.add_command(&text));
            spec.check
                .command
                .iter()
                .chain([&spec.run])
                .flat_map(|command| job.command(command))
                .for_each(|text| run.add_command(&text));
            written.extend(spec.written_files().flat_map(|file| job.path(file)));
        }
        // A program can also get an input's path from its environment.
        for (_, value) in &workload.inputs {
            if let Value::Text(text) = value {
                inputs.add_word(text);
            }
        }
        written.extend(build.written(folder).into_iter().chain(run.written(folder)));

        let (built_from, build_folders): (Paths, Paths) = build
            .existing(folder)
            .into_iter()
            .partition(|path| path.is_file());
        let is_project = |path: &PathBuf| BUILD_FILES.iter().any(|name| path.join(name).exists());
        let is_opaque = |build: &Template| {
            OPAQUE.is_match(&build.text) || !built_from.iter().any(|path| is_source(path))
        };
        if spec.build.as_ref().is_some_and(is_opaque) {
            projects.extend(
                build_folders
                    .into_iter()
                    .filter(is_project)
                    .chain([folder.clone()]),
            );
        }
        let include_folders = [build.include_folders(folder), run.include_folders(folder)].concat();
        let mut paths = closures
            .entry(built_from)
            .or_insert_with_key(|files| with_headers(files.clone(), &include_folders))
            .clone();

        let is_ours = |path: &PathBuf| {
            path.is_file() || (path.starts_with(folder) && !path.ends_with("..") && path != folder)
        };
        let mut read = Paths::new();
        for path in run
            .existing(folder)
            .into_iter()
            .filter(is_ours)
            .chain(inputs.existing(folder))
        {
            read.extend(under(&path, Ignores::None)?);
        }
        paths.extend(with_headers(read, &include_folders));
        named.push(paths);
    }

    let mut shared = Paths::new();
    for root in &projects {
        // One workload's input file must not count for the others.
        let is_one_workloads = |path: &PathBuf| {
            named
                .iter()
                .chain([&experiment.others_files])
                .any(|paths| paths.contains(path))
        };
        shared.extend(
            of_project(root)?
                .into_iter()
                .filter(|path| !is_one_workloads(path)),
        );
    }
    for source in &spec.sources {
        shared.extend(under(source, Ignores::None)?);
    }
    // Files of the kernel, such as /proc/cpuinfo, differ each time they are read.
    let all = named.iter().flatten().chain(&shared);
    written.extend(
        all.filter(|path| {
            [
                "/proc",
                "/sys",
                "/dev/stdout",
                "/dev/stderr",
                "/dev/stdin",
                "/dev/fd",
            ]
            .iter()
            .any(|root| path.starts_with(root))
        })
        .cloned()
        .collect::<Vec<_>>(),
    );
    Ok(Files { shared, named }.without(&written))
}

/// The baseline, and the baseline with each other value that could be part of a file's name.
fn variations(experiment: &Experiment, spec: &ProgramSpec, workload: usize) -> Vec<Trial> {
    let Workload { space, inputs, .. } = &experiment.workloads[workload];
    let templates = || {
        spec.commands()
            .chain(&spec.check.command)
            .chain(spec.written_files())
    };
    let baseline = experiment.baseline(workload);
    let mut trials = vec![baseline.clone()];
    for (at, parameter) in space.parameters().iter().enumerate() {
        let is_named = templates()
            .flat_map(Template::exprs)
            .any(|expr| expr.slots().contains(&(inputs.len() + at)));
        for (index, value) in parameter.values.iter().enumerate() {
            if (is_named && index < NUMBERS_TRIED) || matches!(value, Value::Text(_)) {
                let mut trial = baseline.clone();
                trial.config[at] = index as u32;
                trials.push(trial);
            }
        }
    }
    trials
}

/// What git does not ignore, the code outside that its build files name, and all their headers.
fn of_project(root: &Path) -> Result<Paths, FingerprintError> {
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut files = under(
        root,
        if in_repository {
            Ignores::Repository
        } else {
            Ignores::Own
        },
    )?;
    if files.is_empty() {
        // The repository ignores the whole folder, so this is a project of its own.
        files = under(root, Ignores::Own)?;
    }
    files.retain(|path| !is_log(path));

    let mut include_folders = vec![root.to_owned()];
    let is_recipe = |path: &&PathBuf| {
        BUILD_FILES.iter().any(|name| path.ends_with(name))
            || path
                .extension()
                .is_some_and(|kind| kind == "sh" || kind == "mk")
    };
    for recipe in files.clone().iter().filter(is_recipe) {
        let (mentions, folder) = (
            Mentions::of(&fs::read_to_string(recipe).unwrap_or_default()),
            recipe.parent().unwrap_or(root),
        );
        include_folders.extend(mentions.include_folders(folder));
        let is_beside =
            |path: &PathBuf| path.starts_with(folder.join("..")) && !path.ends_with("..");
        for path in mentions.existing(folder).into_iter().filter(is_beside) {
            files.extend(
                under(&path, Ignores::Own)?
                    .into_iter()
                    .filter(|path| is_code(path)),
            );
        }
    }
    Ok(with_headers(files, &include_folders))
}

/// Whose `.gitignore` files apply.
#[derive(Clone, Copy, PartialEq)]
enum Ignores {
    None,
    Own,
    Repository,
}

/// The file itself, or the files under the folder, less specs and what tunewright writes.
fn under(root: &Path, ignores: Ignores) -> Result<Paths, FingerprintError> {
    let walk = ignore::WalkBuilder::new(root)
        .standard_filters(ignores != Ignores::None)
        .parents(ignores == Ignores::Repository)
        .hidden(false)
        .require_git(ignores == Ignores::Repository)
        .follow_links(true)
        .filter_entry(move |entry| !(entry.path().is_dir() && is_own_output(entry.path())))
        .build();
    let files = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file());
    let files: Paths = files
        .filter(|path| !spec::is_spec(path))
        .take(MAX_FILES + 1)
        .collect();
    if files.len() > MAX_FILES {
        Err(FingerprintError::TooManyFiles(root.to_owned()))
    } else {
        Ok(files)
    }
}

//! The files that an experiment's times depend on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::mentions::Mentions;
use super::{FingerprintError, Notes};
use crate::source_files::{is_source, with_headers};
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

type Paths = BTreeSet<PathBuf>;

/// When each file was last written.
pub type Stamps = BTreeMap<PathBuf, Option<SystemTime>>;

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

    pub fn stamps(&self) -> Stamps {
        self.all()
            .into_iter()
            .map(|path| (path.clone(), stamp(path)))
            .collect()
    }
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
        let runs_a_build_tool = spec.build.as_ref().is_some_and(|build| {
            build
                .text
                .split_whitespace()
                .any(|word| ["make", "cmake", "ninja", "cargo"].contains(&word))
        });
        if runs_a_build_tool
            || (spec.build.is_some() && !built_from.iter().any(|path| is_source(path)))
        {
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
            read.extend(under(&path, false)?);
        }
        paths.extend(with_headers(read, &include_folders));
        named.push(paths);
    }

    let mut shared = Paths::new();
    for (root, is_project) in projects
        .iter()
        .map(|root| (root, true))
        .chain(spec.sources.iter().map(|path| (path, false)))
    {
        // One workload's input file must not count for the others.
        let is_one_workloads =
            |path: &PathBuf| is_project && named.iter().any(|paths| paths.contains(path));
        shared.extend(
            under(root, is_project)?
                .into_iter()
                .filter(|path| !is_one_workloads(path)),
        );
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
    written.extend(
        ["/proc/self/fd/1", "/proc/self/fd/2"]
            .into_iter()
            .flat_map(fs::read_link),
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

/// The file itself, or the files under the folder, less specs and what tunewright writes. Of a
/// project, also less what git ignores, and logs.
fn under(root: &Path, is_project: bool) -> Result<Paths, FingerprintError> {
    let is_own_output = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_report = path.join("speedups.csv").exists() && path.join("best.csv").exists();
        name == ".git"
            || name == "tuned"
            || name.starts_with("tunewright-")
            || is_report
            || Notes::are_in(path)
    };
    let is_log = |path: &Path| {
        path.ends_with("nohup.out") || path.extension().is_some_and(|extension| extension == "log")
    };
    let walk = ignore::WalkBuilder::new(root)
        .standard_filters(is_project)
        .hidden(false)
        .require_git(false)
        .follow_links(true)
        .filter_entry(move |entry| !(entry.path().is_dir() && is_own_output(entry.path())))
        .build();
    let files = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file());
    let files: Paths = files
        .filter(|path| !(spec::is_spec(path) || (is_project && is_log(path))))
        .take(MAX_FILES + 1)
        .collect();
    if files.len() > MAX_FILES {
        Err(FingerprintError::TooManyFiles(root.to_owned()))
    } else {
        Ok(files)
    }
}

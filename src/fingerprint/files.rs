//! The files that an experiment's times depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{FingerprintError, commands};
use crate::spec::{Experiment, Fill, KernelSpec, Passing, Subject};
use crate::target::kernel::headers;

pub(super) type Paths = BTreeSet<PathBuf>;

/// When each file was last written.
type Stamps = BTreeMap<PathBuf, Option<SystemTime>>;

#[derive(Clone)]
pub struct Files {
    pub(super) shared: Paths,
    /// What each workload's commands and inputs name.
    pub(super) named: Vec<Paths>,
}

impl Files {
    pub fn find(experiment: &Experiment) -> Result<Self, FingerprintError> {
        match &experiment.subject {
            Subject::Program(spec) => commands::files(experiment, spec),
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
        shared: headers::files(experiment, spec, sources.collect()),
        named: (0..experiment.workloads.len()).map(of_workload).collect(),
    }
}

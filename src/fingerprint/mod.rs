//! What makes a stored time reusable, hashed: the commands, the files they read, the variables,
//! the toolchain and the hardware. Each workload has its own, since each has its input files.

mod commands;
mod files;
mod folders;
mod modules;
mod notes;
mod recipes;
mod rehearsal;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{LazyLock, OnceLock};
use std::{env, io};

use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::machine::{Cores, MACHINE};
use crate::source_files::hash_file;
use crate::spec::{Experiment, Subject};
use crate::target::Setting;
use crate::value::Name;

pub use files::{Files, narrow};
pub use notes::Notes;
pub use rehearsal::{Settled, settle};
pub use watch::Watch;

/// Variables that steer threads, allocators, libraries and compilers, by how they start.
const VARIABLES: [&str; 22] = [
    "OMP_",
    "GOMP_",
    "KMP_",
    "MKL_",
    "OPENBLAS_",
    "BLIS_",
    "RAYON_",
    "MALLOC_",
    "GLIBC_TUNABLES",
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "RUSTFLAGS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "POCL_MAX_",
    "POCL_CPU_",
];

/// Variables that differ between users and shells without changing the work.
const PERSONAL: [&str; 7] = ["HOME", "PATH", "PWD", "OLDPWD", "SHLVL", "TMPDIR", "USER"];

static SHELL_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{?([A-Za-z][A-Za-z0-9_]*)").expect("the pattern is valid"));

#[derive(Debug, thiserror::Error)]
pub enum FingerprintError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: {source}")]
    Write { path: PathBuf, source: io::Error },
    #[error("{0} holds over {max} files that the result may depend on; list those it does not in a .gitignore or .ignore file", max = folders::MAX_FILES)]
    TooManyFiles(PathBuf),
}

/// A hash for each part, under a name for people, so that a change can be named.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    parts: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
    #[serde(skip)]
    id: OnceLock<Name>,
}

fn hash(text: &str) -> String {
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

/// Its samples are stored, so the formulas that it may rest on count too.
fn objective(experiment: &Experiment) -> String {
    let formulas: Vec<_> = experiment
        .formulas
        .iter()
        .map(|(name, formula)| (name.as_str(), formula.text()))
        .collect();
    experiment
        .measuring
        .objective
        .map(|objective| format!("{objective} {formulas:?}"))
        .unwrap_or_default()
}

impl Fingerprint {
    /// One for each workload. Those with the same files share theirs.
    pub fn all(
        experiment: &Experiment,
        files: &Files,
        setting: &Setting,
        pin: Option<&Cores>,
    ) -> Result<Vec<Rc<Self>>, FingerprintError> {
        let names: BTreeSet<&str> = experiment.scope.names().collect();
        let general = [
            ("the set of parameters and inputs", format!("{names:?}")),
            ("the statistic", experiment.measuring.statistic.to_string()),
            (
                "the compiler",
                format!("{} {}", setting.compiler, setting.toolchain),
            ),
            ("the objective", objective(experiment)),
            ("the device", setting.device.unwrap_or_default().to_string()),
            ("the CPU", MACHINE.cpu.to_string()),
            (
                "the number of cores",
                pin.map_or(MACHINE.cores, |cores| cores.numbers().len())
                    .to_string(),
            ),
            ("the platform", MACHINE.platform.to_string()),
        ];
        let variables = variables(experiment)
            .into_iter()
            .map(|(name, value)| (format!("the variable {name}"), value));
        let general = general.map(|(name, value)| (name.to_owned(), value));
        let parts = general
            .into_iter()
            .chain(variables)
            .chain(experiment.definition.iter().cloned());
        let mut hashed_parts: BTreeMap<String, String> = BTreeMap::new();
        for (name, value) in parts {
            // A derived value can share its name with a key.
            hashed_parts
                .entry(name)
                .or_default()
                .push_str(&hash(&value));
        }

        let mut hashes = HashMap::new();
        for path in files.all() {
            let hash = match hash_file(path) {
                // Then no command can read it either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(String::new()),
                hash => hash,
            };
            hashes.insert(
                path,
                hash.map_err(|source| FingerprintError::Read {
                    path: path.clone(),
                    source,
                })?,
            );
        }
        let hashed = |path: &PathBuf| {
            let name = relative(path, &experiment.folder).display().to_string();
            (name, hashes[path].clone())
        };
        let new = |named| Fingerprint {
            parts: hashed_parts.clone(),
            files: files.shared.union(named).map(hashed).collect(),
            id: OnceLock::new(),
        };
        let mut distinct = HashMap::new();
        let all = files
            .named
            .iter()
            .map(|named| Rc::clone(distinct.entry(named).or_insert_with(|| Rc::new(new(named)))));
        Ok(all.collect())
    }

    /// Folders stay out of it, so that a project can move.
    pub fn id(&self) -> Name {
        let parts = self
            .parts
            .iter()
            .map(|(name, hash)| format!("{name}={hash}\n"));
        let files = self
            .files
            .iter()
            .map(|(path, hash)| format!("{}={hash}\n", path.rsplit('/').next().unwrap_or(path)));
        *self.id.get_or_init(|| {
            format!("f{}", &hash(&parts.chain(files).collect::<String>())[..24]).into()
        })
    }

    /// Whether the file is a part, and is still as it was.
    fn has(&self, path: &Path, folder: &Path) -> bool {
        let known = self
            .files
            .get(&relative(path, folder).display().to_string());
        known.is_some_and(|known| hash_file(path).is_ok_and(|hash| hash == *known))
    }

    /// Phrases such as "main.c changed".
    pub fn changes_since(&self, earlier: &Fingerprint) -> Vec<String> {
        let mut changes = Vec::new();
        for (now, before) in [(&self.parts, &earlier.parts), (&self.files, &earlier.files)] {
            for name in now.keys().chain(before.keys()).collect::<BTreeSet<_>>() {
                match (now.get(name), before.get(name)) {
                    (Some(_), None) => changes.push(format!("{name} is new")),
                    (None, Some(_)) => changes.push(format!("{name} is gone")),
                    (now, before) if now != before => changes.push(format!("{name} changed")),
                    _ => {}
                }
            }
        }
        changes
    }
}

/// A path as the spec would write it.
pub fn relative<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}

/// The environment variables that count: the usual ones, and those that the commands read.
pub fn variables(experiment: &Experiment) -> BTreeMap<String, String> {
    let commands: Vec<&str> = match &experiment.subject {
        Subject::Program(spec) => spec
            .commands()
            .map(|command| command.text.as_str())
            .collect(),
        Subject::Kernel(_) | Subject::Closure => Vec::new(),
    };
    let read: Vec<&str> = commands
        .iter()
        .flat_map(|text| SHELL_VARIABLE.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect();
    let counts = |name: &str| {
        let is_usual =
            VARIABLES.iter().any(|start| name.starts_with(start)) || ["CC", "CXX"].contains(&name);
        (is_usual || read.contains(&name))
            && !PERSONAL.contains(&name)
            && experiment.scope.get(name).is_none()
    };
    let all = env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into_owned(),
            value.to_string_lossy().into_owned(),
        )
    });
    all.filter(|(name, _)| counts(name)).collect()
}

//! A kernel's source files, made ready for any driver's compiler.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use xxhash_rust::xxh3::Xxh3;

use super::headers;
use crate::spec::{Api, Experiment, KernelSpec, Launch, Mistake};
use crate::target::TargetError;

/// Lets CUDA compile OpenCL C.
pub const PORTABLE_HEADER: &str = include_str!("tunewright.h");
const PORTABLE_NAME: &str = "tunewright.h";

const MAX_BYTES: u64 = 16 << 20;

pub struct Sources {
    /// All of them, in order.
    pub joined: PathBuf,
    pub include: Vec<PathBuf>,
    /// The identifiers in them and in their headers.
    pub words: HashSet<String>,
}

impl Sources {
    /// Writes into `folder`, which it makes.
    pub fn prepare(
        experiment: &Experiment,
        spec: &KernelSpec,
        launch: &Launch,
        folder: &Path,
    ) -> Result<Self, TargetError> {
        let unreadable = |path: &Path, error: io::Error| {
            let path = crate::fingerprint::relative(path, &experiment.folder).display();
            let mistake = Mistake::new(launch.span.clone(), format!("cannot read {path}: {error}"));
            experiment
                .source
                .error(mistake.help("paths start in the spec's folder"))
        };
        let paths = Vec::from_iter(launch.sources.iter().map(|it| experiment.folder.join(it)));
        let mut text = String::new();
        if spec.api == Api::Cuda && paths.iter().any(|path| Api::of(path) == Some(Api::OpenCl)) {
            text += PORTABLE_HEADER;
        }
        for path in &paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
            let bytes = read(path).map_err(|error| unreadable(path, error))?;
            text += &format!("#line 1 \"{name}\"\n{}\n", decode(&bytes));
        }

        let mut include = headers::folders(experiment, spec, launch);
        let files = headers::files(experiment, spec, paths.clone());
        let (mut hash, mut words) = (Xxh3::new(), HashSet::new());
        let (mut has_a_mark, mut names_ours) = (false, false);
        for path in &files {
            let bytes = read(path).map_err(|error| unreadable(path, error))?;
            hash.update(&bytes);
            has_a_mark |= !paths.contains(path) && Encoding::for_bom(&bytes).is_some();
            let text = decode(&bytes);
            names_ours |= text.contains(PORTABLE_NAME);
            words.extend(identifiers(&text).map(str::to_owned));
        }
        fs::create_dir_all(folder)?;
        // The folder's name is new in each run, and in the options it would defeat build caches.
        if has_a_mark {
            include = [without_marks(&files, &include, folder)?, include].concat();
        }
        if names_ours {
            fs::write(folder.join(PORTABLE_NAME), PORTABLE_HEADER)?;
            include.push(folder.to_owned());
        }
        // NVIDIA's build cache goes by the text alone, and would miss a changed header.
        let (joined, hash) = (folder.join("joined"), hash.digest());
        fs::write(
            &joined,
            format!("#define TUNEWRIGHT_SOURCES {hash}\n{text}"),
        )?;
        Ok(Sources {
            joined,
            include,
            words,
        })
    }
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    match path.metadata()? {
        file if !file.is_file() => Err(io::Error::other("it is no plain file")),
        file if file.len() > MAX_BYTES => Err(io::Error::other("it is over the limit of 16 MiB")),
        _ => fs::read(path),
    }
}

fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace('\0', " ")
}

/// NVRTC refuses a header that starts with a byte-order mark. So all are copied without one, each
/// to its own path under `root`, where they still find each other. Gives the folders' copies.
fn without_marks(
    files: &BTreeSet<PathBuf>,
    folders: &[PathBuf],
    root: &Path,
) -> io::Result<Vec<PathBuf>> {
    let copy_of = |folder: &Path| {
        let real = folder.join(".").canonicalize()?;
        let copy = root
            .join("copies")
            .join(real.strip_prefix("/").unwrap_or(&real));
        fs::create_dir_all(&copy).map(|()| copy)
    };
    for file in files {
        let folder = copy_of(&file.with_file_name(""))?;
        let name = file.file_name().unwrap_or_default();
        fs::write(folder.join(name), decode(&read(file)?))?;
    }
    Ok(folders.iter().flat_map(|folder| copy_of(folder)).collect())
}

//! Joins data folders. A record is known by its `id`, and its line is copied as it is, so keys of
//! other releases survive. Only the ids are held in memory.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;
use xxhash_rust::xxh3::xxh3_128;

use super::read::{Versioned, read_lines};
use super::{Damage, EXTENSION, NOTES, Record, StoreError, is_folder_name};
use crate::value::Name;

/// What merging needs of a record. All of it is read, or a damaged copy would keep a sound one out.
#[derive(Deserialize)]
#[serde(try_from = "Record")]
struct Label {
    format: u32,
    id: u128,
    experiment: Name,
}

impl TryFrom<Record> for Label {
    type Error = &'static str;

    fn try_from(record: Record) -> Result<Self, Self::Error> {
        let label = Label {
            format: record.format,
            id: xxh3_128(record.id.as_bytes()),
            experiment: record.experiment,
        };
        (is_folder_name(&label.experiment).then_some(label))
            .ok_or("its experiment cannot be the name of a folder")
    }
}

impl Versioned for Label {
    fn format(&self) -> u32 {
        self.format
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    pub added: usize,
    pub already_there: usize,
    pub experiments: BTreeSet<Name>,
    #[serde(skip)]
    pub damage: Vec<Damage>,
}

pub struct Merger<'a> {
    data: &'a Path,
    /// Keeps a second merge out.
    folder: File,
    known: foldhash::HashSet<u128>,
    /// The folders whose notes have been copied, each with its experiment.
    noted: BTreeSet<(PathBuf, Name)>,
    /// How many sources have gone into a file of each path.
    uses: HashMap<PathBuf, usize>,
    merged: Merged,
}

impl<'a> Merger<'a> {
    pub fn open(data: &'a Path) -> Result<Self, StoreError> {
        let folder = (fs::create_dir_all(data).and_then(|()| File::open(data)))
            .map_err(StoreError::writing(data))?;
        // Some network file systems have no locks.
        let _ = folder.lock();
        let mut known = foldhash::HashSet::default();
        let experiments = fs::read_dir(data)
            .map_err(StoreError::writing(data))?
            .flatten();
        for experiment in experiments.filter(|entry| entry.path().is_dir()) {
            for path in super::files_in(&experiment.path())? {
                // A record counts only where `collect` would find it.
                let read = read_lines(&path, |label: Label, _| {
                    known.extend(
                        (experiment.file_name() == label.experiment.as_str()).then_some(label.id),
                    );
                    Ok(())
                });
                // Records of a newer format are not among those that can be added.
                if !matches!(read, Err(StoreError::NewerFormat { .. })) {
                    read?;
                }
            }
        }
        Ok(Merger {
            data,
            folder,
            known,
            noted: BTreeSet::new(),
            uses: HashMap::new(),
            merged: Merged::default(),
        })
    }

    /// Adds a file's new records, all or none, under the file's own name.
    pub fn add(&mut self, source: &Path) -> Result<(), StoreError> {
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        // `analyze` passes over hidden files.
        let stem = Some(stem.trim_start_matches('.')).filter(|stem| !stem.is_empty());
        let stem = stem.unwrap_or("records");
        let mut start = |experiment: Name| {
            let path = |stem: &str| {
                self.data
                    .join(experiment.as_str())
                    .join(format!("{stem}.{EXTENSION}"))
            };
            // A draft copies the file that it replaces, so each is replaced once.
            Draft::new(
                match *self
                    .uses
                    .entry(path(stem))
                    .and_modify(|n| *n += 1)
                    .or_insert(1)
                {
                    1 => path(stem),
                    nth => path(&format!("{stem}-{nth}")),
                },
            )
        };
        let (mut drafts, mut new) = (IndexMap::new(), foldhash::HashSet::default());
        let (mut old, mut experiments) = (0, BTreeSet::new());
        let damage = read_lines(source, |Label { id, experiment, .. }, line| {
            experiments.insert(experiment);
            if self.known.contains(&id) || !new.insert(id) {
                old += 1;
                return Ok(());
            }
            if !drafts.contains_key(&experiment) {
                drafts.insert(experiment, start(experiment)?);
            }
            drafts[&experiment].add(line)
        })?;
        drafts.into_values().try_for_each(Draft::publish)?;
        for experiment in &experiments {
            self.copy_notes(source, *experiment);
        }
        self.merged.added += new.len();
        self.merged.already_there += old;
        self.merged.experiments.extend(experiments);
        self.merged.damage.extend(damage);
        self.known.extend(new);
        Ok(())
    }

    /// They only help to say what has changed, so one that cannot be copied is no loss.
    fn copy_notes(&mut self, source: &Path, experiment: Name) {
        let (from, to) = (
            source.with_file_name(NOTES),
            self.data.join(experiment.as_str()).join(NOTES),
        );
        if self.noted.insert((from.clone(), experiment)) {
            for note in fs::read_dir(from).into_iter().flatten().flatten() {
                let copy = to.join(note.file_name());
                if note.file_type().is_ok_and(|kind| kind.is_file()) && !copy.exists() {
                    let _ = fs::create_dir_all(&to).and_then(|()| fs::copy(note.path(), copy));
                }
            }
        }
    }

    /// Returns once the records are on the disk, so that the sources can be removed.
    pub fn finish(self) -> Result<Merged, StoreError> {
        if self.merged.added > 0 {
            rustix::fs::syncfs(&self.folder)
                .map_err(|error| StoreError::writing(self.data)(error.into()))?;
        }
        Ok(self.merged)
    }
}

/// A hidden file that is to take the place of `path`, and starts with what that holds. It is not
/// kept open, as one source may have more experiments than a process may have files.
struct Draft {
    path: PathBuf,
    file: TempPath,
    pending: Vec<u8>,
}

impl Draft {
    const MOST_PENDING_BYTES: usize = 32 << 10;

    fn new(path: PathBuf) -> Result<Self, StoreError> {
        let start = || {
            let mut file = super::draft(&path)?;
            if path.exists()
                && let length @ 1.. = io::copy(&mut File::open(&path)?, &mut file)?
            {
                let mut last = [0];
                file.as_file().read_exact_at(&mut last, length - 1)?;
                file.write_all(if last == *b"\n" { b"" } else { b"\n" })?;
            }
            Ok(file.into_temp_path())
        };
        let file = start().map_err(StoreError::writing(&path))?;
        Ok(Draft {
            path,
            file,
            pending: Vec::new(),
        })
    }

    fn add(&mut self, line: &str) -> Result<(), StoreError> {
        self.pending.extend(line.as_bytes());
        self.pending.push(b'\n');
        if self.pending.len() > Self::MOST_PENDING_BYTES {
            self.flush().map_err(StoreError::writing(&self.path))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<File> {
        let mut file = File::options().append(true).open(&self.file)?;
        file.write_all(&self.pending)?;
        self.pending.clear();
        Ok(file)
    }

    fn publish(mut self) -> Result<(), StoreError> {
        let path = self.path.clone();
        let publish = || {
            let file = self.flush()?;
            if self.path.exists() {
                file.sync_data()?;
            }
            Ok(self.file.persist(&self.path)?)
        };
        publish().map_err(StoreError::writing(&path))
    }
}

//! An output folder. It remembers which files are ours, so that a later run can remove those
//! that went stale and no others, and how the solutions were numbered.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::analysis::Numbering;
use crate::store;

pub const STATE: &str = ".tunewright";

#[derive(Debug, thiserror::Error)]
#[error("cannot write {path}: {source}")]
pub struct WriteError {
    path: PathBuf,
    source: io::Error,
}

pub struct Folder<'a> {
    path: &'a Path,
    /// The file that lists what this command wrote here.
    list: String,
}

impl<'a> Folder<'a> {
    /// Commands that share a folder leave one another's files alone.
    pub fn new(path: &'a Path, command: &str) -> Self {
        let list = format!("{STATE}/{command}-files.json");
        Folder { path, list }
    }

    /// Lends out the solution numbers of earlier runs, and stores them as they come back.
    pub fn with_numbering<T>(
        &self,
        work: impl FnOnce(&mut Numbering) -> T,
    ) -> Result<T, WriteError> {
        self.with_state("numbering", work)
    }

    /// The same for anything else that must outlast a run.
    pub fn with_state<S: Serialize + DeserializeOwned + Default, T>(
        &self,
        name: &str,
        work: impl FnOnce(&mut S) -> T,
    ) -> Result<T, WriteError> {
        let name = format!("{STATE}/{name}.json");
        let mut state = self.recall(&name);
        let result = work(&mut state);
        self.remember(&name, &state).map(|()| result)
    }

    /// Removes what an earlier run wrote and this one did not.
    pub fn keep_only(&self, written: &BTreeSet<String>) -> Result<(), WriteError> {
        for stale in self
            .recall::<BTreeSet<String>>(&self.list)
            .difference(written)
        {
            let mut parts = Path::new(stale).components();
            if parts.all(|part| matches!(part, Component::Normal(_))) {
                // It may be gone already.
                let _ = fs::remove_file(self.path.join(stale));
            }
        }
        self.remember(&self.list, written)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), WriteError> {
        self.write_with(name, |file| file.write_all(bytes))
    }

    pub fn write_with(
        &self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        write_file(&self.path.join(name), write)
    }

    /// State that is lost or damaged is no reason to stop: it starts afresh.
    fn recall<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let file = File::open(self.path.join(name)).ok();
        (file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok()))
            .unwrap_or_default()
    }

    fn remember(&self, name: &str, state: &impl Serialize) -> Result<(), WriteError> {
        let path = self.path.join(name);
        // An interrupted run must leave the old state whole.
        let replace = || {
            let mut file = BufWriter::with_capacity(1 << 16, store::draft(&path)?);
            serde_json::to_writer(&mut file, state)?;
            Ok(file.into_inner()?.persist(&path).map(drop)?)
        };
        replace().map_err(|source| WriteError {
            path: path.clone(),
            source,
        })
    }
}

/// Writes a file, and the folders that lead to it.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), WriteError> {
    let attempt = || {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let mut file = BufWriter::with_capacity(1 << 16, File::create(path)?);
        write(&mut file)?;
        file.flush()
    };
    attempt().map_err(|source| WriteError {
        path: path.to_owned(),
        source,
    })
}

//! Notices a source that is edited during a run: its builds would go under the old fingerprint.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;

use super::files::{Files, stamp};
use crate::source_files::hash_file;

/// A project of many files is looked at less often, so that looking takes a tenth of the time at most.
const REST_FACTOR: u32 = 10;

pub struct Watch {
    files: Vec<(PathBuf, Option<SystemTime>, Option<String>)>,
    next_look: Mutex<Instant>,
}

impl Watch {
    pub fn new(files: &Files, is_watched: impl Fn(&Path) -> bool) -> Self {
        let code = files.all().into_iter().filter(|path| is_watched(path));
        Watch {
            files: code
                .map(|path| (path.clone(), stamp(path), hash_file(path).ok()))
                .collect(),
            next_look: Mutex::new(Instant::now()),
        }
    }

    pub fn edited(&self) -> Option<PathBuf> {
        let (mut next_look, start) = (self.next_look.lock(), Instant::now());
        if start < *next_look {
            return None;
        }
        let edited = self
            .files
            .iter()
            .find(|(path, then, hash)| stamp(path) != *then && hash_file(path).ok() != *hash);
        if edited.is_none() {
            *next_look = start + REST_FACTOR * start.elapsed();
        }
        edited.map(|(path, ..)| path.clone())
    }
}

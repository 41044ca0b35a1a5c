//! What a build leaves outside its private folder. Builds that leave anything there would
//! overwrite each other's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

use crate::mentions::Mentions;
use crate::own_files::is_foreign;
use crate::source_files::{hash_file, is_binary, is_code, is_log, is_volatile};
use crate::value::Name;

/// How many entries under one folder are looked at.
const WATCHED_ENTRIES: usize = 50_000;

/// Code, objects and programs under the spec's folder and the folders that the command names,
/// any other file that it names, and the programs that the run names, each with when it was written.
pub struct Footprint(BTreeMap<PathBuf, Option<SystemTime>>);

impl Footprint {
    pub fn take(build: &str, run: &str, folder: &Path) -> Self {
        let mentions = Mentions::of(build);
        let (folders, mut files): (Vec<PathBuf>, Vec<PathBuf>) = mentions
            .existing(folder)
            .into_iter()
            .partition(|path| path.is_dir());
        let logs = mentions.appended(folder);
        files.retain(|path| !logs.contains(path) && !is_log(path));

        let started = Mentions::of(run).existing(folder).into_iter();
        files.extend(started.filter(|path| is_binary(path)));

        for root in folders.iter().map(PathBuf::as_path).chain([folder]) {
            let entries = walkdir::WalkDir::new(root)
                .into_iter()
                .filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry.path()));
            let paths = entries
                .take(WATCHED_ENTRIES)
                .flatten()
                .map(walkdir::DirEntry::into_path);
            files.extend(paths.filter(|path| is_code(path) || is_binary(path)));
        }
        let stamp = |path: PathBuf| {
            let file = path
                .metadata()
                .ok()
                .filter(|file| file.is_file() && file.len() > 0)?;
            Some((path, file.modified().ok()))
        };
        Footprint(
            files
                .into_iter()
                .filter(|path| !is_volatile(path))
                .filter_map(stamp)
                .collect(),
        )
    }

    pub fn written_since<'a>(&'a self, before: &'a Footprint) -> impl Iterator<Item = &'a PathBuf> {
        self.0
            .iter()
            .filter(|(path, written)| before.0.get(*path) != Some(written))
            .map(|(path, _)| path)
    }

    /// Of the objects and programs that have been written; `None` when none is in sight at all.
    pub fn binary_hash(&self, before: &Footprint) -> Option<Name> {
        self.0.keys().find(|path| is_binary(path))?;
        let hashes: String = self
            .written_since(before)
            .filter(|path| is_binary(path))
            .flat_map(|path| hash_file(path))
            .collect();
        Some(format!("x{:032x}", xxh3_128(hashes.as_bytes())).into())
    }
}

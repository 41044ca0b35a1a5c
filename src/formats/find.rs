//! Walks folders and hands each file to the reader of its format.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{FileId, Found, Unreadable, ck, peers};
use crate::store::{self, Loaded};

/// Reads all results under the paths. Only a path that does not exist is an error: a file that
/// cannot be read is named in the result, and files of no known format are passed over.
pub fn find(paths: &[PathBuf]) -> Result<Found, Unreadable> {
    let mut found = Found::default();
    let mut ck_files = ck::Files::default();
    let mut record_files = Vec::new();
    let mut peer_files = Vec::new();
    let mut sweep_files = Vec::new();
    let mut seen = HashSet::new();
    for root in paths {
        root.metadata()
            .map_err(|cause| Unreadable::new(root, cause))?;
        for entry in walk(root, &mut found) {
            let path = entry.path();
            if ck_files.offer(path) {
                continue;
            }
            let named = entry.depth() == 0;
            let files = if holds_records(&entry) {
                &mut record_files
            } else if ck::sweep::claims(path) {
                &mut sweep_files
            } else if peers::claims(path, named) {
                &mut peer_files
            } else {
                let cause = "it is neither a .jsonl file of records, JSON of Kernel Tuner, T4, CLTune or CLBlast, nor part of a CK repository";
                if named {
                    found.skip(Unreadable::new(path, cause));
                }
                continue;
            };
            if FileId::of(path).is_none_or(|id| seen.insert(id)) {
                files.push(entry.into_path());
            }
        }
    }
    read_records(&record_files, &mut found);
    ck_files.read(&mut found);
    sweep_files
        .iter()
        .for_each(|path| ck::sweep::read(path, &mut found));
    peers::read(&peer_files, &mut found);
    found.tuners_files = [peer_files, sweep_files].concat();
    store::drop_copies(&mut found.records);
    Ok(found)
}

/// The files of our own records under `root`. What cannot be looked into is added to `unreadable`.
pub fn record_files(root: &Path, unreadable: &mut Vec<String>) -> Result<Vec<PathBuf>, Unreadable> {
    root.metadata()
        .map_err(|cause| Unreadable::new(root, cause))?;
    let mut found = Found::default();
    let files = walk(root, &mut found).into_iter().filter(holds_records);
    unreadable.extend(found.unreadable);
    Ok(files.map(DirEntry::into_path).collect())
}

fn holds_records(entry: &DirEntry) -> bool {
    let path = entry.path();
    store::is_record_file(path) && (entry.depth() == 0 || !holds_other_json(path))
}

/// The plain files under `root` in name order, hidden ones left out.
fn walk(root: &Path, found: &mut Found) -> Vec<DirEntry> {
    let visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walker = WalkDir::new(root).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walker.into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root);
                let is_json = |e: &std::ffi::OsStr| e == "json" || e == store::EXTENSION;
                // A loop of links hides nothing, and neither does an unrelated broken link.
                let matters = !path.is_symlink() || path.extension().is_some_and(is_json);
                if let Some(cause) = error.io_error().filter(|_| matters) {
                    found.skip(Unreadable::new(path, cause));
                }
            }
        }
    }
    files
}

/// Whether a `.jsonl` file starts with sound JSON that is no record, as a log or a trace does.
fn holds_other_json(path: &Path) -> bool {
    let mut line = Vec::new();
    let read = File::open(path)
        .and_then(|file| BufReader::new(file.take(1 << 20)).read_until(b'\n', &mut line));
    let has = |value: &serde_json::Value, key| value.get(key).is_some();
    read.is_ok()
        && serde_json::from_str(&encoding_rs::UTF_8.decode(&line).0).is_ok_and(|first| {
            !(has(&first, "fingerprint") || has(&first, "format") && has(&first, "id"))
        })
}

fn read_records(paths: &[PathBuf], found: &mut Found) {
    let mut loaded = Loaded::default();
    for path in paths {
        let before = loaded.records.len();
        if let Err(error) = store::read_file(path, &mut loaded) {
            loaded.records.truncate(before);
            found.unreadable.push(error.to_string());
        }
    }
    found.record_folders = paths.iter().map(|path| path.with_file_name("")).collect();
    found.records = loaded.records;
    (found.unreadable).extend(loaded.damage.iter().map(ToString::to_string));
}

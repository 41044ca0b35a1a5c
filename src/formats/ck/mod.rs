//! Collective Knowledge (CK) repositories, and the files of CK's reactions script.

mod entry;
mod flat;
mod point;
mod reactions;
mod snapshot;
pub(super) mod sweep;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use reactions::reaction_files;
pub use sweep::Aggregate;

use super::Found;
use super::text::Uses;

/// The CK files met on a walk.
#[derive(Default)]
pub(super) struct Files {
    /// The points of each entry's folder, under their UIDs.
    entries: BTreeMap<PathBuf, BTreeMap<String, PathBuf>>,
    slides: BTreeSet<PathBuf>,
}

impl Files {
    /// Takes the file if it is a point or belongs to a snapshot.
    pub fn offer(&mut self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        let name = file_name(path);
        let uid = name.strip_prefix("ckp-");
        if let Some(uid) = uid.and_then(|rest| rest.strip_suffix(".flat.json")) {
            let points = self.entries.entry(folder.to_owned()).or_default();
            points.insert(uid.to_owned(), path.to_owned());
        } else if snapshot::compiler_of(folder).is_some() {
            self.slides.insert(real(folder));
        } else {
            return false;
        }
        true
    }

    pub fn read(mut self, found: &mut Found) {
        // An entry that was reached by two paths is one entry.
        let mut entries = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (folder, points) in self.entries {
            entries.entry(real(&folder)).or_default().extend(points);
        }
        // A repository's snapshots count even when the user names only some of its entries.
        let repositories: BTreeSet<&Path> = (entries.keys())
            .filter_map(|folder| folder.ancestors().nth(2))
            .collect();
        (self.slides).extend(repositories.into_iter().flat_map(snapshot::slides_in));
        for slide in &self.slides {
            match snapshot::read(slide) {
                Ok(snapshot) => found.snapshots.extend(snapshot),
                Err(error) => found.skip(error),
            }
        }

        let mut uses = Uses::default();
        let named: Vec<_> = (entries.iter())
            .map(|(folder, points)| (uses.experiment(&file_name(folder)), folder, points))
            .collect();
        let read: Vec<Found> = (named.par_iter())
            .map(|(name, folder, points)| entry::read(name, folder, points))
            .collect();
        for entry in read {
            found.records.extend(entry.records);
            found.unreadable.extend(entry.unreadable);
        }
    }
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn real(folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder);
    folder.canonicalize().unwrap_or(folder)
}

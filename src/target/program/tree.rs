//! Private copies of a project, for builds that write among their sources.
//!
//! A copy lies under its own root at the original's whole path, and the folders above it link to
//! their other entries, so that `../include` means what it did.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::own_files::is_own_output;
use crate::source_files::{has_extension, is_code, is_compiled};
use crate::store::NOTES;

const MAX_ENTRIES: usize = 200_000;

/// Of files that are neither code nor built, the smallest go into each copy, up to this much in all.
/// The next are copied once, for all builds to link to, and the rest are links to the originals.
const COPIED_BYTES: u64 = 32 << 20;
const POOLED_BYTES: u64 = 2 << 30;

/// How many folders above a copied one can be reached from it.
const LEVELS_UP: usize = 4;

/// Older than any source, so that what the user has built is built again.
const LONG_AGO: Duration = Duration::from_secs(86_400);

enum Entry {
    Folder,
    /// With the time that its copy gets.
    File(SystemTime),
    Link(PathBuf),
    /// A link to this folder of the original, which leads to its copy.
    Shortcut(PathBuf),
}

/// What a copy holds, by the original's path.
pub struct Tree(BTreeMap<PathBuf, Entry>);

/// Where a path of the original is in the copy under `root`.
pub fn within(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// A build tool's folder or cache names the original's paths, and would lead builds there.
fn is_left_out(path: &Path) -> bool {
    let is_cache = path.join("CACHEDIR.TAG").exists() && !path.join("pyvenv.cfg").exists();
    let is_configured =
        path.join("CMakeCache.txt").exists() && !path.join("CMakeLists.txt").exists();
    is_cache || is_configured || path.ends_with("CMakeCache.txt") || path.ends_with("CMakeFiles")
}

/// No build writes among our results, or into a Python environment.
fn is_left_linked(folder: &Path) -> bool {
    is_own_output(folder)
        || [NOTES, "pyvenv.cfg"]
            .iter()
            .any(|name| folder.join(name).exists())
}

fn copy_file(from: &Path, to: &Path, time: SystemTime) -> io::Result<()> {
    let copy = fs::copy(from, to).and_then(|_| File::open(to))?;
    // The build may have to replace it.
    let mode = copy.metadata()?.permissions().mode();
    if mode & 0o200 == 0 {
        copy.set_permissions(Permissions::from_mode(mode | 0o200))?;
    }
    copy.set_modified(time)
}

/// Libtool's objects are text, and stand for the real ones.
fn is_built(path: &Path) -> bool {
    is_compiled(path) || has_extension(path, &["lo", "la", "gch", "pch", "obj"])
}

impl Tree {
    /// The project's `own` folders and those that it has `linked` are copied, large files into the
    /// `pool`, and `logs` stay the original's. `None` when there is too much.
    pub fn list(
        (own, linked): (&BTreeSet<PathBuf>, &BTreeSet<PathBuf>),
        logs: &[PathBuf],
        pool: &Path,
    ) -> Option<Self> {
        let (mut entries, mut data) = (BTreeMap::new(), BTreeSet::new());
        // A root within another could lie in a part that is left out, and bring links into it.
        let all = own | linked;
        let is_outermost =
            |folder: &&PathBuf| !folder.ancestors().skip(1).any(|it| all.contains(it));
        let folders = &Vec::from_iter(all.iter().filter(is_outermost));
        let is_copied = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        for folder in folders {
            let mut walk = walkdir::WalkDir::new(folder).into_iter();
            while let Some(found) = walk.next() {
                let Ok(found) = found else { continue };
                let (path, kind) = (found.path(), found.file_type());
                let is_inner = found.depth() > 0;
                let entry = match found.metadata() {
                    // What was built in another project is a part of it.
                    _ if is_inner && is_left_out(path) => {
                        let is_own = own.iter().any(|own| path.starts_with(own));
                        (!is_own).then(|| Entry::Link(path.to_owned()))
                    }
                    _ if is_inner && kind.is_dir() && is_left_linked(path) => {
                        Some(Entry::Link(path.to_owned()))
                    }
                    _ if kind.is_dir() => Some(Entry::Folder),
                    _ if kind.is_symlink() => match path.canonicalize() {
                        Ok(real) if real.is_dir() && is_copied(&real) => {
                            Some(Entry::Shortcut(real))
                        }
                        _ => fs::read_link(path).ok().map(Entry::Link),
                    },
                    Ok(_) if kind.is_file() && is_built(path) => {
                        Some(Entry::File(SystemTime::UNIX_EPOCH + LONG_AGO))
                    }
                    Ok(file) if kind.is_file() => {
                        data.extend((!is_code(path)).then(|| (file.len(), path.to_owned())));
                        file.modified().ok().map(Entry::File)
                    }
                    _ => Some(Entry::Link(path.to_owned())),
                };
                if kind.is_dir() && !matches!(entry, Some(Entry::Folder)) {
                    walk.skip_current_dir();
                }
                entries.extend(entry.map(|entry| (path.to_owned(), entry)));
                if entries.len() > MAX_ENTRIES {
                    return None;
                }
            }
        }
        let mut copied = 0;
        for (bytes, path) in data {
            copied += bytes;
            if copied > POOLED_BYTES {
                entries.insert(path.clone(), Entry::Link(path));
            } else if let Some(Entry::File(time)) =
                entries.get(&path).filter(|_| copied > COPIED_BYTES)
            {
                let shared = within(pool, &path);
                let made = fs::create_dir_all(shared.parent()?)
                    .and_then(|()| copy_file(&path, &shared, *time));
                entries.insert(path.clone(), Entry::Link(made.map_or(path, |()| shared)));
            }
        }
        for above in folders.iter().flat_map(|folder| folder.ancestors().skip(1)) {
            entries.insert(above.to_owned(), Entry::Folder);
        }
        let reachable = folders
            .iter()
            .flat_map(|folder| folder.ancestors().skip(1).take(LEVELS_UP));
        let beside = BTreeSet::from_iter(reachable)
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        for path in beside
            .map(|entry| entry.path())
            .filter(|path| !is_left_out(path))
        {
            entries.entry(path.clone()).or_insert(Entry::Link(path));
        }
        for log in logs {
            if matches!(
                log.parent().and_then(|folder| entries.get(folder)),
                Some(Entry::Folder)
            ) {
                entries.insert(log.clone(), Entry::Link(log.clone()));
            }
        }
        Some(Tree(entries))
    }

    pub fn leave_out(&mut self, file: &Path) {
        self.0.remove(file);
    }

    /// Puts an empty folder in the place of one that is left out.
    pub fn keep_empty(&mut self, folder: PathBuf) {
        if let Some(Entry::Folder) = folder.parent().and_then(|above| self.0.get(above)) {
            self.0.entry(folder).or_insert(Entry::Folder);
        }
    }

    pub fn copy_to(&self, root: &Path) -> io::Result<()> {
        for (path, entry) in &self.0 {
            let copy = within(root, path);
            let made = match entry {
                Entry::Folder => fs::create_dir_all(copy),
                Entry::Link(target) => symlink(target, copy),
                Entry::Shortcut(folder) => symlink(within(root, folder), copy),
                Entry::File(time) => copy_file(path, &copy, *time),
            };
            // What is gone or private is no part of the build either.
            match made.as_ref().map_err(io::Error::kind) {
                Err(io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {}
                _ => made?,
            }
        }
        Ok(())
    }

    /// The files that are new or changed in the copy under `root`, by the original's path.
    pub fn written(&self, root: &Path) -> Vec<PathBuf> {
        let found = walkdir::WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let written = found
            .filter(|file| file.file_type().is_file())
            .filter_map(|file| {
                let path = Path::new("/").join(file.path().strip_prefix(root).ok()?);
                let time = file.metadata().ok()?.modified().ok()?;
                (!matches!(self.0.get(&path), Some(Entry::File(copied)) if *copied == time))
                    .then_some(path)
            });
        written.collect()
    }
}

//! The files under a folder that a result may depend on.

use std::path::Path;

use super::files::Paths;
use super::{FingerprintError, recipes};
use crate::own_files::{is_own_output, is_own_result};
use crate::source_files::{MAKEFILES, PROJECT_FILES, has_extension, is_log, with_headers};
use crate::spec;

pub const MAX_FILES: usize = 100_000;

pub fn is_project(folder: &Path) -> bool {
    (MAKEFILES.iter().chain(&PROJECT_FILES)).any(|name| folder.join(name).exists())
}

/// What git does not ignore, the code outside that its build files name, and all their headers.
pub fn of_project(root: &Path) -> Result<Paths, FingerprintError> {
    let mut files = kept_under(root, |_| true)?;
    files.retain(|path| !is_log(path));

    let (beside, include_folders) = recipes::code_beside(root, &files)?;
    files.extend(beside);
    Ok(with_headers(files, &include_folders))
}

/// What editors and file managers leave.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_swap = name.starts_with('.') && has_extension(path, &["swp", "swo", "swx"]);
    is_swap
        || name.ends_with('~')
        || (name.starts_with('#') && name.ends_with('#'))
        || [".DS_Store", ".idea", ".vscode", ".cache"].contains(&&*name)
}

/// The `wanted` files under the folder that git does not ignore.
pub fn kept_under(root: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Paths, FingerprintError> {
    if root.ancestors().any(|folder| folder.join(".git").exists()) {
        let files = under(root, Ignores::Repository, &wanted)?;
        // Otherwise the repository ignores the whole folder, which is a project of its own.
        if !files.is_empty() {
            return Ok(files);
        }
    }
    under(root, Ignores::Own, &wanted)
}

/// Whose `.gitignore` files apply.
#[derive(Clone, Copy, PartialEq)]
enum Ignores {
    None,
    Own,
    Repository,
}

/// The file itself, or the files under the folder, less specs and what tunewright writes.
pub fn all_under(root: &Path) -> Result<Paths, FingerprintError> {
    under(root, Ignores::None, &|_| true)
}

fn under(
    root: &Path,
    ignores: Ignores,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Paths, FingerprintError> {
    let walk = ignore::WalkBuilder::new(root)
        .standard_filters(ignores != Ignores::None)
        .parents(ignores == Ignores::Repository)
        .hidden(false)
        .require_git(ignores == Ignores::Repository)
        .follow_links(true)
        .filter_entry(|entry| {
            !(is_litter(entry.path()) || (entry.path().is_dir() && is_own_output(entry.path())))
        })
        .build();
    let files = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| wanted(path) && path.is_file());
    let files: Paths = files
        .filter(|path| !is_own_result(path) && !spec::is_whole_spec(path))
        .take(MAX_FILES + 1)
        .collect();
    if files.len() > MAX_FILES {
        Err(FingerprintError::TooManyFiles(root.to_owned()))
    } else {
        Ok(files)
    }
}

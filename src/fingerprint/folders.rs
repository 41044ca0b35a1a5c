//! The files under a folder that a result may depend on.

use std::fs;
use std::path::{Path, PathBuf};

use super::FingerprintError;
use super::files::Paths;
use crate::mentions::Mentions;
use crate::source_files::{
    MAKEFILES, PROJECT_FILES, has_extension, is_build_file, is_code, is_log, is_own_output,
    is_own_result, with_headers,
};
use crate::spec;

pub const MAX_FILES: usize = 100_000;

pub fn is_project(folder: &Path) -> bool {
    (MAKEFILES.iter().chain(&PROJECT_FILES)).any(|name| folder.join(name).exists())
}

/// What git does not ignore, the code outside that its build files name, and all their headers.
pub fn of_project(root: &Path) -> Result<Paths, FingerprintError> {
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut files = under(
        root,
        if in_repository {
            Ignores::Repository
        } else {
            Ignores::Own
        },
    )?;
    if files.is_empty() {
        // The repository ignores the whole folder, so this is a project of its own.
        files = under(root, Ignores::Own)?;
    }
    files.retain(|path| !is_log(path));

    let mut include_folders = vec![root.to_owned()];
    let is_recipe = |path: &&PathBuf| is_build_file(path) || has_extension(path, &["sh"]);
    for recipe in files.clone().iter().filter(is_recipe) {
        let (mentions, folder) = (
            Mentions::of(&fs::read_to_string(recipe).unwrap_or_default()),
            recipe.parent().unwrap_or(root),
        );
        include_folders.extend(mentions.include_folders(folder));
        let is_beside =
            |path: &PathBuf| path.starts_with(folder.join("..")) && !path.ends_with("..");
        for path in mentions.existing(folder).into_iter().filter(is_beside) {
            files.extend(
                under(&path, Ignores::Own)?
                    .into_iter()
                    .filter(|path| is_code(path)),
            );
        }
    }
    Ok(with_headers(files, &include_folders))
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
    under(root, Ignores::None)
}

fn under(root: &Path, ignores: Ignores) -> Result<Paths, FingerprintError> {
    let walk = ignore::WalkBuilder::new(root)
        .standard_filters(ignores != Ignores::None)
        .parents(ignores == Ignores::Repository)
        .hidden(false)
        .require_git(ignores == Ignores::Repository)
        .follow_links(true)
        .filter_entry(move |entry| !(entry.path().is_dir() && is_own_output(entry.path())))
        .build();
    let files = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file());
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

//! What tunewright itself leaves in a project, which no result depends on.

use std::env::temp_dir;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::formats::winners;
use crate::process::SCRATCH_PREFIX;
use crate::source_files::{OTHER_LANGUAGES, has_extension, is_source};
use crate::store::{self, NOTES};
use crate::{report, shard, slurm};

/// Whether the folder is a repository's history, or one of those that builds happen in.
pub fn is_foreign(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let real = |path: &Path| path.canonicalize().ok();
    name == ".git"
        || (name.starts_with(SCRATCH_PREFIX) && folder.parent().and_then(real) == real(&temp_dir()))
}

/// Whether the folder is foreign, or holds what tunewright writes and none of the user's sources.
pub fn is_own_output(folder: &Path) -> bool {
    let state = [NOTES, report::STATE, shard::FOLDER, slurm::FOLDER];
    let is_report = || folder.join("speedups.csv").exists() && folder.join("best.csv").exists();
    let is_filled_by_us = || {
        ["tuned", "reports"]
            .iter()
            .any(|name| folder.ends_with(name))
            || folder.join(report::STATE).is_dir()
            || is_report()
    };
    let is_a_tools =
        |it: &DirEntry| it.file_name() == "CMakeFiles" || it.path().join("CACHEDIR.TAG").exists();
    let is_the_users = |it: DirEntry| {
        let is_dispatcher = it.file_name().as_encoded_bytes().ends_with(b"_dispatch.rs");
        is_source(it.path()) || (has_extension(it.path(), &OTHER_LANGUAGES) && !is_dispatcher)
    };
    let holds_sources = || {
        let entries = WalkDir::new(folder)
            .into_iter()
            .filter_entry(|it| !is_a_tools(it));
        entries.flatten().any(is_the_users)
    };
    is_foreign(folder)
        || state.iter().any(|name| folder.ends_with(name))
        || (is_filled_by_us() && !holds_sources())
}

/// Whether the file holds our records or winners. Their folder may be the user's too.
pub fn is_own_result(path: &Path) -> bool {
    path.ends_with(winners::FILE_NAME)
        || (store::is_record_file(path) && path.with_file_name(NOTES).is_dir())
}

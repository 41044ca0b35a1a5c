//! The steps of a profile-guided build: instrument, train, and build again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::flags::{Family, PROFILE};
use crate::quoting::quote;

/// How one compiler makes and takes profiles.
#[derive(Clone, Debug)]
pub struct Profiler {
    pub family: Family,
    /// Clang's `llvm-profdata`.
    pub merger: Option<String>,
}

impl Profiler {
    pub fn generating(&self, flags: &[String], profile: &Path, has_threads: bool) -> Vec<String> {
        // Atomic counters make training many times slower, and `-pthread` alone would ask for them.
        let update = if has_threads { "atomic" } else { "single" };
        let generate = format!("-fprofile-generate={}", profile.display());
        replaced(flags, &[generate, format!("-fprofile-update={update}")])
    }

    pub fn using(&self, flags: &[String], profile: &Path) -> Vec<String> {
        let from = |path: &Path| format!("{PROFILE}={}", path.display());
        match self.family {
            // A project's other programs have no profile, and it may build with -Werror.
            Family::Gcc => replaced(flags, &[from(profile), "-Wno-missing-profile".to_owned()]),
            _ => replaced(flags, &[from(&merged(profile))]),
        }
    }

    /// The command between the training and the second build, if there is one.
    pub fn merging(&self, profile: &Path) -> Option<String> {
        let [to, from] =
            [&merged(profile), profile].map(|path| quote(&path.to_string_lossy()).into_owned());
        let merger = self.merger.as_deref().unwrap_or("llvm-profdata");
        (self.family != Family::Gcc).then(|| format!("{} merge -o {to} {from}", quote(merger)))
    }

    /// The files that the second build must read.
    pub fn files(&self, profile: &Path) -> Vec<PathBuf> {
        match self.family {
            Family::Gcc => written(profile),
            _ => vec![merged(profile)],
        }
    }
}

fn merged(profile: &Path) -> PathBuf {
    profile.with_extension("profdata")
}

fn replaced(flags: &[String], by: &[String]) -> Vec<String> {
    let words = flags.iter().flat_map(|flag| {
        if flag == PROFILE {
            by
        } else {
            std::slice::from_ref(flag)
        }
    });
    words.cloned().collect()
}

pub fn written(profile: &Path) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(profile).into_iter().flatten();
    found
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file())
        .collect()
}

/// Programs that the first build has run, such as generators, are no training.
pub fn discard(profile: &Path) -> io::Result<()> {
    written(profile).into_iter().try_for_each(fs::remove_file)
}

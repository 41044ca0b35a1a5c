//! The files of one build, which go when it does.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::TempDir;

use super::binary::Products;
use super::tree::{Tree, within};

/// The folder beside `{dir}` that stands for `/`.
pub const COPY: &str = "copy";

pub struct Site {
    root: TempDir,
    /// `{dir}`.
    pub dir: PathBuf,
    /// Where commands run: the spec's folder, or its place in the copy.
    pub folder: PathBuf,
    tree: Option<Arc<Tree>>,
}

impl Site {
    pub fn new(scratch: &Path, folder: &Path, tree: Option<Arc<Tree>>) -> io::Result<Self> {
        let root = tempfile::Builder::new()
            .prefix("build-")
            .tempdir_in(scratch)?;
        let site = Site {
            dir: root.path().join("out"),
            folder: match tree {
                Some(_) => within(&root.path().join(COPY), &folder.canonicalize()?),
                None => folder.to_owned(),
            },
            root,
            tree,
        };
        site.lay_out().map(|()| site)
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// What sets its paths apart from another build's.
    pub fn name(&self) -> &[u8] {
        self.root()
            .file_name()
            .unwrap_or_default()
            .as_encoded_bytes()
    }

    /// Where the copy of `/` is, if there is a copy.
    pub fn copy(&self) -> Option<PathBuf> {
        self.tree.as_ref().map(|_| self.root().join(COPY))
    }

    fn lay_out(&self) -> io::Result<()> {
        fs::create_dir(&self.dir)?;
        let copied = self.tree.as_ref().zip(self.copy());
        copied.map_or(Ok(()), |(tree, copy)| tree.copy_to(&copy))
    }

    /// Undoes a build, so that the next one has the same paths and reuses nothing.
    pub fn clear(&self) -> io::Result<()> {
        self.copy()
            .iter()
            .chain([&self.dir])
            .try_for_each(fs::remove_dir_all)?;
        self.lay_out()
    }

    /// The build as if it had been made in `folder`. `None` if its copy has left a trace.
    pub fn without_copy(self, folder: &Path) -> Option<Self> {
        let is_traceless = self.written().is_empty() && !self.products("").mention(&self.copy()?);
        is_traceless.then(|| Site {
            folder: folder.to_owned(),
            tree: None,
            ..self
        })
    }

    /// What is new or changed in the copy: the original's path, and the copy's.
    pub fn written(&self) -> Vec<(PathBuf, PathBuf)> {
        let Some((tree, copy)) = self.tree.as_ref().zip(self.copy()) else {
            return Vec::new();
        };
        let with_copy = |path: PathBuf| (path.clone(), within(&copy, &path));
        tree.written(&copy).into_iter().map(with_copy).collect()
    }

    /// `run` is the command that uses them.
    pub fn products(&self, run: &str) -> Products {
        let in_dir = walkdir::WalkDir::new(&self.dir)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let in_dir = in_dir
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.is_file());
        let in_copy = self.written().into_iter().map(|(_, copy)| copy);
        Products::among(in_dir.chain(in_copy).collect(), self.root(), run)
    }

    pub fn bytes(&self) -> u64 {
        let entries = walkdir::WalkDir::new(self.root()).into_iter().flatten();
        entries
            .filter_map(|entry| Some(entry.metadata().ok()?.len()))
            .sum()
    }
}

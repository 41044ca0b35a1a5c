//! The code that builds generate in their private copies.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::site::Site;
use crate::source_files::{hash_file, is_authored};
use crate::target::Generated;

#[derive(Default)]
pub struct Generation(pub Mutex<Generated>);

impl Generation {
    /// `folder` is the spec's, with no link in its path.
    pub fn note(&self, site: &Site, folder: &Path) {
        let written = site.written();
        let mut known = self.0.lock();
        for (original, copy) in written.iter().filter(|(it, _)| is_authored(it)) {
            let Ok(path) = original.strip_prefix(folder) else {
                continue;
            };
            if known.contains_key(path) || (!original.exists() && path.to_str().is_some()) {
                let hash = hash_file(copy).ok();
                let constant = known.entry(path.to_owned()).or_insert(hash.clone());
                constant.take_if(|constant| Some(&*constant) != hash.as_ref());
            }
        }
    }

    /// Each build must make these anew: the user's own would fix a parameter's value.
    pub fn varying(&self) -> Vec<PathBuf> {
        let known = self.0.lock();
        let varying = known.iter().filter(|(_, hash)| hash.is_none());
        varying.map(|(path, _)| path.clone()).collect()
    }
}

//! Notices a run that takes the user's own, older build in place of the one that was made for it.

use std::env;
use std::path::PathBuf;

use super::readers::Readers;
use super::site::Site;
use crate::source_files::{is_compiled, is_program, is_shared_library};
use crate::store::Status;
use crate::target::Fault;

pub struct Namesakes {
    /// A program or a library of the build, and a file that could be taken for it.
    pairs: Vec<[PathBuf; 2]>,
    readers: Readers,
}

impl Namesakes {
    /// `None` when there are none, or they cannot be watched.
    pub fn watch(site: &Site) -> Option<Self> {
        let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut pairs = Vec::from_iter(
            site.written()
                .into_iter()
                .map(|(original, own)| [own, original]),
        );
        for own in site.products("").files().filter(|it| is_shared_library(it)) {
            let folders = env::split_paths(&libraries).filter(|it| it.is_absolute());
            pairs
                .extend(folders.filter_map(|it| Some([own.to_owned(), it.join(own.file_name()?)])));
        }
        pairs.retain(|[own, other]| {
            (is_program(own) || is_shared_library(own)) && is_compiled(other)
        });
        pairs.first()?;
        let readers = Readers::watch(pairs.concat()).ok()?;
        Some(Namesakes { pairs, readers })
    }

    pub fn check(self) -> Result<(), Fault> {
        let unread = self.readers.unread();
        let is_mistaken =
            |[own, other]: &&[PathBuf; 2]| unread.contains(own) && !unread.contains(other);
        self.pairs.iter().find(is_mistaken).map_or(Ok(()), |[_, other]| {
            let message = format!(
                "the run has used {}, which is from an earlier build of yours. Name the program by a relative path, and keep that folder out of LD_LIBRARY_PATH; or set `in_place = true`",
                other.display()
            );
            Err(Fault::failed(Status::Invalid, message))
        })
    }
}

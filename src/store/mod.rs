//! Records on disk: `<data>/<experiment>/*.jsonl`, append-only, one file per writer.

mod append;
mod dimensions;
mod merge;
mod objective;
pub mod private;
mod read;
mod record;

use std::io;
use std::path::PathBuf;

pub use append::Appender;
pub use dimensions::Dimensions;
pub use merge::Merger;
pub use objective::Objective;
pub use read::{Damage, EXTENSION, Loaded, files_in, read_file, read_folder};
pub use record::{Configuration, FORMAT, Phase, Record, Statistic, Status, new_id};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error(
        "cannot write {path}: {source}\nThe records so far are safe: run the same command again to resume."
    )]
    Write { path: PathBuf, source: io::Error },
    #[error(
        "{path}:{line}: this record has format version {found}, and this tunewright reads up to version {FORMAT}. Upgrade tunewright."
    )]
    NewerFormat {
        path: PathBuf,
        line: usize,
        found: u64,
    },
}

/// Whether an experiment can have this name.
pub fn is_folder_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c == '/' || c.is_control())
}

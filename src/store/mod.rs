//! Records on disk: `<data>/<experiment>/*.jsonl`, append-only, one file per writer.

mod append;
mod dimensions;
mod merge;
mod objective;
pub mod private;
mod read;
mod record;
mod rules;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub use append::Appender;
pub use dimensions::Dimensions;
pub use merge::Merger;
pub use objective::Objective;
pub use read::{
    Damage, EXTENSION, Loaded, drop_copies, files_in, is_record_file, read_file, read_folder,
};
pub use record::{Configuration, FORMAT, Phase, Record, Statistic, Status, describe, new_id};
pub use rules::{Rule, Rules};

/// The folder, beside an experiment's records, of the notes on their fingerprints and constraints.
pub const NOTES: &str = ".fingerprints";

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

impl StoreError {
    fn reading(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| StoreError::Read {
            path: path.to_owned(),
            source,
        }
    }

    fn writing(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| StoreError::Write {
            path: path.to_owned(),
            source,
        }
    }
}

/// A hidden file that is to take the place of `path` once it is whole.
pub fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let folder = Path::new(".").join(path).with_file_name("");
    fs::create_dir_all(&folder)?;
    let usual = Permissions::from_mode(0o666);
    tempfile::Builder::new()
        .permissions(usual)
        .tempfile_in(folder)
}

/// Replaces the note in one step, as other shards may be reading it.
pub fn write_note(path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    let mut file = draft(path)?;
    file.write_all(private::conceal(serde_json::to_string(value)?).as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}

/// Whether an experiment can have this name.
pub fn is_folder_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c == '/' || c.is_control())
}

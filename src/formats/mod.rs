//! Other tools' files, in and out. Whatever comes in becomes records, so there is one analysis.

mod arrow;
pub mod ck;
mod cltune;
mod csv;
mod find;
mod header;
pub mod ml;
mod peers;
mod records;
mod single;
mod text;
pub mod winners;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use self::csv::write_csv;
pub use arrow::{write_arrow, write_parquet};
pub use find::{find, record_files};
pub use peers::Measured;
use peers::{kernel_tuner, t4};
pub use records::record_table;
pub use single::{Output, Single};
pub use text::{FileId, FileNames, read_json};

use crate::analysis::{Analysis, Filter, Numbering, Settings, Snapshot};
use crate::store::Record;

/// All that was read under some paths.
#[derive(Debug, Default)]
pub struct Found {
    pub records: Vec<Record>,
    pub snapshots: Vec<Snapshot>,
    /// Where the files of our own records lie.
    pub record_folders: BTreeSet<PathBuf>,
    /// The files of other kernel tuners.
    pub tuners_files: Vec<PathBuf>,
    /// A line for each file that was skipped, in whole or in part, with the cause.
    pub unreadable: Vec<String>,
}

impl Found {
    /// The analysis of what the filters admit, with the default settings.
    pub fn analysis(&self, filters: &[Filter]) -> Analysis<'_> {
        let settings = Settings {
            filters: filters.to_vec(),
            ..Settings::default()
        };
        self.analysis_with(&mut Numbering::default(), settings)
    }

    /// Keeps to the `numbering` of earlier analyses, and adds to it.
    pub fn analysis_with(&self, numbering: &mut Numbering, settings: Settings) -> Analysis<'_> {
        Analysis::new(&self.records, &self.snapshots, numbering, settings)
    }

    /// Other tuners write a file for each input. Where there is nothing else, this makes one
    /// experiment of each kernel's files.
    pub fn join_tuners_files(&mut self) {
        let is_theirs =
            |record: &Record| record.fingerprint == peers::fingerprint(record.experiment);
        if self.tuners_files.len() > 1 && self.records.iter().all(is_theirs) {
            for record in &mut self.records {
                record.experiment = record.program;
                record.fingerprint = peers::fingerprint(record.program);
            }
        }
    }

    fn skip(&mut self, error: Unreadable) {
        self.unreadable.push(error.to_string());
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}: {cause}")]
pub struct Unreadable {
    path: PathBuf,
    cause: String,
}

impl Unreadable {
    fn new(path: &Path, cause: impl Display) -> Self {
        Unreadable {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}

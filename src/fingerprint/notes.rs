//! What is kept beside an experiment's records to explain and to steady its fingerprints.
//! Losing it loses no measurement.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Fingerprint, FingerprintError, relative};
use crate::spec::Experiment;
use crate::store::{self, NOTES, private};
use crate::target::Generated;

#[derive(Clone, Copy)]
pub enum Written {
    Anew,
    /// Such a file may be a source all the same.
    Over,
}

pub struct Notes<'a> {
    folder: PathBuf,
    experiment: &'a Experiment,
}

impl<'a> Notes<'a> {
    /// `records` is the folder of the experiment's records.
    pub fn new(records: &Path, experiment: &'a Experiment) -> Self {
        Notes {
            folder: records.join(NOTES),
            experiment,
        }
    }

    pub fn fingerprint(&self, id: &str) -> Option<Fingerprint> {
        self.read(id)
    }

    pub fn keep_fingerprint(&self, fingerprint: &Fingerprint) -> Result<(), FingerprintError> {
        self.write(&fingerprint.id(), fingerprint)
    }

    /// The files that these commands were seen to write.
    pub fn files(&self, how: Written) -> BTreeSet<PathBuf> {
        let paths: Vec<String> = self.read(&self.files_name(how)).unwrap_or_default();
        paths
            .iter()
            .map(|path| self.experiment.folder.join(path))
            .collect()
    }

    pub fn keep_files(
        &self,
        how: Written,
        outputs: &BTreeSet<PathBuf>,
    ) -> Result<(), FingerprintError> {
        let paths: Vec<_> = outputs
            .iter()
            .map(|path| relative(path, &self.experiment.folder).to_string_lossy())
            .collect();
        self.write(&self.files_name(how), &paths)
    }

    pub fn generated(&self) -> Generated {
        self.read(&self.name("generated")).unwrap_or_default()
    }

    pub fn keep_generated(&self, now: &Generated) -> Result<(), FingerprintError> {
        match *now == self.generated() {
            true => Ok(()),
            false => self.write(&self.name("generated"), now),
        }
    }

    fn files_name(&self, how: Written) -> String {
        self.name(match how {
            Written::Anew => "outputs",
            Written::Over => "rewritten",
        })
    }

    /// What one command writes, another may read.
    fn name(&self, kind: &str) -> String {
        let commands = super::hash(&format!("{:?}", self.experiment.definition));
        format!("{kind}-{commands}")
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(&private::reveal(
            &fs::read_to_string(self.folder.join(name)).ok()?,
        ))
        .ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FingerprintError> {
        let path = self.folder.join(name);
        store::write_note(&path, value).map_err(|source| FingerprintError::Write { path, source })
    }
}

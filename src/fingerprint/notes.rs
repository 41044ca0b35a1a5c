//! What is kept beside an experiment's records to explain and to steady its fingerprints.
//! Losing it loses no measurement.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Fingerprint, FingerprintError, relative};
use crate::spec::Experiment;
use crate::store::{NOTES, private};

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

    /// The files that these commands were seen to create.
    pub fn outputs(&self) -> BTreeSet<PathBuf> {
        let paths: Vec<String> = self.read(&self.outputs_name()).unwrap_or_default();
        paths
            .iter()
            .map(|path| self.experiment.folder.join(path))
            .collect()
    }

    pub fn keep_outputs(&self, outputs: &BTreeSet<PathBuf>) -> Result<(), FingerprintError> {
        let paths: Vec<_> = outputs
            .iter()
            .map(|path| relative(path, &self.experiment.folder).to_string_lossy())
            .collect();
        self.write(&self.outputs_name(), &paths)
    }

    /// What one command writes, another may read.
    fn outputs_name(&self) -> String {
        format!(
            "outputs-{}",
            super::hash(&format!("{:?}", self.experiment.definition))
        )
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(&private::reveal(
            &fs::read_to_string(self.folder.join(name)).ok()?,
        ))
        .ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FingerprintError> {
        let path = self.folder.join(name);
        let written = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            fs::write(&path, private::conceal(serde_json::to_string(value)?))
        };
        written().map_err(|source| FingerprintError::Write { path, source })
    }
}

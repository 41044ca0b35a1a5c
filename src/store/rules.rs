//! A spec's constraints, kept beside its records. They can change while no record does, so each
//! version is a file of its own, and the newest counts.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NOTES, StoreError, private, write_note};

const PREFIX: &str = "constraints-";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub experiment: String,
    /// Each name and its expression, in the order of the spec.
    pub derived: Vec<(String, String)>,
    pub constraints: Vec<Rule>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    /// `None` for one that is code, such as a closure.
    pub expression: Option<String>,
    pub reads_an_input: bool,
}

impl Rules {
    /// Stores them in the folder of the experiment's records, unless they are its newest already.
    pub fn keep(&self, folder: &Path) -> Result<(), StoreError> {
        if Rules::newest([folder], &self.experiment).is_ok_and(|known| known.as_ref() == Some(self))
        {
            return Ok(());
        }
        let now = Timestamp::now().strftime("%Y%m%dT%H%M%S%6fZ");
        let path = folder.join(NOTES).join(format!("{PREFIX}{now}"));
        write_note(&path, self).map_err(StoreError::writing(&path))
    }

    /// Of those that lie beside the records in these folders.
    pub fn newest<'a>(
        folders: impl IntoIterator<Item = &'a Path>,
        experiment: &str,
    ) -> Result<Option<Self>, StoreError> {
        let notes = folders
            .into_iter()
            .flat_map(|folder| folder.join(NOTES).read_dir());
        let mut paths: Vec<PathBuf> = (notes.flatten().flatten())
            .filter(|note| note.file_name().to_string_lossy().starts_with(PREFIX))
            .map(|note| note.path())
            .collect();
        paths.sort_by(|a, b| b.file_name().cmp(&a.file_name()));
        for path in paths {
            let read = |text: String| Ok(serde_json::from_str(&private::reveal(&text))?);
            let rules: Rules =
                (fs::read_to_string(&path).and_then(read)).map_err(StoreError::reading(&path))?;
            if rules.experiment == experiment {
                return Ok(Some(rules));
            }
        }
        Ok(None)
    }
}

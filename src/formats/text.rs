//! What every format needs of files: their text, and safe names for new ones.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use super::Unreadable;
use crate::value::Name;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_NAME_CHARS: usize = 160;

/// Reads a file through `buffer`, which a caller with many files reuses, and parses its text.
pub(super) fn parse_file<T, E: std::fmt::Display>(
    path: &Path,
    buffer: &mut Vec<u8>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, Unreadable> {
    let mut read = || {
        let mut file = File::open(path)?;
        if file.metadata()?.len() > MAX_FILE_BYTES {
            return Err(std::io::Error::other("it is over the limit of 256 MiB"));
        }
        buffer.clear();
        file.read_to_end(buffer)
    };
    read().map_err(|cause| Unreadable::new(path, cause))?;
    parse(&encoding_rs::UTF_8.decode(buffer).0).map_err(|cause| Unreadable::new(path, cause))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Unreadable> {
    parse_file(path, &mut Vec::new(), |text| serde_json::from_str(text))
}

/// Some tools write their numbers as text.
pub(super) fn number(json: &serde_json::Value) -> Option<f64> {
    let number = json.as_f64().or_else(|| json.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite())
}

pub(super) fn as_object<T: Serialize, S: Serializer>(
    values: &[(Name, T)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(values.iter().map(|(name, value)| (name, value)))
}

/// Turns users' text into file stems that stay in their folder and differ from one another,
/// also where the file system ignores case.
#[derive(Default)]
pub struct FileNames(Uses);

impl FileNames {
    pub fn claim(&mut self, parts: &[&str]) -> String {
        let parts: Vec<&str> = parts.iter().copied().filter(|p| !p.is_empty()).collect();
        let plain = |c: char| c.is_ascii_alphanumeric() || "-+.".contains(c);
        let mut stem = parts.join("_").replace(|c| !plain(c), "_");
        // Long names, such as paths, tend to differ at their ends.
        if stem.len() > MAX_NAME_CHARS {
            stem.replace_range(MAX_NAME_CHARS / 2 - 1..stem.len() - MAX_NAME_CHARS / 2, "_");
        }
        loop {
            let name = match self.0.count(stem.to_lowercase()) {
                1 => return stem,
                nth => format!("{stem}_{nth}"),
            };
            if self.0.count(name.to_lowercase()) == 1 {
                return name;
            }
        }
    }
}

/// How often each name has been asked for.
#[derive(Default)]
pub(super) struct Uses(HashMap<String, usize>);

impl Uses {
    fn count(&mut self, name: String) -> usize {
        *self.0.entry(name).and_modify(|n| *n += 1).or_insert(1)
    }

    /// Two folders may use one name for an experiment, and their times must not be pooled.
    pub fn experiment(&mut self, name: &str) -> Name {
        match self.count(name.to_owned()) {
            1 => name.into(),
            nth => format!("{name} ({nth})").into(),
        }
    }
}

/// The same for every path to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata()
            .ok()
            .map(|file| FileId(file.dev(), file.ino()))
    }
}

//! What every format needs of files: their text, and safe names for new ones.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::Unreadable;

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

/// Turns users' text into file stems that stay in their folder and differ from one another,
/// also where the file system ignores case.
#[derive(Default)]
pub struct FileNames(HashSet<String>);

impl FileNames {
    pub fn claim(&mut self, parts: &[&str]) -> String {
        let parts: Vec<&str> = parts.iter().copied().filter(|p| !p.is_empty()).collect();
        let plain = |c: char| c.is_ascii_alphanumeric() || "-+.".contains(c);
        let stem: String = (parts.join("_").chars().take(MAX_NAME_CHARS))
            .map(|c| if plain(c) { c } else { '_' })
            .collect();
        let mut name = stem.clone();
        let mut copy = 1;
        while !self.0.insert(name.to_lowercase()) {
            copy += 1;
            name = format!("{stem}_{copy}");
        }
        name
    }
}

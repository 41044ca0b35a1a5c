//! Reads record files. A damaged line costs that line alone.

use std::borrow::Cow;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{FORMAT, Record, StoreError, private};
use crate::source_files::has_extension;

pub const EXTENSION: &str = "jsonl";

/// Files are parsed a block at a time, so that their text is never in memory whole.
const BLOCK_BYTES: u64 = 1 << 20;
const FEW_LINES: usize = 64;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Debug, Default)]
pub struct Loaded {
    pub records: Vec<Record>,
    pub damage: Vec<Damage>,
}

/// The lines of one file that hold no record.
#[derive(Debug)]
pub struct Damage {
    pub path: PathBuf,
    pub first_line: usize,
    pub lines: usize,
    pub cause: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, line) = (self.path.display(), self.first_line);
        write!(f, "{path}:{line}: skipped a damaged line ({})", self.cause)?;
        match self.lines - 1 {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// Reads the record files of one experiment. A folder that does not exist yet is empty.
pub fn read_folder(folder: &Path) -> Result<Loaded, StoreError> {
    let mut loaded = Loaded::default();
    if folder.exists() {
        for path in files_in(folder)? {
            read_file(&path, &mut loaded)?;
        }
    }
    drop_copies(&mut loaded.records);
    Ok(loaded)
}

/// A record that was copied into several files counts once.
pub fn drop_copies(records: &mut Vec<Record>) {
    let mut ids = foldhash::HashSet::default();
    ids.reserve(records.len());
    let first = Vec::from_iter(records.iter().map(|record| ids.insert(&record.id)));
    let mut first = first.into_iter();
    records.retain(|_| first.next() == Some(true));
}

/// macOS leaves a `._` file beside each one that it copies.
pub fn is_record_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    has_extension(path, &[EXTENSION]) && !name.starts_with(b"._")
}

/// One experiment's record files, in name order.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| {
            entries
                .map(|entry| Ok(entry?.path()))
                .collect::<io::Result<Vec<_>>>()
        })
        .map_err(StoreError::reading(folder))?;
    paths.retain(|path| is_record_file(path));
    paths.sort();
    Ok(paths)
}

/// Adds the records of one file to `loaded`.
pub fn read_file(path: &Path, loaded: &mut Loaded) -> Result<(), StoreError> {
    let damage = read_lines(path, |record, _| {
        loaded.records.push(record);
        Ok(())
    })?;
    loaded.damage.extend(damage);
    Ok(())
}

/// A record, or some of its keys.
pub(super) trait Versioned: DeserializeOwned + Send {
    fn format(&self) -> u32;
}

impl Versioned for Record {
    fn format(&self) -> u32 {
        self.format
    }
}

/// Passes on each record with its line.
pub(super) fn read_lines<T: Versioned>(
    path: &Path,
    mut each: impl FnMut(T, &str) -> Result<(), StoreError>,
) -> Result<Option<Damage>, StoreError> {
    let unreadable = StoreError::reading(path);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut block, mut next) = (Vec::new(), Vec::new());
    let (mut line, mut has_records) = (0, false);
    let mut damage: Option<Damage> = None;
    read_block(&mut file, &mut block).map_err(unreadable)?;
    while !block.is_empty() {
        let mut start = 0;
        let lines: Vec<&[u8]> = memchr::memchr_iter(b'\n', &block)
            .map(|end| &block[std::mem::replace(&mut start, end + 1)..end])
            .collect();
        let mut read_on = || read_block(&mut file, &mut next);
        let (read, parsed): (_, Vec<Line<T>>) = match lines.len() {
            // Waking other threads would take longer.
            ..FEW_LINES => (read_on(), lines.iter().map(|text| parse(text)).collect()),
            _ => rayon::join(read_on, || {
                lines
                    .par_iter()
                    .with_min_len(FEW_LINES / 4)
                    .map(|text| parse(text))
                    .collect()
            }),
        };
        read.map_err(unreadable)?;
        for outcome in parsed {
            line += 1;
            match outcome {
                Line::Blank => {}
                Line::Record(record, text) => {
                    has_records = true;
                    each(record, text.trim())?;
                }
                Line::Newer(found) => {
                    return Err(StoreError::NewerFormat {
                        path: path.to_owned(),
                        line,
                        found,
                    });
                }
                Line::Damaged(cause) => {
                    let first = Damage {
                        path: path.to_owned(),
                        first_line: line,
                        lines: 0,
                        cause,
                    };
                    damage.get_or_insert(first).lines += 1;
                }
            }
        }
        std::mem::swap(&mut block, &mut next);
    }
    if let Some(damage) = damage.as_mut().filter(|_| !has_records) {
        damage.cause += "; expected one JSON record a line, in UTF-8";
    }
    Ok(damage)
}

/// Fills `block` with whole lines. It is empty at the end of the file.
fn read_block(file: &mut impl BufRead, block: &mut Vec<u8>) -> io::Result<()> {
    block.clear();
    file.take(BLOCK_BYTES).read_to_end(block)?;
    if file.take(MAX_LINE_BYTES).read_until(b'\n', block)? as u64 == MAX_LINE_BYTES {
        return Err(io::Error::other("a line is over the limit of 64 MiB"));
    }
    if block.last().is_some_and(|last| *last != b'\n') {
        block.push(b'\n');
    }
    Ok(())
}

enum Line<'t, T> {
    Blank,
    Record(T, Cow<'t, str>),
    Newer(u64),
    Damaged(String),
}

fn parse<T: Versioned>(bytes: &[u8]) -> Line<'_, T> {
    /// A newer format may change any other key.
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }

    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    if text.trim().is_empty() {
        return Line::Blank;
    }
    match serde_json::from_str::<T>(&private::reveal(&text)) {
        Ok(record) if record.format() <= FORMAT => Line::Record(record, text),
        Ok(record) => Line::Newer(record.format().into()),
        Err(error) => match serde_json::from_str(&text) {
            Ok(Version { format }) if format > FORMAT.into() => Line::Newer(format),
            _ => Line::Damaged(error.to_string().replace("line 1 ", "")),
        },
    }
}

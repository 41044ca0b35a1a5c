//! Reads record files. A damaged line costs that line alone.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::{FORMAT, Record, StoreError};

pub const EXTENSION: &str = "jsonl";

/// Files are parsed a block at a time, so that their text is never in memory whole.
const BLOCK_BYTES: u64 = 4 << 20;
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
    if !folder.exists() {
        return Ok(loaded);
    }
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| {
            entries
                .map(|entry| Ok(entry?.path()))
                .collect::<io::Result<Vec<_>>>()
        })
        .map_err(|source| StoreError::Read {
            path: folder.to_owned(),
            source,
        })?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == EXTENSION)
    });
    paths.sort();
    for path in paths {
        read_file(&path, &mut loaded)?;
    }
    Ok(loaded)
}

/// Adds the records of one file to `loaded`.
pub fn read_file(path: &Path, loaded: &mut Loaded) -> Result<(), StoreError> {
    let unreadable = |source| StoreError::Read {
        path: path.to_owned(),
        source,
    };
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut block = Vec::new();
    let mut line = 0;
    let mut damage: Option<Damage> = None;
    while read_block(&mut file, &mut block).map_err(unreadable)? {
        let mut start = 0;
        let lines: Vec<&[u8]> = memchr::memchr_iter(b'\n', &block)
            .map(|end| &block[std::mem::replace(&mut start, end + 1)..end])
            .collect();
        let parsed: Vec<Line> = lines
            .par_iter()
            .with_min_len(64)
            .map(|text| parse(text))
            .collect();
        for outcome in parsed {
            line += 1;
            match outcome {
                Line::Blank => {}
                Line::Record(record) => loaded.records.push(record),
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
    }
    loaded.damage.extend(damage);
    Ok(())
}

/// Fills `block` with whole lines. Returns false at the end of the file.
fn read_block(file: &mut impl BufRead, block: &mut Vec<u8>) -> io::Result<bool> {
    block.clear();
    file.take(BLOCK_BYTES).read_to_end(block)?;
    if file.take(MAX_LINE_BYTES).read_until(b'\n', block)? as u64 == MAX_LINE_BYTES {
        return Err(io::Error::other("a line is over the limit of 64 MiB"));
    }
    if block.last().is_some_and(|last| *last != b'\n') {
        block.push(b'\n');
    }
    Ok(!block.is_empty())
}

#[expect(clippy::large_enum_variant, reason = "nearly every line is a record")]
enum Line {
    Blank,
    Record(Record),
    Newer(u64),
    Damaged(String),
}

fn parse(bytes: &[u8]) -> Line {
    /// A newer format may change any other key.
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }

    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    if text.trim().is_empty() {
        return Line::Blank;
    }
    match serde_json::from_str::<Record>(&text) {
        Ok(record) if record.format <= FORMAT => Line::Record(record),
        Ok(record) => Line::Newer(record.format.into()),
        Err(error) => match serde_json::from_str(&text) {
            Ok(Versioned { format }) if format > FORMAT.into() => Line::Newer(format),
            _ => Line::Damaged(error.to_string().replace("line 1 ", "")),
        },
    }
}

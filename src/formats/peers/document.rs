//! A JSON object of a few header keys and one long list of results. It may be gzipped, and it
//! may be cut off anywhere, as when a tuner was interrupted.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::marker::PhantomData;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use regex::{Captures, Regex};
use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use super::{kernel_tuner, t4};

const MAX_BYTES: u64 = 512 << 20;
const START_BYTES: u64 = 16 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub type Object = serde_json::Map<String, Json>;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("its text is over the limit of 512 MiB")]
    TooLarge,
    #[error(
        "it has neither the `cache` of Kernel Tuner nor the `results` of T4, CLTune or CLBlast"
    )]
    NoList,
    #[error("it holds no results")]
    Empty,
    #[error("it is not a JSON object")]
    NoObject,
    #[error("`{0}` is missing, or of the wrong type")]
    Missing(String),
    #[error("unknown {0} `{1}`")]
    Unknown(&'static str, String),
}

pub struct Document {
    text: String,
    pub header: Object,
    /// The key of the results.
    pub list: &'static str,
    pub cut_off: bool,
}

/// At most `limit` bytes of the content.
fn content(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (BufReader::new(File::open(path)?), Vec::new());
    let read = match file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => MultiGzDecoder::new(file)
            .take(limit)
            .read_to_end(&mut bytes),
        false => file.take(limit).read_to_end(&mut bytes),
    };
    match read {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
        _ => Ok(bytes),
    }
}

/// Enough of the text to tell its format.
pub fn start(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8
        .decode(&content(path, START_BYTES)?)
        .0
        .into())
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
fn without_non_numbers(text: &str) -> String {
    let pattern = Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#);
    let keep_strings = |found: &Captures| found.get(1).map_or("null", |s| s.as_str()).to_owned();
    match pattern {
        Ok(pattern) if text.contains("NaN") || text.contains("Infinity") => {
            pattern.replace_all(text, keep_strings).into()
        }
        _ => text.to_owned(),
    }
}

impl Document {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let bytes = content(path, MAX_BYTES + 1)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Problem::TooLarge);
        }
        let text = without_non_numbers(&encoding_rs::UTF_8.decode(&bytes).0);
        // The header may follow the results, so they are passed over now and read later.
        let (mut header, mut list) = (Object::new(), None);
        let cut_off = match scan(&text, &mut header, &mut list, |_: IgnoredAny| {}) {
            // A number that ends too soon is reported as malformed.
            Err(error) if error.is_eof() || ends_at(&text, &error) => true,
            outcome => outcome.map(|()| false)?,
        };
        let list = list.ok_or(Problem::NoList)?;
        Ok(Document {
            text,
            header,
            list,
            cut_off,
        })
    }

    /// One at a time, so that the results are never all in memory as JSON values.
    /// Fails at a value that could be passed over but cannot be held, such as `1e999`.
    pub fn each_entry(&self, take: impl FnMut(Json)) -> serde_json::Result<()> {
        match scan(&self.text, &mut Object::new(), &mut None, take) {
            Err(error) if error.is_eof() || ends_at(&self.text, &error) => Ok(()),
            outcome => outcome,
        }
    }
}

fn ends_at(text: &str, error: &serde_json::Error) -> bool {
    let last = text.rsplit('\n').next().unwrap_or_default();
    error.is_syntax()
        && last.ends_with(['.', 'e', 'E', '+', '-'])
        && (error.line(), error.column()) == (text.split('\n').count(), last.len())
}

fn scan<T: DeserializeOwned>(
    text: &str,
    header: &mut Object,
    list: &mut Option<&'static str>,
    take: impl FnMut(T),
) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let entries = Entries(take, PhantomData);
    let top = Top {
        header,
        list,
        entries,
    };
    serde::Deserializer::deserialize_map(&mut deserializer, top)?;
    deserializer.end()
}

struct Top<'a, F, T> {
    header: &'a mut Object,
    list: &'a mut Option<&'static str>,
    entries: Entries<F, T>,
}

impl<'de, F: FnMut(T), T: DeserializeOwned> Visitor<'de> for Top<'_, F, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kernel Tuner cache or T4 results")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match [kernel_tuner::LIST, t4::LIST]
                .into_iter()
                .find(|list| key == *list)
            {
                Some(list) => {
                    *self.list = Some(list);
                    map.next_value_seed(&mut self.entries)?;
                }
                None => drop(self.header.insert(key, map.next_value()?)),
            }
        }
        Ok(())
    }
}

/// Passes on each item of a list, or each value of an object.
struct Entries<F, T>(F, PhantomData<T>);

impl<'de, F: FnMut(T), T: DeserializeOwned> DeserializeSeed<'de> for &mut Entries<F, T> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: FnMut(T), T: DeserializeOwned> Visitor<'de> for &mut Entries<F, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(entry) = items.next_element()? {
            (self.0)(entry);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((IgnoredAny, entry)) = map.next_entry()? {
            (self.0)(entry);
        }
        Ok(())
    }
}

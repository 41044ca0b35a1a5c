//! `winner.json`: each dataset's winner, small enough to commit beside the sources.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Unreadable;
use crate::store::Record;
use crate::value::{Name, Named, Value};

pub const FILE_NAME: &str = "winner.json";
const MAX_BYTES: u64 = 16 << 20;

/// What `tune --json` prints has these keys too.
#[derive(Debug, Serialize, Deserialize)]
pub struct Winners {
    pub workloads: Vec<Winner>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Winner {
    pub dataset: Name,
    pub best_flags: Name,
    #[serde(default)]
    pub best_params: IndexMap<Name, Value>,
    pub speedup: Option<f64>,
}

impl Winner {
    pub fn of(record: &Record, speedup: Option<f64>) -> Self {
        Winner {
            dataset: record.dataset,
            best_flags: record.flags,
            best_params: record.dimensions.params.iter().copied().collect(),
            speedup,
        }
    }

    /// The flags, as a parameter named `flags`, and then the others.
    pub fn choices(&self) -> Named {
        let flags = ("flags".into(), Value::Text(self.best_flags));
        std::iter::once(flags)
            .chain(self.best_params.clone())
            .collect()
    }
}

impl Winners {
    /// `None` for a path that is something else, such as a folder or another tuner's results.
    pub fn read(path: &Path) -> Option<Result<Self, Unreadable>> {
        let mut bytes = Vec::new();
        path.extension()
            .filter(|extension| extension.eq_ignore_ascii_case("json"))?;
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .ok()?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let is_one = text.contains("\"workloads\"") || path.ends_with(FILE_NAME);
        is_one.then(|| match bytes.len() as u64 > MAX_BYTES {
            true => Err(Unreadable::new(path, "it is over the limit of 16 MiB")),
            false => serde_json::from_str(&text).map_err(|cause| Unreadable::new(path, cause)),
        })
    }
}

//! `winner.json`: each dataset's winner, small enough to commit beside the sources.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Unreadable;
use super::text::parse_file;
use crate::source_files::has_extension;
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
    /// Keeps what an earlier file has of the datasets that are not among these.
    pub fn add_other_datasets(&mut self, earlier: &Path) {
        let own = HashSet::<_>::from_iter(self.workloads.iter().map(|it| it.dataset));
        let earlier = Winners::read(earlier).into_iter().flatten();
        let others = earlier.flat_map(|file| file.workloads);
        (self.workloads).extend(others.filter(|it| !own.contains(&it.dataset)));
    }

    /// `None` for a path that is something else, such as a folder or another tuner's results.
    pub fn read(path: &Path) -> Option<Result<Self, Unreadable>> {
        has_extension(path, &["json"]).then_some(())?;
        let is_named = path.ends_with(FILE_NAME);
        // Another tuner's results may be far larger, and are not worth reading twice.
        if path.metadata().ok().filter(|file| file.is_file())?.len() > MAX_BYTES {
            return is_named.then(|| Err(Unreadable::new(path, "it is over the limit of 16 MiB")));
        }
        let parse = |text: &str| {
            (is_named || text.contains("\"workloads\""))
                .then(|| serde_json::from_str(text))
                .transpose()
        };
        parse_file(path, &mut Vec::new(), parse).transpose()
    }
}

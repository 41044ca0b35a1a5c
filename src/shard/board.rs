//! What shards that search one workload tell each other through the data folder: who measures
//! which configuration, and the records so far.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::{FOLDER, Shard};
use crate::store::{self, Loaded, Record};

pub struct Board {
    records: PathBuf,
    member: Shard,
    /// How long each file was when it was last read.
    lengths: HashMap<PathBuf, u64>,
}

impl Board {
    /// `records` is the folder of the experiment's records.
    pub fn new(records: &Path, member: Shard) -> Self {
        Board {
            records: records.to_owned(),
            member,
            lengths: HashMap::new(),
        }
    }

    /// Whether the work of this name is ours to do. Creating a file is atomic on NFS too.
    pub fn claim(&self, work: &str) -> bool {
        let created =
            File::create_new(self.path(work)).and_then(|mut file| write!(file, "{}", self.member));
        match created {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.is_ours(work),
            // Without a claim, the worst is that two shards measure the same.
            _ => true,
        }
    }

    pub fn is_ours(&self, work: &str) -> bool {
        fs::read_to_string(self.path(work)).is_ok_and(|owner| owner == self.member.to_string())
    }

    fn path(&self, work: &str) -> PathBuf {
        let key = xxh3_128(format!("{} {work}", self.member.count).as_bytes());
        self.records.join(FOLDER).join(format!("{key:032x}"))
    }

    /// The records of each file that has grown, apart from those of the `own_run`.
    pub fn news(&mut self, own_run: &str) -> Vec<Vec<Record>> {
        let mut paths = store::files_in(&self.records).unwrap_or_default();
        paths.retain(|path| {
            let length = path.metadata().map_or(0, |file| file.len());
            !path.to_string_lossy().contains(own_run)
                && self.lengths.insert(path.clone(), length) != Some(length)
        });
        let read = |path: &PathBuf| {
            let mut loaded = Loaded::default();
            store::read_file(path, &mut loaded).ok()?;
            Some(loaded.records)
        };
        paths.iter().filter_map(read).collect()
    }
}

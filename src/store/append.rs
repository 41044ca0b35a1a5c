//! Writes records as they are measured.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{EXTENSION, Record, StoreError, private};

/// A write outlives the process at once. Outliving a power cut takes a sync, which costs
/// milliseconds, so records that come faster than this share one.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// The one writer of a record file. The file appears with its first record.
pub struct Appender {
    path: PathBuf,
    file: Option<File>,
    length: u64,
    synced: Instant,
}

impl Appender {
    pub fn new(folder: &Path, run: &str) -> Self {
        let started = Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ");
        Appender {
            path: folder.join(format!("{started}-{run}.{EXTENSION}")),
            file: None,
            length: 0,
            synced: Instant::now(),
        }
    }

    /// Appends all of the records or none.
    pub fn append(&mut self, records: &[Record]) -> Result<(), StoreError> {
        self.write(records).map_err(|source| {
            // A full disk leaves half a line, which would stop other tools' readers.
            if self.length == 0 && self.file.take().is_some() {
                let _ = fs::remove_file(&self.path);
            } else if let Some(file) = &self.file {
                let _ = file.set_len(self.length);
            }
            StoreError::writing(&self.path)(source)
        })
    }

    fn write(&mut self, records: &[Record]) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            lines.extend(private::conceal(serde_json::to_string(record)?).bytes());
            lines.push(b'\n');
        }
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                fs::create_dir_all(self.path.parent().unwrap_or(Path::new(".")))?;
                unopened.insert(
                    File::options()
                        .append(true)
                        .create_new(true)
                        .open(&self.path)?,
                )
            }
        };
        file.write_all(&lines)?;
        self.length += lines.len() as u64;
        if self.synced.elapsed() >= SYNC_INTERVAL {
            file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = file.sync_data();
        }
    }
}

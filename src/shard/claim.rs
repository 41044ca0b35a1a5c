//! Keeps runs into one experiment's folder from doing the same work.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Once;

use super::{FOLDER, Part};
use crate::machine;
use crate::process::Cancel;
use crate::spec::{Experiment, Subject};
use crate::store::StoreError;

/// Waits for every other run, except that different shards work side by side. The locks last as
/// long as the files that it gives.
pub fn claim(
    folder: &Path,
    experiment: &Experiment,
    part: Part,
    cancel: &Cancel,
    note: &dyn Fn(&str),
) -> Result<Vec<File>, StoreError> {
    let lock = |file: File, exclusive, news: &str| {
        let mentioned = Once::new();
        match machine::lock(file, exclusive, cancel, &|| {
            mentioned.call_once(|| note(news))
        }) {
            // Lustre and NFS may be mounted without locks.
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            Err(error) if error.raw_os_error() == Some(libc::ENOLCK) => Ok(None),
            locked => locked,
        }
    };
    let claimed = || -> io::Result<Vec<File>> {
        let (own, busy) = (
            folder.join(FOLDER),
            "waiting for another run of this experiment",
        );
        fs::create_dir_all(folder)?;
        let Part::Shard(shard, _) = part else {
            return Ok(Vec::from_iter(lock(File::open(folder)?, true, busy)?));
        };
        fs::create_dir_all(&own)?;
        let (name, news) = match &experiment.subject {
            Subject::Program(spec) if spec.writes_beside_the_spec() => (
                "all".to_owned(),
                "waiting for another shard, as they would overwrite each other's files; those under {dir} are private",
            ),
            _ => (format!("{}-of-{}", shard.index + 1, shard.count), busy),
        };
        let locks = [
            lock(File::open(folder)?, false, busy)?,
            // Over NFS, only a file that is open for writing is locked for other machines.
            lock(File::create(own.join(format!("{name}.lock")))?, true, news)?,
        ];
        Ok(locks.into_iter().flatten().collect())
    };
    claimed().map_err(|source| StoreError::Write {
        path: folder.to_owned(),
        source,
    })
}

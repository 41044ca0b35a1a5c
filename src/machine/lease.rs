//! Who may use a processor: any number of builds, or one timing. The rule holds between the
//! threads of one run, and through file locks between all runs on the machine.

use std::fs::{File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use parking_lot::{Condvar, Mutex};

use crate::process::Cancel;

const POLL: Duration = Duration::from_millis(5);

/// A wait for another run is mentioned once it has lasted this long.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Processor {
    users: Mutex<Users>,
    changed: Condvar,
    /// Lets one thread at a time at the lock files, where waiting means polling.
    queue: Mutex<()>,
    /// Without one, other runs are not kept out.
    lock_file: Option<PathBuf>,
}

#[derive(Default)]
struct Users {
    builders: usize,
    timers_waiting: usize,
    timing: bool,
}

pub struct Lease<'a> {
    processor: &'a Processor,
    exclusive: bool,
    file: Option<File>,
}

impl Processor {
    /// The processor of this name, which all runs on the machine share.
    pub fn named(name: &str) -> Self {
        // Not TMPDIR, which differs between users and between jobs.
        let folder =
            env::var_os("TUNEWRIGHT_LOCK_DIR").map_or_else(|| PathBuf::from("/tmp"), PathBuf::from);
        Processor {
            lock_file: Some(folder.join(format!(".tunewright-{name}.lock"))),
            ..Processor::default()
        }
    }

    /// Waits for a lease: an exclusive one to time, or a shared one to build. `None` when cancelled.
    pub fn lease(
        &self,
        exclusive: bool,
        cancel: &Cancel,
        on_long_wait: &dyn Fn(),
    ) -> io::Result<Option<Lease<'_>>> {
        let mut users = self.users.lock();
        if exclusive {
            users.timers_waiting += 1;
            self.changed
                .wait_while(&mut users, |users| users.timing || users.builders > 0);
            users.timers_waiting -= 1;
            users.timing = true;
        } else {
            // Timers go first, so that builds gather into batches that fill the cores.
            self.changed
                .wait_while(&mut users, |users| users.timing || users.timers_waiting > 0);
            users.builders += 1;
        }
        drop(users);
        let mut lease = Lease {
            processor: self,
            exclusive,
            file: None,
        };
        if let Some(path) = &self.lock_file {
            let _turn = self.queue.lock();
            // File locks have no queue. Holding a gate while waiting makes runs take turns.
            let _gate = lock(
                open(&path.with_extension("gate"))?,
                true,
                cancel,
                on_long_wait,
            )?;
            lease.file = lock(open(path)?, exclusive, cancel, on_long_wait)?;
        }
        Ok((!cancel.is_set()).then_some(lease))
    }
}

/// Holds a lock on the file until it is dropped. `None` when cancelled.
pub fn lock(
    file: File,
    exclusive: bool,
    cancel: &Cancel,
    on_long_wait: &dyn Fn(),
) -> io::Result<Option<File>> {
    let start = Instant::now();
    while !cancel.is_set() {
        match if exclusive {
            file.try_lock()
        } else {
            file.try_lock_shared()
        } {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => thread::sleep(POLL),
        }
        if start.elapsed() > PATIENCE {
            on_long_wait();
        }
    }
    Ok(None)
}

/// Reading is enough to lock, so one user's file serves the others.
fn open(path: &Path) -> io::Result<File> {
    let opened = File::open(path).or_else(|_| match File::create_new(path) {
        Ok(file) => file
            .set_permissions(Permissions::from_mode(0o644))
            .map(|()| file),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::open(path),
        Err(error) => Err(error),
    });
    let advice = "set TUNEWRIGHT_LOCK_DIR to a folder that all users can write";
    opened.map_err(|error| io::Error::other(format!("{}: {error}; {advice}", path.display())))
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.file = None;
        let mut users = self.processor.users.lock();
        if self.exclusive {
            users.timing = false;
        } else {
            users.builders -= 1;
        }
        self.processor.changed.notify_all();
    }
}

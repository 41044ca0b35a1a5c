//! Starts children in process groups of their own, and tells a reaper process about them.
//!
//! No handler runs on SIGKILL, so the cleaning up belongs to another process: `reaper.sh`.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::store::new_id;

/// Every descendant inherits this variable, which finds those that leave their group.
const MARK: &str = "TUNEWRIGHT_JOB";

pub struct Supervisor {
    reaper: Child,
    scratch: PathBuf,
    id: String,
    started: AtomicU32,
}

/// A running child. Dropping it kills its group.
pub struct Supervised<'a> {
    pub child: Child,
    supervisor: &'a Supervisor,
    mark: String,
    status: Option<ExitStatus>,
}

impl Supervisor {
    pub fn start() -> io::Result<Self> {
        let scratch = std::path::absolute(
            tempfile::Builder::new()
                .prefix(super::SCRATCH_PREFIX)
                .tempdir()?
                .keep(),
        )?;
        let id = new_id();
        let reaper = Command::new("sh")
            .args([
                "-c",
                include_str!("reaper.sh"),
                "reaper",
                &format!("{MARK}={id}"),
            ])
            .arg(&scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Supervisor {
            reaper,
            scratch,
            id,
            started: AtomicU32::new(0),
        })
    }

    /// A folder that is removed at the end.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Has a one-line shell command run at the end, whatever the end is.
    pub fn at_exit(&self, command: &str) -> io::Result<()> {
        self.tell('!', command)
    }

    fn tell(&self, kind: char, text: &str) -> io::Result<()> {
        // One short write is never interleaved with another thread's.
        self.reaper.stdin.as_ref().map_or(Ok(()), |mut pipe| {
            pipe.write_all(format!("{kind}{text}\n").as_bytes())
        })
    }

    pub fn spawn(
        &self,
        command: &mut Command,
        cores: Option<&CpuSet>,
    ) -> io::Result<Supervised<'_>> {
        // One width, because the size of the environment moves a program's stack, and so its time.
        let mark = format!(
            "{}.{:08x}",
            self.id,
            self.started.fetch_add(1, Ordering::Relaxed)
        );
        command.env(MARK, &mark).process_group(0);
        plain_numbers(command);
        let child = match cores {
            None => command.spawn(),
            // A child inherits the affinity of the thread that starts it.
            Some(cores) => {
                let own = sched_getaffinity(None)?;
                sched_setaffinity(None, cores)?;
                let child = command.spawn();
                sched_setaffinity(None, &own)?;
                child
            }
        }?;
        let supervised = Supervised {
            child,
            supervisor: self,
            mark,
            status: None,
        };
        self.tell('+', &supervised.child.id().to_string())?;
        Ok(supervised)
    }
}

/// Has programs print `1.5` rather than `1,5`, and keeps the rest of the user's locale.
fn plain_numbers(command: &mut Command) {
    if let Some(locale) = env::var_os("LC_ALL").filter(|locale| !locale.is_empty()) {
        command
            .env_remove("LC_ALL")
            .envs(["LANG", "LC_CTYPE", "LC_COLLATE"].map(|name| (name, &locale)));
    }
    command.env("LC_NUMERIC", "C");
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // Waiting closes the reaper's input first.
        let _ = self.reaper.wait();
    }
}

impl Supervised<'_> {
    /// The child is not reaped yet, so its number cannot have passed to another group.
    pub fn kill_group(&self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
    }

    /// Kills the group without waiting for it, for when tunewright is about to exit.
    pub fn abandon(&mut self) {
        if self.status.is_none() {
            self.kill_group();
            self.status = Some(ExitStatus::default());
        }
    }

    /// Has the reaper kill descendants that have left the group.
    pub(super) fn kill_strays(&self) -> io::Result<()> {
        self.supervisor.tell('?', &format!("{MARK}={}", self.mark))
    }

    /// Kills what is left of the group, and gives the child's own status.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        self.kill_group();
        let status = *self.status.insert(self.child.wait()?);
        self.supervisor.tell('-', &self.child.id().to_string())?;
        Ok(status)
    }
}

impl Drop for Supervised<'_> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

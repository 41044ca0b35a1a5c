//! A campaign as Slurm jobs: an array with a task for each shard, and a last job that confirms.
//! They have only a folder in common, where each keeps its log and its state.

mod client;
mod job;
mod options;
mod watch;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::quoting::quote;
use job::State;

pub use job::{Ending, Job, WARNING};
pub use options::SbatchOptions;

/// Under the data folder. Removing it loses no measurement.
pub const FOLDER: &str = ".slurm";

/// The hidden option that tells a job its submission's folder, and the one that marks the last job.
pub const INSIDE: &str = "slurm-folder";
pub const LAST: &str = "slurm-last";

const TICKET: &str = "ticket.json";

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error(
        "cannot run {0}: {1}\nUse --slurm where jobs are submitted. Without Slurm, give each machine a --shard."
    )]
    Missing(&'static str, io::Error),
    #[error("{0} failed: {1}")]
    Refused(&'static str, String),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
}

/// The folder of one command's jobs.
pub struct Submission {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub array: String,
    pub last: String,
    pub shards: usize,
    cluster: Option<String>,
}

/// One of a submission's jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// With its shard's number, from 1.
    Shard(usize),
    Last,
}

impl Submission {
    /// The same `command` gets the same folder, and so finds its jobs again.
    pub fn of(data: &Path, command: &[String]) -> io::Result<Self> {
        let key = xxh3_64(format!("{:?} {command:?}", std::env::current_dir()?).as_bytes());
        let folder = std::path::absolute(data.join(FOLDER).join(format!("{key:016x}")))?;
        Ok(Submission { folder })
    }

    pub fn log(&self, role: Role) -> PathBuf {
        self.file(role, "log")
    }

    /// What the last job prints.
    pub fn result(&self) -> PathBuf {
        self.file(Role::Last, "out")
    }

    fn file(&self, role: Role, extension: &str) -> PathBuf {
        self.folder.join(match role {
            Role::Shard(number) => format!("shard-{number}.{extension}"),
            Role::Last => format!("last.{extension}"),
        })
    }

    /// `None` until the job has started.
    fn state(&self, role: Role) -> Option<State> {
        serde_json::from_slice(&fs::read(self.file(role, "json")).ok()?).ok()
    }

    /// The jobs of an earlier submission, if they are still at work.
    pub fn open_ticket(&self) -> Result<Option<Ticket>, SlurmError> {
        let stored = fs::read(self.folder.join(TICKET)).unwrap_or_default();
        match serde_json::from_slice::<Ticket>(&stored) {
            // A job stays in the queue for a while after its end.
            Ok(ticket) if self.ending().is_none() && !ticket.queued()?.is_empty() => {
                Ok(Some(ticket))
            }
            _ => Ok(None),
        }
    }

    /// Submits `tunewright collect` with these `arguments`.
    pub fn submit(
        &self,
        arguments: &[String],
        shards: usize,
        options: &[SbatchOptions],
    ) -> Result<Ticket, SlurmError> {
        let script = self.folder.join("job.sh");
        let unwritable = |error| SlurmError::Write(self.folder.clone(), error);
        let _ = fs::remove_dir_all(&self.folder);
        (fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&script, self.script(arguments)?)))
        .map_err(unwritable)?;

        let folder = self.folder.display().to_string().replace('%', "%%");
        let submit = |option: String, log: &str, argument: Option<String>| {
            let logs = ["output", "error"].map(|stream| format!("--{stream}={folder}/{log}"));
            let mut words = options::for_every_job(options);
            words.extend(
                logs.into_iter()
                    .chain([option, script.display().to_string()]),
            );
            words.extend(argument);
            client::submit(&words)
        };
        let (array, cluster) = submit(format!("--array=1-{shards}"), "shard-%a.log", None)?;
        let after = format!("--dependency=afterany:{array}");
        let (last, _) = submit(after, "last.log", Some(format!("--{LAST}")))
            .inspect_err(|_| client::cancel(&array, cluster.as_deref()))?;
        let ticket = Ticket {
            array,
            last,
            shards,
            cluster,
        };
        fs::write(
            self.folder.join(TICKET),
            serde_json::json!(ticket).to_string(),
        )
        .map_err(unwritable)?;
        Ok(ticket)
    }

    /// With `exec`, Slurm's signal for the script reaches tunewright.
    fn script(&self, arguments: &[String]) -> io::Result<String> {
        let [program, here, folder, result] = [
            std::env::current_exe()?,
            std::env::current_dir()?,
            self.folder.clone(),
            self.result(),
        ]
        .map(|path| quote(&path.to_string_lossy()).into_owned());
        let arguments = Vec::from_iter(arguments.iter().map(|word| quote(word))).join(" ");
        Ok(format!(
            "#!/bin/sh\ncd {here} || exit\n[ $# = 0 ] || exec >{result}\nexec {program} collect --{INSIDE} {folder} \"$@\" {arguments}\n"
        ))
    }
}

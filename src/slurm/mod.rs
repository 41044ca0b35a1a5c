//! A campaign as Slurm jobs: an array with a task for each shard, and a last job that confirms.
//! They have only a folder in common, where each keeps its log and its [`State`].

mod client;
mod job;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::quoting::quote;

pub use client::Queued;
pub use job::{Job, State, WARNING};

/// Under the data folder. Removing it loses no measurement.
pub const FOLDER: &str = ".slurm";

/// The hidden option that tells a job its submission's folder, and the one that marks the last job.
pub const INSIDE: &str = "slurm-folder";
pub const LAST: &str = "slurm-last";

/// Slurm does not requeue a job that runs out of time, so it is asked for a signal ahead of that.
/// It may send it up to a minute early.
const USUAL_OPTIONS: [&str; 3] = ["--job-name=tunewright", "--requeue", "--signal=B:USR1@20"];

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
#[derive(Clone)]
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
    pub fn state(&self, role: Role) -> Option<State> {
        serde_json::from_slice(&fs::read(self.file(role, "json")).ok()?).ok()
    }

    pub fn ticket(&self) -> Option<Ticket> {
        serde_json::from_slice(&fs::read(self.folder.join("ticket.json")).ok()?).ok()
    }

    /// Submits `tunewright collect` with these `arguments`. The user's `options` for sbatch
    /// overrule the usual ones.
    pub fn submit(
        &self,
        arguments: &[String],
        shards: usize,
        options: &[String],
    ) -> Result<Ticket, SlurmError> {
        let script = self.folder.join("job.sh");
        let unwritable = |error| SlurmError::Write(self.folder.clone(), error);
        let _ = fs::remove_dir_all(&self.folder);
        (fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&script, self.script(arguments)?)))
        .map_err(unwritable)?;

        // Neighbours on a node spoil timings.
        let shares = options
            .iter()
            .any(|option| ["-s", "--oversubscribe"].contains(&option.as_str()));
        let usual = USUAL_OPTIONS
            .into_iter()
            .chain((!shares).then_some("--exclusive"));
        let options = Vec::from_iter(usual.map(String::from).chain(options.iter().cloned()));
        let submit = |own: &[String]| {
            client::submit(
                &[
                    &options,
                    &["--nodes=1".into(), "--open-mode=append".into()][..],
                    own,
                ]
                .concat(),
            )
        };
        let (script, folder) = (
            script.display().to_string(),
            self.folder.display().to_string().replace('%', "%%"),
        );
        let (array, cluster) = submit(&[
            format!("--array=1-{shards}"),
            format!("--output={folder}/shard-%a.log"),
            format!("--error={folder}/shard-%a.log"),
            script.clone(),
        ])?;
        let last = submit(&[
            format!("--dependency=afterany:{array}"),
            format!("--output={folder}/last.log"),
            format!("--error={folder}/last.log"),
            script,
            format!("--{LAST}"),
        ]);
        let (last, _) = last.inspect_err(|_| client::cancel(&array, cluster.as_deref()))?;
        let ticket = Ticket {
            array,
            last,
            shards,
            cluster,
        };
        fs::write(
            self.folder.join("ticket.json"),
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

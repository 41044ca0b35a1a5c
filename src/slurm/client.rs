//! Slurm's own commands.

use std::env;
use std::process::{Command, Stdio};

use super::{SlurmError, Ticket};

/// A job, or an array's task, that has not ended.
pub(super) struct Queued {
    pub is_last: bool,
    pub is_waiting: bool,
    /// Why it waits.
    pub reason: String,
}

fn run(
    program: &'static str,
    cluster: Option<&str>,
    arguments: &[impl AsRef<str>],
) -> Result<String, SlurmError> {
    let mut command = Command::new(program);
    // These hold a user's own view of the queue, which may hide jobs or show those that have ended.
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("SQUEUE_") {
            command.env_remove(name);
        }
    }
    let output = command
        .args(cluster.map(|cluster| format!("--clusters={cluster}")))
        .args(arguments.iter().map(AsRef::as_ref))
        .stdin(Stdio::null())
        .output()
        .map_err(|error| SlurmError::Missing(program, error))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(SlurmError::Refused(program, text(&output.stderr))),
    }
}

/// Gives the job's id, and its cluster where there are several.
pub(super) fn submit(arguments: &[String]) -> Result<(String, Option<String>), SlurmError> {
    let said = run(
        "sbatch",
        None,
        &[&["--parsable".to_owned()], arguments].concat(),
    )?;
    let mut fields = said.lines().last().unwrap_or_default().split(';');
    match fields.next().filter(|id| id.parse::<u64>().is_ok()) {
        Some(id) => Ok((id.to_owned(), fields.next().map(String::from))),
        None => Err(SlurmError::Refused(
            "sbatch",
            format!("it gave no job id: {said}"),
        )),
    }
}

pub(super) fn cancel(job: &str, cluster: Option<&str>) {
    let _ = run("scancel", cluster, &[job]);
}

pub(super) fn requeue(job: &str) -> Result<(), SlurmError> {
    run("scontrol", None, &["requeue", job]).map(drop)
}

impl Ticket {
    pub(super) fn queued(&self) -> Result<Vec<Queued>, SlurmError> {
        let jobs = format!("--jobs={},{}", self.array, self.last);
        let arguments = ["--noheader", "--all", "--array", "--format=%F|%T|%r", &jobs];
        let said = match run("squeue", self.cluster.as_deref(), &arguments) {
            Err(SlurmError::Refused(_, said)) if said.contains("Invalid job id") => String::new(),
            said => said?,
        };
        let job = |line: &str| match Vec::from_iter(line.splitn(3, '|'))[..] {
            [id, state, reason] => Some(Queued {
                is_last: id == self.last,
                is_waiting: state == "PENDING",
                reason: reason.to_owned(),
            }),
            _ => None,
        };
        Ok(said.lines().filter_map(job).collect())
    }
}

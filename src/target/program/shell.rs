//! Runs one command under `sh`, and turns a bad ending into its cause.

use std::process::Command;

use super::commands::Job;
use super::site::COPY;
use crate::process::{Ending, Finished, Limit, describe_exit};
use crate::store::Status;
use crate::target::fault::excerpt;
use crate::target::{Failure, Fault, Host, TargetError};

/// How compilers, allocators and shells report a lack of memory.
const OUT_OF_MEMORY: [&str; 6] = [
    "killed",
    "out of memory",
    "cannot allocate memory",
    "memory exhausted",
    "bad_alloc",
    "memoryerror",
];
const DISK_FULL: [&str; 2] = ["no space left on device", "disk quota exceeded"];

/// The environment that keeps a tool's messages from being translated.
pub const IN_ENGLISH: [(&str, &str); 2] = [("LANGUAGE", "en"), ("LC_MESSAGES", "C")];

#[derive(Clone, Copy)]
pub struct Shell<'a> {
    pub host: Host<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Build,
    /// The run of an instrumented build.
    Train,
    Run,
    Check,
}

impl Shell<'_> {
    pub fn run(
        &self,
        step: Step,
        script: &str,
        job: &Job,
        limit: Limit,
    ) -> Result<Finished, Fault> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "--", script]).current_dir(job.folder);
        if step == Step::Build {
            // A killed compiler leaves its temporary files, so they go where they are cleaned up.
            // Its messages are matched below, so they must not be translated.
            command
                .env("TMPDIR", self.host.supervisor.scratch())
                .envs(IN_ENGLISH);
            command
                .envs(job.build_variables())
                .envs(job.environment.iter().cloned());
        } else {
            command.envs(job.variables());
        }
        let cores = self
            .host
            .pin
            .filter(|_| step == Step::Run)
            .map(|cores| &cores.set);
        let finished = self.host.supervisor.run(&mut command, cores, limit)?;
        let (what, status) = match step {
            Step::Build => ("the build", Status::BuildFailed),
            Step::Train => ("the training run", Status::BuildFailed),
            Step::Run => ("the run", Status::Crashed),
            Step::Check => ("the check command", Status::WrongOutput),
        };
        let exit = match finished.ending {
            Ending::Exited(exit) if exit.success() => return Ok(finished),
            // A scheduler signals every process of a job, and that is not the program's fault.
            _ if limit.cancel.signal().is_some() => return Err(Fault::Cancelled),
            Ending::Cancelled => return Err(Fault::Cancelled),
            Ending::TimedOut => return Err(Failure::timed_out(what, limit.timeout).into()),
            Ending::Exited(exit) => describe_exit(exit),
        };

        let said = if finished.stderr.bytes.is_empty() {
            &finished.stdout
        } else {
            &finished.stderr
        };
        let said = String::from_utf8_lossy(&said.bytes);
        let mentions = |phrases: &[&str]| {
            let all = said.to_lowercase();
            phrases.iter().any(|phrase| all.contains(phrase))
        };
        let message = format!(
            "{what} failed: {exit}\n{}",
            excerpt(&without_paths(&said, job))
        )
        .trim_end()
        .to_owned();
        if mentions(&DISK_FULL) {
            return Err(TargetError::DiskFull(message).into());
        }
        Err(Failure {
            status,
            message,
            // SIGKILL is the kernel's own answer to it.
            out_of_memory: exit.ends_with("SIGKILL") || mentions(&OUT_OF_MEMORY),
        }
        .into())
    }
}

/// Records are shared, and paths tell of the user and of folders that are gone.
fn without_paths(text: &str, job: &Job) -> String {
    let text = text.replace(job.dir.to_string_lossy().as_ref(), "{dir}");
    let text = match job.folder.parent() {
        Some(_) => text.replace(&format!("{}/", job.folder.display()), ""),
        None => text,
    };
    text.replace(job.dir.with_file_name(COPY).to_string_lossy().as_ref(), "")
}

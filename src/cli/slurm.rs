//! `collect --slurm`: submits the campaign and watches it; and the start and the end of its jobs.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{env, fs};

use indicatif::ProgressBar;

use super::exit::{Exit, note, print};
use crate::analysis::units::counted;
use crate::process::Cancel;
use crate::report::inert;
use crate::shard::MAX_SHARDS;
use crate::slurm::{self, Ending, Job, Role, SbatchOptions, Submission, Ticket};

const HEADING: &str = "Slurm";

#[derive(clap::Args, Debug)]
#[group(id = "cluster")]
pub struct Options {
    /// Submit a job array of shards, and a last job that confirms and analyses
    #[arg(long, help_heading = HEADING, conflicts_with_all = ["shard", "confirm_only", "fresh", "retry_failed"])]
    pub slurm: bool,
    /// How many tasks the array has
    #[arg(long, value_name = "N", default_value_t = 4, requires = "slurm", help_heading = HEADING,
          value_parser = clap::value_parser!(u32).range(1..=MAX_SHARDS as i64))]
    shards: u32,
    /// Options for sbatch, such as '--partition=gpu --time=2:00:00'; repeat it for more
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "slurm", help_heading = HEADING)]
    sbatch: Vec<SbatchOptions>,
    /// Return once the jobs are submitted
    #[arg(long, requires = "slurm", help_heading = HEADING)]
    detach: bool,
    #[arg(long = slurm::INSIDE, hide = true)]
    inside: Option<PathBuf>,
    #[arg(long = slurm::LAST, hide = true)]
    is_last: bool,
}

impl Options {
    /// The job that this process is, if it is one.
    pub fn job(&self, cancel: &Cancel) -> Result<Option<Job>, Exit> {
        let Some(folder) = self.inside.clone() else {
            return Ok(None);
        };
        cancel.also_on(slurm::WARNING).map_err(Exit::failed)?;
        let job = Job::enter(Submission { folder }, self.shards as usize, self.is_last);
        job.map(Some)
            .ok_or_else(|| Exit::usage("this is no task of a Slurm array"))
    }

    /// A command whose jobs are still in the queue is not submitted again, but watched.
    pub fn submit(
        &self,
        data: &Path,
        experiments: usize,
        json: bool,
        cancel: &Cancel,
    ) -> Result<(), Exit> {
        let arguments = env::args_os().skip(2).filter(|word| word != "--detach");
        let arguments: Result<Vec<String>, _> = arguments.map(|word| word.into_string()).collect();
        let arguments =
            arguments.map_err(|word| Exit::usage(format_args!("{word:?} is not UTF-8")))?;
        let submission = Submission::of(data, &arguments).map_err(Exit::failed)?;
        let ticket = match submission.open_ticket().map_err(Exit::failed)? {
            Some(ticket) => {
                note("this command's jobs are in the queue already");
                ticket
            }
            None => submission
                .submit(&arguments, self.shards as usize, &self.sbatch)
                .map_err(Exit::failed)?,
        };
        let (Ticket { array, last, .. }, result) = (&ticket, submission.result());
        let [logs, result] = [&submission.folder, &result].map(|path| path.to_string_lossy());
        let shards = counted(ticket.shards, "shard");
        let jobs = format!(
            "Job {array} has {shards}, and job {last} confirms and analyses.\nLogs: {logs}\nResult: {result}"
        );
        match (self.detach, json) {
            (true, true) => print(format_args!(
                "{:#}",
                serde_json::json!({ "array": array, "last": last, "logs": logs, "result": result })
            )),
            (true, false) => print(jobs),
            (false, _) => {
                note(jobs);
                watch(&submission, &ticket, experiments, cancel);
                relay(&submission, &ticket, cancel)
            }
        }
    }
}

fn watch(submission: &Submission, ticket: &Ticket, experiments: usize, cancel: &Cancel) {
    let bar = io::stderr()
        .is_terminal()
        .then(|| super::progress::bar("slurm"));
    let mut shown = String::new();
    submission.watch(ticket, experiments, cancel, |done, text| match &bar {
        Some(bar) => {
            bar.set_position((1000.0 * done) as u64);
            bar.set_message(inert(text));
        }
        None => {
            let line = format!("slurm: {:.0}%, {}", 100.0 * done, inert(text));
            if line != shown {
                note(&line);
                shown = line;
            }
        }
    });
    bar.iter().for_each(ProgressBar::finish_and_clear);
}

/// Ends with the last job's output and status.
fn relay(submission: &Submission, ticket: &Ticket, cancel: &Cancel) -> Result<(), Exit> {
    let Ticket { array, last, .. } = ticket;
    if let Some(signal) = cancel.signal() {
        return Err(Exit {
            status: 128 + signal,
            message: format!(
                "interrupted: the jobs go on. The same command watches them again, and `scancel {array} {last}` stops them"
            ),
        });
    }
    let Some(ending) = submission.ending() else {
        return Err(Exit::failed(format_args!(
            "job {last} did not finish; see {}\nThe records so far are safe: run the same command again to resume.",
            submission.log(Role::Last).display()
        )));
    };
    let result = fs::read_to_string(submission.result()).unwrap_or_default();
    print(result.trim_end())?;
    end_as(ending)
}

/// Ends a job with the `outcome` of its campaign.
pub fn leave(job: &Job, outcome: Result<(), Exit>, cancel: &Cancel) -> Result<(), Exit> {
    let failure = outcome
        .err()
        .map(|Exit { status, message }| Ending { status, message });
    end_as(job.leave(failure.unwrap_or_default(), cancel.signal()))
}

fn end_as(Ending { status, message }: Ending) -> Result<(), Exit> {
    if status != 0 {
        return Err(Exit { status, message });
    }
    message.lines().for_each(note);
    Ok(())
}

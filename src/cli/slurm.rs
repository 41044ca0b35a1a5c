//! `collect --slurm`: submits the campaign and watches it; and the start and the end of its jobs.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use indicatif::ProgressBar;

use super::exit::{Exit, note, print};
use crate::analysis::units::{abridged, counted};
use crate::process::Cancel;
use crate::report::inert;
use crate::shard::MAX_SHARDS;
use crate::slurm::{self, Job, Queued, Role, Submission, Ticket};

const HEADING: &str = "Slurm";

/// Slurm's controller serves everyone, so it is asked ever more seldom, down to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MISSING_SHOWN: usize = 20;

#[derive(clap::Args, Debug)]
#[group(id = "cluster")]
pub struct Options {
    /// Submit a job array of shards, and a last job that confirms and analyses
    #[arg(long, help_heading = HEADING, conflicts_with_all = ["shard", "confirm_only", "fresh", "retry_failed"])]
    pub slurm: bool,
    /// How many tasks the array has
    #[arg(long, value_name = "N", default_value_t = 4, requires = "slurm", help_heading = HEADING,
          value_parser = clap::value_parser!(u32).range(1..=MAX_SHARDS as i64))]
    pub shards: u32,
    /// Options for sbatch, such as '--partition=gpu --time=2:00:00'; repeat it for more
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "slurm", help_heading = HEADING, value_parser = sbatch_options)]
    sbatch: Vec<SbatchOptions>,
    /// Return once the jobs are submitted
    #[arg(long, requires = "slurm", help_heading = HEADING)]
    detach: bool,
    #[arg(long = slurm::INSIDE, hide = true)]
    inside: Option<PathBuf>,
    #[arg(long = slurm::LAST, hide = true)]
    is_last: bool,
}

#[derive(Clone, Debug)]
struct SbatchOptions(Vec<String>);

fn sbatch_options(text: &str) -> Result<SbatchOptions, String> {
    let words = shell_words::split(text).map_err(|error| error.to_string())?;
    let has = |starts: &[&str]| {
        words
            .iter()
            .any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    if has(&["--array", "-a"]) {
        Err("the array is set by --shards".to_owned())
    } else if has(&["--wrap", "-W"]) || words.iter().any(|word| word == "--wait") {
        Err("tunewright writes the job's script, and waits for it".to_owned())
    } else if words.first().is_some_and(|word| !word.starts_with('-')) {
        Err("expected options, such as --partition=gpu".to_owned())
    } else {
        Ok(SbatchOptions(words))
    }
}

impl Options {
    /// The job that this process is, if it is one.
    pub fn job(&self, cancel: &Cancel) -> Result<Option<Job>, Exit> {
        let Some(folder) = self.inside.clone() else {
            return Ok(None);
        };
        cancel.also_on(slurm::WARNING).map_err(Exit::failed)?;
        let job = Job::enter(Submission { folder }, self.is_last);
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
        let ticket = match submission.ticket() {
            Some(ticket) if !ticket.queued().map_err(Exit::failed)?.is_empty() => {
                note("this command's jobs are in the queue already");
                ticket
            }
            _ => {
                let options = Vec::from_iter(self.sbatch.iter().flat_map(|words| words.0.clone()));
                submission
                    .submit(&arguments, self.shards as usize, &options)
                    .map_err(Exit::failed)?
            }
        };
        let (Ticket { array, last, .. }, logs) = (&ticket, submission.folder.display());
        let shards = counted(ticket.shards, "shard");
        let jobs = format!(
            "Job {array} has {shards}, and job {last} confirms and analyses.\nLogs: {logs}"
        );
        match (self.detach, json) {
            (true, true) => {
                let json =
                    serde_json::json!({ "array": array, "last": last, "logs": logs.to_string() });
                return print(format_args!("{json:#}"));
            }
            (true, false) => return print(jobs),
            (false, _) => note(jobs),
        }
        watch(&submission, &ticket, experiments, cancel);
        if let Some(signal) = cancel.signal() {
            return Err(Exit {
                status: 128 + signal,
                message: format!(
                    "interrupted: the jobs go on. The same command watches them again, and `scancel {array} {last}` stops them"
                ),
            });
        }
        print(
            fs::read_to_string(submission.result())
                .unwrap_or_default()
                .trim_end(),
        )?;
        match submission.state(Role::Last).and_then(|state| state.ending) {
            Some((0, _)) => Ok(()),
            Some((status, message)) => Err(Exit { status, message }),
            None => Err(Exit::failed(format_args!(
                "job {last} did not finish; see {}\nThe records so far are safe: run the same command again to resume.",
                submission.log(Role::Last).display()
            ))),
        }
    }
}

/// Returns when the last job has ended or has left the queue.
fn watch(submission: &Submission, ticket: &Ticket, experiments: usize, cancel: &Cancel) {
    let bar = io::stderr()
        .is_terminal()
        .then(|| super::progress::bar("slurm"));
    let (start, mut shown) = (Instant::now(), String::new());
    let has_ended = || {
        submission
            .state(Role::Last)
            .is_some_and(|state| state.ending.is_some())
    };
    while !cancel.is_set() && !has_ended() {
        let (done, text) = match ticket.queued() {
            Ok(queued) if !queued.iter().any(|job| job.is_last) => break,
            Ok(queued) => standing(submission, ticket, experiments, &queued),
            // A controller that restarts keeps its jobs.
            Err(error) => (0.0, format!("still waiting, but {error}")),
        };
        let text = inert(&text);
        match &bar {
            Some(bar) => {
                bar.set_position((1000.0 * done) as u64);
                bar.set_message(text);
            }
            None if text != shown => {
                note(format_args!("slurm: {text}"));
                shown = text;
            }
            None => {}
        }
        let pause = (start.elapsed() / 20).clamp(Duration::from_secs(1), LONGEST_PAUSE);
        let until = cancel.until(Some(Instant::now() + pause));
        while !until.is_set() && !has_ended() {
            thread::sleep(Duration::from_millis(250));
        }
    }
    bar.iter().for_each(ProgressBar::finish_and_clear);
}

/// The share of the search that is done, and a line for people.
fn standing(
    submission: &Submission,
    ticket: &Ticket,
    experiments: usize,
    queued: &[Queued],
) -> (f64, String) {
    let states = (1..=ticket.shards).filter_map(|number| submission.state(Role::Shard(number)));
    let (finished, results) = states.fold((0, 0), |sums, state| {
        (sums.0 + state.finished.len(), sums.1 + state.results)
    });
    let (last, tasks): (Vec<_>, Vec<_>) = queued.iter().partition(|job| job.is_last);
    let waiting = Vec::from_iter(tasks.iter().filter(|task| task.is_waiting));
    let reason = |job: &Queued| format!(" ({})", job.reason).replace(" (None)", "");
    let stage = match (last.first(), tasks.len()) {
        (Some(last), 0) if last.is_waiting => format!("the last job waits{}", reason(last)),
        (_, 0) => "confirming".to_owned(),
        (_, open) => format!(
            "{} of {} ended, {} running, {} waiting{}",
            ticket.shards.saturating_sub(open),
            counted(ticket.shards, "shard"),
            open - waiting.len(),
            waiting.len(),
            waiting.first().map(|task| reason(task)).unwrap_or_default(),
        ),
    };
    let done = finished as f64 / (ticket.shards * experiments.max(1)) as f64;
    (
        done,
        format!("{}; {stage}", counted(results as usize, "result")),
    )
}

/// Ends a job with the `outcome` of its campaign. Near its time limit, it goes back into the queue.
pub fn leave(
    job: &Job,
    shards: usize,
    outcome: Result<(), Exit>,
    cancel: &Cancel,
) -> Result<(), Exit> {
    let is_warned = cancel.signal() == Some(slurm::WARNING as u8);
    let outcome = match outcome {
        Err(_) if is_warned && !job.has_advanced() => Err(Exit::failed(
            "the time limit left no room for one more result; raise it with --sbatch=--time=...",
        )),
        Err(_) if is_warned => {
            job.leave(None);
            note("near the time limit: going back into the queue");
            match job.requeue() {
                Ok(()) => return Ok(()),
                Err(error) => Err(Exit::failed(format_args!("out of time, and {error}"))),
            }
        }
        // Slurm requeues a job that it pre-empts.
        Err(exit) if cancel.signal().is_some() => {
            job.leave(None);
            return Err(exit);
        }
        outcome => outcome,
    };
    let outcome = match (missing(job, shards), outcome) {
        (None, outcome) => outcome,
        (Some(missing), Ok(())) => Err(missing),
        (Some(missing), Err(exit)) => Err(Exit {
            message: format!("{}\n{}", exit.message, missing.message),
            ..exit
        }),
    };
    job.leave(Some(match &outcome {
        Ok(()) => (0, String::new()),
        Err(exit) => (exit.status, exit.message.clone()),
    }));
    outcome
}

/// For the last job, the shards that have not done all their work.
fn missing(job: &Job, shards: usize) -> Option<Exit> {
    let line = |number| {
        let role = Role::Shard(number);
        let fate = match job.submission.state(role).map(|state| state.ending) {
            None => return Some(format!("shard {number}/{shards} never started")),
            Some(None) => "was stopped".to_owned(),
            Some(Some((0, _))) => return None,
            Some(Some((_, error))) => format!(
                "failed ({})",
                error.lines().next()?.trim_start_matches("error: ")
            ),
        };
        Some(format!(
            "shard {number}/{shards} {fate}; see {}",
            job.submission.log(role).display()
        ))
    };
    let lines = Vec::from_iter(
        (1..=shards)
            .filter(|_| job.role == Role::Last)
            .filter_map(line),
    );
    (!lines.is_empty()).then(|| {
        Exit::failed(format_args!(
            "missing {} of {}, so the search is not complete:\n  {}\nRun the same command again to measure what is left.",
            lines.len(),
            counted(shards, "shard"),
            abridged(lines.into_iter(), MISSING_SHOWN).join("\n  "),
        ))
    })
}

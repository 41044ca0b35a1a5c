//! Runs a command to its end, timing it and capturing its output.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use rustix::thread::CpuSet;

use super::{Capture, Limit, Supervisor, TICK, Usage};

/// A roomy pipe keeps a program that prints much from waiting on its reader.
const PIPE_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 1 << 16;

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub wall: Duration,
    pub usage: Option<Usage>,
    pub stdout: Capture,
    pub stderr: Capture,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

/// One of the child's outputs; the pipe is gone once it has closed.
struct Stream {
    pipe: Option<File>,
    capture: Capture,
}

impl Supervisor {
    pub fn run(
        &self,
        command: &mut Command,
        cores: Option<&CpuSet>,
        limit: Limit,
    ) -> io::Result<Finished> {
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (exited, on_exit) = io::pipe()?;
        let start = Instant::now();
        let mut process = self.spawn(command, cores)?;
        let pipes = [
            process.child.stdout.take().map(OwnedFd::from),
            process.child.stderr.take().map(OwnedFd::from),
        ];
        let mut streams = pipes.map(|pipe| Stream {
            pipe: pipe.map(File::from),
            capture: Capture::default(),
        });
        let pid = Pid::from_child(&process.child);

        let (stopped, wall) = thread::scope(|scope| {
            // A thread of its own sees the end at once, however busy this one is with output.
            let waiter = scope.spawn(move || {
                let _closes = on_exit;
                let _ = retry_on_intr(|| {
                    waitid(
                        WaitId::Pid(pid),
                        WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
                    )
                });
                start.elapsed()
            });
            let stopped = watch(&mut streams, &exited, start, limit);
            process.kill_group();
            (stopped, waiter.join().unwrap_or_else(|_| start.elapsed()))
        });
        let stopped = stopped?;

        // What a pipe can hold, and no more: a stray child might write for ever.
        for _ in 0..=PIPE_BYTES / READ_BYTES + 1 {
            if !pump(&mut streams, None, Duration::ZERO)?.read {
                break;
            }
        }
        if stopped.is_some() || streams.iter().any(|stream| stream.pipe.is_some()) {
            process.kill_strays()?;
        }
        let usage = Usage::of_exited(pid);
        let ending = stopped.unwrap_or(Ending::Exited(process.end()?));
        let [stdout, stderr] = streams.map(|stream| stream.capture);
        Ok(Finished {
            ending,
            wall,
            usage,
            stdout,
            stderr,
        })
    }
}

/// Reads output until the child exits, or else says why it has to be stopped.
fn watch(
    streams: &mut [Stream; 2],
    exited: &PipeReader,
    start: Instant,
    limit: Limit,
) -> io::Result<Option<Ending>> {
    loop {
        let left = limit.timeout.saturating_sub(start.elapsed());
        if pump(streams, Some(exited), left.min(TICK))?.exited {
            return Ok(None);
        } else if limit.cancel.is_set() {
            return Ok(Some(Ending::Cancelled));
        } else if left.is_zero() {
            return Ok(Some(Ending::TimedOut));
        }
    }
}

struct Pumped {
    read: bool,
    exited: bool,
}

/// Waits for output or the exit, and reads once from each stream that is ready.
fn pump(
    streams: &mut [Stream; 2],
    exited: Option<&PipeReader>,
    wait: Duration,
) -> io::Result<Pumped> {
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut watched: Vec<PollFd> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    watched.extend(exited.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    let wait = Timespec::try_from(wait).map_err(io::Error::other)?;
    retry_on_intr(|| poll(&mut watched, Some(&wait)))?;
    let mut ready: Vec<bool> = watched
        .iter()
        .map(|pipe| !pipe.revents().is_empty())
        .collect();
    let exited = exited.is_some() && ready.pop() == Some(true);

    let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
    open.zip(&ready)
        .filter(|(_, ready)| **ready)
        .try_for_each(|(stream, _)| stream.read())?;
    Ok(Pumped {
        read: ready.contains(&true),
        exited,
    })
}

impl Stream {
    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        let mut buffer = [0; READ_BYTES];
        let length = pipe.read(&mut buffer)?;
        if length == 0 {
            self.pipe = None;
        } else if self.capture.bytes.is_empty() {
            let _ = rustix::pipe::fcntl_setpipe_size(&*pipe, PIPE_BYTES);
        }
        self.capture.write_all(&buffer[..length])
    }
}

/// "exit status 1", or the signal's name. A shell passes on its child's signal as 128 and more.
pub fn describe_exit(status: ExitStatus) -> String {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    match (
        signal.and_then(signal_hook::low_level::signal_name),
        status.code(),
    ) {
        (Some(name), _) => format!("killed by {name}"),
        (None, Some(code)) => format!("exit status {code}"),
        (None, None) => status.to_string(),
    }
}

//! The runner's end of one worker process.

use std::env;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::protocol::{Reply, Request, Stage};
use super::worker::MARK;
use crate::process::{Cancel, Limit, Supervised, TICK, describe_exit};
use crate::target::Host;

/// For all that no timeout of the spec's covers: starting a driver, or a slow reference.
const PATIENCE: Duration = Duration::from_secs(600);

const QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

pub struct Link<'a> {
    process: Supervised<'a>,
    cancel: &'a Cancel,
    /// A socket, since a kernel's `printf` goes to stdout.
    socket: BufReader<UnixStream>,
    /// Where the worker last said it was.
    pub stage: Stage,
}

/// Why there is no answer. The worker is of no further use.
pub enum Silence {
    Died(String),
    TimedOut(Duration),
    Cancelled,
}

impl<'a> Link<'a> {
    pub fn start(host: Host<'a>) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TICK))?;
        // This very program, even where its file has since been replaced.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("tunewright-worker")
            .env(MARK, "1")
            // PoCL seeks headers here before all other places.
            .current_dir("/")
            .env("TMPDIR", host.supervisor.scratch());
        // A worker has one stream. NVIDIA's driver would set up queues for eight, which is most of
        // the time that many workers take to start.
        if env::var_os(QUEUES).is_none() {
            command.env(QUEUES, "1");
        }
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = host
            .supervisor
            .spawn(&mut command, host.pin.map(|cores| &cores.set))?;
        Ok(Link {
            process,
            cancel: host.cancel,
            socket: BufReader::new(ours),
            stage: Stage::Setup,
        })
    }

    /// The limit's timeout holds for each timed stage.
    pub fn ask(&mut self, request: &Request, limit: Limit) -> Result<Reply, Silence> {
        self.stage = Stage::Setup;
        self.converse(request, limit).unwrap_or_else(|_| {
            Err(Silence::Died(
                self.process
                    .end()
                    .map_or_else(|error| error.to_string(), describe_exit),
            ))
        })
    }

    fn converse(&mut self, request: &Request, limit: Limit) -> io::Result<Result<Reply, Silence>> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.socket.get_mut().write_all(&line)?;
        line.clear();
        let mut since = Instant::now();
        while !limit.cancel.is_set() {
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) => match serde_json::from_slice(&std::mem::take(&mut line))? {
                    Reply::Stage(stage) => (self.stage, since) = (stage, Instant::now()),
                    answer => return Ok(Ok(answer)),
                },
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let allowed = if self.stage == Stage::Timed {
                        limit.timeout
                    } else {
                        PATIENCE
                    };
                    if since.elapsed() > allowed {
                        return Ok(Err(Silence::TimedOut(allowed)));
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Err(Silence::Cancelled))
    }

    /// Starts the worker's end without waiting for it.
    pub fn kill(&self) {
        self.process.kill_group();
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        // A driver takes a second to tear down many contexts, and an interrupt should not wait.
        if self.cancel.signal().is_some() {
            self.process.abandon();
        }
    }
}

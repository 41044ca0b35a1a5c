//! The plugin's process. Threads do the reading and writing, so that it can never block the run.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use super::Fault;
use crate::process::{Cancel, Supervised, Supervisor, TICK, describe_exit};
use crate::spec::PluginSpec;

const MAX_LINE_BYTES: usize = 16 << 20;
const SHOWN_CHARS: usize = 200;

/// How long a plugin has to save its state once its input has closed.
const GRACE: Duration = Duration::from_secs(5);

pub struct Plugin<'a> {
    process: Supervised<'a>,
    input: Option<Sender<String>>,
    output: Receiver<Vec<u8>>,
    timeout: Duration,
    lines: usize,
    dismissed: Option<Instant>,
}

impl<'a> Plugin<'a> {
    pub fn start(spec: &PluginSpec, supervisor: &'a Supervisor) -> io::Result<Self> {
        let ((its_input, mut ours), (theirs, its_output)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new("sh");
        (command.args(["-c", &spec.run]).current_dir(&spec.folder))
            .env("PYTHONUNBUFFERED", "1")
            .stdin(its_input)
            .stdout(its_output)
            .stderr(Stdio::inherit());
        let process = supervisor.spawn(&mut command, None)?;
        let ((input, unwritten), (read, output)) = (mpsc::channel(), mpsc::sync_channel(1));
        thread::spawn(move || {
            unwritten
                .iter()
                .try_for_each(|line: String| ours.write_all(line.as_bytes()))
        });
        thread::spawn(move || read_lines(theirs, &read));
        Ok(Plugin {
            process,
            input: Some(input),
            output,
            timeout: spec.timeout,
            lines: 0,
            dismissed: None,
        })
    }

    /// Sends a message, and has `understand` read the answer. `None` when cancelled.
    pub fn ask<T>(
        &mut self,
        message: &Json,
        cancel: &Cancel,
        understand: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        // A plugin that has stopped reading may still have answers to give.
        let _ = self
            .input
            .as_ref()
            .map(|input| input.send(format!("{message}\n")));
        let asked = Instant::now();
        while !cancel.is_set() {
            if asked.elapsed() > self.timeout {
                return Err(Fault::Stalled(self.timeout));
            }
            let bytes = match self.output.recv_timeout(TICK) {
                Ok(bytes) => bytes,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Err(Fault::Died(self.ending())),
            };
            self.lines += 1;
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim_start_matches('\u{feff}').trim();
            let answer = match bytes.len() {
                MAX_LINE_BYTES => Err("an answer is limited to 16 MiB".to_owned()),
                _ if line.is_empty() => continue,
                _ => understand(line),
            };
            return answer.map(Some).map_err(|cause| Fault::Nonsense {
                number: self.lines,
                line: (line.chars().take(SHOWN_CHARS))
                    .filter(|c| !c.is_control())
                    .collect(),
                cause: cause.replace(char::is_control, " "),
            });
        }
        // A time budget that is shorter than the timeout must not hide that the plugin is mute.
        let waited = Duration::from_secs(asked.elapsed().as_secs());
        match self.lines == 0 && cancel.signal().is_none() && !waited.is_zero() {
            true => Err(Fault::Stalled(waited)),
            false => Ok(None),
        }
    }

    /// Closes the plugin's input, and gives it a moment to end by itself. After a `cancel`, a
    /// second call waits out the rest of that moment.
    pub fn dismiss(&mut self, cancel: &Cancel) {
        self.input = None;
        let dismissed = *self.dismissed.get_or_insert_with(Instant::now);
        while dismissed.elapsed() < GRACE {
            if cancel.is_set() {
                return;
            } else if self.output.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected) {
                break;
            }
        }
        self.process.kill_group();
    }

    fn ending(&mut self) -> String {
        // Its output closes a moment before its own exit status is there to be read.
        thread::sleep(TICK);
        (self.process.end()).map_or_else(|error| error.to_string(), describe_exit)
    }
}

fn read_lines(pipe: impl Read, lines: &SyncSender<Vec<u8>>) {
    let mut reader = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let read = (&mut reader)
            .take(MAX_LINE_BYTES as u64)
            .read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || lines.send(line).is_err() {
            return;
        }
    }
}

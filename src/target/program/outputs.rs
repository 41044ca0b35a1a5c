//! What a run wrote, and whether it is what the baseline wrote.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::commands::Job;
use super::compare::difference;
use super::shell::{Shell, Step};
use super::taken::Taken;
use crate::process::{Capture, Limit};
use crate::spec::{Builtin, Check};
use crate::store::Status;
use crate::target::{Fault, Sample};
use crate::value::Name;

/// The time stamp of an output file that the coming run has yet to write.
const STALE: SystemTime = SystemTime::UNIX_EPOCH;

/// A check command gets this long at least, since it can be slower than the program.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Outputs {
    /// Each under the name that messages call it by.
    compared: Vec<(String, Capture)>,
    /// Stdout as it was, for a check command.
    stdout: Vec<u8>,
}

/// Keeps a run that writes nothing from passing with an earlier run's file. Only in the build's
/// own folder is the file removed: elsewhere it could be the user's only copy, and is backdated
/// for as long as this lives.
pub struct Stale(Option<(PathBuf, SystemTime)>);

impl Stale {
    pub fn mark(path: PathBuf, dir: &Path) -> io::Result<Self> {
        match path.metadata().ok().filter(fs::Metadata::is_file) {
            None => Ok(Stale(None)),
            Some(_) if path.starts_with(dir) => fs::remove_file(path).map(|()| Stale(None)),
            Some(file) => {
                File::open(&path)?.set_modified(STALE).map_err(|error| {
                    let cause = format!(
                        "{} is left from an earlier run and is not yours; remove it",
                        path.display()
                    );
                    io::Error::new(error.kind(), cause)
                })?;
                Ok(Stale(Some((path, file.modified()?))))
            }
        }
    }
}

impl Drop for Stale {
    fn drop(&mut self) {
        let is_unwritten = |(path, _): &(PathBuf, _)| {
            path.metadata().and_then(|file| file.modified()).ok() == Some(STALE)
        };
        if let Some((path, written)) = self.0.take().filter(is_unwritten) {
            let _ = File::open(path).and_then(|file| file.set_modified(written));
        }
    }
}

pub fn read_written(path: &Path, name: &str, status: Status) -> Result<Capture, Fault> {
    if !path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.modified().ok() != Some(STALE))
    {
        return Err(Fault::failed(
            status,
            format!("the run did not write {name}"),
        ));
    }
    let mut capture = Capture::default();
    io::copy(&mut File::open(path)?, &mut capture)?;
    Ok(capture)
}

impl Outputs {
    pub fn collect(
        check: &Check,
        mut taken: Taken,
        stdout: Capture,
        job: &Job,
    ) -> Result<Self, Fault> {
        let mut rest = |file, whole: Capture| Capture {
            bytes: taken.of(file).rest(whole.bytes, &check.ignore),
            ..whole
        };
        let whole = check.command.as_ref().map(|_| stdout.bytes.clone());
        let mut compared = Vec::from_iter(
            check
                .stdout
                .then(|| ("stdout".to_owned(), rest(None, stdout))),
        );
        for file in &check.files {
            let path = job.path(file)?;
            let whole = read_written(&path, &file.text, Status::WrongOutput)?;
            compared.push((file.text.clone(), rest(Some(path), whole)));
        }
        Ok(Outputs {
            compared,
            stdout: whole.unwrap_or_default(),
        })
    }

    /// Takes the name of the build's own folder out, as a program may print where it is.
    pub fn leave_out(&mut self, name: &[u8]) {
        for (_, capture) in &mut self.compared {
            let places: Vec<usize> = memchr::memmem::find_iter(&capture.bytes, name).collect();
            places
                .into_iter()
                .for_each(|at| capture.bytes[at..at + name.len()].fill(b'_'));
        }
    }

    /// Says what was checked.
    pub fn check(
        &self,
        reference: &Outputs,
        check: &Check,
        shell: &Shell,
        job: &Job,
        limit: Limit,
    ) -> Result<Name, Fault> {
        let mut checked = Vec::new();
        for ((name, found), (_, expected)) in self.compared.iter().zip(&reference.compared) {
            if let Some(difference) = difference(found, expected, check.tolerance) {
                return Err(Fault::failed(
                    Status::WrongOutput,
                    format!("{name} {difference}"),
                ));
            }
            // That nothing equals nothing says nothing of the answer.
            checked.extend((!expected.bytes.trim_ascii().is_empty()).then_some(name.as_str()));
        }
        if let Some(command) = &check.command {
            fs::write(job.file(Builtin::Stdout), &self.stdout)?;
            fs::write(job.file(Builtin::BaselineStdout), &reference.stdout)?;
            let limit = Limit {
                timeout: limit.timeout.max(CHECK_TIMEOUT),
                ..limit
            };
            shell.run(Step::Check, &job.command(command)?, job, limit)?;
            checked.push("command");
        }
        Ok(Sample::check_of(&checked))
    }
}

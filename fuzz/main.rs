//! Damages sample files and gives them to every reader, in this process. No command is ever run.
//!
//! `cargo test` makes a short seeded pass. `scripts/fuzz.sh` goes on for minutes, and keeps
//! building on the inputs that reach new code.

mod coverage;
mod mutate;
mod readers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, panic, thread};

use fastrand::Rng;
use parking_lot::Mutex;

use coverage::Coverage;
use readers::{READERS, Reader};

const SLOW: Duration = Duration::from_secs(3);
const HUNG: Duration = Duration::from_secs(60);

/// Where the last panic was.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// One file of a reader's samples, and what stands in its place.
#[derive(Clone)]
struct Case {
    file: PathBuf,
    bytes: Vec<u8>,
}

impl Case {
    /// Some file systems wait for the disk when a file is overwritten, but not for a new one.
    fn write(&self) {
        let _ = fs::remove_file(&self.file);
        fs::write(&self.file, &self.bytes).unwrap();
    }
}

struct Fuzzer<'a> {
    reader: &'a Reader,
    /// A copy of the samples. After an abort, it holds the input that caused it.
    folder: PathBuf,
    samples: Vec<Case>,
    /// What is built on: cases that were refused, and cases that were accepted.
    corpus: [Vec<Case>; 2],
    rng: Rng,
}

impl<'a> Fuzzer<'a> {
    fn new(reader: &'a Reader, scratch: &Path, seed: u64) -> Self {
        let (root, folder) = (reader.samples(), scratch.join(reader.name));
        let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
        let files = files.flatten().filter(|entry| entry.file_type().is_file());
        let samples = Vec::from_iter(files.map(|entry| Case {
            file: folder.join(entry.path().strip_prefix(&root).unwrap()),
            bytes: fs::read(entry.path()).unwrap(),
        }));
        for sample in &samples {
            fs::create_dir_all(sample.file.parent().unwrap()).unwrap();
            sample.write();
        }
        for Case { file, .. } in &samples {
            assert!((reader.read)(&folder, file), "{file:?} is refused");
        }
        Fuzzer {
            reader,
            folder,
            corpus: [samples.clone(), samples.clone()],
            samples,
            rng: Rng::with_seed(seed),
        }
    }

    fn next_case(&mut self) -> Case {
        let corpus = &self.corpus[usize::from(self.rng.u8(..8) > 0)];
        let mut case = self.rng.choice(corpus).unwrap().clone();
        for _ in 0..self.rng.choice([1, 1, 1, 2, 3]).unwrap() {
            let donor = &self.rng.choice(corpus).unwrap().bytes;
            mutate::once(&mut case.bytes, donor, &mut self.rng);
        }
        case
    }

    /// Whether the reader accepts it; `None` when it panics.
    fn read(&self, case: &Case) -> Option<bool> {
        let (read, folder) = (self.reader.read, &self.folder);
        case.write();
        let outcome = panic::catch_unwind(|| read(folder, &case.file));
        let sample = self.samples.iter().find(|sample| sample.file == case.file);
        sample.unwrap().write();
        outcome.ok()
    }

    /// Saves an input for each place that panics, and the first that is slow. Gives their number.
    fn go_on(&mut self, time: Duration, mut on_input: impl FnMut()) -> usize {
        let (start, mut coverage) = (Instant::now(), Coverage::default());
        let (mut inputs, mut accepted, mut findings) = (0, 0, BTreeSet::new());
        while start.elapsed() < time {
            let (case, began) = (self.next_case(), Instant::now());
            on_input();
            let outcome = self.read(&case);
            let (took, is_new) = (began.elapsed(), coverage.has_grown());
            inputs += 1;
            accepted += usize::from(outcome == Some(true));
            let finding = match outcome {
                None => Some(PANIC.lock().clone()),
                Some(_) => (took > SLOW).then(|| format!("over {SLOW:?}")),
            };
            match finding {
                Some(finding) if findings.insert(finding.clone()) => {
                    let name = case.file.file_name().unwrap().display();
                    let path = format!("{}-{}-{name}", self.folder.display(), findings.len());
                    fs::write(&path, &case.bytes).unwrap();
                    println!("{path}: {finding}");
                }
                // A slow or large case would make all its offspring slow.
                None if is_new && took < SLOW / 30 && case.bytes.len() < 8 << 10 => {
                    self.corpus[usize::from(outcome == Some(true))].push(case)
                }
                _ => {}
            }
        }
        let (name, edges, found) = (self.reader.name, coverage.edges(), findings.len());
        println!("{name}: {inputs} inputs, {accepted} accepted, {edges} edges, {found} findings");
        found
    }
}

/// Takes the seconds for each reader, and then the names of some; else it tries all.
fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    let seconds = arguments.first().map_or(120, |text| text.parse().unwrap());
    let names = arguments.get(1..).unwrap_or_default();
    let seed = env::var("SEED").map_or_else(|_| fastrand::u64(..), |text| text.parse().unwrap());
    let scratch = tempfile::tempdir().unwrap().keep();
    println!("SEED={seed}, in {}", scratch.display());

    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let place = info.location().unwrap().to_string();
        if std::mem::replace(&mut *PANIC.lock(), place.clone()) != place {
            report(info);
        }
    }));
    let (pulse, pulses) = mpsc::channel();
    thread::spawn(move || {
        while pulses.recv_timeout(HUNG) != Err(RecvTimeoutError::Timeout) {}
        println!("no answer in {HUNG:?}");
        std::process::abort();
    });
    let chosen = (READERS.iter()).filter(|r| names.is_empty() || names.contains(&r.name.into()));
    let findings = chosen.map(|reader| {
        let mut fuzzer = Fuzzer::new(reader, &scratch, seed);
        fuzzer.go_on(Duration::from_secs(seconds), || pulse.send(()).unwrap())
    });
    ExitCode::from(u8::from(findings.sum::<usize>() > 0))
}

#[test]
fn damaged_files_are_read_or_refused_without_a_panic() {
    let scratch = tempfile::tempdir().unwrap();
    for reader in &READERS {
        let mut fuzzer = Fuzzer::new(reader, scratch.path(), 1);
        let mut outcomes = BTreeSet::new();
        for _ in 0..reader.quick_inputs {
            let case = fuzzer.next_case();
            let (file, text) = (&case.file, String::from_utf8_lossy(&case.bytes));
            outcomes.insert(
                fuzzer
                    .read(&case)
                    .unwrap_or_else(|| panic!("{file:?}:\n{text}")),
            );
        }
        assert_eq!(
            outcomes.len(),
            2,
            "{} always gave {outcomes:?}",
            reader.name
        );
    }
}

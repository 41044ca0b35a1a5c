//! One workload's buffers on the device: put back before a run, and checked after it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::checker::Checker;
use super::expectation::Expectation;
use crate::spec::{Element, Tolerance};
use crate::store::Status;
use crate::target::Failure;
use crate::target::kernel::driver::{Bound, Driver};
use crate::target::kernel::protocol::{Buffer, Content, Dataset, Passed, Trouble};

/// A written buffer is followed by this much of a pattern, which a kernel must leave alone.
const GUARD_BYTES: usize = 4096;

/// A buffer that is only read may be in constant memory, which is small.
const READ_GUARD_BYTES: usize = 64;
const CONSTANT_BYTES: usize = 64 << 10;

/// Each buffer's first content, guard included.
pub type Staged = Vec<Vec<u8>>;

pub struct Resident<D: Driver> {
    buffers: Vec<Held<D>>,
    pub bytes: u64,
    /// Whether a kernel that does nothing passes every check.
    pub passes_unchanged: bool,
}

struct Held<D: Driver> {
    buffer: Buffer,
    live: D::Memory,
    pristine: D::Memory,
    expected: Option<Expectation<D>>,
}

/// Whole words, so that buffers can be compared a word at a time.
fn guarded_bytes(buffer: &Buffer) -> usize {
    let guard = match buffer.bytes() {
        _ if buffer.is_written() => GUARD_BYTES,
        bytes if (CONSTANT_BYTES - READ_GUARD_BYTES..=CONSTANT_BYTES).contains(&bytes) => 0,
        _ => READ_GUARD_BYTES,
    };
    (buffer.bytes() + guard).next_multiple_of(4)
}

/// Unlike the pattern of any other buffer, so that copying past both ends is caught too.
fn guard(buffer: &Buffer) -> Vec<u8> {
    let mut pattern = vec![0; guarded_bytes(buffer) - buffer.bytes()];
    // Small positive numbers in every type: a harmless read past the end stays harmless.
    let mut rng = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(buffer.name.as_bytes()));
    pattern.fill_with(|| rng.u8(0x38..0x40));
    pattern
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Trouble {
    move |error| Trouble::Unavailable(format!("cannot read {}: {error}", path.display()))
}

fn materialise(buffer: &Buffer, content: &Content) -> Result<Vec<u8>, Trouble> {
    let mut bytes = vec![0; guarded_bytes(buffer)];
    let (data, tail) = bytes.split_at_mut(buffer.bytes());
    match content {
        Content::Repeated(element) if element.iter().all(|byte| *byte == 0) => {}
        Content::Repeated(element) => data
            .chunks_mut(element.len())
            .for_each(|place| place.copy_from_slice(element)),
        Content::Random { seed } => buffer.element.fill_random(data, *seed),
        Content::File { path, offset } => File::open(path)
            .and_then(|file| file.read_exact_at(data, *offset))
            .map_err(unreadable(path))?,
    }
    tail.copy_from_slice(&guard(buffer));
    Ok(bytes)
}

pub fn stage(dataset: &Dataset) -> Result<Staged, Trouble> {
    dataset
        .buffers
        .iter()
        .map(|buffer| materialise(buffer, &buffer.content))
        .collect()
}

fn upload<D: Driver>(driver: &D, bytes: &[u8]) -> Result<D::Memory, Trouble> {
    let memory = driver.allocate(bytes.len())?;
    driver.write(&memory, bytes).map(|()| memory)
}

fn duplicate<D: Driver>(driver: &D, from: &D::Memory, bytes: usize) -> Result<D::Memory, Trouble> {
    let memory = driver.allocate(bytes)?;
    driver.copy(from, &memory, bytes).map(|()| memory)
}

impl<D: Driver> Resident<D> {
    pub fn upload(driver: &D, dataset: &Dataset, staged: Staged) -> Result<Self, Trouble> {
        let hold = |(buffer, bytes): (&Buffer, Vec<u8>)| {
            let pristine = upload(driver, &bytes)?;
            Ok(Held {
                buffer: buffer.clone(),
                live: duplicate(driver, &pristine, bytes.len())?,
                pristine,
                expected: None,
            })
        };
        let buffers = dataset
            .buffers
            .iter()
            .zip(staged)
            .map(hold)
            .collect::<Result<_, Trouble>>()?;
        Ok(Resident {
            buffers,
            bytes: dataset.device_bytes(),
            passes_unchanged: false,
        })
    }

    /// Takes the expected contents from the spec, or else from what the reference has just written.
    pub fn expect(&mut self, driver: &D, checker: &Checker<D>) -> Result<(), Trouble> {
        let mut are_as_filled = Vec::new();
        for held in (self.buffers.iter_mut()).filter(|held| held.buffer.is_checked()) {
            let content = match &held.buffer.expected {
                Some(content) => upload(driver, &materialise(&held.buffer, content)?)?,
                None => duplicate(driver, &held.live, held.buffer.bytes())?,
            };
            let expected = Expectation::new(driver, &held.buffer, (content, &held.pristine))?;
            let breach = expected.breach(driver, checker, &held.buffer, &held.pristine)?;
            are_as_filled.push(breach.is_none());
            held.expected = Some(expected);
        }
        self.passes_unchanged = !are_as_filled.is_empty() && !are_as_filled.contains(&false);
        Ok(())
    }

    pub fn bind<'a>(&'a self, arguments: &'a [(String, Passed)]) -> Vec<Bound<'a, D::Memory>> {
        let bind = |(_, passed): &'a (String, Passed)| match passed {
            Passed::Scalar(bytes, _) => Bound::Scalar(bytes),
            Passed::LocalBytes(bytes) => Bound::LocalBytes(*bytes),
            Passed::Buffer(at) => {
                Bound::Buffer(&self.buffers[*at].live, Some(&self.buffers[*at].buffer))
            }
        };
        arguments.iter().map(bind).collect()
    }

    pub fn restore(&self, driver: &D) -> Result<(), Trouble> {
        let mut written = self.buffers.iter().filter(|held| held.buffer.is_written());
        written.try_for_each(|held| driver.copy(&held.pristine, &held.live, held.buffer.bytes()))
    }

    pub fn check_guards(&self, driver: &D) -> Result<(), Trouble> {
        for Held { buffer, live, .. } in &self.buffers {
            let pattern = guard(buffer);
            let mut found = pattern.clone();
            if !found.is_empty() {
                driver.read(live, buffer.bytes(), &mut found)?;
            }
            if let Some(offset) = found
                .iter()
                .zip(&pattern)
                .position(|(found, pattern)| found != pattern)
            {
                let (name, length, index) = (
                    &buffer.name,
                    buffer.length,
                    buffer.length + offset / buffer.element.bytes(),
                );
                let message = format!(
                    "the kernel wrote {name}[{index}], past the end of its {length} elements"
                );
                return Err(Trouble::Spoilt(Failure::new(Status::WrongOutput, message)));
            }
        }
        Ok(())
    }

    pub fn verify(&self, driver: &D, checker: &Checker<D>) -> Result<(), Trouble> {
        self.check_guards(driver)?;
        for held in &self.buffers {
            let breach = match &held.expected {
                Some(expected) => expected.breach(driver, checker, &held.buffer, &held.live)?,
                None if held.buffer.is_written() => None,
                None => held.stray_write(driver, checker)?,
            };
            if let Some(message) = breach {
                return Err(Trouble::failed(Status::WrongOutput, message));
            }
        }
        Ok(())
    }
}

impl<D: Driver> Held<D> {
    fn stray_write(&self, driver: &D, checker: &Checker<D>) -> Result<Option<String>, Trouble> {
        let (buffer, pair) = (&self.buffer, [&self.live, &self.pristine]);
        let words = buffer.bytes().div_ceil(4);
        let word = checker.first_difference(driver, pair, Element::U32, words, Tolerance::EXACT)?;
        Ok(word.map(|word| {
            let (name, index) = (&buffer.name, 4 * word / buffer.element.bytes());
            format!("the kernel wrote near {name}[{index}], although its `access` is \"read\"")
        }))
    }
}

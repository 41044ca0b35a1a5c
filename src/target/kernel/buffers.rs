//! Works out each workload's buffers from the spec: their types, lengths and contents.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::npy;
use super::protocol::{Buffer, Content};
use crate::source_files::has_extension;
use crate::space::expr::Expr;
use crate::spec::{self, Argument, Element, Experiment, Fill, KernelSpec, Mistake, Passing};
use crate::target::TargetError;
use crate::value::Value;

/// The comparison on the device counts elements, and words, in 32 bits.
const MAX_LENGTH: usize = (1 << 31) - 4096;

/// A formula is worked out for this many elements at a time, on every core.
const STRETCH: usize = 1 << 16;

/// Formulas are worked out into files under `scratch`.
pub fn of_workload(
    experiment: &Experiment,
    spec: &KernelSpec,
    workload: usize,
    scratch: &Path,
) -> Result<Vec<Buffer>, TargetError> {
    let values = experiment.values(&experiment.baseline(workload));
    let buffers = spec
        .arguments
        .iter()
        .filter_map(|argument| match &argument.passing {
            Passing::Buffer(buffer) => Some((argument, buffer)),
            _ => None,
        });
    let describe = |(argument, buffer): (&Argument, &spec::Buffer)| {
        let shape = Shape {
            folder: &experiment.folder,
            scratch,
            values: &values,
            name: &argument.name,
            element: argument.element,
            length: None,
        };
        shape.buffer(buffer).map_err(|cause| {
            experiment
                .source
                .error(Mistake::new(
                    argument.span.clone(),
                    format!("the argument `{}`: {cause}", argument.name),
                ))
                .into()
        })
    };
    buffers.map(describe).collect()
}

/// One buffer, as far as it is known. A file can tell its type and its length.
struct Shape<'a> {
    folder: &'a Path,
    scratch: &'a Path,
    values: &'a [Value],
    name: &'a str,
    element: Option<Element>,
    length: Option<usize>,
}

impl Shape<'_> {
    fn buffer(mut self, buffer: &spec::Buffer) -> Result<Buffer, String> {
        self.length = buffer
            .length
            .as_ref()
            .map(|length| length.eval_size(self.values))
            .transpose()
            .map_err(|error| error.to_string())?;
        let content = self.content(&buffer.fill)?;
        let expected = buffer
            .expected
            .as_ref()
            .map(|expected| self.content(expected))
            .transpose()?;
        let (element, length) = self.known()?;
        let spec::Buffer {
            access,
            memory,
            comparison,
            tolerance,
            ..
        } = *buffer;
        Ok(Buffer {
            name: self.name.to_owned(),
            element,
            length,
            content,
            access,
            memory,
            comparison,
            tolerance,
            expected,
        })
    }

    fn known(&self) -> Result<(Element, usize), String> {
        match self.element.zip(self.length) {
            Some((element, length @ 1..=MAX_LENGTH)) => Ok((element, length)),
            Some((_, length)) => Err(format!(
                "a buffer holds from 1 to {MAX_LENGTH} elements, not {length}"
            )),
            None => Err("it needs a `type`".to_owned()),
        }
    }

    fn content(&mut self, fill: &Fill) -> Result<Content, String> {
        match fill {
            Fill::Random { seed } => Ok(Content::Random {
                seed: seed.unwrap_or_else(|| xxh3_64(self.name.as_bytes())),
            }),
            Fill::File(path) => {
                let name = path
                    .plain(self.values, |_| Vec::new())
                    .map_err(|error| error.to_string())?;
                self.file(&self.folder.join(&name))
                    .map_err(|cause| format!("{name}: {cause}"))
            }
            Fill::Formula(formula) => self.formula(formula),
        }
    }

    fn formula(&self, formula: &Expr) -> Result<Content, String> {
        let ((element, length), index_slot) = (self.known()?, self.values.len());
        let bytes_of = |indices: std::ops::Range<usize>| {
            let (mut values, mut bytes) = ([self.values, &[Value::Int(0)]].concat(), Vec::new());
            for index in indices {
                values[index_slot] = Value::Int(index as i64);
                let value = formula
                    .eval(&values)
                    .map_err(|error| format!("element {index}: {error}"))?;
                element
                    .encode(value, &mut bytes)
                    .ok_or_else(|| format!("{value} does not fit the type {}", element.name()))?;
            }
            Ok::<_, String>(bytes)
        };
        if !formula.slots().contains(&index_slot) {
            return bytes_of(0..1).map(Content::Repeated);
        }
        let unwritten =
            |error: std::io::Error| format!("cannot write to {}: {error}", self.scratch.display());
        let (file, path) = tempfile::NamedTempFile::new_in(self.scratch)
            .and_then(|file| Ok(file.keep()?))
            .map_err(unwritten)?;
        let write = |first: usize| {
            let bytes = bytes_of(first..length.min(first + STRETCH))?;
            (file.write_all_at(&bytes, (first * element.bytes()) as u64)).map_err(unwritten)
        };
        let firsts = (0..length).into_par_iter().step_by(STRETCH);
        match firsts.find_map_first(|first| write(first).err()) {
            Some(error) => Err(error),
            None => Ok(Content::File { path, offset: 0 }),
        }
    }

    /// Reads a `.npy` file's header, and gives the length that it announces.
    fn npy(&mut self, file: &mut File) -> Result<u64, Box<dyn std::error::Error>> {
        let header = npy::Header::read(file)?;
        let descr = &header.descr;
        let (code, parts) = match descr.strip_prefix(['<', '|', '=']) {
            Some("b1") => ("u1", 1),
            Some("c8") => ("f4", 2),
            Some("c16") => ("f8", 2),
            code => (code.unwrap_or_default(), 1),
        };
        let element = (Element::ALL.into_iter())
            .find(|element| code == format!("{}{}", element.kind(), element.bytes()))
            .ok_or(format!(
                "the type {descr} is not one of little-endian numbers"
            ))?;
        if let Some(stated) = self.element.replace(element).filter(|it| *it != element) {
            let (held, stated) = (element.name(), stated.name());
            return Err(format!("it holds {held}, and the argument's type is {stated}").into());
        }
        if header.is_transposed {
            return Err("it is in Fortran order; save numpy.ascontiguousarray of the array, or of its transpose".into());
        }
        Ok(header.length.saturating_mul(parts))
    }

    fn file(&mut self, path: &Path) -> Result<Content, Box<dyn std::error::Error>> {
        if !path.metadata()?.is_file() {
            return Err("it is no plain file".into());
        }
        let (mut file, mut start) = (File::open(path)?, [0; npy::MARK.len()]);
        let is_npy = has_extension(path, &["npy"])
            || (file.read_exact_at(&mut start, 0).is_ok() && start == *npy::MARK);
        let announced = is_npy.then(|| self.npy(&mut file)).transpose()?;
        // As bytes, text may be the very input. As anything wider it is noise.
        let is_of_bytes = self.element.is_some_and(|element| element.bytes() == 1);
        if !is_npy && !is_of_bytes && has_extension(path, &["csv", "tsv", "txt", "json", "npz"]) {
            return Err("text and archives are not read; save the array with numpy.save".into());
        }
        let element = self.element.ok_or("a raw file needs a `type`")?;
        let offset = file.stream_position()?;
        let bytes = file.metadata()?.len().saturating_sub(offset);
        let length = bytes / element.bytes() as u64;
        if bytes % element.bytes() as u64 != 0
            || announced.is_some_and(|announced| announced != length)
        {
            return Err(format!(
                "its {bytes} bytes of data are not a whole array of {}",
                element.name()
            )
            .into());
        }
        match self.length.replace(length as usize) {
            Some(wanted) if wanted as u64 != length => Err(format!(
                "it holds {length} elements, and the argument's length is {wanted}"
            )
            .into()),
            _ => Ok(Content::File {
                path: path.to_owned(),
                offset,
            }),
        }
    }
}

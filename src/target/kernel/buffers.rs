//! Works out each workload's buffers from the spec: their types, lengths and contents.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::protocol::{Buffer, Content};
use crate::space::expr::EvalError;
use crate::spec::{self, Argument, Element, Experiment, Fill, KernelSpec, Mistake, Passing};
use crate::target::TargetError;
use crate::value::Value;

/// The comparison on the device counts elements, and words, in 32 bits.
const MAX_LENGTH: usize = (1 << 31) - 4096;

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
            checked,
            ..
        } = *buffer;
        Ok(Buffer {
            name: self.name.to_owned(),
            element,
            length,
            content,
            access,
            memory,
            checked,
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
        let formula = match fill {
            Fill::Random { seed } => {
                return Ok(Content::Random {
                    seed: seed.unwrap_or_else(|| xxh3_64(self.name.as_bytes())),
                });
            }
            Fill::File(path) => {
                let name = path
                    .plain(self.values, |_| Vec::new())
                    .map_err(|error| error.to_string())?;
                return self
                    .file(&self.folder.join(&name))
                    .map_err(|cause| format!("{name}: {cause}"));
            }
            Fill::Formula(formula) => formula,
        };
        let (element, length) = self.known()?;
        let (mut values, mut bytes) = ([self.values, &[Value::Int(0)]].concat(), Vec::new());
        let mut element_at = |index: usize, bytes: &mut Vec<u8>| {
            values[self.values.len()] = Value::Int(index as i64);
            let value = formula
                .eval(&values)
                .map_err(|error: EvalError| format!("element {index}: {error}"))?;
            bytes.clear();
            element
                .encode(value, bytes)
                .ok_or_else(|| format!("{value} does not fit the type {}", element.name()))
        };
        if !formula.slots().contains(&self.values.len()) {
            return element_at(0, &mut bytes).map(|()| Content::Repeated(bytes));
        }
        let unwritten =
            |error: std::io::Error| format!("cannot write to {}: {error}", self.scratch.display());
        let (file, path) = tempfile::NamedTempFile::new_in(self.scratch)
            .and_then(|file| Ok(file.keep()?))
            .map_err(unwritten)?;
        let mut file = BufWriter::new(file);
        for index in 0..length {
            element_at(index, &mut bytes)?;
            file.write_all(&bytes).map_err(unwritten)?;
        }
        file.flush().map_err(unwritten)?;
        Ok(Content::File { path, offset: 0 })
    }

    fn file(&mut self, path: &Path) -> Result<Content, Box<dyn std::error::Error>> {
        let mut file = File::open(path)?;
        let mut announced = None;
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
        {
            let header = npyz::NpyHeader::from_reader(&mut file)?;
            let descr = header.dtype().descr().replace('\'', "");
            let is_described = |element: &Element| {
                descr.strip_prefix(['<', '|', '='])
                    == Some(&format!("{}{}", element.kind(), element.bytes()))
            };
            let element = Element::ALL.into_iter().find(is_described).ok_or(format!(
                "the type {descr} is not one of little-endian numbers"
            ))?;
            if let Some(stated) = self
                .element
                .replace(element)
                .filter(|stated| *stated != element)
            {
                return Err(format!(
                    "it holds {}, and the argument's type is {}",
                    element.name(),
                    stated.name()
                )
                .into());
            }
            if header.order() == npyz::Order::Fortran
                && header.shape().iter().filter(|extent| **extent > 1).count() > 1
            {
                return Err("it is in Fortran order; save numpy.ascontiguousarray of the array, or of its transpose".into());
            }
            announced = Some(header.len());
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

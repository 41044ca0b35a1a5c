//! Turns a trial into the plain data that a worker needs to build and launch it.

use std::fs;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::protocol::{Call, Geometry, Passed, Program};
use crate::source_files::{hash_file, with_headers};
use crate::spec::{Api, Experiment, KernelSpec, Launch, Mistake, Passing, Trial};
use crate::store::Status;
use crate::target::{Fault, TargetError};

/// Lets CUDA compile OpenCL C.
pub const PORTABLE_HEADER: &str = include_str!("tunewright.h");

/// A kernel whose sources have been joined into one file.
pub struct Caller<'a> {
    experiment: &'a Experiment,
    spec: &'a KernelSpec,
    launch: &'a Launch,
    source: PathBuf,
    include: Vec<PathBuf>,
}

impl<'a> Caller<'a> {
    pub fn new(
        experiment: &'a Experiment,
        spec: &'a KernelSpec,
        launch: &'a Launch,
        source: PathBuf,
    ) -> Result<Self, TargetError> {
        let mut include = spec.include_folders(&experiment.folder);
        let paths = launch
            .sources
            .iter()
            .map(|path| experiment.folder.join(path));
        // NVIDIA's build cache goes by the text alone, and would miss a changed header.
        let headers: Vec<String> = with_headers(paths, &include)
            .iter()
            .flat_map(|path| hash_file(path))
            .collect();
        let mut text = format!(
            "#define TUNEWRIGHT_SOURCES {}\n",
            xxh3_64(headers.concat().as_bytes())
        );
        if spec.api == Api::Cuda
            && launch
                .sources
                .iter()
                .any(|path| Api::of(path) == Some(Api::OpenCl))
        {
            text += PORTABLE_HEADER;
        }
        for path in &launch.sources {
            let bytes = fs::read(experiment.folder.join(path)).map_err(|error| {
                let mistake = Mistake::new(
                    launch.span.clone(),
                    format!("cannot read {}: {error}", path.display()),
                );
                experiment
                    .source
                    .error(mistake.help("paths start in the spec's folder"))
            })?;
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
            text += &format!(
                "#line 1 \"{name}\"\n{}\n",
                encoding_rs::UTF_8.decode(&bytes).0.replace('\0', " ")
            );
        }
        fs::write(&source, text)?;
        let bundled = source.parent().unwrap_or(Path::new("."));
        fs::write(bundled.join("tunewright.h"), PORTABLE_HEADER)?;
        // The folder's name is new in each run, and in the options it would defeat build caches.
        if fs::read_to_string(&source)?.contains("tunewright.h") {
            include.push(bundled.to_owned());
        }
        Ok(Caller {
            experiment,
            spec,
            launch,
            source,
            include,
        })
    }

    pub fn call(&self, trial: &Trial) -> Result<Call, Fault> {
        let (launch, values) = (self.launch, self.experiment.values(trial));
        let plain = |template: &crate::spec::Template| template.plain(&values, |_| Vec::new());
        let options: Vec<String> = self
            .spec
            .options
            .iter()
            .map(plain)
            .collect::<Result<_, _>>()?;
        let program = Program {
            preamble: self
                .experiment
                .params(trial)
                .iter()
                .map(|(name, value)| {
                    format!(
                        "#define {name} {}\n",
                        value.to_string().replace(['\n', '\r'], " ")
                    )
                })
                .collect(),
            source: self.source.clone(),
            name: plain(&launch.name)?,
            options: options
                .iter()
                .flat_map(|option| option.split_whitespace())
                .map(str::to_owned)
                .collect(),
            include: self.include.clone(),
        };
        let geometry = Geometry {
            dimensions: launch.extent.len().max(launch.local.len()),
            global: launch.global_size(&values)?,
            local: launch.local_size(&values)?,
            shared_bytes: launch
                .shared_memory
                .as_ref()
                .map_or(Ok(0), |bytes| bytes.eval_size(&values))?,
        };

        let (mut arguments, mut buffers) = (Vec::new(), 0..);
        for argument in &self.spec.arguments {
            arguments.push(match (&argument.passing, argument.element) {
                (Passing::Scalar(value), Some(element)) => {
                    let (value, mut bytes) = (value.eval(&values)?, Vec::new());
                    let misfit = || {
                        Fault::failed(
                            Status::Invalid,
                            format!(
                                "the argument `{}` is {value}, which does not fit the type {}",
                                argument.name,
                                element.name()
                            ),
                        )
                    };
                    element.encode(value, &mut bytes).ok_or_else(misfit)?;
                    Passed::Scalar(bytes, element)
                }
                (Passing::Local(length), Some(element)) => {
                    Passed::LocalBytes(length.eval_size(&values)?.saturating_mul(element.bytes()))
                }
                _ => Passed::Buffer(buffers.next().unwrap_or_default()),
            });
        }
        Ok(Call {
            program,
            geometry,
            arguments,
        })
    }
}

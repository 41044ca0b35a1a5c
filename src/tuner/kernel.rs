//! An OpenCL or CUDA kernel as the subject. Its text and its slices reach the worker processes
//! as files.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use super::table::{self, Table, list, subject_methods, text};
use super::{Error, Outcome, ParamValue, Subject, Tuner};
use crate::process::Supervisor;
use crate::spec::{Api, Overrides};
use crate::target::kernel::can_start_workers;

/// An OpenCL or CUDA kernel to tune, as a spec's `[kernel]` describes it. Each parameter reaches
/// its source as a `#define`.
///
/// It is built and run in worker processes, so a kernel that crashes or hangs costs only its
/// configuration. They are copies of this program, whose `main` must start with
/// [`serve_if_worker`](crate::serve_if_worker).
///
/// Add the arguments in the order in which the kernel takes them. Slices are copied, and never
/// written to. Sizes are numbers, or Python's expressions in the parameters and the inputs.
///
/// ```no_run
/// # use tunewright::{Kernel, Tuner};
/// tunewright::serve_if_worker();
/// let x = vec![1.5_f32; 1 << 20];
///
/// let mut tuner = Tuner::new("scale");
/// let block = tuner.param("BLOCK", [64, 128, 256]);
/// let source = "__kernel void scale(float by, __global float *x) { x[get_global_id(0)] *= by; }";
/// let kernel = Kernel::opencl(source, "scale")
///     .global([x.len()])
///     .local(["BLOCK"])
///     .scalar("by", 2.0_f32)
///     .read_write("x", &x)
///     .expected("x", &vec![3.0_f32; x.len()]);
/// println!("use blocks of {}", tuner.tune(kernel)?.best.get(block));
/// # Ok::<(), tunewright::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Kernel {
    source: Source,
    keys: Table,
    arguments: Vec<Argument>,
    expected: Vec<(String, Data)>,
    reference: Option<Box<Kernel>>,
    api: Option<Api>,
    device: Option<String>,
}

/// The types of a kernel's arguments: `i8` to `i64`, `u8` to `u64`, `f32` and `f64`.
pub trait Element: ParamValue + Copy {
    #[doc(hidden)]
    const NAME: &str;

    #[doc(hidden)]
    fn bytes(values: &[Self]) -> Vec<u8>;
}

macro_rules! elements {
    ($($kind:ty),*) => {$(
        impl Element for $kind {
            const NAME: &str = stringify!($kind);

            fn bytes(values: &[Self]) -> Vec<u8> {
                values.iter().flat_map(|value| value.to_le_bytes()).collect()
            }
        }
    )*};
}

elements!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Text {
        text: String,
        extension: &'static str,
    },
}

#[derive(Clone)]
enum Argument {
    /// An inline table.
    Described(String),
    Slice {
        name: String,
        access: &'static str,
        content: Data,
    },
}

#[derive(Clone)]
struct Data {
    element: &'static str,
    length: usize,
    bytes: Vec<u8>,
}

impl Data {
    fn of<T: Element>(values: &[T]) -> Self {
        Data {
            element: T::NAME,
            length: values.len(),
            bytes: T::bytes(values),
        }
    }

    fn shape(&self) -> String {
        format!("[{}; {}]", self.element, self.length)
    }
}

fn sizes(sizes: impl IntoIterator<Item = impl Display>) -> String {
    list(sizes.into_iter().map(|size| text(&size.to_string())))
}

impl Kernel {
    /// The kernel of this name in OpenCL C text.
    pub fn opencl(source: &str, name: &str) -> Self {
        let (text, extension) = (source.to_owned(), "cl");
        Kernel::new(Source::Text { text, extension }, name)
    }

    /// The kernel of this name in CUDA C++ text.
    pub fn cuda(source: &str, name: &str) -> Self {
        let (text, extension) = (source.to_owned(), "cu");
        Kernel::new(Source::Text { text, extension }, name)
    }

    /// The kernel of this name in a file, whose extension tells the API. Headers are sought beside it.
    pub fn file(path: impl Into<PathBuf>, name: &str) -> Self {
        Kernel::new(Source::File(path.into()), name)
    }

    fn new(source: Source, name: &str) -> Self {
        let kernel = Kernel {
            source,
            keys: Table::default(),
            arguments: Vec::new(),
            expected: Vec::new(),
            reference: None,
            api: None,
            device: None,
        };
        kernel.with("name", text(name))
    }

    /// The threads in up to three dimensions. They are rounded up to whole work-groups.
    pub fn global(self, threads: impl IntoIterator<Item = impl Display>) -> Self {
        self.with("global", sizes(threads))
    }

    /// In place of [`Kernel::global`]: the work-groups in up to three dimensions.
    pub fn grid(self, groups: impl IntoIterator<Item = impl Display>) -> Self {
        self.with("grid", sizes(groups))
    }

    /// The work-group's sizes. Those past the device's limits are left out of the space.
    pub fn local(self, threads: impl IntoIterator<Item = impl Display>) -> Self {
        self.with("local", sizes(threads))
    }

    /// The bytes of local memory that the kernel declares, to leave out what cannot fit.
    pub fn local_memory(self, bytes: impl Display) -> Self {
        self.with("local_memory", text(&bytes.to_string()))
    }

    /// Adds a scalar argument.
    pub fn scalar<T: Element>(self, name: &str, value: T) -> Self {
        let (name, element, value) = (text(name), T::NAME, value.literal());
        self.argument(&format!(
            "name = {name}, type = \"{element}\", value = {value}"
        ))
    }

    /// Adds a buffer that the kernel only reads.
    pub fn read<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.slice(name, "read", content)
    }

    /// Adds a buffer that the kernel only writes, with its content before each run.
    pub fn write<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.slice(name, "write", content)
    }

    /// Adds a buffer that the kernel reads and writes. It is restored before each launch.
    pub fn read_write<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.slice(name, "read_write", content)
    }

    /// Adds any other argument, by its keys in a spec: local memory, partial sums, a random fill,
    /// or a scalar that depends on a parameter.
    ///
    /// ```
    /// let kernel = tunewright::Kernel::file("sum.cl", "sum")
    ///     .argument("name = 'tile', type = 'f32', length = 'BLOCK', memory = 'local'")
    ///     .argument("name = 'partial', type = 'f32', length = 1024, check = 'sum'");
    /// ```
    pub fn argument(mut self, keys: &str) -> Self {
        let described = Argument::Described(format!("{{ {keys} }}"));
        self.arguments.push(described);
        self
    }

    /// What a written buffer must hold after a run. By default that is what the reference
    /// writes, or else the baseline.
    pub fn expected<T: Element>(mut self, name: &str, content: &[T]) -> Self {
        self.expected.push((name.to_owned(), Data::of(content)));
        self
    }

    /// A kernel that gives the right answer. It gets this one's arguments, and this one's sizes
    /// unless it has its own.
    pub fn reference(mut self, reference: Kernel) -> Self {
        self.reference = Some(reference.into());
        self
    }

    subject_methods!();

    /// Chooses the API. CUDA can also run OpenCL C.
    pub fn api(mut self, api: Api) -> Self {
        self.api = Some(api);
        self
    }

    /// An index, `PLATFORM:INDEX`, or part of a name. The default is every GPU like the first.
    pub fn device(mut self, device: &str) -> Self {
        self.device = Some(device.to_owned());
        self
    }

    fn slice<T: Element>(mut self, name: &str, access: &'static str, content: &[T]) -> Self {
        self.arguments.push(Argument::Slice {
            name: name.to_owned(),
            access,
            content: Data::of(content),
        });
        self
    }

    /// Whether the kernel can leave `expected` in the argument of this name.
    fn can_hold(&self, wanted: &str, expected: &Data) -> Result<(), String> {
        let written = self.arguments.iter().find_map(|argument| match argument {
            Argument::Slice {
                name,
                access,
                content,
            } if name == wanted && *access != "read" => Some(content.shape()),
            _ => None,
        });
        match (written, expected.shape()) {
            (None, _) => Err("no `write` or `read_write` has that name".to_owned()),
            (Some(shape), given) if shape == given => Ok(()),
            (Some(shape), given) => Err(format!("it is {given}, and the argument is {shape}")),
        }
    }

    /// The keys of the spec's table. What they name goes into files under `folder`, whose names
    /// start with `role`.
    fn table(mut self, folder: &Path, role: &str) -> Result<Table, Error> {
        let save = |name: String, bytes: &[u8]| {
            let path = folder.join(format!("{role}{name}"));
            fs::write(&path, bytes).map(|()| table::path(&path))
        };
        let source = match &self.source {
            Source::File(path) => table::path(path),
            Source::Text { text, extension } => save(format!(".{extension}"), text.as_bytes())?,
        };
        self.keys.add("source", source);

        for (name, expected) in &self.expected {
            self.can_hold(name, expected)
                .map_err(|cause| Error::Invalid(format!("the expected `{name}`: {cause}")))?;
        }
        let mut arguments = Vec::new();
        for (at, argument) in self.arguments.into_iter().enumerate() {
            let keys = match argument {
                Argument::Described(keys) => keys,
                Argument::Slice {
                    name,
                    access,
                    content,
                } => {
                    let mut keys = Table::default();
                    keys.add("name", text(&name));
                    keys.add("type", text(content.element));
                    keys.add("access", text(access));
                    if let Some(at) = self.expected.iter().rposition(|(of, _)| *of == name) {
                        let (_, expected) = &self.expected[at];
                        keys.add(
                            "expected",
                            save(format!("-expected-{at}"), &expected.bytes)?,
                        );
                    }
                    keys.add("file", save(format!("-argument-{at}"), &content.bytes)?);
                    keys.inline()
                }
            };
            arguments.push(format!("\n  {keys}"));
        }
        if !arguments.is_empty() {
            self.keys.add("arguments", list(arguments));
        }
        if let Some(reference) = self.reference {
            if !reference.keys.more.is_empty() {
                let problem = "a reference takes no `spec`; give that to the tuned kernel";
                return Err(Error::Invalid(problem.to_owned()));
            }
            let keys = reference.table(folder, "reference")?;
            self.keys.add("reference", keys.inline());
        }
        Ok(self.keys)
    }
}

impl Subject for Kernel {
    fn tune(mut self, tuner: &Tuner, supervisor: &Supervisor) -> Result<Outcome, Error> {
        if !can_start_workers() {
            return Err(Error::Invalid(
                "kernels run in copies of this program, so call `tunewright::serve_if_worker()` first in `main`; a test needs `harness = false` for that".to_owned(),
            ));
        }
        let mut options = tuner.options(supervisor);
        options.device = self.device.take();
        let overrides = Overrides {
            api: self.api,
            ..Overrides::default()
        };
        let folder = supervisor.scratch();
        let spec = format!("[kernel]\n{}", self.table(folder, "kernel")?);
        let mut experiment = tuner.experiment(&spec, Path::new(""), &overrides)?;
        // The folder is new in each run. The fingerprint has the content of its files.
        let folder = folder.to_string_lossy();
        for (_, value) in &mut experiment.definition {
            *value = value.replace(&*folder, "");
        }
        tuner.collect(experiment, &options)
    }
}

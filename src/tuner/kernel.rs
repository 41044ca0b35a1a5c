//! An OpenCL or CUDA kernel as the subject. Its text and its slices reach the worker processes
//! as files.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::table::{self, Table, list, text};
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
    more: String,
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
struct Argument {
    name: String,
    keys: Table,
    content: Option<Data>,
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
            more: String::new(),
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
        self.argument::<T>(name, ("value", value.literal()), None)
    }

    /// Adds a buffer that the kernel only reads.
    pub fn read<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.argument(name, ("access", text("read")), Some(content))
    }

    /// Adds a buffer that the kernel only writes, with its content before each run.
    pub fn write<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.argument(name, ("access", text("write")), Some(content))
    }

    /// Adds a buffer that the kernel reads and writes. It is restored before each launch.
    pub fn read_write<T: Element>(self, name: &str, content: &[T]) -> Self {
        self.argument(name, ("access", text("read_write")), Some(content))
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

    /// Lets each element be off by `absolute + relative * |expected|`. By default integers are
    /// exact, and floats may differ as sums in another order do.
    pub fn tolerance(self, absolute: f64, relative: f64) -> Self {
        self.with("tolerance", table::tolerance(absolute, relative))
    }

    /// How long a run may take. The default is 20 times the baseline's, and at least 2 s.
    pub fn timeout(self, limit: Duration) -> Self {
        self.with("timeout", table::duration(limit))
    }

    /// Chooses the API. CUDA can also run OpenCL C.
    pub fn api(mut self, api: Api) -> Self {
        self.api = Some(api);
        self
    }

    /// An index, `PLATFORM:INDEX`, or part of a name. The default is the first GPU.
    pub fn device(mut self, device: &str) -> Self {
        self.device = Some(device.to_owned());
        self
    }

    /// Adds TOML to the `[kernel]` table, for a key that has no method: `"cold_cache = true"`.
    pub fn spec(mut self, toml: &str) -> Self {
        self.more.extend([toml, "\n"]);
        self
    }

    fn with(mut self, key: &str, literal: String) -> Self {
        self.keys.set(key, literal);
        self
    }

    fn argument<T: Element>(
        mut self,
        name: &str,
        (key, literal): (&str, String),
        content: Option<&[T]>,
    ) -> Self {
        let mut keys = Table::default();
        keys.add("name", text(name));
        keys.add("type", text(T::NAME));
        keys.add(key, literal);
        self.arguments.push(Argument {
            name: name.to_owned(),
            keys,
            content: content.map(Data::of),
        });
        self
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

        for (at, (name, expected)) in self.expected.iter().enumerate() {
            let argument = self.arguments.iter_mut().find(|known| known.name == *name);
            let keys = argument
                .ok_or("there is no such argument".to_owned())
                .and_then(|argument| argument.fit_for(expected))
                .map_err(|cause| Error::Invalid(format!("the expected `{name}`: {cause}")))?;
            keys.set(
                "expected",
                save(format!("-expected-{at}"), &expected.bytes)?,
            );
        }
        let mut arguments = Vec::new();
        for (at, mut argument) in self.arguments.into_iter().enumerate() {
            if let Some(content) = argument.content {
                let file = save(format!("-argument-{at}"), &content.bytes)?;
                argument.keys.add("file", file);
            }
            arguments.push(format!("\n  {}", argument.keys.inline()));
        }
        if !arguments.is_empty() {
            self.keys.add("arguments", list(arguments));
        }
        if let Some(reference) = self.reference {
            if !reference.more.is_empty() {
                let problem = "a reference takes no `spec`; give that to the tuned kernel";
                return Err(Error::Invalid(problem.to_owned()));
            }
            let keys = reference.table(folder, "reference")?;
            self.keys.add("reference", keys.inline());
        }
        Ok(self.keys)
    }
}

impl Argument {
    /// Its keys, if the kernel can leave this in it.
    fn fit_for(&mut self, expected: &Data) -> Result<&mut Table, String> {
        let is_written = self
            .keys
            .get("access")
            .is_some_and(|access| access.contains("write"));
        let content = self.content.as_ref().filter(|_| is_written);
        match content.map(Data::shape) {
            None => Err("the argument is not a buffer that is written".to_owned()),
            Some(shape) if shape == expected.shape() => Ok(&mut self.keys),
            Some(shape) => Err(format!(
                "it is {}, and the argument is {shape}",
                expected.shape()
            )),
        }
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
        let (folder, more) = (supervisor.scratch(), std::mem::take(&mut self.more));
        let spec = format!("[kernel]\n{}{more}", self.table(folder, "kernel")?);
        let mut experiment = tuner.experiment(&spec, Path::new(""), &overrides)?;
        // The folder is new in each run. The fingerprint has the content of its files.
        let folder = folder.to_string_lossy();
        for (_, value) in &mut experiment.definition {
            *value = value.replace(&*folder, "");
        }
        tuner.collect(experiment, &options)
    }
}

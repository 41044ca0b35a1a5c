//! What the runner's side and a worker process say to each other, a JSON line at a time.
//!
//! A job is whole in itself, so a worker that replaces a dead one needs no history.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::spec::{Access, Api, Comparison, Element, Memory, Tolerance};
use crate::store::Status;
use crate::target::Failure;
use crate::value::Named;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    List(Api),
    Build(Job),
    Run { job: Job, warm_up: Duration },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Not an answer: says whose fault a crash or a hang would now be.
    Stage(Stage),
    Devices(Vec<Device>),
    Built {
        seconds: f64,
    },
    Ran(Timing),
    Trouble(Trouble),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Setup,
    Reference,
    /// The configuration's own work that its timeout does not cover.
    Untimed,
    Timed,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Trouble {
    /// The worker is still sound.
    Failed(Failure),
    /// Memory or the context may be spoilt, so the worker must go.
    Spoilt(Failure),
    /// The driver or the device is missing, or refuses.
    Unavailable(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Timing {
    pub time_s: f64,
    pub resolution_s: f64,
    /// What another run would take, checks included.
    pub wall: Duration,
    pub metrics: Named<f64>,
    /// Signs of a slip in the spec, which no check would catch.
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Device {
    pub platform: usize,
    /// Within its platform.
    pub index: usize,
    pub name: String,
    pub vendor: String,
    /// Such as `SM9.0`.
    pub architecture: Option<String>,
    pub clock_mhz: usize,
    pub compute_units: usize,
    pub compiler: String,
    pub driver: String,
    pub is_gpu: bool,
    pub is_cpu: bool,
    pub has_double: bool,
    /// Its place on the PCI bus, the same through both APIs.
    pub address: Option<String>,
    pub max_group: usize,
    pub max_group_sizes: [usize; 3],
    /// What a kernel may declare, and what it may have in all.
    pub declared_local_bytes: u64,
    pub local_bytes: u64,
    pub free_bytes: u64,
    pub cache_bytes: u64,
    pub resolution_s: f64,
    /// Only one process may have a context.
    pub exclusive: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub api: Api,
    pub device: Device,
    pub call: Call,
    pub dataset: Dataset,
    pub cold_cache: bool,
    pub energy: bool,
    /// The worker keeps several workloads' buffers on the device while they take no more than this.
    pub held_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// Goes before the file's text: the parameters, as defines.
    pub preamble: String,
    pub source: PathBuf,
    pub name: String,
    pub options: Vec<String>,
    pub include: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub program: Program,
    pub geometry: Geometry,
    pub arguments: Vec<(String, Passed)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Geometry {
    pub dimensions: usize,
    /// In threads, a multiple of `local`.
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub shared_bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Passed {
    Scalar(Vec<u8>, Element),
    LocalBytes(usize),
    /// A position in the dataset.
    Buffer(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dataset {
    pub workload: usize,
    pub buffers: Vec<Buffer>,
    /// Gives the expected content of the checked buffers that have none.
    pub reference: Option<Call>,
    /// Then its failures are the baseline's own.
    pub reference_is_baseline: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub element: Element,
    pub length: usize,
    pub content: Content,
    pub access: Access,
    pub memory: Memory,
    pub comparison: Comparison,
    pub expected: Option<Content>,
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    /// One element's bytes.
    Repeated(Vec<u8>),
    Random {
        seed: u64,
    },
    File {
        path: PathBuf,
        offset: u64,
    },
}

impl Program {
    /// The preamble, led by the options' defines, and the other options. Among options, OpenCL takes
    /// no define with a space, and in NVRTC one such as `T` breaks the built-in header.
    pub fn defines_and_options(&self) -> (String, Vec<String>) {
        let acts_earlier = |option: &String| {
            let name = option.trim_start_matches('-');
            ["U", "undefine", "pre-include"]
                .iter()
                .any(|it| name.starts_with(it))
                || name == "include"
        };
        let must_stay = self.options.iter().any(acts_earlier);
        let (mut defines, mut options) = (String::new(), Vec::new());
        for option in &self.options {
            // Drivers differ in how they unquote.
            let moves = option.contains(' ') || !(must_stay || option.contains(['"', '\'', '\\']));
            match option.strip_prefix("-D").and_then(|it| it.split_once('=')) {
                Some((name, value)) if moves => defines += &format!("#define {name} {value}\n"),
                _ => options.push(option.clone()),
            }
        }
        (defines + &self.preamble, options)
    }
}

impl Trouble {
    pub fn failed(status: Status, message: impl Into<String>) -> Self {
        Trouble::Failed(Failure::new(status, message))
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = |all: [usize; 3]| all.map(|size| size.to_string())[..self.dimensions].join("×");
        write!(f, "{} threads", sizes(self.global))?;
        match self.local {
            Some(local) => write!(f, " in groups of {}", sizes(local))?,
            None => write!(f, " without `local`")?,
        }
        match self.shared_bytes {
            0 => Ok(()),
            bytes => write!(f, " with {bytes} bytes of shared memory"),
        }
    }
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        self.length * self.element.bytes()
    }

    pub fn is_written(&self) -> bool {
        self.access != Access::Read
    }

    pub fn is_checked(&self) -> bool {
        self.is_written() && self.comparison != Comparison::Nothing
    }
}

impl Dataset {
    /// On the device: each buffer, its first content, and what is expected of it.
    pub fn device_bytes(&self) -> u64 {
        self.buffers
            .iter()
            .map(|buffer| buffer.bytes() as u64 * (2 + u64::from(buffer.is_checked())))
            .sum()
    }
}

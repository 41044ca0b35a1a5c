//! The few calls in which OpenCL and CUDA differ. Both are loaded at run time.

#![expect(
    unsafe_code,
    reason = "this is the boundary to the devices' C libraries"
)]

mod cuda;
mod nvml;
mod opencl;

use std::fmt;
use std::path::PathBuf;

use super::protocol::{Buffer, Device, Geometry, Trouble};
use crate::spec::Element;
use crate::store::Status;
use crate::value::Named;

pub use cuda::Cuda;
pub use nvml::Nvml;
pub use opencl::OpenCl;

/// Calls take effect in the order in which they are made.
pub trait Driver: Sized {
    type Memory;
    type Kernel;

    fn devices() -> Result<Vec<Device>, Trouble>;

    fn open(device: &Device) -> Result<Self, Trouble>;

    fn compile(&self, source: Source) -> Result<Self::Kernel, Trouble>;

    /// `None` where the driver does not tell them.
    fn parameters(kernel: &Self::Kernel) -> Option<&[Parameter]>;

    /// `registers` and `shared_bytes`, as far as the driver tells.
    fn resources(&self, kernel: &Self::Kernel) -> Named<f64>;

    fn allocate(&self, bytes: usize) -> Result<Self::Memory, Trouble>;

    fn write(&self, to: &Self::Memory, bytes: &[u8]) -> Result<(), Trouble>;

    fn read(&self, from: &Self::Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Trouble>;

    fn copy(&self, from: &Self::Memory, to: &Self::Memory, bytes: usize) -> Result<(), Trouble>;

    /// Launches `count` times, waits, and gives the seconds in all by the device's own clock.
    /// `on_start` is called once nothing is left to compile. The caller has held the arguments
    /// against [`Driver::parameters`].
    fn launch(
        &self,
        kernel: &Self::Kernel,
        geometry: Geometry,
        arguments: &[Bound<Self::Memory>],
        count: usize,
        on_start: Option<&dyn Fn()>,
    ) -> Result<f64, Trouble>;
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub options: &'a [String],
    pub include: &'a [PathBuf],
}

/// An argument. A buffer has its description where it is one of the spec's.
pub enum Bound<'a, M> {
    Scalar(&'a [u8]),
    LocalBytes(usize),
    Buffer(&'a M, Option<&'a Buffer>),
}

/// What a driver tells of one of a kernel's parameters.
pub enum Parameter {
    Unknown,
    Bytes(usize),
    Declared {
        name: String,
        type_name: String,
        place: Place,
        /// What it is or points to, where that is a plain number.
        element: Option<Element>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Value,
    Local,
    Buffer,
}

impl Parameter {
    pub fn name(&self) -> Option<&str> {
        match self {
            Parameter::Declared { name, .. } => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Parameter::Unknown => write!(f, "something else"),
            Parameter::Bytes(bytes) => write!(f, "{bytes} bytes"),
            Parameter::Declared {
                name,
                type_name,
                place,
                ..
            } => {
                let local = if *place == Place::Local {
                    "__local "
                } else {
                    ""
                };
                write!(f, "`{local}{type_name} {name}`")
            }
        }
    }
}

fn build_failed(log: &str) -> Trouble {
    Trouble::failed(
        Status::BuildFailed,
        format!("the build failed\n{}", crate::target::fault::excerpt(log)),
    )
}

fn refused(geometry: Geometry, cause: impl fmt::Display) -> Trouble {
    Trouble::failed(
        Status::Invalid,
        format!("the device refuses to launch {geometry}: {cause}"),
    )
}

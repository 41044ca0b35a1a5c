//! The few calls in which OpenCL and CUDA differ. Both are loaded at run time.

#![expect(
    unsafe_code,
    reason = "this is the boundary to the devices' C libraries"
)]

mod cuda;
mod libcuda;
mod nvml;
mod nvrtc;
mod opencl;

use std::path::PathBuf;

use super::protocol::{Buffer, Device, Geometry, Trouble};
use crate::spec::Element;
use crate::store::Status;
use crate::target::Failure;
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

    /// `registers` and `shared_bytes`, as far as the driver tells.
    fn resources(&self, kernel: &Self::Kernel) -> Named<f64>;

    fn allocate(&self, bytes: usize) -> Result<Self::Memory, Trouble>;

    fn write(&self, to: &Self::Memory, bytes: &[u8]) -> Result<(), Trouble>;

    fn read(&self, from: &Self::Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Trouble>;

    fn copy(&self, from: &Self::Memory, to: &Self::Memory, bytes: usize) -> Result<(), Trouble>;

    /// Launches `count` times, waits, and gives the seconds in all by the device's own clock.
    /// `on_start` is called once nothing is left to compile.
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

/// An argument, with its type or its description where it is one of the spec's.
pub enum Bound<'a, M> {
    Scalar(&'a [u8], Option<Element>),
    LocalBytes(usize),
    Buffer(&'a M, Option<&'a Buffer>),
}

fn failed(status: Status, message: impl Into<String>) -> Trouble {
    Trouble::Failed(Failure::new(status, message))
}

fn build_failed(log: &str) -> Trouble {
    failed(
        Status::BuildFailed,
        format!("the build failed\n{}", crate::target::fault::excerpt(log)),
    )
}

fn wrong_count(takes: usize, given: usize) -> Trouble {
    failed(
        Status::Invalid,
        format!("the kernel takes {takes} arguments, and the spec gives {given}"),
    )
}

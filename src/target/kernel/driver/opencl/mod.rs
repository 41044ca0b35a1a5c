//! OpenCL.

mod built;
mod devices;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{ptr, thread};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device;
use opencl3::error_codes::{self as codes, ClError};
use opencl3::event::{CL_RUNNING, Event};
use opencl3::kernel::{self, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Bound, Driver, Parameter, Source, build_failed, refused};
use crate::store::Status;
use crate::target::Failure;
use crate::target::kernel::protocol::{Device, Geometry, Trouble};
use crate::value::Named;

const NVIDIA: u32 = 0x10de;

pub struct OpenCl {
    queue: CommandQueue,
    context: Context,
    device: device::Device,
    is_cpu: bool,
    folders: RefCell<HashMap<PathBuf, File>>,
}

pub struct Compiled {
    kernel: Kernel,
    registers: Option<f64>,
    parameters: Vec<Parameter>,
}

/// After an error in the midst of work, the context cannot be trusted.
impl From<ClError> for Trouble {
    fn from(error: ClError) -> Self {
        let out_of_memory = [
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            codes::CL_OUT_OF_HOST_MEMORY,
        ]
        .contains(&error.0);
        Trouble::Spoilt(Failure {
            status: Status::Crashed,
            message: format!("OpenCL reports {error} ({})", error.0),
            out_of_memory,
        })
    }
}

impl OpenCl {
    /// Drivers split their options at spaces, whatever the quoting. So a folder with an awkward
    /// name is opened, and named by its descriptor.
    fn include_option(&self, folder: &Path) -> Option<String> {
        match folder
            .to_str()
            .filter(|name| crate::quoting::quote(name) == *name)
        {
            Some(name) => Some(format!("-I{name}")),
            None => {
                let mut folders = self.folders.borrow_mut();
                let opened = folders
                    .entry(folder.to_owned())
                    .or_insert(File::open(folder).ok()?);
                Some(format!("-I/proc/self/fd/{}", opened.as_raw_fd()))
            }
        }
    }

    fn set_arguments(
        &self,
        kernel: &Kernel,
        arguments: &[Bound<Buffer<u8>>],
    ) -> Result<(), Trouble> {
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each pointer and size describe one live value, which the driver copies.
            let set = unsafe {
                match argument {
                    Bound::Scalar(bytes) => kernel::set_kernel_arg(
                        kernel.get(),
                        index,
                        bytes.len(),
                        bytes.as_ptr().cast(),
                    )
                    .map_err(ClError),
                    Bound::LocalBytes(bytes) => kernel.set_arg_local_buffer(index, *bytes),
                    Bound::Buffer(memory, _) => kernel.set_arg(index, &memory.get()),
                }
            };
            set.map_err(|error| {
                Trouble::failed(
                    Status::Invalid,
                    format!(
                        "argument {} does not have the type that the kernel takes: {error}",
                        index + 1
                    ),
                )
            })?;
        }
        Ok(())
    }
}

impl Driver for OpenCl {
    type Memory = Buffer<u8>;
    type Kernel = Compiled;

    fn devices() -> Result<Vec<Device>, Trouble> {
        devices::all()
    }

    fn open(wanted: &Device) -> Result<Self, Trouble> {
        let device = devices::find(wanted)?;
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
        Ok(OpenCl {
            queue,
            context,
            device,
            is_cpu: wanted.is_cpu,
            folders: RefCell::default(),
        })
    }

    fn compile(&self, source: Source) -> Result<Compiled, Trouble> {
        // NVIDIA's compiler then logs how many registers the kernel uses.
        let verbose = (self.device.vendor_id()? == NVIDIA).then(|| "-cl-nv-verbose".to_owned());
        let includes = source
            .include
            .iter()
            .filter_map(|folder| self.include_option(folder));
        let options: Vec<String> = source
            .options
            .iter()
            .cloned()
            .chain(includes)
            .chain(verbose)
            .collect();
        let mut program = Program::create_from_source(&self.context, source.text)?;
        let mut build =
            |more: &str| program.build(&[self.device.id()], &(options.join(" ") + more));
        // With that option, NVIDIA's compiler fails on a kernel that has no arguments.
        let outcome = build(" -cl-kernel-arg-info").or_else(|_| build(""));
        let log = program.get_build_log(self.device.id()).unwrap_or_default();
        match outcome {
            Err(error) if error.0 == codes::CL_OUT_OF_HOST_MEMORY => return Err(error.into()),
            Err(error) => {
                return Err(build_failed(&format!(
                    "{}\n{error}",
                    built::in_own_files(&log, source.text)
                )));
            }
            Ok(()) => {}
        }
        let kernel = Kernel::create(&program, source.name).map_err(|error| {
            build_failed(&format!(
                "no kernel `{}` ({error}); the source has: {}",
                source.name,
                program.kernel_names()
            ))
        })?;
        let parameter = |at| built::parameter(&kernel, at).unwrap_or(Parameter::Unknown);
        Ok(Compiled {
            parameters: (0..kernel.num_args()?).map(parameter).collect(),
            registers: built::registers(&log, source.name),
            kernel,
        })
    }

    fn parameters(compiled: &Compiled) -> Option<&[Parameter]> {
        Some(&compiled.parameters)
    }

    fn resources(&self, compiled: &Compiled) -> Named<f64> {
        let shared = compiled
            .kernel
            .get_local_mem_size(self.device.id())
            .ok()
            .map(|bytes| bytes as f64);
        [("registers", compiled.registers), ("shared_bytes", shared)]
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer<u8>, Trouble> {
        // SAFETY: there is no host pointer.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) }?)
    }

    fn write(&self, to: &Buffer<u8>, bytes: &[u8]) -> Result<(), Trouble> {
        // SAFETY: the call blocks, so the slice outlives it. The driver checks the buffer's bounds.
        let event = unsafe {
            cl3::command_queue::enqueue_write_buffer(
                self.queue.get(),
                to.get(),
                CL_BLOCKING,
                0,
                bytes.len(),
                bytes.as_ptr().cast(),
                0,
                ptr::null(),
            )
        };
        Ok(event.map(Event::new).map(drop).map_err(ClError)?)
    }

    fn read(&self, from: &Buffer<u8>, offset: usize, bytes: &mut [u8]) -> Result<(), Trouble> {
        // SAFETY: as for `write`.
        unsafe {
            self.queue
                .enqueue_read_buffer(from, CL_BLOCKING, offset, bytes, &[])
        }?;
        Ok(())
    }

    fn copy(&self, from: &Buffer<u8>, to: &Buffer<u8>, bytes: usize) -> Result<(), Trouble> {
        // SAFETY: no host memory is involved, and the driver checks both buffers' bounds.
        let event = unsafe {
            cl3::command_queue::enqueue_copy_buffer(
                self.queue.get(),
                from.get(),
                to.get(),
                0,
                0,
                bytes,
                0,
                ptr::null(),
            )
        };
        Ok(event.map(Event::new).map(drop).map_err(ClError)?)
    }

    fn launch(
        &self,
        compiled: &Compiled,
        geometry: Geometry,
        arguments: &[Bound<Buffer<u8>>],
        count: usize,
        on_start: Option<&dyn Fn()>,
    ) -> Result<f64, Trouble> {
        self.set_arguments(&compiled.kernel, arguments)?;
        let local = geometry
            .local
            .as_ref()
            .map_or(ptr::null(), |local| local.as_ptr());
        let enqueue = |_| {
            // SAFETY: both arrays hold three sizes. What the kernel then does is the user's code,
            // which is why this runs in a process of its own.
            let event = unsafe {
                self.queue.enqueue_nd_range_kernel(
                    compiled.kernel.get(),
                    geometry.dimensions as u32,
                    ptr::null(),
                    geometry.global.as_ptr(),
                    local,
                    &[],
                )
            };
            event.map_err(|error| match error.0 {
                codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY => {
                    error.into()
                }
                _ => refused(geometry, error),
            })
        };
        let events: Vec<Event> = (0..count).map(enqueue).collect::<Result<_, _>>()?;
        if let Some(on_start) = on_start {
            self.queue.flush()?;
            // A CPU driver compiles for the work-group's size between submitting and running.
            while self.is_cpu && events[0].command_execution_status()?.0 > CL_RUNNING {
                thread::sleep(Duration::from_millis(1));
            }
            on_start();
        }
        self.queue.finish()?;
        let nanoseconds = events.iter().map(|event| {
            Ok(event
                .profiling_command_end()?
                .saturating_sub(event.profiling_command_start()?))
        });
        Ok(nanoseconds.sum::<Result<u64, ClError>>()? as f64 * 1e-9)
    }
}

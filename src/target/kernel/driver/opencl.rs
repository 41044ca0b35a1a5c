//! OpenCL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{ptr, thread};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{self as codes, ClError};
use opencl3::event::{CL_RUNNING, Event};
use opencl3::kernel::{self, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::{Platform, get_platforms};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Bound, Driver, Nvml, Source, build_failed, failed, wrong_count};
use crate::spec::Element;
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
    /// The type that each parameter has or points to, where that is one of the floats.
    floats: Vec<Option<Element>>,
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

fn platforms() -> Result<Vec<Platform>, Trouble> {
    match get_platforms() {
        Err(ClError(codes::DLOPEN_RUNTIME_LOAD_FAILED)) => Err(Trouble::Unavailable(
            "OpenCL's library, libOpenCL.so.1, is not installed. Install your GPU's driver, or for the CPU the package pocl-opencl-icd.".to_owned(),
        )),
        // With no platform, the loader gives an error rather than an empty list.
        platforms => Ok(platforms.unwrap_or_default()),
    }
}

fn describe(platform: &Platform, device: device::Device) -> Result<Device, ClError> {
    let nvidia_address = || Some((device.pci_bus_id_nv().ok()?, device.pci_slot_id_nv().ok()?));
    let address = match device.pcibusinfokhr_intel() {
        Ok(place) => Some(format!(
            "{:04x}:{:02x}:{:02x}.0",
            place.pci_domain, place.pci_bus, place.pci_device
        )),
        Err(_) => nvidia_address().map(|(bus, slot)| format!("0000:{bus:02x}:{:02x}.0", slot >> 3)),
    };
    let (sizes, kind) = (device.max_work_item_sizes()?, device.dev_type()?);
    let capability = device
        .compute_capability_major_nv()
        .ok()
        .zip(device.compute_capability_minor_nv().ok());
    let mut described = Device {
        name: device.name()?.trim().to_owned(),
        compiler: format!(
            "OpenCL ({} {})",
            platform.name()?.trim(),
            device.driver_version()?.trim()
        ),
        driver: platform.version()?,
        vendor: device.vendor()?,
        architecture: capability.map(|(major, minor)| format!("SM{major}.{minor}")),
        clock_mhz: device.max_clock_frequency()? as usize,
        compute_units: device.max_compute_units()? as usize,
        is_gpu: kind & CL_DEVICE_TYPE_GPU != 0,
        is_cpu: kind & CL_DEVICE_TYPE_CPU != 0,
        address,
        max_group: device.max_work_group_size()?,
        max_group_sizes: [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)),
        declared_local_bytes: device.local_mem_size()?,
        local_bytes: device.local_mem_size()?,
        free_bytes: device.global_mem_size()?,
        cache_bytes: device.global_mem_cache_size()?,
        resolution_s: device.profiling_timer_resolution()? as f64 * 1e-9,
        ..Device::default()
    };
    if device.vendor_id()? == NVIDIA {
        Nvml::complete(&mut described);
    }
    Ok(described)
}

/// NVIDIA's compiler ignores `#line`, and counts lines in the joined text.
fn in_own_files(log: &str, text: &str) -> String {
    let relocate = |line: &str| {
        let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        let before: Vec<&str> = text.lines().take(number.parse().ok()?).collect();
        let (offset, file) = before
            .iter()
            .rev()
            .enumerate()
            .find_map(|(offset, line)| Some((offset, line.strip_prefix("#line 1 ")?)))?;
        Some(format!("{}:{offset}:{rest}", file.trim_matches('"')))
    };
    log.lines()
        .map(|line| relocate(line).unwrap_or_else(|| line.to_owned()) + "\n")
        .collect()
}

fn float_at(kernel: &Kernel, index: u32) -> Option<Element> {
    let name = kernel.get_arg_type_name(index).ok()?;
    let pointee = name.strip_suffix('*');
    match pointee.map_or(&*name, |vector| vector.trim_end_matches(char::is_numeric)) {
        "half" => Some(Element::F16),
        "float" => Some(Element::F32),
        "double" => Some(Element::F64),
        _ => None,
    }
}

impl Compiled {
    /// A driver takes any bytes of the right size, which as another type of float are only noise.
    /// A scratch buffer is the kernel's to use as it likes.
    fn check_floats(&self, arguments: &[Bound<Buffer<u8>>]) -> Result<(), Trouble> {
        for (at, (argument, taken)) in (1..).zip(arguments.iter().zip(&self.floats)) {
            let given = match argument {
                Bound::Scalar(_, element) => *element,
                Bound::Buffer(_, Some(buffer)) if buffer.checked => {
                    Some(buffer.element).filter(|element| element.kind() == 'f')
                }
                _ => None,
            };
            if let Some((given, taken)) = given.zip(*taken).filter(|(a, b)| a != b) {
                let (given, taken) = (given.name(), taken.name());
                let message = format!("argument {at} is of {given}, and the kernel takes {taken}");
                return Err(failed(Status::Invalid, message));
            }
        }
        Ok(())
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
        let takes = kernel.num_args()? as usize;
        if takes != arguments.len() {
            return Err(wrong_count(takes, arguments.len()));
        }
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each pointer and size describe one live value, which the driver copies.
            let set = unsafe {
                match argument {
                    Bound::Scalar(bytes, _) => kernel::set_kernel_arg(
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
                failed(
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
        let mut devices = Vec::new();
        for (at, platform) in platforms()?.iter().enumerate() {
            for (index, id) in platform
                .get_devices(CL_DEVICE_TYPE_ALL)
                .unwrap_or_default()
                .into_iter()
                .enumerate()
            {
                devices.push(Device {
                    platform: at,
                    index,
                    ..describe(platform, device::Device::new(id))?
                });
            }
        }
        if devices.is_empty() {
            return Err(Trouble::Unavailable("OpenCL finds no device. Install your GPU's driver, or for the CPU the package pocl-opencl-icd.".to_owned()));
        }
        Ok(devices)
    }

    fn open(wanted: &Device) -> Result<Self, Trouble> {
        let id = platforms()?.get(wanted.platform).and_then(|platform| {
            platform
                .get_devices(CL_DEVICE_TYPE_ALL)
                .ok()?
                .get(wanted.index)
                .copied()
        });
        let device = device::Device::new(
            id.ok_or_else(|| Trouble::Unavailable(format!("{} is gone", wanted.name)))?,
        );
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
        let built = build(" -cl-kernel-arg-info").or_else(|_| build(""));
        let log = program.get_build_log(self.device.id()).unwrap_or_default();
        match built {
            Err(error) if error.0 == codes::CL_OUT_OF_HOST_MEMORY => return Err(error.into()),
            Err(error) => {
                return Err(build_failed(&format!(
                    "{}\n{error}",
                    in_own_files(&log, source.text)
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
        let usage = log
            .split_once(&format!("'{}'", source.name))
            .and_then(|(_, rest)| rest.split_once("Used ")?.1.split_once(" registers"));
        Ok(Compiled {
            floats: (0..kernel.num_args()?)
                .map(|at| float_at(&kernel, at))
                .collect(),
            kernel,
            registers: usage.and_then(|(count, _)| count.parse().ok()),
        })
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
        compiled.check_floats(arguments)?;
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
                _ => failed(
                    Status::Invalid,
                    format!("the device refuses the launch: {error}"),
                ),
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

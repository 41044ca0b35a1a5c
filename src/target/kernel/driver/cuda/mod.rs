//! CUDA, through its driver library and NVRTC. All work is on the default stream.

mod libcuda;
mod nvrtc;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_uint};
use std::ptr;

use super::{Bound, Driver, Nvml, Parameter, Source, build_failed, refused};
use crate::spec::Memory;
use crate::store::Status;
use crate::target::kernel::protocol::{Buffer, Device, Geometry, Trouble};
use crate::value::Named;
use libcuda::{self as cu, Api, Code, Handle};
use nvrtc::Nvrtc;

/// What cuda.h gives for `cuEventElapsedTime`.
const RESOLUTION_S: f64 = 0.5e-6;

pub struct Cuda {
    api: &'static Api,
    nvrtc: Nvrtc,
    architecture: String,
    events: [Handle; 2],
}

pub struct Allocation {
    api: &'static Api,
    address: u64,
}

pub struct Function {
    api: &'static Api,
    module: Handle,
    function: Handle,
    parameters: Vec<Parameter>,
    dynamic_bytes: Cell<c_int>,
}

/// Calls a function whose first parameter is where it puts its result.
fn get<T>(mut value: T, call: impl FnOnce(*mut T) -> Code) -> Result<T, Trouble> {
    call(&mut value).check().map(|()| value)
}

fn device_at(api: &Api, index: usize) -> Result<c_int, Trouble> {
    // SAFETY: `get` passes a pointer to a live value, here and wherever it is used below.
    get(0, |device| unsafe { api.device(device, index as c_int) })
}

fn attribute(api: &Api, device: c_int, attribute: c_int) -> Result<usize, Trouble> {
    // SAFETY: see `device_at`.
    get(0, |value| unsafe {
        api.device_attribute(value, attribute, device)
    })
    .map(|value| value as usize)
}

fn describe(api: &Api, nvrtc: &Nvrtc, index: usize) -> Result<Device, Trouble> {
    let device = device_at(api, index)?;
    let read = |which| attribute(api, device, which);
    // SAFETY: see `device_at`. The name's array is longer than the length given, so it ends in NUL.
    let (name, bytes, version) = unsafe {
        (
            get([0_u8; 256], |name| {
                api.device_name(name.cast(), 255, device)
            })?,
            get(0, |bytes| api.device_bytes(bytes, device))?,
            get(0, |version| api.driver_version(version))?,
        )
    };
    let [x, y, z] = cu::MAX_BLOCK_DIMS.map(read);
    let [major, minor] = cu::COMPUTE_CAPABILITY.map(read);
    let declared = read(cu::MAX_SHARED_MEMORY_PER_BLOCK)?;
    let mut described = Device {
        index,
        name: CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        compiler: format!("NVRTC {}", nvrtc.version()),
        driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
        vendor: "NVIDIA Corporation".to_owned(),
        architecture: Some(format!("SM{}.{}", major?, minor?)),
        clock_mhz: read(cu::CLOCK_RATE_KHZ)? / 1000,
        compute_units: read(cu::MULTIPROCESSOR_COUNT)?,
        is_gpu: true,
        has_double: true,
        address: Some(format!(
            "{:04x}:{:02x}:{:02x}.0",
            read(cu::PCI_DOMAIN)?,
            read(cu::PCI_BUS)?,
            read(cu::PCI_DEVICE)?
        )),
        max_group: read(cu::MAX_THREADS_PER_BLOCK)?,
        max_group_sizes: [x?, y?, z?],
        declared_local_bytes: declared as u64,
        local_bytes: read(cu::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(declared) as u64,
        free_bytes: bytes as u64,
        cache_bytes: read(cu::L2_CACHE_SIZE)? as u64,
        resolution_s: RESOLUTION_S,
        exclusive: read(cu::COMPUTE_MODE)? != 0,
        ..Device::default()
    };
    Nvml::complete(&mut described);
    Ok(described)
}

impl Cuda {
    /// Fills the `__constant__` variable that has the buffer's name.
    fn fill_constant(
        &self,
        function: &Function,
        from: &Allocation,
        buffer: &Buffer,
    ) -> Result<(), Trouble> {
        let (name, mut address, mut bytes) =
            (CString::new(buffer.name.as_str()).unwrap_or_default(), 0, 0);
        // SAFETY: all pointers are to live values, and the copy fits both of its ends.
        unsafe {
            match self
                .api
                .global(&mut address, &mut bytes, function.module, name.as_ptr())
            {
                Code(0) if bytes >= buffer.bytes() => {
                    self.api.copy(address, from.address, buffer.bytes()).check()
                }
                Code(1..) if buffer.memory == Memory::ConstantAndGlobal => Ok(()),
                _ => Err(Trouble::failed(
                    Status::Invalid,
                    format!(
                        "the source has no `__constant__` variable `{}` of {} bytes",
                        buffer.name,
                        buffer.bytes()
                    ),
                )),
            }
        }
    }

    fn parameters_of(&self, function: Handle) -> Vec<Parameter> {
        let parameter = |index| {
            let (mut offset, mut bytes) = (0, 0);
            // SAFETY: both pointers are to live values.
            let code = unsafe { self.api.parameter(function, index, &mut offset, &mut bytes) };
            (code == Some(Code(0))).then_some(Parameter::Bytes(bytes))
        };
        (0..).map_while(parameter).collect()
    }
}

impl Driver for Cuda {
    type Memory = Allocation;
    type Kernel = Function;

    fn devices() -> Result<Vec<Device>, Trouble> {
        let (api, nvrtc) = match (cu::load(), Nvrtc::load()) {
            (Err(Trouble::Unavailable(driver)), Err(Trouble::Unavailable(nvrtc))) => {
                return Err(Trouble::Unavailable(format!("{driver}.\n{nvrtc}")));
            }
            (api, nvrtc) => (api?, nvrtc?),
        };
        // SAFETY: see `device_at`.
        let count = get(0, |count| unsafe { api.device_count(count) })?;
        (0..count as usize)
            .map(|index| describe(api, &nvrtc, index))
            .collect()
    }

    fn open(wanted: &Device) -> Result<Self, Trouble> {
        let api = cu::load()?;
        let device = device_at(api, wanted.index)?;
        let [major, minor] = cu::COMPUTE_CAPABILITY.map(|which| attribute(api, device, which));
        // SAFETY: see `device_at`. The context and the events last as long as the process.
        let [start, end] = unsafe {
            api.set_context(get(ptr::null_mut(), |context| {
                api.retain_context(context, device)
            })?)
            .check()?;
            [(); 2].map(|()| get(ptr::null_mut(), |event| api.create_event(event, 0)))
        };
        Ok(Cuda {
            api,
            nvrtc: Nvrtc::load()?,
            architecture: format!("sm_{}{}", major?, minor?),
            events: [start?, end?],
        })
    }

    fn compile(&self, source: Source) -> Result<Function, Trouble> {
        let (api, cubin, mut module) = (
            self.api,
            self.nvrtc.compile(source, &self.architecture)?,
            ptr::null_mut(),
        );
        // SAFETY: the image is NVRTC's own output, and the name ends in NUL.
        unsafe {
            match api.load_module(&mut module, cubin.bytes.as_ptr()) {
                code @ Code(0 | cu::OUT_OF_MEMORY) => code.check()?,
                code => {
                    return Err(build_failed(&format!(
                        "the device refuses the code: {}",
                        code.name()
                    )));
                }
            }
            let function = get(ptr::null_mut(), |function| {
                api.function(function, module, cubin.symbol.as_ptr())
            })?;
            Ok(Function {
                api,
                module,
                function,
                parameters: self.parameters_of(function),
                dynamic_bytes: Cell::new(0),
            })
        }
    }

    fn parameters(function: &Function) -> Option<&[Parameter]> {
        function.api.has_parameter().then_some(&function.parameters)
    }

    fn resources(&self, function: &Function) -> Named<f64> {
        let read = |(name, which, more): (&str, c_int, c_int)| {
            // SAFETY: see `device_at`.
            let value = get(0, |value| unsafe {
                self.api.function_attribute(value, which, function.function)
            })
            .ok()?;
            Some((name.into(), f64::from(value + more)))
        };
        [
            ("registers", cu::NUM_REGS, 0),
            (
                "shared_bytes",
                cu::SHARED_SIZE_BYTES,
                function.dynamic_bytes.get(),
            ),
        ]
        .into_iter()
        .filter_map(read)
        .collect()
    }

    fn allocate(&self, bytes: usize) -> Result<Allocation, Trouble> {
        let api = self.api;
        // SAFETY: see `device_at`.
        let address = get(0, |address| unsafe { api.allocate(address, bytes) })?;
        Ok(Allocation { api, address })
    }

    fn write(&self, to: &Allocation, bytes: &[u8]) -> Result<(), Trouble> {
        // SAFETY: the call is done with the slice when it returns.
        unsafe { self.api.write(to.address, bytes.as_ptr(), bytes.len()) }.check()
    }

    fn read(&self, from: &Allocation, offset: usize, bytes: &mut [u8]) -> Result<(), Trouble> {
        // SAFETY: as for `write`.
        unsafe {
            self.api.read(
                bytes.as_mut_ptr(),
                from.address + offset as u64,
                bytes.len(),
            )
        }
        .check()
    }

    fn copy(&self, from: &Allocation, to: &Allocation, bytes: usize) -> Result<(), Trouble> {
        // SAFETY: no host memory is involved.
        unsafe { self.api.copy(to.address, from.address, bytes) }.check()
    }

    fn launch(
        &self,
        function: &Function,
        geometry: Geometry,
        arguments: &[Bound<Allocation>],
        count: usize,
        on_start: Option<&dyn Fn()>,
    ) -> Result<f64, Trouble> {
        let mut parameters = Vec::new();
        for argument in arguments {
            match argument {
                Bound::Scalar(bytes) => parameters.push(bytes.to_vec()),
                Bound::LocalBytes(_) => {}
                Bound::Buffer(memory, buffer) => {
                    let constant = buffer.filter(|buffer| buffer.memory != Memory::Global);
                    constant
                        .map(|buffer| self.fill_constant(function, memory, buffer))
                        .transpose()?;
                    if constant.is_none_or(|buffer| buffer.memory == Memory::ConstantAndGlobal) {
                        parameters.push(memory.address.to_le_bytes().to_vec());
                    }
                }
            }
        }
        let pointers: Vec<*const u8> = parameters.iter().map(|bytes| bytes.as_ptr()).collect();
        let narrow = |size: usize| c_uint::try_from(size).unwrap_or(c_uint::MAX);
        let block = geometry.local.unwrap_or([1; 3]);
        let ([x, y, z], [u, v, w]) = (
            [0, 1, 2].map(|axis| narrow(geometry.global[axis] / block[axis])),
            block.map(narrow),
        );
        let (api, [start, end], shared) = (self.api, self.events, narrow(geometry.shared_bytes));
        let accepted = |code: Code| match code {
            // The invalid value, and the launch that is out of resources. Neither sticks.
            Code(1 | 701) => Err(refused(geometry, code.name())),
            code => code.check(),
        };
        on_start.inspect(|on_start| on_start());
        // SAFETY: there is a live value of the right size for each parameter. What the kernel then
        // does is the user's code, which is why this runs in a process of its own.
        unsafe {
            if shared > 0 {
                // More than 48 KiB has to be asked for.
                accepted(api.set_function_attribute(
                    function.function,
                    cu::MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    shared as c_int,
                ))?;
            }
            function.dynamic_bytes.set(shared as c_int);
            api.record_event(start, ptr::null_mut()).check()?;
            for _ in 0..count {
                accepted(api.launch(
                    function.function,
                    x,
                    y,
                    z,
                    u,
                    v,
                    w,
                    shared,
                    ptr::null_mut(),
                    pointers.as_ptr(),
                    ptr::null(),
                ))?;
            }
            api.record_event(end, ptr::null_mut()).check()?;
            api.await_event(end).check()?;
            Ok(f64::from(get(0.0, |milliseconds| {
                api.milliseconds(milliseconds, start, end)
            })?) * 1e-3)
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the address came from `allocate`, and is freed once.
        let _ = unsafe { self.api.free(self.address) };
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the module came from `load_module`, and is unloaded once.
        let _ = unsafe { self.api.unload_module(self.module) };
    }
}

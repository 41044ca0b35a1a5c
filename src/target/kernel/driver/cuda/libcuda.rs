//! The part of CUDA's driver library that is used, as cuda.h declares it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use dlopen2::wrapper::{Container, WrapperApi};

use crate::store::Status;
use crate::target::Failure;
use crate::target::kernel::protocol::Trouble;

/// A context, a module, a function, a stream or an event.
pub type Handle = *mut c_void;

pub const OUT_OF_MEMORY: c_int = 2;

// Attributes of a device.
pub const MAX_THREADS_PER_BLOCK: c_int = 1;
pub const MAX_BLOCK_DIMS: [c_int; 3] = [2, 3, 4];
pub const MAX_SHARED_MEMORY_PER_BLOCK: c_int = 8;
pub const CLOCK_RATE_KHZ: c_int = 13;
pub const MULTIPROCESSOR_COUNT: c_int = 16;
pub const COMPUTE_MODE: c_int = 20;
pub const PCI_BUS: c_int = 33;
pub const PCI_DEVICE: c_int = 34;
pub const L2_CACHE_SIZE: c_int = 38;
pub const PCI_DOMAIN: c_int = 50;
pub const COMPUTE_CAPABILITY: [c_int; 2] = [75, 76];
pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;

// Attributes of a function.
pub const SHARED_SIZE_BYTES: c_int = 1;
pub const NUM_REGS: c_int = 4;
pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
#[must_use]
pub struct Code(pub c_int);

#[expect(clippy::too_many_arguments, reason = "the C function has them")]
mod api {
    use super::*;

    #[derive(WrapperApi)]
    pub struct Api {
        #[dlopen2_name = "cuInit"]
        init: unsafe extern "C" fn(flags: c_uint) -> Code,
        #[dlopen2_name = "cuGetErrorName"]
        error_name: unsafe extern "C" fn(code: Code, name: *mut *const c_char) -> Code,
        #[dlopen2_name = "cuDriverGetVersion"]
        driver_version: unsafe extern "C" fn(version: *mut c_int) -> Code,
        #[dlopen2_name = "cuDeviceGetCount"]
        device_count: unsafe extern "C" fn(count: *mut c_int) -> Code,
        #[dlopen2_name = "cuDeviceGet"]
        device: unsafe extern "C" fn(device: *mut c_int, index: c_int) -> Code,
        #[dlopen2_name = "cuDeviceGetName"]
        device_name: unsafe extern "C" fn(name: *mut u8, length: c_int, device: c_int) -> Code,
        #[dlopen2_name = "cuDeviceGetAttribute"]
        device_attribute:
            unsafe extern "C" fn(value: *mut c_int, attribute: c_int, device: c_int) -> Code,
        #[dlopen2_name = "cuDeviceTotalMem_v2"]
        device_bytes: unsafe extern "C" fn(bytes: *mut usize, device: c_int) -> Code,
        #[dlopen2_name = "cuDevicePrimaryCtxRetain"]
        retain_context: unsafe extern "C" fn(context: *mut Handle, device: c_int) -> Code,
        #[dlopen2_name = "cuCtxSetCurrent"]
        set_context: unsafe extern "C" fn(context: Handle) -> Code,
        #[dlopen2_name = "cuModuleLoadData"]
        load_module: unsafe extern "C" fn(module: *mut Handle, image: *const u8) -> Code,
        #[dlopen2_name = "cuModuleUnload"]
        unload_module: unsafe extern "C" fn(module: Handle) -> Code,
        #[dlopen2_name = "cuModuleGetFunction"]
        function: unsafe extern "C" fn(
            function: *mut Handle,
            module: Handle,
            name: *const c_char,
        ) -> Code,
        #[dlopen2_name = "cuModuleGetGlobal_v2"]
        global: unsafe extern "C" fn(
            address: *mut u64,
            bytes: *mut usize,
            module: Handle,
            name: *const c_char,
        ) -> Code,
        #[dlopen2_name = "cuFuncGetAttribute"]
        function_attribute:
            unsafe extern "C" fn(value: *mut c_int, attribute: c_int, function: Handle) -> Code,
        #[dlopen2_name = "cuFuncSetAttribute"]
        set_function_attribute:
            unsafe extern "C" fn(function: Handle, attribute: c_int, value: c_int) -> Code,
        /// From CUDA 12.4 on.
        #[dlopen2_name = "cuFuncGetParamInfo"]
        parameter: Option<
            unsafe extern "C" fn(
                function: Handle,
                index: usize,
                offset: *mut usize,
                bytes: *mut usize,
            ) -> Code,
        >,
        #[dlopen2_name = "cuMemAlloc_v2"]
        allocate: unsafe extern "C" fn(address: *mut u64, bytes: usize) -> Code,
        #[dlopen2_name = "cuMemFree_v2"]
        free: unsafe extern "C" fn(address: u64) -> Code,
        #[dlopen2_name = "cuMemcpyHtoD_v2"]
        write: unsafe extern "C" fn(to: u64, from: *const u8, bytes: usize) -> Code,
        #[dlopen2_name = "cuMemcpyDtoH_v2"]
        read: unsafe extern "C" fn(to: *mut u8, from: u64, bytes: usize) -> Code,
        #[dlopen2_name = "cuMemcpyDtoD_v2"]
        copy: unsafe extern "C" fn(to: u64, from: u64, bytes: usize) -> Code,
        #[dlopen2_name = "cuEventCreate"]
        create_event: unsafe extern "C" fn(event: *mut Handle, flags: c_uint) -> Code,
        #[dlopen2_name = "cuEventRecord"]
        record_event: unsafe extern "C" fn(event: Handle, stream: Handle) -> Code,
        #[dlopen2_name = "cuEventSynchronize"]
        await_event: unsafe extern "C" fn(event: Handle) -> Code,
        #[dlopen2_name = "cuEventElapsedTime"]
        milliseconds:
            unsafe extern "C" fn(milliseconds: *mut f32, start: Handle, end: Handle) -> Code,
        #[dlopen2_name = "cuLaunchKernel"]
        launch: unsafe extern "C" fn(
            function: Handle,
            grid_x: c_uint,
            grid_y: c_uint,
            grid_z: c_uint,
            block_x: c_uint,
            block_y: c_uint,
            block_z: c_uint,
            shared_bytes: c_uint,
            stream: Handle,
            parameters: *const *const u8,
            extra: *const c_void,
        ) -> Code,
    }
}

pub use api::Api;

// SAFETY: the signatures above are those of cuda.h.
static API: LazyLock<Option<Container<Api>>> =
    LazyLock::new(|| unsafe { Container::load("libcuda.so.1") }.ok());

pub fn load() -> Result<&'static Api, Trouble> {
    let missing =
        || Trouble::Unavailable("NVIDIA's driver, libcuda.so.1, is not installed".to_owned());
    let api = API.as_ref().ok_or_else(missing)?;
    // SAFETY: it takes no pointer.
    match unsafe { api.init(0) } {
        Code(0) => Ok(api),
        code => Err(Trouble::Unavailable(format!(
            "CUDA finds no device ({}); see nvidia-smi and CUDA_VISIBLE_DEVICES",
            code.name()
        ))),
    }
}

impl Code {
    pub fn name(self) -> String {
        let mut name = ptr::null();
        // SAFETY: on success, the driver has pointed `name` at a static string.
        let known = API.as_ref().and_then(|api| unsafe {
            (api.error_name(self, &mut name) == Code(0)).then(|| CStr::from_ptr(name))
        });
        known.map_or_else(
            || format!("error {}", self.0),
            |name| name.to_string_lossy().into_owned(),
        )
    }

    /// A fault sticks to the context, so after any error the worker must go.
    pub fn check(self) -> Result<(), Trouble> {
        if self == Code(0) {
            return Ok(());
        }
        let message = format!("CUDA reports {}", self.name());
        Err(Trouble::Spoilt(Failure {
            status: Status::Crashed,
            message,
            out_of_memory: self.0 == OUT_OF_MEMORY,
        }))
    }
}

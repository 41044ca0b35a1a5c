//! NVIDIA's management library, for a GPU's free memory, compute mode and energy.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use dlopen2::wrapper::{Container, WrapperApi};

use crate::target::kernel::protocol::Device;

const DEFAULT_COMPUTE_MODE: c_int = 0;

#[derive(WrapperApi)]
struct Api {
    #[dlopen2_name = "nvmlInit_v2"]
    init: unsafe extern "C" fn() -> c_int,
    #[dlopen2_name = "nvmlDeviceGetHandleByPciBusId_v2"]
    device_at: unsafe extern "C" fn(address: *const c_char, device: *mut *mut c_void) -> c_int,
    /// Total, free and used bytes.
    #[dlopen2_name = "nvmlDeviceGetMemoryInfo"]
    memory: unsafe extern "C" fn(device: *mut c_void, bytes: *mut [u64; 3]) -> c_int,
    #[dlopen2_name = "nvmlDeviceGetComputeMode"]
    compute_mode: unsafe extern "C" fn(device: *mut c_void, mode: *mut c_int) -> c_int,
    #[dlopen2_name = "nvmlDeviceGetTotalEnergyConsumption"]
    energy: unsafe extern "C" fn(device: *mut c_void, millijoules: *mut u64) -> c_int,
}

// SAFETY: the signatures above are those of nvml.h.
static API: LazyLock<Option<Container<Api>>> = LazyLock::new(|| unsafe {
    Container::<Api>::load("libnvidia-ml.so.1")
        .ok()
        .filter(|api| api.init() == 0)
});

pub struct Nvml {
    api: &'static Api,
    device: *mut c_void,
}

impl Nvml {
    pub fn device(address: &str) -> Option<Self> {
        let (api, address, mut device) =
            (API.as_ref()?, CString::new(address).ok()?, ptr::null_mut());
        // SAFETY: both pointers are to live values.
        (unsafe { api.device_at(address.as_ptr(), &mut device) } == 0)
            .then_some(Nvml { api, device })
    }

    /// Adds what only this library knows of a device, where it is installed.
    pub fn complete(device: &mut Device) {
        let Some(nvml) = device.address.as_deref().and_then(Nvml::device) else {
            return;
        };
        let (mut bytes, mut mode) = ([0, device.free_bytes, 0], DEFAULT_COMPUTE_MODE);
        // SAFETY: the handle is NVML's own, and the other pointers are to live values, which a
        // failed call leaves as they are.
        unsafe {
            nvml.api.memory(nvml.device, &mut bytes);
            nvml.api.compute_mode(nvml.device, &mut mode);
        }
        device.free_bytes = device.free_bytes.min(bytes[1]);
        device.exclusive |= mode != DEFAULT_COMPUTE_MODE;
    }

    /// The energy used since the driver was loaded.
    pub fn joules(&self) -> Option<f64> {
        let mut millijoules = 0;
        // SAFETY: as for `complete`.
        (unsafe { self.api.energy(self.device, &mut millijoules) } == 0)
            .then_some(millijoules as f64 * 1e-3)
    }
}

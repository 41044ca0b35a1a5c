//! The devices that OpenCL's platforms have.

use opencl3::device::{self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{self as codes, ClError};
use opencl3::platform::{Platform, get_platforms};

use super::NVIDIA;
use crate::target::kernel::driver::Nvml;
use crate::target::kernel::protocol::{Device, Trouble};

pub fn all() -> Result<Vec<Device>, Trouble> {
    let mut devices = Vec::new();
    for (at, platform) in platforms()?.iter().enumerate() {
        for (index, device) in of_platform(platform).enumerate() {
            devices.push(Device {
                platform: at,
                index,
                ..describe(platform, device)?
            });
        }
    }
    if devices.is_empty() {
        return Err(missing("OpenCL finds no device"));
    }
    Ok(devices)
}

pub fn find(wanted: &Device) -> Result<device::Device, Trouble> {
    (platforms()?.get(wanted.platform))
        .and_then(|platform| of_platform(platform).nth(wanted.index))
        .ok_or_else(|| Trouble::Unavailable(format!("{} is gone", wanted.name)))
}

fn missing(what: &str) -> Trouble {
    Trouble::Unavailable(format!(
        "{what}. Install your GPU's driver, or for the CPU the packages pocl-opencl-icd and ocl-icd-libopencl1."
    ))
}

fn of_platform(platform: &Platform) -> impl Iterator<Item = device::Device> {
    let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    ids.into_iter().map(device::Device::new)
}

fn platforms() -> Result<Vec<Platform>, Trouble> {
    match get_platforms() {
        Err(ClError(codes::DLOPEN_RUNTIME_LOAD_FAILED)) => Err(missing(
            "OpenCL's library, libOpenCL.so.1, is not installed",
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
        has_double: device.double_fp_config().is_ok_and(|config| config != 0),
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

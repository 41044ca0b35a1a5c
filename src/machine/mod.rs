//! The machine that measures: what it is, and how it is shared and held steady.

mod cores;
mod frequency;
mod lease;
mod noise;

use std::num::NonZero;
use std::sync::LazyLock;

use sysinfo::{CpuRefreshKind, Product, RefreshKind, System};

use crate::value::Name;

pub use cores::Cores;
pub use frequency::{FrequencyError, governor, hold_cpu, hold_gpu};
pub use lease::{Lease, Processor, lock};
pub use noise::timing_noise;

#[derive(Debug)]
pub struct Machine {
    pub cpu: Name,
    pub platform: Name,
    /// How many cores this process may use.
    pub cores: usize,
}

pub static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand = system
        .cpus()
        .first()
        .map(|cpu| cpu.brand().trim())
        .filter(|brand| !brand.is_empty());
    let platform = [
        System::name(),
        System::os_version(),
        Some(System::cpu_arch()),
    ];
    let platform = platform.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let board = Product::name().filter(|name| !name.trim().is_empty());
    Machine {
        cpu: brand.map_or_else(System::cpu_arch, str::to_owned).into(),
        platform: board
            .map_or(platform.clone(), |board| {
                format!("{platform} ({})", board.trim())
            })
            .into(),
        cores: std::thread::available_parallelism().map_or(1, NonZero::get),
    }
});

/// The machine's memory, or the container's share of it.
pub fn memory_bytes() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    (system.cgroup_limits()).map_or(system.total_memory(), |limits| limits.total_memory)
}

/// The one-minute load average.
pub fn load() -> f64 {
    System::load_average().one
}

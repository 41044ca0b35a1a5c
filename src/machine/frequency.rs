//! Holds clocks at their maximum. Each change is handed to the reaper before it is made, so it
//! is undone on every exit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::process::Supervisor;
use crate::quoting::quote;
use crate::value::Name;

#[derive(Debug, thiserror::Error)]
pub enum FrequencyError {
    #[error(
        "this machine offers no control of the CPU's frequency, as is usual in virtual machines; leave out --max-frequency"
    )]
    NoControl,
    #[error(
        "cannot set {path}: {source}; --max-frequency needs root, or write access to that file"
    )]
    Cpu { path: PathBuf, source: io::Error },
    #[error("cannot hold the GPU's clock, which needs an NVIDIA GPU, nvidia-smi and root: {0}")]
    Gpu(String),
}

/// A folder for each group of cores that share a clock.
fn policies() -> Vec<PathBuf> {
    let root = env::var_os("TUNEWRIGHT_SYSFS").map_or_else(|| PathBuf::from("/sys"), PathBuf::from);
    let entries = fs::read_dir(root.join("devices/system/cpu/cpufreq"))
        .into_iter()
        .flatten()
        .flatten();
    let mut policies: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| path.join("scaling_governor").exists())
        .collect();
    policies.sort();
    policies
}

fn setting(path: &Path) -> io::Result<String> {
    Ok(fs::read_to_string(path)?.trim().to_owned())
}

pub fn governor() -> Option<Name> {
    Some(
        setting(&policies().first()?.join("scaling_governor"))
            .ok()?
            .into(),
    )
}

pub fn hold_cpu(supervisor: &Supervisor) -> Result<(), FrequencyError> {
    // Offline cores have a policy that cannot be read.
    let online = |policy: &PathBuf| setting(&policy.join("scaling_governor")).is_ok();
    let policies: Vec<PathBuf> = policies().into_iter().filter(online).collect();
    if policies.is_empty() {
        return Err(FrequencyError::NoControl);
    }
    for policy in policies {
        let change = |name: &str, wanted: io::Result<String>| {
            let path = policy.join(name);
            let changed = wanted.and_then(|wanted| match setting(&path)? {
                before if before == wanted => Ok(()),
                before => {
                    supervisor.at_exit(&format!(
                        "echo {} > {}",
                        quote(&before),
                        quote(&path.to_string_lossy())
                    ))?;
                    fs::write(&path, wanted)
                }
            });
            changed.map_err(|source| FrequencyError::Cpu { path, source })
        };
        change("scaling_governor", Ok("performance".to_owned()))?;
        change(
            "scaling_min_freq",
            setting(&policy.join("scaling_max_freq")),
        )?;
    }
    Ok(())
}

/// `address` is the GPU's place on the PCI bus.
pub fn hold_gpu(supervisor: &Supervisor, address: &str) -> Result<(), FrequencyError> {
    let smi = |arguments: &[&str]| {
        let output = Command::new("nvidia-smi")
            .args(["-i", address])
            .args(arguments)
            .output();
        let output = output.map_err(|error| FrequencyError::Gpu(error.to_string()))?;
        let said = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        if output.status.success() {
            Ok(said)
        } else {
            Err(FrequencyError::Gpu(said))
        }
    };
    let maximum = smi(&[
        "--query-gpu=clocks.max.graphics",
        "--format=csv,noheader,nounits",
    ])?;
    let undo = format!("nvidia-smi -i {} --reset-gpu-clocks", quote(address));
    supervisor
        .at_exit(&undo)
        .map_err(|error| FrequencyError::Gpu(error.to_string()))?;
    smi(&[&format!("--lock-gpu-clocks={maximum},{maximum}")]).map(drop)
}

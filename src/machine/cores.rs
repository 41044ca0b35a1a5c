//! The cores that `--pin` names.

use std::str::FromStr;

use rustix::thread::{CpuSet, sched_getaffinity};

#[derive(Clone, Debug)]
pub struct Cores {
    pub set: CpuSet,
}

impl Cores {
    pub fn numbers(&self) -> Vec<usize> {
        (0..CpuSet::MAX_CPU)
            .filter(|core| self.set.is_set(*core))
            .collect()
    }
}

/// A list such as `2,4-7`.
impl FromStr for Cores {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let allowed = Cores {
            set: sched_getaffinity(None).map_err(|error| error.to_string())?,
        }
        .numbers();
        let mut set = CpuSet::new();
        for part in list.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = first
                .trim()
                .parse::<usize>()
                .ok()
                .zip(last.trim().parse::<usize>().ok());
            let (first, last) = range
                .filter(|(first, last)| first <= last)
                .ok_or("write the cores like `2` or `0,4-7`")?;
            for core in first..=last {
                if !allowed.contains(&core) {
                    return Err(format!(
                        "core {core} is not available; these are: {allowed:?}"
                    ));
                }
                set.set(core);
            }
        }
        Ok(Cores { set })
    }
}

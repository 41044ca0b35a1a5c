//! What was measured and where, and the filters that select by it.

use std::cmp::Ordering;
use std::str::FromStr;

use glob::Pattern;

use crate::store::Record;
use crate::value::Name;

/// One workload in one experiment on one machine. Times are compared only within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub experiment: Name,
    pub compiler: Name,
    pub program: Name,
    pub command: Name,
    pub dataset: Name,
    pub cpu: Name,
    pub platform: Name,
    /// Empty for a program on the CPU.
    pub device: Name,
}

impl Identity {
    pub const KEYS: [&'static str; 8] = [
        "experiment",
        "compiler",
        "program",
        "command",
        "dataset",
        "cpu",
        "platform",
        "device",
    ];

    pub fn of(record: &Record) -> Self {
        Identity {
            experiment: record.experiment,
            compiler: record.compiler,
            program: record.program,
            command: record.command,
            dataset: record.dataset,
            cpu: record.cpu,
            platform: record.platform,
            device: record.device.unwrap_or_default(),
        }
    }

    /// The values of [`Identity::KEYS`].
    pub fn values(&self) -> [Name; 8] {
        [
            self.experiment,
            self.compiler,
            self.program,
            self.command,
            self.dataset,
            self.cpu,
            self.platform,
            self.device,
        ]
    }

    /// The processor that ran the workload.
    pub fn machine(&self) -> Name {
        match self.device.is_empty() {
            true => self.cpu,
            false => self.device,
        }
    }

    /// The compiler and the processor alone. The platform is left out, as not every tool
    /// records it every time.
    pub fn toolchain(&self) -> Identity {
        Identity {
            compiler: self.compiler,
            cpu: self.cpu,
            device: self.device,
            ..Identity::default()
        }
    }

    /// The toolchain, the program and the command.
    pub fn benchmark(&self) -> Identity {
        Identity {
            program: self.program,
            command: self.command,
            ..self.toolchain()
        }
    }
}

/// Name order, with `N=9` before `N=10`.
impl Ord for Identity {
    fn cmp(&self, other: &Self) -> Ordering {
        let mut pairs = self.values().into_iter().zip(other.values());
        (pairs.find(|(a, b)| a != b)).map_or(Ordering::Equal, |(a, b)| {
            alphanumeric_sort::compare_str(a, b).then(a.cmp(&b))
        })
    }
}

impl PartialOrd for Identity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `KEY=GLOB`.
#[derive(Clone, Debug)]
pub struct Filter {
    key: usize,
    glob: Pattern,
}

#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    #[error("expected KEY=GLOB, where KEY is one of {}", Identity::KEYS.join(", "))]
    Key,
    #[error(transparent)]
    Glob(#[from] glob::PatternError),
}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let (key, glob) = text.split_once('=').ok_or(FilterError::Key)?;
        let key = Identity::KEYS.iter().position(|known| *known == key.trim());
        Ok(Filter {
            key: key.ok_or(FilterError::Key)?,
            glob: Pattern::new(glob)?,
        })
    }
}

impl Filter {
    /// Each key must match, through any one of the globs given for it.
    pub fn all_admit(filters: &[Filter], identity: &Identity) -> bool {
        let values = identity.values();
        let matches = |filter: &Filter| {
            let value = values[filter.key];
            value == filter.glob.as_str() || filter.glob.matches(&value)
        };
        (filters.iter()).all(|one| filters.iter().any(|f| f.key == one.key && matches(f)))
    }

    pub fn key(&self) -> &'static str {
        Identity::KEYS[self.key]
    }

    pub fn value_in(&self, identity: &Identity) -> Name {
        identity.values()[self.key]
    }
}

//! The builds that exist: each is made once, shared while it is wanted, and then removed.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::binary;
use super::commands::Commands;
use super::footprint::Footprint;
use super::shell::{Shell, Step};
use crate::process::{Cancel, Limit};
use crate::spec::{Builtin, Trial};
use crate::target::{Build, Failure, Fault};

/// Builds that other trials may want again are kept up to this number and size.
const SPARE_BUILDS: usize = 256;
const SPARE_BYTES: u64 = 1 << 30;

/// The oldest first, each with its size.
type Spares = VecDeque<(Arc<Slot>, u64)>;

pub struct Builds {
    slots: Mutex<HashMap<String, Weak<Slot>>>,
    /// `None` when no two jobs share a build.
    spare: Option<Mutex<Spares>>,
    /// Whether builds write outside their private folder, so that only one exists at a time.
    in_place: OnceLock<bool>,
    /// What was there before the first build.
    origin: OnceLock<Footprint>,
    /// The key of the last build, which is the one that exists when they are in place.
    last: Mutex<Option<String>>,
}

pub struct Slot {
    key: String,
    outcome: Mutex<Option<Result<Arc<Built>, Failure>>>,
}

pub struct Built {
    dir: TempDir,
    facts: Build,
    timeout: Duration,
}

impl Built {
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }
}

impl Builds {
    pub fn new(commands: Commands) -> Self {
        let Commands { experiment, spec } = commands;
        let in_place = OnceLock::new();
        if spec
            .build
            .as_ref()
            .is_some_and(|build| !build.names(Builtin::Exe) && !build.names(Builtin::Dir))
        {
            in_place.get_or_init(|| true);
        }
        let baseline = experiment.baseline(0);
        let is_run_time = |(at, count): (usize, usize)| {
            let mut other = baseline.clone();
            other.config[at] = (other.config[at] + 1) % count as u32;
            count > 1 && commands.build_key(&other) == commands.build_key(&baseline)
        };
        let counts = experiment.workloads[0]
            .space
            .parameters()
            .iter()
            .map(|parameter| parameter.values.len());
        let spaces_differ = experiment
            .workloads
            .windows(2)
            .any(|pair| !Arc::ptr_eq(&pair[0].space, &pair[1].space));
        let shared = spaces_differ || counts.enumerate().any(is_run_time);
        Builds {
            slots: Mutex::default(),
            spare: shared.then(Mutex::default),
            in_place,
            origin: OnceLock::new(),
            last: Mutex::default(),
        }
    }

    pub fn are_in_place(&self) -> bool {
        self.in_place.get() == Some(&true)
    }

    pub fn slot(&self, commands: Commands, trial: &Trial) -> Result<Arc<Slot>, Fault> {
        let key = commands.build_key(trial)?;
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(&key).and_then(Weak::upgrade) {
            return Ok(slot);
        }
        slots.retain(|_, slot| slot.strong_count() > 0);
        let slot = Arc::new(Slot {
            key: key.clone(),
            outcome: Mutex::default(),
        });
        slots.insert(key, Arc::downgrade(&slot));
        Ok(slot)
    }

    pub fn build(
        &self,
        slot: &Arc<Slot>,
        commands: Commands,
        shell: &Shell,
        trial: &Trial,
        limit: Limit,
    ) -> Result<Build, Fault> {
        let built = self.fill(slot, commands, shell, trial, limit)?;
        Ok(Build {
            keep: Some(slot.clone()),
            ..built.facts.clone()
        })
    }

    /// The trial's build, made again if another has since taken its place.
    pub fn ready(
        &self,
        commands: Commands,
        shell: &Shell,
        trial: &Trial,
        cancel: &Cancel,
    ) -> Result<Arc<Built>, Fault> {
        let slot = self.slot(commands, trial)?;
        let outcome = slot.outcome.lock().clone();
        let timeout = outcome
            .and_then(Result::ok)
            .map_or(Duration::MAX, |built| built.timeout);
        if self.are_in_place() && self.last.lock().as_ref() != Some(&slot.key) {
            *slot.outcome.lock() = None;
        }
        self.fill(&slot, commands, shell, trial, Limit { timeout, cancel })
    }

    fn fill(
        &self,
        slot: &Arc<Slot>,
        commands: Commands,
        shell: &Shell,
        trial: &Trial,
        limit: Limit,
    ) -> Result<Arc<Built>, Fault> {
        let mut outcome = slot.outcome.lock();
        if let Some(known) = &*outcome {
            return Ok(known.clone()?);
        }
        *self.last.lock() = None;
        let made = match self.make(commands, shell, trial, limit) {
            Ok(built) => Ok(Arc::new(built)),
            Err(Fault::Failed(failure)) if !failure.out_of_memory => Err(failure),
            Err(passing) => return Err(passing),
        };
        *self.last.lock() = Some(slot.key.clone());
        if let Some(spare) = &self.spare {
            let mut spare = spare.lock();
            spare.push_back((
                slot.clone(),
                made.as_ref()
                    .map_or(0, |built| binary::folder_bytes(built.dir())),
            ));
            while spare.len() > SPARE_BUILDS
                || spare.iter().map(|(_, bytes)| bytes).sum::<u64>() > SPARE_BYTES
            {
                spare.pop_front();
            }
        }
        Ok(outcome.insert(made).clone()?)
    }

    fn make(
        &self,
        commands: Commands,
        shell: &Shell,
        trial: &Trial,
        limit: Limit,
    ) -> Result<Built, Fault> {
        let dir = tempfile::Builder::new()
            .prefix("build-")
            .tempdir_in(shell.host.supervisor.scratch())?;
        let mut facts = Build::default();
        if let Some(build) = &commands.spec.build {
            let job = commands.job(trial, dir.path());
            // Without its private folder, the command names only what all builds share.
            let shared = commands.build_key(trial)?;
            let footprint = || Footprint::take(&shared, shell.folder);
            let origin = self.origin.get_or_init(footprint);
            facts.seconds = Some(
                shell
                    .run(Step::Build, &job.command(build)?, &job, limit)?
                    .wall
                    .as_secs_f64(),
            );
            facts.binary_hash = binary::hash(dir.path())?;
            if *self
                .in_place
                .get_or_init(|| footprint().written_since(origin).next().is_some())
            {
                let own = facts
                    .binary_hash
                    .filter(|_| job.file(Builtin::Exe).exists());
                facts.binary_hash = own.or_else(|| footprint().binary_hash(origin));
            } else {
                let mut at_run_time =
                    std::iter::once(&commands.spec.run).chain(&commands.spec.check.command);
                facts.hash_tells_all = !at_run_time.any(|command| command.names(Builtin::Flags));
            }
            let exe = job.file(Builtin::Exe).metadata().map(|exe| exe.len());
            facts.binary_bytes = exe
                .ok()
                .or_else(|| Some(binary::folder_bytes(dir.path())).filter(|bytes| *bytes > 0));
        }
        Ok(Built {
            dir,
            facts,
            timeout: limit.timeout,
        })
    }
}

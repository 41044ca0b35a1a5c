//! The builds that exist: each is made once, shared while it is wanted, and then removed.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::maker::Maker;
use super::site::Site;
use crate::process::{Cancel, Limit};
use crate::spec::Trial;
use crate::target::{Build, Failure, Fault};

/// Builds that other trials may want again are kept up to this number and size.
const SPARE_BUILDS: usize = 256;
const SPARE_BYTES: u64 = 1 << 30;

/// The oldest first, each with its size.
type Spares = VecDeque<(Arc<Slot>, u64)>;

pub struct Builds<'a> {
    pub maker: Maker<'a>,
    slots: Mutex<HashMap<String, Weak<Slot>>>,
    /// `None` when no two jobs share a build.
    spare: Option<Mutex<Spares>>,
    /// The baseline's, which outlasts its rehearsal.
    first: OnceLock<Arc<Slot>>,
    /// The key of the last build, which is the one that exists when they are in place.
    last: Mutex<Option<String>>,
}

pub struct Slot {
    key: String,
    outcome: Mutex<Option<Result<Arc<Built>, Failure>>>,
}

pub struct Built {
    pub site: Site,
    facts: Build,
    timeout: Duration,
}

impl<'a> Builds<'a> {
    pub fn new(maker: Maker<'a>) -> Self {
        let (commands, experiment) = (maker.commands, maker.commands.experiment);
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
            maker,
            first: OnceLock::new(),
            last: Mutex::default(),
        }
    }

    /// The first build, if it has succeeded.
    pub fn first(&self) -> Option<Arc<Built>> {
        self.first.get()?.outcome.lock().clone()?.ok()
    }

    pub fn slot(&self, trial: &Trial) -> Result<Arc<Slot>, Fault> {
        let key = self.maker.commands.build_key(trial)?;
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

    pub fn build(&self, slot: &Arc<Slot>, trial: &Trial, limit: Limit) -> Result<Build, Fault> {
        let built = self.fill(slot, trial, limit)?;
        Ok(Build {
            keep: Some(slot.clone()),
            ..built.facts.clone()
        })
    }

    /// The trial's build, made again if another has since taken its place.
    pub fn ready(&self, trial: &Trial, cancel: &Cancel) -> Result<Arc<Built>, Fault> {
        let slot = self.slot(trial)?;
        let outcome = slot.outcome.lock().clone();
        let timeout = outcome
            .and_then(Result::ok)
            .map_or(Duration::MAX, |built| built.timeout);
        if self.maker.builds_in_place() && self.last.lock().as_ref() != Some(&slot.key) {
            *slot.outcome.lock() = None;
        }
        self.fill(&slot, trial, Limit { timeout, cancel })
    }

    fn fill(&self, slot: &Arc<Slot>, trial: &Trial, limit: Limit) -> Result<Arc<Built>, Fault> {
        let mut outcome = slot.outcome.lock();
        if let Some(known) = &*outcome {
            return Ok(known.clone()?);
        }
        *self.last.lock() = None;
        let made = match self.maker.make(trial, limit) {
            Ok((site, facts)) => Ok(Arc::new(Built {
                site,
                facts,
                timeout: limit.timeout,
            })),
            Err(Fault::Failed(failure)) if !failure.out_of_memory => Err(failure),
            Err(passing) => return Err(passing),
        };
        *self.last.lock() = Some(slot.key.clone());
        self.first.get_or_init(|| slot.clone());
        if let Some(spare) = &self.spare {
            let mut spare = spare.lock();
            spare.push_back((
                slot.clone(),
                made.as_ref().map_or(0, |built| built.site.bytes()),
            ));
            while spare.len() > SPARE_BUILDS
                || spare.iter().map(|(_, bytes)| bytes).sum::<u64>() > SPARE_BYTES
            {
                spare.pop_front();
            }
        }
        Ok(outcome.insert(made).clone()?)
    }
}

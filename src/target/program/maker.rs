//! Makes one build, with a profile where it is asked for, and says what it has made.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use parking_lot::Mutex;

use super::commands::{Commands, Job};
use super::footprint::Footprint;
use super::generated::Generation;
use super::placing::Place;
use super::profile::{self, Profiler};
use super::readers::Readers;
use super::shell::{Shell, Step};
use super::site::Site;
use super::witness::{self, Witness};
use crate::process::Limit;
use crate::spec::{Builtin, Template, Trial, calls_only_a_compiler};
use crate::store::Status;
use crate::target::{Build, Fault, TargetError};
use crate::value::Name;

pub struct Maker<'a> {
    pub commands: Commands<'a>,
    pub shell: Shell<'a>,
    /// As records name it.
    pub compiler: Name,
    pub profiler: Profiler,
    pub generation: Generation,
    witness: Option<Witness>,
    place: OnceLock<Place>,
    has_threads: OnceLock<bool>,
    /// Two runs at once could fight over a file or a port.
    training: Mutex<()>,
}

impl<'a> Maker<'a> {
    pub fn new(
        commands: Commands<'a>,
        shell: Shell<'a>,
        compiler: Name,
        profiler: Profiler,
    ) -> Result<Self, TargetError> {
        let Commands { experiment, spec } = commands;
        let hides_calls = spec
            .build
            .as_ref()
            .is_some_and(|build| build.names(Builtin::Flags) && !calls_only_a_compiler(build));
        let named = spec.cc.iter().take(1).chain(spec.cxx.iter().take(1));
        let witness = (hides_calls && experiment.flag_sets.vary() && !spec.is_rust)
            .then(|| Witness::install(shell.host.supervisor.scratch(), named));
        Ok(Maker {
            commands,
            shell,
            compiler,
            profiler,
            generation: Generation::default(),
            witness: witness.transpose()?,
            place: OnceLock::new(),
            has_threads: OnceLock::new(),
            training: Mutex::default(),
        })
    }

    pub fn builds_in_place(&self) -> bool {
        self.origin().is_some()
    }

    /// What the folder held at first, where builds are made in it.
    pub(super) fn origin(&self) -> Option<&Footprint> {
        match self.place.get()? {
            Place::Shared(origin) => Some(origin),
            _ => None,
        }
    }

    pub fn may_have_threads(&self) -> bool {
        self.has_threads.get().is_none_or(|known| *known)
    }

    pub fn make(&self, trial: &Trial, limit: Limit) -> Result<(Site, Build), Fault> {
        let Some(command) = &self.commands.spec.build else {
            return Ok((self.site(&Place::Folder)?, Build::default()));
        };
        let is_first = self.place.get().is_none();
        let (site, mut facts) = match self.place.get() {
            Some(place) => self.build(place, command, trial, limit)?,
            None => {
                let (place, site, facts) = self.first(command, trial, limit)?;
                self.place.get_or_init(|| place);
                (site, facts)
            }
        };
        let (products, exe) = (
            site.products(&self.commands.spec.run.text),
            self.commands.at(trial, &site).file(Builtin::Exe),
        );
        self.generation.note(&site, &self.folder().canonicalize()?);
        facts.binary_hash = products.hash()?;
        facts.binary_bytes = exe
            .metadata()
            .map(|exe| exe.len())
            .ok()
            .or(Some(products.bytes()).filter(|bytes| *bytes > 0));
        if let Some(origin) = self.origin() {
            let own = facts.binary_hash.filter(|_| exe.exists());
            facts.binary_hash = own.or_else(|| {
                self.footprint(trial, self.folder())
                    .ok()?
                    .binary_hash(origin)
            });
        } else {
            let spec = self.commands.spec;
            let mut at_run_time = std::iter::once(&spec.run).chain(&spec.check.command);
            facts.hash_tells_all = !at_run_time.any(|command| command.names(Builtin::Flags));
        }
        if self.commands.trainer(trial).is_none() {
            self.has_threads
                .get_or_init(|| products.may_start_threads());
        }
        let doubt = self.doubt(command, trial, &products, is_first)?;
        facts.remark = facts.remark.or(doubt);
        Ok((site, facts))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.commands.experiment.folder
    }

    pub(super) fn site(&self, place: &Place) -> Result<Site, Fault> {
        let tree = match place {
            Place::Copies(tree) => Some(tree.clone()),
            _ => None,
        };
        Ok(Site::new(
            self.shell.host.supervisor.scratch(),
            self.folder(),
            tree,
        )?)
    }

    pub(super) fn build(
        &self,
        place: &Place,
        command: &Template,
        trial: &Trial,
        limit: Limit,
    ) -> Result<(Site, Build), Fault> {
        let site = self.site(place)?;
        let facts = self.build_at(&site, command, trial, limit)?;
        Ok((site, facts))
    }

    pub(super) fn build_at(
        &self,
        site: &Site,
        command: &Template,
        trial: &Trial,
        limit: Limit,
    ) -> Result<Build, Fault> {
        let start = Instant::now();
        let Commands { experiment, .. } = self.commands;
        let (flags, log) = (experiment.flags(trial), site.root().join("calls"));
        // Only other flags than the baseline's show whether a build takes them or has its own.
        let is_telling = flags != experiment.flag_sets.baseline() && command.names(Builtin::Flags);
        let mut job = self.commands.at(trial, site);
        job.environment.extend(
            self.witness
                .iter()
                .filter(|_| is_telling)
                .flat_map(|witness| witness.environment(log.clone())),
        );
        let remark = || {
            let calls = match self.witness {
                Some(_) => fs::read_to_string(&log).ok(),
                None => self
                    .commands
                    .at(trial, site)
                    .command(command)
                    .ok()
                    .filter(|_| calls_only_a_compiler(command)),
            };
            witness::remark(flags, &calls.filter(|_| is_telling)?)
        };
        let built = match self.commands.trainer(trial) {
            Some(trainer) => self.guide(site, command, job, &trainer, limit),
            None => self.step(Step::Build, command, &job, limit),
        };
        match (built, remark()) {
            (Err(Fault::Failed(mut failure)), Some(remark)) => {
                failure.message += &format!("\n({remark})");
                Err(failure.into())
            }
            (built, remark) => built.map(|()| Build {
                seconds: Some(start.elapsed().as_secs_f64()),
                remark: remark.map(Into::into),
                ..Build::default()
            }),
        }
    }

    fn step(&self, step: Step, command: &Template, job: &Job, limit: Limit) -> Result<(), Fault> {
        self.shell
            .run(step, &job.command(command)?, job, limit)
            .map(drop)
    }

    fn guide(
        &self,
        site: &Site,
        command: &Template,
        mut job: Job,
        trainer: &Trial,
        limit: Limit,
    ) -> Result<(), Fault> {
        let (flags, profile) = (job.flags.clone(), site.root().join("profile"));
        let missing = |why: String| {
            Err(Fault::failed(
                Status::BuildFailed,
                format!("the profile is missing: {why}"),
            ))
        };
        job.flags = self
            .profiler
            .generating(&flags, &profile, self.may_have_threads());
        self.step(Step::Build, command, &job, limit)?;
        profile::discard(&profile)?;
        {
            let _alone = self.training.lock();
            self.step(
                Step::Train,
                &self.commands.spec.run,
                &self.commands.at(trainer, site),
                limit,
            )?;
        }
        if profile::written(&profile).is_empty() {
            return missing("the training run wrote none. The flags must reach the compiler and the linker, and the program must end by `exit` or by returning".to_owned());
        }
        if let Some(merge) = self.profiler.merging(&profile) {
            self.shell.run(Step::Build, &merge, &job, limit)?;
        }

        site.clear()?;
        // GCC only warns of a profile that it cannot find, and a build may hide that.
        let readers = Readers::watch(self.profiler.files(&profile))?;
        job.flags = self.profiler.using(&flags, &profile);
        self.step(Step::Build, command, &job, limit)?;
        readers.unread().first().map_or(Ok(()), |path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.rsplit('#').next().unwrap_or_default();
            missing(format!("the second build did not read {name}. GCC finds a profile by its object's path, so both builds must use the same paths"))
        })
    }
}

//! Makes one build, with a profile where it is asked for, and says what it has made.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use parking_lot::Mutex;

use super::commands::{Commands, Job};
use super::placing::Place;
use super::profile::{self, Profiler, Readers};
use super::shell::{Shell, Step};
use super::site::Site;
use super::witness::{self, Witness};
use crate::process::Limit;
use crate::spec::{Builtin, Mistake, Template, Trial, calls_only_a_compiler};
use crate::store::Status;
use crate::target::{Build, Fault, TargetError};

pub struct Maker<'a> {
    pub commands: Commands<'a>,
    pub shell: Shell<'a>,
    pub profiler: Profiler,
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
        profiler: Profiler,
    ) -> Result<Self, TargetError> {
        let Commands { experiment, spec } = commands;
        let hides_calls = |build: &Template| {
            let takes_flags = build.names(Builtin::Flags) && experiment.flag_sets.vary();
            !calls_only_a_compiler(build) && (takes_flags || spec.exports_the_compiler())
        };
        let witness = (spec.build.as_ref().is_some_and(hides_calls) && !spec.is_rust)
            .then(|| Witness::install(shell.host.supervisor.scratch(), spec.driver_words()));
        Ok(Maker {
            commands,
            shell,
            profiler,
            witness: witness.transpose()?,
            place: OnceLock::new(),
            has_threads: OnceLock::new(),
            training: Mutex::default(),
        })
    }

    pub fn builds_in_place(&self) -> bool {
        matches!(self.place.get(), Some(Place::Shared(_)))
    }

    pub fn may_have_threads(&self) -> bool {
        self.has_threads.get().is_none_or(|known| *known)
    }

    pub fn make(&self, trial: &Trial, limit: Limit) -> Result<(Site, Build), Fault> {
        let Some(command) = &self.commands.spec.build else {
            return Ok((self.site(&Place::Folder)?, Build::default()));
        };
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
        facts.binary_hash = products.hash()?;
        facts.binary_bytes = exe
            .metadata()
            .map(|exe| exe.len())
            .ok()
            .or(Some(products.bytes()).filter(|bytes| *bytes > 0));
        if let Some(Place::Shared(origin)) = self.place.get() {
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
        let Commands { experiment, spec } = self.commands;
        let (flags, log) = (experiment.flags(trial), site.root().join("calls"));
        // Only other flags than the baseline's show whether a build takes them or has its own.
        let is_telling = flags != experiment.flag_sets.baseline() && command.names(Builtin::Flags);
        // Outside a copy, CMake would remember the witness as the user's compiler.
        let is_first_of_a_choice =
            spec.exports_the_compiler() && self.place.get().is_none() && site.copy().is_some();
        let witness = (self.witness.as_ref()).filter(|_| is_telling || is_first_of_a_choice);
        let mut job = self.commands.at(trial, site);
        let own_call = job
            .command(command)
            .ok()
            .filter(|_| calls_only_a_compiler(command));
        job.environment
            .extend(witness.iter().flat_map(|it| it.environment(log.clone())));
        let built = match self.commands.trainer(trial) {
            Some(trainer) => self.guide(site, command, job, &trainer, limit),
            None => self.step(Step::Build, command, &job, limit),
        };
        let calls = witness.map_or(own_call, |_| fs::read_to_string(&log).ok());
        let calls = calls.unwrap_or_default();
        let stranger = witness.and_then(|witness| witness.stranger(&calls));
        let stranger = stranger.map(|other| {
            format!(
                "the build compiles with {other}, and not with {}",
                spec.driver().join(" ")
            )
        });
        let advice =
            "pass it as `make CC=\"{cc}\"`, or name the build's own as `compiler` in [flags]";
        if let Some(problem) = stranger.as_ref().filter(|_| is_first_of_a_choice) {
            let mistake = Mistake::new(command.span.clone(), problem).help(advice);
            return Err(TargetError::from(experiment.source.error(mistake)).into());
        }
        let remark = (stranger.map(|problem| format!("{problem}; {advice}")))
            .or_else(|| witness::remark(flags, &calls).filter(|_| is_telling));
        match (built, remark) {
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
        let readers = Readers::watch(self.profiler.files(&profile))?;
        job.flags = self.profiler.using(&flags, &profile);
        self.step(Step::Build, command, &job, limit)?;
        readers.first_unread().map_or(Ok(()), |path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.rsplit('#').next().unwrap_or_default();
            missing(format!("the second build did not read {name}. GCC finds a profile by its object's path, so both builds must use the same paths"))
        })
    }
}

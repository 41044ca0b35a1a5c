//! Makes one build: in the spec's folder or in a private copy, and with a profile where it is asked for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use regex::Regex;

use super::commands::{Commands, Job};
use super::compiler::calls_only_a_compiler;
use super::footprint::Footprint;
use super::profile::{self, Profiler, Readers};
use super::shell::{Shell, Step};
use super::site::Site;
use super::tree::Tree;
use super::witness::{self, Witness};
use crate::fingerprint::Files;
use crate::mentions::Mentions;
use crate::process::Limit;
use crate::source_files::is_code;
use crate::spec::{Builtin, Mistake, Template, Trial};
use crate::store::Status;
use crate::target::{Build, Fault, TargetError};

/// These keep files beside the sources, and skip what they find built.
static BUILD_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s;&|(/])(?:g?make|cmake|ninja|cargo|meson|scons|configure)(?:[\s;&|)]|$)")
        .expect("the pattern is valid")
});

/// Where builds happen. The first one shows which it must be.
#[derive(Clone)]
enum Place {
    /// In the spec's folder, writing only into `{dir}`.
    Folder,
    Copies(Arc<Tree>),
    /// In the spec's folder, where each build replaces the last.
    Shared,
}

pub struct Maker<'a> {
    pub commands: Commands<'a>,
    pub shell: Shell<'a>,
    pub profiler: Profiler,
    witness: Option<Witness>,
    place: OnceLock<Place>,
    /// What was outside the private folders before the first build.
    origin: OnceLock<Footprint>,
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
            profiler,
            witness: witness.transpose()?,
            place: OnceLock::new(),
            origin: OnceLock::new(),
            has_threads: OnceLock::new(),
            training: Mutex::default(),
        })
    }

    pub fn builds_in_place(&self) -> bool {
        matches!(self.place.get(), Some(Place::Shared))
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
            None => self.first(command, trial, limit)?,
        };
        let (products, exe) = (
            site.products(),
            self.commands.at(trial, &site).file(Builtin::Exe),
        );
        facts.binary_hash = products.hash()?;
        facts.binary_bytes = exe
            .metadata()
            .map(|exe| exe.len())
            .ok()
            .or(Some(products.bytes()).filter(|bytes| *bytes > 0));
        if let Some(origin) = self.origin.get().filter(|_| self.builds_in_place()) {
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

    fn folder(&self) -> &Path {
        &self.commands.experiment.folder
    }

    fn site(&self, place: &Place) -> Result<Site, Fault> {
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

    fn footprint(&self, trial: &Trial, folder: &Path) -> Result<Footprint, Fault> {
        let (build, run) = self.commands.shared_parts(trial)?;
        Ok(Footprint::take(&build, &run, folder))
    }

    /// Builds, and learns where builds must happen. Whatever may write among the sources is tried
    /// in a copy first.
    fn first(
        &self,
        command: &Template,
        trial: &Trial,
        limit: Limit,
    ) -> Result<(Site, Build), Fault> {
        let origin = self.footprint(trial, self.folder())?;
        let origin = self.origin.get_or_init(|| origin);
        let wrote_outside = || {
            Ok::<_, Fault>(
                self.footprint(trial, self.folder())?
                    .written_since(origin)
                    .next()
                    .is_some(),
            )
        };
        let has_own_folder = command.names(Builtin::Exe) || command.names(Builtin::Dir);
        let (is_tool, in_place) = (
            BUILD_TOOL.is_match(&command.text),
            self.commands.spec.in_place,
        );

        let may_write_in_tree = !in_place && (!has_own_folder || !calls_only_a_compiler(command));
        let mut built = None;
        match may_write_in_tree.then(|| self.tree(trial)).flatten() {
            Some(tree) => {
                let copies = Place::Copies(tree.into());
                let site = self.site(&copies)?;
                let before = self.footprint(trial, &site.folder)?;
                match self.build_at(&site, command, trial, limit) {
                    Ok(facts) => {
                        let after = self.footprint(trial, &site.folder)?;
                        let wrote_in_tree = after.written_since(&before).next().is_some();
                        if (wrote_in_tree || (is_tool && has_own_folder)) && !wrote_outside()? {
                            self.place.get_or_init(|| copies);
                            return Ok((site, facts));
                        }
                        built = site.without_copy(self.folder()).map(|site| (site, facts));
                    }
                    Err(Fault::Failed(mut failure)) if is_tool => {
                        failure.message += "\n(it ran in a private copy of the folder; `in_place = true` builds in the folder itself)";
                        return Err(failure.into());
                    }
                    Err(Fault::Failed(_)) => {}
                    Err(fault) => return Err(fault),
                }
            }
            None if may_write_in_tree && is_tool => {
                let mistake = Mistake::new(
                    command.span.clone(),
                    "this folder has too many files to copy for each build",
                )
                .help("put the spec in the project's own folder, or set `in_place = true`");
                return Err(
                    TargetError::from(self.commands.experiment.source.error(mistake)).into(),
                );
            }
            None => {}
        }
        let built = built.map_or_else(|| self.build(&Place::Folder, command, trial, limit), Ok)?;
        let is_shared = in_place || !has_own_folder || wrote_outside()?;
        self.place.get_or_init(|| {
            if is_shared {
                Place::Shared
            } else {
                Place::Folder
            }
        });
        Ok(built)
    }

    /// The spec's folder, and those beside or above it in which the build finds code.
    fn tree(&self, trial: &Trial) -> Option<Tree> {
        let folder = self.folder().canonicalize().ok()?;
        let (build, run) = self.commands.shared_parts(trial).ok()?;
        let code = Files::find(self.commands.experiment).ok()?;
        let holding_code = code
            .all()
            .into_iter()
            .filter(|path| is_code(path))
            .filter_map(|path| path.parent());
        let named = Mentions::of(&build).existing(self.folder());
        let is_relative = |path: &&Path| {
            let inner = path.strip_prefix(self.folder());
            inner.is_ok_and(|inner| inner.components().any(|part| part == Component::ParentDir))
        };
        let beside = holding_code.chain(
            named
                .iter()
                .map(PathBuf::as_path)
                .filter(|path| path.is_dir()),
        );
        let beside = beside.filter(is_relative).flat_map(fs::canonicalize);
        let folders: BTreeSet<PathBuf> = beside.chain([folder.clone()]).collect();
        Tree::list(
            &folders,
            &Mentions::of(&format!("{build}\n{run}")).appended(&folder),
        )
    }

    fn build(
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

    fn build_at(
        &self,
        site: &Site,
        command: &Template,
        trial: &Trial,
        limit: Limit,
    ) -> Result<Build, Fault> {
        let start = std::time::Instant::now();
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

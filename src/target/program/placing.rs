//! Finds out where builds must happen. The first one shows it, and whatever may write among the
//! sources is tried in a copy first.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::footprint::Footprint;
use super::maker::Maker;
use super::site::Site;
use super::tree::Tree;
use crate::fingerprint::Files;
use crate::mentions::Mentions;
use crate::process::Limit;
use crate::source_files::{is_code, is_log, is_makefile, is_source};
use crate::spec::{Builtin, Mistake, Template, Trial, calls_only_a_compiler};
use crate::target::{Build, Fault, TargetError};

/// These keep files beside the sources, and skip what they find built.
static BUILD_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s;&|(/])(?:g?make|cmake|ninja|cargo|meson|scons|configure)(?:[\s;&|)]|$)")
        .expect("the pattern is valid")
});

static UPWARDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\.\./)+\w[\w.+-]*").expect("the pattern is valid"));

#[derive(Clone)]
pub enum Place {
    /// In the spec's folder, writing only into `{dir}`.
    Folder,
    Copies(Arc<Tree>),
    /// In the spec's folder, where each build replaces the last. With what was there at first.
    Shared(Arc<Footprint>),
}

impl Maker<'_> {
    /// Makes the first build, and tells where the others must be made.
    pub(super) fn first(
        &self,
        command: &Template,
        trial: &Trial,
        limit: Limit,
    ) -> Result<(Place, Site, Build), Fault> {
        let origin = self.footprint(trial, self.folder())?;
        let has_own_folder = command.names(Builtin::Exe) || command.names(Builtin::Dir);
        let (is_tool, in_place) = (
            BUILD_TOOL.is_match(&command.text),
            self.commands.spec.in_place,
        );
        let may_write_in_tree = !in_place && (!has_own_folder || !calls_only_a_compiler(command));

        let mut built = None;
        if let Some(tree) = may_write_in_tree.then(|| self.tree(trial)).flatten() {
            let copies = Place::Copies(tree.into());
            let site = self.site(&copies)?;
            let before = self.footprint(trial, &site.folder)?;
            match self.build_at(&site, command, trial, limit) {
                Ok(facts) => {
                    let needs_copy = (is_tool && has_own_folder)
                        || site.written().iter().any(|(path, _)| !is_log(path))
                        || self.has_written(trial, &site.folder, &before)?;
                    if needs_copy && !self.has_written(trial, self.folder(), &origin)? {
                        return Ok((copies, site, facts));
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
        } else if may_write_in_tree && is_tool {
            let mistake = Mistake::new(
                command.span.clone(),
                "this folder has too many files to copy for each build",
            )
            .help("put the spec in the project's own folder, or set `in_place = true`");
            return Err(TargetError::from(self.commands.experiment.source.error(mistake)).into());
        }

        let (site, facts) =
            built.map_or_else(|| self.build(&Place::Folder, command, trial, limit), Ok)?;
        let is_shared =
            in_place || !has_own_folder || self.has_written(trial, self.folder(), &origin)?;
        let place = if is_shared {
            Place::Shared(origin.into())
        } else {
            Place::Folder
        };
        Ok((place, site, facts))
    }

    pub(super) fn footprint(&self, trial: &Trial, folder: &Path) -> Result<Footprint, Fault> {
        let (build, run) = self.commands.shared_parts(trial)?;
        Ok(Footprint::take(&build, &run, folder))
    }

    fn has_written(&self, trial: &Trial, folder: &Path, before: &Footprint) -> Result<bool, Fault> {
        Ok(self
            .footprint(trial, folder)?
            .written_since(before)
            .next()
            .is_some())
    }

    /// The spec's folder, and those outside it that the build names or finds code in.
    fn tree(&self, trial: &Trial) -> Option<Tree> {
        let folder = self.folder().canonicalize().ok()?;
        let (build, run) = self.commands.shared_parts(trial).ok()?;
        let files = Files::find(self.commands.experiment).ok()?;
        let code = files.all().into_iter().filter(|path| is_code(path));
        let mut named = Mentions::of(&build).existing(self.folder());
        named.extend(
            files
                .all()
                .into_iter()
                .flat_map(|path| folders_beside(path)),
        );
        let named = named
            .iter()
            .map(PathBuf::as_path)
            .filter(|path| path.is_dir());
        let leads_up = |path: &&Path| {
            let inner = path.strip_prefix(self.folder());
            inner.is_ok_and(|inner| inner.components().any(|part| part == Component::ParentDir))
        };
        let beside = code
            .filter_map(|path| path.parent())
            .chain(named)
            .filter(leads_up);
        // Objects go beside their sources, and so through a link into the user's own folder.
        let sources = files.all().into_iter().filter(|path| is_source(path));
        let homes = BTreeSet::from_iter(sources.filter_map(|path| path.parent()));
        let linked = (homes.into_iter().flat_map(Path::ancestors))
            .filter(|path| path.starts_with(self.folder()) && path.is_symlink())
            .flat_map(fs::canonicalize);
        let own = BTreeSet::from_iter(beside.flat_map(fs::canonicalize).chain([folder.clone()]));
        let mut tree = Tree::list(
            (&own, &linked.collect()),
            &Mentions::of(&format!("{build}\n{run}")).appended(&folder),
            &self.shell.host.supervisor.scratch().join("large-files"),
        )?;
        for path in self.generation.varying() {
            tree.leave_out(&folder.join(path));
        }
        if !build.contains("mkdir") {
            let entered = Mentions::of(&build).entered(&folder);
            entered
                .iter()
                .flat_map(fs::canonicalize)
                .for_each(|it| tree.keep_empty(it));
        }
        Some(tree)
    }
}

/// The folders beside its own that a Makefile names, such as `../obj`.
fn folders_beside(path: &Path) -> Vec<PathBuf> {
    let text = is_makefile(path)
        .then(|| fs::read_to_string(path).ok())
        .flatten()
        .unwrap_or_default();
    UPWARDS
        .find_iter(&text)
        .map(|found| path.with_file_name(found.as_str()))
        .collect()
}

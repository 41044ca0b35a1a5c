//! Settles an experiment's fingerprints. Where one matches no record, the baseline is first run
//! once: the files that it writes are no sources, and may be all that has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::Paths;
use super::notes::Written;
use super::{Files, Fingerprint, FingerprintError, Notes, Watch};
use crate::machine::Cores;
use crate::source_files::{hash_file, is_authored, is_binary, is_build_file, is_code, is_log};
use crate::spec::{Experiment, Subject};
use crate::store::Record;
use crate::target::Setting;
use crate::value::Name;

pub struct Settled {
    /// One for each workload.
    pub ids: Vec<Name>,
    pub watch: Watch,
    /// Why stored records do not count, such as "main.c changed".
    pub reasons: BTreeSet<String>,
}

/// One for each workload.
type Fingerprints = Vec<Rc<Fingerprint>>;

struct Settling<'a> {
    experiment: &'a Experiment,
    setting: &'a Setting,
    pin: Option<&'a Cores>,
    /// The fingerprint and the dataset of each stored record.
    known: HashSet<(Name, Name)>,
}

/// `folder` holds the `stored` records. `rehearse` runs the given workloads' baselines, and tells
/// which files they made in a private copy.
pub fn settle<E: From<FingerprintError>>(
    experiment: &Experiment,
    (setting, pin): (&Setting, Option<&Cores>),
    (folder, stored): (&Path, &[Record]),
    rehearse: impl FnOnce(&[usize]) -> Result<Vec<PathBuf>, E>,
) -> Result<Settled, E> {
    let known = stored
        .iter()
        .map(|record| (record.fingerprint, record.dataset));
    let settling = Settling {
        experiment,
        setting,
        pin,
        known: known.collect(),
    };
    let notes = Notes::new(folder, experiment);
    let (remembered, rewritten) = (notes.files(Written::Anew), notes.files(Written::Over));
    let watching = |files: &Files, written: &Paths| {
        Watch::new(&files.clone().without(written), |path| {
            is_watched(experiment, path)
        })
    };
    let mut outputs = &remembered | &own_streams(experiment);
    // Code that every build generates alike has been edited, if it is otherwise now.
    for (path, constant) in notes.generated() {
        let path = experiment.folder.join(path);
        if constant
            .zip(hash_file(&path).ok())
            .is_some_and(|(then, now)| then != now)
        {
            outputs.remove(&path);
        }
    }
    let mut files = Files::find(experiment)?.without(&outputs);
    let (mut fingerprints, mut watch) = (settling.compute(&files)?, watching(&files, &rewritten));
    let (unknown, mut rehearsed) = (settling.unknown(&fingerprints), Ok(Vec::new()));
    if !unknown.is_empty() {
        let before = files.stamps();
        rehearsed = rehearse(&unknown);
        let products = rehearsed.as_deref().unwrap_or_default();
        files = Files::find(experiment)?;
        let mut touched = files.stamps();
        touched.retain(|path, stamp| before.get(path) != Some(stamp));
        let touched = Paths::from_iter(touched.into_keys());
        // Only a new file is remembered as an output. One that changed may have been edited.
        let new = touched.iter().filter(|path| !before.contains_key(*path));
        outputs.extend(new.chain(products).cloned());
        if !touched.is_empty() || !products.is_empty() {
            files = files.without(&outputs);
            fingerprints = settling.recompute(&files, &touched, &fingerprints)?;
            watch = watching(&files, &touched);
        }
        if !touched.is_subset(&rewritten) {
            notes.keep_files(Written::Over, &touched)?;
        }
    }
    // What a baseline has written before it failed is no source either.
    if outputs != remembered {
        notes.keep_files(Written::Anew, &outputs)?;
    }
    rehearsed?;
    Ok(Settled {
        ids: fingerprints.iter().map(|one| one.id()).collect(),
        watch,
        reasons: settling.explain(&fingerprints, stored, &notes)?,
    })
}

impl Settling<'_> {
    fn compute(&self, files: &Files) -> Result<Fingerprints, FingerprintError> {
        Fingerprint::all(self.experiment, files, self.setting, self.pin)
    }

    /// The workloads whose fingerprint no record has.
    fn unknown(&self, fingerprints: &Fingerprints) -> Vec<usize> {
        let key = |at: usize| (fingerprints[at].id(), self.experiment.workloads[at].dataset);
        (0..fingerprints.len())
            .filter(|at| !self.known.contains(&key(*at)))
            .collect()
    }

    /// After a baseline that has `touched` some files. A source that the build rewrites, or an
    /// input that the run leaves as it was, still counts.
    fn recompute(
        &self,
        files: &Files,
        touched: &Paths,
        before: &Fingerprints,
    ) -> Result<Fingerprints, FingerprintError> {
        let counting = |still_counts: &dyn Fn(&Path) -> bool| {
            let is_source = |path: &&PathBuf| {
                is_code(path)
                    || is_listed(self.experiment, path)
                    || (!is_binary(path) && still_counts(path))
            };
            let written = touched.iter().filter(|path| !is_source(path));
            self.compute(&files.clone().without(&written.cloned().collect()))
        };
        let folder = &self.experiment.folder;
        let mut fingerprints = counting(&|path| before.iter().any(|one| one.has(path, folder)))?;
        // An output looks untouched when the baseline happened to run last. So where the stored
        // records have counted such files otherwise, they decide.
        for all_count in [false, true] {
            let unmatched = self.unknown(&fingerprints).len();
            if unmatched == 0 || self.known.is_empty() {
                break;
            }
            let other = counting(&|_| all_count)?;
            if self.unknown(&other).len() < unmatched {
                fingerprints = other;
            }
        }
        Ok(fingerprints)
    }

    /// Says how the new fingerprints differ from their datasets' last, and keeps them for next time.
    fn explain(
        &self,
        fingerprints: &Fingerprints,
        stored: &[Record],
        notes: &Notes,
    ) -> Result<BTreeSet<String>, FingerprintError> {
        let mut latest: HashMap<Name, &Record> = HashMap::new();
        for record in stored {
            let kept = latest.entry(record.dataset).or_insert(record);
            *kept = std::cmp::max_by_key(*kept, record, |record| record.at);
        }
        let (mut reasons, mut seen) = (BTreeSet::new(), HashSet::new());
        for at in self.unknown(fingerprints) {
            let (new, last) = (
                &fingerprints[at],
                latest.get(&self.experiment.workloads[at].dataset),
            );
            let last = last.map(|record| record.fingerprint);
            if seen.insert((new.id(), last)) {
                reasons.extend(
                    last.into_iter()
                        .flat_map(|last| match notes.fingerprint(&last) {
                            Some(earlier) => new.changes_since(&earlier),
                            None => vec!["the stored records have another fingerprint".to_owned()],
                        }),
                );
                notes.keep_fingerprint(new)?;
            }
        }
        Ok(reasons)
    }
}

/// The files in the spec's folder into which our own output is redirected.
fn own_streams(experiment: &Experiment) -> Paths {
    let streams = ["/proc/self/fd/1", "/proc/self/fd/2"]
        .into_iter()
        .flat_map(fs::read_link);
    streams
        .filter(|path| path.starts_with(&experiment.folder))
        .collect()
}

/// Only what people write is watched. Any other file may be one that the commands write.
fn is_watched(experiment: &Experiment, path: &Path) -> bool {
    let may_configure = matches!(&experiment.subject, Subject::Program(spec) if spec.in_place);
    is_authored(path)
        || (!may_configure && !is_log(path) && (is_build_file(path) || is_listed(experiment, path)))
}

/// Whether `sources` lists the file.
fn is_listed(experiment: &Experiment, path: &Path) -> bool {
    matches!(&experiment.subject, Subject::Program(spec) if spec.sources.iter().any(|source| path.starts_with(source)))
}

//! Settles an experiment's fingerprints. Where one matches no record, the baseline is first run
//! once: the files that it writes are no sources, and may be all that has changed.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::{Files, Fingerprint, FingerprintError, Notes, Watch};
use crate::machine::Cores;
use crate::source_files::{is_binary, is_code};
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

/// `folder` holds the `stored` records. `rehearse` runs the given workloads' baselines, and tells
/// which files they made in a private copy.
pub fn settle<E: From<FingerprintError>>(
    experiment: &Experiment,
    (setting, pin): (&Setting, Option<&Cores>),
    (folder, stored): (&Path, &[Record]),
    rehearse: impl FnOnce(&[usize]) -> Result<Vec<PathBuf>, E>,
) -> Result<Settled, E> {
    let notes = Notes::new(folder, experiment);
    let compute = |files: &Files| Fingerprint::all(experiment, files, setting, pin);
    let known: HashSet<(Name, Name)> = stored
        .iter()
        .map(|record| (record.fingerprint, record.dataset))
        .collect();
    let unknown = |fingerprints: &[Fingerprint]| -> Vec<usize> {
        (0..fingerprints.len())
            .filter(|at| {
                !known.contains(&(fingerprints[*at].id(), experiment.workloads[*at].dataset))
            })
            .collect()
    };

    let remembered = notes.outputs();
    let own_streams = ["/proc/self/fd/1", "/proc/self/fd/2"]
        .into_iter()
        .flat_map(fs::read_link);
    let mut outputs: BTreeSet<PathBuf> = own_streams
        .filter(|path| path.starts_with(&experiment.folder))
        .chain(remembered.clone())
        .collect();
    let files = Files::find(experiment)?.without(&outputs);
    let (mut fingerprints, mut watch) = (compute(&files)?, Watch::new(&files));
    let mut rehearsed = Ok(());
    if !unknown(&fingerprints).is_empty() {
        let before = files.stamps();
        let mut products = Vec::new();
        rehearsed = rehearse(&unknown(&fingerprints)).map(|made| products = made);
        let files = Files::find(experiment)?;
        let touched: BTreeSet<PathBuf> = files
            .stamps()
            .into_iter()
            .filter(|(path, stamp)| before.get(path) != Some(stamp))
            .map(|(path, _)| path)
            .collect();
        // Only a new file is remembered as an output. One that changed may have been edited.
        outputs.extend(
            touched
                .iter()
                .filter(|path| !before.contains_key(*path))
                .cloned(),
        );
        outputs.extend(products.iter().cloned());
        if !touched.is_empty() || !products.is_empty() {
            // A source that the build rewrites, or an input that the run only touches, still
            // counts, as the baseline leaves it.
            let is_as_before = |path: &Path| {
                fingerprints
                    .iter()
                    .any(|fingerprint| fingerprint.has(path, &experiment.folder))
            };
            let files = files.without(&outputs);
            let counting = |still_counts: &dyn Fn(&Path) -> bool| {
                let is_source = |path: &&PathBuf| {
                    is_code(path)
                        || is_listed(experiment, path)
                        || (!is_binary(path) && still_counts(path))
                };
                let written = touched.iter().filter(|path| !is_source(path));
                compute(&files.clone().without(&written.cloned().collect()))
            };
            fingerprints = counting(&is_as_before)?;
            // An output looks untouched when the baseline happened to run last. So where the
            // stored records have counted such files otherwise, they decide.
            for all_count in [false, true] {
                let unmatched = unknown(&fingerprints).len();
                if unmatched == 0 || stored.is_empty() {
                    break;
                }
                let other = counting(&|_| all_count)?;
                if unknown(&other).len() < unmatched {
                    fingerprints = other;
                }
            }
            watch = Watch::new(&files.without(&touched));
        }
    }
    if outputs != remembered {
        notes.keep_outputs(&outputs)?;
    }
    rehearsed?;

    let mut reasons = BTreeSet::new();
    for at in unknown(&fingerprints) {
        let of_dataset = stored
            .iter()
            .filter(|record| record.dataset == experiment.workloads[at].dataset);
        if let Some(earlier) = of_dataset.max_by_key(|record| record.at) {
            let changes = notes
                .fingerprint(&earlier.fingerprint)
                .map(|earlier| fingerprints[at].changes_since(&earlier));
            reasons.extend(
                changes.unwrap_or_else(|| {
                    vec!["the stored records have another fingerprint".to_owned()]
                }),
            );
        }
        notes.keep_fingerprint(&fingerprints[at])?;
    }
    Ok(Settled {
        ids: fingerprints.iter().map(Fingerprint::id).collect(),
        watch,
        reasons,
    })
}

/// Whether `sources` lists the file.
fn is_listed(experiment: &Experiment, path: &Path) -> bool {
    matches!(&experiment.subject, Subject::Program(spec) if spec.sources.iter().any(|source| path.starts_with(source)))
}

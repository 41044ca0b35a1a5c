//! A campaign: many specs, each with one or more compilers, or a sample of their datasets.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::fingerprint;
use crate::shard::Place;
use crate::spec::{self, Experiment, Overrides, SpecError, Subject};
use crate::value::Name;

#[derive(Debug, Default)]
pub struct Selection<'a> {
    /// A spec must have them all.
    pub tags: &'a [String],
    /// With several, each program is run with each.
    pub compilers: &'a [String],
    /// How many pairs of a spec and a dataset are drawn, and by what seed.
    pub sample: Option<(usize, u64)>,
}

pub struct Entry {
    pub experiment: Experiment,
    /// The name, with the compiler where there are several.
    pub label: String,
    pub place: Place,
}

pub struct Campaign {
    pub entries: Vec<Entry>,
    /// The specs with a mistake. They do not stop the others.
    pub unusable: Vec<(PathBuf, SpecError)>,
}

#[derive(Debug, thiserror::Error)]
pub enum CampaignError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("{0} and {1} are both named `{2}`; give one a `name` of its own")]
    SameName(PathBuf, PathBuf, Name),
    #[error("no spec has {wanted}; {present}")]
    NoneTagged { wanted: String, present: String },
}

impl Campaign {
    /// Every spec is read before any is run, so that a slip in the last shows at once. `adjust` gets
    /// each experiment before the sample is drawn.
    pub fn load(
        paths: &[PathBuf],
        overrides: &Overrides,
        selection: &Selection,
        adjust: impl Fn(&mut Experiment),
    ) -> Result<Self, CampaignError> {
        let found: Vec<_> = paths
            .iter()
            .map(|path| spec::find(path))
            .collect::<Result<_, _>>()?;
        let (mut entries, mut unusable) = (Vec::new(), Vec::new());
        let (mut seen, mut names, mut tags) = (HashSet::new(), HashMap::new(), BTreeSet::new());
        let found = found.concat();
        let is_alone = found.len() == 1;
        for path in found {
            // One that is missing is a slip on the command line.
            let real = path.canonicalize().map_err(|source| SpecError::Read {
                path: path.clone(),
                source,
            })?;
            if !seen.insert(real) {
                continue;
            }
            match variants(&path, overrides, selection, is_alone, &mut tags) {
                Ok(variants) => {
                    if let Some(name) = variants.first().map(|entry| entry.experiment.name)
                        && let Some(other) = names.insert(name, path.clone())
                    {
                        return Err(CampaignError::SameName(other, path, name));
                    }
                    entries.extend(variants);
                }
                Err(error) => unusable.push((path, error)),
            }
        }
        if entries.is_empty() && unusable.len() == 1 {
            return Err(unusable.remove(0).1.into());
        } else if entries.is_empty() && unusable.is_empty() {
            return Err(none_tagged(selection.tags, &tags));
        }
        entries
            .iter_mut()
            .for_each(|entry| adjust(&mut entry.experiment));
        if let Some((count, seed)) = selection.sample {
            draw(&mut entries, count, seed);
        }
        place(&mut entries);
        Ok(Campaign { entries, unusable })
    }
}

/// The spec with each compiler that it takes, if it has the tags. Adds its own to `tags`.
fn variants(
    path: &Path,
    overrides: &Overrides,
    selection: &Selection,
    is_alone: bool,
    tags: &mut BTreeSet<String>,
) -> Result<Vec<Entry>, SpecError> {
    let entry = |overrides: &Overrides, suffix: String| {
        let experiment = spec::load(path, overrides)?;
        Ok(Entry {
            label: format!("{}{suffix}", experiment.name),
            experiment,
            place: Place::default(),
        })
    };
    // A spec that is left out need not work here.
    if let Some(own) = (!selection.tags.is_empty())
        .then(|| spec::tags(path))
        .flatten()
    {
        let is_tagged = |wanted: &String| {
            own.iter()
                .any(|tag| tag.eq_ignore_ascii_case(wanted.trim()))
        };
        let is_wanted = selection.tags.iter().all(is_tagged);
        tags.extend(own);
        if !is_wanted {
            return Ok(Vec::new());
        }
    }
    let with = |compiler: Option<&String>| Overrides {
        compiler: compiler.cloned(),
        ..overrides.clone()
    };
    let plain = entry(&with(None), String::new())?;
    let mut compilers = indexmap::IndexSet::<_>::from_iter(selection.compilers);
    let has_several = compilers.len() > 1;
    compilers.retain(|compiler| match &plain.experiment.subject {
        // A spec by itself says why it cannot take one.
        Subject::Program(spec) => spec.takes(compiler) || (is_alone && spec.build.is_some()),
        _ => false,
    });
    if compilers.is_empty() {
        return Ok(vec![plain]);
    }
    let suffix = |cc| {
        if has_several {
            format!(" ({cc})")
        } else {
            String::new()
        }
    };
    (compilers
        .into_iter()
        .map(|cc| entry(&with(Some(cc)), suffix(cc))))
    .collect()
}

fn none_tagged(wanted: &[String], present: &BTreeSet<String>) -> CampaignError {
    CampaignError::NoneTagged {
        wanted: match wanted {
            [one] => format!("the tag `{one}`"),
            several => format!("all of the tags {}", several.join(", ")),
        },
        present: match present.is_empty() {
            true => "give them some, as in `tags = [\"cpu\"]` above the first table".to_owned(),
            false => format!(
                "theirs are {}",
                Vec::from_iter(present.iter().cloned()).join(", ")
            ),
        },
    }
}

/// Each pair's lot depends on its names alone. So the order of the specs does not matter, every
/// compiler gets the same pairs, and a larger sample holds a smaller one.
fn draw(entries: &mut Vec<Entry>, count: usize, seed: u64) {
    let lots = |experiment: &Experiment| -> Vec<u64> {
        let units = experiment.workloads[..experiment.units()].iter();
        let names = units.map(|workload| format!("{}/{}", experiment.name, workload.dataset));
        names
            .map(|name| xxh3_64_with_seed(name.as_bytes(), seed))
            .collect()
    };
    let all = BTreeSet::from_iter(entries.iter().flat_map(|entry| lots(&entry.experiment)));
    let drawn = HashSet::<u64>::from_iter(all.into_iter().take(count));
    entries.retain_mut(|Entry { experiment, .. }| {
        let are_drawn = Vec::from_iter(lots(experiment).iter().map(|lot| drawn.contains(lot)));
        if are_drawn.contains(&true) && !experiment.is_sequential() {
            fingerprint::narrow(experiment, |workload| are_drawn[workload]);
        }
        are_drawn.contains(&true)
    });
}

/// In name order, so that shards agree however their specs were listed.
fn place(entries: &mut [Entry]) {
    let total = entries.iter().map(|entry| entry.experiment.units()).sum();
    let mut by_name = Vec::from_iter(entries);
    by_name.sort_by(|a, b| a.label.cmp(&b.label));
    by_name.into_iter().fold(0, |before, entry| {
        entry.place = Place { before, total };
        before + entry.experiment.units()
    });
}

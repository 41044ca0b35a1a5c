//! Predicts for a program that can be built and run here.

use std::fs;
use std::path::Path;

use indexmap::IndexSet;

use super::source::{Source, basis};
use crate::analysis::{Filter, Identity};
use crate::formats;
use crate::prediction::{Prediction, Set, Settings, predict, uses_features};
use crate::runner::{Event, History, RunError, Runner};
use crate::value::Name;

/// How many suggestions a search starts from.
const OPENERS: usize = 3;

/// What results must share with this run, to be learnt from.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kin {
    Machine,
    Compiler,
    /// Another version, or a set that does not name its compiler.
    Family,
}

/// The other programs of the nearest kin that there is, with their solutions adapted to this one.
pub fn nearest_set(
    source: &Source,
    filters: &[Filter],
    runner: &Runner,
    ours: Identity,
    furthest: Kin,
) -> Option<Set> {
    let family = |compiler: Name| compiler.as_str().split(' ').next().map(str::to_lowercase);
    let of_kin = |kin| {
        let mut set = source.set(filters, |theirs| {
            let is_kin = match kin {
                Kin::Machine => theirs.toolchain() == ours.toolchain(),
                Kin::Compiler => theirs.compiler == ours.compiler,
                Kin::Family => {
                    theirs.compiler.is_empty() || family(theirs.compiler) == family(ours.compiler)
                }
            };
            is_kin && theirs.program != ours.program
        });
        let flags = &runner.experiment.flag_sets;
        if !set.examples.is_empty() {
            set.adapt(flags.baseline(), &flags.policy);
        }
        Some(set).filter(|set| !set.examples.is_empty())
    };
    let kins = [Kin::Machine, Kin::Compiler, Kin::Family];
    kins.into_iter()
        .filter(|kin| *kin <= furthest)
        .find_map(of_kin)
}

/// The baseline is run for its features only if they can matter.
pub fn predict_for(
    set: &Set,
    runner: &Runner,
    histories: &[History],
    settings: Settings,
) -> Result<Prediction, RunError> {
    let features = match uses_features(set, settings.model) {
        true => runner
            .features(histories)?
            .iter()
            .map(|named| set.align(named))
            .collect(),
        false => vec![Vec::new(); histories.len()],
    };
    Ok(predict(set, &features, settings))
}

/// What a search should try first, from the other experiments in the data folder.
pub fn openers(data: &Path, runner: &Runner, histories: &[History]) -> Result<Vec<Name>, RunError> {
    let folders = fs::read_dir(data)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let others =
        Vec::from_iter(folders.filter(|folder| {
            folder.is_dir() && !folder.ends_with(runner.experiment.name.as_str())
        }));
    // The run must go on whatever is wrong with other experiments' files.
    let mut found = formats::find(&others).unwrap_or_default();
    let ours = Identity::of(&histories[0].stamp);
    found
        .records
        .retain(|record| record.compiler == ours.compiler);
    let source = Source::Results(found);
    let Some(set) = nearest_set(&source, &[], runner, ours, Kin::Compiler) else {
        return Ok(Vec::new());
    };
    let prediction = predict_for(&set, runner, histories, Settings::default())?;
    let lists = prediction.beliefs.iter().map(|belief| {
        belief
            .clone()
            .suggestions(|_| None)
            .take(OPENERS)
            .enumerate()
    });
    let mut ranked = Vec::from_iter(lists.flatten());
    ranked.sort_by_key(|(rank, _)| *rank);
    let flags = IndexSet::<Name>::from_iter(
        ranked
            .iter()
            .map(|(_, next)| set.solutions[next.solution].flags),
    );
    let basis = basis(&set, Settings::default().model, &prediction);
    runner.sink.tell(Event::Note(&format!(
        "starting from predicted flags. {basis}"
    )));
    Ok(flags.into_iter().take(2 * OPENERS).collect())
}

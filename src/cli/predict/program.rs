//! Predicts for a program that can be built and run here.

use std::fs;
use std::path::Path;

use super::source::{Source, basis};
use crate::analysis::Identity;
use crate::formats;
use crate::prediction::{Kin, Prediction, Set, Settings, predict, uses_features};
use crate::runner::{Event, History, RunError, Runner};
use crate::value::Name;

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
    let Some(set) = Kin::Compiler.nearest(&ours, &runner.experiment.flag_sets, |admits| {
        source.set(&[], admits)
    }) else {
        return Ok(Vec::new());
    };
    let prediction = predict_for(&set, runner, histories, Settings::default())?;
    let basis = basis(&set, Settings::default().model, &prediction);
    runner.sink.tell(Event::Note(&format!(
        "starting from predicted flags. {basis}"
    )));
    Ok(prediction.openers(&set))
}

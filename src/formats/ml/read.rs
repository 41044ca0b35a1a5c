//! Reads a set from its CSV files, ours or anybody's of the same shape.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::sheet::{Row, Sheet};
use crate::analysis::{DEFAULT_THRESHOLD, Identity, Outcome};
use crate::formats::Unreadable;
use crate::prediction::{BASELINE, Example, Set, Solution};
use crate::value::Name;

/// A baseline that was measured twice may be this far from 1.
const BASELINE_NOISE: f64 = 0.1;

type Examples = IndexMap<String, Example>;

/// A workload's name, and its features by name.
pub type Described = (String, Vec<(Name, f64)>);

/// A report also has a `solutions.csv`, but none of these.
pub fn is_set(folder: &Path) -> bool {
    ["reactions.csv", "groups.csv", "reactions.parquet"]
        .iter()
        .any(|name| table(folder, name).exists())
}

/// The file of this name, in any letter case.
fn table(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let like = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name));
    like.filter(|_| !exact.exists())
        .map_or(exact, |entry| entry.path())
}

pub fn read(folder: &Path) -> Result<Set, Unreadable> {
    let mut set = Set {
        solutions: solutions(&table(folder, "solutions.csv"))?,
        ..Set::default()
    };
    let mut examples = groups(&table(folder, "groups.csv"))?;
    reactions(
        &table(folder, "reactions.csv"),
        &set.solutions,
        &mut examples,
    )?;
    let path = table(folder, "features.csv");
    if path.exists() {
        let sheet = Sheet::read(&path, "workload")?;
        let (workload, columns) = (sheet.column("workload")?, feature_columns(&sheet));
        set.features = columns.iter().map(|(_, name)| *name).collect();
        for row in sheet.rows() {
            let example = example(&mut examples, row, workload)?;
            if example.has_features() {
                return Err(row.wrong(workload, "each workload once"));
            }
            example.features = set.align(&values(row, &columns)?);
        }
    }
    examples.retain(|_, example| !example.reactions.is_empty());
    // The order of the rows must not change a result.
    examples.sort_unstable_keys();
    set.examples = examples.into_values().collect();
    for example in &mut set.examples {
        example.class = example.class_at(DEFAULT_THRESHOLD);
    }
    Ok(set)
}

/// Gives each program the application that an earlier export's `groups.csv` was edited to name.
/// `known` keeps them by program, also for those that an export leaves out.
pub fn keep_applications(
    folder: &Path,
    known: &mut BTreeMap<Name, Name>,
    set: &mut Set,
) -> Result<(), Unreadable> {
    let path = folder.join("groups.csv");
    if path.exists() {
        let earlier = groups(&path)?.into_values();
        known.extend(earlier.map(|example| (example.identity.program, example.application)));
    }
    for example in &mut set.examples {
        example.application = *known
            .get(&example.identity.program)
            .unwrap_or(&example.application);
    }
    Ok(())
}

/// A file like `features.csv`, of workloads that are new.
pub fn read_features(path: &Path) -> Result<Vec<Described>, Unreadable> {
    let sheet = Sheet::read(path, "workload")?;
    let (workload, columns) = (sheet.column("workload")?, feature_columns(&sheet));
    let described = sheet
        .rows()
        .map(|row| Ok((row.text(workload).to_owned(), values(row, &columns)?)));
    let described: Vec<Described> = described.collect::<Result<_, Unreadable>>()?;
    Some(described)
        .filter(|rows| !rows.is_empty())
        .ok_or_else(|| sheet.error("it has no rows"))
}

/// In name order. A column without a name is the index that pandas writes, and one without a
/// digit holds remarks.
fn feature_columns(sheet: &Sheet) -> Vec<(usize, Name)> {
    let has_digits = |at: usize| {
        sheet
            .rows()
            .any(|row| row.text(at).contains(char::is_numeric))
    };
    let columns = sheet
        .header
        .iter()
        .map(|name| name.to_lowercase().into())
        .enumerate();
    let is_feature =
        |(at, name): &(usize, Name)| !["", "workload"].contains(&name.as_str()) && has_digits(*at);
    let mut features = Vec::from_iter(columns.filter(is_feature));
    features.sort_by(|a, b| alphanumeric_sort::compare_str(a.1, b.1));
    features
}

fn values(row: Row, columns: &[(usize, Name)]) -> Result<Vec<(Name, f64)>, Unreadable> {
    let value =
        |(at, name): &(usize, Name)| Some(row.number(*at).transpose()?.map(|value| (*name, value)));
    columns.iter().filter_map(value).collect()
}

fn solutions(path: &Path) -> Result<Vec<Solution>, Unreadable> {
    let sheet = Sheet::read(path, "solution")?;
    let (number, flags) = (sheet.column("solution")?, sheet.column("flags")?);
    let mut solutions = BTreeMap::new();
    for row in sheet.rows() {
        let text = row.text(flags);
        // A spreadsheet takes a flag for a formula.
        if text.starts_with('#') || text.parse::<f64>().is_ok() {
            return Err(row.wrong(flags, "flags, which a spreadsheet must import as text"));
        } else if text.contains('\n') {
            return Err(row.error("a quote in `flags` is not closed on its line"));
        }
        if solutions
            .insert(row.whole(number)?, row.text(flags).into())
            .is_some()
        {
            return Err(row.wrong(number, "each solution once"));
        }
    }
    if !solutions.contains_key(&0) {
        return Err(sheet.error("it has no solution 0, which is the baseline"));
    }
    Ok(solutions
        .into_iter()
        .map(|(number, flags)| Solution { number, flags })
        .collect())
}

fn groups(path: &Path) -> Result<Examples, Unreadable> {
    let sheet = Sheet::read(path, "workload")?;
    let (workload, program) = (sheet.column("workload")?, sheet.column("program")?);
    let mut examples = Examples::new();
    let (mut applications, mut spellings) = (BTreeMap::new(), BTreeMap::new());
    // A slip of letter case must not divide a group.
    let mut group = |name: &str| {
        *spellings
            .entry(name.to_lowercase())
            .or_insert(Name::from(name))
    };
    for row in sheet.rows() {
        let optional = |name| Name::from(sheet.find(name).map_or("", |column| row.text(column)));
        let identity = Identity {
            program: group(row.filled(program)?),
            command: optional("command"),
            dataset: optional("dataset"),
            compiler: optional("compiler"),
            cpu: optional("machine"),
            ..Identity::default()
        };
        let application = Some(optional("application"))
            .filter(|name| !name.is_empty())
            .map_or(identity.program, |name| group(&name));
        // Else a program would be in training while its application is held out.
        let first = *applications.entry(identity.program).or_insert(application);
        if first != application {
            return Err(row.error(format!(
                "the program `{}` is in two applications, `{first}` and `{application}`",
                identity.program
            )));
        }
        let name = row.filled(workload)?.to_owned();
        let example = Example {
            name: name.clone(),
            identity,
            application,
            features: Vec::new(),
            reactions: BTreeMap::new(),
            class: BASELINE,
        };
        if examples.insert(name, example).is_some() {
            return Err(row.wrong(workload, "each workload once"));
        }
    }
    Ok(examples)
}

fn reactions(
    path: &Path,
    solutions: &[Solution],
    examples: &mut Examples,
) -> Result<(), Unreadable> {
    let sheet = Sheet::read(path, "workload")?;
    let (workload, solution) = (sheet.column("workload")?, sheet.column("solution")?);
    let speedup = sheet.column("speedup")?;
    for row in sheet.rows() {
        let position = solutions.binary_search_by_key(&row.whole(solution)?, |known| known.number);
        let position = position.map_err(|_| row.wrong(solution, "one that solutions.csv has"))?;
        let (example, value) = (example(examples, row, workload)?, row.number(speedup)?);
        if value.is_some_and(|value| value <= 0.0) {
            return Err(row.wrong(
                speedup,
                "a ratio above 0, or nothing where it was not measured",
            ));
        }
        if position == BASELINE && value.is_some_and(|value| (value - 1.0).abs() > BASELINE_NOISE) {
            return Err(row.wrong(speedup, "1 for solution 0, which the speedups are over"));
        }
        if position != BASELINE
            && example
                .reactions
                .insert(position, value.ok_or(Outcome::Missing))
                .is_some()
        {
            return Err(row.wrong(solution, "each solution once for a workload"));
        }
    }
    Ok(())
}

fn example<'a>(
    examples: &'a mut Examples,
    row: Row,
    column: usize,
) -> Result<&'a mut Example, Unreadable> {
    let known = examples.get_mut(row.filled(column)?);
    known.ok_or_else(|| row.wrong(column, "one that groups.csv has"))
}

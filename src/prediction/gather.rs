//! Analysed records become a set to learn from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::set::{BASELINE, Example, Reaction, Set, Solution};
use crate::analysis::units::counted;
use crate::analysis::{Analysis, Identity, Outcome, REFERENCE_FLAGS, Workload};
use crate::features;
use crate::value::Name;

/// The most cells of a reaction matrix. A search tries hundreds of solutions on one program alone,
/// so the whole matrix would grow with the square of the records.
const MAX_CELLS: usize = 2_000_000;

/// What becomes of the speedup of flags that gave the baseline's own binary.
#[derive(Clone, Copy)]
pub enum Noise {
    Kept,
    Removed,
}

/// A workload's reactions to flags alone, with the parameters at the baseline's values.
struct Row<'a> {
    workload: &'a Workload<'a>,
    baseline: Name,
    /// With each solution's number in the analysis.
    cells: IndexMap<Name, (u32, Reaction)>,
    /// `None` when the class changes a parameter.
    class: Option<Name>,
}

/// Also gives a note on each thing that was left out.
pub fn gather(
    analysis: &Analysis,
    noise: Noise,
    admits: impl Fn(&Identity) -> bool,
) -> (Set, Vec<String>) {
    let workloads =
        (analysis.benchmarks.iter()).flat_map(|benchmark| analysis.select(&benchmark.counted));
    let workloads = workloads.filter(|workload| admits(&workload.identity));
    let mut rows =
        Vec::from_iter(workloads.filter_map(|workload| Row::of(analysis, workload, noise)));
    let mut notes = Vec::new();
    let baselines = tally(rows.iter().map(|row| row.baseline));
    let usual = baselines
        .iter()
        .max_by_key(|(flags, count)| (**count, **flags == REFERENCE_FLAGS));
    let Some((&baseline, _)) = usual else {
        return (Set::default(), notes);
    };
    let all = rows.len();
    rows.retain_mut(|row| row.rebase(baseline).is_some());
    if rows.len() < all {
        let workloads = counted(all - rows.len(), "workload");
        notes.push(format!(
            "left out {workloads} with another baseline and no time for `{baseline}`"
        ));
    }

    let solutions = solutions(&rows, baseline, &mut notes);
    let positions = IndexSet::<Name>::from_iter(solutions.iter().map(|solution| solution.flags));
    let named = Vec::from_iter(rows.iter().map(Row::features));
    let mut features = IndexSet::<Name>::from_iter(named.iter().flatten().map(|(name, _)| *name));
    features.sort_by(|a, b| alphanumeric_sort::compare_str(a, b));
    let mut set = Set {
        solutions,
        features: features.into_iter().collect(),
        examples: Vec::new(),
    };
    for ((row, name), features) in rows.iter().zip(names(&rows)).zip(named) {
        let cells = row.cells.iter().filter(|(flags, _)| **flags != baseline);
        let reactions = cells
            .filter_map(|(flags, (_, reaction))| Some((positions.get_index_of(flags)?, *reaction)));
        let mut example = Example {
            name,
            identity: row.workload.identity,
            application: row.workload.identity.program,
            features: set.align(&features),
            reactions: reactions.collect(),
            class: BASELINE,
        };
        let proven = row.class.and_then(|flags| positions.get_index_of(&flags));
        example.class = proven.unwrap_or_else(|| example.class_at(analysis.settings.threshold));
        set.examples.push(example);
    }
    set.examples.sort_by(|a, b| a.name.cmp(&b.name));
    (set, notes)
}

impl<'a> Row<'a> {
    /// `None` unless other flags than the baseline's were tried.
    fn of(analysis: &Analysis, workload: &'a Workload<'a>, noise: Noise) -> Option<Self> {
        let answer = workload.answer.as_ref()?;
        let usual = &answer.baseline_record.dimensions.params;
        let mut row = Row {
            workload,
            baseline: answer.baseline_record.flags.trim().into(),
            cells: IndexMap::new(),
            class: None,
        };
        let searched = (workload
            .reactions
            .iter()
            .filter(|reaction| reaction.candidate))
        .map(|reaction| {
            (
                reaction.record,
                reaction.solution,
                match noise {
                    Noise::Kept => workload.speedup(reaction),
                    Noise::Removed => workload.real_speedup(reaction),
                }
                .ok_or(reaction.outcome),
            )
        });
        // A pruned winner may have been measured only when it was confirmed.
        let finalists = answer
            .confirmation
            .iter()
            .flat_map(|(_, finalists)| finalists);
        let timed = finalists.filter(|finalist| finalist.record.objective.is_none());
        let confirmed = timed.map(|finalist| {
            (
                finalist.record,
                finalist.solution,
                Ok(finalist.gain.speedup),
            )
        });
        for (record, solution, speedup) in searched.chain(confirmed) {
            let params = &record.dimensions.params;
            if params.len() == usual.len() && params.iter().all(|param| usual.contains(param)) {
                let flags = record.flags.trim().into();
                row.cells
                    .entry(flags)
                    .or_insert((analysis.solutions[solution].number, speedup));
                row.class = row
                    .class
                    .or((answer.class == Some(solution)).then_some(flags));
            }
        }
        let are_tried = row.cells.len() > 1;
        for solution in workload.missing.iter().map(|id| &analysis.solutions[*id]) {
            row.cells
                .entry(solution.flags)
                .or_insert((solution.number, Err(Outcome::Missing)));
        }
        are_tried.then_some(row)
    }

    /// Makes the speedups relative to these flags, if they have a time.
    fn rebase(&mut self, baseline: Name) -> Option<()> {
        if self.baseline != baseline {
            let unit = self.cells.get(&baseline)?.1.ok()?;
            for (_, reaction) in self.cells.values_mut() {
                *reaction = reaction.map(|speedup| speedup / unit);
            }
            self.class = None;
        }
        Some(())
    }

    fn features(&self) -> Vec<(Name, f64)> {
        features::of_workload(self.workload.records.iter().copied())
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// The analysis numbers solutions for each compiler, and a set has one numbering. So the compiler
/// with the most workloads keeps its numbers, and the other solutions follow.
fn solutions(rows: &[Row], baseline: Name, notes: &mut Vec<String>) -> Vec<Solution> {
    let compilers = tally(rows.iter().map(|row| row.workload.identity.compiler));
    let first = compilers
        .iter()
        .max_by_key(|(_, count)| **count)
        .map(|(compiler, _)| *compiler);
    // For each set of flags: its claim to a number, whether it is a class, and how often it was tried.
    let mut found: IndexMap<Name, ((bool, u32), bool, usize)> = IndexMap::new();
    for row in rows {
        let is_other = Some(row.workload.identity.compiler) != first;
        for (flags, (number, _)) in row.cells.iter().filter(|(flags, _)| **flags != baseline) {
            let claim = (is_other, *number);
            let entry = found.entry(*flags).or_insert((claim, false, 0));
            *entry = (
                claim.min(entry.0),
                entry.1 || row.class == Some(*flags),
                entry.2 + 1,
            );
        }
    }
    let room = (MAX_CELLS / rows.len()).max(1);
    if found.len() > room {
        let all = found.len();
        notes.push(format!("kept {room} of {all} solutions: the classes, and then those tried on the most workloads"));
        found.sort_by_key(|_, (_, is_class, tried)| Reverse((*is_class, *tried)));
        found.truncate(room);
    }
    found.sort_by_key(|_, (claim, ..)| *claim);
    let mut solutions = vec![Solution {
        number: 0,
        flags: baseline,
    }];
    for (flags, ((is_other, number), ..)) in found {
        let next = solutions[solutions.len() - 1].number + 1;
        solutions.push(Solution {
            number: if is_other { next } else { number.max(next) },
            flags,
        });
    }
    solutions
}

/// `program ; command ; dataset`, and then the compiler and the machine where there are several.
fn names(rows: &[Row]) -> Vec<String> {
    let toolchains = tally(rows.iter().map(|row| row.workload.identity.toolchain()));
    let mut taken = HashSet::new();
    let name = |row: &Row| {
        let id = row.workload.identity;
        let parts = [
            id.program,
            id.command,
            id.dataset,
            id.compiler,
            id.machine(),
        ];
        let parts = parts[..if toolchains.len() > 1 { 5 } else { 3 }]
            .iter()
            .map(|part| part.trim());
        let mut name = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ; ");
        while name.is_empty() || !taken.insert(name.clone()) {
            name.push('*');
        }
        name
    };
    rows.iter().map(name).collect()
}

//! Solutions that are stored somewhere: in a winner file, in records, or in other tools' results.

use std::path::PathBuf;

use super::exit::Exit;
use super::sources::Sources;
use crate::analysis::{Filter, Workload};
use crate::formats::winners::{Winner, Winners};
use crate::replay::Stored;
use crate::report::inert;
use crate::spec::parse_flags;

/// Each workload's winner, or its result with the solution of this `number`.
pub fn read(
    paths: &[PathBuf],
    filters: &[Filter],
    number: Option<u32>,
) -> Result<Vec<Stored>, Exit> {
    let (mut stored, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        match Winners::read(path).transpose().map_err(Exit::usage)? {
            Some(file) => stored.extend(file.workloads.into_iter().map(|winner| Stored {
                origin: None,
                winner,
                is_baseline: false,
            })),
            None => others.push(path.clone()),
        }
    }
    if !others.is_empty() {
        stored.extend(analysed(&others, filters, number)?);
    }
    for Stored { winner, .. } in &mut stored {
        let flags = winner.best_flags;
        winner.best_flags = parse_flags(&flags).map_err(|error| {
            Exit::usage(format_args!(
                "the stored flags `{}`: {error}",
                inert(&flags)
            ))
        })?;
    }
    Ok(stored)
}

fn analysed(
    paths: &[PathBuf],
    filters: &[Filter],
    number: Option<u32>,
) -> Result<Vec<Stored>, Exit> {
    let found = Sources::new(paths, filters).read()?;
    let analysis = found.analysis(filters);
    let of_workload = |workload: &Workload| {
        let (record, speedup) = match number {
            None => (
                workload.best()?.0,
                workload.answer.as_ref().and_then(|answer| answer.speedup()),
            ),
            Some(number) => {
                let reaction = workload
                    .reactions
                    .iter()
                    .find(|reaction| analysis.solutions[reaction.solution].number == number)?;
                (reaction.record, workload.speedup(reaction))
            }
        };
        Some(Stored {
            origin: Some([record.experiment, record.program]),
            winner: Winner::of(record, speedup),
            is_baseline: record.baseline,
        })
    };
    Ok(analysis.workloads.iter().filter_map(of_workload).collect())
}

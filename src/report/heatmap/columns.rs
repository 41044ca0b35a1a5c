//! Which solutions a heatmap shows, when there are too many for all.

use foldhash::HashMap;

use super::Line;
use crate::analysis::{Analysis, SolutionId};
use crate::report::least::least;

/// Up to this many solutions are all shown: a hundred and the baseline.
const MOST: usize = 101;

/// Of more, the winners are shown, and then the fastest up to this many.
const LEADING: usize = 24;

/// This many are too few to be worth hiding.
const FEW: usize = 5;

/// `solutions` is in order, and stays so.
pub fn choose(analysis: &Analysis, solutions: &mut Vec<SolutionId>, lines: &[Line]) {
    if lines.len() > 1 {
        drop_private(analysis, solutions, lines);
    }
    if solutions.len() > MOST {
        *solutions = leading(solutions, lines);
    }
}

fn marked(line: &Line) -> impl Iterator<Item = SolutionId> {
    (line.winner.map(|(id, _)| id).into_iter()).chain(line.baseline)
}

/// Among rows that share their solutions, one that searched by itself would add many columns
/// that are empty for all the others.
fn drop_private(analysis: &Analysis, solutions: &mut Vec<SolutionId>, lines: &[Line]) {
    let mut uses = vec![0_u32; solutions.len()];
    for line in lines {
        let ids = line.cells.iter().map(|(id, _)| *id).chain(marked(line));
        for position in ids.filter_map(|id| solutions.binary_search(&id).ok()) {
            uses[position] += 1;
        }
    }
    let shared = solutions.iter().zip(uses);
    let shared = shared.filter(|(id, uses)| *uses > 1 || analysis.solutions[**id].listed);
    let shared: Vec<SolutionId> = shared.map(|(id, _)| *id).collect();
    if shared.len() > 2 * FEW && solutions.len() > shared.len() + FEW {
        *solutions = shared;
    }
}

/// Baselines, then winners, then the solutions that come closest to the best of any row.
fn leading(solutions: &[SolutionId], lines: &[Line]) -> Vec<SolutionId> {
    /// For how many rows a solution is the baseline, for how many it is marked, and how close
    /// it comes.
    type Merit = (usize, usize, f64);
    let mut merits: HashMap<SolutionId, Merit> = HashMap::default();
    for line in lines {
        let speedups = (line.cells.iter()).filter_map(|(id, cell)| Some((*id, cell.speedup()?)));
        let fastest = least(speedups, LEADING, |(_, speedup)| -speedup);
        for (id, speedup) in &fastest {
            let (.., closeness) = merits.entry(*id).or_default();
            *closeness = closeness.max(speedup / fastest[0].1);
        }
        for id in marked(line) {
            let (baselines, marks, _) = merits.entry(id).or_default();
            *baselines += usize::from(line.baseline == Some(id));
            *marks += 1;
        }
    }
    let mut ranked = Vec::from_iter(merits);
    ranked.retain(|(id, _)| solutions.binary_search(id).is_ok());
    ranked.sort_by_key(|(id, (baselines, marks, closeness))| {
        (
            std::cmp::Reverse((*baselines, *marks, closeness.to_bits())),
            *id,
        )
    });
    let marked = ranked.iter().filter(|(_, merit)| merit.1 > 0).count();
    ranked.truncate(marked.clamp(LEADING, MOST));
    let mut leading = Vec::from_iter(ranked.into_iter().map(|(id, _)| id));
    leading.sort_unstable();
    leading
}

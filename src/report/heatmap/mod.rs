//! Heatmaps of speedups: which rows and solutions one shows, and in what order.

mod columns;
mod inputs;
mod key;
mod order;
mod paint;
mod scale;

pub use inputs::of_parameter;

use super::draw::Scene;
use super::names;

use crate::analysis::{Analysis, Benchmark, Outcome, Overall, SolutionId, Workload};
use crate::proof::Verdict;
use crate::store::Status;
use crate::value::label;

/// More rows than this go into further figures.
pub const MOST_ROWS: usize = 300;

const LONGEST_BASELINE_NAME: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Speedup(f64),
    Blank(Blank),
}

/// Why a cell has no speedup to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blank {
    Noise,
    Missing,
    TooShort,
    CutOff,
    Failed,
}

struct Row {
    label: String,
    cells: Vec<Cell>,
    /// The column, and whether it was measured afresh.
    winner: Option<(usize, bool)>,
}

struct Column {
    label: String,
    /// For the key, where the label is a solution's number.
    meaning: Option<String>,
}

struct Grid {
    title: String,
    subtitle: String,
    row_title: String,
    column_title: String,
    rows: Vec<Row>,
    columns: Vec<Column>,
}

/// A row before the columns are chosen.
struct Line {
    label: String,
    /// By solution.
    cells: Vec<(SolutionId, Cell)>,
    baseline: Option<SolutionId>,
    winner: Option<(SolutionId, bool)>,
}

/// Dataset by solution, for some workloads of one program and command.
pub fn of_datasets(analysis: &Analysis, title: &str, workloads: &[&Workload]) -> Scene {
    let labels = names::datasets(workloads).into_iter();
    let lines = (labels.zip(workloads)).map(|(label, workload)| Line::of_workload(label, workload));
    let mut grid = Grid::new(analysis, workloads, lines.collect(), title);
    grid.row_title = "Dataset".to_owned();
    // Sizes are better read in their own order.
    let is_size = |workload: &&Workload| {
        let inputs = workload.inputs();
        inputs.iter().all(|(_, value)| value.as_f64().is_some())
            && workload.identity.dataset == label(inputs)
    };
    if !workloads.iter().all(is_size) {
        grid.put_like_rows_together();
    }
    paint::scene(&grid)
}

/// Benchmark by solution, for one compiler.
pub fn of_benchmarks(analysis: &Analysis, title: &str, benchmarks: &[&Benchmark]) -> Scene {
    let lines = benchmarks.iter().map(|b| Line::of_benchmark(analysis, b));
    let workloads = benchmarks.iter().flat_map(|b| analysis.select(&b.counted));
    let workloads: Vec<&Workload> = workloads.collect();
    let mut grid = Grid::new(analysis, &workloads, lines.collect(), title);
    grid.put_like_rows_together();
    paint::scene(&grid)
}

impl Cell {
    fn without_speedup(outcome: Outcome) -> Self {
        Cell::Blank(match outcome {
            Outcome::Missing => Blank::Missing,
            // A sound time gives no speedup when the baseline's is too short.
            Outcome::TooShort | Outcome::Timed => Blank::TooShort,
            Outcome::Failed(Status::CutOff) => Blank::CutOff,
            Outcome::Failed(_) => Blank::Failed,
        })
    }

    fn speedup(self) -> Option<f64> {
        match self {
            Cell::Speedup(speedup) => Some(speedup),
            Cell::Blank(_) => None,
        }
    }
}

impl Line {
    fn of_workload(label: String, workload: &Workload) -> Self {
        let cells = workload.reactions.iter().map(|reaction| {
            let cell = match workload.speedup(reaction) {
                Some(_) if workload.is_noise(reaction) => Cell::Blank(Blank::Noise),
                Some(speedup) => Cell::Speedup(speedup),
                None => Cell::without_speedup(reaction.outcome),
            };
            (reaction.solution, cell)
        });
        let mut cells = Vec::from_iter(cells);
        cells.sort_unstable_by_key(|(solution, _)| *solution);
        let answer = workload.answer.as_ref();
        let proven = workload.verdict() != Verdict::Unconfirmed;
        Line {
            label,
            cells,
            baseline: answer.map(|answer| answer.baseline),
            winner: answer.and_then(|answer| Some((answer.winner()?, proven))),
        }
    }

    fn of_benchmark(analysis: &Analysis, benchmark: &Benchmark) -> Self {
        let label = names::benchmark(&benchmark.identity);
        let mut line = Line::of_workload(label, &analysis.workloads[benchmark.counted[0]]);
        if benchmark.counted.len() == 1 {
            return line;
        }
        let cell = |overall: Overall| match (overall.trouble, overall.speedup()) {
            (Some(failed @ Outcome::Failed(_)), _) => Cell::without_speedup(failed),
            (_, Some(_)) if overall.noise => Cell::Blank(Blank::Noise),
            (_, Some(speedup)) => Cell::Speedup(speedup),
            (trouble, None) => Cell::without_speedup(trouble.unwrap_or(Outcome::Missing)),
        };
        let all = Overall::of(analysis.select(&benchmark.counted));
        line.cells = all
            .map(|overall| (overall.solution, cell(overall)))
            .collect();
        let threshold = Some(analysis.settings.threshold);
        let gains = benchmark
            .best_single
            .filter(|best| best.speedup() >= threshold);
        let winner = gains.map(|best| best.solution).or(line.baseline);
        line.winner = winner.map(|winner| (winner, false));
        line
    }
}

impl Grid {
    fn new(analysis: &Analysis, workloads: &[&Workload], lines: Vec<Line>, title: &str) -> Self {
        let mut subtitle = subtitle(analysis, workloads, &lines);
        let mut shown = analysis.candidates(workloads);
        let all = shown.len();
        columns::choose(analysis, &mut shown, &lines);
        if shown.len() < all {
            subtitle += &format!(" The leading {} of {all} solutions are shown.", shown.len());
        }
        let column = |id: &SolutionId| {
            let solution = &analysis.solutions[*id];
            let is_baseline = lines.iter().any(|line| line.baseline == Some(*id));
            Column {
                label: solution.number.to_string(),
                meaning: Some(solution.describe() + if is_baseline { " (baseline)" } else { "" }),
            }
        };
        let columns = shown.iter().map(column).collect();
        let row = |line: Line| {
            let cell = |id| {
                let position = line
                    .cells
                    .binary_search_by_key(id, |(solution, _)| *solution);
                position.map_or(Cell::Blank(Blank::Missing), |position| {
                    line.cells[position].1
                })
            };
            Row {
                cells: shown.iter().map(cell).collect(),
                winner: (line.winner)
                    .and_then(|(id, proven)| Some((shown.binary_search(&id).ok()?, proven))),
                label: line.label,
            }
        };
        Grid {
            title: title.to_owned(),
            subtitle,
            row_title: "Benchmark".to_owned(),
            column_title: "Solution".to_owned(),
            rows: lines.into_iter().map(row).collect(),
            columns,
        }
    }

    fn cells(&self) -> impl Iterator<Item = Cell> {
        self.rows.iter().flat_map(|row| row.cells.iter().copied())
    }

    fn put_like_rows_together(&mut self) {
        let log = |cell: &Cell| cell.speedup().map_or(0.0, |speedup| speedup.ln() as f32);
        let profiles = self.rows.iter().map(|r| r.cells.iter().map(log).collect());
        let order = order::like_together(&profiles.collect::<Vec<_>>());
        let mut rows: Vec<Option<Row>> = self.rows.drain(..).map(Some).collect();
        self.rows = order.into_iter().filter_map(|at| rows[at].take()).collect();
    }
}

fn subtitle(analysis: &Analysis, workloads: &[&Workload], lines: &[Line]) -> String {
    let mut baselines = lines.iter().filter_map(|line| line.baseline);
    let shared = baselines
        .next()
        .filter(|first| baselines.all(|other| other == *first));
    let name = shared.map(|id| analysis.solutions[id].describe());
    let name = name.filter(|name| name.len() <= LONGEST_BASELINE_NAME);
    let mut text = format!("Speedup over {}", name.as_deref().unwrap_or("the baseline"));
    if workloads
        .iter()
        .any(|w| w.verdict() != Verdict::Unconfirmed)
    {
        text += " in the search";
    }
    match workloads.first().map(|first| first.identity.machine()) {
        Some(machine) if !machine.is_empty() => text += &format!(", on {machine}."),
        _ => text += ".",
    }
    if workloads.len() > lines.len() {
        text += " Geometric mean over the datasets that were measured.";
    }
    text
}

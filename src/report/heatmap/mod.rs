//! Heatmaps of speedups: which rows and solutions one shows, and in what order.

mod key;
mod order;
mod paint;
mod scale;

use foldhash::HashMap;

use super::draw::Scene;
use super::names;

use crate::analysis::{Analysis, Benchmark, Outcome, Overall, SolutionId, Workload};
use crate::proof::Verdict;
use crate::store::Status;
use crate::value::label;

/// More rows than this go into further figures.
pub const MOST_ROWS: usize = 300;

/// Up to this many solutions are all shown: a hundred and the baseline.
const MOST_COLUMNS: usize = 101;

/// Of more, the winners are shown, and then the fastest up to this many.
const LEADING_COLUMNS: usize = 24;

/// This many are too few to be worth hiding.
const FEW_COLUMNS: usize = 5;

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
    number: u32,
    meaning: String,
}

struct Grid {
    title: String,
    subtitle: String,
    row_title: &'static str,
    rows: Vec<Row>,
    columns: Vec<Column>,
}

/// A row before the columns are chosen.
struct Line {
    label: String,
    cells: HashMap<SolutionId, Cell>,
    baseline: Option<SolutionId>,
    winner: Option<(SolutionId, bool)>,
}

/// Dataset by solution, for some workloads of one program and command.
pub fn of_datasets(analysis: &Analysis, title: &str, workloads: &[&Workload]) -> Scene {
    let labels = names::datasets(workloads).into_iter();
    let lines = (labels.zip(workloads)).map(|(label, workload)| Line::of_workload(label, workload));
    let mut grid = Grid::new(analysis, workloads, lines.collect(), title);
    grid.row_title = "Dataset";
    // Sizes are better read in their own order.
    let is_size = |workload: &&Workload| {
        let inputs = workload.records.first().map(|r| &r.dimensions.inputs[..]);
        let inputs = inputs.unwrap_or_default();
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
            let cell = match reaction.speedup {
                Some(_) if workload.is_noise(reaction) => Cell::Blank(Blank::Noise),
                Some(speedup) => Cell::Speedup(speedup),
                None => Cell::without_speedup(reaction.outcome),
            };
            (reaction.solution, cell)
        });
        let answer = workload.answer.as_ref();
        let proven = workload.verdict() != Verdict::Unconfirmed;
        Line {
            label,
            cells: cells.collect(),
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
        let all = Overall::of(analysis.select(&benchmark.counted)).into_iter();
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
        drop_private(analysis, &mut shown, &lines);
        if shown.len() > MOST_COLUMNS {
            shown = leading(shown, &lines);
        }
        if shown.len() < all {
            subtitle += &format!(" The leading {} of {all} solutions are shown.", shown.len());
        }
        let column = |id: &SolutionId| {
            let solution = &analysis.solutions[*id];
            let is_baseline = lines.iter().any(|line| line.baseline == Some(*id));
            Column {
                number: solution.number,
                meaning: solution.describe() + if is_baseline { " (baseline)" } else { "" },
            }
        };
        let columns = shown.iter().map(column).collect();
        let row = |line: Line| {
            let cell = |id| line.cells.get(id).copied();
            Row {
                cells: (shown
                    .iter()
                    .map(|id| cell(id).unwrap_or(Cell::Blank(Blank::Missing))))
                .collect(),
                winner: (line.winner)
                    .and_then(|(id, proven)| Some((shown.binary_search(&id).ok()?, proven))),
                label: line.label,
            }
        };
        Grid {
            title: title.to_owned(),
            subtitle,
            row_title: "Benchmark",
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

/// Rows that each searched by themselves would leave a grid of nearly empty columns.
fn drop_private(analysis: &Analysis, solutions: &mut Vec<SolutionId>, lines: &[Line]) {
    let mut uses: HashMap<SolutionId, usize> = HashMap::default();
    for line in lines {
        let marked = line
            .winner
            .map(|(id, _)| id)
            .into_iter()
            .chain(line.baseline);
        for id in line.cells.keys().copied().chain(marked) {
            *uses.entry(id).or_default() += 1;
        }
    }
    let is_shared = |id: &SolutionId| analysis.solutions[*id].listed || uses[id] > 1;
    let shared = solutions.iter().filter(|id| is_shared(id)).count();
    if shared > 2 * lines.len().min(FEW_COLUMNS) && solutions.len() > shared + FEW_COLUMNS {
        solutions.retain(is_shared);
    }
}

/// Baselines, then winners, then the solutions that come closest to the best of any row.
fn leading(mut solutions: Vec<SolutionId>, lines: &[Line]) -> Vec<SolutionId> {
    const BASELINE: f64 = 1e9;
    const WINNER: f64 = 2.0;
    let mut merit: HashMap<SolutionId, f64> = HashMap::default();
    for line in lines {
        let speedups = (line.cells.iter()).filter_map(|(id, cell)| Some((*id, cell.speedup()?)));
        let top = speedups.clone().map(|(_, s)| s).fold(1.0, f64::max);
        for (id, speedup) in speedups {
            let merit = merit.entry(id).or_default();
            *merit = merit.max(speedup / top);
        }
    }
    for line in lines {
        let winner = line.winner.map(|(id, _)| (id, WINNER));
        for (id, bonus) in winner
            .into_iter()
            .chain(line.baseline.map(|id| (id, BASELINE)))
        {
            *merit.entry(id).or_default() += bonus;
        }
    }
    let marked = merit.values().filter(|merit| **merit >= WINNER).count();
    let merit = |id: &SolutionId| merit.get(id).copied().unwrap_or_default();
    solutions.sort_by_cached_key(|id| std::cmp::Reverse(merit(id).to_bits()));
    solutions.truncate(marked.clamp(LEADING_COLUMNS, MOST_COLUMNS));
    solutions.sort_unstable();
    solutions
}

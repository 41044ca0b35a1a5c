//! Which figures an analysis gets, and what their files are called.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::draw::Scene;
use super::{charts, heatmap, names};
use crate::analysis::units::counted;
use crate::analysis::{Analysis, Benchmark, Identity, Sweep, Workload};
use crate::formats::FileNames;
use crate::value::Name;

/// Unless all plots are asked for, a large study gets this many of each kind.
const MOST_HEATMAPS: usize = 120;
const MOST_CHARTED_WORKLOADS: usize = 16;
const MOST_CHARTED_SWEEPS: usize = 16;

/// The plots of a sweep show this many inputs, and have a heatmap for this many parameters.
const MOST_INPUTS: usize = 120;
const MOST_PARAMETERS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Compiler,
    /// A compiler with one benchmark, whose own heatmap says the same and more.
    LoneBenchmark,
    Program,
    /// One experiment's inputs on one machine.
    Sweep(Identity),
    /// The workload at this position of the analysis.
    Workload(usize),
}

pub struct Figure<'a> {
    pub stem: String,
    pub subject: Subject,
    /// `None` when there turns out to be too little to show.
    pub draw: Box<dyn Fn() -> Option<Scene> + Send + Sync + 'a>,
}

#[derive(Default)]
pub struct Gallery<'a> {
    pub figures: Vec<Figure<'a>>,
    /// Says what was left out.
    pub notes: Vec<String>,
    stems: FileNames,
    /// Files are named after a compiler or a machine only where there are several.
    has_compilers: bool,
    has_machines: bool,
}

impl<'a> Gallery<'a> {
    /// `leading` has the workloads' positions, the most interesting first.
    pub fn of(analysis: &'a Analysis, leading: &[usize], all: bool) -> Self {
        let varies = |of: fn(&Identity) -> Name| {
            (analysis.workloads.windows(2))
                .any(|pair| of(&pair[0].identity) != of(&pair[1].identity))
        };
        let mut gallery = Gallery {
            has_compilers: varies(|id| id.compiler),
            has_machines: varies(Identity::machine),
            ..Gallery::default()
        };
        gallery.add_compilers(analysis);
        gallery.add_programs(analysis);
        // The page does without these, so they must not crowd out the others.
        (gallery.figures).sort_by_key(|figure| figure.subject == Subject::LoneBenchmark);
        let heatmaps = gallery.limit(gallery.figures.len(), MOST_HEATMAPS, all, "heatmap");
        gallery.figures.truncate(heatmaps);
        let mut sweeps = Sweep::all(&analysis.workloads);
        sweeps.retain(|sweep| sweep.workloads.len() > 1);
        sweeps.truncate(gallery.limit(sweeps.len(), MOST_CHARTED_SWEEPS, all, "input sweep"));
        sweeps
            .iter()
            .for_each(|sweep| gallery.add_sweep(sweep, all));
        let charted = gallery.limit(leading.len(), MOST_CHARTED_WORKLOADS, all, "workload");
        for position in &leading[..charted] {
            gallery.add_workload(analysis, *position);
        }
        gallery
    }

    fn compiler(&self, id: &Identity) -> Name {
        Some(id.compiler)
            .filter(|_| self.has_compilers)
            .unwrap_or_default()
    }

    fn machine(&self, id: &Identity) -> Name {
        Some(id.machine())
            .filter(|_| self.has_machines)
            .unwrap_or_default()
    }

    fn limit(&mut self, count: usize, most: usize, all: bool, noun: &str) -> usize {
        if all || count <= most {
            return count;
        }
        self.notes.push(format!(
            "plotted {most} of {}: choose others with --where, or all with --all-plots",
            counted(count, noun)
        ));
        most
    }

    fn add(
        &mut self,
        subject: Subject,
        name: &[&str],
        draw: impl Fn() -> Option<Scene> + Send + Sync + 'a,
    ) {
        self.figures.push(Figure {
            stem: self.stems.claim(name),
            subject,
            draw: Box::new(draw),
        });
    }

    fn add_compilers(&mut self, analysis: &'a Analysis) {
        let mut compilers: BTreeMap<Identity, Vec<&Benchmark>> = BTreeMap::new();
        for benchmark in analysis.benchmarks.iter().filter(|b| !b.counted.is_empty()) {
            (compilers.entry(benchmark.identity.toolchain()).or_default()).push(benchmark);
        }
        for (identity, mut benchmarks) in compilers {
            // Rows that fill several figures are shared out by their best solution.
            benchmarks.sort_by_key(|benchmark| benchmark.best_single.map(|best| best.solution));
            let subject = match benchmarks.len() {
                1 => Subject::LoneBenchmark,
                _ => Subject::Compiler,
            };
            let title = match identity.compiler.as_str() {
                "" | "none" => "All benchmarks".to_owned(),
                compiler => format!("All benchmarks with {compiler}"),
            };
            for (title, rows) in parts(&title, &benchmarks) {
                let draw = move || Some(heatmap::of_benchmarks(analysis, &title, &rows));
                self.add(
                    subject,
                    &["heatmap", &identity.compiler, &self.machine(&identity)],
                    draw,
                );
            }
        }
    }

    fn add_programs(&mut self, analysis: &'a Analysis) {
        for benchmark in &analysis.benchmarks {
            let id = benchmark.identity;
            let workloads = analysis.select(&benchmark.workloads);
            let workloads: Vec<&Workload> = workloads.filter(|w| w.answer.is_some()).collect();
            let title = names::join(
                &[names::benchmark(&id).as_str().into(), id.compiler],
                " with ",
            );
            for (title, rows) in parts(&title, &workloads) {
                let draw = move || Some(heatmap::of_datasets(analysis, &title, &rows));
                let name = [
                    "heatmap",
                    &id.compiler,
                    &id.program,
                    &id.command,
                    &self.machine(&id),
                ];
                self.add(Subject::Program, &name, draw);
            }
        }
    }

    fn add_sweep(&mut self, sweep: &Sweep<'a, 'a>, all: bool) {
        let (id, subject) = (sweep.identity, Subject::Sweep(sweep.identity));
        let own = names::join(
            &[id.experiment, id.command, self.compiler(&id), id.machine()],
            "_",
        );
        let parameters = self.limit(sweep.parameters.len(), MOST_PARAMETERS, all, "parameter");
        let inputs = self.limit(sweep.workloads.len(), MOST_INPUTS, all, "input");
        let sweep = Arc::new(sweep.thinned(inputs));
        let shared = sweep.clone();
        self.add(subject, &["size", &own], move || {
            charts::against_size(&shared)
        });
        for (position, parameter) in sweep.parameters[..parameters].iter().enumerate() {
            let shared = sweep.clone();
            let draw = move || heatmap::of_parameter(&shared, position);
            self.add(subject, &["inputs", parameter, &own], draw);
        }
    }

    fn add_workload(&mut self, analysis: &'a Analysis, position: usize) {
        let workload = &analysis.workloads[position];
        let (id, subject) = (workload.identity, Subject::Workload(position));
        let own = names::join(
            &[
                id.experiment,
                id.command,
                id.dataset,
                self.compiler(&id),
                self.machine(&id),
            ],
            "_",
        );
        self.add(subject, &["progress", &own], || charts::progress(workload));
        self.add(subject, &["spread", &own], || charts::spread(workload));
        self.add(subject, &["samples", &own], || {
            charts::samples(analysis, workload)
        });
        for objective in &analysis.settings.objectives {
            let draw = || charts::pareto(analysis, workload, objective);
            self.add(subject, &["pareto", &objective.name, &own], draw);
        }
        self.add(subject, &["effects", &own], || charts::effects(workload));
    }
}

/// The title and rows of each figure that the rows need, in parts of even size.
fn parts<T: Copy>(title: &str, rows: &[T]) -> Vec<(String, Vec<T>)> {
    let count = rows.len().div_ceil(heatmap::MOST_ROWS).max(1);
    let part = |(number, rows): (usize, &[T])| match count {
        1 => (title.to_owned(), rows.to_vec()),
        _ => (format!("{title} ({number} of {count})"), rows.to_vec()),
    };
    let size = rows.len().div_ceil(count).max(1);
    (1..).zip(rows.chunks(size)).map(part).collect()
}

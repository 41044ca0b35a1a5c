//! `index.html`: one page that needs no other file and no network.

mod sheet;

use std::io::{self, Write};

use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::gallery::Subject;
use super::{Contents, Drawn, Overview, PlotFormat, names};
use crate::analysis::Tables;
use sheet::{Plan, Sheet};

/// Heatmaps and other plots each get this much of the page. Further ones are links.
const INLINE_BYTES: usize = 2 << 20;

#[derive(Serialize)]
struct Page<'a> {
    version: &'static str,
    overview: &'a Overview,
    unreadable: &'a [String],
    threshold: f64,
    sheets: IndexMap<&'static str, Option<Sheet>>,
    heatmaps: Vec<Picture<'a>>,
    workloads: Vec<Charts<'a>>,
}

#[derive(Serialize)]
struct Picture<'a> {
    name: &'a str,
    svg: Option<&'a str>,
    files: &'a [(PlotFormat, String)],
}

#[derive(Serialize)]
struct Charts<'a> {
    workload: String,
    setting: String,
    pictures: Vec<Picture<'a>>,
}

pub fn write(
    contents: &Contents,
    overview: &Overview,
    drawn: &[Drawn],
    out: &mut impl Write,
) -> io::Result<()> {
    let mut page = Page {
        version: env!("CARGO_PKG_VERSION"),
        overview,
        unreadable: contents.unreadable,
        threshold: contents.analysis.settings.threshold,
        sheets: (plans(contents.tables).iter())
            .map(|p| (p.table.name, p.sheet()))
            .collect(),
        heatmaps: Vec::new(),
        workloads: Vec::new(),
    };
    let mut used = [0, 0];
    for group in drawn.chunk_by(|a, b| a.subject == b.subject) {
        match group[0].subject {
            Subject::LoneBenchmark => {}
            Subject::Compiler | Subject::Program => {
                page.heatmaps.extend(pictures(group, &mut used[0]));
            }
            Subject::Sweep(identity) => page.workloads.push(Charts {
                workload: format!("{}, all inputs", names::benchmark(&identity)),
                setting: names::setting(&identity),
                pictures: pictures(group, &mut used[1]),
            }),
            Subject::Workload(position) => {
                let identity = &contents.analysis.workloads[position].identity;
                page.workloads.push(Charts {
                    workload: names::workload(identity),
                    setting: names::setting(identity),
                    pictures: pictures(group, &mut used[1]),
                });
            }
        }
    }
    let html = render(&page).map_err(io::Error::other)?;
    out.write_all(html.as_bytes())
}

fn pictures<'a>(group: &'a [Drawn], used: &mut usize) -> Vec<Picture<'a>> {
    let picture = |drawn: &'a Drawn| {
        let fits = *used < INLINE_BYTES;
        *used += drawn.svg.len();
        Picture {
            name: &drawn.stem,
            svg: fits.then_some(&drawn.svg),
            files: &drawn.files,
        }
    };
    group.iter().map(picture).collect()
}

fn render(page: &Page) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // The ending of a template's name decides whether its values are escaped.
    templates.add_template("page.html", include_str!("page.html"))?;
    templates.add_template("page.css", include_str!("page.css"))?;
    templates.add_template("page.js", include_str!("page.js"))?;
    templates.get_template("page.html")?.render(Serde(page))
}

fn plans<'t, 'a>(tables: &'t Tables<'a>) -> [Plan<'t, 'a>; 14] {
    let plan = |table, title, about, columns, rank_by| Plan {
        table,
        title,
        about,
        columns,
        rank_by,
    };
    [
        plan(
            &tables.best,
            "Best per workload",
            "Only a confirmed speedup is proven: it was measured afresh, and its 95% interval \
             lies above 1. An unconfirmed one is the luckiest of the search's timings.",
            "workload verdict speedup speedup_low speedup_high noise baseline_s best_s \
             best_solution class_solution best_params best_flags",
            Some("speedup"),
        ),
        plan(
            &tables.for_all,
            "One set of flags for all",
            "The flags with the best geometric mean over a program's datasets, or over all programs \
             where none is named, among those that keep every slowdown within the bound.",
            "workload workloads verdict mean_speedup worst_speedup worst_program worst_dataset flags",
            Some("workloads"),
        ),
        plan(
            &tables.single,
            "Best single solution",
            "The one solution with the best geometric mean over all of a program's datasets, and \
             its worst case, beside the mean with a solution per dataset. Unconfirmed.",
            "workload datasets mean_speedup worst_speedup worst_dataset per_dataset_speedup \
             solution params flags",
            Some("mean_speedup"),
        ),
        plan(
            &tables.classes,
            "Classes",
            "Each workload, counted once, under the solution that suits it.",
            "compiler solution workload speedup verdict params flags",
            Some("speedup"),
        ),
        plan(
            &tables.improvements,
            "Best improvement per benchmark",
            "The dataset on which each program and command gained most.",
            "workload speedup verdict solution params flags",
            Some("speedup"),
        ),
        plan(
            &tables.flags,
            "Single flags",
            "For each flag, the workloads whose class holds it. The speedup is the whole class's.",
            "flag workload solution speedup verdict",
            Some("speedup"),
        ),
        plan(
            &tables.importance,
            "What matters most",
            "The share of the variance in time that each parameter or flag explains by itself, \
             among the configurations that were measured.",
            "workload parameter importance levels best_value worst_value worst_over_best",
            Some("importance"),
        ),
        plan(
            &tables.pareto,
            "Pareto front",
            "The solutions that no other beats in both time and the objective. Unconfirmed.",
            "workload objective value time_s speedup solution params flags",
            None,
        ),
        plan(
            &tables.comparison,
            "Across compilers and machines",
            "The same workload in different experiments. These times were not measured side by \
             side, so a small difference means little.",
            "workload compiler baseline_s best_s best_over_fastest speedup verdict best",
            None,
        ),
        plan(
            &tables.machine_winners,
            "Winners by machine",
            "Each machine's winner, and what it gains on every machine. Where it does not win, the \
             speedup is the search's, and unconfirmed.",
            "workload params flags machines_won wins_here speedup verdict status",
            None,
        ),
        plan(
            &tables.speedups,
            "Speedups",
            "The search's timings. They only nominate, and prove nothing: the confirm columns \
             hold what was measured afresh. Noise marks the baseline's own binary.",
            "workload solution status time_s speedup noise confirm_speedup confirm_low \
             confirm_high params flags",
            Some("speedup"),
        ),
        plan(
            &tables.solutions,
            "Solutions",
            "Each number's configuration, how many workloads have it as their class, its top \
             unconfirmed speedup, and a command that repeats that run. Run the command \
             in the spec's folder, or CK's where CK is installed.",
            "compiler solution params flags members top_speedup replay",
            Some("top_speedup"),
        ),
        plan(
            &tables.failures,
            "Failures",
            "Configurations that broke the build, the run or the answer. Suspects are their \
             flags that no working configuration has.",
            "workload status message workloads solution params flags suspects replay",
            None,
        ),
        plan(
            &tables.machines,
            "Machines",
            "Where and when the records were measured.",
            "compiler cpu platform device governor highest_load workloads records first_at \
             last_at",
            None,
        ),
    ]
}

//! An analysis becomes files: tables, plots, a page and a summary. `docs/reports.md` lists them.

mod charts;
mod draw;
mod folder;
mod gallery;
mod headline;
mod heatmap;
mod least;
mod names;
mod page;
mod regret;
mod summary;

use std::io::Write;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

pub use folder::{Folder, STATE, WriteError, write_file};
pub use regret::write_regret;
pub use summary::{inert, plain};

use crate::analysis::{Analysis, Table, Tables};
use crate::formats::write_csv;
use gallery::{Figure, Gallery, Subject};
use headline::Headline;

pub const PAGE: &str = "index.html";
const SUMMARY: &str = "summary.md";
const PLOTS: &str = "plots";

const HUGE_WORKLOAD: usize = 250_000;

/// As many as any summary shows.
const MOST_HEADLINES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum PlotFormat {
    Svg,
    Pdf,
    Png,
}

pub struct Contents<'t, 'a> {
    pub analysis: &'a Analysis<'a>,
    pub tables: &'t Tables<'a>,
    /// The files that were skipped.
    pub unreadable: &'a [String],
    pub plot_formats: &'a [PlotFormat],
    pub all_plots: bool,
}

/// What every summary of an analysis says.
#[derive(Serialize)]
pub struct Overview {
    title: String,
    tally: String,
    workloads: usize,
    /// The leading ones.
    headlines: Vec<Headline>,
    pub notes: Vec<String>,
}

/// A figure whose files are written.
struct Drawn {
    stem: String,
    subject: Subject,
    svg: String,
    files: Vec<(PlotFormat, String)>,
}

pub fn write(contents: &Contents, folder: &Folder) -> Result<Overview, WriteError> {
    let analysis = contents.analysis;

    let leading = headline::leading(analysis);
    let gallery = Gallery::of(analysis, &leading, contents.all_plots);
    let tables = contents
        .tables
        .all()
        .map(|table| (format!("{}.csv", table.name), table));
    let write_table =
        |(name, table): &(String, &Table)| folder.write_with(name, |file| write_csv(table, file));
    let mut tables_written = Ok(());
    let drawn = std::thread::scope(|scope| {
        scope.spawn(|| tables_written = tables.iter().try_for_each(write_table));
        draw_all(contents, &gallery, folder)
    });
    let drawn = tables_written.and(drawn)?;

    let overview = Overview::of(analysis, &leading, &gallery.notes);
    folder.write(SUMMARY, overview.markdown().as_bytes())?;
    folder.write_with(PAGE, |file| page::write(contents, &overview, &drawn, file))?;
    let plots = drawn
        .iter()
        .flat_map(|drawn| &drawn.files)
        .map(|(_, name)| name);
    let written = tables.iter().map(|(name, _)| name).chain(plots).cloned();
    folder.keep_only(&written.chain([PAGE, SUMMARY].map(String::from)).collect())?;
    Ok(overview)
}

fn draw_all(
    contents: &Contents,
    gallery: &Gallery,
    folder: &Folder,
) -> Result<Vec<Drawn>, WriteError> {
    // A figure copies parts of its workloads, so those of a huge one are drawn one at a time.
    let huge = (contents.analysis.workloads.iter()).any(|w| w.reactions.len() > HUGE_WORKLOAD);
    let in_a_row = if huge { usize::MAX } else { 1 };
    let figures = gallery.figures.par_iter();
    (figures.with_min_len(in_a_row).with_max_len(in_a_row))
        .filter_map(|figure| draw(figure, contents.plot_formats, folder).transpose())
        .collect()
}

fn draw(
    figure: &Figure,
    formats: &[PlotFormat],
    folder: &Folder,
) -> Result<Option<Drawn>, WriteError> {
    let Some(scene) = (figure.draw)() else {
        return Ok(None);
    };
    let svg = scene.svg();
    let mut files = Vec::new();
    for &format in formats {
        let extension = format!("{format:?}").to_lowercase();
        let name = format!("{PLOTS}/{}.{extension}", figure.stem);
        folder.write_with(&name, |file| match format {
            PlotFormat::Svg => file.write_all(svg.as_bytes()),
            PlotFormat::Pdf => file.write_all(&scene.pdf()?),
            PlotFormat::Png => file.write_all(&scene.png()?),
        })?;
        files.push((format, name));
    }
    Ok(Some(Drawn {
        stem: figure.stem.clone(),
        subject: figure.subject,
        svg,
        files,
    }))
}

impl Overview {
    fn of(analysis: &Analysis, leading: &[usize], left_out: &[String]) -> Self {
        let workloads = &analysis.workloads;
        let experiments = IndexSet::<_>::from_iter(workloads.iter().map(|w| w.identity.experiment));
        let title = match experiments.len() {
            ..=3 => names::or_unnamed(names::join(&Vec::from_iter(experiments), ", ")),
            count => format!("{count} experiments"),
        };
        let mut notes = left_out.to_vec();
        notes.extend(analysis.notes());
        let shown = analysis.select(&leading[..leading.len().min(MOST_HEADLINES)]);
        Overview {
            title,
            tally: headline::tally(analysis),
            workloads: workloads.len(),
            headlines: shown.map(|w| Headline::of(analysis, w)).collect(),
            notes,
        }
    }
}

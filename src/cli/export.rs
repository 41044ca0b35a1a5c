//! `export`: results in the formats of other tools.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use super::analyze::{Classes, Sources};
use super::exit::{Exit, note};
use crate::analysis::units::counted;
use crate::analysis::{Analysis, Settings, Table};
use crate::formats::{self, Found, ck};
use crate::report::{self, Folder};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    #[arg(long)]
    format: Format,
    /// The file to write; for ck, a folder
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    #[command(flatten)]
    classes: Classes,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// A row per record
    Csv,
    /// A row per record, typed and compressed
    Parquet,
    /// A row per record, as an Arrow IPC (Feather) file
    Arrow,
    /// The info, heatmap and results files of CK's reactions script
    Ck,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let found = args.sources.read()?;
    match args.format {
        Format::Csv => records(&args, found, "csv", |table, out| {
            formats::write_csv(table, out)
        }),
        Format::Parquet => records(&args, found, "parquet", |t, out| {
            formats::write_parquet(t, out)
        }),
        Format::Arrow => records(&args, found, "arrow", |t, out| formats::write_arrow(t, out)),
        Format::Ck => reactions(&args, &found),
    }
}

fn records(
    args: &Args,
    mut found: Found,
    extension: &str,
    write: impl FnOnce(&Table, &mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Exit> {
    let path = match args.out.is_dir() || args.out.to_string_lossy().ends_with('/') {
        true => args.out.join(format!("records.{extension}")),
        false => args.out.clone(),
    };
    if path
        .extension()
        .is_some_and(|e| e == crate::store::EXTENSION)
    {
        let message = format!("--out {}: only records go in a .jsonl file", path.display());
        return Err(Exit::usage(message));
    }
    found.records.retain(|record| args.sources.admits(record));
    let table = formats::record_table(&found.records);
    report::write_file(&path, |file| write(&table, file)).map_err(Exit::failed)?;
    wrote(table.rows, "record", &path)
}

fn reactions(args: &Args, found: &Found) -> Result<(), Exit> {
    let settings = Settings {
        threshold: args.classes.threshold,
        filters: args.sources.filters.clone(),
        objectives: Vec::new(),
    };
    let folder = Folder::new(&args.out, "export-ck");
    let analysis = Analysis::new(
        &found.records,
        &found.snapshots,
        folder.numbering(),
        &settings,
    );
    let mut written = BTreeSet::new();
    for (name, json) in ck::reaction_files(&analysis) {
        (folder.write(&name, format!("{json:#}\n").as_bytes())).map_err(Exit::failed)?;
        written.insert(name);
    }
    (folder.keep_numbering(&analysis.solutions.numbering))
        .and_then(|()| folder.keep_only(&written))
        .map_err(Exit::failed)?;
    wrote(written.len(), "file", &args.out)
}

fn wrote(count: usize, noun: &str, path: &Path) -> Result<(), Exit> {
    note(format_args!(
        "Wrote {} to {}",
        counted(count, noun),
        path.display()
    ));
    Ok(())
}

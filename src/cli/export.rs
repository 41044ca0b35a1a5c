//! `export`: results in the formats of other tools.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::analyze::{Classes, Sources, the_only};
use super::exit::{Exit, note};
use crate::analysis::units::counted;
use crate::analysis::{Analysis, Settings, Table, Workload};
use crate::formats::{self, FileNames, Found, Measured, ck, kernel_tuner, t4};
use crate::report::{self, Folder};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    #[arg(long)]
    format: Format,
    /// The file to write; for ck, a folder; for t4 and kernel-tuner, a folder/ gets a file per workload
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
    /// T4 results of one workload
    T4,
    /// A Kernel Tuner cache of one workload, for its simulation mode
    KernelTuner,
}

pub fn run(args: Args) -> Result<(), Exit> {
    if (args.out.extension()).is_some_and(|e| e == crate::store::EXTENSION) {
        let message = format!(
            "--out {}: only records go in a .jsonl file",
            args.out.display()
        );
        return Err(Exit::usage(message));
    }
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
        Format::T4 => spaces(&args, &found, "t4.json", t4::write),
        Format::KernelTuner => spaces(&args, &found, "json", kernel_tuner::write),
    }
}

fn records(
    args: &Args,
    mut found: Found,
    extension: &str,
    write: impl FnOnce(&Table, &mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Exit> {
    let path = match is_folder(&args.out) {
        true => args.out.join(format!("records.{extension}")),
        false => args.out.clone(),
    };
    found.records.retain(|record| args.sources.admits(record));
    let table = formats::record_table(&found.records);
    report::write_file(&path, |file| write(&table, file)).map_err(Exit::failed)?;
    wrote(table.rows, "record", &path)
}

fn spaces(
    args: &Args,
    found: &Found,
    extension: &str,
    write: fn(&Measured, &mut dyn Write) -> io::Result<()>,
) -> Result<(), Exit> {
    let export = |workload: &Workload, path: &Path| {
        let measured = Measured::of(workload);
        report::write_file(path, |file| write(&measured, file)).map_err(Exit::failed)?;
        wrote(measured.rows.len(), "configuration", path)
    };
    args.sources.with_workloads(found, |workloads| {
        if !is_folder(&args.out) {
            return export(the_only(workloads)?, &args.out);
        }
        let mut names = FileNames::default();
        workloads.iter().try_for_each(|workload| {
            let id = workload.identity;
            let stem = names.claim(&[&id.experiment, &id.dataset, &id.machine()]);
            export(workload, &args.out.join(format!("{stem}.{extension}")))
        })
    })
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with('/')
}

fn reactions(args: &Args, found: &Found) -> Result<(), Exit> {
    let settings = Settings {
        threshold: args.classes.threshold,
        filters: args.sources.filters.clone(),
        objectives: Vec::new(),
    };
    let folder = Folder::new(&args.out, "export-ck");
    let analysis = folder
        .with_numbering(|numbers| {
            Analysis::new(&found.records, &found.snapshots, numbers, &settings)
        })
        .map_err(Exit::failed)?;
    let mut written = BTreeSet::new();
    for (name, json) in ck::reaction_files(&analysis) {
        (folder.write(&name, format!("{json:#}\n").as_bytes())).map_err(Exit::failed)?;
        written.insert(name);
    }
    folder.keep_only(&written).map_err(Exit::failed)?;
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

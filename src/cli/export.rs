//! `export`: results in the formats of other tools.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::analyze::Classes;
use super::exit::{Exit, note};
use super::sources::{Sources, the_only};
use crate::analysis::units::counted;
use crate::analysis::{Analysis, Settings, Sweep, Table, Workload};
use crate::formats::{self, FileNames, Found, Measured, ck, kernel_tuner, ml, t4};
use crate::prediction::gather;
use crate::report::{self, Folder};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    #[arg(long)]
    format: Format,
    /// The file to write; for ck and ml, a folder. For the formats of one workload, a folder/ gets files for each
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
    /// Tables for machine learning: solutions, reactions, features, groups, labels and folds
    Ml,
    /// The info, heatmap and results files of CK's reactions script
    Ck,
    /// The aggregate of CK's input-aware study: each machine's time for each size and tile
    CkInputAware,
    /// T4 results of one workload
    T4,
    /// A Kernel Tuner cache of one workload, for its simulation mode
    KernelTuner,
    /// CLTune's CSV, JSON and search log
    Cltune,
    /// CLBlast's tuner output, for its database
    Clblast,
    /// The winner as defines
    Header,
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
        Format::CkInputAware => aggregate(&args, &found),
        Format::Ml => folder_of(&args, found, "export-ml", |analysis, folder| {
            learning_set(analysis, folder, &args.out)
        }),
        Format::Ck => folder_of(&args, found, "export-ck", reactions),
        Format::T4 => workloads(&args, &found, |workload| {
            space(workload, "t4.json", t4::write)
        }),
        Format::KernelTuner => workloads(&args, &found, |workload| {
            space(workload, "json", kernel_tuner::write)
        }),
        Format::Cltune => workloads(&args, &found, |workload| {
            let files = formats::cltune(workload).map_err(Exit::usage)?;
            Ok(files
                .map(|(extension, text)| Output::new(extension, text))
                .into())
        }),
        Format::Clblast => workloads(&args, &found, |workload| {
            let (precision, text) = formats::clblast(workload).map_err(Exit::usage)?;
            let stem = format!("clblast_{}_{precision}", workload.identity.experiment);
            Ok(vec![Output {
                stem: Some(stem),
                ..Output::new("json", text)
            }])
        }),
        Format::Header => workloads(&args, &found, |workload| {
            Ok(vec![Output::new(
                "h",
                formats::header(workload).map_err(Exit::usage)?,
            )])
        }),
    }
}

/// One file of one workload.
struct Output {
    /// In a folder, the name that the format asks for.
    stem: Option<String>,
    extension: &'static str,
    content: Vec<u8>,
}

impl Output {
    fn new(extension: &'static str, content: impl Into<Vec<u8>>) -> Self {
        Output {
            stem: None,
            extension,
            content: content.into(),
        }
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

fn space(
    workload: &Workload,
    extension: &'static str,
    write: fn(&Measured, &mut dyn Write) -> io::Result<()>,
) -> Result<Vec<Output>, Exit> {
    let mut content = Vec::new();
    write(&Measured::of(workload), &mut content).map_err(Exit::failed)?;
    Ok(vec![Output::new(extension, content)])
}

/// Writes the formats that hold one workload.
fn workloads(
    args: &Args,
    found: &Found,
    outputs: impl Fn(&Workload) -> Result<Vec<Output>, Exit>,
) -> Result<(), Exit> {
    let write = |workload: &Workload, output: &Output, path: &Path| {
        report::write_file(path, |file| file.write_all(&output.content)).map_err(Exit::failed)?;
        wrote(workload.reactions.len(), "configuration", path)
    };
    let workloads = &found.analysis(&args.sources.filters).workloads;
    let needs_folder =
        matches!(args.format, Format::Cltune | Format::Clblast) && args.out.extension().is_none();
    if !is_folder(&args.out) && !needs_folder {
        let workload = the_only(workloads)?;
        let outputs = outputs(workload)?;
        // Several files stand side by side, each with its extension.
        let path = |output: &Output| {
            if outputs.len() > 1 {
                args.out.with_extension(output.extension)
            } else {
                args.out.clone()
            }
        };
        return outputs
            .iter()
            .try_for_each(|output| write(workload, output, &path(output)));
    }
    let mut names = FileNames::default();
    for workload in workloads {
        let (id, outputs) = (workload.identity, outputs(workload)?);
        let stem = match outputs.first().and_then(|output| output.stem.as_deref()) {
            Some(stem) => names.claim(&[stem]),
            None => names.claim(&[&id.experiment, &id.dataset, &id.machine()]),
        };
        outputs.iter().try_for_each(|output| {
            write(
                workload,
                output,
                &args.out.join(format!("{stem}.{}", output.extension)),
            )
        })?;
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with('/')
}

/// Writes files of the whole analysis into a folder, in place of those of the last time.
fn folder_of(
    args: &Args,
    mut found: Found,
    command: &str,
    write: impl FnOnce(&Analysis, &Folder) -> Result<BTreeSet<String>, Exit>,
) -> Result<(), Exit> {
    // It lies in the same repository, but is no study of flags.
    found.records.retain(|record| !ck::Aggregate::gave(record));
    let settings = Settings {
        threshold: args.classes.threshold,
        filters: args.sources.filters.to_vec(),
        ..Settings::default()
    };
    let folder = Folder::new(&args.out, command);
    let analysis = folder
        .with_numbering(|numbers| found.analysis_with(numbers, settings))
        .map_err(Exit::failed)?;
    let written = write(&analysis, &folder)?;
    folder.keep_only(&written).map_err(Exit::failed)?;
    wrote(written.len(), "file", &args.out)
}

fn reactions(analysis: &Analysis, folder: &Folder) -> Result<BTreeSet<String>, Exit> {
    let write = |(name, json): (String, _)| {
        folder
            .write(&name, format!("{json:#}\n").as_bytes())
            .map(|()| name)
    };
    let written = ck::reaction_files(analysis).into_iter().map(write);
    written.collect::<Result<_, _>>().map_err(Exit::failed)
}

fn learning_set(
    analysis: &Analysis,
    folder: &Folder,
    out: &Path,
) -> Result<BTreeSet<String>, Exit> {
    let (mut set, notes) = gather(analysis, |_| true);
    if set.examples.is_empty() {
        return Err(Exit::failed(
            "no workload was timed with several sets of flags",
        ));
    }
    notes
        .iter()
        .for_each(|line| note(format_args!("note: {}", report::inert(line))));
    ml::keep_applications(out, &mut set).map_err(Exit::usage)?;
    let tables = ml::tables(&set);
    let card = ml::card(&set, &tables, analysis.settings.threshold, &notes);
    folder
        .write(ml::CARD, card.as_bytes())
        .map_err(Exit::failed)?;
    let mut written = BTreeSet::from([ml::CARD.to_owned()]);
    for table in &tables {
        let [csv, parquet] =
            ["csv", "parquet"].map(|extension| format!("{}.{extension}", table.name));
        (folder.write_with(&csv, |file| formats::write_csv(table, file)))
            .and_then(|()| folder.write_with(&parquet, |file| formats::write_parquet(table, file)))
            .map_err(Exit::failed)?;
        written.extend([csv, parquet]);
    }
    Ok(written)
}

fn aggregate(args: &Args, found: &Found) -> Result<(), Exit> {
    let analysis = found.analysis(&args.sources.filters);
    let aggregate = ck::Aggregate::of(&Sweep::all(&analysis.workloads)).map_err(Exit::usage)?;
    let path = match is_folder(&args.out) {
        true => args.out.join("autotune_for_input_aware_blas_fixed.json"),
        false => args.out.clone(),
    };
    report::write_file(&path, |file| {
        writeln!(file, "{:#}", serde_json::json!(aggregate))
    })
    .map_err(Exit::failed)?;
    wrote(aggregate.all.len(), "machine", &path)
}

fn wrote(count: usize, noun: &str, path: &Path) -> Result<(), Exit> {
    note(format_args!(
        "Wrote {} to {}",
        counted(count, noun),
        path.display()
    ));
    Ok(())
}

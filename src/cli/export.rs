//! `export`: results in the formats of other tools.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::analyze::Classes;
use super::exit::{Exit, note};
use super::sources::{Sources, the_only};
use crate::analysis::units::{abridged, counted};
use crate::analysis::{Analysis, Settings, Sweep, Table, Workload};
use crate::formats::{self, FileId, FileNames, Found, Output, Single, ck, ml};
use crate::prediction::{Noise, gather};
use crate::report::{self, Folder, inert};

const MOST_UNFIT: usize = 10;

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
    let single = |format| workloads(&args, &found, format);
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
        Format::T4 => single(Single::T4),
        Format::KernelTuner => single(Single::KernelTuner),
        Format::Cltune => single(Single::Cltune),
        Format::Clblast => single(Single::Clblast),
        Format::Header => single(Single::Header),
    }
}

fn records(
    args: &Args,
    mut found: Found,
    extension: &str,
    write: impl FnOnce(&Table, &mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Exit> {
    let (path, spared) = (
        args.file(&format!("records.{extension}")),
        Spared::of(args, &found),
    );
    found.records.retain(|record| args.sources.admits(record));
    let table = formats::record_table(&found.records);
    spared.check(&path)?;
    report::write_file(&path, |file| write(&table, file)).map_err(Exit::failed)?;
    wrote(table.rows, "record", &path)
}

fn workloads(args: &Args, found: &Found, format: Single) -> Result<(), Exit> {
    let spared = Spared::of(args, found);
    let write = |workload: &Workload, outputs: &[Output], path: &dyn Fn(&Output) -> PathBuf| {
        outputs
            .iter()
            .try_for_each(|output| spared.check(&path(output)))?;
        outputs.iter().try_for_each(|output| {
            report::write_file(&path(output), |file| (output.write)(file)).map_err(Exit::failed)?;
            wrote(workload.reactions.len(), "configuration", &path(output))
        })
    };
    let workloads = &found.analysis(&args.sources.filters).workloads;
    let needs_folder =
        matches!(format, Single::Cltune | Single::Clblast) && args.out.extension().is_none();
    if !is_folder(&args.out) && !needs_folder {
        let workload = the_only(workloads)?;
        let outputs = format.outputs(workload).map_err(Exit::usage)?;
        // Several files stand side by side, each with its extension.
        return write(workload, &outputs, &|output| match outputs.len() {
            1 => args.out.clone(),
            _ => args.out.with_extension(output.extension),
        });
    }
    let (mut names, mut unfit) = (FileNames::default(), Vec::new());
    for workload in workloads {
        let id = workload.identity;
        match format.outputs(workload) {
            Err(cause) => unfit.push(inert(&format!(
                "{}, {}: {cause}",
                id.experiment, id.dataset
            ))),
            Ok(outputs) => {
                let stem = match &outputs[0].stem {
                    Some(stem) => names.claim(&[stem]),
                    None => names.claim(&[&id.experiment, &id.dataset, &id.machine()]),
                };
                write(workload, &outputs, &|output| {
                    args.out.join(format!("{stem}.{}", output.extension))
                })?;
            }
        }
    }
    match unfit.is_empty() {
        true => Ok(()),
        false => Err(Exit::usage(format_args!(
            "these workloads were left out:\n  {}",
            abridged(unfit.into_iter(), MOST_UNFIT).join("\n  ")
        ))),
    }
}

/// The files that were read. An export holds less than they do.
struct Spared(HashSet<FileId>);

impl Spared {
    fn of(args: &Args, found: &Found) -> Self {
        let read = args.sources.paths.iter().chain(&found.tuners_files);
        Spared(read.filter_map(|path| FileId::of(path)).collect())
    }

    fn check(&self, path: &Path) -> Result<(), Exit> {
        match FileId::of(path).is_some_and(|file| self.0.contains(&file)) {
            false => Ok(()),
            true => Err(Exit::usage(format_args!(
                "this would overwrite its source, {}; choose another --out",
                path.display()
            ))),
        }
    }
}

impl Args {
    /// The one file to write, which has this name when `--out` is a folder.
    fn file(&self, name: &str) -> PathBuf {
        match is_folder(&self.out) {
            true => self.out.join(name),
            false => self.out.clone(),
        }
    }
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
    let (mut set, notes) = gather(analysis, Noise::Kept, |_| true);
    if set.examples.is_empty() {
        return Err(Exit::failed(
            "no workload was timed with several sets of flags",
        ));
    }
    notes
        .iter()
        .for_each(|line| note(format_args!("note: {}", inert(line))));
    let kept = folder.with_state("applications", |known| {
        ml::keep_applications(out, known, &mut set)
    });
    kept.map_err(Exit::failed)?.map_err(Exit::usage)?;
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
    let path = args.file("autotune_for_input_aware_blas_fixed.json");
    let spared = Spared::of(args, found);
    spared.check(&path)?;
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

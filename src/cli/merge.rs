//! `merge`: joins data folders.

use std::path::PathBuf;

use super::exit::{Exit, note, print};
use crate::analysis::units::counted;
use crate::formats;
use crate::report::inert;
use crate::store::{Merger, StoreError};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Data folders, or .jsonl files of records. They stay as they are
    #[arg(required = true, value_name = "SRC")]
    sources: Vec<PathBuf>,
    /// The folder that gets the records
    #[arg(long, value_name = "DIR", default_value = "data")]
    data: PathBuf,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Exit> {
    let (mut files, mut unreadable) = (Vec::new(), Vec::new());
    for source in &args.sources {
        let found = formats::record_files(source, &mut unreadable).map_err(Exit::usage)?;
        if found.is_empty() {
            note(format_args!(
                "warning: {} holds no .jsonl records",
                source.display()
            ));
        }
        files.extend(found);
    }
    if files.is_empty() && unreadable.is_empty() {
        return Err(Exit::failed(
            "found nothing to merge. Other tools' results need no merging: name them to `analyze`",
        ));
    }
    let mut merger = Merger::open(&args.data).map_err(Exit::failed)?;
    for file in &files {
        match merger.add(file) {
            Err(error @ StoreError::Write { .. }) => return Err(Exit::failed(error)),
            added => unreadable.extend(added.err().map(|error| error.to_string())),
        }
    }
    let merged = merger.finish().map_err(Exit::failed)?;
    for damage in &merged.damage {
        note(format_args!("warning: {}", inert(&damage.to_string())));
    }
    if args.json {
        print(format_args!("{:#}", serde_json::json!(merged)))?;
    } else {
        print(format_args!(
            "Added {} to {}; {} were there already. The sources hold {}.",
            counted(merged.added, "record"),
            args.data.display(),
            merged.already_there,
            counted(merged.experiments.len(), "experiment"),
        ))?;
    }
    match unreadable.is_empty() {
        true => Ok(()),
        false => Err(Exit::failed(format_args!(
            "these files were left out:\n{}",
            unreadable.join("\n")
        ))),
    }
}

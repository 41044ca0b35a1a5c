//! `init`: writes a commented spec for the current folder.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use super::exit::{Exit, print};
use crate::quoting::quote;
use crate::spec::draft;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The file to write, in the folder that it describes
    #[arg(default_value = "tunewright.toml")]
    file: PathBuf,
}

pub fn run(Args { file }: Args) -> Result<(), Exit> {
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::AlreadyExists => Exit::usage(format_args!(
            "{} exists already; name another file",
            file.display()
        )),
        _ => Exit::failed(format_args!("cannot write {}: {error}", file.display())),
    };
    let folder = std::path::absolute(&file)
        .and_then(|file| file.with_file_name("").canonicalize())
        .map_err(failed)?;
    let draft = draft(&folder);
    File::create_new(&file)
        .and_then(|mut file| file.write_all(draft.text.as_bytes()))
        .map_err(failed)?;
    let file = file.to_string_lossy();
    print(format_args!(
        "Wrote {file} for {}.\nCheck its commands, and then: tunewright tune {}",
        draft.kind,
        quote(&file)
    ))
}

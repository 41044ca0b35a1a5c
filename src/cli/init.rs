//! `init`: writes a commented spec for the current folder, or a bundled experiment.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use super::exit::{Exit, print};
use crate::bundled::{EXAMPLES, Example};
use crate::quoting::quote;
use crate::spec::{self, draft};

/// What `init` writes, and other commands read, unless they are given another.
pub const USUAL_SPEC: &str = "tunewright.toml";

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The file to write, in the folder that it describes [default: tunewright.toml]; or an
    /// example's folder [default: its name]
    path: Option<PathBuf>,
    /// Write a bundled experiment instead
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(EXAMPLES.iter().map(Example::name)))]
    example: Option<String>,
}

pub fn run(Args { path, example }: Args) -> Result<(), Exit> {
    let is_named = |known: &&Example| {
        example
            .as_ref()
            .is_some_and(|name| name.eq_ignore_ascii_case(known.name()))
    };
    match EXAMPLES.iter().find(is_named) {
        Some(example) => write_example(example, &path.unwrap_or(example.name().into())),
        None => write_draft(&path.unwrap_or(USUAL_SPEC.into())),
    }
}

fn write_example(example: &Example, folder: &Path) -> Result<(), Exit> {
    let mut paths = example.files().map(|(path, _)| folder.join(path));
    if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
        return Err(Exit::usage(format_args!(
            "{} exists already; name another folder",
            path.display()
        )));
    }
    for (path, text) in example.files() {
        let path = folder.join(path);
        (fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text)))
            .map_err(|error| {
                Exit::failed(format_args!("cannot write {}: {error}", path.display()))
            })?;
    }
    let specs = example
        .files()
        .map(|(path, _)| folder.join(path))
        .filter(|path| spec::is_spec(path));
    let commands =
        specs.map(|spec| format!("\n  tunewright tune {}", quote(&spec.to_string_lossy())));
    print(format_args!(
        "Wrote {}. To run it:{}",
        folder.display(),
        String::from_iter(commands)
    ))
}

fn write_draft(file: &Path) -> Result<(), Exit> {
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::AlreadyExists => Exit::usage(format_args!(
            "{} exists already; name another file",
            file.display()
        )),
        _ => Exit::failed(format_args!("cannot write {}: {error}", file.display())),
    };
    let folder = std::path::absolute(file)
        .and_then(|file| file.with_file_name("").canonicalize())
        .map_err(failed)?;
    let draft = draft(&folder);
    File::create_new(file)
        .and_then(|mut file| file.write_all(draft.text.as_bytes()))
        .map_err(failed)?;
    let file = file.to_string_lossy();
    print(format_args!(
        "Wrote {file} for {}.\nCheck its commands, and then: tunewright tune {}",
        draft.kind,
        quote(&file)
    ))
}

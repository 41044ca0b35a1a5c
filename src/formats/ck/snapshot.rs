//! A snapshot: the numbered solutions that CK's crowd found for one compiler.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::file_name;
use crate::analysis::Snapshot;
use crate::formats::{Unreadable, read_json};

#[derive(Deserialize)]
struct Meta {
    slides: Vec<String>,
}

#[derive(Deserialize)]
struct Slide {
    table: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    solution_num: u32,
    best_flags: String,
}

/// The compiler in a folder name such as `rpi3-snapshot-gcc-7.1.0-autotuning`.
pub fn compiler_of(folder: &Path) -> Option<&str> {
    let stem = folder.file_name()?.to_str()?.strip_suffix("-autotuning")?;
    Some(stem.split_once("snapshot-")?.1)
}

pub fn slides_in(repository: &Path) -> impl Iterator<Item = PathBuf> {
    let listing = repository.join("slide").read_dir().into_iter().flatten();
    (listing.flatten().map(|entry| entry.path())).filter(|folder| compiler_of(folder).is_some())
}

pub fn read(folder: &Path) -> Result<Option<Snapshot>, Unreadable> {
    let meta: Meta = read_json(&folder.join(".cm/meta.json"))?;
    let Some((compiler, id)) = compiler_of(folder).zip(meta.slides.first()) else {
        return Ok(None);
    };
    let slide: Slide = read_json(&folder.join(format!("{}.json", file_name(Path::new(id)))))?;
    let rows = slide.table.iter();
    Ok(Some(Snapshot {
        compiler: compiler.to_owned(),
        solutions: (rows.map(|row| (row.solution_num, row.best_flags.trim().into()))).collect(),
    }))
}

//! Finds spec files and reads them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::{Experiment, LoneFile, Overrides, Source, SpecError, parse, t1};

const MAX_BYTES: u64 = 4 << 20;

/// The spec itself, or for a folder the specs under it that git does not ignore.
pub fn find(path: &Path) -> Result<Vec<PathBuf>, SpecError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = ignore::WalkBuilder::new(path)
        .parents(false)
        .require_git(false)
        .sort_by_file_path(Path::cmp)
        .build();
    let specs: Vec<PathBuf> = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| is_spec(path))
        .collect();
    if specs.is_empty() {
        let problem =
            "this folder holds no spec: a TOML file with a [program] or [kernel] table, or a T1 file".to_owned();
        return Err(SpecError::Unusable {
            path: path.to_owned(),
            problem,
        });
    }
    Ok(specs)
}

/// Other tools keep TOML files too. A spec with a mistake still counts, to be reported.
pub fn is_spec(path: &Path) -> bool {
    is_spec_by(path, |table, _| {
        ["program", "kernel", "params", "flags"].contains(&table)
    })
}

/// Whether the file says what to run, which a program's own settings do not.
pub fn is_whole_spec(path: &Path) -> bool {
    is_spec_by(path, |table, content| match table {
        "program" => content.get("run").is_some(),
        "kernel" => content.get("source").is_some(),
        _ => false,
    })
}

/// Whether it is a T1 file, or TOML with an entry that `tells`.
fn is_spec_by(path: &Path, tells: impl Fn(&str, &DeValue) -> bool) -> bool {
    match extension(path).as_str() {
        "toml" => read(path).is_ok_and(|source| {
            let (root, _) = DeTable::parse_recoverable(&source.text);
            (root.get_ref().iter()).any(|(key, value)| tells(key.get_ref(), value.get_ref()))
        }),
        "json" => read(path).is_ok_and(|source| source.text.contains("\"KernelSpecification\"")),
        _ => false,
    }
}

/// A spec's tags, whatever else is wrong with it. `None` when they cannot be told.
pub fn tags(path: &Path) -> Option<Vec<String>> {
    if extension(path) != "toml" {
        return Some(Vec::new());
    }
    let mut root: toml::Table = read_text(path).ok()?.parse().ok()?;
    match root.remove("tags") {
        None => Some(Vec::new()),
        Some(toml::Value::String(one)) => Some(vec![one]),
        Some(several) => several.try_into().ok(),
    }
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn read(path: &Path) -> Result<Source, SpecError> {
    Ok(Source {
        path: path.to_owned(),
        text: read_text(path)?,
    })
}

pub fn read_text(path: &Path) -> Result<String, SpecError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| SpecError::Read {
            path: path.to_owned(),
            source,
        })?;
    let unusable = |problem: &str| {
        Err(SpecError::Unusable {
            path: path.to_owned(),
            problem: problem.to_owned(),
        })
    };
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() as u64 > MAX_BYTES => unusable("such a file is limited to 4 MiB"),
        (_, _, true) => unusable("this file is not UTF-8 text; save it as UTF-8"),
        // A carriage return inside a command of several lines would reach the shell.
        (text, ..) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

/// A folder stands for the one spec under it, or for the one that has the folder's name.
pub fn load(path: &Path, overrides: &Overrides) -> Result<Experiment, SpecError> {
    let mut specs = find(path)?;
    if specs.len() > 1 {
        let name = path.canonicalize().unwrap_or_default();
        specs.retain(|spec| spec.parent() == Some(path) && spec.file_stem() == name.file_name());
    }
    let [path] = &specs[..] else {
        let problem =
            "this folder holds several specs; name one, or use `collect` for all".to_owned();
        return Err(SpecError::Unusable {
            path: path.to_owned(),
            problem,
        });
    };
    let source = match extension(path).as_str() {
        "c" => overrides.lone_file.spec(path, "{cc}")?,
        "cc" | "cpp" | "cxx" => overrides.lone_file.spec(path, "{cxx}")?,
        _ if overrides.lone_file != LoneFile::default() => {
            return Err(SpecError::Unusable {
path: path.to_owned(),
problem: "--time and arguments after -- are for a lone C or C++ file; a spec has `time` and `run`".to_owned(),
});
        }
        "json" => return from_t1(&read(path)?, overrides),
        _ => read(path)?,
    };
    parse(source, overrides)
}

fn from_t1(source: &Source, overrides: &Overrides) -> Result<Experiment, SpecError> {
    let [with_defaults, without] =
        t1::translate(source).map_err(|mistake| source.error(mistake))?;
    // Later errors quote the translation, and the name says so.
    let name = source
        .path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let path = source
        .path
        .with_file_name(format!("{name}.json, as a spec"));
    let read = |text| {
        parse(
            Source {
                path: path.clone(),
                text,
            },
            overrides,
        )
    };
    read(with_defaults).or_else(|_| read(without))
}

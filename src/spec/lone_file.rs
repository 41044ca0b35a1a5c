//! The spec that a lone C or C++ file stands for.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::bytes::Regex;

use super::{Source, SpecError};
use crate::quoting::quote;

/// An error about the run shows this beside it.
const HINT: &str = "see --time, and -- for its arguments";

/// What the command line says of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoneFile {
    pub arguments: Vec<String>,
    /// Where the program reports its time.
    pub time: Option<String>,
}

impl LoneFile {
    /// The program runs beside its source; but arguments can be paths, and with them it runs here.
    pub(super) fn spec(&self, path: &Path, compiler: &str) -> Result<Source, SpecError> {
        path.metadata().map_err(|source| SpecError::Read {
            path: path.to_owned(),
            source,
        })?;
        let name = Path::new(path.file_name().unwrap_or_default());
        let (place, file) = if self.arguments.is_empty() {
            (path, name)
        } else {
            (name, path)
        };
        // Every spelling of one path must give one fingerprint.
        let file = file
            .strip_prefix(env::current_dir().unwrap_or_default())
            .unwrap_or(file);
        let file = PathBuf::from_iter(Path::new(".").join(file).components());
        let file = word(&file.to_string_lossy());
        let arguments = self
            .arguments
            .iter()
            .map(|argument| format!(" {}", word(argument)));
        let [build, run] = [
            format!(
                "{compiler} {{flags}} {file} -o {{exe}} {}",
                libraries([path].into_iter())
            ),
            format!("{{exe}}{}", String::from_iter(arguments)),
        ]
        .map(toml::Value::from);
        let time = self
            .time
            .iter()
            .map(|pattern| format!("time = {}\n", toml::Value::from(&**pattern)));
        Ok(Source {
            // Errors quote this text, and the name says so.
            path: format!("{}, as a spec", place.display()).into(),
            text: format!(
                "[program]\nbuild = {build}\nrun = {run}  # {HINT}\n{}[flags]\n",
                String::from_iter(time)
            ),
        })
    }
}

/// What a program of these sources is linked with.
pub(super) fn libraries<'a>(mut sources: impl Iterator<Item = &'a Path>) -> &'static str {
    static OPENMP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*#[ \t]*(?:pragma[ \t]+omp[ \t]+parallel|include[ \t]*<omp\.h>)")
            .expect("the pattern is valid")
    });
    match sources.any(|path| fs::read(path).is_ok_and(|text| OPENMP.is_match(&text))) {
        true => "-lm -pthread -fopenmp",
        false => "-lm -pthread",
    }
}

/// A shell word, in which no brace opens a placeholder.
fn word(text: &str) -> String {
    quote(text).replace('{', "{''")
}

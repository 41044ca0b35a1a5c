//! The spec that a lone C or C++ file stands for.

use std::env;
use std::path::{Path, PathBuf};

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
            format!("{compiler} {{flags}} {file} -o {{exe}} -lm -pthread"),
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

/// A shell word, in which no brace opens a placeholder.
fn word(text: &str) -> String {
    quote(text).replace('{', "{''")
}

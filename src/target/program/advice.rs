//! What to write in the spec, after the two commonest slips in a first one.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::site::Site;
use crate::analysis::units::abridged;
use crate::source_files::is_program;
use crate::target::Failure;

const PROGRAMS_SHOWN: usize = 8;

/// A line that differs between two runs: a few words, and then a number with a unit of time.
static PRINTED_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^stdout differs [^"]*"(?:[^"\\]*?[^\w"\\])??(?<words>[A-Za-z][A-Za-z :=]{0,24})\d[\d.e+-]* ?(?:[mµun]?s|sec|seconds)\b"#)
        .expect("the pattern is valid")
});

/// For a program that prints how long it took.
pub fn on_time(failure: &Failure) -> Option<String> {
    let words = &PRINTED_TIME.captures(&failure.message)?["words"];
    Some(format!(
        "if that is its own time, read it with `time = '{words}([\\d.e+-]+)'`; or leave the line out with `ignore = ['{}']`",
        words.trim_end()
    ))
}

/// For a `run` that names a program which is not there.
pub fn on_programs(failure: &Failure, site: &Site) -> Option<String> {
    failure.message.find("exit status 127")?;
    let as_typed = |path: &Path| {
        let within = |folder, name: &str| {
            Some(format!(
                "{name}/{}",
                path.strip_prefix(folder).ok()?.display()
            ))
        };
        within(&site.dir, "{dir}").or_else(|| within(&site.folder, "."))
    };
    let products = site.products("");
    let programs = products
        .files()
        .filter(|path| is_program(path))
        .filter_map(as_typed);
    let shown = abridged(Vec::from_iter(programs).into_iter(), PROGRAMS_SHOWN);
    (!shown.is_empty()).then(|| format!("the build has made {}", shown.join(", ")))
}

//! Sees what a build really tells its compiler, through scripts that stand before it on the PATH.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::flags::{self, PROFILE};
use crate::quoting::quote;
use crate::source_files::is_source;
use crate::value::Name;

const DRIVERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];
const LOG: &str = "TUNEWRIGHT_CALLS";

/// What build tools compile to learn about the compiler.
const TRIALS: [&str; 5] = ["CMake", "conftest", "sanitycheck", "testfile", "/cmake"];

pub struct Witness {
    path: OsString,
}

impl Witness {
    pub fn install<'a>(
        scratch: &Path,
        named: impl Iterator<Item = &'a String>,
    ) -> io::Result<Self> {
        let (folder, path) = (
            scratch.join("compilers"),
            env::var_os("PATH").unwrap_or_default(),
        );
        fs::create_dir_all(&folder)?;
        let named = named.map(String::as_str).filter(|name| !name.contains('/'));
        for name in named
            .chain(DRIVERS)
            .filter(|name| which::which(name).is_ok())
        {
            // With the PATH as it was, a wrapper such as ccache does not find this script again.
            let script = format!(
                "#!/bin/sh\nprintf '%s\\n' \"$*\" >> \"${{{LOG}:-/dev/null}}\"\nPATH={}\nexec {} \"$@\"\n",
                quote(&path.to_string_lossy()),
                quote(name),
            );
            let mut options = fs::File::options();
            options.write(true).create(true).truncate(true).mode(0o755);
            options
                .open(folder.join(name))?
                .write_all(script.as_bytes())?;
        }
        let path = env::join_paths(std::iter::once(folder).chain(env::split_paths(&path)));
        Ok(Witness {
            path: path.map_err(io::Error::other)?,
        })
    }

    /// The environment of a build whose calls go into `log`.
    pub fn environment(&self, log: PathBuf) -> [(&'static str, OsString); 2] {
        [("PATH", self.path.clone()), (LOG, log.into())]
    }
}

/// What is wrong with the way in which the flags reach the compiler. A line of `calls` is the
/// arguments of one call.
pub fn remark(flags: Name, calls: &str) -> Option<String> {
    let words = shell_words::split(&flags).ok()?;
    let ours: Vec<&str> = words
        .iter()
        .map(String::as_str)
        .filter(|word| *word != PROFILE && !word.contains(' '))
        .collect();
    let (mut compiles, mut without) = (0, Vec::new());
    for call in calls.lines() {
        let words: Vec<&str> = call.split_whitespace().collect();
        let is_compiled = |word: &&&str| {
            is_source(Path::new(word)) && !TRIALS.iter().any(|trial| word.contains(trial))
        };
        let Some(&source) = words.iter().find(is_compiled) else {
            continue;
        };
        if words.iter().any(|word| ["-E", "-M", "-MM"].contains(word)) || call.contains("cmTC_") {
            continue;
        }
        compiles += 1;
        let last = |flag: &&str| words.iter().rposition(|word| word == flag);
        let Some(places) = ours.iter().map(last).collect::<Option<Vec<usize>>>() else {
            without.push(Path::new(source).file_name()?.to_string_lossy());
            continue;
        };
        for (flag, at) in ours.iter().zip(places).filter(|(flag, _)| {
            flag.starts_with("-O") || flag.starts_with("-f") || flag.starts_with("-m")
        }) {
            let overrides = |later: &&&str| {
                !ours.contains(later) && flags::option(later) == flags::option(flag)
            };
            if let Some(later) = words[at..].iter().find(overrides) {
                return Some(format!(
                    "the build puts its own {later} after the flags, which overrides theirs; take it out, or with CMake pass the flags as CMAKE_C_FLAGS_RELEASE"
                ));
            }
        }
    }
    let first = without.first()?;
    Some(match without.len() {
        all if all == compiles => format!(
            "the build ignores the flags: {first} is compiled without them; a Makefile that sets CFLAGS takes others only as `make CFLAGS=...`"
        ),
        some => format!(
            "the build ignores the flags in {some} of {compiles} compiler calls, as for {first}"
        ),
    })
}

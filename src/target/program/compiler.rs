//! Finds out which compiler a command really is: `gcc` may be Clang, and `cc` anything.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::profile::Profiler;
use super::shell::IN_ENGLISH;
use crate::flags::Family;
use crate::process::{Ending, Limit};
use crate::source_files::hash_file;
use crate::spec::{Experiment, Mistake, ProgramSpec};
use crate::target::{Host, TargetError};

pub struct Compiler {
    /// Such as `GCC 12.2.0`.
    pub name: String,
    /// Changes with a patch or a wrapper that leaves the version as it was.
    pub signature: String,
    program: PathBuf,
    /// What follows the program in its command.
    words: Vec<String>,
}

#[derive(Default)]
pub struct Answer {
    pub stdout: String,
    pub stderr: String,
}

/// The compiler that the spec's commands use, if they use one.
pub fn find(
    experiment: &Experiment,
    spec: &ProgramSpec,
    host: Host,
) -> Result<Option<Compiler>, TargetError> {
    let (driver, required) = (spec.driver(), spec.passes_the_compiler());
    match identify(&driver, &experiment.folder, host) {
        None if required && !host.cancel.is_set() => {
            let span = spec
                .compiler_span
                .clone()
                .unwrap_or_else(|| experiment.subject.build_span());
            let mistake = Mistake::new(
                span,
                format!("cannot run the compiler `{}`", driver.join(" ")),
            );
            Err(experiment
                .source
                .error(mistake.help("install it, or name another as `compiler` in [flags]"))
                .into())
        }
        found => Ok(found),
    }
}

/// `None` when the command cannot be started.
pub fn identify(driver: &[String], folder: &Path, host: Host) -> Option<Compiler> {
    let (program, words) = driver.split_first()?;
    let program = which::which_in(program, std::env::var_os("PATH"), folder).ok()?;
    let mut compiler = Compiler {
        name: program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        signature: String::new(),
        program,
        words: words.to_vec(),
    };
    let ask = |question: &[&str]| Some(compiler.ask(question, host)?.stdout);
    let banner = ask(&["--version"]).and_then(|text| {
        text.lines()
            .find(|line| !line.trim().is_empty())
            .map(str::to_owned)
    });
    let name = ask(&["-dM", "-E", "-x", "c", "/dev/null"]).and_then(|macros| name_from(&macros));
    compiler.signature = format!(
        "{words:?} {banner:?} {}",
        hash_file(&compiler.program).unwrap_or_default()
    );
    compiler.name = name.or(banner).unwrap_or(compiler.name);
    Some(compiler)
}

impl Compiler {
    pub fn family(&self) -> Family {
        Family::of(&self.name)
    }

    /// `None` unless it succeeds.
    pub fn ask(&self, arguments: &[&str], host: Host) -> Option<Answer> {
        let (mut command, scratch) = (Command::new(&self.program), host.supervisor.scratch());
        // The scratch folder, because a wrapper may take the question for a build.
        command
            .args(&self.words)
            .args(arguments)
            .current_dir(scratch);
        command.env("TMPDIR", scratch).envs(IN_ENGLISH);
        let limit = Limit {
            timeout: Duration::from_secs(30),
            cancel: host.cancel,
        };
        let finished = host.supervisor.run(&mut command, None, limit).ok()?;
        let [stdout, stderr] = [finished.stdout, finished.stderr]
            .map(|stream| String::from_utf8_lossy(&stream.bytes).into_owned());
        matches!(finished.ending, Ending::Exited(exit) if exit.success())
            .then_some(Answer { stdout, stderr })
    }

    pub(super) fn profiler(&self, host: Host) -> Profiler {
        // The profile's format changes between versions, so Clang is asked for its own tool.
        let own = self
            .name
            .starts_with("Clang")
            .then(|| self.ask(&["-print-prog-name=llvm-profdata"], host));
        let merger = own.flatten().map(|answer| answer.stdout.trim().to_owned());
        Profiler {
            family: self.family(),
            merger: merger.filter(|merger| which::which(merger).is_ok()),
        }
    }
}

fn name_from(macros: &str) -> Option<String> {
    let defined: HashMap<&str, &str> = macros
        .lines()
        .filter_map(|line| line.strip_prefix("#define ")?.split_once(' '))
        .collect();
    // Clang defines GCC's macros too, and Intel's and NVIDIA's compilers define theirs.
    if ["__INTEL_LLVM_COMPILER", "__NVCOMPILER", "__NVCC__"]
        .iter()
        .any(|name| defined.contains_key(name))
    {
        return None;
    }
    [
        (
            "Clang",
            ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"],
        ),
        ("GCC", ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]),
    ]
    .into_iter()
    .find_map(|(family, parts)| {
        let parts: Vec<&str> = parts
            .iter()
            .map(|part| defined.get(part).copied())
            .collect::<Option<_>>()?;
        Some(format!("{family} {}", parts.join(".")))
    })
}

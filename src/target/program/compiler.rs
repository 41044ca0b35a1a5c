//! Finds out which compiler a command really is: `gcc` may be Clang, and `cc` anything.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::shell::IN_ENGLISH;
use crate::process::{Ending, Limit};
use crate::source_files::hash_file;
use crate::spec::{Builtin, Experiment, Mistake, ProgramSpec};
use crate::target::{Host, Setting, TargetError};

/// A compiler that a build command names outright.
static DRIVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s;&|(=])((?:[\w./+-]*[/-])?(?:gcc|g\+\+|clang\+\+|clang|cc|c\+\+|gfortran|rustc|nvcc|icx)(?:-[\d.]+)?)(?:\s|$)")
        .expect("the pattern is valid")
});

pub struct Compiler {
    /// Such as `GCC 12.2.0`.
    pub name: String,
    /// Changes with a patch or a wrapper that leaves the version as it was.
    pub signature: String,
}

pub(super) fn setting(
    experiment: &Experiment,
    spec: &ProgramSpec,
    host: Host,
) -> Result<Setting, TargetError> {
    let named = |builtin| spec.commands().any(|command| command.names(builtin));
    let spelt_out = spec
        .build
        .as_ref()
        .and_then(|build| DRIVER.captures(&build.text));
    let (driver, required) = match spelt_out {
        _ if named(Builtin::Cc) => (spec.cc.clone(), true),
        _ if named(Builtin::Cxx) => (spec.cxx.clone(), true),
        Some(found) => (vec![found[1].to_owned()], false),
        // Make and CMake use the system's compiler unless they are told otherwise.
        None if spec.build.is_some() => (spec.cc.clone(), false),
        None => (Vec::new(), false),
    };
    match identify(&driver, &experiment.folder, host) {
        Some(Compiler { name, signature }) => Ok(Setting {
            compiler: name.into(),
            toolchain: signature,
            ..Setting::default()
        }),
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
        None => Ok(Setting {
            compiler: "none".into(),
            ..Setting::default()
        }),
    }
}

/// `None` when the command cannot be started.
pub fn identify(driver: &[String], folder: &Path, host: Host) -> Option<Compiler> {
    let (program, words) = driver.split_first()?;
    let program = which::which_in(program, std::env::var_os("PATH"), folder).ok()?;
    let ask = |question: &[&str]| {
        let mut command = Command::new(&program);
        // The scratch folder, because a wrapper may take the question for a build.
        command
            .args(words)
            .args(question)
            .current_dir(host.supervisor.scratch())
            .envs(IN_ENGLISH);
        let limit = Limit {
            timeout: Duration::from_secs(30),
            cancel: host.cancel,
        };
        let finished = host.supervisor.run(&mut command, None, limit).ok()?;
        let answered = matches!(finished.ending, Ending::Exited(exit) if exit.success());
        answered.then(|| {
            String::from_utf8_lossy(&finished.stdout.bytes)
                .lines()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        })
    };
    let banner = ask(&["--version"])
        .and_then(|lines| lines.into_iter().find(|line| !line.trim().is_empty()));
    let name = ask(&["-dM", "-E", "-x", "c", "/dev/null"]).and_then(|macros| name_from(&macros));
    Some(Compiler {
        name: name.or(banner.clone()).unwrap_or_else(|| {
            program
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        }),
        signature: format!(
            "{words:?} {banner:?} {}",
            hash_file(&program).unwrap_or_default()
        ),
    })
}

fn name_from(macros: &[String]) -> Option<String> {
    let defined: HashMap<&str, &str> = macros
        .iter()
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

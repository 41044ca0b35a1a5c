//! A first spec for a folder, from what is in it.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::lone_file::libraries;
use crate::makefile::{BUILT_IN, Makefile};
use crate::mentions::Mentions;
use crate::quoting::quote;
use crate::source_files::MAKEFILES;

pub struct Draft {
    /// Such as "a CMake project".
    pub kind: &'static str,
    pub text: String,
}

/// How a folder's program is built and run.
struct Guess {
    kind: &'static str,
    /// A comment on the build.
    about: &'static str,
    build: String,
    run: String,
    baseline: String,
    /// Lines of `[flags]`.
    compilers: String,
}

impl Default for Guess {
    fn default() -> Self {
        Guess {
            kind: "",
            about: "",
            build: String::new(),
            run: "{exe}".to_owned(),
            baseline: "-O3".to_owned(),
            compilers: String::new(),
        }
    }
}

pub fn draft(folder: &Path) -> Draft {
    let own = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(char::is_control, "_");
    let name = Some(own.trim_start_matches('.'))
        .filter(|name| !name.is_empty())
        .unwrap_or("program");
    let read = |file: &str| {
        fs::read(folder.join(file))
            .ok()
            .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    };
    let makefile = || {
        MAKEFILES
            .iter()
            .find_map(|name| Makefile::read(&folder.join(name)))
    };
    let guess = (read("Cargo.toml").map(|manifest| {
        cargo(
            &manifest,
            &read(".cargo/config.toml").unwrap_or_default(),
            name,
        )
    }))
    .or_else(|| read("CMakeLists.txt").map(|lists| cmake(&lists, name)))
    .or_else(|| makefile().map(|makefile| make(&makefile, name)))
    .unwrap_or_else(|| sources(folder));
    let values = [
        ("name", name),
        ("build", &guess.build),
        ("run", &guess.run),
        ("baseline", &guess.baseline),
    ];
    let fill = |line: &str| match values
        .iter()
        .find(|(key, _)| line == format!("{key} = \"\""))
    {
        Some((key, value)) => format!("{key} = {}\n", toml::Value::from(*value)),
        None if line.starts_with("# compiler =") && !guess.compilers.is_empty() => {
            guess.compilers.clone()
        }
        None => line.replace("ABOUT", guess.about) + "\n",
    };
    Draft {
        kind: guess.kind,
        text: include_str!("draft.toml.in").lines().map(fill).collect(),
    }
}

fn first(pattern: &str, text: &str) -> Option<String> {
    Some(Regex::new(pattern).ok()?.captures(text)?[1].to_owned())
}

fn cargo(manifest: &str, config: &str, usual: &str) -> Guess {
    // RUSTFLAGS takes the place of the project's own, so those are a part of the baseline.
    let config: toml::Table = config.parse().unwrap_or_default();
    let own = match config.get("build").and_then(|build| build.get("rustflags")) {
        Some(toml::Value::Array(words)) => {
            Vec::from_iter(words.iter().filter_map(toml::Value::as_str))
        }
        text => Vec::from_iter(text.and_then(toml::Value::as_str)),
    };
    let manifest: toml::Table = manifest.parse().unwrap_or_default();
    let binary = manifest
        .get("bin")
        .and_then(|binaries| binaries.get(0))
        .or(manifest.get("package"));
    let name = binary
        .and_then(|table| table.get("name")?.as_str())
        .unwrap_or(usual);
    Guess {
        kind: "a Cargo project",
        about: "The flags are rustc's codegen options.",
        build: "RUSTFLAGS=\"{flags}\" cargo build --release --target-dir {dir}".to_owned(),
        run: format!("{{dir}}/release/{}", quote(name)),
        baseline: [vec!["-Copt-level=3"], own].concat().join(" "),
        ..Guess::default()
    }
}

fn cmake(lists: &str, usual: &str) -> Guess {
    let project = first(r"(?im)^\s*project\s*\(\s*([\w.+-]+)", lists).unwrap_or(usual.to_owned());
    let name = first(r"(?im)^\s*add_executable\s*\(\s*([\w.+-]+)", lists).unwrap_or(project);
    Guess {
        kind: "a CMake project",
        about: "The flags replace Release's own. In CMAKE_C_FLAGS, its -O3 would override them.",
        build: "cmake -S . -B {dir} -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=\"{flags} -DNDEBUG\" -DCMAKE_CXX_FLAGS_RELEASE=\"{flags} -DNDEBUG\" && cmake --build {dir}".to_owned(),
        run: format!("{{dir}}/{}", quote(&name)),
        ..Guess::default()
    }
}

fn make(parsed: &Makefile, usual: &str) -> Guess {
    let makefile = &parsed.text;
    let values = |variable: &str| {
        Vec::from_iter(parsed.value(variable).split_whitespace().map(str::to_owned))
    };
    // The Makefile's own options stay, but for a level, which would override the one that is tried.
    let without_level = |variable: &str| {
        let (levels, others): (Vec<_>, Vec<_>) = values(variable)
            .into_iter()
            .partition(|word| word.starts_with("-O"));
        (!levels.is_empty()).then(|| format!(" {variable}={}", quote(&others.join(" "))))
    };
    let kept: String = ["CFLAGS", "CXXFLAGS", "OPT", "OPTFLAGS", "LDFLAGS"]
        .into_iter()
        .filter_map(without_level)
        .collect();
    // A project's main program mostly has its name, whatever else the first target builds.
    let namesake = format!(
        r"(?m)^(?:[\w./-]+ +)*({})(?: +[\w./-]+)* *:[^=]",
        regex::escape(usual)
    );
    let is_phony = |name: &String| {
        let lists = makefile
            .lines()
            .filter_map(|line| line.strip_prefix(".PHONY"));
        lists
            .flat_map(|list| list.split([' ', '\t', ':']))
            .any(|phony| phony == name)
    };
    let target = first(&namesake, makefile)
        .or_else(|| values(".DEFAULT_GOAL").pop())
        .filter(|name| !is_phony(name) && name != "all")
        .or_else(|| first(r"(?m)^all\s*:\s*([^\s:=#]+)", makefile))
        .or_else(|| first(r"(?m)^([\w$][\w$(){}./-]*)\s*:[^=]", makefile));
    let target = target.and_then(|target| match first(r"^\$[({](\w+)[)}]$", &target) {
        Some(variable) => values(&variable).into_iter().next(),
        None => Some(target),
    });
    let own = |variable| {
        let command = parsed.expand(parsed.value(variable)).trim().to_owned();
        let is_installed = command
            .split(' ')
            .next()
            .is_some_and(|it| which::which(it).is_ok());
        (is_installed && !command.contains('$') && !BUILT_IN.contains(&(variable, &command)))
            .then_some(command)
    };
    // Records name the C compiler, so that must be of the same kind.
    let of_cxx = || {
        Some(
            own("CXX")?
                .split(' ')
                .find(|it| it.contains("clang++"))?
                .replace("++", ""),
        )
    };
    let compilers = [("compiler", own("CC").or_else(of_cxx)), ("cxx", own("CXX"))];
    let line = |(key, command): (_, Option<String>)| {
        Some(format!("{key} = {}\n", toml::Value::from(command?)))
    };
    let has_flags_for_one_target =
        first(r"(?m)^[^\s#=]+\s*:\s*(C\w*FLAGS)\s*[:+]?=", makefile).is_some();
    Guess {
        kind: "a Make project",
        about: match parsed.is_doubtful || (has_flags_for_one_target && !kept.is_empty()) {
            true => {
                "Not all of the Makefile could be followed. Compare these variables with what `make -n` shows."
            }
            false => {
                "Each build gets a private copy of this folder. In CC, the flags reach the linker too."
            }
        },
        compilers: compilers.into_iter().filter_map(line).collect(),
        build: format!("make CC=\"{{cc}} {{flags}}\" CXX=\"{{cxx}} {{flags}}\"{kept}"),
        run: quote(&format!("./{}", target.as_deref().unwrap_or(usual))).into_owned(),
        ..Guess::default()
    }
}

fn sources(folder: &Path) -> Guess {
    let patterns = |extensions: &[&str]| {
        let all = ["", "src/"].iter().flat_map(|place| {
            extensions
                .iter()
                .map(move |extension| format!("{place}*.{extension}"))
        });
        let root = glob::Pattern::escape(&folder.to_string_lossy());
        Vec::from_iter(all.filter(|pattern| {
            glob::glob(&format!("{root}/{pattern}")).is_ok_and(|mut found| found.next().is_some())
        }))
    };
    let (c, cxx) = (patterns(&["c"]), patterns(&["cc", "cpp", "cxx"]));
    let (kind, compiler, files) = match (c.is_empty(), cxx.is_empty()) {
        (true, false) => ("a C++ program", "{cxx}", cxx.join(" ")),
        (false, false) => {
            let files = format!("{} -x c {}", cxx.join(" "), c.join(" "));
            ("a C and C++ program", "{cxx}", files)
        }
        (false, _) => ("a C program", "{cc}", c.join(" ")),
        _ => (
            "a program that is still to be named",
            "{cc}",
            "main.c".to_owned(),
        ),
    };
    let libraries = libraries(
        Mentions::of(&files)
            .existing(folder)
            .iter()
            .map(PathBuf::as_path),
    );
    let headers = if folder.join("include").is_dir() {
        " -Iinclude"
    } else {
        ""
    };
    Guess {
        kind,
        about: "{exe} is a path in a folder that is private to one build.",
        build: format!("{compiler} {{flags}}{headers} {files} -o {{exe}} {libraries}"),
        ..Guess::default()
    }
}

//! Which compiler a program's commands use, as far as their text tells.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Match, Regex};

use super::{Builtin, ProgramSpec, Template};

/// A compiler that a build command names outright.
static DRIVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s;&|(=])["']?((?:[\w./+-]*[/-])?(?:gcc|g\+\+|clang\+\+|clang|cc|c\+\+|gfortran|rustc|nvcc|icx)(?:-[\d.]+)?)(?:[\s"']|$)"#)
        .expect("the pattern is valid")
});

static COMPILER_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\b(?:CC|CXX|FC)|COMPILER)=$").expect("the pattern is valid"));

static RUST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s;&|(/])(?:cargo|rustc)(?:\s|$)").expect("the pattern is valid")
});

/// Whether the flags are rustc's. A compiler that the spec names decides it.
pub(super) fn is_rust(build: &str, compiler: Option<&str>) -> bool {
    RUST.is_match(compiler.unwrap_or(build)) && (compiler.is_some() || !build.contains("{cc}"))
}

/// Whether the command is one call of a compiler, so that it shows all that the build does.
pub fn calls_only_a_compiler(command: &Template) -> bool {
    let text = command.text.trim();
    let starts_with_one = ["{cc} ", "{cxx} "]
        .iter()
        .any(|name| text.starts_with(name))
        || DRIVER
            .captures(text)
            .is_some_and(|found| text.starts_with(&found[1]));
    starts_with_one && !text.replace("\\\n", " ").contains([';', '&', '|', '\n'])
}

/// The C++ driver beside a C driver: `g++-13` for `gcc-13`. Other words stay as they are.
pub(super) fn cxx_driver(word: &str) -> String {
    let (folder, name) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let name = match name {
        "cc" => "c++".to_owned(),
        _ if name.contains("++") || name.starts_with('-') => name.to_owned(),
        _ => name.replace("gcc", "g++").replace("clang", "clang++"),
    };
    format!("{folder}{name}")
}

/// A compiler from the command line or the environment: a path, or several words.
pub(super) fn command_words(command: &str) -> Vec<String> {
    let words = shell_words::split(command).ok();
    let words = words.filter(|words| !words.is_empty() && !Path::new(command).is_file());
    words.unwrap_or_else(|| vec![command.to_owned()])
}

impl ProgramSpec {
    fn names(&self, builtin: Builtin) -> bool {
        self.commands().any(|command| command.names(builtin))
    }

    pub fn passes_the_compiler(&self) -> bool {
        self.names(Builtin::Cc) || self.names(Builtin::Cxx)
    }

    /// The compilers that have been chosen, and that only the environment can bring to the build.
    pub fn exported(&self) -> impl Iterator<Item = (&str, String)> {
        let both = [("CC", self.cc.join(" ")), ("CXX", self.cxx.join(" "))];
        let is_chosen = |(name, _): &(&str, String)| {
            self.cc != ["cc"] || (*name == "CXX" && self.cxx != ["c++"])
        };
        (both.into_iter().filter(is_chosen))
            .filter(|_| !self.passes_the_compiler() && !self.is_rust)
    }

    /// Not a folder or a target such as `build-gcc`, nor the value of a variable such as `HOSTCC`.
    fn spelt_out(&self) -> Option<&str> {
        let build = self
            .build
            .as_ref()
            .filter(|_| !self.passes_the_compiler() && !self.is_rust)?;
        let is_called = |name: &Match| {
            let before = build.text[..name.start()].trim_end_matches([' ', '\t', '"', '\'']);
            match before.chars().last() {
                None | Some(';' | '&' | '|' | '(' | '\n') => true,
                Some('=') => COMPILER_VARIABLE.is_match(before),
                _ => which::which(name.as_str()).is_ok(),
            }
        };
        let mut names = DRIVER
            .captures_iter(&build.text)
            .filter_map(|found| found.get(1));
        names.find(is_called).map(|name| name.as_str())
    }

    /// The command of the compiler that records name. It is empty when there is none.
    pub fn driver(&self) -> Vec<String> {
        let of_environment = env::var("CC").ok().filter(|cc| !cc.trim().is_empty());
        match (self.spelt_out(), of_environment) {
            _ if self.names(Builtin::Cc) => self.cc.clone(),
            _ if self.names(Builtin::Cxx) => self.cxx.clone(),
            _ if self.build.is_none() => Vec::new(),
            (Some(name), _) => vec![name.to_owned()],
            _ if self.cc == ["cc"] && self.cxx != ["c++"] => self.cxx.clone(),
            (_, Some(cc)) if self.cc == ["cc"] => command_words(&cc),
            _ => self.cc.clone(),
        }
    }

    /// Whether `--compiler` with this command changes what builds the program.
    pub fn takes(&self, compiler: &str) -> bool {
        match self.spelt_out() {
            _ if self.is_rust => RUST.is_match(compiler) || !DRIVER.is_match(compiler),
            Some(own) => {
                let real = |name: &str| {
                    which::which(name)
                        .ok()
                        .and_then(|it| it.canonicalize().ok())
                };
                let is_own = |name: &str| {
                    own == name || real(own).is_some_and(|own| Some(own) == real(name))
                };
                is_own(compiler) || is_own(&cxx_driver(compiler))
            }
            None => {
                !RUST.is_match(compiler) && (self.build.is_some() || self.passes_the_compiler())
            }
        }
    }
}

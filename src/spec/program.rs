//! The `[program]` table.

use std::path::{Path, PathBuf};

use super::compilers::{command_words, cxx_driver, is_rust};
use super::flags::{Flags, words};
use super::node::{Node, Parsed, Table};
use super::{Builtin, Check, Reading, Span, Template};
use crate::space::expr::Scope;
use crate::value::{Name, Named};

pub(super) const KEYS: [&str; 15] = [
    "build",
    "run",
    "time",
    "check",
    "outputs",
    "tolerance",
    "ignore",
    "check_command",
    "timeout",
    "build_timeout",
    "sources",
    "in_place",
    "name",
    "command",
    "device",
];

#[derive(Debug)]
pub struct ProgramSpec {
    pub build: Option<Template>,
    pub run: Template,
    /// Without it, the wall clock is the time.
    pub time: Option<Reading>,
    pub metrics: Named<Reading>,
    pub check: Check,
    /// The files that the `sources` patterns match.
    pub sources: Vec<PathBuf>,
    /// Whether builds must happen in the spec's folder itself, and so one at a time.
    pub in_place: bool,
    /// Where `run` takes the program, if that is not this machine's processor.
    pub device: Option<Name>,
    pub is_rust: bool,
    /// For Rust, this is rustc.
    pub cc: Vec<String>,
    pub cxx: Vec<String>,
    /// Where the spec names the compiler, if it does.
    pub compiler_span: Option<Span>,
}

impl ProgramSpec {
    pub(super) fn read(
        table: &Table,
        flags: &Flags,
        compiler: Option<&str>,
        metrics: Named<Reading>,
        scope: &Scope,
        folder: &Path,
    ) -> Parsed<Self> {
        let template = |node| Template::read(node, scope);
        let build = table.optional("build", template)?;
        let run = template(table.required("run")?)?;
        if run.names(Builtin::Exe)
            && !build
                .as_ref()
                .is_some_and(|build| build.names(Builtin::Exe) || build.names(Builtin::Dir))
        {
            return Err(table
                .required("run")?
                .mistake("nothing builds `{exe}`")
                .help("add a `build` command that ends in `-o {exe}`"));
        }
        let named = flags.get("compiler").and_then(Node::as_text);
        let is_rust = is_rust(build.as_ref().map_or("", |build| &build.text), named);
        let words = |node: Node| match words(node)? {
            none if none.is_empty() => Err(node.mistake("this names no compiler")),
            words => Ok(words),
        };
        let cc = match compiler {
            Some(compiler) => command_words(compiler),
            None => flags
                .get("compiler")
                .map(words)
                .transpose()?
                .unwrap_or_else(|| vec![if is_rust { "rustc" } else { "cc" }.to_owned()]),
        };
        let cxx = flags
            .get("cxx")
            .filter(|_| compiler.is_none())
            .map(words)
            .transpose()?;
        let spec = ProgramSpec {
            build,
            run,
            time: table.optional("time", |node| Reading::read_time(node, scope))?,
            metrics,
            check: Check::read(table, scope)?,
            sources: table
                .each("sources", |node| matching_files(node, folder))?
                .concat(),
            in_place: table.optional("in_place", Node::boolean)? == Some(true),
            device: table.optional("device", Node::text)?.map(Name::from),
            is_rust,
            cxx: cxx.unwrap_or_else(|| cc.iter().map(|word| cxx_driver(word)).collect()),
            cc,
            compiler_span: flags.get("compiler").map(Node::span),
        };
        match compiler.zip(table.get("build")) {
            Some((compiler, build)) if !spec.takes(compiler) => Err(build
                .mistake(format!("this build cannot use --compiler {compiler}"))
                .help("a C compiler goes where the command has `{cc}`, or to Make or CMake as CC")),
            _ => Ok(spec),
        }
    }

    /// The files that a run must write.
    pub fn written_files(&self) -> impl Iterator<Item = &Template> {
        let readings = self
            .time
            .iter()
            .chain(self.metrics.iter().map(|(_, reading)| reading));
        self.check
            .files
            .iter()
            .chain(readings.filter_map(|reading| reading.file.as_ref()))
    }

    /// Whether two runs in one folder would overwrite each other's files.
    pub fn writes_beside_the_spec(&self) -> bool {
        let is_private = |file: &Template| file.names(Builtin::Dir) || file.names(Builtin::Exe);
        self.in_place || !self.written_files().all(is_private)
    }

    /// The build and run commands.
    pub fn commands(&self) -> impl Iterator<Item = &Template> {
        self.build.iter().chain([&self.run])
    }
}

fn matching_files(node: Node, folder: &Path) -> Parsed<Vec<PathBuf>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(node.text()?);
    // A closing `**` matches folders alone, and users mean the files too.
    let pattern = if pattern.ends_with("**") {
        pattern.with_file_name("*")
    } else {
        pattern
    };
    let found = glob::glob(&pattern.to_string_lossy()).map_err(|error| node.mistake(error.msg))?;
    let paths: Vec<PathBuf> = found.flatten().collect();
    if paths.is_empty() {
        return Err(node
            .mistake("no file matches this pattern")
            .help("patterns start in the spec's folder"));
    }
    Ok(paths)
}

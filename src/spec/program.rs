//! The `[program]` and `[flags]` tables.

use std::path::{Path, PathBuf};

use super::node::{Node, Parsed, Table};
use super::{Builtin, Check, Reading, Span, Template};
use crate::space::expr::Scope;
use crate::value::{Named, Value};

pub(super) const KEYS: [&str; 13] = [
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
    "name",
    "command",
];

/// What `[flags]` tries on top of the baseline when it lists no candidates. GCC and Clang take
/// them all, and none changes a program's results.
const USUAL_ADDITIONS: [&str; 8] = [
    "-O2",
    "-Os",
    "-funroll-loops",
    "-fno-tree-vectorize",
    "-flto",
    "-march=native -ffp-contract=off",
    "-march=native -ffp-contract=off -funroll-loops",
    "-march=native -ffp-contract=off -funroll-loops -flto",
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
    pub cc: Vec<String>,
    pub cxx: Vec<String>,
    /// Where the spec names the compiler, if it does.
    pub compiler_span: Option<Span>,
}

#[derive(Default)]
pub(super) struct Flags<'a> {
    table: Option<Table<'a>>,
}

impl<'a> Flags<'a> {
    pub fn read(root: &Table<'a>) -> Parsed<Self> {
        let keys = ["compiler", "cxx", "baseline", "candidates"];
        Ok(Flags {
            table: root.optional("flags", |node| node.table(&keys))?,
        })
    }

    fn get(&self, key: &str) -> Option<Node<'a>> {
        self.table.as_ref()?.get(key)
    }

    /// The flag sets to try, the baseline first.
    pub fn values(&self, program: Option<&Table>) -> Parsed<Vec<Value>> {
        let commands = program
            .into_iter()
            .flat_map(|table| [table.get("build"), table.get("run")]);
        let used = commands
            .filter_map(|node| node?.as_text())
            .any(|command| command.contains("{flags}"));
        let set = |node: Node| {
            words(node).map(|words| {
                words
                    .iter()
                    .map(|word| crate::quoting::quote(word))
                    .collect::<Vec<_>>()
                    .join(" ")
            })
        };
        let baseline = self
            .get("baseline")
            .map(set)
            .transpose()?
            .unwrap_or_else(|| if used { "-O3" } else { "" }.to_owned());
        let others = match (&self.table, self.get("candidates")) {
            (_, Some(node)) if !used => {
                return Err(node
                    .mistake("no command uses these flags")
                    .help("put `{flags}` in the build command"));
            }
            (Some(table), Some(_)) => table.each("candidates", set)?,
            (Some(_), None) if used => USUAL_ADDITIONS
                .iter()
                .map(|addition| added(&baseline, addition))
                .collect(),
            _ => Vec::new(),
        };
        let sets: indexmap::IndexSet<Value> = std::iter::once(&baseline)
            .chain(&others)
            .map(|set| set.as_str().into())
            .collect();
        Ok(sets.into_iter().collect())
    }
}

/// A level replaces the baseline's level; anything else joins it.
fn added(baseline: &str, addition: &str) -> String {
    let kept = baseline
        .split(' ')
        .filter(|flag| !(flag.starts_with("-O") && addition.starts_with("-O")));
    kept.chain([addition])
        .collect::<Vec<_>>()
        .join(" ")
        .trim()
        .to_owned()
}

fn words(node: Node) -> Parsed<Vec<String>> {
    shell_words::split(node.text()?).map_err(|error| node.mistake(error.to_string()))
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
        let cc = match compiler {
            Some(compiler) => vec![compiler.to_owned()],
            None => flags
                .get("compiler")
                .map(words)
                .transpose()?
                .unwrap_or_else(|| vec!["cc".to_owned()]),
        };
        let cxx = flags
            .get("cxx")
            .filter(|_| compiler.is_none())
            .map(words)
            .transpose()?;
        Ok(ProgramSpec {
            build,
            run,
            time: table.optional("time", |node| Reading::read_time(node, scope))?,
            metrics,
            check: Check::read(table, scope)?,
            sources: table
                .each("sources", |node| matching_files(node, folder))?
                .concat(),
            cxx: cxx.unwrap_or_else(|| cc.iter().map(|word| cxx_driver(word)).collect()),
            cc,
            compiler_span: flags.get("compiler").map(Node::span),
        })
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

    /// The build and run commands.
    pub fn commands(&self) -> impl Iterator<Item = &Template> {
        self.build.iter().chain([&self.run])
    }
}

/// The C++ driver beside a C driver: `g++-13` for `gcc-13`. Other words stay as they are.
fn cxx_driver(word: &str) -> String {
    let (folder, name) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let name = match name {
        "cc" => "c++".to_owned(),
        _ if name.contains("++") || name.starts_with('-') => name.to_owned(),
        _ => name.replace("gcc", "g++").replace("clang", "clang++"),
    };
    format!("{folder}{name}")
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

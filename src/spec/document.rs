//! The tables of a spec become an [`Experiment`].

use std::path::{Path, PathBuf};

use super::flags::Flags;
use super::measuring::{Measuring, Metrics};
use super::node::{self, Node, Parsed, Table};
use super::variables::Variables;
use super::{
    Api, Experiment, Growth, KernelSpec, Mistake, PluginSpec, ProgramSpec, Source, SpecError,
    Subject, kernel, program,
};
use crate::store::{Objective, Statistic, is_folder_name};
use crate::value::Name;

const KEYS: [&str; 14] = [
    "name",
    "tags",
    "program",
    "kernel",
    "flags",
    "params",
    "inputs",
    "derived",
    "constraints",
    "baseline",
    "metrics",
    "measure",
    "growth",
    "plugin",
];

/// What the command line changes in a spec.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub inputs: Vec<(String, String)>,
    pub compiler: Option<String>,
    /// Flag sets in place of the spec's, or of the search.
    pub candidates: Vec<Name>,
    /// Search the compiler's options, whatever the spec lists.
    pub search_flags: bool,
    pub portable: bool,
    pub fast_math: bool,
    pub api: Option<Api>,
    pub repeats: Option<usize>,
    pub statistic: Option<Statistic>,
    pub objective: Option<Objective>,
    pub lone_file: super::LoneFile,
}

/// Reads a spec whose text is at hand. Its path gives the folder and the default name.
pub fn parse(source: Source, overrides: &Overrides) -> Result<Experiment, SpecError> {
    let folder = std::path::absolute(&source.path)
        .map(|path| path.with_file_name("").components().collect::<PathBuf>())
        .map_err(|error| SpecError::Read {
            path: source.path.clone(),
            source: error,
        })?;
    experiment(&source, folder, overrides).map_err(|mistake| source.error(mistake))
}

fn experiment(source: &Source, folder: PathBuf, overrides: &Overrides) -> Parsed<Experiment> {
    let document = node::document(&source.text)?;
    let root = Node::new(&document, &source.text).table(&KEYS)?;
    let (is_program, table) = match (root.get("program"), root.get("kernel")) {
        (Some(node), None) => (true, node.table(&program::KEYS)?),
        (None, Some(node)) => (false, node.table(&kernel::KEYS)?),
        (_, Some(node)) => return Err(node.mistake("a spec has [program] or [kernel], not both")),
        _ => {
            return Err(Mistake::new(0..0, "there is nothing to tune")
                .help("add a [program] table with a `run` command, or a [kernel] table"));
        }
    };
    let flags = Flags::read(&root)?;
    let flag_sets = flags.sets(&table, overrides)?;
    let variables = Variables::read(&root, flag_sets.listed(), &folder, &overrides.inputs)?;
    let metrics = Metrics::read(&root, &variables, (!is_program).then_some(&table))?;
    let subject = if is_program {
        let (compiler, scope) = (overrides.compiler.as_deref(), &variables.scope);
        let program = ProgramSpec::read(&table, &flags, compiler, metrics.readings, scope, &folder);
        Subject::Program(program?.into())
    } else {
        Subject::Kernel(KernelSpec::read(&table, &variables, overrides.api)?.into())
    };
    let name = name(&root, &source.path)?;
    let label = |key| {
        table
            .optional(key, Node::text)
            .map(|text| text.filter(|_| is_program).map(Name::from))
    };
    let mut workloads = variables.workloads()?;
    // Campaigns read them apart from the rest; here they are only checked.
    root.each("tags", |node| node.text().map(drop))?;
    Ok(Experiment {
        growth: root.optional("growth", |node| {
            Growth::read(node, &variables, &mut workloads)
        })?,
        plugin: root.optional("plugin", |node| PluginSpec::read(node, &folder))?,
        name,
        program: label("name")?.unwrap_or(name),
        command: label("command")?.unwrap_or_else(|| "default".into()),
        others_files: Default::default(),
        source: source.clone(),
        folder,
        workloads,
        flag_sets,
        scope: variables.scope,
        formulas: metrics.formulas,
        measuring: Measuring::read(&root, &table, &metrics.names, overrides)?,
        subject,
        definition: definition(&root, &table)?,
    })
}

/// Value lists, limits and formulas stay out: a stored time is good whatever they become.
fn definition(root: &Table, subject: &Table) -> Parsed<Vec<(String, String)>> {
    let incidental = [
        "timeout",
        "build_timeout",
        "sources",
        "local_memory",
        "in_place",
    ];
    let keys = subject
        .entries
        .iter()
        .filter(|(key, ..)| !incidental.contains(key))
        .cloned();
    let readings = root
        .section("metrics")?
        .into_iter()
        .filter(|(.., node)| node.is_table());
    let entries = keys.chain(readings).chain(root.section("derived")?);
    Ok(entries
        .map(|(key, _, node)| (format!("`{key}` in the spec"), node.canonical()))
        .collect())
}

/// The name becomes a folder's name, and results in a hidden folder would not be found.
fn name(root: &Table, path: &Path) -> Parsed<Name> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stated = root.optional("name", Node::text)?;
    let name = stated.unwrap_or(stem.trim_start_matches('.'));
    if !is_folder_name(name) {
        let span = root.get("name").map_or(0..0, Node::span);
        return Err(
            Mistake::new(span, format!("{name:?} cannot be the name of a folder"))
                .help("give a `name` of 1 to 200 bytes, with no `/` and no leading `.`"),
        );
    }
    Ok(name.into())
}

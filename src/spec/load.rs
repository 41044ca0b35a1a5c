//! Finds spec files and reads them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::flags::Flags;
use super::node::{self, Node, Parsed, Table};
use super::variables::{Variables, new_name};
use super::{
    Api, Experiment, Growth, KernelSpec, Measuring, Mistake, PluginSpec, ProgramSpec, Reading,
    Source, SpecError, Subject, kernel, program, t1,
};
use crate::quoting::quote;
use crate::space::expr::Expr;
use crate::spelling;
use crate::store::{Objective, Statistic, is_folder_name};
use crate::value::{Name, Named};

const MAX_BYTES: u64 = 4 << 20;
const ENERGY_METRICS: [&str; 2] = ["energy_j", "power_w"];
const MAX_REPEATS: f64 = 10_000.0;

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
}

/// The spec itself, or for a folder the specs under it that git does not ignore.
pub fn find(path: &Path) -> Result<Vec<PathBuf>, SpecError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = ignore::WalkBuilder::new(path)
        .parents(false)
        .require_git(false)
        .sort_by_file_path(Path::cmp)
        .build();
    let specs: Vec<PathBuf> = walk
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| is_spec(path))
        .collect();
    if specs.is_empty() {
        let problem =
            "this folder holds no spec: a TOML file with a [program] or [kernel] table, or a T1 file".to_owned();
        return Err(SpecError::Unusable {
            path: path.to_owned(),
            problem,
        });
    }
    Ok(specs)
}

/// Other tools keep TOML files too. A spec with a mistake still counts, to be reported.
pub fn is_spec(path: &Path) -> bool {
    match extension(path).as_str() {
        "toml" => read(path).is_ok_and(|source| {
            let (table, _) = toml::de::DeTable::parse_recoverable(&source.text);
            table.get_ref().keys().any(|key| {
                ["program", "kernel", "params", "flags"].contains(&key.get_ref().as_ref())
            })
        }),
        "json" => read(path).is_ok_and(|source| source.text.contains("\"KernelSpecification\"")),
        _ => false,
    }
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn read(path: &Path) -> Result<Source, SpecError> {
    Ok(Source {
        path: path.to_owned(),
        text: read_text(path)?,
    })
}

pub fn read_text(path: &Path) -> Result<String, SpecError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| SpecError::Read {
            path: path.to_owned(),
            source,
        })?;
    let unusable = |problem: &str| {
        Err(SpecError::Unusable {
            path: path.to_owned(),
            problem: problem.to_owned(),
        })
    };
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() as u64 > MAX_BYTES => unusable("such a file is limited to 4 MiB"),
        (_, _, true) => unusable("this file is not UTF-8 text; save it as UTF-8"),
        // A carriage return inside a command of several lines would reach the shell.
        (text, ..) => Ok(text.replace("\r\n", "\n")),
    }
}

/// A folder stands for the one spec under it, or for the one that has the folder's name.
pub fn load(path: &Path, overrides: &Overrides) -> Result<Experiment, SpecError> {
    let mut specs = find(path)?;
    if specs.len() > 1 {
        let name = path.canonicalize().unwrap_or_default();
        specs.retain(|spec| spec.parent() == Some(path) && spec.file_stem() == name.file_name());
    }
    let [path] = &specs[..] else {
        let problem =
            "this folder holds several specs; name one, or use `collect` for all".to_owned();
        return Err(SpecError::Unusable {
            path: path.to_owned(),
            problem,
        });
    };
    let source = match extension(path).as_str() {
        "c" => single_file(path, "{cc}")?,
        "cc" | "cpp" | "cxx" => single_file(path, "{cxx}")?,
        "json" => return from_t1(&read(path)?, overrides),
        _ => read(path)?,
    };
    parse(source, overrides)
}

fn from_t1(source: &Source, overrides: &Overrides) -> Result<Experiment, SpecError> {
    let [with_defaults, without] =
        t1::translate(source).map_err(|mistake| source.error(mistake))?;
    // Later errors quote the translation, and the name says so.
    let name = source
        .path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let path = source
        .path
        .with_file_name(format!("{name}.json, as a spec"));
    let read = |text| {
        parse(
            Source {
                path: path.clone(),
                text,
            },
            overrides,
        )
    };
    read(with_defaults).or_else(|_| read(without))
}

/// The spec that a lone C or C++ file stands for.
fn single_file(path: &Path, compiler: &str) -> Result<Source, SpecError> {
    path.metadata().map_err(|source| SpecError::Read {
        path: path.to_owned(),
        source,
    })?;
    let file = format!(
        "./{}",
        path.file_name().unwrap_or_default().to_string_lossy()
    );
    let build = toml::Value::from(format!(
        "{compiler} {{flags}} {} -o {{exe}} -lm -pthread",
        quote(&file)
    ));
    Ok(Source {
        path: path.to_owned(),
        text: format!("[program]\nbuild = {build}\nrun = \"{{exe}}\"\n[flags]\n"),
    })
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
    let (readings, formulas) = metrics(&root, &variables, is_program)?;
    let subject = if is_program {
        let compiler = overrides.compiler.as_deref();
        Subject::Program(
            ProgramSpec::read(
                &table,
                &flags,
                compiler,
                readings,
                &variables.scope,
                &folder,
            )?
            .into(),
        )
    } else {
        Subject::Kernel(KernelSpec::read(&table, &variables, overrides.api)?.into())
    };
    let mut metric_names: Vec<&str> = root
        .section("metrics")?
        .iter()
        .map(|(name, ..)| *name)
        .collect();
    if let Subject::Kernel(kernel) = &subject {
        metric_names.extend(
            ["registers", "shared_bytes"]
                .iter()
                .chain(ENERGY_METRICS.iter().filter(|_| kernel.energy)),
        );
    }
    let name = name(&root, &source.path)?;
    let label = |key| {
        table
            .optional(key, Node::text)
            .map(|text| text.filter(|_| is_program).map(Name::from))
    };
    let mut workloads = variables.workloads()?;
    Ok(Experiment {
        growth: root.optional("growth", |node| {
            Growth::read(node, &variables, &mut workloads)
        })?,
        plugin: root.optional("plugin", |node| PluginSpec::read(node, &folder))?,
        name,
        program: label("name")?.unwrap_or(name),
        command: label("command")?.unwrap_or_else(|| "default".into()),
        tags: root.each("tags", |node| node.text().map(String::from))?,
        others_files: Default::default(),
        source: source.clone(),
        folder,
        workloads,
        flag_sets,
        scope: variables.scope,
        formulas,
        measuring: measuring(&root, &table, &metric_names, overrides)?,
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

/// The name becomes a folder's name.
fn name(root: &Table, path: &Path) -> Parsed<Name> {
    let Some(node) = root.get("name") else {
        return Ok(path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .as_ref()
            .into());
    };
    let name = node.text()?;
    if !is_folder_name(name) {
        return Err(node
            .mistake("this cannot be the name of a folder")
            .help("use 1 to 200 bytes, with no `/` and no leading `.`"));
    }
    Ok(name.into())
}

/// The metrics that the program reports, and those that follow from a formula.
fn metrics(
    root: &Table,
    variables: &Variables,
    is_program: bool,
) -> Parsed<(Named<Reading>, Named<Expr>)> {
    let (reported, computed): (Vec<_>, Vec<_>) = root
        .section("metrics")?
        .into_iter()
        .partition(|(.., node)| node.is_table());
    let mut scope = variables.scope.clone();
    scope.add_slot("time");
    let kernel = root.optional("kernel", Node::open_table)?;
    if kernel
        .map(|kernel| kernel.optional("energy", Node::boolean))
        .transpose()?
        .flatten()
        == Some(true)
    {
        ENERGY_METRICS.iter().for_each(|name| scope.add_slot(name));
    }
    let mut readings = Vec::new();
    for entry in reported {
        if !is_program {
            return Err(entry
                .2
                .mistake("a kernel has no output to read a metric from"));
        }
        readings.push((
            new_name(&entry, &scope)?,
            Reading::read_metric(entry.2, &variables.scope)?,
        ));
        scope.add_slot(entry.0);
    }
    let mut formulas = Vec::new();
    for (name, _, node) in computed {
        let formula = node.expr(&scope)?;
        variables.try_out(&formula, node.span(), false)?;
        formulas.push((name.into(), formula.clone()));
        if scope.get(name).is_none() {
            scope.define(name, formula);
        }
    }
    Ok((readings, formulas))
}

fn measuring(
    root: &Table,
    subject: &Table,
    metrics: &[&str],
    overrides: &Overrides,
) -> Parsed<Measuring> {
    let table = root.optional("measure", |node| {
        node.table(&["repeats", "statistic", "budget", "objective"])
    })?;
    let table = table.unwrap_or(Table {
        entries: Vec::new(),
        span: 0..0,
    });
    let repeats = table.optional("repeats", |node| match node.magnitude()? {
        count if count.fract() == 0.0 && (1.0..=MAX_REPEATS).contains(&count) => Ok(count as usize),
        _ => Err(node.mistake(format!("expected a whole number from 1 to {MAX_REPEATS}"))),
    })?;
    let stated = table.optional("objective", |node| {
        Ok(Objective::from(Name::from(node.text()?)))
    })?;
    let objective = overrides
        .objective
        .or(stated)
        .filter(|objective| objective.name != "time" || objective.maximise);
    if let Some(Objective { name, .. }) =
        objective.filter(|objective| !metrics.contains(&objective.name.as_str()))
    {
        let span = table
            .get("objective")
            .or(root.get("metrics"))
            .map_or(0..0, Node::span);
        return Err(
            Mistake::new(span, format!("the objective `{name}` is not a metric"))
                .help(spelling::advice(&name, metrics.iter().copied())),
        );
    }
    Ok(Measuring {
        repeats: overrides.repeats.or(repeats),
        statistic: overrides
            .statistic
            .or(table.optional("statistic", Node::choice)?)
            .unwrap_or_default(),
        objective,
        budget: table.optional("budget", |node| {
            node.value()?
                .to_string()
                .parse()
                .map_err(|cause: &str| node.mistake(cause))
        })?,
        timeout: subject.optional("timeout", Node::duration)?,
        build_timeout: subject.optional("build_timeout", Node::duration)?,
    })
}

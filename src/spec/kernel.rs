//! The `[kernel]` table.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::argument::Argument;
use super::node::{Node, Parsed, Table};
use super::variables::Variables;
use super::{Mistake, Span, Template, Tolerance};
use crate::space::expr::{EvalError, Expr};
use crate::value::Value;

pub(super) const KEYS: [&str; 18] = [
    "source",
    "name",
    "global",
    "grid",
    "local",
    "shared_memory",
    "api",
    "options",
    "include",
    "arguments",
    "reference",
    "local_memory",
    "tolerance",
    "check",
    "timeout",
    "build_timeout",
    "cold_cache",
    "energy",
];

#[derive(Debug)]
pub struct KernelSpec {
    pub api: Api,
    pub launch: Launch,
    /// Without one, the baseline's output is the reference.
    pub reference: Option<Launch>,
    pub arguments: Vec<Argument>,
    pub options: Vec<Template>,
    /// Folders to search for headers, after those of the sources.
    pub include: Vec<PathBuf>,
    /// The bytes of local memory that the kernel declares, to hold against the device's limit.
    pub local_memory: Option<Expr>,
    /// Whether the device's cache is emptied before each launch.
    pub cold_cache: bool,
    pub energy: bool,
}

/// Which driver runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Api {
    OpenCl,
    Cuda,
}

/// One kernel, and the threads that run it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Joined into one text, in this order.
    pub sources: Vec<PathBuf>,
    /// Where the spec names the sources.
    pub span: Span,
    pub name: Template,
    pub extent: Vec<Expr>,
    /// Whether `extent` counts work-groups rather than threads.
    pub in_groups: bool,
    /// Empty leaves the work-group's size to the driver.
    pub local: Vec<Expr>,
    /// Bytes of CUDA's dynamic shared memory.
    pub shared_memory: Option<Expr>,
}

impl KernelSpec {
    pub(super) fn read(table: &Table, variables: &Variables, api: Option<Api>) -> Parsed<Self> {
        let launch = Launch::read(table, None, variables)?;
        let api = match api.or(table.optional("api", Node::choice)?) {
            Some(api) => api,
            None => launch
                .sources
                .iter()
                .find_map(|source| Api::of(source))
                .ok_or_else(|| {
                    Mistake::new(launch.span.clone(), "the extension does not tell the API")
                        .help(r#"add `api = "opencl"` or `api = "cuda"`"#)
                })?,
        };
        let reference = table.optional("reference", |node| {
            Launch::read(&node.table(&KEYS[..6])?, Some(&launch), variables)
        })?;
        let unsized_block = reference
            .iter()
            .chain([&launch])
            .find(|launch| api == Api::Cuda && launch.local.is_empty());
        if let Some(launch) = unsized_block {
            return Err(Mistake::new(
                launch.name.span.clone(),
                "a CUDA kernel needs `local`, the size of a block",
            ));
        }
        let tolerance = table.optional("tolerance", Tolerance::read)?;
        let mut arguments = table.each("arguments", |node| {
            Argument::read(node, variables, api, tolerance)
        })?;
        match table.get("check") {
            Some(node) if node.text()?.eq_ignore_ascii_case("none") => {
                arguments.iter_mut().for_each(Argument::skip_check)
            }
            Some(node) => {
                return Err(node.mistake("a kernel's output is checked unless this is \"none\""));
            }
            None => {}
        }
        Ok(KernelSpec {
            api,
            reference,
            launch,
            arguments,
            options: table.each("options", |node| Template::read(node, &variables.scope))?,
            include: table.each("include", |node| node.text().map(PathBuf::from))?,
            local_memory: table.optional("local_memory", |node| variables.scalar(node))?,
            cold_cache: table
                .optional("cold_cache", Node::boolean)?
                .unwrap_or(false),
            energy: table.optional("energy", Node::boolean)?.unwrap_or(false),
        })
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        [&self.launch].into_iter().chain(&self.reference)
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Api::Cuda { "CUDA" } else { "OpenCL" })
    }
}

impl Api {
    /// The API that a file's extension stands for.
    pub(crate) fn of(source: &Path) -> Option<Self> {
        match source.extension()?.to_str()?.to_lowercase().as_str() {
            "cl" | "opencl" | "ocl" => Some(Api::OpenCl),
            "cu" | "cuh" => Some(Api::Cuda),
            _ => None,
        }
    }
}

impl Launch {
    /// A reference takes its source and its sizes from the tuned kernel unless it has its own.
    fn read(table: &Table, tuned: Option<&Launch>, variables: &Variables) -> Parsed<Self> {
        let sizes = |key| match table.each(key, |node| variables.scalar(node))? {
            sizes if sizes.len() > 3 => Err(table
                .required(key)?
                .mistake("a launch has at most three dimensions")),
            sizes => Ok(sizes),
        };
        let (global, grid, local) = (sizes("global")?, sizes("grid")?, sizes("local")?);
        let or_tuned = |local: Vec<Expr>| match tuned.filter(|_| local.is_empty()) {
            Some(tuned) => tuned.local.clone(),
            None => local,
        };
        let (extent, in_groups, local) = match (global.is_empty(), grid.is_empty(), tuned) {
            (false, true, _) => (global, false, local),
            (true, false, _) => match or_tuned(local) {
                none if none.is_empty() => {
                    return Err(table.required("grid")?.mistake("`grid` needs `local` too"));
                }
                local => (grid, true, local),
            },
            (true, true, Some(tuned)) => (tuned.extent.clone(), tuned.in_groups, or_tuned(local)),
            _ => {
                return Err(Mistake::new(
                    table.span.clone(),
                    "give either `global`, in threads, or `grid`, in work-groups",
                ));
            }
        };
        let (sources, span) = match (table.get("source"), tuned) {
            (None, Some(tuned)) => (tuned.sources.clone(), tuned.span.clone()),
            _ => (
                table.each("source", |node| node.text().map(PathBuf::from))?,
                table.required("source")?.span(),
            ),
        };
        if sources.is_empty() {
            return Err(Mistake::new(span, "a kernel needs a source file"));
        }
        Ok(Launch {
            sources,
            span,
            name: Template::read(table.required("name")?, &variables.scope)?,
            extent,
            in_groups,
            local,
            shared_memory: (table.optional("shared_memory", |node| variables.scalar(node))?)
                .or_else(|| tuned?.shared_memory.clone()),
        })
    }

    /// The work-group's size in each dimension, if the spec gives one.
    pub fn local_size(&self, values: &[Value]) -> Result<Option<[usize; 3]>, EvalError> {
        (!self.local.is_empty())
            .then(|| sizes(&self.local, values))
            .transpose()
    }

    /// The threads in each dimension, rounded up to whole work-groups.
    pub fn global_size(&self, values: &[Value]) -> Result<[usize; 3], EvalError> {
        let local = self.local_size(values)?.unwrap_or([1; 3]);
        let mut global = sizes(&self.extent, values)?;
        for (extent, local) in global.iter_mut().zip(local) {
            let groups = if self.in_groups {
                *extent
            } else {
                extent.div_ceil(local)
            };
            *extent = groups.checked_mul(local).ok_or(EvalError::OutOfRange)?;
        }
        Ok(global)
    }
}

fn sizes(exprs: &[Expr], values: &[Value]) -> Result<[usize; 3], EvalError> {
    let mut sizes = [1; 3];
    for (size, expr) in sizes.iter_mut().zip(exprs) {
        // `N / WORK` need not be whole: the last thread then has less to do.
        let threads = expr
            .eval(values)?
            .as_f64()
            .map(f64::ceil)
            .filter(|threads| *threads >= 1.0);
        *size = threads.ok_or(EvalError::Type("a launch size must be above zero"))? as usize;
    }
    Ok(sizes)
}

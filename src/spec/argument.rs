//! A kernel's arguments.

use serde::{Deserialize, Serialize};

use super::node::{Node, Parsed, Table};
use super::variables::Variables;
use super::{Api, Mistake, Span, Template, Tolerance};
use crate::space::expr::Expr;

#[derive(Debug)]
pub struct Argument {
    pub name: String,
    pub span: Span,
    /// Only a `.npy` file can stand in for it.
    pub element: Option<Element>,
    pub passing: Passing,
}

#[derive(Debug)]
pub enum Passing {
    Scalar(Expr),
    /// OpenCL local memory of this many elements.
    Local(Expr),
    Buffer(Buffer),
}

/// A buffer depends on the inputs alone, so every configuration works on the same data.
#[derive(Debug)]
pub struct Buffer {
    /// In elements. A file can stand in for it.
    pub length: Option<Expr>,
    pub fill: Fill,
    pub access: Access,
    pub memory: Memory,
    pub comparison: Comparison,
    /// What the buffer must hold after a run, in place of the reference's output.
    pub expected: Option<Fill>,
    /// Its own, or else the kernel's. Without one, each type has its usual.
    pub tolerance: Option<Tolerance>,
}

/// What of a written buffer is compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    Nothing,
    Elements,
    /// For partial results, which each configuration splits in its own way.
    Sum,
}

#[derive(Debug)]
pub enum Fill {
    Random {
        seed: Option<u64>,
    },
    /// A constant, or a formula whose slot after the spec's own is the element's index.
    Formula(Expr),
    File(Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    Global,
    /// In CUDA, a `__constant__` variable of the argument's name, which is not a parameter.
    Constant,
    /// Both that variable and a parameter, as Kernel Tuner passes constant memory.
    ConstantAndGlobal,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    I8,
    I16,
    #[serde(alias = "int")]
    I32,
    I64,
    U8,
    U16,
    #[serde(alias = "uint")]
    U32,
    U64,
    #[serde(alias = "half")]
    F16,
    #[serde(alias = "float")]
    F32,
    #[serde(alias = "double")]
    F64,
}

impl Element {
    pub const ALL: [Element; 11] = {
        use Element::*;
        [I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]
    };
}

const SCALAR_KEYS: [&str; 3] = ["name", "type", "value"];
const BUFFER_KEYS: [&str; 12] = [
    "name",
    "type",
    "value",
    "length",
    "fill",
    "seed",
    "file",
    "access",
    "memory",
    "check",
    "expected",
    "tolerance",
];

impl Argument {
    pub(super) fn read(
        node: Node,
        variables: &Variables,
        api: Api,
        tolerance: Option<Tolerance>,
    ) -> Parsed<Self> {
        let table = node.table(&BUFFER_KEYS)?;
        let element = table.optional("type", Node::choice)?;
        let from_npy = table.get("file").is_some();
        if element.is_none() && !from_npy {
            table.required("type")?;
        }
        let memory = table
            .optional("memory", Node::choice)?
            .unwrap_or(Memory::Global);
        let passing = if let Some(value) = table.get("value") {
            node.table(&SCALAR_KEYS)?;
            Passing::Scalar(variables.scalar(value)?)
        } else if memory == Memory::Local && api == Api::Cuda {
            return Err(node
                .mistake("CUDA has no local-memory arguments")
                .help("set `shared_memory` in [kernel]"));
        } else if memory == Memory::Local {
            Passing::Local(variables.scalar(table.required("length")?)?)
        } else {
            Passing::Buffer(Buffer::read(&table, memory, variables, tolerance)?)
        };
        Ok(Argument {
            name: table.required("name")?.text()?.to_owned(),
            span: node.span(),
            element,
            passing,
        })
    }

    pub(super) fn skip_check(&mut self) {
        if let Passing::Buffer(buffer) = &mut self.passing {
            buffer.comparison = Comparison::Nothing;
        }
    }
}

impl Comparison {
    fn read(node: Node) -> Parsed<Self> {
        match (node.boolean(), node.as_text()) {
            (Ok(true), _) => Ok(Comparison::Elements),
            (Ok(false), _) => Ok(Comparison::Nothing),
            (_, Some(text)) if text.eq_ignore_ascii_case("sum") => Ok(Comparison::Sum),
            _ => Err(node.mistake("expected true, false or \"sum\"")),
        }
    }
}

impl Buffer {
    fn read(
        table: &Table,
        memory: Memory,
        variables: &Variables,
        tolerance: Option<Tolerance>,
    ) -> Parsed<Self> {
        let mut scope = variables.scope.clone();
        scope.add_slot("i");
        let tuned = variables.inputs()..variables.scope.slots();
        let untuned = |node: Node, expr: &Expr| {
            match expr.slots().iter().any(|slot| tuned.contains(slot)) {
                true => Err(node
                    .mistake("a buffer cannot depend on a parameter")
                    .help("every configuration gets the same data: size it for the largest need, and give partial sums `check = \"sum\"`")),
                false => Ok(()),
            }
        };
        let formula = |node: Node, scope| {
            let expr = variables.scalar_in(node, scope)?;
            untuned(node, &expr).map(|()| expr)
        };
        let file = |node: Node| {
            let path = Template::read(node, &variables.scope)?;
            path.exprs().try_for_each(|expr| untuned(node, expr))?;
            Ok(Fill::File(path))
        };
        let fill = match (table.get("fill"), table.get("file")) {
            (Some(node), Some(_)) => return Err(node.mistake("give either `fill` or `file`")),
            (None, Some(node)) => file(node)?,
            _ if table.get("length").is_none() => {
                return Err(Mistake::new(
                    table.span.clone(),
                    "an argument needs `value`, `length` or `file`",
                ));
            }
            (Some(node), _) if node.as_text() == Some("random") => Fill::Random {
                seed: table
                    .optional("seed", Node::magnitude)?
                    .map(|seed| seed as u64),
            },
            (Some(node), _) => Fill::Formula(formula(node, &scope)?),
            (None, None) => Fill::Formula(Expr::constant(crate::value::Value::Int(0))),
        };
        let usual = if memory == Memory::Global {
            Access::ReadWrite
        } else {
            Access::Read
        };
        let access = table.optional("access", Node::choice)?.unwrap_or(usual);
        if let Some(node) = table.get("expected").filter(|_| access == Access::Read) {
            return Err(node
                .mistake("a buffer that is only read keeps its content")
                .help("set `access = \"read_write\"`, or take `expected` away"));
        }
        Ok(Buffer {
            tolerance: table.optional("tolerance", Tolerance::read)?.or(tolerance),
            length: table.optional("length", |node| formula(node, &variables.scope))?,
            fill,
            access,
            memory,
            comparison: table
                .optional("check", Comparison::read)?
                .unwrap_or(Comparison::Elements),
            expected: table.optional("expected", |node| match node.is_table() {
                true => {
                    formula(node.table(&["fill"])?.required("fill")?, &scope).map(Fill::Formula)
                }
                false => file(node),
            })?,
        })
    }
}

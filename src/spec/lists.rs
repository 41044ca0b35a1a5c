//! The values of a parameter or an input: a list, or an expression that gives one.

use indexmap::IndexSet;

use super::node::{Node, Parsed};
use crate::space::expr::{Expr, Scope};
use crate::value::Value;

pub fn expr(node: Node, scope: &Scope) -> Parsed<Expr> {
    let Some(text) = node.as_text() else {
        let values = node.items().into_iter().map(Node::value);
        return Ok(Expr::constant_list(&values.collect::<Parsed<Vec<_>>>()?));
    };
    node.expr(scope).map_err(|mistake| {
        if mistake.unknown_name.is_some() && !text.contains(['(', '[']) {
            mistake
                .help(r#"text here is an expression; for one text value, write a list: ["text"]"#)
        } else if mistake.help.is_none() {
            mistake.help(
                r#"write the values as [8, 16, 32], "range(1, 9)" or "[2**i for i in range(4)]""#,
            )
        } else {
            mistake
        }
    })
}

/// The expression, which stands at `node`, must read no slot. A value that stands twice counts once.
pub fn values(expr: &Expr, node: Node) -> Parsed<Vec<Value>> {
    let values = (expr.eval_list(&[])).map_err(|error| node.mistake(error.to_string()))?;
    if values.is_empty() {
        let mistake = node.mistake("this list is empty, and so is the space");
        return Err(mistake.help("give it at least one value"));
    }
    Ok(Vec::from_iter(
        IndexSet::<_, foldhash::fast::RandomState>::from_iter(values),
    ))
}

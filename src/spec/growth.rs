//! The `[growth]` table: datasets are tuned from the smallest up, until a limit is reached.

use std::time::Duration;

use super::node::{Node, Parsed};
use super::variables::Variables;
use super::{Mistake, Workload};
use crate::space::expr::{EvalError, Expr};

#[derive(Debug)]
pub struct Growth {
    /// What a dataset's time is proportional to.
    work: Expr,
    bytes: Option<Expr>,
    /// For all the datasets together.
    pub max_time: Option<Duration>,
    pub max_bytes: Option<f64>,
}

impl Growth {
    /// Also puts the workloads in the order of their work.
    pub(super) fn read(
        node: Node,
        variables: &Variables,
        workloads: &mut [Workload],
    ) -> Parsed<Self> {
        let table = node.table(&["work", "bytes", "max_time", "max_bytes"])?;
        let amount = |node: Node| {
            let expr = variables.scalar(node)?;
            if expr.slots().iter().any(|slot| *slot >= variables.inputs()) {
                return Err(node.mistake("this can depend on the inputs only"));
            }
            match workloads
                .iter()
                .find(|workload| evaluate(&expr, workload) <= 0.0)
            {
                Some(Workload { dataset, .. }) => {
                    Err(node.mistake(format!("this is not a number above 0 for {dataset}")))
                }
                None => Ok(expr),
            }
        };
        let growth = Growth {
            work: amount(table.required("work")?)?,
            bytes: table.optional("bytes", amount)?,
            max_time: table.optional("max_time", Node::duration)?,
            max_bytes: table.optional("max_bytes", Node::magnitude)?,
        };
        if growth.max_bytes.is_some() && growth.bytes.is_none() {
            let message = "`max_bytes` needs `bytes`: the memory that a dataset takes";
            return Err(Mistake::new(table.span, message));
        }
        workloads.sort_by(|a, b| growth.work(a).total_cmp(&growth.work(b)));
        Ok(growth)
    }

    pub fn work(&self, workload: &Workload) -> f64 {
        evaluate(&self.work, workload)
    }

    pub fn bytes(&self, workload: &Workload) -> Option<f64> {
        Some(evaluate(self.bytes.as_ref()?, workload))
    }
}

/// What overflows is past every limit.
fn evaluate(expr: &Expr, workload: &Workload) -> f64 {
    let inputs = Vec::from_iter(workload.inputs.iter().map(|(_, value)| *value));
    match expr.eval(&inputs) {
        Err(EvalError::OutOfRange) => f64::INFINITY,
        value => value.ok().and_then(|value| value.as_f64()).unwrap_or(0.0),
    }
}

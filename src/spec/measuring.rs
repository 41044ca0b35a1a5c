//! The `[metrics]` and `[measure]` tables.

use std::time::Duration;

use super::names::new_name;
use super::node::{Node, Parsed, Table};
use super::variables::Variables;
use super::{Budget, Mistake, Overrides, Reading};
use crate::space::expr::Expr;
use crate::spelling;
use crate::store::{Objective, Statistic};
use crate::value::{Name, Named};

const KERNEL_METRICS: [&str; 2] = ["registers", "shared_bytes"];
const ENERGY_METRICS: [&str; 2] = ["energy_j", "power_w"];
const MAX_REPEATS: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measuring {
    /// A fixed number of runs for each configuration, in place of adaptive repeats.
    pub repeats: Option<usize>,
    pub statistic: Statistic,
    /// Without one, the time is minimised.
    pub objective: Option<Objective>,
    /// Applies unless the command line gives one.
    pub budget: Option<Budget>,
    pub timeout: Option<Duration>,
    pub build_timeout: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Metrics<'a> {
    /// What the program reports.
    pub readings: Named<Reading>,
    pub formulas: Named<Expr>,
    /// All that can be an objective.
    pub names: Vec<&'a str>,
}

impl<'a> Metrics<'a> {
    pub fn read(root: &Table<'a>, variables: &Variables, kernel: Option<&Table>) -> Parsed<Self> {
        let (entries, mut metrics) = (root.section("metrics")?, Metrics::default());
        metrics.names.extend(entries.iter().map(|(name, ..)| *name));
        let mut scope = variables.scope.clone();
        scope.add_slot("time");
        if let Some(kernel) = kernel {
            metrics.names.extend(KERNEL_METRICS);
            if kernel.optional("energy", Node::boolean)? == Some(true) {
                metrics.names.extend(ENERGY_METRICS);
                ENERGY_METRICS.iter().for_each(|name| scope.add_slot(name));
            }
        }
        let (reported, computed): (Vec<_>, _) = (entries.into_iter()).partition(|e| e.2.is_table());
        for entry @ (name, _, node) in &reported {
            if kernel.is_some() {
                return Err(node.mistake("a kernel has no output to read a metric from"));
            }
            let reading = Reading::read_metric(*node, &variables.scope)?;
            metrics.readings.push((new_name(entry, &scope)?, reading));
            scope.add_slot(name);
        }
        for (name, _, node) in computed {
            let formula = variables.scalar_in(node, &scope)?;
            metrics.formulas.push((name.into(), formula.clone()));
            if scope.get(name).is_none() {
                scope.define(name, formula);
            }
        }
        Ok(metrics)
    }
}

impl Measuring {
    /// `subject` is the `[program]` or `[kernel]` table.
    pub(super) fn read(
        root: &Table,
        subject: &Table,
        metrics: &[&str],
        overrides: &Overrides,
    ) -> Parsed<Self> {
        let table = root.optional("measure", |node| {
            node.table(&["repeats", "statistic", "budget", "objective"])
        })?;
        let table = table.unwrap_or(Table {
            entries: Vec::new(),
            span: 0..0,
        });
        let repeats = table.optional("repeats", |node| match node.magnitude()? {
            count if count.fract() == 0.0 && (1.0..=MAX_REPEATS).contains(&count) => {
                Ok(count as usize)
            }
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
}

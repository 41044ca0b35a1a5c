//! The tables that define the space: `[params]`, `[derived]` and `[constraints]`, and the
//! workloads that follow from them and the inputs.

use std::path::Path;
use std::sync::Arc;

use super::baseline::Baseline;
use super::dependent::{Condition, Dependent};
use super::inputs::Inputs;
use super::names::new_name;
use super::node::{Entry, Node, Parsed, Table};
use super::{Mistake, Span, Workload, lists};
use crate::space::expr::{EvalError, Expr, Scope};
use crate::space::{Constraint, Parameter, Space};
use crate::value::{Name, Named, Value, label};

/// In the lists and ranges of all parameters together.
const MAX_VALUES: usize = 5_000_000;

/// How many values of each name an expression is tried on.
const TRIED_VALUES: usize = 64;

#[derive(Default)]
pub struct Variables {
    pub scope: Scope,
    inputs: Vec<Parameter>,
    datasets: Vec<Named>,
    /// The flags come first.
    parameters: Vec<Parameter>,
    values: usize,
    dependents: Vec<Arc<Dependent>>,
    constraints: Vec<Constraint>,
    constraint_spans: Vec<Span>,
    baseline: Baseline,
}

/// A derived value, and the name that it was last found to need.
type Waiting<'a> = (Entry<'a>, Option<Name>);

impl Variables {
    pub fn read(
        root: &Table,
        flags: Vec<Value>,
        folder: &Path,
        replaced: &[(String, String)],
    ) -> Parsed<Self> {
        let Inputs { columns, datasets } = Inputs::read(root, folder, replaced)?;
        let mut variables = Variables {
            datasets,
            ..Variables::default()
        };
        (columns.iter()).for_each(|input| variables.scope.add_slot(&input.name));
        variables.inputs = columns;
        variables.add_parameter("flags".into(), flags);

        // A range may use the derived values that follow from what stands before it.
        let mut derived = Vec::from_iter(root.section("derived")?.into_iter().map(|e| (e, None)));
        variables.derive_the_ready(&mut derived)?;
        for entry in root.section("params")? {
            variables.read_parameter(&entry)?;
            variables.derive_the_ready(&mut derived)?;
        }
        (derived.iter()).try_for_each(|(entry, _)| variables.derive(entry))?;

        for (name, _, node) in root.section("constraints")? {
            let constraint = Constraint::from_expr(name, variables.scalar(node)?);
            variables.add_constraint(constraint, node.span());
        }
        variables.baseline = Baseline::read(root, &variables.parameters)?;
        Ok(variables)
    }

    fn derive_the_ready(&mut self, waiting: &mut Vec<Waiting>) -> Parsed<()> {
        while let Some(at) = (waiting.iter())
            .position(|(_, needed)| needed.is_none_or(|name| self.scope.get(&name).is_some()))
        {
            match self.derive(&waiting[at].0) {
                Ok(()) => drop(waiting.remove(at)),
                Err(mistake) => waiting[at].1 = Some(mistake.unknown_name.ok_or(mistake)?),
            }
        }
        Ok(())
    }

    fn derive(&mut self, entry: &Entry) -> Parsed<()> {
        let (name, expr) = (new_name(entry, &self.scope)?, entry.2.expr(&self.scope)?);
        self.try_out(&expr, entry.2, |values| expr.eval_list(values))?;
        self.scope.define(&name, expr);
        Ok(())
    }

    /// A list, an expression that gives one, or a table that also says when it applies.
    fn read_parameter(&mut self, entry: &Entry) -> Parsed<()> {
        let name = new_name(entry, &self.scope)?;
        let (mut node, mut condition) = (entry.2, None);
        if node.is_table() {
            let table = node.table(&["values", "when", "otherwise"])?;
            node = table.required("values")?;
            condition = Some(Condition {
                when: self.scalar(table.required("when")?).map_err(only_earlier)?,
                otherwise: table.optional("otherwise", Node::value)?,
            });
        }
        let range = lists::expr(node, &self.scope).map_err(only_earlier)?;
        let (size, values) = if condition.is_none() && range.slots().is_empty() {
            lists::values(&range, node).map(|values| (values.len(), values))?
        } else {
            let earlier = (&self.datasets[..], &self.parameters[..]);
            let dependent = Arc::new(Dependent::new((&range, node), condition, earlier)?);
            self.add_constraint(dependent.clone().constraint(&name), entry.2.span());
            self.dependents.push(dependent.clone());
            (dependent.size, dependent.all_values())
        };
        self.values += size;
        if self.values > MAX_VALUES {
            return Err(node.mistake(format!(
                "all parameters together are limited to {MAX_VALUES} values"
            )));
        }
        self.add_parameter(name, values);
        Ok(())
    }

    fn add_parameter(&mut self, name: Name, values: Vec<Value>) {
        self.scope.add_slot(&name);
        self.parameters.push(Parameter { name, values });
    }

    fn add_constraint(&mut self, constraint: Constraint, span: Span) {
        self.constraints.push(constraint);
        self.constraint_spans.push(span);
    }

    /// How many of the slots are inputs.
    pub fn inputs(&self) -> usize {
        self.inputs.len()
    }

    /// An expression that gives one value.
    pub fn scalar(&self, node: Node) -> Parsed<Expr> {
        self.scalar_in(node, &self.scope)
    }

    /// The scope may have further slots, for numbers: an element's index, a time or a metric.
    pub fn scalar_in(&self, node: Node, scope: &Scope) -> Parsed<Expr> {
        let expr = node.expr(scope)?;
        self.try_out(&expr, node, |values| expr.eval(values))?;
        Ok(expr)
    }

    /// Finds mistakes of type now, by trying the values of each name that the expression uses.
    fn try_out<T>(
        &self,
        expr: &Expr,
        node: Node,
        evaluate: impl Fn(&[Value]) -> Result<T, EvalError>,
    ) -> Parsed<()> {
        let lists = Vec::from_iter(self.inputs.iter().chain(&self.parameters));
        let mut values = Vec::from_iter(lists.iter().map(|list| list.values[0]));
        let reach = expr.slots().last().map_or(0, |last| last + 1);
        values.resize(values.len().max(reach), Value::Int(1));
        let attempt = |values: &[Value]| match evaluate(values) {
            Err(error) if error.is_mistake() => Err(node.mistake(error.to_string())),
            _ => Ok(()),
        };
        attempt(&values)?;
        for slot in expr.slots().range(..lists.len()) {
            for value in lists[*slot].values.iter().take(TRIED_VALUES).skip(1) {
                values[*slot] = *value;
                attempt(&values)?;
            }
        }
        Ok(())
    }

    pub fn workloads(&self) -> Parsed<Vec<Workload>> {
        let datasets = Vec::from_iter(&self.datasets);
        let spaces = Space::for_each(&datasets, &self.parameters, &self.constraints);
        let workload = |(inputs, space): (&Named, Arc<Space>)| {
            let dependents = self.dependents.iter().map(Arc::as_ref);
            Ok(Workload {
                dataset: if inputs.is_empty() {
                    "default".into()
                } else {
                    label(inputs).into()
                },
                baseline: (self.baseline).within(
                    (&space, inputs),
                    dependents,
                    &self.constraint_spans,
                )?,
                named_baseline: self.baseline.is_named(),
                inputs: inputs.clone(),
                space,
            })
        };
        datasets.into_iter().zip(spaces).map(workload).collect()
    }
}

/// Adds to the usual advice, since the name may well be defined further down.
fn only_earlier(mut mistake: Mistake) -> Mistake {
    if mistake.unknown_name.is_some() {
        mistake.message +=
            "\nonly the inputs, earlier parameters and what is derived from them can be used here";
    }
    mistake
}

//! The tables that define the space: `[params]`, `[derived]`, `[constraints]` and `[baseline]`,
//! and the workloads that follow from them and the inputs.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

use super::dependent::{Dependent, Earlier};
use super::inputs::Inputs;
use super::node::{Entry, Node, Parsed, Table};
use super::{Builtin, Mistake, Span, Workload};
use crate::space::expr::{EvalError, Expr, Scope};
use crate::space::{Config, Constraint, Parameter, Space};
use crate::spelling;
use crate::value::{Name, Named, Value, label};

/// Words that mean something else in an expression.
const KEYWORDS: [&str; 12] = [
    "time", "if", "else", "for", "in", "not", "and", "or", "True", "False", "true", "false",
];

pub struct Variables {
    pub scope: Scope,
    inputs: Vec<Parameter>,
    datasets: Vec<Named>,
    /// The flags come first.
    parameters: Vec<Parameter>,
    /// The parameters whose values depend on others, by position.
    dependents: Vec<(usize, Arc<Dependent>)>,
    constraints: Vec<(Constraint, Span)>,
    /// The baseline's values, as far as the spec names them: the parameter and the value's position.
    baseline: Vec<(usize, u32)>,
    baseline_span: Span,
}

impl Variables {
    fn new(inputs: Inputs, flags: Vec<Value>) -> Self {
        let (datasets, inputs) = (inputs.datasets, inputs.columns);
        let mut scope = Scope::default();
        inputs.iter().for_each(|input| scope.add_slot(&input.name));
        scope.add_slot("flags");
        let parameters = vec![Parameter {
            name: "flags".into(),
            values: flags,
        }];
        Variables {
            scope,
            inputs,
            datasets,
            parameters,
            dependents: Vec::new(),
            constraints: Vec::new(),
            baseline: Vec::new(),
            baseline_span: 0..0,
        }
    }

    pub fn read(
        root: &Table,
        flags: Vec<Value>,
        folder: &Path,
        replaced: &[(String, String)],
    ) -> Parsed<Self> {
        let mut variables = Variables::new(Inputs::read(root, folder, replaced)?, flags);
        let mut derived = root.section("derived")?;
        for entry in root.section("params")? {
            // A range may use the derived values that follow from what stands before it.
            derived.retain(|entry| variables.derive(entry).is_err());
            variables.read_parameter(&entry)?;
        }
        derived
            .iter()
            .try_for_each(|entry| variables.derive(entry))?;
        for (name, _, node) in root.section("constraints")? {
            variables.add_constraint(name, node.expr(&variables.scope)?, node.span())?;
        }
        for (name, span, node) in root.section("baseline")? {
            variables.name_baseline(name, span, node)?;
        }
        Ok(variables)
    }

    fn derive(&mut self, entry: &Entry) -> Parsed<()> {
        let (name, expr) = (new_name(entry, &self.scope)?, entry.2.expr(&self.scope)?);
        self.try_out(&expr, entry.2.span(), true)?;
        self.scope.define(&name, expr);
        Ok(())
    }

    /// A list, an expression that gives one, or a table that also says when it applies.
    fn read_parameter(&mut self, entry: &Entry) -> Parsed<()> {
        let name = new_name(entry, &self.scope)?;
        let (mut node, mut when, mut otherwise) = (entry.2, None, None);
        if node.is_table() {
            let table = node.table(&["values", "when", "otherwise"])?;
            node = table.required("values")?;
            when = Some(self.scalar(table.required("when")?).map_err(only_earlier)?);
            otherwise = table.optional("otherwise", Node::value)?;
        }
        let range = match node.as_text() {
            Some(_) => Some(list_expr(node, &self.scope).map_err(only_earlier)?),
            None => None,
        };
        let values = if when.is_none() && range.as_ref().is_none_or(|r| r.slots().is_empty()) {
            values_in(node, &self.scope)?
        } else {
            let range = range.map_or_else(|| values(node).map(|v| Expr::constant_list(&v)), Ok)?;
            let earlier = Earlier {
                datasets: &self.datasets,
                parameters: &self.parameters,
            };
            let (dependent, values) = Dependent::new((&range, node), when, otherwise, &earlier)?;
            let dependent = Arc::new(dependent);
            let constraint = dependent.clone().constraint(&name, self.scope.slots());
            self.constraints.push((constraint, entry.2.span()));
            self.dependents.push((self.parameters.len(), dependent));
            values
        };
        self.add_parameter(Parameter { name, values });
        Ok(())
    }

    pub fn add_parameter(&mut self, parameter: Parameter) {
        self.scope.add_slot(&parameter.name);
        self.parameters.push(parameter);
    }

    pub fn add_constraint(&mut self, name: &str, expr: Expr, span: Span) -> Parsed<()> {
        self.try_out(&expr, span.clone(), false)?;
        self.constraints
            .push((Constraint::from_expr(name, expr), span));
        Ok(())
    }

    /// How many of the slots are inputs.
    pub fn inputs(&self) -> usize {
        self.inputs.len()
    }

    /// An expression that gives one value.
    pub fn scalar(&self, node: Node) -> Parsed<Expr> {
        let expr = node.expr(&self.scope)?;
        self.try_out(&expr, node.span(), false).map(|()| expr)
    }

    /// Finds mistakes of type now, by trying the values of each name that the expression uses.
    pub fn try_out(&self, expr: &Expr, span: Span, may_be_list: bool) -> Parsed<()> {
        let lists: Vec<&[Value]> = self
            .inputs
            .iter()
            .chain(&self.parameters)
            .map(|named| &named.values[..])
            .collect();
        let mut values: Vec<Value> = lists.iter().map(|list| list[0]).collect();
        // Slots past these hold an element's index, or a time and the reported metrics.
        values.resize(
            values
                .len()
                .max(expr.slots().last().map_or(0, |last| last + 1)),
            Value::Int(1),
        );
        let mut attempt = |change: Option<(usize, Value)>| {
            change
                .into_iter()
                .for_each(|(slot, value)| values[slot] = value);
            let outcome = if may_be_list {
                expr.eval_list(&values).err()
            } else {
                expr.eval(&values).err()
            };
            match outcome {
                Some(error @ (EvalError::Type(_) | EvalError::TooLong)) => {
                    Err(Mistake::new(span.clone(), error.to_string()))
                }
                _ => Ok(()),
            }
        };
        attempt(None)?;
        let slots = expr.slots().iter().filter(|slot| **slot < lists.len());
        slots
            .flat_map(|slot| lists[*slot].iter().take(64).map(|value| (*slot, *value)))
            .try_for_each(|change| attempt(Some(change)))
    }

    fn name_baseline(&mut self, name: &str, span: Span, node: Node) -> Parsed<()> {
        let names = self.parameters[1..]
            .iter()
            .map(|parameter| parameter.name.as_str());
        let Some(at) = names.clone().position(|known| known == name) else {
            return Err(Mistake::new(span, format!("unknown parameter `{name}`"))
                .help(spelling::advice(name, names)));
        };
        if !self.prefer(at + 1, node.value()?, node.span()) {
            return Err(node
                .mistake(format!("this is not one of the values of `{name}`"))
                .help("add it to the list in [params]"));
        }
        Ok(())
    }

    /// Makes the value a parameter's baseline. False when the parameter has no such value.
    pub fn prefer(&mut self, parameter: usize, value: Value, span: Span) -> bool {
        let index = self.parameters[parameter]
            .values
            .iter()
            .position(|known| *known == value);
        self.baseline
            .extend(index.map(|index| (parameter, index as u32)));
        self.baseline_span = span;
        index.is_some()
    }

    pub fn workloads(&self) -> Parsed<Vec<Workload>> {
        let constraints: Vec<Constraint> = self
            .constraints
            .iter()
            .map(|(constraint, _)| constraint.clone())
            .collect();
        let spaces = spaces(
            &self.datasets.iter().collect::<Vec<_>>(),
            self.parameters.clone().into(),
            &constraints,
        );
        let workload = |(inputs, space): (Named, Arc<Space>)| {
            let named = self.named_baseline(&space);
            let named_baseline = named.is_some();
            let baseline = baseline(&space, &inputs, named).map_err(|(culprit, message)| {
                let (span, help) = if named_baseline {
                    (
                        self.baseline_span.clone(),
                        "name a baseline that meets the constraints",
                    )
                } else {
                    (
                        self.constraints[culprit].1.clone(),
                        "loosen it, or add values that meet it",
                    )
                };
                Mistake::new(span, message).help(help)
            })?;
            let baseline = self.in_own_order(&space, baseline);
            let dataset = if inputs.is_empty() {
                "default".into()
            } else {
                label(&inputs).into()
            };
            Ok(Workload {
                dataset,
                inputs,
                space,
                baseline,
                named_baseline,
            })
        };
        self.datasets
            .iter()
            .cloned()
            .zip(spaces)
            .map(workload)
            .collect()
    }

    /// The first valid combination with the named values; failing that, the first with them.
    fn named_baseline(&self, space: &Space) -> Option<Config> {
        if self.baseline.is_empty() {
            return None;
        }
        let mut config = vec![0; self.parameters.len()];
        for &(parameter, index) in &self.baseline {
            config[parameter] = index;
        }
        if space.contains(&config) {
            return Some(config);
        }
        self.first_with(space, []).or(Some(config))
    }

    /// The first valid combination with the named values, and with these too.
    fn first_with(
        &self,
        space: &Space,
        more: impl IntoIterator<Item = (usize, u32)>,
    ) -> Option<Config> {
        let mut constraints = space.constraints().to_vec();
        for (parameter, index) in self.baseline.iter().copied().chain(more) {
            let slot = self.inputs.len() + parameter;
            let value = self.parameters[parameter].values[index as usize];
            let is_held = move |values: &[Value]| values[slot] == value;
            constraints.push(Constraint::new("baseline", [slot].into(), is_held));
        }
        space.with_constraints(&constraints).first()
    }

    /// A dependent parameter's list joins all its ranges, and so loses the order of each. The
    /// baseline takes the first value that the spec gives for this dataset.
    fn in_own_order(&self, space: &Space, mut config: Config) -> Config {
        for (at, dependent) in &self.dependents {
            let slots = space.slots(&config);
            let known = &self.parameters[*at].values;
            let range = dependent.values(&slots).into_iter().flatten();
            let mut ahead = range.take_while(|value| **value != known[config[*at] as usize]);
            let preferred = ahead.find_map(|value| {
                let index = known.iter().position(|known| known == value)? as u32;
                let held = config[..*at].iter().copied().chain([index]);
                self.first_with(space, held.enumerate())
            });
            config = preferred.unwrap_or(config);
        }
        config
    }
}

/// A space for each combination of inputs. They share one where no constraint reads an input.
pub fn spaces(
    inputs: &[&Named],
    parameters: Arc<[Parameter]>,
    constraints: &[Constraint],
) -> Vec<Arc<Space>> {
    let read = |inputs: &Named| -> Vec<Value> {
        let is_read = |slot: &usize| {
            constraints
                .iter()
                .any(|constraint| constraint.slots.contains(slot))
        };
        (0..inputs.len())
            .filter(is_read)
            .map(|slot| inputs[slot].1)
            .collect()
    };
    let mut built = std::collections::HashMap::new();
    let space_for = |inputs: &&Named| {
        let values = inputs.iter().map(|(_, value)| *value).collect();
        let build = || Arc::new(Space::new(values, parameters.clone(), constraints.to_vec()));
        built.entry(read(inputs)).or_insert_with(build).clone()
    };
    inputs.iter().map(space_for).collect()
}

/// The baseline of a space; or else the constraint to blame, and a message.
pub fn baseline(
    space: &Space,
    inputs: &Named,
    named: Option<Config>,
) -> Result<Config, (usize, String)> {
    let survivor = |space: &Space| match &named {
        Some(config) => space.contains(config).then(|| config.clone()),
        None => space.first(),
    };
    survivor(space).ok_or_else(|| {
        let constraints = space.constraints();
        let culprit = (0..constraints.len())
            .find(|last| survivor(&space.with_constraints(&constraints[..=*last])).is_none());
        let culprit = culprit.unwrap_or(0);
        let place = if inputs.is_empty() {
            String::new()
        } else {
            format!(" for {}", label(inputs))
        };
        let name = &constraints[culprit].name;
        let message = match named {
            Some(_) => format!("the baseline breaks the constraint `{name}`{place}"),
            None => format!(
                "the space is empty{place}: no configuration is left after the constraint `{name}`"
            ),
        };
        (culprit, message)
    })
}

pub fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A name becomes a macro and an environment variable, so it must suit both.
pub fn new_name((name, span, _): &Entry, scope: &Scope) -> Parsed<Name> {
    let problem = if !is_identifier(name) {
        "is not a name: use letters, digits and `_`"
    } else if KEYWORDS.contains(name) || Builtin::ALL.iter().any(|(builtin, _)| builtin == name) {
        "is reserved: choose another name"
    } else if scope.get(name).is_some() {
        "is defined twice"
    } else {
        return Ok(Name::from(name));
    };
    Err(Mistake::new(span.clone(), format!("`{name}` {problem}")))
}

/// Adds to the usual advice, since the name may well be defined further down.
fn only_earlier(mistake: Mistake) -> Mistake {
    if !mistake.message.starts_with("unknown name") {
        return mistake;
    }
    Mistake {
        message: mistake.message
            + "\nonly the inputs, earlier parameters and what is derived from them can be used here",
        ..mistake
    }
}

fn list_expr(node: Node, scope: &Scope) -> Parsed<Expr> {
    let as_list = "text here is an expression; for one text value, write a list: [\"text\"]";
    let is_formula = node.text()?.contains(['(', '[']);
    node.expr(scope).map_err(|mistake| {
        if mistake.message.starts_with("unknown name") && !is_formula {
            mistake.help(as_list)
        } else {
            mistake
        }
    })
}

/// A list, or an expression that gives one. A value that stands twice counts once.
pub fn values(node: Node) -> Parsed<Vec<Value>> {
    values_in(node, &Scope::default())
}

/// An expression must read no slot of the scope.
fn values_in(node: Node, scope: &Scope) -> Parsed<Vec<Value>> {
    let values = if node.as_text().is_some() {
        (list_expr(node, scope)?.eval_list(&[])).map_err(|error| node.mistake(error.to_string()))?
    } else {
        node.items()
            .into_iter()
            .map(Node::value)
            .collect::<Parsed<_>>()?
    };
    distinct(values).ok_or_else(|| {
        node.mistake("this list is empty, and so is the space")
            .help("give it at least one value")
    })
}

/// `None` when there are no values.
pub fn distinct(values: Vec<Value>) -> Option<Vec<Value>> {
    let values: IndexSet<Value> = values.into_iter().collect();
    (!values.is_empty()).then(|| values.into_iter().collect())
}

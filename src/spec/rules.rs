//! An experiment's constraints as text, for use where the spec is not at hand.

use super::Experiment;
use crate::space::Constraint;
use crate::store::{Rule, Rules};

impl Experiment {
    /// `None` without inputs, where the records show all that is valid.
    pub fn rules(&self) -> Option<Rules> {
        let workload = self.workloads.first().filter(|w| !w.inputs.is_empty())?;
        let derived = self
            .scope
            .iter()
            .filter(|(name, expr)| *name != expr.text());
        let rule = |constraint: &Constraint| Rule {
            name: constraint.name.clone(),
            expression: constraint.text.clone(),
            reads_an_input: (constraint.slots.first())
                .is_some_and(|slot| *slot < workload.inputs.len()),
        };
        let constraints = workload.space.constraints().iter();
        let own = constraints.filter(|constraint| !constraint.is_of_a_device);
        Some(Rules {
            experiment: self.name.to_string(),
            derived: derived
                .map(|(name, expr)| (name.to_owned(), expr.text().to_owned()))
                .collect(),
            constraints: own.map(rule).collect(),
        })
    }
}

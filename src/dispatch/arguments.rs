//! The inputs that a caller passes.

use indexmap::IndexSet;

use super::Kind;
use super::guards::Constraints;
use super::term::Term;
use crate::analysis::{Sweep, Workload};
use crate::value::{Name, Named, Value};

pub struct Arguments {
    pub named: Named<Kind>,
    /// Their positions among the sweep's inputs.
    kept: Vec<usize>,
    /// What each of the sweep's inputs is in a guard, if it can be in one.
    pub terms: Vec<Option<Term>>,
}

impl Arguments {
    /// Where the numbers tell the datasets apart, a text that no constraint reads is only a
    /// label, such as a layer's name.
    pub fn new(sweeps: &[Sweep], model: &Sweep, constraints: &Constraints) -> Self {
        let workloads = || sweeps.iter().flat_map(|sweep| &sweep.workloads);
        let values = |at: usize| workloads().map(move |workload| workload.inputs()[at].1);
        let all = 0..model.inputs.len();
        let kinds = Vec::from_iter(all.clone().map(|at| Kind::of(values(at))));
        let telling = Vec::from_iter(
            all.clone()
                .filter(|at| kinds[*at] != Kind::Text || constraints.reads(*at)),
        );
        let suffice = |sweep: &Sweep| {
            let key = |w: &&Workload| Vec::from_iter(telling.iter().map(|at| w.inputs()[*at].1));
            IndexSet::<_>::from_iter(sweep.workloads.iter().map(key)).len() == sweep.workloads.len()
        };
        let kept = if sweeps.iter().all(suffice) {
            telling
        } else {
            all.clone().collect()
        };
        let term = |at: usize| {
            let position = kept.iter().position(|own| *own == at)?;
            match kinds[at] {
                // Numbers among texts are passed as text, which a constraint does not expect.
                Kind::Text => values(at)
                    .all(|value| value.as_f64().is_none())
                    .then_some(Term::Text(position)),
                Kind::Float => Some(Term::Real(position)),
                Kind::Bool | Kind::Int => Some(Term::Whole(position)),
            }
        };
        Arguments {
            named: kept
                .iter()
                .map(|at| (model.inputs[*at], kinds[*at]))
                .collect(),
            terms: all.map(term).collect(),
            kept,
        }
    }

    pub fn position(&self, input: usize) -> Option<usize> {
        self.kept.iter().position(|at| *at == input)
    }

    pub fn of(&self, workload: &Workload) -> Vec<Value> {
        let kept = self.kept.iter().zip(&self.named);
        kept.map(|(at, (_, kind))| kind.holding(workload.inputs()[*at].1))
            .collect()
    }

    /// A name for one more, which tells machines apart.
    pub fn device(&self) -> Name {
        let mut name = "device".to_owned();
        while self.named.iter().any(|(taken, _)| *taken == name) {
            name.push('_');
        }
        name.into()
    }
}

//! What another program's winner would gain on a workload that never tried it.
//!
//! Searches of flags have few whole solutions in common, but many single flags. So a tree learns
//! from a workload's own reactions which flags matter to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::tree::decision_tree_regressor::{
    DecisionTreeRegressor, DecisionTreeRegressorParameters,
};

use super::set::{BASELINE, Set};
use crate::flags::split;

const LEVELS: u16 = 7;

pub struct Estimates<'a> {
    set: &'a Set,
    /// For each example, the gain of each class of the set.
    gains: Vec<OnceLock<BTreeMap<usize, f64>>>,
}

impl<'a> Estimates<'a> {
    pub fn new(set: &'a Set) -> Self {
        Estimates {
            set,
            gains: vec![OnceLock::new(); set.examples.len()],
        }
    }

    /// Nothing, for a solution that is no class.
    pub fn gain(&self, example: usize, solution: usize) -> f64 {
        let gains = self.gains[example].get_or_init(|| self.fit(example).unwrap_or_default());
        gains.get(&solution).copied().unwrap_or(0.0)
    }

    fn fit(&self, example: usize) -> Option<BTreeMap<usize, f64>> {
        let set = self.set;
        let flags_of =
            |solution: &usize| BTreeSet::from_iter(split(set.solutions[*solution].flags));
        let (tried, gains): (Vec<usize>, Vec<f64>) = set.examples[example]
            .gains()
            .chain([(BASELINE, 0.0)])
            .unzip();
        let known = BTreeSet::from_iter(tried.iter().flat_map(flags_of));
        let matrix = |solutions: &[usize]| {
            let rows = solutions.iter().map(flags_of);
            let cells =
                rows.flat_map(|own| known.iter().map(move |flag| f32::from(own.contains(flag))));
            DenseMatrix::new(solutions.len(), known.len(), cells.collect(), false).ok()
        };
        let parameters = DecisionTreeRegressorParameters {
            seed: Some(0),
            ..DecisionTreeRegressorParameters::default().with_max_depth(LEVELS)
        };
        let tree = DecisionTreeRegressor::fit(&matrix(&tried)?, &gains, parameters).ok()?;
        let classes = Vec::from_iter(BTreeSet::from_iter(
            set.examples.iter().map(|example| example.class),
        ));
        let estimated = tree.predict(&matrix(&classes)?).ok()?;
        Some(classes.into_iter().zip(estimated).collect())
    }
}

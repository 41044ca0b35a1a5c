//! A forest of regression trees. Workloads are alike as often as they share a leaf.
//!
//! Each tree learns from a random part of the folds. So one forest serves every round of a
//! cross-validation, and the rounds within it: a round asks only the trees that never saw the
//! folds that it holds out.

use fastrand::Rng;
use foldhash::HashMap;
use rayon::prelude::*;
use smartcore::tree::decision_tree_regressor::{
    DecisionTreeRegressor, DecisionTreeRegressorParameters,
};

use super::points::{NEW, Points, Weights};

const TREES_PER_EXAMPLE: usize = 16;
const TREES: [usize; 2] = [400, 5000];
/// What a tree sees: of the folds, unless that is too many examples, and of the features.
const FOLD_SHARE: f64 = 0.6;
const MOST_EXAMPLES: f64 = 400.0;
const FEATURE_SHARE: f64 = 0.7;
const LEAST_IN_LEAF: usize = 2;

#[derive(Default)]
pub struct Forest(Vec<Tree>);

struct Tree {
    /// For each fold.
    saw: Vec<bool>,
    /// For each point.
    leaf_of: Vec<u16>,
    /// The examples that each leaf was made from.
    leaves: Vec<Vec<u32>>,
}

impl Forest {
    pub fn grow(points: &Points, seed: u64) -> Self {
        let count = (TREES_PER_EXAMPLE * points.set.examples.len()).clamp(TREES[0], TREES[1]);
        let mut random = Rng::with_seed(seed);
        let randoms = Vec::from_iter((0..count).map(|_| random.fork()));
        let bests = Vec::from_iter(points.set.examples.iter().map(|example| example.best()));
        let trees = randoms
            .into_par_iter()
            .filter_map(|random| Tree::grow(points, &bests, random));
        Forest(trees.collect())
    }

    /// Learns nothing from the fold `held_out`, nor from a query's own.
    pub fn alike(&self, points: &Points, queries: &[usize], held_out: usize) -> Vec<Weights> {
        let mut all = vec![points.no_weights(); queries.len()];
        for tree in self.0.iter().filter(|tree| !tree.saw[held_out]) {
            for (query, weights) in queries.iter().zip(&mut all) {
                if !tree.saw[points.folds[*query]] {
                    let mates = &tree.leaves[usize::from(tree.leaf_of[*query])];
                    let share = 1.0 / mates.len() as f32;
                    mates
                        .iter()
                        .for_each(|mate| weights[*mate as usize] += share);
                }
            }
        }
        all
    }
}

impl Tree {
    /// It learns the gain of one solution, drawn by how much that one wins.
    fn grow(points: &Points, bests: &[(usize, f64)], mut random: Rng) -> Option<Self> {
        let examples = &points.set.examples;
        let share = FOLD_SHARE.min(MOST_EXAMPLES / examples.len() as f64);
        let saw = Vec::from_iter((0..=NEW).map(|fold| fold != NEW && random.f64() < share));
        let rows = points.training(|fold| saw[fold]);
        let features =
            Vec::from_iter((0..points.set.features.len()).filter(|_| random.f64() < FEATURE_SHARE));
        let mut lot = random.f64() * rows.iter().map(|row| bests[*row].1).sum::<f64>();
        let (solution, _) = rows.iter().map(|row| bests[*row]).find(|(_, gain)| {
            lot -= gain;
            lot <= 0.0
        })?;

        // A leaf is known by the value that it predicts. The noise keeps two from having the same.
        let gains = Vec::from_iter(
            rows.iter()
                .map(|row| examples[*row].gain(solution) + 1e-6 * random.f64()),
        );
        let parameters = DecisionTreeRegressorParameters {
            seed: Some(random.u64(..)),
            ..DecisionTreeRegressorParameters::default().with_min_samples_leaf(LEAST_IN_LEAF)
        };
        let fitted =
            DecisionTreeRegressor::fit(&points.matrix(&rows, &features)?, &gains, parameters)
                .ok()?;
        let everything = points.matrix(&Vec::from_iter(0..points.folds.len()), &features)?;
        let mut numbers = HashMap::default();
        let leaf_of = Vec::from_iter(fitted.predict(&everything).ok()?.into_iter().map(
            |value: f64| {
                let next = numbers.len() as u16;
                *numbers.entry(value.to_bits()).or_insert(next)
            },
        ));
        let mut leaves = vec![Vec::new(); numbers.len()];
        for row in rows {
            leaves[usize::from(leaf_of[row])].push(row as u32);
        }
        Some(Tree {
            saw,
            leaf_of,
            leaves,
        })
    }
}

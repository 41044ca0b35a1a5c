//! Workloads as the models see them: scaled features, and a fold.

use smartcore::linalg::basic::matrix::DenseMatrix;

use super::set::{Features, Grouping, Set};

/// Each fold learns from nearly all examples, so the time goes with the product of the two. Past
/// this product, several groups are held out at once, within these numbers of folds.
const MAX_PRODUCT: usize = 100_000;
const MIN_FOLDS: usize = 20;
const MAX_FOLDS: usize = 500;

/// The fold of the new workloads.
pub const NEW: usize = MAX_FOLDS;

/// Stands for a missing feature. It lies below every scaled value, so a tree can tell it apart.
pub const MISSING: f32 = -2000.0;

/// How alike each of a set's examples is to one workload, on any scale.
pub type Weights = Vec<f32>;

/// A set's examples, and then the new workloads.
pub struct Points<'a> {
    pub set: &'a Set,
    pub folds: Vec<usize>,
    /// Empty for a point without features.
    pub values: Vec<Vec<f32>>,
}

impl<'a> Points<'a> {
    pub fn new(set: &'a Set, grouping: Grouping, new: &[Features]) -> Self {
        let most = (MAX_PRODUCT / set.examples.len().max(1)).clamp(MIN_FOLDS, MAX_FOLDS);
        let mut folds = set.folds(grouping, most);
        folds.resize(folds.len() + new.len(), NEW);
        // Much like a logarithm. Nothing in it is fitted, so nothing leaks from fold to fold.
        let scaled = |value: &Option<f64>| {
            value.map_or(MISSING, |value| value.asinh().clamp(-800.0, 800.0) as f32)
        };
        let all = set
            .examples
            .iter()
            .map(|example| &example.features)
            .chain(new);
        Points {
            set,
            folds,
            values: all
                .map(|features| features.iter().map(scaled).collect())
                .collect(),
        }
    }

    pub fn has_features(&self, point: usize) -> bool {
        !self.values[point].is_empty()
    }

    pub fn in_fold(&self, fold: usize) -> Vec<usize> {
        (0..self.folds.len())
            .filter(|point| self.folds[*point] == fold)
            .collect()
    }

    /// The examples that have features, of the folds that are admitted.
    pub fn training(&self, admits: impl Fn(usize) -> bool) -> Vec<usize> {
        let examples = 0..self.set.examples.len();
        examples
            .filter(|at| self.has_features(*at) && admits(self.folds[*at]))
            .collect()
    }

    pub fn no_weights(&self) -> Weights {
        vec![0.0; self.set.examples.len()]
    }

    /// `None` when it would be empty.
    pub fn matrix(&self, points: &[usize], features: &[usize]) -> Option<DenseMatrix<f32>> {
        let value = |point: usize, feature: usize| {
            self.values[point].get(feature).copied().unwrap_or(MISSING)
        };
        let columns = features
            .iter()
            .flat_map(|feature| points.iter().map(move |point| value(*point, *feature)));
        let values = Some(Vec::from_iter(columns)).filter(|values| !values.is_empty())?;
        DenseMatrix::new(points.len(), features.len(), values, true).ok()
    }
}

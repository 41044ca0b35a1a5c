//! How alike two configurations' results are expected to be: an exponential of a weighted sum of
//! distances. Times are rugged, and smoother kernels trust their neighbours too much.

use nalgebra::DMatrix;

use crate::search::features::{Aspect, Feature};
use crate::space::{Config, Space};

/// The prior weights suit a space of this many parameters, and are scaled for others.
const USUAL_PARAMETERS: f32 = 7.0;

/// The prior share of the variance that is noise, and how far its logarithm may stray.
const NOISE: Belief = Belief {
    centre: -5.8,
    spread: 1.5,
};

/// A few dozen results say little about the weights, and a loose prior fits them to chance.
const WEIGHT_SPREAD: f32 = 0.35;
const WIDEST_WEIGHT_SPREAD: f32 = 2.0;
const LONGEST_STEP: f32 = 0.7;

/// A normal distribution of a logarithm.
#[derive(Clone, Copy)]
struct Belief {
    centre: f32,
    spread: f32,
}

/// A positive number that is fitted to the results.
struct Fitted {
    prior: Belief,
    value: f32,
}

impl Fitted {
    fn new(prior: Belief) -> Self {
        let value = prior.centre.exp();
        Fitted { prior, value }
    }

    /// A damped Newton step on the logarithm. `slope` is that of the log likelihood in the value,
    /// and `curvature` a guess at how sharply it bends.
    fn step(&mut self, slope: f32, curvature: f32) {
        let precision = self.prior.spread.powi(-2);
        let pull = slope * self.value - (self.value.ln() - self.prior.centre) * precision;
        let step = pull / (precision + curvature);
        if step.is_finite() {
            self.value *= step.clamp(-LONGEST_STEP, LONGEST_STEP).exp();
        }
    }
}

pub struct Kernel {
    features: Vec<Feature>,
    weights: Vec<Fitted>,
    noise: Fitted,
}

/// Configurations, as a list of levels for each feature, so that distances are vectorised.
pub struct Points {
    levels: Vec<Vec<f32>>,
    count: usize,
}

impl Points {
    pub fn len(&self) -> usize {
        self.count
    }
}

/// Labels lie on whole numbers, so any two are 1 apart.
fn distance(a: f32, b: f32) -> f32 {
    let gap = (a - b).abs();
    if gap < 1.0 { gap } else { 1.0 }
}

impl Kernel {
    pub fn new(space: &Space) -> Self {
        let features = Feature::all(space);
        let crowding = space.varying().len() as f32 / USUAL_PARAMETERS;
        let prior = |feature: &Feature| {
            let weight: f32 = match feature.aspect {
                // A long list is mostly a fine grid over a range that is no wider in effect.
                Aspect::Magnitude => 0.3 * (5.0 / feature.levels.len().min(32) as f32).powf(0.4),
                Aspect::Label => 0.2,
                Aspect::Switch => 0.12,
                Aspect::Alignment => 0.14,
                Aspect::PowerOfTwo => 0.05,
            };
            Fitted::new(Belief {
                centre: (weight / crowding).ln(),
                // Of many parameters, a few tend to matter far more than the rest.
                spread: (WEIGHT_SPREAD * crowding.sqrt())
                    .clamp(WEIGHT_SPREAD, WIDEST_WEIGHT_SPREAD),
            })
        };
        Kernel {
            weights: features.iter().map(prior).collect(),
            features,
            noise: Fitted::new(NOISE),
        }
    }

    pub fn noise(&self) -> f32 {
        self.noise.value
    }

    pub fn points(&self, configs: &[Config]) -> Points {
        let levels = |feature: &Feature| configs.iter().map(|config| feature.of(config)).collect();
        Points {
            levels: self.features.iter().map(levels).collect(),
            count: configs.len(),
        }
    }

    /// A row for each of the points, and a column for each of the configurations.
    pub fn between(&self, points: &Points, configs: &[Config]) -> DMatrix<f32> {
        let mut values = vec![0.0; points.count * configs.len()];
        for (column, config) in values.chunks_mut(points.count.max(1)).zip(configs) {
            let features = self.features.iter().zip(&self.weights);
            for ((feature, weight), levels) in features.zip(&points.levels) {
                let (level, weight) = (feature.of(config), weight.value);
                for (sum, other) in column.iter_mut().zip(levels) {
                    *sum -= weight * distance(level, *other);
                }
            }
            column.iter_mut().for_each(|sum| *sum = sum.exp());
        }
        DMatrix::from_vec(points.count, configs.len(), values)
    }

    /// Moves the weights and the noise toward their most probable values. `slopes` holds the
    /// log likelihood's slope in each covariance of the configurations.
    pub fn learn(&mut self, configs: &[Config], slopes: &DMatrix<f32>) {
        let points = self.points(configs);
        let curvature = 3.0 + points.count as f32 / 12.0;
        let pulls = slopes.component_mul(&self.between(&points, configs));
        for (weight, levels) in self.weights.iter_mut().zip(&points.levels) {
            // The matrix is symmetric, so one triangle is summed.
            let mut sums = vec![0.0; points.count];
            for (at, column) in pulls.as_slice().chunks(points.count).enumerate() {
                let level = levels[at];
                for ((sum, pull), other) in sums[..at].iter_mut().zip(column).zip(levels) {
                    *sum += pull * distance(level, *other);
                }
            }
            weight.step(-2.0 * sums.iter().sum::<f32>(), curvature);
        }
        self.noise.step(slopes.trace(), curvature);
    }
}

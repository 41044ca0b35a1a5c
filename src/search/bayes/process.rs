//! A Gaussian process on the ranks of the costs. Ranks need no unit, give a failure a place (the
//! last), and keep a few very slow configurations from drowning the differences among the rest.

use nalgebra::{DMatrix, DVector};

use super::kernel::Kernel;
use crate::space::Config;

/// A search measures mostly good configurations, so an unknown one is expected to be worse than
/// their mean, by this many standard deviations.
const PESSIMISM: f32 = 0.5;

#[derive(Default)]
pub struct Process {
    configs: Vec<Config>,
    /// Infinite for a failure.
    costs: Vec<f64>,
    /// The inverse of the covariance's Cholesky factor, transposed. A result adds one column.
    whitener: DMatrix<f32>,
}

/// What the process expects of some configurations, in its own scores: lower is better.
pub struct Forecast {
    pub means: DVector<f32>,
    /// Their covariances with the results, whitened: a row each.
    pub explained: DMatrix<f32>,
    /// The variance of a configuration that is like no result.
    pub amplitude: f32,
    pub best: f32,
}

impl Process {
    pub fn len(&self) -> usize {
        self.configs.len()
    }

    pub fn add(&mut self, config: &Config, cost: Option<f64>) {
        self.configs.push(config.clone());
        self.costs.push(cost.unwrap_or(f64::INFINITY));
    }

    /// Extends the factor to the results that were added, in quadratic time for each.
    fn catch_up(&mut self, kernel: &Kernel) {
        let (known, count) = (self.whitener.ncols(), self.len());
        let covariances = kernel.between(&kernel.points(&self.configs), &self.configs[known..]);
        self.whitener.resize_mut(count, count, 0.0);
        for (at, covariance) in (known..).zip(covariances.column_iter()) {
            let mut column = DVector::zeros(count);
            let mut variance = 1.0 + kernel.noise();
            for earlier in 0..at {
                let basis = self.whitener.view_range(..earlier + 1, earlier);
                let share = basis.dot(&covariance.rows_range(..earlier + 1));
                column
                    .rows_range_mut(..earlier + 1)
                    .axpy(-share, &basis, 1.0);
                variance -= share * share;
            }
            column[at] = 1.0;
            // Only rounding can take the variance below the noise.
            (self.whitener).set_column(at, &(column / variance.max(kernel.noise()).sqrt()));
        }
    }

    /// Ranks, standardised. Equal costs share one.
    fn scores(&self) -> DVector<f32> {
        let mut sorted = self.costs.clone();
        sorted.sort_by(f64::total_cmp);
        let rank = |cost: &f64| {
            let (below, up_to) = (
                sorted.partition_point(|other| other < cost),
                sorted.partition_point(|other| other <= cost),
            );
            (below + up_to) as f32
        };
        let ranks = DVector::from_iterator(self.len(), self.costs.iter().map(rank));
        (ranks.add_scalar(-ranks.mean()) / ranks.variance().sqrt().max(1.0)).add_scalar(-PESSIMISM)
    }

    /// One step toward the kernel that explains the results best.
    pub fn teach(&mut self, kernel: &mut Kernel) {
        self.catch_up(kernel);
        let whitened = self.whitener.tr_mul(&self.scores());
        let amplitude = whitened.norm_squared() / self.len() as f32;
        let weights = &self.whitener * whitened;
        let mut slopes = &self.whitener * self.whitener.transpose();
        slopes.ger(0.5 / amplitude, &weights, &weights, -0.5);
        kernel.learn(&self.configs, &slopes);
        self.whitener = DMatrix::zeros(0, 0);
    }

    pub fn forecast(&mut self, kernel: &Kernel, configs: &[Config]) -> Forecast {
        self.catch_up(kernel);
        let scores = self.scores();
        let whitened = self.whitener.tr_mul(&scores);
        let explained = kernel.between(&kernel.points(configs), &self.configs) * &self.whitener;
        Forecast {
            means: &explained * &whitened,
            explained,
            amplitude: whitened.norm_squared() / self.len() as f32,
            best: scores.min(),
        }
    }
}

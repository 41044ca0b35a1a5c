//! Candidates, handed out by expected improvement. Each one that is being measured makes those
//! like it less uncertain, so a batch spreads out.

use nalgebra::DVector;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::kernel::{Kernel, Points};
use super::process::{Forecast, Process};
use crate::space::Config;

/// An improvement counts from this many standard deviations of the scores up, so that the search
/// does not dwell on a plateau.
const MARGIN: f32 = 0.2;

pub struct Shortlist {
    configs: Vec<Config>,
    points: Points,
    forecast: Forecast,
    /// What each expected improvement is multiplied by; `None` once handed out.
    favour: Vec<Option<f64>>,
    /// The share of each candidate's variance that nothing explains.
    unexplained: DVector<f32>,
    /// More columns for the forecast's `explained`: one for each pending configuration.
    awaited: Vec<DVector<f32>>,
}

impl Shortlist {
    pub fn new(
        (process, kernel): (&mut Process, &Kernel),
        pending: Vec<Config>,
        candidates: Vec<Config>,
        favour: impl Fn(&Config) -> f64,
    ) -> Self {
        let awaited = pending.len();
        let mut configs = pending;
        configs.extend(candidates);
        let forecast = process.forecast(kernel, &configs);
        let mut unexplained = DVector::repeat(configs.len(), 1.0);
        for column in forecast.explained.column_iter() {
            unexplained.cmpy(-1.0, &column, &column, 1.0);
        }
        let mut shortlist = Shortlist {
            points: kernel.points(&configs),
            favour: configs.iter().map(|config| Some(favour(config))).collect(),
            configs,
            forecast,
            unexplained,
            awaited: Vec::new(),
        };
        (0..awaited).for_each(|at| shortlist.await_result(kernel, at));
        shortlist
    }

    pub fn take_best(&mut self, kernel: &Kernel) -> Option<Config> {
        let worths = (0..self.points.len())
            .filter_map(|at| Some((self.favour[at]? * self.expected_improvement(at), at)));
        let (_, best) = worths.max_by(|a, b| a.0.total_cmp(&b.0))?;
        self.await_result(kernel, best);
        Some(self.configs[best].clone())
    }

    fn expected_improvement(&self, at: usize) -> f64 {
        let Forecast {
            best, amplitude, ..
        } = self.forecast;
        let deviation = f64::from(self.unexplained[at].max(1e-6) * amplitude).sqrt();
        let lead = f64::from(best - MARGIN - self.forecast.means[at]) / deviation;
        let normal = Normal::standard();
        deviation * (lead * normal.cdf(lead) + normal.pdf(lead))
    }

    /// Goes on as if the result had come in as expected.
    fn await_result(&mut self, kernel: &Kernel, at: usize) {
        self.favour[at] = None;
        let explained = &self.forecast.explained;
        let prior = kernel.between(&self.points, &self.configs[at..=at]);
        let mut covariances = prior.column(0) - explained * explained.row(at).transpose();
        for earlier in &self.awaited {
            covariances.axpy(-earlier[at], earlier, 1.0);
        }
        covariances /= (self.unexplained[at].max(0.0) + kernel.noise()).sqrt();
        self.unexplained.cmpy(-1.0, &covariances, &covariances, 1.0);
        self.awaited.push(covariances);
        self.forecast.best = self.forecast.best.min(self.forecast.means[at]);
    }
}

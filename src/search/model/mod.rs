//! CLTune's model search: sample at random, train a model of the logarithm of the cost, predict
//! the rest of the space, and measure the most promising.

mod linear;
mod network;

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};

use super::features::{Aspect, Feature};
use super::random::Random;
use super::{Ask, Ledger, Strategy};
use crate::space::Config;

/// How many predictions are measured.
const TOP: usize = 10;

/// The share of the samples that tests the model instead of training it.
const HELD_OUT: f64 = 0.2;

/// Without a count budget, the first round has this many samples, and each doubles the total.
const FIRST_SAMPLES: usize = 100;

/// Bounds on the work: the model learns from the newest samples, and of a larger space it
/// predicts a random part.
const MOST_SAMPLES: usize = 2_000;
const MOST_PREDICTED_VALUES: usize = 4_000_000;
const PREDICTED_AT_ONCE: usize = 1_000;
const MOST_LABELS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// A regression on the parameters and their products
    #[default]
    Linear,
    /// A neural network with 20 hidden units
    Network,
}

/// Takes a row of features for each configuration.
type Predictor = Box<dyn Fn(&DMatrix<f64>) -> DVector<f64>>;

pub struct Model<'a> {
    random: Random<'a>,
    kind: Kind,
    features: Vec<Feature>,
    /// The size of the ledger at which this round's sampling ends.
    samples: usize,
    /// Best last.
    predicted: Vec<Config>,
    note: Option<String>,
}

impl<'a> Model<'a> {
    pub fn new(random: Random<'a>, kind: Kind, budget: Option<usize>) -> Self {
        Model {
            features: Feature::all(random.space),
            random,
            kind,
            samples: budget.map_or(FIRST_SAMPLES, |budget| budget - TOP.min(budget / 2)),
            predicted: Vec::new(),
            note: None,
        }
    }

    fn rows<'c>(&self, configs: impl ExactSizeIterator<Item = &'c Config>) -> DMatrix<f64> {
        let (count, width) = (configs.len(), self.features.iter().map(columns).sum());
        let values = configs.flat_map(|config| {
            self.features.iter().flat_map(|feature| {
                let level = feature.of(config);
                (0..columns(feature)).map(move |column| match feature.aspect {
                    Aspect::Label => f64::from(level == column as f32),
                    _ => 2.0 * f64::from(level) - 1.0,
                })
            })
        });
        DMatrix::from_row_iterator(count, width, values)
    }

    /// `None` when nothing has worked yet.
    fn train(&mut self, ledger: &Ledger) -> Option<Predictor> {
        let mut samples: Vec<_> = ledger.results().rev().take(MOST_SAMPLES).collect();
        samples.reverse();
        let costs = samples.iter().filter_map(|(_, cost)| *cost);
        let worst = costs.reduce(f64::max)?;
        let held_out = (samples.len() as f64 * HELD_OUT) as usize;
        let (training, held_out) = samples.split_at(samples.len() - held_out);

        let logs = training.iter().map(|(_, cost)| cost.unwrap_or(worst).ln());
        let logs = DVector::from_iterator(training.len(), logs);
        let (mean, spread) = (logs.mean(), logs.variance().sqrt().max(1e-9));
        let rows = self.rows(training.iter().map(|(config, _)| *config));
        let targets = logs.add_scalar(-mean) / spread;
        let standardised = match self.kind {
            Kind::Linear => linear::train(&rows, &targets)?,
            Kind::Network => network::train(&rows, &targets, &mut self.random.rng),
        };
        let predict: Predictor =
            Box::new(move |rows| (standardised(rows) * spread).add_scalar(mean));

        let predicted = predict(&self.rows(held_out.iter().map(|(config, _)| *config)));
        let errors: Vec<f64> = (held_out.iter().zip(&predicted))
            .filter_map(|((_, cost), log)| Some((log.exp() / (*cost)? - 1.0).abs()))
            .collect();
        self.note = Some(verdict(training.len(), &errors));
        Some(predict)
    }

    fn most_promising(&mut self, ledger: &Ledger, predict: &Predictor) -> Vec<Config> {
        let space = self.random.space;
        let most = MOST_PREDICTED_VALUES / space.parameters().len().max(self.features.len());
        let mut rng: Rng = self.random.rng.fork();
        let candidates: Box<dyn Iterator<Item = Config>> = match space.count() {
            Some(count) if count <= most as u64 => space.iter(),
            _ => Box::new((0..most).map_while(|_| space.sample(&mut rng))),
        };
        let mut candidates = candidates.filter(|config| !ledger.contains(config));
        let mut best: Vec<(f64, Config)> = Vec::new();
        loop {
            let chunk: Vec<Config> = candidates.by_ref().take(PREDICTED_AT_ONCE).collect();
            if chunk.is_empty() {
                return best.into_iter().rev().map(|(_, config)| config).collect();
            }
            best.extend(predict(&self.rows(chunk.iter())).iter().copied().zip(chunk));
            best.sort_by(|a, b| a.0.total_cmp(&b.0));
            best.dedup();
            best.truncate(TOP);
        }
    }
}

/// A label has a column for each text.
fn columns(feature: &Feature) -> usize {
    match feature.aspect {
        Aspect::Label => feature.levels.len().min(MOST_LABELS),
        _ => 1,
    }
}

fn verdict(trained: usize, errors: &[f64]) -> String {
    let start = format!("the model was trained on {trained} configurations");
    match errors.len() {
        0 => format!("{start}, too few to hold any out"),
        count => {
            let percent = 100.0 * errors.iter().sum::<f64>() / count as f64;
            format!("{start}; on {count} held out, its mean error is {percent:.1}%")
        }
    }
}

impl Strategy for Model<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        if ledger.len() >= self.samples {
            if ledger.pending().next().is_some() {
                return Ask::Wait;
            }
            if let Some(predict) = self.train(ledger) {
                self.predicted = self.most_promising(ledger, &predict);
            }
            self.samples = 2 * (ledger.len() + TOP);
        }
        let mut predicted = std::iter::from_fn(|| self.predicted.pop());
        let promising = predicted.find(|config| !ledger.contains(config));
        promising.map_or_else(|| self.random.ask(ledger), Ask::Try)
    }

    fn take_note(&mut self) -> Option<String> {
        self.note.take()
    }
}

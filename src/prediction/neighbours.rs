//! Nearest neighbours: workloads are alike when their features are.

use std::sync::OnceLock;

use smartcore::algorithm::neighbour::linear_search::LinearKNNSearch;
use smartcore::metrics::distance::Distance;

use super::points::{MISSING, Points, Weights};

/// This many count, the nearer ones more. Spare ones stand in for those that are held out.
const COUNTED: usize = 10;
const KEPT: usize = 100;

/// For each point, the nearest examples of other folds.
pub struct Neighbours(Vec<OnceLock<Vec<usize>>>);

/// The mean difference in the features that two points both have.
#[derive(Clone)]
struct Gap<'a>(&'a Points<'a>);

impl Distance<usize> for Gap<'_> {
    fn distance(&self, a: &usize, b: &usize) -> f64 {
        let pairs = self.0.values[*a].iter().zip(&self.0.values[*b]);
        let gaps = pairs
            .filter(|(a, b)| a.min(**b) > MISSING)
            .map(|(a, b)| f64::from((a - b).abs()));
        let (sum, count) = gaps.fold((0.0, 0.0), |(sum, count), gap| (sum + gap, count + 1.0));
        if count > 0.0 {
            sum / count
        } else {
            f64::INFINITY
        }
    }
}

impl Neighbours {
    pub fn new(points: &Points) -> Self {
        Neighbours(vec![OnceLock::new(); points.folds.len()])
    }

    pub fn alike(&self, points: &Points, query: usize, held_out: usize) -> Weights {
        let nearest = self.0[query].get_or_init(|| nearest(points, query).unwrap_or_default());
        let admitted = nearest
            .iter()
            .filter(|example| points.folds[**example] != held_out);
        let mut weights = points.no_weights();
        for (example, rank) in admitted.take(COUNTED).zip(1_u8..) {
            weights[*example] = 1.0 / f32::from(rank);
        }
        weights
    }
}

fn nearest(points: &Points, query: usize) -> Option<Vec<usize>> {
    let others = points.training(|fold| fold != points.folds[query]);
    let count = KEPT.min(others.len());
    let search = LinearKNNSearch::new(others, Gap(points)).ok()?;
    let mut found = search.find(&query, count).ok()?;
    found.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    Some(found.into_iter().map(|(.., example)| *example).collect())
}

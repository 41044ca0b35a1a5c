//! Cross-validation: the speedup that suggestions obtain on programs that were held out.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::learner::{Learner, Model, Settings, obtained};
use super::points::Points;
use super::set::{Grouping, Set};

const TRIES: usize = 5;
/// A first suggestion within this ratio of the best solution is right.
const NEAR_ENOUGH: f64 = 1.01;

/// Geometric means of the speedup obtained.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scores {
    pub top1: f64,
    pub best_of_3: f64,
    pub best_of_5: f64,
    /// The share of workloads whose first suggestion is right.
    pub accuracy: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub scores: Scores,
    pub fixed_list: Scores,
    /// Always the best solution.
    pub limit: Scores,
    pub workloads: usize,
    pub folds: usize,
    /// How many folds chose each model.
    pub chosen: BTreeMap<Model, usize>,
    #[serde(skip)]
    pub trace: Vec<Tries>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tries {
    workload: String,
    /// The solutions' numbers.
    tries: Vec<u32>,
    #[serde(skip)]
    gains: Vec<f64>,
    #[serde(skip)]
    best: f64,
}

/// Each set is of one compiler and machine, and is learnt from by itself. Where some of its
/// workloads have features, only those are scored.
pub fn evaluate(sets: &[Set], grouping: Grouping, settings: Settings) -> Evaluation {
    let all_folds = |model| {
        Vec::from_iter(
            sets.iter()
                .flat_map(|set| folds(set, grouping, Settings { model, ..settings })),
        )
    };
    let (models, tries): (Vec<Model>, Vec<Vec<Tries>>) =
        all_folds(settings.model).into_iter().unzip();
    let mut trace = tries.concat();
    trace.sort_by(|a, b| a.workload.cmp(&b.workload));
    let mut listed = Vec::from_iter(
        all_folds(Model::List)
            .into_iter()
            .flat_map(|(_, tries)| tries),
    );
    listed.sort_by(|a, b| a.workload.cmp(&b.workload));
    let ideal = Vec::from_iter(trace.iter().map(|tries| Tries {
        gains: vec![tries.best],
        ..tries.clone()
    }));
    let mut chosen = BTreeMap::new();
    models
        .iter()
        .for_each(|model| *chosen.entry(*model).or_default() += 1);
    Evaluation {
        scores: Scores::of(&trace),
        fixed_list: Scores::of(&listed),
        limit: Scores::of(&ideal),
        workloads: trace.len(),
        folds: models.len(),
        chosen,
        trace,
    }
}

fn folds(set: &Set, grouping: Grouping, settings: Settings) -> Vec<(Model, Vec<Tries>)> {
    let learner = Learner::new(Points::new(set, grouping, &[]), settings);
    let any_features = set.has_features();
    let is_scored = |at: &usize| set.examples[*at].has_features() || !any_features;
    let scored = (0..set.examples.len()).filter(is_scored);
    let folds = BTreeSet::from_iter(scored.map(|at| learner.points.folds[at]));
    let of_fold = |fold| {
        let prediction = learner.predict(fold);
        let held_out = learner
            .points
            .in_fold(fold)
            .into_iter()
            .zip(prediction.beliefs);
        let tries = held_out
            .filter(|(at, _)| is_scored(at))
            .map(|(at, belief)| {
                let example = &set.examples[at];
                let suggestions = belief.suggestions(|solution| Some(example.gain(solution)));
                let tried = Vec::from_iter(suggestions.take(TRIES).map(|tried| tried.solution));
                Tries {
                    workload: example.name.clone(),
                    tries: tried.iter().map(|at| set.solutions[*at].number).collect(),
                    gains: tried.iter().map(|at| example.gain(*at)).collect(),
                    best: example.best().1,
                }
            });
        (prediction.choice.model, tries.collect())
    };
    folds.into_par_iter().map(of_fold).collect()
}

impl Scores {
    fn of(all: &[Tries]) -> Self {
        let mean =
            |value: &dyn Fn(&Tries) -> f64| all.iter().map(value).sum::<f64>() / all.len() as f64;
        let after = |count| mean(&|tries| obtained(&tries.gains, count)).exp();
        Scores {
            top1: after(1),
            best_of_3: after(3),
            best_of_5: after(5),
            accuracy: mean(&|tries| {
                f64::from(tries.best - obtained(&tries.gains, 1) <= NEAR_ENOUGH.ln())
            }),
        }
    }
}

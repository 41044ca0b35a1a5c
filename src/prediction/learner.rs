//! Chooses a model for one held-out fold, by cross-validation among the other folds alone.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
use statrs::statistics::Statistics;

use super::belief::Belief;
use super::classifiers::{alike_by_class, alike_by_flags, wanted_flags};
use super::estimates::Estimates;
use super::forest::Forest;
use super::known::{Known, damp};
use super::neighbours::Neighbours;
use super::points::{NEW, Points, Weights};
use super::set::{Features, Grouping, Set};
use crate::value::Name;

/// A model is judged by the speedups after each of this many tries.
const TRIES: usize = 3;
/// How near reactions must be to count as alike: the values to choose among.
const WIDTHS: [f32; 3] = [0.03, 0.01, 0.1];
/// A model must beat the fixed list by this many standard errors, over at least so many folds.
const MARGIN: f64 = 1.5;
const LEAST_FOLDS: usize = 4;
/// At most this many workloads judge a model.
const MOST_JUDGES: usize = 400;
/// To be judged, the classifiers are fitted again this many times.
const REFITS: usize = 3;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// Whichever cross-validates best, or the list if none clearly beats it
    #[default]
    Auto,
    /// One order for every program, chosen greedily
    List,
    /// No features: only the reactions to earlier tries
    Reactions,
    /// The nearest neighbours by features
    Neighbours,
    /// One decision tree
    Tree,
    /// A forest of regression trees
    Forest,
    /// A YES/NO classifier for each single flag
    Flags,
}

impl Model {
    pub fn needs_features(self) -> bool {
        !matches!(self, Model::Auto | Model::List | Model::Reactions)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub model: Model,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    pub model: Model,
    width: Option<f32>,
}

impl Choice {
    const LIST: Choice = Choice {
        model: Model::List,
        width: None,
    };
}

pub struct Prediction {
    pub choice: Choice,
    /// For each workload.
    pub beliefs: Vec<Belief>,
    pub has_features: bool,
    /// Where the classifiers of single flags are the model: those that each workload should have.
    pub yes: Vec<Vec<&'static str>>,
}

impl Prediction {
    /// What a search should start from: each workload's first suggestions, the first of all first.
    pub fn openers(&self, set: &Set) -> Vec<Name> {
        let first = |belief: &Belief| belief.clone().suggestions(|_| None).take(TRIES).enumerate();
        let mut ranked = Vec::from_iter(self.beliefs.iter().flat_map(first));
        ranked.sort_by_key(|(rank, _)| *rank);
        let flags = ranked
            .iter()
            .map(|(_, next)| set.solutions[next.solution].flags);
        IndexSet::<Name>::from_iter(flags)
            .into_iter()
            .take(2 * TRIES)
            .collect()
    }
}

/// A new program belongs to no known application, so models are judged on whole applications.
pub fn predict(set: &Set, new: &[Features], settings: Settings) -> Prediction {
    let set = set.as_seen_by(new);
    let learner = Learner::new(Points::new(&set, Grouping::Application, new), settings);
    let mut prediction = learner.predict(NEW);
    if prediction.choice.model == Model::Flags {
        prediction.yes = wanted_flags(&learner.points);
    }
    prediction
}

/// Whether a new program's features can change what is predicted.
pub fn uses_features(set: &Set, model: Model) -> bool {
    let has_a_choice =
        model == Model::Auto && set.groups(Grouping::Application).len() >= LEAST_FOLDS;
    set.has_features() && (has_a_choice || model.needs_features())
}

pub(super) struct Learner<'a> {
    pub points: Points<'a>,
    model: Model,
    forest: Forest,
    neighbours: Neighbours,
    estimates: Estimates<'a>,
}

impl<'a> Learner<'a> {
    pub fn new(points: Points<'a>, Settings { model, seed }: Settings) -> Self {
        let has_a_choice = points
            .folds
            .iter()
            .any(|fold| (LEAST_FOLDS - 1..NEW).contains(fold));
        let is_wanted = model == Model::Forest || model == Model::Auto && has_a_choice;
        Learner {
            forest: if is_wanted {
                Forest::grow(&points, seed)
            } else {
                Forest::default()
            },
            neighbours: Neighbours::new(&points),
            estimates: Estimates::new(points.set),
            points,
            model,
        }
    }

    /// For the points of this fold, whose reactions play no part.
    pub fn predict(&self, held_out: usize) -> Prediction {
        let (points, queries) = (&self.points, self.points.in_fold(held_out));
        let others = (0..points.set.examples.len()).filter(|at| points.folds[*at] != held_out);
        let known = Arc::new(Known::new(points.set, &self.estimates, others.collect()));
        let has_features = queries.iter().any(|query| points.has_features(*query));
        let choice = self.choose(&known, held_out, has_features);
        let alike = self.alike(choice.model, &queries, held_out);
        let beliefs = alike
            .iter()
            .map(|weights| Belief::new(&known, weights, choice.width, |_| true));
        Prediction {
            choice,
            beliefs: beliefs.collect(),
            has_features,
            yes: Vec::new(),
        }
    }

    fn choose(&self, known: &Arc<Known>, held_out: usize, has_features: bool) -> Choice {
        use Model::{Forest, Neighbours, Reactions, Tree};
        let models = match self.model {
            Model::List => return Choice::LIST,
            Model::Auto if has_features => vec![Reactions, Neighbours, Tree, Forest],
            named if has_features => vec![named],
            _ => vec![Reactions],
        };
        let judges = Vec::from_iter(
            known
                .examples
                .iter()
                .copied()
                .step_by(known.examples.len().div_ceil(MOST_JUDGES).max(1)),
        );
        let mut contenders = Vec::new();
        for model in models {
            let alike = self.alike(model, &judges, held_out);
            for width in WIDTHS.map(Some) {
                contenders.push((
                    Choice { model, width },
                    self.scores(known, &judges, &alike, width),
                ));
            }
        }
        let by_total = contenders
            .iter()
            .rev()
            .max_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()));
        let list = || {
            self.scores(
                known,
                &judges,
                &self.alike(Model::List, &judges, held_out),
                None,
            )
        };
        let stands = |(_, scores): &&(Choice, Vec<f64>)| {
            self.model != Model::Auto || self.beats(&judges, scores, &list())
        };
        by_total
            .filter(stands)
            .map_or(Choice::LIST, |(choice, _)| *choice)
    }

    /// For each judge, as if its fold were new: the first gain, plus the best after each further try.
    fn scores(
        &self,
        known: &Arc<Known>,
        judges: &[usize],
        alike: &[Weights],
        width: Option<f32>,
    ) -> Vec<f64> {
        let folds = &self.points.folds;
        let score = |(judge, weights): (&usize, &Weights)| {
            let gain = |solution| known.gain(*judge, solution);
            let belief = Belief::new(known, weights, width, |other| folds[other] != folds[*judge]);
            let tries = belief
                .suggestions(|solution| Some(gain(solution)))
                .take(TRIES);
            let gains = Vec::from_iter(tries.map(|tried| gain(tried.solution)));
            (1..=TRIES).map(|count| obtained(&gains, count)).sum()
        };
        judges.iter().zip(alike).map(score).collect()
    }

    /// The workloads of a fold are no independent evidence, so their leads are added up first.
    fn beats(&self, judges: &[usize], ours: &[f64], theirs: &[f64]) -> bool {
        let mut leads: BTreeMap<usize, f64> = BTreeMap::new();
        for ((judge, ours), theirs) in judges.iter().zip(ours).zip(theirs) {
            *leads.entry(self.points.folds[*judge]).or_default() += ours - theirs;
        }
        let damped = Vec::from_iter(leads.values().map(|lead| damp(*lead)));
        let error = (&damped).std_dev() / (leads.len() as f64).sqrt();
        leads.len() >= LEAST_FOLDS && leads.values().mean() > 0.0 && damped.mean() > MARGIN * error
    }

    /// Learns nothing from the fold `held_out`, nor from a query's own.
    fn alike(&self, model: Model, queries: &[usize], held_out: usize) -> Vec<Weights> {
        let points = &self.points;
        let mut all = match model {
            Model::Auto | Model::List | Model::Reactions => vec![Weights::new(); queries.len()],
            Model::Neighbours => queries
                .iter()
                .map(|query| self.neighbours.alike(points, *query, held_out))
                .collect(),
            Model::Forest => self.forest.alike(points, queries, held_out),
            Model::Tree => self.refitted(alike_by_class, queries, held_out),
            Model::Flags => self.refitted(alike_by_flags, queries, held_out),
        };
        for (weights, _) in all
            .iter_mut()
            .zip(queries)
            .filter(|(_, query)| !points.has_features(**query))
        {
            weights.clear();
        }
        all
    }

    /// Fits a classifier for the held-out fold, and one for each of a few parts of the others.
    fn refitted(
        &self,
        alike: fn(&Points, &[usize], &[usize]) -> Vec<Weights>,
        queries: &[usize],
        held_out: usize,
    ) -> Vec<Weights> {
        let part_of = |fold: usize| (fold != held_out).then_some(fold % REFITS);
        let mut parts: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        for query in queries {
            parts
                .entry(part_of(self.points.folds[*query]))
                .or_default()
                .push(*query);
        }
        let mut found = BTreeMap::new();
        for (part, queries) in parts {
            let rows = self
                .points
                .training(|fold| fold != held_out && part_of(fold) != part);
            found.extend(
                queries
                    .iter()
                    .copied()
                    .zip(alike(&self.points, &rows, &queries)),
            );
        }
        queries
            .iter()
            .filter_map(|query| found.remove(query))
            .collect()
    }
}

/// The gain after this many tries. A single suggestion is taken untried, so it can lose.
pub(super) fn obtained(gains: &[f64], tries: usize) -> f64 {
    match tries {
        1 => gains.first().copied().unwrap_or(0.0),
        _ => gains.iter().take(tries).copied().fold(0.0, f64::max),
    }
}

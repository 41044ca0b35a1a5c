//! Trees small enough to read: one that tells a workload's class, and one for each single flag
//! that tells whether the class holds it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use smartcore::tree::decision_tree_classifier::{
    DecisionTreeClassifier, DecisionTreeClassifierParameters,
};

use super::points::{MISSING, Points, Weights};
use super::set::{Grouping, Set};
use crate::analysis::units::{counted, number};
use crate::flags::split;

/// How many questions a tree may ask in a row.
const CLASS_DEPTH: u16 = 4;
const FLAG_DEPTH: u16 = 2;
const LEAST_IN_LEAF: usize = 2;

/// The library shows a fitted tree only by serialising it.
#[derive(Clone, Deserialize)]
struct Tree {
    nodes: Vec<Node>,
    classes: Vec<u32>,
}

#[derive(Clone, Default, Deserialize)]
struct Node {
    output: usize,
    split_feature: usize,
    split_value: Option<f64>,
    true_child: Option<usize>,
    false_child: Option<usize>,
}

impl Tree {
    fn fit(points: &Points, rows: &[usize], labels: &Vec<u32>, depth: u16) -> Self {
        let fitted = || {
            let parameters = DecisionTreeClassifierParameters {
                seed: Some(0),
                // The library counts the leaves as a level.
                max_depth: Some(depth + 1),
                min_samples_leaf: LEAST_IN_LEAF,
                ..DecisionTreeClassifierParameters::default()
            };
            let features = points.matrix(rows, &Vec::from_iter(0..points.set.features.len()))?;
            let tree = DecisionTreeClassifier::fit(&features, labels, parameters).ok()?;
            serde_json::from_value(serde_json::to_value(tree).ok()?).ok()
        };
        // The library fits nothing when all labels are the same.
        let mut tree = fitted().unwrap_or_else(|| Tree {
            nodes: vec![Node::default()],
            classes: vec![labels.first().copied().unwrap_or(0)],
        });
        tree.drop_idle_questions();
        tree
    }

    /// Those whose two answers are the same. Children come after their parents.
    fn drop_idle_questions(&mut self) {
        for at in (0..self.nodes.len()).rev() {
            if let Some((_, yes, no)) = self.question(at)
                && [yes, no]
                    .iter()
                    .all(|child| self.question(*child).is_none())
                && self.label(yes) == self.label(no)
            {
                self.nodes[at] = self.nodes[yes].clone();
            }
        }
    }

    /// The bound, and the nodes for up to it and for above it.
    fn question(&self, node: usize) -> Option<(f64, usize, usize)> {
        let node = &self.nodes[node];
        Some((node.split_value?, node.true_child?, node.false_child?))
    }

    fn label(&self, node: usize) -> u32 {
        self.classes[self.nodes[node].output]
    }

    fn leaf(&self, values: &[f32]) -> usize {
        let mut at = 0;
        while let Some((bound, yes, no)) = self.question(at) {
            let value = values.get(self.nodes[at].split_feature).unwrap_or(&MISSING);
            at = if f64::from(*value) <= bound { yes } else { no };
        }
        at
    }

    /// The lines of nested `if` and `else`.
    fn rules(&self, node: usize, set: &Set, leaf: &dyn Fn(usize) -> String) -> Vec<String> {
        let Some((bound, yes, no)) = self.question(node) else {
            return vec![leaf(node)];
        };
        let feature = set.features[self.nodes[node].split_feature];
        let question = match bound < f64::from(MISSING) / 4.0 {
            true => format!("if {feature} is missing:"),
            false => format!("if {feature} <= {}:", number(bound.sinh())),
        };
        let under = |child| {
            self.rules(child, set, leaf)
                .into_iter()
                .map(|line| format!("  {line}"))
        };
        [question]
            .into_iter()
            .chain(under(yes))
            .chain(["else:".to_owned()])
            .chain(under(no))
            .collect()
    }
}

fn class_tree(points: &Points, rows: &[usize]) -> Tree {
    let classes = rows
        .iter()
        .map(|row| points.set.examples[*row].class as u32);
    Tree::fit(points, rows, &classes.collect(), CLASS_DEPTH)
}

/// One classifier serves the flags that always come together.
struct FlagTree {
    flags: Vec<&'static str>,
    /// 1 for each row whose class holds them.
    labels: Vec<u32>,
    tree: Tree,
}

fn flag_trees(points: &Points, rows: &[usize]) -> Vec<FlagTree> {
    let set = points.set;
    let held =
        |row: &usize| BTreeSet::from_iter(split(set.solutions[set.examples[*row].class].flags));
    let held = Vec::from_iter(rows.iter().map(held));
    let mut together: BTreeMap<Vec<u32>, Vec<&str>> = BTreeMap::new();
    for flag in BTreeSet::from_iter(held.iter().flatten()) {
        let labels = held.iter().map(|flags| u32::from(flags.contains(flag)));
        together.entry(labels.collect()).or_default().push(flag);
    }
    let fit = |(labels, flags)| FlagTree {
        tree: Tree::fit(points, rows, &labels, FLAG_DEPTH),
        flags,
        labels,
    };
    together.into_iter().rev().map(fit).collect()
}

/// Workloads are alike when they share a leaf.
pub fn alike_by_class(points: &Points, rows: &[usize], queries: &[usize]) -> Vec<Weights> {
    let tree = class_tree(points, rows);
    let leaves = Vec::from_iter(rows.iter().map(|row| tree.leaf(&points.values[*row])));
    let weights = |query: &usize| {
        let own = tree.leaf(&points.values[*query]);
        spread(
            points,
            rows,
            leaves.iter().map(|leaf| f32::from(*leaf == own)),
        )
    };
    queries.iter().map(weights).collect()
}

/// A known workload counts the less, the more of its labels differ from those predicted.
pub fn alike_by_flags(points: &Points, rows: &[usize], queries: &[usize]) -> Vec<Weights> {
    let trees = flag_trees(points, rows);
    let weights = |query: &usize| {
        let predicted = Vec::from_iter(
            trees
                .iter()
                .map(|flag| flag.tree.label(flag.tree.leaf(&points.values[*query]))),
        );
        let differing = |at: usize| {
            trees
                .iter()
                .zip(&predicted)
                .filter(|(flag, label)| flag.labels[at] != **label)
                .count()
        };
        spread(
            points,
            rows,
            (0..rows.len()).map(|at| (-(differing(at) as f32)).exp()),
        )
    };
    queries.iter().map(weights).collect()
}

fn spread(points: &Points, rows: &[usize], values: impl Iterator<Item = f32>) -> Weights {
    let mut weights = points.no_weights();
    rows.iter()
        .zip(values)
        .for_each(|(row, value)| weights[*row] = value);
    weights
}

/// A tree fitted to a whole set, for people.
#[derive(Serialize)]
pub struct Explanation {
    /// What it says YES or NO to; none for the tree of classes.
    pub flags: Vec<&'static str>,
    pub rules: Vec<String>,
}

impl Explanation {
    pub fn of_classes(set: &Set) -> Self {
        let points = Points::new(set, Grouping::Program, &[]);
        let rows = points.training(|_| true);
        let classes = Vec::from_iter(rows.iter().map(|row| set.examples[*row].class as u32));
        let name = |class: u32| {
            let solution = set.solutions[class as usize];
            format!("solution {}: {}", solution.number, solution.flags)
        };
        Explanation {
            flags: Vec::new(),
            rules: rules(&class_tree(&points, &rows), &points, &classes, name),
        }
    }

    pub fn of_flags(set: &Set) -> Vec<Self> {
        let points = Points::new(set, Grouping::Program, &[]);
        let name = |label| if label == 1 { "YES" } else { "NO" }.to_owned();
        let explain = |flag: FlagTree| Explanation {
            rules: rules(&flag.tree, &points, &flag.labels, name),
            flags: flag.flags,
        };
        flag_trees(&points, &points.training(|_| true))
            .into_iter()
            .map(explain)
            .collect()
    }
}

/// The flags whose classifiers say YES, for each new workload.
pub fn wanted_flags(points: &Points) -> Vec<Vec<&'static str>> {
    let trees = flag_trees(points, &points.training(|_| true));
    let wanted = |values: &Vec<f32>| {
        let agreeing = trees
            .iter()
            .filter(|flag| flag.tree.label(flag.tree.leaf(values)) == 1);
        agreeing.flat_map(|flag| flag.flags.clone()).collect()
    };
    points.values[points.set.examples.len()..]
        .iter()
        .map(wanted)
        .collect()
}

fn rules(
    tree: &Tree,
    points: &Points,
    labels: &[u32],
    name: impl Fn(u32) -> String,
) -> Vec<String> {
    let rows = points.training(|_| true);
    let leaf = |node| {
        let inside = rows
            .iter()
            .zip(labels)
            .filter(|(row, _)| tree.leaf(&points.values[**row]) == node);
        let right = inside
            .clone()
            .filter(|(_, label)| **label == tree.label(node))
            .count();
        format!(
            "{}  ({right} of {})",
            name(tree.label(node)),
            counted(inside.count(), "workload")
        )
    };
    tree.rules(0, points.set, &leaf)
}

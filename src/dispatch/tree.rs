//! A decision tree over the inputs, whose leaves are configurations.

use super::cover;
use super::guards::Guards;
use super::losses::{Cell, Row, lowest, total_penalty};
use super::spares::Spares;
use super::split::{Size, Split};
use crate::value::Value;

#[derive(Debug)]
pub enum Tree {
    /// The first of these that is valid for the inputs, if any is.
    Leaf(Vec<usize>),
    /// The test, the tree where it holds, and the tree where it does not.
    Split(Test, Box<[Tree; 2]>),
}

/// Inputs are given by position.
#[derive(Clone, Debug)]
pub enum Test {
    /// The product of one or more inputs is below a bound.
    Below(Vec<usize>, f64),
    Multiple(usize, i64),
    /// Each of these inputs has this value.
    Is(Vec<(usize, Value)>),
}

pub fn product(factors: &[usize], inputs: &[Value]) -> f64 {
    factors
        .iter()
        .filter_map(|at| inputs[*at].as_f64())
        .product()
}

impl Test {
    pub fn holds(&self, inputs: &[Value]) -> bool {
        match self {
            Test::Below(factors, bound) => product(factors, inputs) < *bound,
            Test::Multiple(at, step) => inputs[*at].as_i64().is_some_and(|size| size % step == 0),
            Test::Is(values) => values.iter().all(|(at, value)| inputs[*at] == *value),
        }
    }
}

impl Tree {
    pub fn split(test: Test, yes: Tree, no: Tree) -> Self {
        Tree::Split(test, [yes, no].into())
    }

    pub fn choose(&self, inputs: &[Value], guards: &Guards) -> Option<usize> {
        match self {
            Tree::Leaf(choices) => choices
                .iter()
                .copied()
                .find(|choice| guards.allow(*choice, inputs)),
            Tree::Split(test, sides) => {
                sides[usize::from(!test.holds(inputs))].choose(inputs, guards)
            }
        }
    }

    pub fn leaves(&self) -> Vec<&[usize]> {
        let (mut leaves, mut open) = (Vec::new(), vec![self]);
        while let Some(tree) = open.pop() {
            match tree {
                Tree::Leaf(choices) => leaves.push(&choices[..]),
                Tree::Split(_, sides) => open.extend(sides.iter().rev()),
            }
        }
        leaves
    }

    /// The configuration that each leaf tries first.
    pub fn preferred(&self) -> impl Iterator<Item = usize> {
        self.leaves()
            .into_iter()
            .filter_map(|choices| choices.first().copied())
    }

    pub fn renumber(&mut self, number: &mut impl FnMut(usize) -> usize) {
        match self {
            Tree::Leaf(choices) => choices
                .iter_mut()
                .for_each(|choice| *choice = number(*choice)),
            Tree::Split(_, sides) => sides.iter_mut().for_each(|side| side.renumber(number)),
        }
    }
}

pub struct Fit {
    pub tree: Tree,
    /// Whether no fewer configurations can do.
    pub is_fewest: bool,
}

/// Keeps each row within the limit. There must be a row.
///
/// A configuration that failed on some input may fail on any that was not measured, and so may
/// one whose constraints cannot be checked. Those are given only to the very inputs that have no
/// other within the limit.
pub fn fit(rows: &[&Row], guards: &Guards, limit: f64) -> Fit {
    let all = Vec::from_iter(0..rows[0].cells.len());
    let mut is_sound = Vec::from_iter(guards.of_choice.iter().map(Option::is_some));
    for row in rows {
        for (is_sound, cell) in is_sound.iter_mut().zip(&row.cells) {
            *is_sound &= *cell != Cell::Failed;
        }
    }
    let sound = Vec::from_iter(all.iter().copied().filter(|choice| is_sound[*choice]));
    let (usual, exceptions): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| {
        sound
            .iter()
            .any(|choice| row.cells[*choice].is_within(limit))
    });

    let general = cover::fewest(&usual, &sound, limit);
    let special = cover::fewest(&exceptions, &all, limit);
    let spares = Spares::new(guards, &general.choices, &sound, rows, limit);
    let mut tree = match usual.is_empty() {
        true => leaf(&sound, rows, &spares, limit),
        false => {
            let sizes = Size::all(&usual, &general.choices, limit);
            grow(&usual, &sizes, &general.choices, &spares, limit)
        }
    };
    for row in exceptions {
        let test = Test::Is(row.inputs.iter().copied().enumerate().collect());
        let own = best_of(&special.choices, &[row], limit);
        tree = Tree::split(test, Tree::Leaf(Vec::from_iter(own)), tree);
    }
    Fit {
        tree,
        is_fewest: general.is_fewest && special.is_fewest,
    }
}

fn best_of(choices: &[usize], rows: &[&Row], limit: f64) -> Option<usize> {
    lowest(choices.iter().copied(), |choice| {
        total_penalty(rows, *choice, limit)
    })
}

fn leaf(choices: &[usize], rows: &[&Row], spares: &Spares, limit: f64) -> Tree {
    let own = best_of(choices, rows, limit);
    Tree::Leaf(own.map_or(Vec::new(), |own| spares.after(own, rows, limit)))
}

fn grow(rows: &[&Row], sizes: &[Size], cover: &[usize], spares: &Spares, limit: f64) -> Tree {
    let suits_all = |choice: &usize| rows.iter().all(|row| row.cells[*choice].is_within(limit));
    let suiting = Vec::from_iter(cover.iter().copied().filter(suits_all));
    if !suiting.is_empty() {
        return leaf(&suiting, rows, spares, limit);
    }
    let Some(split) = Split::best(rows, sizes, cover, limit) else {
        return leaf(cover, rows, spares, limit);
    };
    let (yes, no): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| split.test.holds(&row.inputs));
    let sides = [yes, no].map(|rows| grow(&rows, sizes, cover, spares, limit));
    Tree::Split(split.placed(&sides), sides.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dispatch::term::Term;

    #[test]
    fn every_input_stays_within_the_limit_with_the_fewest_configurations() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let rows = Vec::from_iter((0..rng.i64(1..12)).map(|at| {
                let mut cells = Vec::from_iter((0..7).map(|_| match rng.u8(..8) {
                    0 => Cell::Unknown,
                    _ => Cell::Loss(rng.f32() * 0.3),
                }));
                cells[rng.usize(..7)] = Cell::Loss(0.0);
                let inputs = [
                    Value::Int(at / 4 - 1),
                    Value::Float((at % 2) as f64),
                    ["a", "b"][at as usize / 2 % 2].into(),
                ];
                Row {
                    dataset: "".into(),
                    inputs: inputs.into(),
                    cells,
                }
            }));
            let guards = Guards {
                terms: [Term::TRUE].into(),
                of_choice: vec![Some(0); 7],
                ..Guards::default()
            };
            let Fit { tree, is_fewest } = fit(&Vec::from_iter(&rows), &guards, 0.05);
            assert!(
                rows.iter().all(
                    |row| row.cells[tree.choose(&row.inputs, &guards).unwrap()].is_within(0.05)
                )
            );
            let covers = |set: &u8| {
                rows.iter()
                    .all(|row| (0..7).any(|c| set >> c & 1 == 1 && row.cells[c].is_within(0.05)))
            };
            let fewest = (0..128).filter(covers).map(u8::count_ones).min();
            let used = tree.preferred().fold(0_u8, |set, choice| set | 1 << choice);
            assert_eq!((Some(used.count_ones()), is_fewest), (fewest, true));
        }
    }
}

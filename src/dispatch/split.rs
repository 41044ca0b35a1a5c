//! The one test that parts some inputs best.

use indexmap::IndexSet;

use super::losses::{Row, lowest};
use super::tree::{Test, Tree, product};
use crate::value::Value;

/// Sizes are tested for being a multiple of each power of two up to this.
const LARGEST_STEP: u32 = 12;

/// Products are tried where there are at most this many numbers.
const MOST_FACTORS: usize = 8;

/// With few inputs and many tests, one fits by chance. So a test is handicapped, by these shares of
/// the penalty without a split: a bound on a size that explains the whole of the results less well
/// than another does, a bound between sizes that are nearly equal, and any test but a bound.
const ROUGH: f64 = 0.5;
const NARROW: f64 = 0.3;
const UNUSUAL: f64 = 0.1;

/// A gap counts as narrow below about this logarithm of a ratio.
const NARROW_GAP: f64 = 0.05;

/// A product of inputs that a test can put a bound on.
pub struct Size {
    factors: Vec<usize>,
    /// From 0 for the size along which the losses change most smoothly, up to 1.
    roughness: f64,
}

impl Size {
    pub fn all(rows: &[&Row], choices: &[usize], limit: f64) -> Vec<Self> {
        let step = |pair: &[&Row]| -> f64 {
            let change = |choice: &usize| {
                pair[0].cells[*choice].penalty(limit) - pair[1].cells[*choice].penalty(limit)
            };
            choices.iter().map(|choice| change(choice).powi(2)).sum()
        };
        let size = |factors: Vec<usize>| Size {
            roughness: sorted(rows, &factors).windows(2).map(step).sum(),
            factors,
        };
        let mut sizes = Vec::from_iter(products(&rows[0].inputs).into_iter().map(size));
        let least = sizes
            .iter()
            .map(|size| size.roughness)
            .fold(f64::MAX, f64::min);
        for size in &mut sizes {
            size.roughness = (size.roughness - least) / size.roughness.max(f64::MIN_POSITIVE);
        }
        sizes
    }
}

fn sorted<'r>(rows: &[&'r Row], factors: &[usize]) -> Vec<&'r Row> {
    let mut sorted = rows.to_vec();
    sorted.sort_by(|a, b| product(factors, &a.inputs).total_cmp(&product(factors, &b.inputs)));
    sorted
}

pub struct Split<'r> {
    pub test: Test,
    penalty: f64,
    /// For a bound: the nearest rows below and above it.
    between: Option<[&'r Row; 2]>,
}

/// The summed penalty of each configuration over some rows.
#[derive(Clone)]
struct Sums<'c> {
    choices: &'c [usize],
    limit: f64,
    totals: Vec<f64>,
}

impl Sums<'_> {
    fn add(&mut self, row: &Row) {
        for (total, choice) in self.totals.iter_mut().zip(self.choices) {
            *total += row.cells[*choice].penalty(self.limit);
        }
    }

    /// With the best configuration for these rows, and the best for the rest of `all`.
    fn parted_from(&self, all: &Sums) -> f64 {
        let rest = all
            .totals
            .iter()
            .zip(&self.totals)
            .map(|(all, own)| all - own);
        self.totals.iter().copied().fold(f64::MAX, f64::min) + rest.fold(f64::MAX, f64::min)
    }
}

impl<'r> Split<'r> {
    /// `None` when the rows all have the same inputs.
    pub fn best(rows: &[&'r Row], sizes: &[Size], choices: &[usize], limit: f64) -> Option<Self> {
        let none = Sums {
            choices,
            limit,
            totals: vec![0.0; choices.len()],
        };
        let mut all = none.clone();
        rows.iter().for_each(|row| all.add(row));

        let (mut splits, unsplit) = (Vec::new(), none.parted_from(&all));
        for Size { factors, roughness } in sizes {
            let mut below = none.clone();
            for pair in sorted(rows, factors).windows(2) {
                below.add(pair[0]);
                let [low, high] = [pair[0], pair[1]].map(|row| product(factors, &row.inputs));
                let narrowness = NARROW_GAP / (NARROW_GAP + high.asinh() - low.asinh());
                splits.extend((low < high && high.is_finite()).then(|| Split {
                    test: Test::Below(factors.clone(), high),
                    penalty: below.parted_from(&all)
                        + unsplit * (ROUGH * roughness + NARROW * narrowness),
                    between: Some([pair[0], pair[1]]),
                }));
            }
        }
        for test in other_tests(rows) {
            let (mut passing, mut count) = (none.clone(), 0);
            for row in rows.iter().filter(|row| test.holds(&row.inputs)) {
                passing.add(row);
                count += 1;
            }
            let penalty = passing.parted_from(&all) + unsplit * UNUSUAL;
            splits.extend((1..rows.len()).contains(&count).then_some(Split {
                test,
                penalty,
                between: None,
            }));
        }
        lowest(splits, |split| split.penalty)
    }

    /// A bound goes to the geometric middle of its gap. But a side whose configurations have not
    /// run across the gap, perhaps as a constraint forbids it, gets none of the gap.
    pub fn placed(self, [below, above]: &[Tree; 2]) -> Test {
        let (Test::Below(factors, _), Some([last, next])) = (&self.test, self.between) else {
            return self.test;
        };
        let [low, high] = [last, next].map(|row| product(factors, &row.inputs));
        let has_run =
            |side: &Tree, row: &Row| side.preferred().all(|c| row.cells[c].loss().is_some());
        let bound = match (has_run(above, last), has_run(below, next)) {
            (false, _) => high,
            (_, false) => low,
            _ if low > 0.0 => low.sqrt() * high.sqrt(),
            _ => low.midpoint(high),
        };
        let is_whole = factors
            .iter()
            .all(|at| matches!(last.inputs[*at], Value::Int(_)));
        let bound = bound.clamp(low.next_up(), high);
        Test::Below(factors.clone(), if is_whole { bound.ceil() } else { bound })
    }
}

/// Each number, each pair of them, and all together: a side, an area and the volume of work.
fn products(inputs: &[Value]) -> IndexSet<Vec<usize>> {
    let is_number = |at: &usize| matches!(inputs[*at], Value::Int(_) | Value::Float(_));
    let numbers = Vec::from_iter((0..inputs.len()).filter(is_number));
    let mut products = IndexSet::from_iter(numbers.iter().map(|at| vec![*at]));
    if (2..=MOST_FACTORS).contains(&numbers.len()) {
        for (nth, first) in numbers.iter().enumerate() {
            products.extend(
                numbers[nth + 1..]
                    .iter()
                    .map(|second| vec![*first, *second]),
            );
        }
        products.insert(numbers);
    }
    products
}

fn other_tests(rows: &[&Row]) -> Vec<Test> {
    let of_input = |(at, first): (usize, &Value)| match first {
        Value::Int(_) => Vec::from_iter(
            (1..=LARGEST_STEP)
                .rev()
                .map(|power| Test::Multiple(at, 1 << power)),
        ),
        Value::Float(_) => Vec::new(),
        Value::Bool(_) | Value::Text(_) => {
            let values = IndexSet::<_>::from_iter(rows.iter().map(|row| row.inputs[at]));
            Vec::from_iter(values.into_iter().map(|value| Test::Is(vec![(at, value)])))
        }
    };
    rows[0]
        .inputs
        .iter()
        .enumerate()
        .flat_map(of_input)
        .collect()
}

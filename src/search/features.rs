//! How models see a configuration. Only the values count, never a parameter's name.

use crate::space::{Parameter, Space};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect {
    /// Which of two values.
    Switch,
    /// Which of several texts, by position: they have no order.
    Label,
    /// A number's size, on a logarithmic scale.
    Magnitude,
    /// How often two divides it. Warps, vectors and cache lines come in powers of two.
    Alignment,
    PowerOfTwo,
}

pub struct Feature {
    pub aspect: Aspect,
    parameter: usize,
    /// One for each of the parameter's values; from 0 to 1, except for labels.
    pub levels: Vec<f32>,
}

impl Feature {
    pub fn all(space: &Space) -> Vec<Feature> {
        let of = |(parameter, values)| {
            (aspects(values).into_iter()).map(move |(aspect, levels)| Feature {
                aspect,
                parameter,
                levels,
            })
        };
        space.parameters().iter().enumerate().flat_map(of).collect()
    }

    pub fn of(&self, config: &[u32]) -> f32 {
        self.levels[config[self.parameter] as usize]
    }
}

/// The values as sizes, if all are whole and not negative. Zero, which is "off", counts as one.
pub fn sizes(parameter: &Parameter) -> Option<Vec<u64>> {
    let sizes = parameter.values.iter().map(|value| {
        let size = u64::try_from(value.as_i64()?).ok()?;
        Some(size.max(1))
    });
    sizes.collect()
}

fn aspects(parameter: &Parameter) -> Vec<(Aspect, Vec<f32>)> {
    let positions = || (0..parameter.values.len()).map(|at| at as f32).collect();
    let numbers: Option<Vec<f64>> = parameter.values.iter().map(|v| v.as_f64()).collect();
    let numbers = match (parameter.values.len(), numbers) {
        (..=1, _) => return Vec::new(),
        (2, _) => return vec![(Aspect::Switch, positions())],
        (_, None) => return vec![(Aspect::Label, positions())],
        (_, Some(numbers)) => numbers,
    };
    let mut aspects = vec![(Aspect::Magnitude, magnitudes(&numbers))];
    if let Some(sizes) = sizes(parameter).filter(|s| !s.iter().all(|size| size.is_power_of_two())) {
        let each = |of: fn(u64) -> f64| sizes.iter().copied().map(of).collect();
        aspects.push((Aspect::Alignment, each(|size| size.trailing_zeros().into())));
        aspects.push((
            Aspect::PowerOfTwo,
            each(|size| size.is_power_of_two().into()),
        ));
    }
    (aspects.into_iter())
        .filter_map(|(aspect, levels)| Some((aspect, spread_out(&levels)?)))
        .collect()
}

/// A logarithm that also takes zero, which stands one doubling below the least size, and signs.
fn magnitudes(numbers: &[f64]) -> Vec<f64> {
    let sizes = numbers.iter().map(|number| number.abs());
    let least = sizes.filter(|size| *size > 0.0).fold(f64::MAX, f64::min);
    let doublings = |number: &f64| (1.0 + number.abs().log2() - least.log2()).max(0.0);
    (numbers.iter().map(|n| doublings(n).copysign(*n))).collect()
}

/// `None` when all are the same.
fn spread_out(levels: &[f64]) -> Option<Vec<f32>> {
    let low = levels.iter().copied().reduce(f64::min)?;
    let high = levels.iter().copied().reduce(f64::max)?;
    let scaled = levels.iter().map(|at| ((at - low) / (high - low)) as f32);
    (high > low).then(|| scaled.collect())
}

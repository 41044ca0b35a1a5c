//! The one preconception: hardware likes sizes that are powers of two, or near multiples of them.
//! It shapes the start, and fades as results come in.

use crate::search::features::sizes;
use crate::space::Space;

pub struct Oddness {
    /// For each parameter that is a size, and each value: the logarithm of its odd factor.
    parameters: Vec<(usize, Vec<f64>)>,
}

impl Oddness {
    pub fn new(space: &Space) -> Self {
        let odd_factor = |size: u64| ((size >> size.trailing_zeros()) as f64).ln();
        let parameters = space.varying().iter().filter_map(|at| {
            let sizes = sizes(&space.parameters()[*at])?;
            Some((*at, sizes.into_iter().map(odd_factor).collect()))
        });
        Oddness {
            parameters: parameters.collect(),
        }
    }

    /// Zero when all sizes are powers of two.
    pub fn of(&self, config: &[u32]) -> f64 {
        let each = self.parameters.iter();
        each.map(|(at, values)| values[config[*at] as usize]).sum()
    }
}

//! The one preconception: hardware likes sizes that are powers of two, or near multiples of them.
//! It shapes the start, and fades as results come in.

use crate::search::features::sizes;
use crate::space::Space;

/// Smaller numbers are mostly counts, such as of tiles or unrolled loops, and being odd matters less.
const SMALLEST_SIZE: u64 = 8;
const SHARE_FOR_COUNTS: f64 = 0.4;

fn oddness(size: u64) -> f64 {
    let odd_factor = (size >> size.trailing_zeros()) as f64;
    odd_factor.ln()
        * if size < SMALLEST_SIZE {
            SHARE_FOR_COUNTS
        } else {
            1.0
        }
}

pub struct Oddness {
    /// Each parameter that is a size, with the oddness of each value.
    parameters: Vec<(usize, Vec<f64>)>,
}

impl Oddness {
    pub fn new(space: &Space) -> Self {
        let parameters = space.varying().iter().filter_map(|at| {
            let sizes = sizes(&space.parameters()[*at])?;
            Some((*at, sizes.into_iter().map(oddness).collect()))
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

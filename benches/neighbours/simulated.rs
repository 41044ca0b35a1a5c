//! Made-up kernels over AlexNet's shapes.

use std::hash::{DefaultHasher, Hash, Hasher};

pub const SHAPES: [[u32; 3]; 15] = [
    [64, 3024, 360],
    [192, 728, 1600],
    [384, 168, 1728],
    [256, 168, 3456],
    [256, 168, 2304],
    [2304, 168, 256],
    [3456, 168, 256],
    [1728, 168, 384],
    [1600, 728, 192],
    [360, 3024, 64],
    [256, 3456, 168],
    [384, 1728, 168],
    [192, 1600, 728],
    [64, 360, 3024],
    [256, 2304, 168],
];

pub struct Model {
    pub name: &'static str,
    pub parameters: &'static [&'static [u32]],
    /// Of a shape and the parameters' values.
    pub time: fn(&[f64], &[f64]) -> f64,
}

const POWERS: &[u32] = &[1, 2, 4, 8, 16, 32, 64];

pub const ALL: [Model; 3] = [
    Model {
        name: "tiles",
        parameters: &[
            &[4, 8, 16, 32],
            &[2, 4, 8, 16],
            &[1, 2, 3, 4, 6, 8],
            &[1, 2, 4, 8],
            &[1, 2, 4, 8, 16],
            &[4, 8, 12, 16, 24],
        ],
        time: tiles,
    },
    Model {
        name: "drifting",
        parameters: &[POWERS; 5],
        time: drifting,
    },
    Model {
        name: "unrelated",
        parameters: &[POWERS; 5],
        time: unrelated,
    },
];

/// From 0 to 1, and the same for the same numbers.
fn chance(parts: &[&[f64]]) -> f64 {
    let mut hasher = DefaultHasher::new();
    parts
        .concat()
        .iter()
        .for_each(|number| number.to_bits().hash(&mut hasher));
    hasher.finish() as f64 / u64::MAX as f64
}

/// Real spaces are rugged: partly alike on all inputs, and partly not.
fn ruggedness(shape: &[f64], values: &[f64]) -> f64 {
    (1.0 + 0.15 * chance(&[values])) * (1.0 + 0.04 * chance(&[shape, values]))
}

/// A tiled product on 132 multiprocessors, which a small result leaves idle unless k is split.
fn tiles(shape: &[f64], values: &[f64]) -> f64 {
    let (&[x, y, z], &[wide, high, rows, columns, split, depth]) = (shape, values) else {
        unreachable!("the model lists its parameters");
    };
    let (threads, tile_x, tile_z) = (wide * high * split, high * rows, wide * columns);
    let waves = ((x / tile_x).ceil() * (z / tile_z).ceil() / 132.0).ceil();
    let warps = (threads / 32.0).ceil();
    let step = depth * (rows * columns + 2.0 * (rows + columns))
        + 8.0 * depth * (tile_x + tile_z) / (wide * high)
        + 30.0;
    let thread = (y / (split * depth)).ceil() * step + 12.0 * rows * columns * split.log2();
    let spills = (threads * (rows * columns + 2.0 * depth) / 24_000.0).max(1.0);
    (2000.0 + thread * (waves * warps / 4.0 + 1.5) * spills) * ruggedness(shape, values)
}

fn bowl(values: &[f64], centres: [f64; 5]) -> f64 {
    let distances = values
        .iter()
        .zip(centres)
        .map(|(value, centre)| value.log2() - centre);
    distances
        .map(|distance| 1.0 + 0.06 * distance * distance)
        .product()
}

/// The best values grow with the sizes.
fn drifting(shape: &[f64], values: &[f64]) -> f64 {
    let [x, y, z] = [0, 1, 2].map(|at| (shape[at] / 64.0).log2());
    bowl(
        values,
        [1.0 + x / 2.0, 1.0 + y / 2.0, 5.0 - z / 2.0, 4.0, 2.0],
    ) * ruggedness(shape, values)
}

/// Neighbours can only mislead. This shows what that costs.
fn unrelated(shape: &[f64], values: &[f64]) -> f64 {
    let centres = [0.0, 1.0, 2.0, 3.0, 4.0].map(|at| 6.0 * chance(&[shape, &[at]]));
    bowl(values, centres) * (1.0 + 0.2 * chance(&[shape, values]))
}

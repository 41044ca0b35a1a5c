//! Tunes the blocks of a matrix transposition.
//!
//!     cargo run --release --example closure

use tunewright::{Closure, Error, Tuner};

const N: usize = 512;

fn transpose(from: &[f32], to: &mut [f32], rows: usize, columns: usize) {
    for top in (0..N).step_by(rows) {
        for left in (0..N).step_by(columns) {
            for row in top..top + rows {
                for column in left..left + columns {
                    to[column * N + row] = from[row * N + column];
                }
            }
        }
    }
}

fn main() -> Result<(), Error> {
    let matrix: Vec<f32> = (0..N * N).map(|at| at as f32).collect();

    // The first values are the baseline: one block for the whole matrix.
    let mut tuner = Tuner::new("transpose");
    let rows = tuner.param("ROWS", [N, 8, 32, 128]);
    let columns = tuner.param("COLUMNS", [N, 2, 8, 32]);
    tuner.constraint((rows, columns), |(rows, columns)| rows >= columns);
    tuner.on_measurement(|measurement| eprintln!("{measurement}"));

    // Making the output is not timed, and each result is compared with the baseline's.
    let outcome = tuner.tune(Closure::with_setup(
        |_| vec![f32::NAN; N * N],
        |config, mut output| {
            transpose(&matrix, &mut output, config.get(rows), config.get(columns));
            output
        },
    ))?;

    let (rows, columns) = (outcome.best.get(rows), outcome.best.get(columns));
    println!("{outcome}\nuse blocks of {rows} by {columns}");
    Ok(())
}

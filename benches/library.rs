//! The library's own cost for each configuration, with a closure that does nothing.
//!
//!     cargo bench --bench library

use std::time::Instant;

use tunewright::{Budget, Closure, Error, Tuner};

fn main() -> Result<(), Error> {
    for count in [1, 1_000, 10_000, 100_000] {
        let start = Instant::now();
        let mut tuner = Tuner::new("nothing");
        tuner.param("A", 0..count.min(100));
        tuner.param("B", 0..(count / 100).max(1));
        tuner.budget(Budget::Fraction(1.0));
        let tried = tuner.tune(Closure::new(|_| 0))?.measurements.len();
        let seconds = start.elapsed().as_secs_f64();
        let each = 1e6 * seconds / tried as f64;
        println!("{tried} configurations in {seconds:.3} s: {each:.0} µs each");
    }
    Ok(())
}

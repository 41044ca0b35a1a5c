//! The library's own cost for each configuration, with a closure that does nothing, and for
//! a kernel's slices.
//!
//!     cargo bench --bench library

use std::time::Instant;

use tunewright::{Budget, Closure, Error, Kernel, Tuner};

fn main() -> Result<(), Error> {
    tunewright::serve_if_worker();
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
    // The first fills the driver's build cache.
    for length in [2_000_000, 2_000_000, 20_000_000] {
        let (floats, start) = (vec![1.5_f32; length], Instant::now());
        let source = "__kernel void k(__global float *x) { x[get_global_id(0)] *= 2; }";
        let kernel = Kernel::opencl(source, "k").global([length]).local([64]);
        Tuner::new("double").tune(kernel.read_write("x", &floats))?;
        let seconds = start.elapsed().as_secs_f64();
        println!("a kernel over {length} floats in {seconds:.2} s");
    }
    Ok(())
}

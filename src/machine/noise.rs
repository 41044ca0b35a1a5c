//! Measures how much the time of the same work varies on this machine.

use std::hint::black_box;
use std::io;
use std::time::{Duration, Instant};

use super::Processor;
use crate::process::Cancel;

const RUNS: usize = 41;
const RUN_TIME: Duration = Duration::from_millis(10);

/// The spread of the middle four fifths of the times, over their median. `None` when cancelled.
pub fn timing_noise(cancel: &Cancel) -> io::Result<Option<f64>> {
    let cpu = Processor::named("cpu");
    let Some(_lease) = cpu.lease(true, cancel, &|| ())? else {
        return Ok(None);
    };
    let time = |steps: u64| {
        let (start, mut rng) = (Instant::now(), fastrand::Rng::with_seed(0));
        black_box((0..steps).fold(0, |sum, _| sum ^ rng.u64(..)));
        start.elapsed()
    };
    let steps = (10..40)
        .map(|power| 1 << power)
        .find(|steps| time(*steps) >= RUN_TIME)
        .unwrap_or(1);
    let mut times: Vec<Duration> = (0..RUNS).map(|_| time(steps)).collect();
    times.sort();
    Ok(Some(
        (times[RUNS * 9 / 10] - times[RUNS / 10]).div_duration_f64(times[RUNS / 2]),
    ))
}

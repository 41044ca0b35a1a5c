//! Tunes a merge sort that hands short runs to an insertion sort.
//!
//!     cargo run --release --example closure

use tunewright::{Closure, Error, Tuner};

fn sort(values: &mut [u32], cutoff: usize, binary_search: bool) {
    if values.len() > cutoff {
        let (left, right) = values.split_at_mut(values.len() / 2);
        sort(left, cutoff, binary_search);
        sort(right, cutoff, binary_search);
        let (left, mut right) = (left.to_vec(), left.len());
        for (taken, value) in left.into_iter().enumerate() {
            let gap = values.len() / 2 - taken;
            while right < values.len() && values[right] < value {
                values[right - gap] = values[right];
                right += 1;
            }
            values[right - gap] = value;
        }
        return;
    }
    for next in 1..values.len() {
        let (sorted, value) = (&values[..next], values[next]);
        let place = match binary_search {
            true => sorted.partition_point(|other| *other <= value),
            false => sorted.iter().take_while(|other| **other <= value).count(),
        };
        values[place..=next].rotate_right(1);
    }
}

fn main() -> Result<(), Error> {
    let values: Vec<u32> = (0..10_000).map(|_| fastrand::u32(..)).collect();

    let mut tuner = Tuner::new("sort");
    let cutoff = tuner.param("CUTOFF", (0..10).map(|power| 1 << power));
    let binary = tuner.param("BINARY_SEARCH", [false, true]);
    tuner.constraint((cutoff, binary), |(cutoff, binary)| cutoff >= 8 || !binary);
    tuner.on_measurement(|measurement| eprintln!("{measurement}"));

    // The copy is not timed, and each result is compared with the first configuration's.
    let outcome = tuner.tune(Closure::with_setup(
        |_| values.clone(),
        |config, mut values| {
            sort(&mut values, config.get(cutoff), config.get(binary));
            values
        },
    ))?;

    let best: usize = outcome.best.get(cutoff);
    println!("{outcome}\nsort runs of up to {best} by insertion");
    Ok(())
}

//! Quantities as people read them.

use crate::proof::Best;

/// Four significant digits.
pub fn number(value: f64) -> String {
    let magnitude = value.abs().log10().floor();
    match magnitude {
        _ if value == 0.0 => "0".to_owned(),
        -4.0..=11.0 => format!("{value:.*}", (3.0 - magnitude).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// The unit that suits a time: how many of it make a second, and its symbol.
pub fn time_unit(seconds: f64) -> (f64, &'static str) {
    let units = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")];
    let fits = |(per_second, _): &(f64, &str)| seconds * per_second >= 1.0 || seconds == 0.0;
    units.into_iter().find(fits).unwrap_or((1e9, "ns"))
}

pub fn seconds(seconds: f64) -> String {
    let (per_second, symbol) = time_unit(seconds);
    format!("{} {symbol}", number(seconds * per_second))
}

/// `3 workloads`, `1 workload`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A speedup, with a third decimal near 1, where the second hides whether there is a gain.
pub fn ratio(speedup: f64) -> String {
    match speedup {
        // The ratio of costs on the two sides of zero means nothing.
        1e50.. => "∞×".to_owned(),
        0.95..1.05 => format!("{speedup:.3}×"),
        _ => format!("{speedup:.2}×"),
    }
}

/// From the baseline to the best: in time, or else in the objective.
pub fn change(best: &Best) -> String {
    match (
        best.record.objective,
        best.baseline
            .objective_value()
            .zip(best.record.objective_value()),
    ) {
        (Some(objective), Some((before, after))) => {
            format!("{} {} → {}", objective.name, number(before), number(after))
        }
        _ => format!("{} → {}", seconds(best.baseline_s), seconds(best.best_s)),
    }
}

/// The first few items, and then `and 7 more`.
pub fn abridged(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let left_out = items.len().saturating_sub(most);
    let more = (left_out > 0).then(|| format!("and {left_out} more"));
    items.take(most).chain(more).collect()
}

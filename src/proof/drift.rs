//! Scores search results against the baseline's time at the moment they were measured, so a
//! machine that speeds up or slows down favours neither early nor late configurations.

use crate::store::{Record, Statistic};

/// The baseline's time at each position of one invocation's records; `None` if it never ran.
pub fn levels(run: &[&Record], is_baseline: impl Fn(&Record) -> bool) -> Option<Vec<f64>> {
    let (positions, times): (Vec<usize>, Vec<f64>) = run
        .iter()
        .enumerate()
        .filter(|(_, record)| is_baseline(record))
        .filter_map(|(position, record)| Some((position, record.typical_s()?)))
        .unzip();
    let last = times.len().checked_sub(1)?;
    // A running median drops one disturbed measurement, and keeps slopes and steps.
    let smooth: Vec<f64> = (0..=last)
        .map(|i| match i {
            _ if i == 0 || i == last => Some(times[i]),
            _ => Statistic::Median.of(&times[i - 1..=i + 1]),
        })
        .collect::<Option<_>>()?;
    let level_at = |position: usize| match positions.partition_point(|at| *at <= position) {
        0 => smooth[0],
        next if next > last => smooth[last],
        next => {
            let (from, to) = (positions[next - 1], positions[next]);
            let progress = (position - from) as f64 / (to - from) as f64;
            smooth[next - 1] + (smooth[next] - smooth[next - 1]) * progress
        }
    };
    Some((0..run.len()).map(level_at).collect())
}

//! Scores search results against the baseline's time at the moment they were measured, so a
//! machine that speeds up or slows down favours neither early nor late configurations.

use crate::store::{Record, Statistic};

/// A record's cost for ranking. A minimum falls as samples are added, which would favour those
/// that were repeated most, so the lower quartile stands in for it.
pub fn ranking_cost(record: &Record) -> Option<f64> {
    let typical = record.cost()?;
    if record.statistic != Statistic::Minimum || record.costs().len() < 2 {
        return Some(typical);
    }
    let mut sorted = record.costs().into_owned();
    sorted.sort_by(f64::total_cmp);
    let (whole, quarters) = ((sorted.len() - 1) / 4, (sorted.len() - 1) % 4);
    Some(sorted[whole] + (sorted[whole + 1] - sorted[whole]) * quarters as f64 / 4.0)
}

/// The baseline's time at each of one invocation's records; `None` if it never ran.
pub fn levels(run: &[&Record], is_baseline: impl Fn(&Record) -> bool) -> Option<Vec<f64>> {
    // The clock counts runs, and a record stands at the middle of its own.
    let mut runs = 0.0;
    let moments: Vec<f64> = run
        .iter()
        .map(|record| {
            let own = record.times_s.len().max(1) as f64;
            runs += own;
            runs - own / 2.0
        })
        .collect();
    let (anchored, times): (Vec<f64>, Vec<f64>) = run
        .iter()
        .zip(&moments)
        .filter(|(record, _)| is_baseline(record))
        .filter_map(|(record, moment)| Some((moment, ranking_cost(record)?)))
        .unzip();
    let last = times.len().checked_sub(1)?;
    let smooth = smoothed(&times);
    let level_at = |moment: f64| match anchored.partition_point(|at| *at <= moment) {
        0 => smooth[0],
        next if next > last => smooth[last],
        next => {
            let progress = (moment - anchored[next - 1]) / (anchored[next] - anchored[next - 1]);
            smooth[next - 1] + (smooth[next] - smooth[next - 1]) * progress
        }
    };
    Some(moments.into_iter().map(level_at).collect())
}

/// Tukey's running median: it drops one disturbed measurement, and keeps slopes and steps.
fn smoothed(values: &[f64]) -> Vec<f64> {
    let median = |three: &[f64]| Statistic::Median.of(three).unwrap_or(three[0]);
    let inner: Vec<f64> = values.windows(3).map(median).collect();
    let ([first, .., last], [second, ..], [.., last_but_one]) = (values, &inner[..], &inner[..])
    else {
        return values.to_vec();
    };
    // An end has one neighbour, so the line through the next two casts the third vote.
    let end = |own: f64, next: f64, after: Option<&f64>| {
        after.map_or(own, |after| {
            median(&[own, next, next * (next / after).powi(2)])
        })
    };
    let ends = [
        end(*first, *second, inner.get(1)),
        end(*last, *last_but_one, inner.iter().rev().nth(1)),
    ];
    [&ends[..1], &inner, &ends[1..]].concat()
}

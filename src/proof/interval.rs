//! A speedup and its interval, from samples taken in rounds.
//!
//! Each round runs the baseline and the finalists once, in random order. Without a real gain,
//! a finalist is then as likely to be faster than that round's baseline as slower by the same
//! ratio, whatever the drift and the outliers. The signed-rank interval needs no more.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::store::Statistic;

/// The numbers of rounds after which a confirmation looks at its samples and may stop.
pub const LOOKS: [usize; 3] = [10, 20, 40];

/// Rounds past this, which only foreign records can have, stay out of the rank interval.
const MAX_RANKED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gain {
    pub baseline_s: f64,
    pub time_s: f64,
    /// `baseline_s / time_s`. Under an objective, all three are of costs rather than times.
    pub speedup: f64,
    /// The middle of the rounds' ratios: steadier than a ratio of minima.
    pub centre: f64,
    pub low: f64,
    pub high: f64,
}

impl Gain {
    pub fn is_confirmed(&self) -> bool {
        self.low > 1.0
    }
}

/// The chance of error that one end of one interval may have. The 5% is shared out over both
/// ends, every finalist and every look, so picking the best or stopping early adds no risk.
fn tail_risk(finalists: usize) -> f64 {
    0.05 / (2 * finalists.max(1) * LOOKS.len()) as f64
}

/// The fewest rounds that give an interval at all.
pub fn fewest_rounds(finalists: usize) -> usize {
    (-tail_risk(finalists).log2()).ceil() as usize
}

/// Compares the rounds that both took part in. `None` when they are too few, or a time is not
/// above zero. `resolution_s` is the timer's step, and `finalists` how many were compared.
pub fn gain(
    baseline: &[f64],
    finalist: &[f64],
    statistic: Statistic,
    resolution_s: f64,
    finalists: usize,
) -> Option<Gain> {
    let rounds = baseline.len().min(finalist.len());
    let (baseline, finalist) = (&baseline[..rounds], &finalist[..rounds]);
    if rounds < fewest_rounds(finalists) || baseline.iter().chain(finalist).any(|s| *s <= 0.0) {
        return None;
    }
    let (baseline_s, time_s) = (statistic.of(baseline)?, statistic.of(finalist)?);
    let speedup = baseline_s / time_s;
    let pairs = baseline.iter().zip(finalist);
    let [low, centre, high] = if statistic == Statistic::Mean {
        // Ranks would discount the very outliers that a user of the mean cares about.
        let deviations: Vec<f64> = pairs.map(|(b, f)| b / baseline_s - f / time_s).collect();
        let margin = t_margin(&deviations, tail_risk(finalists))?;
        [-margin, 0.0, margin].map(|offset| speedup * offset.exp())
    } else {
        let ratios: Vec<f64> = pairs.map(|(b, f)| (b / f).ln()).take(MAX_RANKED).collect();
        signed_rank(&ratios, tail_risk(finalists))?.map(f64::exp)
    };
    // Either time may be off by a step, in a way that repeats cannot average out.
    let blur = (1.0 + resolution_s / baseline_s) * (1.0 + resolution_s / time_s);
    Some(Gain {
        baseline_s,
        time_s,
        speedup,
        centre,
        low: low.min(speedup) / blur,
        high: high.max(speedup) * blur,
    })
}

/// Half the width of Student's interval for values whose mean is zero.
fn t_margin(deviations: &[f64], tail_risk: f64) -> Option<f64> {
    let count = deviations.len() as f64;
    let variance = deviations.iter().map(|d| d * d).sum::<f64>() / (count - 1.0);
    let quantile = StudentsT::new(0.0, 1.0, count - 1.0)
        .ok()?
        .inverse_cdf(1.0 - tail_risk);
    Some(quantile * (variance / count).sqrt())
}

/// Wilcoxon's exact interval and the Hodges-Lehmann estimate: low, centre, high.
fn signed_rank(values: &[f64], tail_risk: f64) -> Option<[f64; 3]> {
    let mut averages: Vec<f64> = (0..values.len())
        .flat_map(|i| {
            values[i..]
                .iter()
                .map(move |other| values[i].midpoint(*other))
        })
        .collect();
    averages.sort_by(f64::total_cmp);
    let trimmed = critical_rank_sum(values.len(), tail_risk)?;
    let centre = Statistic::Median.of(&averages)?;
    Some([
        averages[trimmed],
        centre,
        averages[averages.len() - 1 - trimmed],
    ])
}

/// The largest rank sum that chance reaches or undercuts with a probability within `tail_risk`.
fn critical_rank_sum(count: usize, tail_risk: f64) -> Option<usize> {
    let mut chance = vec![0.0_f64; count * (count + 1) / 2 + 1];
    chance[0] = 1.0;
    for rank in 1..=count {
        for sum in (0..chance.len()).rev() {
            let with_rank = sum.checked_sub(rank).map_or(0.0, |rest| chance[rest]);
            chance[sum] = chance[sum].midpoint(with_rank);
        }
    }
    let mut total = 0.0;
    let within = chance.iter().take_while(|chance| {
        total += **chance;
        total <= tail_risk
    });
    within.count().checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_published_table() {
        // Wilcoxon's two-sided 5% and 1% points.
        for (count, five, one) in [(10, 8, 3), (20, 52, 37), (30, 137, 109)] {
            assert_eq!(critical_rank_sum(count, 0.025), Some(five));
            assert_eq!(critical_rank_sum(count, 0.005), Some(one));
        }
        assert_eq!(critical_rank_sum(5, 0.025), None);
    }

    #[test]
    fn the_fewest_rounds_are_just_enough() {
        for finalists in 1..=8 {
            let (rounds, risk) = (fewest_rounds(finalists), tail_risk(finalists));
            assert!(critical_rank_sum(rounds, risk).is_some());
            assert!(critical_rank_sum(rounds - 1, risk).is_none());
        }
    }

    #[test]
    fn one_timer_step_is_no_gain() {
        let compare = |step| gain(&[0.011; 10], &[0.010; 10], Statistic::Minimum, step, 1).unwrap();
        assert!(!compare(0.001).is_confirmed());
        assert!(compare(0.000_001).is_confirmed());
    }
}

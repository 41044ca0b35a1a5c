//! Speedups as colours: neutral at exactly 1, and as deep for a ratio as for its inverse.

use crate::report::draw::Colour;

pub const NEUTRAL: Colour = Colour::hex(0xf7f7f7);

/// ColorBrewer's red and blue, which stay apart under each kind of colour blindness.
const SLOWER: [u32; 4] = [0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b];
const FASTER: [u32; 4] = [0xd1e5f0, 0x92c5de, 0x4393c3, 0x2166ac];

/// Shades on each side. Cells of one shade share a path, which keeps files small.
pub const SHADES: i32 = 40;

/// The least is wide enough to leave timing noise pale.
const LIMITS: [f64; 11] = [1.2, 1.3, 1.5, 1.7, 2.0, 2.5, 3.0, 4.0, 6.0, 8.0, 10.0];

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The speedup with the deepest blue. Its inverse has the deepest red.
    pub limit: f64,
    /// Whether some slowdowns lie beyond it.
    pub clipped: bool,
}

impl Scale {
    /// Covers every gain. Losses widen it only so far, or one `-O0` would bleach all the rest.
    pub fn fitting(speedups: impl Iterator<Item = f64>) -> Self {
        let (gains, mut losses): (Vec<f64>, Vec<f64>) = speedups.partition(|s| *s >= 1.0);
        losses.sort_unstable_by(f64::total_cmp);
        let outliers = (gains.len() + losses.len()) / 8;
        let loss = losses
            .get(outliers)
            .map_or(1.0, |loss| loss.recip().min(2.0));
        let needed = gains.into_iter().fold(loss, f64::max);
        let round = LIMITS.into_iter().find(|limit| *limit >= needed);
        let limit = round.unwrap_or_else(|| needed.log2().ceil().min(64.0).exp2());
        let clipped = losses.first().is_some_and(|worst| *worst * limit < 1.0);
        Scale { limit, clipped }
    }

    /// From `-SHADES` to `SHADES`.
    pub fn shade(self, speedup: f64) -> i32 {
        (speedup.log(self.limit).clamp(-1.0, 1.0) * f64::from(SHADES)).round() as i32
    }
}

pub fn colour(shade: i32) -> Colour {
    let ramp = if shade < 0 { SLOWER } else { FASTER };
    let stop = |index: i32| match index {
        0 => NEUTRAL,
        _ => Colour::hex(ramp[index.min(4) as usize - 1]),
    };
    let per_stop = SHADES / 4;
    let (index, step) = (shade.abs() / per_stop, shade.abs() % per_stop);
    let (Colour(from), Colour(to)) = (stop(index), stop(index + 1));
    Colour([0, 1, 2].map(|channel| {
        let (from, to) = (i32::from(from[channel]), i32::from(to[channel]));
        (from + (to - from) * step / per_stop) as u8
    }))
}

/// The colour of text that can be read on the shade.
pub fn ink(shade: i32) -> Colour {
    match shade.abs() >= SHADES * 3 / 4 {
        true => Colour::WHITE,
        false => Colour::INK,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_is_neutral_at_one_and_symmetric_in_ratio() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let speedups: Vec<f64> = (0..9).map(|_| (random.f64() * 6.0 - 3.0).exp()).collect();
            let scale = Scale::fitting(speedups.iter().copied());
            assert_eq!(colour(scale.shade(1.0)), NEUTRAL);
            for speedup in speedups {
                assert!(speedup <= scale.limit);
                assert_eq!(scale.shade(speedup), -scale.shade(speedup.recip()));
            }
        }
    }

    #[test]
    fn each_side_darkens_steadily_and_keeps_its_hue() {
        let light = |shade| colour(shade).0.map(u32::from).iter().sum::<u32>();
        for shade in 1..=SHADES {
            assert!(light(shade) < light(shade - 1) && light(-shade) < light(1 - shade));
            let ([red, _, blue], [other_red, _, other_blue]) = (colour(shade).0, colour(-shade).0);
            assert!(blue > red && other_red > other_blue);
        }
    }
}

//! Maps values to a plot's area, and draws its frame.

use crate::analysis::units::time_unit;
use crate::report::draw::{Anchor, Colour, Pen, Point, Rect, Scene, Style};

const GRID: Pen = Pen::new(Colour::hex(0xe8eaed), 0.5);
const EDGE: Pen = Pen::new(Colour::RULE, 0.7);
const TICK: Style = Style::NOTE.sized(7.5);

/// Values that span more than this ratio get a logarithmic axis.
const LINEAR_SPAN: f64 = 8.0;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    low: f64,
    high: f64,
    log: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// `unit` is what a value is multiplied by for its label.
    pub fn spanning(title: &str, values: impl Iterator<Item = f64>, unit: f64) -> Self {
        let (least, most) = bounds(values);
        let log = least > 0.0 && most / least > LINEAR_SPAN;
        let (low, high) = if log {
            let margin = (most / least).powf(0.05);
            (least / margin, most * margin)
        } else {
            let margin = ((most - least) * 0.06).max(most.abs() * 0.002).max(1e-300);
            (least - margin, most + margin)
        };
        let ticks = match log {
            true => log_ticks(low * unit, high * unit),
            false => linear_ticks(low * unit, high * unit, 0.0),
        };
        Axis {
            title: title.to_owned() + if log { ", log scale" } else { "" },
            low,
            high,
            log,
            ticks: (ticks.into_iter().map(|(at, text)| (at / unit, text))).collect(),
        }
    }

    pub fn of_times(times: impl Iterator<Item = f64> + Clone) -> Self {
        let (least, most) = bounds(times.clone());
        let (unit, symbol) = time_unit((least * most).sqrt());
        Axis::spanning(&format!("Time ({symbol})"), times, unit)
    }

    pub fn counting(title: &str, most: usize) -> Self {
        let high = most.max(1) as f64 * 1.04;
        Axis {
            ticks: linear_ticks(0.0, high, 1.0),
            ..Axis::of_names(title, [], high)
        }
    }

    /// The names stand at 0.5, 1.5 and so on.
    pub fn of_names(title: &str, names: impl IntoIterator<Item = String>, high: f64) -> Self {
        let ticks = (0..).map(|position| f64::from(position) + 0.5).zip(names);
        Axis {
            title: title.to_owned(),
            low: 0.0,
            high,
            log: false,
            ticks: ticks.filter(|(_, name)| !name.is_empty()).collect(),
        }
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn fraction(&self, value: f64) -> f32 {
        let fraction = match self.log {
            true => (value / self.low).log(self.high / self.low),
            false => (value - self.low) / (self.high - self.low),
        };
        if fraction.is_finite() {
            fraction.clamp(0.0, 1.0) as f32
        } else {
            0.5
        }
    }
}

fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(least, most): (f64, f64), value: f64| (least.min(value), most.max(value));
    values.fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

fn linear_ticks(low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / 7.5).max(least_step);
    let power = 10_f64.powf(rough.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * power);
    let step = steps
        .into_iter()
        .find(|s| *s >= rough)
        .unwrap_or(10.0 * power);
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let ticks = (0..12).map(|index| ((low / step).ceil() + f64::from(index)) * step + 0.0);
    let label = |at: f64| match decimals > 8 || at.abs() >= 1e10 {
        true => format!("{at:.2e}"),
        false => format!("{at:.decimals$}"),
    };
    (ticks.take_while(|at| *at <= high).map(|at| (at, label(at)))).collect()
}

fn log_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let decades = (high / low).log10();
    let multiples: &[f64] = match decades {
        ..2.6 => &[1.0, 2.0, 5.0],
        ..4.0 => &[1.0, 3.0],
        _ => &[1.0],
    };
    let [first, last] = [low, high].map(|end| end.log10().floor().clamp(-300.0, 300.0) as i32);
    let powers = (first..=last).step_by(1 + (last - first) as usize / 8);
    let ticks = powers.flat_map(|power| {
        multiples.iter().map(move |multiple| {
            let at = multiple * 10_f64.powi(power);
            match power {
                -5..=7 => (at, format!("{at:.*}", (-power).max(0) as usize)),
                _ => (at, format!("{multiple}e{power}")),
            }
        })
    });
    ticks.filter(|(at, _)| (low..=high).contains(at)).collect()
}

pub struct Plot {
    pub area: Rect,
    pub x: Axis,
    pub y: Axis,
}

impl Plot {
    pub fn at(&self, x: f64, y: f64) -> Point {
        let area = self.area;
        let (x, y) = (self.x.fraction(x), self.y.fraction(y));
        (area.x + x * area.width, area.bottom() - y * area.height)
    }

    pub fn frame(&self, scene: &mut Scene) {
        let (left, right, bottom) = (self.area.x, self.area.right(), self.area.bottom());
        let (middle, level) = self.area.centre();
        let mut widest: f32 = 0.0;
        for (value, text) in &self.y.ticks {
            let y = self.at(self.x.low, *value).1;
            scene.line([(left, y), (right, y)], GRID);
            if !self.y.title.is_empty() {
                scene.text(text, (left - 5.0, y), Anchor::End, TICK);
                widest = widest.max(TICK.width(text));
            }
        }
        for (value, text) in &self.x.ticks {
            let x = self.at(*value, self.y.low).0;
            scene.line([(x, bottom), (x, bottom + 3.0)], EDGE);
            scene.text(text, (x, bottom + 10.0), Anchor::Middle, TICK);
        }
        scene.line([(left, bottom), (right, bottom)], EDGE);
        let beside = (left - widest - 15.0, level);
        scene.upright_text(&self.y.title, beside, Anchor::Middle, Style::LABEL);
        let under = (middle, bottom + 23.0);
        scene.text(&self.x.title, under, Anchor::Middle, Style::LABEL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_gets_a_few_distinct_ticks_within_it() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let least = 10_f64.powf(random.f64() * 12.0 - 8.0);
            let most = least * 10_f64.powf(random.f64().powi(4) * 6.0);
            let axis = Axis::of_times([least, most].into_iter());
            assert!((2..=12).contains(&axis.ticks.len()), "{least} {most}");
            assert!(axis.ticks.windows(2).all(|pair| pair[0].1 != pair[1].1));
            assert!(axis.fraction(least) > 0.0 && axis.fraction(most) < 1.0);
        }
    }
}

//! A small panel for each parameter or flag: the times at each of its values.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::axis::{Axis, Plot};
use super::*;
use crate::analysis::{self, Effect, Factor};
use crate::store::Statistic;
use crate::value::Value;

/// Every parameter has a panel, up to this many. Flags fill what is left of the fewer.
const MOST_PANELS: usize = 24;
const MOST_WITH_FLAGS: usize = 8;
/// A strip is solid long before it has this many.
const MOST_DOTS: usize = 4000;
const PANEL: (f32, f32) = (118.0, 92.0);
const MEDIAN: Pen = Pen::new(Colour::INK, 1.3);

pub fn effects(workload: &Workload) -> Option<Scene> {
    let all = analysis::effects(workload);
    let is_param = |effect: &Effect| matches!(effect.factor, Factor::Param(_));
    let shown = (all.iter().enumerate())
        .filter(|(rank, effect)| is_param(effect) || *rank < MOST_WITH_FLAGS)
        .map(|(_, effect)| effect);
    let shown: Vec<&Effect> = shown.take(MOST_PANELS).collect();
    let mut scene = Scene::new(&match shown.len() {
        0 => return None,
        count if count < all.len() => format!("Effects: the leading {count} of {}", all.len()),
        _ => "Effect of each parameter".to_owned(),
    });
    let across = if matches!(shown.len(), 5 | 6 | 9) {
        3
    } else {
        4
    };
    let times = Axis::of_times(workload.timed().map(|(_, time)| time));
    for (position, effect) in shown.into_iter().enumerate() {
        let (column, row) = ((position % across) as f32, (position / across) as f32);
        let corner = (column * (PANEL.0 + 12.0), row * (PANEL.1 + 56.0));
        let mut y = times.clone();
        if column > 0.0 {
            y.title.clear();
        }
        panel(
            &mut scene,
            workload,
            effect,
            Rect::new(corner, PANEL.0, PANEL.1),
            y,
        );
    }
    let legend = [
        Some((Swatch::Dot(OTHERS), "a configuration")),
        Some((Swatch::Line(MEDIAN), "median")),
        Some((Swatch::Dot(BEST), "fastest")),
    ];
    Some(finish(scene, workload, &legend))
}

fn panel(scene: &mut Scene, workload: &Workload, effect: &Effect, area: Rect, y: Axis) {
    let factor = effect.factor;
    let mut levels: IndexMap<Option<Value>, Vec<f64>, RandomState> = IndexMap::default();
    for (reaction, time) in workload.timed() {
        (levels.entry(factor.value_in(reaction.record)).or_default()).push(time);
    }
    let number = |value: &Option<Value>| {
        let number = |value: Value| value.as_f64().or_else(|| value.to_string().parse().ok());
        value.map_or(f64::NEG_INFINITY, |v| number(v).unwrap_or(f64::INFINITY))
    };
    levels.sort_by(|a, _, b, _| {
        (number(a).total_cmp(&number(b)))
            .then_with(|| factor.describe(*a).cmp(&factor.describe(*b)))
    });

    // Where the names are too many to fit, every so-manyth is written.
    let names: Vec<String> = levels.keys().map(|value| factor.describe(*value)).collect();
    let widest = names
        .iter()
        .map(|n| Style::NOTE.width(n))
        .fold(0.0, f32::max);
    let pitch = area.width / names.len() as f32;
    let every = ((widest.min(28.0) + 1.0) / pitch).ceil() as usize;
    let names = names.iter().enumerate().map(|(n, name)| match n % every {
        0 => Style::NOTE.shorten(name, every as f32 * pitch),
        _ => String::new(),
    });
    let x = Axis::of_names("", names, levels.len() as f64);
    let plot = Plot { area, x, y };
    plot.frame(scene);
    let (middle, heading) = (area.centre().0, Style::LABEL.bold());
    let name = heading.shorten(factor.name(), area.width);
    scene.text(&name, (middle, area.y - 19.0), Anchor::Middle, heading);
    let share = format!("explains {:.0}% of the variance", 100.0 * effect.importance);
    scene.text(
        &share,
        (middle, area.y - 9.0),
        Anchor::Middle,
        Style::NOTE.sized(7.0),
    );

    let strips = || (0_u32..).map(f64::from).zip(levels.values());
    let points = strips().flat_map(|(left, times)| {
        // The golden ratio scatters points evenly, and the same way every time.
        let scatter = (0_u32..).map(|n| (0.5 + f64::from(n) * 0.618_034).fract());
        let plot = &plot;
        (scatter.zip(times).step_by(1 + times.len() / MOST_DOTS))
            .map(move |(across, time)| plot.at(left + 0.25 + across / 2.0, *time))
    });
    scene.dots(points, 0.8 * dot_size(workload.reactions.len()), OTHERS);
    let medians = strips().filter_map(|(left, times)| {
        let median = Statistic::Median.of(times)?;
        Some(vec![
            plot.at(left + 0.15, median),
            plot.at(left + 0.85, median),
        ])
    });
    scene.lines(medians.collect(), MEDIAN);
    let fastest =
        |(left, times): (f64, &Vec<f64>)| Some(plot.at(left + 0.5, Statistic::Minimum.of(times)?));
    scene.dots(strips().filter_map(fastest), 4.0, BEST);
}

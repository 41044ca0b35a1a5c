//! How times spread: over all configurations, and over the repeats of the leading ones.

use super::axis::{Axis, Plot};
use super::*;
use crate::analysis::Analysis;
use crate::analysis::units::seconds;
use crate::report::least::least;

const LEADERS: usize = 4;

pub fn spread(workload: &Workload) -> Option<Scene> {
    let times = workload.timed().map(|(_, time)| time);
    let count = Some(times.clone().count()).filter(|count| *count >= 3)?;
    let x = Axis::of_times(times.clone());
    let bins = (2 * count.isqrt()).clamp(16, 60);
    let mut heights = vec![0; bins];
    for time in times.clone() {
        heights[((x.fraction(time) * bins as f32) as usize).min(bins - 1)] += 1;
    }
    let y = Axis::counting("Configurations", heights.iter().copied().max()?);
    let plot = Plot { area: AREA, x, y };
    let mut scene = Scene::new("Spread of times");
    plot.frame(&mut scene);
    let width = AREA.width / bins as f32;
    let bars = (heights
        .iter()
        .enumerate()
        .filter(|(_, height)| **height > 0))
    .map(|(bin, n)| {
        let height = (plot.y.fraction(*n as f64) * AREA.height).max(0.7);
        Rect::new(
            (bin as f32 * width + 0.5, AREA.height - height),
            width - 1.0,
            height,
        )
    });
    scene.rects(bars.collect(), OTHERS);

    let marks = [
        (times.reduce(f64::min), BEST_LINE, "fastest"),
        (workload.baseline_s, BASELINE_LINE, "baseline"),
    ];
    let marks = marks.map(|(time, pen, name)| {
        let x = plot.at(time?, 0.0).0;
        scene.line([(x, 0.0), (x, AREA.height)], pen);
        Some((pen, format!("{name}, {}", seconds(time?))))
    });
    let legend = marks.iter().flatten();
    let legend = legend.map(|(pen, text)| Some((Swatch::Line(*pen), text.as_str())));
    Some(finish(scene, workload, &legend.collect::<Vec<_>>()))
}

/// Every sample of the baseline and the finalists, so the gain can be seen beside the noise.
pub fn samples(analysis: &Analysis, workload: &Workload) -> Option<Scene> {
    let answer = workload.answer.as_ref()?;
    let (title, baseline, mut strips) = match &answer.confirmation {
        Some((baseline, finalists)) => {
            let finalists = finalists.iter().map(|f| (f.solution, f.record));
            (
                "Samples of the confirmation",
                *baseline,
                finalists.collect(),
            )
        }
        None => {
            let others = workload
                .timed()
                .filter(|(r, _)| r.candidate && !workload.is_baseline(r));
            let leaders = least(others, LEADERS, |(_, time)| *time);
            let leaders = leaders.iter().map(|(r, _)| (r.solution, r.record));
            (
                "Samples of the fastest solutions",
                answer.baseline_record,
                Vec::from_iter(leaders),
            )
        }
    };
    strips.insert(0, (answer.baseline, baseline));
    if strips.len() < 2 || strips.iter().all(|(_, record)| record.times_s.len() < 2) {
        return None;
    }
    let names = strips.iter().map(|(id, _)| match *id == answer.baseline {
        true => "baseline".to_owned(),
        false => analysis.solutions[*id].number.to_string(),
    });
    let times = strips.iter().flat_map(|(_, r)| r.times_s.iter().copied());
    let plot = Plot {
        area: AREA,
        x: Axis::of_names("Solution", names, strips.len() as f64),
        y: Axis::of_times(times),
    };
    let mut scene = Scene::new(title);
    plot.frame(&mut scene);
    let compared = Pen::new(Colour::INK, 1.0);
    for (left, (id, record)) in (0_u32..).map(f64::from).zip(&strips) {
        let colour = match Some(*id) {
            id if id == Some(answer.baseline) => BASELINE,
            id if id == answer.winner() => BEST,
            _ => OTHERS,
        };
        // From left to right in the order of measuring, which shows any drift.
        let step = 0.5 / record.times_s.len() as f64;
        let places = (0_u32..).map(|n| left + 0.25 + (f64::from(n) + 0.5) * step);
        let points = places
            .zip(&record.times_s)
            .map(|(x, time)| plot.at(x, *time));
        scene.dots(points, dot_size(3 * record.times_s.len()), colour);
        if let Some(time) = record.typical_s() {
            scene.line(
                [plot.at(left + 0.2, time), plot.at(left + 0.8, time)],
                compared,
            );
        }
    }
    let statistic = baseline.statistic.to_string();
    let improved = answer.winner().filter(|winner| *winner != answer.baseline);
    let legend = [
        Some((Swatch::Dot(BASELINE), "baseline")),
        improved.map(|_| (Swatch::Dot(BEST), "winner")),
        Some((Swatch::Line(compared), &statistic)),
    ];
    Some(finish(scene, workload, &legend))
}

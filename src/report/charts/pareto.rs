//! Time against binary size or a metric, with the front that nothing beats.

use super::axis::{Axis, Plot};
use super::*;
use crate::analysis::{Analysis, Objective, Trade};

const NUMBER: Style = Style::LABEL.sized(7.0).coloured(BEST);

pub fn pareto(analysis: &Analysis, workload: &Workload, objective: &Objective) -> Option<Scene> {
    let trades = objective.trades(workload);
    let first = trades.clone().next()?.value;
    trades.clone().find(|trade| trade.value != first)?;
    let (name, title, unit) = match objective.name.as_str() {
        Objective::SIZE => ("binary size", "Binary size (KiB)", 1.0 / 1024.0),
        other => (other, other, 1.0),
    };
    let title = title.to_owned()
        + if objective.maximise {
            ", more is better"
        } else {
            ""
        };
    let plot = Plot {
        area: AREA,
        x: Axis::spanning(&title, trades.clone().map(|trade| trade.value), unit),
        y: Axis::of_times(trades.clone().map(|trade| trade.time_s)),
    };
    let at = |trade: &Trade| plot.at(trade.value, trade.time_s);
    let mut scene = Scene::new(&format!("Pareto front of time against {name}"));
    plot.frame(&mut scene);
    scene.dots(
        trades.clone().map(|t| at(&t)),
        dot_size(workload.reactions.len()),
        OTHERS,
    );

    let front = objective.front(workload);
    let corners = front.windows(2).flat_map(|pair| {
        let (from, to) = (at(&pair[0]), at(&pair[1]));
        [from, (from.0, to.1), to]
    });
    let mut corners: Vec<_> = corners.collect();
    corners.dedup_by(|a, b| (a.0 - b.0).hypot(a.1 - b.1) < 0.3);
    if corners.len() > 1 {
        scene.line(corners, Pen::new(BEST, 0.9));
    }
    let baseline = trades.clone().find(|t| workload.is_baseline(t.reaction));
    scene.dots(baseline.as_ref().map(at), 8.0, BASELINE);
    scene.dots(front.iter().map(at), 4.8, BEST);

    // Nothing lies beyond the front, so there is room there for the solutions' numbers.
    let (side, anchor) = match objective.maximise {
        true => (4.0, Anchor::Start),
        false => (-4.0, Anchor::End),
    };
    let mut last = (f32::INFINITY, f32::INFINITY);
    for trade in &front {
        let (x, y) = at(trade);
        let number = analysis.solutions[trade.reaction.solution]
            .number
            .to_string();
        if (x - last.0).abs() > NUMBER.width(&number) + 4.0 || (y - last.1).abs() > NUMBER.size {
            scene.text(&number, (x + side, y + 4.5), anchor, NUMBER);
            last = (x, y);
        }
    }
    let legend = [
        Some((Swatch::Dot(BEST), "on the front, by solution number")),
        baseline.map(|_| (Swatch::Dot(BASELINE), "baseline")),
        Some((Swatch::Dot(OTHERS), "beaten")),
    ];
    Some(finish(scene, workload, &legend))
}

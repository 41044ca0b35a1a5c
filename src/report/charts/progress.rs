//! The best time so far, against the number of evaluations.

use super::axis::{Axis, Plot};
use super::*;

pub fn progress(workload: &Workload) -> Option<Scene> {
    let evaluations = (1_u32..).map(f64::from).zip(&workload.reactions);
    let timed = evaluations.filter_map(|(n, r)| Some((n, r.trusted_s()?, r)));
    // Records that all carry one time stamp do not say in which order they were measured.
    let ordered = workload.records.first()?.at != workload.records.last()?.at;
    timed.clone().nth(1)?;
    let count = workload.reactions.len();
    let counted = if ordered {
        "Evaluations"
    } else {
        "Evaluations, in file order"
    };
    let plot = Plot {
        area: AREA,
        x: Axis::counting(counted, count),
        y: Axis::of_times(timed.clone().map(|(_, time, _)| time)),
    };
    let mut scene = Scene::new("Best time against evaluations");
    plot.frame(&mut scene);
    let points = timed.clone().map(|(n, time, _)| plot.at(n, time));
    scene.dots(points, dot_size(count), OTHERS);
    let baseline = workload.baseline_s;
    if let Some(time) = baseline {
        scene.line(
            [plot.at(0.0, time), plot.at(count as f64, time)],
            BASELINE_LINE,
        );
    }

    let mut steps = Vec::new();
    let mut best = f64::INFINITY;
    for (n, time, reaction) in timed {
        if time < best && !workload.is_noise(reaction) {
            steps.extend(best.is_finite().then(|| plot.at(n, best)));
            steps.push(plot.at(n, time));
            best = time;
        }
    }
    steps.push(plot.at(count as f64, best));
    scene.line(steps, BEST_LINE);
    let legend = [
        Some((Swatch::Line(BEST_LINE), "best so far")),
        baseline.map(|_| (Swatch::Line(BASELINE_LINE), "baseline")),
        Some((Swatch::Dot(OTHERS), "a configuration")),
    ];
    Some(finish(scene, workload, &legend))
}

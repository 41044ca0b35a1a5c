//! How far simulated searches are from the optimum, against the number of evaluations.

use super::axis::{Axis, Plot};
use super::*;
use crate::analysis::units::counted;
use crate::simulation::{Curve, Regret};

/// Told apart also by the colour-blind.
const PALETTE: [u32; 8] = [
    0x2166ac, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x59626c, 0x000000,
];

/// In percent. A logarithmic axis has no zero, so a curve that gets lower runs along this.
const FLOOR: f64 = 0.01;

pub fn regret(curves: &[Curve], workload: &Workload, seeds: u16) -> Scene {
    let percent = |regret: f64| (100.0 * regret).max(FLOOR);
    let points = || curves.iter().flat_map(|curve| &curve.0);
    let longest = points().map(|point| point.evaluations).max().unwrap_or(1);
    let plot = Plot {
        area: AREA,
        x: Axis::counting("Evaluations", longest),
        y: Axis::spanning(
            "Over the optimum (%)",
            points().map(|p| percent(p.mean)),
            1.0,
        ),
    };
    let title = format!("Mean regret of {}", counted(seeds.into(), "seed"));
    let mut scene = Scene::new(&title);
    plot.frame(&mut scene);
    let mut legend = Vec::new();
    for (Curve(points), colour) in curves.iter().zip(PALETTE.into_iter().cycle()) {
        let place = |point: &Regret| plot.at(point.evaluations as f64, percent(point.mean));
        let pen = Pen::new(Colour::hex(colour), 1.5);
        // Of a level stretch, only the ends are drawn.
        let stretches = points.chunk_by(|a, b| a.mean == b.mean);
        let corners = stretches.flat_map(|level| [&level[0], &level[level.len() - 1]]);
        scene.line(Vec::from_iter(corners.map(place)), pen);
        scene.dots(points.last().map(place), 4.5, Colour::hex(colour));
        legend.extend(
            points
                .first()
                .map(|point| (pen, point.strategy.to_string())),
        );
    }
    if points().any(|point| percent(point.mean) == FLOOR) {
        let (x, y) = plot.at(0.0, FLOOR);
        scene.text(
            "0.01% or less",
            (x + 3.0, y - 6.0),
            Anchor::Start,
            Style::NOTE,
        );
    }
    let legend = legend
        .iter()
        .map(|(pen, name)| Some((Swatch::Line(*pen), name.as_str())));
    finish(scene, workload, &Vec::from_iter(legend))
}

//! The plots of one workload, and of a sweep over inputs. Each is `None` when there is too little to show.

mod axis;
mod effects;
mod pareto;
mod progress;
mod regret;
mod size;
mod spread;

pub use effects::effects;
pub use pareto::pareto;
pub use progress::progress;
pub use regret::regret;
pub use size::against_size;
pub use spread::{samples, spread};

use super::draw::{Anchor, Colour, Pen, Rect, Scene, Style};
use super::names;
use crate::analysis::Workload;

const AREA: Rect = Rect {
    x: 0.0,
    y: 0.0,
    width: 340.0,
    height: 180.0,
};

const BEST: Colour = Colour::hex(0x2166ac);
const OTHERS: Colour = Colour::hex(0xa6bdd3);
const BASELINE: Colour = Colour::hex(0xd6604d);
const BEST_LINE: Pen = Pen::new(BEST, 1.5);
const BASELINE_LINE: Pen = Pen::new(BASELINE, 1.0).dashed();

enum Swatch {
    Dot(Colour),
    Line(Pen),
}

/// Smaller as they get more.
fn dot_size(count: usize) -> f32 {
    match count {
        ..=60 => 4.5,
        61..=600 => 3.2,
        _ => 2.2,
    }
}

fn add_legend(scene: &mut Scene, legend: &[Option<(Swatch, &str)>]) {
    let extent = scene.extent();
    let (mut x, y) = (extent.x.max(-40.0), extent.y - 13.0);
    for (swatch, text) in legend.iter().flatten() {
        match swatch {
            Swatch::Dot(colour) => scene.dots([(x + 7.0, y)], 4.5, *colour),
            Swatch::Line(pen) => scene.line([(x + 1.0, y), (x + 13.0, y)], *pen),
        }
        scene.text(text, (x + 17.0, y), Anchor::Start, Style::LABEL);
        x += 29.0 + Style::LABEL.width(text);
    }
}

/// Adds the legend and the heading.
fn finish(mut scene: Scene, workload: &Workload, legend: &[Option<(Swatch, &str)>]) -> Scene {
    add_legend(&mut scene, legend);
    let identity = &workload.identity;
    scene.head(&format!(
        "{} · {}",
        names::workload(identity),
        names::setting(identity)
    ));
    scene
}

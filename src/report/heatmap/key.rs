//! What stands under a heatmap: the colour bar, the signs, and each solution's flags.

use std::collections::BTreeSet;

use super::paint::{blanks, frames, ratio};
use super::scale::{self, NEUTRAL, SHADES, Scale};
use super::{Blank, Cell, Grid};
use crate::report::draw::{Anchor, Colour, Pen, Rect, Scene, Style};

const TEXT: Style = Style::LABEL.sized(7.5);
const NOTE: Style = Style::NOTE.sized(7.5);
const LEAST_WIDTH: f32 = 300.0;

/// A random flag set can fill a page. The table of solutions has each in full.
const MOST_LINES_EACH: usize = 4;

pub fn draw(scene: &mut Scene, grid: &Grid, scale: Scale) {
    let above = scene.extent();
    let area = Rect::new(
        (above.x, above.bottom() + 16.0),
        above.width.max(LEAST_WIDTH),
        0.0,
    );
    let bar = colour_bar(scene, area, scale);
    signs(scene, grid, area, bar);
    let top = scene.extent().bottom() + 13.0;
    solutions(scene, grid, Rect { y: top, ..area });
}

/// Returns where it ends on the right.
fn colour_bar(scene: &mut Scene, area: Rect, scale: Scale) -> f32 {
    const STEP: f32 = 2.0;
    const HEIGHT: f32 = 8.0;
    let level = area.y + HEIGHT / 2.0;
    scene.text("slower", (area.x, level), Anchor::Start, NOTE);
    let left = (area.x + NOTE.width("slower") + 6.0).round();
    let x_of = |shade: i32| left + STEP * (shade + SHADES) as f32;
    let right = x_of(SHADES + 1);
    for shade in -SHADES..=SHADES {
        // Each strip runs on under the next, or viewers would show seams.
        let width = (right - x_of(shade)).min(2.0 * STEP);
        let strip = Rect::new((x_of(shade), area.y), width, HEIGHT);
        scene.rects(vec![strip], scale::colour(shade));
    }
    for half in -2..=2 {
        let x = x_of(half * SHADES / 2) + STEP / 2.0;
        let beyond = if half == -2 && scale.clipped {
            "≤"
        } else {
            ""
        };
        let label = format!(
            "{beyond}{}×",
            ratio(scale.limit.powf(f64::from(half) / 2.0))
        );
        let foot = area.y + HEIGHT;
        scene.line([(x, foot), (x, foot + 2.0)], Pen::new(Colour::MUTED, 0.5));
        scene.text(&label, (x, foot + 8.0), Anchor::Middle, TEXT);
    }
    scene.text("faster", (right + 6.0, level), Anchor::Start, NOTE);
    right + 6.0 + NOTE.width("faster")
}

enum Sign {
    Winner { proven: bool },
    Blank(Blank),
}

/// Explains the signs that occur, after the colour bar and on further lines.
fn signs(scene: &mut Scene, grid: &Grid, area: Rect, after: f32) {
    let winners = grid.rows.iter().filter_map(|row| Some(row.winner?.1));
    let winners = BTreeSet::from_iter(winners).into_iter().rev();
    let reasons = BTreeSet::from_iter(grid.cells().filter_map(|cell| match cell {
        Cell::Blank(why) => Some(why),
        Cell::Speedup(_) => None,
    }));
    let signs = winners.map(|proven| Sign::Winner { proven });
    let (mut x, mut y) = (after + 20.0, area.y);
    for sign in signs.chain(reasons.into_iter().map(Sign::Blank)) {
        let text = match sign {
            Sign::Winner { proven: true } => "winner, measured afresh",
            Sign::Winner { proven: false } => "winner, unconfirmed",
            Sign::Blank(Blank::Noise) => "same binary as the baseline",
            Sign::Blank(Blank::Missing) => "not measured",
            Sign::Blank(Blank::TooShort) => "too short to trust",
            Sign::Blank(Blank::CutOff) => "slow, stopped early",
            Sign::Blank(Blank::Failed) => "failed",
        };
        let width = 19.0 + TEXT.width(text);
        if x + width > area.right() {
            (x, y) = (area.x, scene.extent().bottom() + 8.0);
        }
        let swatch = Rect::new((x.round() + 1.0, y.round() - 1.0), 14.0, 10.0);
        match sign {
            Sign::Blank(why) => blanks(scene, why, vec![swatch]),
            Sign::Winner { proven } => {
                scene.rects(vec![swatch], NEUTRAL);
                frames(scene, grid, proven, &[swatch]);
            }
        }
        scene.text(text, (x + 19.0, swatch.centre().1), Anchor::Start, TEXT);
        x += width + 12.0;
    }
}

/// In as many columns as the typical entry allows.
fn solutions(scene: &mut Scene, grid: &Grid, area: Rect) {
    const GUTTER: f32 = 14.0;
    let numbers = grid.columns.iter().map(|column| &column.label);
    let indent = numbers.map(|n| TEXT.bold().width(n)).fold(0.0, f32::max) + 6.0;
    let meanings = grid.columns.iter().filter_map(|c| c.meaning.as_deref());
    let mut widths: Vec<f32> = meanings.clone().map(|text| TEXT.width(text)).collect();
    widths.sort_by(f32::total_cmp);
    let typical = widths.get(widths.len() * 3 / 4).copied().unwrap_or(0.0);
    let wanted = indent + typical.clamp(90.0, 360.0) + GUTTER;
    let count = ((area.width + GUTTER) / wanted).floor();
    let count = count.min(grid.columns.len().div_ceil(3) as f32).max(1.0);
    let pitch = (area.width + GUTTER) / count;

    let entries: Vec<Vec<String>> = meanings
        .map(|text| TEXT.wrap(text, pitch - indent - GUTTER, MOST_LINES_EACH))
        .collect();
    let depth = entries
        .iter()
        .map(Vec::len)
        .sum::<usize>()
        .div_ceil(count as usize);
    let (mut x, mut line) = (area.x, 0);
    for (column, entry) in grid.columns.iter().zip(entries) {
        if line >= depth {
            (x, line) = (x + pitch, 0);
        }
        let y = |line: usize| area.y + line as f32 * TEXT.line_height();
        scene.text(
            &column.label,
            (x + indent - 6.0, y(line)),
            Anchor::End,
            TEXT.bold(),
        );
        for text in entry {
            scene.text(&text, (x + indent, y(line)), Anchor::Start, TEXT);
            line += 1;
        }
    }
}

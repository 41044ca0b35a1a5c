//! Draws a heatmap's cells and axes.

use std::collections::BTreeMap;

use super::scale::{self, NEUTRAL, Scale};
use super::{Blank, Cell, Grid, key};
use crate::report::draw::{Anchor, Colour, Pen, Point, Rect, Scene, Style};

/// Beyond these, cells shrink and lose their values.
const MOST_ROOMY_COLUMNS: usize = 40;
const MOST_ROOMY_ROWS: usize = 60;
const WIDEST_LABEL: f32 = 240.0;

struct Layout {
    width: f32,
    height: f32,
    /// The white line between cells.
    gap: f32,
    text: Style,
    values: bool,
}

impl Layout {
    fn of(grid: &Grid) -> Self {
        let (columns, rows) = (grid.columns.len(), grid.rows.len());
        let values = columns <= MOST_ROOMY_COLUMNS;
        let roomy = values && rows <= MOST_ROOMY_ROWS;
        let width = match columns {
            0..=8 => 42.0,
            9..=16 => 30.0,
            _ if values => 26.0,
            _ => 13.0,
        };
        Layout {
            width,
            height: if roomy { 18.0 } else { 11.0 },
            gap: if roomy { 1.0 } else { 0.5 },
            text: Style::LABEL.sized(if roomy { 8.0 } else { 7.0 }),
            values,
        }
    }

    fn cell(&self, row: usize, column: usize) -> Rect {
        let corner = (column as f32 * self.width, row as f32 * self.height);
        Rect::new(corner, self.width - self.gap, self.height - self.gap)
    }
}

pub fn scene(grid: &Grid) -> Scene {
    let layout = Layout::of(grid);
    let scale = Scale::fitting(grid.cells().filter_map(Cell::speedup));
    let mut scene = Scene::new(&grid.title);
    cells(&mut scene, grid, &layout, scale);
    axes(&mut scene, grid, &layout);
    key::draw(&mut scene, grid, scale);
    scene.head(&grid.subtitle);
    scene
}

fn cells(scene: &mut Scene, grid: &Grid, layout: &Layout, scale: Scale) {
    let mut shaded: BTreeMap<i32, Vec<Rect>> = BTreeMap::new();
    let mut blank: BTreeMap<Blank, Vec<Rect>> = BTreeMap::new();
    let mut values = Vec::new();
    let mut winners = [Vec::new(), Vec::new()];
    for (y, row) in grid.rows.iter().enumerate() {
        for (x, cell) in row.cells.iter().enumerate() {
            let rect = layout.cell(y, x);
            let winner = row.winner.filter(|(column, _)| *column == x);
            if let Some((_, proven)) = winner {
                winners[usize::from(proven)].push(rect);
            }
            match *cell {
                Cell::Blank(why) => blank.entry(why).or_default().push(rect),
                Cell::Speedup(speedup) => {
                    let shade = scale.shade(speedup);
                    shaded.entry(shade).or_default().push(rect);
                    let ink = layout.text.coloured(scale::ink(shade));
                    let style = winner.map_or(ink, |_| ink.bold());
                    values.extend(layout.values.then_some((speedup, rect, style)));
                }
            }
        }
    }
    for (shade, rects) in shaded {
        scene.rects(rects, scale::colour(shade));
    }
    for (why, rects) in blank {
        blanks(scene, why, rects);
    }
    for (speedup, rect, style) in values {
        let text = ratio(speedup);
        if style.width(&text) <= rect.width - 2.0 {
            scene.text(&text, rect.centre(), Anchor::Middle, style);
        }
    }
    for (proven, rects) in [false, true].into_iter().zip(winners) {
        frames(scene, grid, proven, &rects);
    }
}

/// Three digits.
pub fn ratio(speedup: f64) -> String {
    match speedup {
        ..0.00095 => format!("{speedup:.0e}"),
        ..0.0095 => format!("{speedup:.3}"),
        ..9.995 => format!("{speedup:.2}"),
        ..99.95 => format!("{speedup:.1}"),
        _ => format!("{speedup:.0}"),
    }
}

/// Each reason has a sign of its own, so that none relies on colour.
pub fn blanks(scene: &mut Scene, why: Blank, rects: Vec<Rect>) {
    const PALE: Colour = Colour::hex(0xe3e5e8);
    let (fill, ink, strokes): (_, _, &[&[Point]]) = match why {
        Blank::Noise => (
            NEUTRAL,
            Colour::MUTED,
            &[&[(-1.0, -0.4), (1.0, -0.4)], &[(-1.0, 0.4), (1.0, 0.4)]],
        ),
        Blank::Missing => (
            Colour::hex(0xd5d8dc),
            Colour::WHITE,
            &[&[(-1.0, 1.0), (1.0, -1.0)]],
        ),
        Blank::TooShort => (
            Colour::hex(0xf7ecb5),
            Colour::MUTED,
            &[&[(0.8, -0.9), (-0.8, 0.0), (0.8, 0.9)]],
        ),
        Blank::CutOff => (
            PALE,
            Colour::MUTED,
            &[&[(-0.8, -0.9), (0.8, 0.0), (-0.8, 0.9)]],
        ),
        Blank::Failed => (
            Colour::hex(0x3d4249),
            Colour::WHITE,
            &[&[(-1.0, -1.0), (1.0, 1.0)], &[(-1.0, 1.0), (1.0, -1.0)]],
        ),
    };
    let mut signs = Vec::new();
    for rect in &rects {
        let ((x, y), size) = (rect.centre(), (rect.height / 4.0).min(2.8));
        let place = |(dx, dy): &Point| (x + dx * size, y + dy * size);
        signs.extend(strokes.iter().map(|line| line.iter().map(place).collect()));
    }
    scene.rects(rects, fill);
    scene.lines(signs, Pen::new(ink, 0.9));
}

/// Marks winners. Beside proven ones, an unconfirmed winner's frame is dashed.
pub fn frames(scene: &mut Scene, grid: &Grid, proven: bool, rects: &[Rect]) {
    let any_proven = grid
        .rows
        .iter()
        .any(|r| r.winner.is_some_and(|(_, proven)| proven));
    let pen = Pen::new(Colour::INK, 1.2);
    let pen = if any_proven && !proven {
        pen.dashed()
    } else {
        pen
    };
    scene.lines(rects.iter().map(|rect| rect.outline()).collect(), pen);
}

fn axes(scene: &mut Scene, grid: &Grid, layout: &Layout) {
    for (y, row) in grid.rows.iter().enumerate() {
        let label = layout.text.shorten(&row.label, WIDEST_LABEL);
        let at = (-5.0, layout.cell(y, 0).centre().1);
        scene.text(&label, at, Anchor::End, layout.text);
    }
    let heading = Style::NOTE.bold();
    scene.text(&grid.row_title, (-5.0, -8.0), Anchor::End, heading);

    let numbers: Vec<String> = grid
        .columns
        .iter()
        .map(|c| layout.text.shorten(&c.label, WIDEST_LABEL))
        .collect();
    let style = if layout.values {
        layout.text
    } else {
        layout.text.sized(6.5)
    };
    let level = numbers.iter().all(|n| style.width(n) <= layout.width - 1.5);
    let bottom = grid.rows.len() as f32 * layout.height;
    // A tall figure has the numbers at both ends.
    let ends = [(-1.0, 0.0, Anchor::Start), (1.0, bottom, Anchor::End)];
    for (away, edge, anchor) in &ends[..1 + usize::from(grid.rows.len() > 25)] {
        for (x, number) in numbers.iter().enumerate() {
            let x = layout.cell(0, x).centre().0;
            match level {
                true => scene.text(number, (x, edge + away * 8.0), Anchor::Middle, style),
                false => scene.upright_text(number, (x, edge + away * 4.0), *anchor, style),
            }
        }
    }
    let middle = (numbers.len() as f32 * layout.width - layout.gap) / 2.0;
    let top = scene.extent().y;
    scene.text(
        &grid.column_title,
        (middle, top - 7.0),
        Anchor::Middle,
        heading,
    );
}

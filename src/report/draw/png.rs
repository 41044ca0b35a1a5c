//! A scene as PNG.

use std::io;

use foldhash::HashMap;
use tiny_skia::{
    Color, FillRule, LineCap, LineJoin, Mask, Paint, PathBuilder, Pixmap, Stroke, StrokeDash,
    Transform,
};

use super::{Colour, Mark, Pen, Point, Scene, Text, Weight};

/// Pixels per point: 216 dpi, and 144 dpi for a figure of over a million square points.
const SCALES: [f32; 2] = [3.0, 2.0];
const INCHES_PER_METRE: f32 = 39.37;

impl Scene {
    pub fn png(&self) -> io::Result<Vec<u8>> {
        let page = self.page();
        let scale = SCALES[usize::from(page.width * page.height > 1e6)];
        let (width, height) = ((page.width * scale) as u32, (page.height * scale) as u32);
        let mut canvas = Canvas {
            pixmap: Pixmap::new(width, height).ok_or(io::Error::other("the figure is too big"))?,
            view: Transform::from_scale(scale, scale).pre_translate(-page.x, -page.y),
            glyphs: HashMap::default(),
        };
        canvas.pixmap.fill(Color::WHITE);
        for mark in &self.marks {
            canvas.draw(mark);
        }

        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        let per_metre = (scale * 72.0 * INCHES_PER_METRE).round() as u32;
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit: png::Unit::Meter,
        }));
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        encoder.set_filter(png::Filter::Up);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&without_alpha(canvas.pixmap.data()))?;
        writer.finish()?;
        Ok(file)
    }
}

fn without_alpha(pixels: &[u8]) -> Vec<u8> {
    let (pixels, _) = pixels.as_chunks::<4>();
    let opaque = pixels
        .iter()
        .map(|&[red, green, blue, _]| [red, green, blue]);
    Vec::from_iter(opaque).into_flattened()
}

struct Canvas {
    pixmap: Pixmap,
    view: Transform,
    /// A heatmap draws the same ten digits thousands of times, so each is rasterised once.
    glyphs: HashMap<Stamp, Option<Glyph>>,
}

/// A glyph's coverage, and the offset of its corner from the pen's pixel.
type Glyph = (Mask, (i32, i32));

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stamp {
    character: char,
    weight: Weight,
    size: u32,
    upright: bool,
    /// Where in its pixel the glyph starts, in quarters.
    phase: (i32, i32),
}

impl Canvas {
    fn draw(&mut self, mark: &Mark) {
        match mark {
            Mark::Rects(rects, colour) => {
                let mut paint = paint(*colour);
                paint.anti_alias = false;
                let areas = rects.iter().filter_map(|rect| {
                    let area = tiny_skia::Rect::from_xywh(rect.x, rect.y, rect.width, rect.height);
                    area?.transform(self.view)
                });
                for area in areas {
                    (self.pixmap).fill_rect(area, &paint, Transform::identity(), None);
                }
            }
            Mark::Lines(lines, pen) => lines.iter().for_each(|line| self.stroke(line, *pen)),
            Mark::Text(text) => self.write(text),
        }
    }

    fn stroke(&mut self, line: &[Point], pen: Pen) {
        let mut path = PathBuilder::new();
        for &(x, y) in line {
            match path.is_empty() {
                true => path.move_to(x, y),
                false => path.line_to(x, y),
            }
        }
        let stroke = Stroke {
            width: pen.width,
            line_cap: LineCap::Round,
            line_join: LineJoin::Round,
            dash: (pen.dashes()).and_then(|dashes| StrokeDash::new(dashes.into(), 0.0)),
            ..Stroke::default()
        };
        if let Some(path) = path.finish() {
            (self.pixmap).stroke_path(&path, &paint(pen.colour), &stroke, self.view, None);
        }
    }

    fn write(&mut self, text: &Text) {
        let style = text.style;
        let [a, b, c, d, x, y] = text.matrix();
        let mut pen = self.view.pre_concat(Transform::from_row(a, b, c, d, x, y));
        for character in text.text.chars() {
            let [x, y] = [pen.tx, pen.ty].map(|at| (at * 4.0).round() as i32);
            let stamp = Stamp {
                character,
                weight: style.weight,
                size: style.size.to_bits(),
                upright: text.upright,
                phase: (x & 3, y & 3),
            };
            let glyph = self.glyphs.entry(stamp);
            if let Some((mask, (left, top))) = glyph.or_insert_with(|| rasterise(stamp, pen)) {
                let corner = ((x >> 2) + *left, (y >> 2) + *top);
                press(&mut self.pixmap, mask, corner, style.colour);
            }
            pen = pen.pre_translate(style.weight.font().advance(character) * style.size, 0.0);
        }
    }
}

fn rasterise(stamp: Stamp, mut pen: Transform) -> Option<Glyph> {
    let font = stamp.weight.font();
    let mut outline = Outline(PathBuilder::new());
    (font.face).outline_glyph(font.glyph(stamp.character), &mut outline)?;
    (pen.tx, pen.ty) = (stamp.phase.0 as f32 / 4.0, stamp.phase.1 as f32 / 4.0);
    let scale = font.ems(f32::from_bits(stamp.size));
    let path = outline.0.finish()?.transform(pen.pre_scale(scale, scale))?;
    let bounds = path.bounds().round_out()?;
    let mut mask = Mask::new(bounds.width(), bounds.height())?;
    let shift = Transform::from_translate(-bounds.x() as f32, -bounds.y() as f32);
    mask.fill_path(&path, FillRule::Winding, true, shift);
    Some((mask, (bounds.x(), bounds.y())))
}

/// Blends a colour into the pixmap, which is opaque, as far as the mask covers it.
fn press(pixmap: &mut Pixmap, mask: &Mask, (left, top): (i32, i32), colour: Colour) {
    let stride = pixmap.width() as usize;
    let (left, top) = (left.max(0) as usize, top.max(0) as usize);
    let rows = pixmap.data_mut().chunks_exact_mut(4 * stride).skip(top);
    for (row, coverage) in rows.zip(mask.data().chunks_exact(mask.width() as usize)) {
        for (pixel, &cover) in row.chunks_exact_mut(4).skip(left).zip(coverage) {
            for (channel, ink) in pixel.iter_mut().zip(colour.0) {
                let [under, ink, cover] = [*channel, ink, cover].map(u16::from);
                *channel = ((ink * cover + under * (255 - cover)) / 255) as u8;
            }
        }
    }
}

fn paint(Colour([red, green, blue]): Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, 255);
    paint
}

struct Outline(PathBuilder);

impl ttf_parser::OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}

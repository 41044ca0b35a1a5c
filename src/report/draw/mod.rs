//! A figure as a list of marks, which becomes SVG, PDF or PNG with the same layout in each.
//!
//! Lengths are in points and y grows downwards. Marks may lie anywhere: the page is cut to fit.

mod font;
mod pdf;
mod png;
mod svg;

pub use font::{Style, Weight};

const MARGIN: f32 = 12.0;

pub type Point = (f32, f32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    pub const WHITE: Colour = Colour::hex(0xffffff);
    pub const INK: Colour = Colour::hex(0x1b1f24);
    pub const MUTED: Colour = Colour::hex(0x59626c);
    pub const RULE: Colour = Colour::hex(0xb4bbc3);

    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Colour([red, green, blue])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn new((x, y): Point, width: f32, height: f32) -> Self {
        Rect {
            x,
            y,
            width,
            height,
        }
    }

    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn centre(self) -> Point {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }

    pub fn inset(self, by: f32) -> Self {
        let (width, height) = (self.width - 2.0 * by, self.height - 2.0 * by);
        Rect::new((self.x + by, self.y + by), width, height)
    }

    pub fn outline(self) -> Vec<Point> {
        let (x, y, right, bottom) = (self.x, self.y, self.right(), self.bottom());
        vec![(x, y), (right, y), (right, bottom), (x, bottom), (x, y)]
    }
}

/// Lines have round ends and corners.
#[derive(Clone, Copy, Debug)]
pub struct Pen {
    colour: Colour,
    width: f32,
    dashed: bool,
}

impl Pen {
    pub const fn new(colour: Colour, width: f32) -> Self {
        Pen {
            colour,
            width,
            dashed: false,
        }
    }

    pub const fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }

    fn dashes(self) -> Option<[f32; 2]> {
        self.dashed.then_some([2.0 * self.width, 2.6 * self.width])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

struct Text {
    text: String,
    /// The anchor, on the baseline.
    at: Point,
    style: Style,
    anchor: Anchor,
    /// Reads from bottom to top.
    upright: bool,
}

impl Text {
    /// The place of a point that lies `along` the baseline from the first glyph, and `up` from it.
    fn place(&self, along: f32, up: f32) -> Point {
        let along = along
            - match self.anchor {
                Anchor::Start => 0.0,
                Anchor::Middle => self.style.width(&self.text) / 2.0,
                Anchor::End => self.style.width(&self.text),
            };
        match self.upright {
            true => (self.at.0 - up, self.at.1 - along),
            false => (self.at.0 + along, self.at.1 - up),
        }
    }

    /// The matrix from a glyph's space, where y grows upwards, to the scene's.
    fn matrix(&self) -> [f32; 6] {
        let (x, y) = self.place(0.0, 0.0);
        match self.upright {
            true => [0.0, -1.0, -1.0, 0.0, x, y],
            false => [1.0, 0.0, 0.0, -1.0, x, y],
        }
    }
}

enum Mark {
    Rects(Vec<Rect>, Colour),
    Lines(Vec<Vec<Point>>, Pen),
    Text(Text),
}

pub struct Scene {
    title: String,
    marks: Vec<Mark>,
    least: Point,
    most: Point,
}

impl Scene {
    /// The title names the figure for screen readers and PDF viewers. It is not drawn.
    pub fn new(title: &str) -> Self {
        Scene {
            title: printable(title),
            marks: Vec::new(),
            least: (0.0, 0.0),
            most: (0.0, 0.0),
        }
    }

    pub fn rects(&mut self, rects: Vec<Rect>, colour: Colour) {
        for rect in &rects {
            self.reach((rect.x, rect.y));
            self.reach((rect.right(), rect.bottom()));
        }
        (self.marks).extend((!rects.is_empty()).then_some(Mark::Rects(rects, colour)));
    }

    pub fn lines(&mut self, lines: Vec<Vec<Point>>, pen: Pen) {
        lines.iter().flatten().for_each(|point| self.reach(*point));
        (self.marks).extend((!lines.is_empty()).then_some(Mark::Lines(lines, pen)));
    }

    pub fn line(&mut self, points: impl Into<Vec<Point>>, pen: Pen) {
        self.lines(vec![points.into()], pen);
    }

    /// Dots that would hide one another are drawn once, so a million make a small file.
    pub fn dots(&mut self, centres: impl IntoIterator<Item = Point>, size: f32, colour: Colour) {
        let mut taken = foldhash::HashSet::default();
        let cell = |at: f32| (at / size * 1.5).round() as i32;
        let visible = (centres.into_iter()).filter(|(x, y)| taken.insert((cell(*x), cell(*y))));
        let strokes = visible.map(|(x, y)| vec![(x, y), (x + 0.02, y)]);
        self.lines(strokes.collect(), Pen::new(colour, size));
    }

    /// `at` is level with the middle of the digits.
    pub fn text(&mut self, text: &str, (x, y): Point, anchor: Anchor, style: Style) {
        self.write(text, (x, y + style.half_height()), anchor, style, false);
    }

    pub fn upright_text(&mut self, text: &str, (x, y): Point, anchor: Anchor, style: Style) {
        self.write(text, (x + style.half_height(), y), anchor, style, true);
    }

    fn write(&mut self, text: &str, at: Point, anchor: Anchor, style: Style, upright: bool) {
        if text.is_empty() {
            return;
        }
        let text = Text {
            text: printable(text),
            at,
            style,
            anchor,
            upright,
        };
        self.reach(text.place(0.0, 0.8 * style.size));
        self.reach(text.place(style.width(&text.text), -0.25 * style.size));
        self.marks.push(Mark::Text(text));
    }

    fn reach(&mut self, (x, y): Point) {
        self.least = (self.least.0.min(x), self.least.1.min(y));
        self.most = (self.most.0.max(x), self.most.1.max(y));
    }

    /// What the marks so far cover.
    pub fn extent(&self) -> Rect {
        let (least, most) = (self.least, self.most);
        Rect::new(least, most.0 - least.0, most.1 - least.1)
    }

    /// Puts a title and a smaller line above everything else.
    pub fn head(&mut self, subtitle: &str) {
        let extent = self.extent();
        let width = extent.width.max(260.0);
        let mut y = extent.y - 6.0;
        let title = self.title.clone();
        for (text, style) in [(subtitle, Style::NOTE), (&title, Style::TITLE)] {
            for line in style.wrap(text, width, 3).iter().rev() {
                y -= style.line_height();
                self.text(line, (extent.x, y + style.size / 2.0), Anchor::Start, style);
            }
            y -= 1.5;
        }
    }

    /// On whole points, so that a grid of whole points meets whole pixels.
    fn page(&self) -> Rect {
        let page = self.extent().inset(-MARGIN);
        let (x, y) = (page.x.floor(), page.y.floor());
        Rect::new((x, y), page.right().ceil() - x, page.bottom().ceil() - y)
    }
}

/// XML has no way to hold a control character.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}

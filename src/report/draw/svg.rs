//! A scene as SVG, which a page can also hold inline.

use std::fmt::{self, Display, Formatter};

use quick_xml::escape::escape;

use super::{Anchor, Colour, Mark, Scene, Text, Weight};

/// After the typeface that the layout was made for come others that are no wider.
const FAMILIES: &str = "'Noto Sans','Helvetica Neue',Helvetica,Arial,'Liberation Sans',sans-serif";

const LONG_TEXT: usize = 24;

/// From here on, the typeface lacks the characters, and their widths are not known.
const FIRST_WIDE: char = '\u{2400}';

impl Scene {
    pub fn svg(&self) -> String {
        Svg(self).to_string()
    }
}

struct Svg<'a>(&'a Scene);

impl Display for Svg<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let page = self.0.page();
        let (x, y, width, height) = (page.x, page.y, page.width, page.height);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}pt" height="{height}pt" viewBox="{x} {y} {width} {height}" font-family="{FAMILIES}" stroke-linecap="round" stroke-linejoin="round">"#
        )?;
        writeln!(f, "<title>{}</title>", escape(&self.0.title))?;
        writeln!(
            f,
            r##"<path fill="#fff" d="M{x} {y}h{width}v{height}h-{width}z"/>"##
        )?;
        for run in self.0.marks.chunk_by(same_style) {
            match &run[0] {
                Mark::Rects(rects, colour) => {
                    write!(f, r#"<path fill="{colour}" d=""#)?;
                    for rect in rects {
                        let [x, y, w, h] = [rect.x, rect.y, rect.width, rect.height].map(short);
                        write!(f, "M{x} {y}h{w}v{h}h{}z", -w)?;
                    }
                    writeln!(f, r#""/>"#)?;
                }
                Mark::Lines(lines, pen) => {
                    let (colour, width) = (pen.colour, pen.width);
                    write!(
                        f,
                        r#"<path fill="none" stroke="{colour}" stroke-width="{width}" "#
                    )?;
                    if let Some([on, off]) = pen.dashes().map(|dashes| dashes.map(short)) {
                        write!(f, r#"stroke-dasharray="{on} {off}" "#)?;
                    }
                    write!(f, r#"d=""#)?;
                    for (position, (x, y)) in lines.iter().flat_map(|l| l.iter().enumerate()) {
                        let command = if position == 0 { 'M' } else { 'L' };
                        write!(f, "{command}{} {}", short(*x), short(*y))?;
                    }
                    writeln!(f, r#""/>"#)?;
                }
                Mark::Text(first) => texts(f, first, run)?,
            }
        }
        writeln!(f, "</svg>")
    }
}

fn same_style(a: &Mark, b: &Mark) -> bool {
    matches!((a, b), (Mark::Text(a), Mark::Text(b)) if (a.style, a.anchor) == (b.style, b.anchor))
}

fn texts(f: &mut Formatter<'_>, first: &Text, run: &[Mark]) -> fmt::Result {
    let (size, colour) = (first.style.size, first.style.colour);
    let weight = match first.style.weight {
        Weight::Regular => "",
        Weight::Bold => r#" font-weight="bold""#,
    };
    let anchor = match first.anchor {
        Anchor::Start => "",
        Anchor::Middle => r#" text-anchor="middle""#,
        Anchor::End => r#" text-anchor="end""#,
    };
    write!(
        f,
        r#"<g font-size="{size}" fill="{colour}"{weight}{anchor}>"#
    )?;
    for mark in run {
        let Mark::Text(text) = mark else { continue };
        let (x, y) = (short(text.at.0), short(text.at.1));
        write!(f, r#"<text x="{x}" y="{y}""#)?;
        if text.upright {
            write!(f, r#" transform="rotate(-90 {x} {y})""#)?;
        }
        // A browser's last resort is wider, and long lines would run into their neighbours.
        if text.text.len() > LONG_TEXT && text.text.chars().all(|c| c < FIRST_WIDE) {
            let width = short(text.style.width(&text.text));
            write!(
                f,
                r#" textLength="{width}" lengthAdjust="spacingAndGlyphs""#
            )?;
        }
        write!(f, ">{}</text>", escape(&text.text))?;
    }
    writeln!(f, "</g>")
}

/// A hundredth of a point is finer than any printer.
fn short(length: f32) -> f32 {
    (length * 100.0).round() / 100.0
}

impl Display for Colour {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

//! The bundled typeface, and the measuring of text that layout needs.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

use super::Colour;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weight {
    Regular,
    Bold,
}

pub(super) struct Font {
    pub name: &'static str,
    pub data: &'static [u8],
    pub face: Face<'static>,
    /// The widths of ASCII, which is nearly all that gets measured.
    ascii: Vec<f32>,
}

static FONTS: LazyLock<[Font; 2]> = LazyLock::new(|| {
    let files = [
        ("NotoSans", ttf_noto_sans::REGULAR),
        ("NotoSans-Bold", ttf_noto_sans::BOLD),
    ];
    files.map(|(name, data)| {
        let mut font = Font {
            name,
            data,
            face: Face::parse(data, 0).expect("the bundled font is sound"),
            ascii: Vec::new(),
        };
        font.ascii = ('\0'..'\x7f').map(|c| font.advance(c)).collect();
        font
    })
});

impl Weight {
    pub(super) fn font(self) -> &'static Font {
        &FONTS[self as usize]
    }
}

impl Font {
    /// A character that the font lacks is drawn as a box.
    pub fn glyph(&self, character: char) -> GlyphId {
        self.face.glyph_index(character).unwrap_or_default()
    }

    /// In ems. A missing character gets a whole one, as a browser will find a wide glyph for it.
    pub fn advance(&self, character: char) -> f32 {
        self.ascii
            .get(character as usize)
            .copied()
            .unwrap_or_else(|| {
                let glyph = self.face.glyph_index(character);
                let units = glyph.and_then(|glyph| self.face.glyph_hor_advance(glyph));
                units.map_or(1.0, |units| self.ems(units))
            })
    }

    pub fn ems(&self, units: impl Into<f32>) -> f32 {
        units.into() / f32::from(self.face.units_per_em())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub size: f32,
    pub weight: Weight,
    pub colour: Colour,
}

impl Style {
    pub const LABEL: Style = Style {
        size: 8.0,
        weight: Weight::Regular,
        colour: Colour::INK,
    };
    pub const NOTE: Style = Style::LABEL.coloured(Colour::MUTED);
    pub const TITLE: Style = Style::LABEL.sized(11.5).bold();

    pub const fn sized(self, size: f32) -> Self {
        Style { size, ..self }
    }

    pub const fn coloured(self, colour: Colour) -> Self {
        Style { colour, ..self }
    }

    pub const fn bold(mut self) -> Self {
        self.weight = Weight::Bold;
        self
    }

    pub fn line_height(self) -> f32 {
        1.35 * self.size
    }

    pub(super) fn half_height(self) -> f32 {
        0.36 * self.size
    }

    pub fn width(self, text: &str) -> f32 {
        let font = self.weight.font();
        text.chars().map(|c| font.advance(c)).sum::<f32>() * self.size
    }

    /// The first of the characters, as many as fit.
    fn fitting(self, characters: impl Iterator<Item = char>, width: f32) -> Vec<char> {
        let mut room = width;
        let fits = |character: &char| {
            room -= self.weight.font().advance(*character) * self.size;
            room >= 0.0
        };
        characters.take_while(fits).collect()
    }

    /// Cuts out the middle, since names tend to differ at one end.
    pub fn shorten(self, text: &str, width: f32) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let half = (width - self.width("…")) / 2.0;
        let start = self.fitting(text.chars(), half).into_iter();
        let end = self.fitting(text.chars().rev(), half).into_iter().rev();
        start.chain(['…']).chain(end).collect()
    }

    /// Breaks at spaces. What does not fit in `most` lines becomes an ellipsis.
    pub fn wrap(self, text: &str, width: f32, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            let full = lines.len() == most;
            match lines.last_mut() {
                Some(line) if self.width(line) + self.width(" ") + self.width(word) <= width => {
                    *line += " ";
                    *line += word;
                }
                Some(line) if full => {
                    *line += " …";
                    break;
                }
                _ => lines.push(self.shorten(word, width)),
            }
        }
        lines
    }
}

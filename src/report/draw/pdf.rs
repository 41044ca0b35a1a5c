//! A scene as a one-page vector PDF. Its text is real text, in an embedded subset of the font.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use indexmap::IndexSet;
use pdf_writer::types::{
    CidFontType, FontFlags, LineCapStyle, LineJoinStyle, SystemInfo, UnicodeCmap,
};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Ref, Str, TextStr};
use subsetter::GlyphRemapper;

use super::font::Font;
use super::{Colour, Mark, Scene, Weight};

const WEIGHTS: [(Weight, Name); 2] = [(Weight::Regular, Name(b"R")), (Weight::Bold, Name(b"B"))];

const IDENTITY: SystemInfo = SystemInfo {
    registry: Str(b"Adobe"),
    ordering: Str(b"Identity"),
    supplement: 0,
};

/// The characters that one font draws. A character's code is its position from 1, so even one
/// without a glyph can be searched for and copied.
type Characters = IndexSet<char, foldhash::fast::RandomState>;

impl Scene {
    pub fn pdf(&self) -> io::Result<Vec<u8>> {
        let mut used: [Characters; 2] = Default::default();
        let content = self.content(&mut used);
        let mut ids = Ref::new(1);
        let [catalog, pages, page_id, stream, info] = [(); 5].map(|()| ids.bump());
        let mut pdf = Pdf::new();
        pdf.set_version(1, 5);
        let mut fonts = Vec::new();
        for ((weight, name), characters) in WEIGHTS.into_iter().zip(&used) {
            if !characters.is_empty() {
                fonts.push((name, embed(&mut pdf, &mut ids, weight.font(), characters)?));
            }
        }
        pdf.catalog(catalog).pages(pages);
        pdf.pages(pages).kids([page_id]).count(1);
        let size = self.page();
        let mut page = pdf.page(page_id);
        page.parent(pages).contents(stream);
        page.media_box(pdf_writer::Rect::new(0.0, 0.0, size.width, size.height));
        page.resources().fonts().pairs(fonts);
        page.finish();
        (pdf.stream(stream, &deflate(&content)?)).filter(Filter::FlateDecode);
        (pdf.document_info(info).title(TextStr(&self.title))).producer(TextStr("tunewright"));
        Ok(pdf.finish())
    }

    fn content(&self, used: &mut [Characters; 2]) -> Vec<u8> {
        let page = self.page();
        let channels = |colour: Colour| colour.0.map(|channel| f32::from(channel) / 255.0);
        let fill = |content: &mut Content, colour| {
            let [red, green, blue] = channels(colour);
            content.set_fill_rgb(red, green, blue);
        };
        let mut content = Content::new();
        content.transform([1.0, 0.0, 0.0, -1.0, -page.x, page.bottom()]);
        content.set_line_cap(LineCapStyle::RoundCap);
        content.set_line_join(LineJoinStyle::RoundJoin);
        for mark in &self.marks {
            match mark {
                Mark::Rects(rects, colour) => {
                    fill(&mut content, *colour);
                    for rect in rects {
                        content.rect(rect.x, rect.y, rect.width, rect.height);
                    }
                    content.fill_nonzero();
                }
                Mark::Lines(lines, pen) => {
                    let [red, green, blue] = channels(pen.colour);
                    content.set_stroke_rgb(red, green, blue);
                    content.set_line_width(pen.width);
                    content.set_dash_pattern(pen.dashes().into_iter().flatten(), 0.0);
                    for (position, &(x, y)) in lines.iter().flat_map(|l| l.iter().enumerate()) {
                        match position {
                            0 => content.move_to(x, y),
                            _ => content.line_to(x, y),
                        };
                    }
                    content.stroke();
                }
                Mark::Text(text) => {
                    let weight = text.style.weight as usize;
                    let codes: Vec<u8> = (text.text.chars())
                        .flat_map(|c| {
                            (used[weight].insert_full(c).0 as u16)
                                .saturating_add(1)
                                .to_be_bytes()
                        })
                        .collect();
                    fill(&mut content, text.style.colour);
                    content.begin_text();
                    content.set_font(WEIGHTS[weight].1, text.style.size);
                    content.set_text_matrix(text.matrix()).show(Str(&codes));
                    content.end_text();
                }
            }
        }
        content.finish().into_vec()
    }
}

fn embed(pdf: &mut Pdf, ids: &mut Ref, font: &Font, characters: &Characters) -> io::Result<Ref> {
    let [composite, descendant, descriptor, file, glyph_map, text_map] =
        [(); 6].map(|()| ids.bump());
    let mut subset = GlyphRemapper::new();
    let mut glyphs = vec![0, 0];
    let mut meanings = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
    for (code, character) in (1..=u16::MAX).zip(characters) {
        glyphs.extend(subset.remap(font.glyph(*character).0).to_be_bytes());
        meanings.pair(code, *character);
    }
    // Subsets need different names, or a paper that includes two figures may get one font for both.
    let hash = xxhash_rust::xxh3::xxh3_64(String::from_iter(characters).as_bytes());
    let tag = hash.to_le_bytes().map(|byte| char::from(b'A' + byte % 26));
    let name = format!("{}+{}", String::from_iter(&tag[..6]), font.name);
    let name = Name(name.as_bytes());

    (pdf.type0_font(composite).base_font(name))
        .encoding_predefined(Name(b"Identity-H"))
        .descendant_font(descendant)
        .to_unicode(text_map);
    (pdf.cid_font(descendant).subtype(CidFontType::Type2))
        .base_font(name)
        .system_info(IDENTITY)
        .font_descriptor(descriptor)
        .cid_to_gid_map_stream(glyph_map)
        .widths()
        .consecutive(1, characters.iter().map(|c| 1000.0 * font.advance(*c)));
    let thousandths = |units: i16| 1000.0 * font.ems(units);
    let bounds = font.face.global_bounding_box();
    let [left, bottom, right, top] =
        [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(thousandths);
    (pdf.font_descriptor(descriptor).name(name))
        .flags(FontFlags::SYMBOLIC)
        .bbox(pdf_writer::Rect::new(left, bottom, right, top))
        .italic_angle(0.0)
        .ascent(thousandths(font.face.ascender()))
        .descent(thousandths(font.face.descender()))
        .cap_height(thousandths(font.face.capital_height().unwrap_or_default()))
        .stem_v(80.0)
        .font_file2(file);
    let outlines = subsetter::subset(font.data, 0, &subset).map_err(io::Error::other)?;
    (pdf.stream(file, &deflate(&outlines)?)).filter(Filter::FlateDecode);
    pdf.stream(glyph_map, &glyphs);
    pdf.cmap(text_map, &meanings.finish());
    Ok(composite)
}

fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(bytes)?;
    encoder.finish()
}

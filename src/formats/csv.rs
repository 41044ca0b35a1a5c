//! A table as CSV.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use crate::analysis::{Field, Table};

/// Rows are formatted in parallel, a few blocks at a time to bound the memory.
const BLOCK_ROWS: usize = 1024;
const BLOCKS_AT_ONCE: usize = 16;

pub fn write_csv(table: &Table, mut out: impl Write) -> io::Result<()> {
    let mut header = csv::Writer::from_writer(&mut out);
    let guarded = |name: &str| format!("{}{name}", if could_be_formula(name) { "'" } else { "" });
    header.write_record(table.columns.iter().map(|column| guarded(&column.name)))?;
    header.flush()?;
    drop(header);
    let blocks: Vec<Range<usize>> = table.blocks(BLOCK_ROWS).collect();
    for wave in blocks.chunks(BLOCKS_AT_ONCE) {
        let texts = wave.par_iter().map(|rows| format(table, rows.clone()));
        for text in texts.collect::<io::Result<Vec<_>>>()? {
            out.write_all(&text)?;
        }
    }
    out.flush()
}

fn format(table: &Table, rows: Range<usize>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let (mut text, mut digits) = (String::new(), itoa::Buffer::new());
    for row in rows {
        for column in &table.columns {
            text.clear();
            let field = column.get(row);
            writer.write_field(match &field {
                Field::Null => "",
                Field::Text(plain) if !could_be_formula(plain) => plain,
                Field::Int(int) => digits.format(*int),
                _ => {
                    text.extend(matches!(field, Field::Text(_)).then_some('\''));
                    write!(text, "{field}").map_err(io::Error::other)?;
                    &text
                }
            })?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// A cell's text as it was before it was written.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| could_be_formula(text))
        .unwrap_or(cell)
}

/// Whether a spreadsheet might run the text. Flags such as `-O3` must stay as they are, and can:
/// a formula does nothing without a call or a link to another program.
fn could_be_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '@', '\t', '\r'])
        || text.starts_with('-') && text.contains(['(', '|'])
}

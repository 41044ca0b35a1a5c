//! Tuples of inputs from a CSV file: a row of names, and then a row for each dataset.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::inputs::{MAX_DATASETS, Tuples};
use super::load::read_text;
use super::names::is_identifier;
use super::node::MAX_KEYS;
use crate::value::Value;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// `1,024`, `0,5`, `1 024` or `1'024`: a number to a person, but which one depends on the person.
static LOCAL_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(\d[\d.]*,[\d.,]*\d|\d{1,3}([\s'’.]\d{3})+([.,]\d+)?)$")
        .expect("the pattern is valid")
});

/// Where semicolons part the cells, a point mostly parts thousands.
static THOUSANDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").expect("the pattern is valid"));

/// A line's number, and its cells.
type Line = (u64, csv::StringRecord);

/// Whether some text is the name of such a file.
pub fn is_named(text: &str) -> bool {
    let text = text.to_lowercase();
    text.ends_with(".csv") || text.ends_with(".tsv")
}

/// An error starts with `shown`, the path as the user wrote it.
pub fn read(path: &Path, shown: &str) -> Result<Tuples, String> {
    let text = read_text(path).map_err(|error| error.to_string())?;
    parse(&text).map_err(|(line, cause)| format!("{shown}, line {line}: {cause}"))
}

fn parse(text: &str) -> Result<Tuples, (u64, String)> {
    let lines = lines(text)?;
    let [(header_line, header), body @ ..] = &lines[..] else {
        return Err((1, "the file is empty".to_owned()));
    };
    let width = lines.iter().map(|(_, cells)| cells.len()).max();
    let (mut names, mut columns) = (Vec::new(), Vec::new());
    for at in 0..width.unwrap_or(0) {
        let cells = body
            .iter()
            .map(|(line, cells)| (*line, cells.get(at).unwrap_or("")));
        match (
            header.get(at).unwrap_or(""),
            cells.clone().find(|(_, cell)| !cell.is_empty()),
        ) {
            (_, None) if !body.is_empty() => {}
            ("", None) => {}
            ("", Some((line, cell))) => {
                let cause = format!(
                    "`{cell}` is in a column with no name in line {header_line}, which must name every input"
                );
                return Err((line, cause));
            }
            (name, _) if !is_identifier(name) => {
                let cause = format!(
                    "`{name}` is not a name: the first row names the inputs, with letters, digits and `_`"
                );
                return Err((*header_line, cause));
            }
            (name, _) => {
                names.push(name.into());
                columns.push(column(name, cells)?);
            }
        }
    }
    if body.is_empty() {
        return Err((
            *header_line,
            "no row of values follows the names".to_owned(),
        ));
    }
    let row = |at: usize| columns.iter().map(|column| column[at]).collect();
    let rows = (0..body.len()).map(row).collect();
    Ok(Tuples { names, rows })
}

/// Those that hold something. The separator is the one that the first of them has.
fn lines(text: &str) -> Result<Vec<Line>, (u64, String)> {
    let is_filler = |start: &str| start.starts_with("sep=") || start.starts_with('#');
    let header =
        (text.lines()).find(|line| !is_filler(line) && line.contains(char::is_alphanumeric));
    let separator =
        (SEPARATORS.into_iter()).find(|s| header.is_some_and(|h| h.as_bytes().contains(s)));
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(separator.unwrap_or(b','))
        .from_reader(text.as_bytes());
    let mut lines = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for cells in reader.into_records() {
        let mut cells = cells.map_err(|error| (line, error.to_string()))?;
        // The reader's own count puts a row on the first of the empty lines before it.
        let after_last = cells.position().map_or(0, |at| at.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches('\n').len();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let is_preamble = lines.is_empty() && cells.get(0).is_some_and(is_filler);
        // A spreadsheet can save thousands of empty columns.
        let filled = cells
            .iter()
            .rev()
            .skip_while(|cell| cell.is_empty())
            .count();
        if separator == Some(b';')
            && let Some(cell) = cells.iter().find(|cell| THOUSANDS.is_match(cell))
        {
            let cause = format!(
                "`{cell}` is ambiguous between semicolons: write thousands as 1024, or part the cells with commas"
            );
            return Err((line, cause));
        } else if filled > MAX_KEYS {
            return Err((line, format!("a file is limited to {MAX_KEYS} columns")));
        } else if !is_preamble && filled > 0 {
            cells.truncate(filled);
            lines.push((line, cells));
        }
        if lines.len() > MAX_DATASETS + 1 {
            return Err((
                line,
                format!("a file is limited to {MAX_DATASETS} datasets"),
            ));
        }
    }
    Ok(lines)
}

/// A column is all numbers, all booleans or all text, so that a slip does not turn sizes into text.
fn column<'a>(
    name: &str,
    cells: impl Iterator<Item = (u64, &'a str)> + Clone,
) -> Result<Vec<Value>, (u64, String)> {
    // `007` is part of a file's name rather than 7.
    let is_padded =
        |cell: &str| cell.len() > 1 && cell.starts_with('0') && cell.parse::<u64>().is_ok();
    let is_text = cells.clone().any(|(_, cell)| is_padded(cell));
    let kind = |value: &Value| match value {
        Value::Bool(_) => "a boolean",
        Value::Int(_) | Value::Float(_) => "a number",
        Value::Text(_) => "text",
    };
    let mut values: Vec<Value> = Vec::new();
    for (line, cell) in cells {
        let value = if is_text { cell.into() } else { typed(cell) };
        let cause = match values.first().map(kind) {
            _ if cell.is_empty() => format!("there is no value for `{name}`"),
            _ if cell.contains('\0') => "text cannot hold a NUL character".to_owned(),
            _ if kind(&value) == "text" && LOCAL_NUMBER.is_match(cell) => {
                format!("`{cell}` is ambiguous: write numbers as 1024 or 0.5")
            }
            Some(first) if first != kind(&value) => {
                format!(
                    "`{cell}` is {}, but `{name}` starts with {first}",
                    kind(&value)
                )
            }
            _ => {
                values.push(value);
                continue;
            }
        };
        return Err((line, cause));
    }
    Ok(values)
}

fn typed(cell: &str) -> Value {
    let number = cell.replace('−', "-");
    let float = number.parse().ok().filter(|x: &f64| x.is_finite());
    (number.parse().ok().map(Value::Int))
        .or(float.map(Value::Float))
        .or(cell.to_lowercase().parse().ok().map(Value::Bool))
        .unwrap_or_else(|| cell.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_full_rows_or_a_line_within_it() {
        let parts = [
            "a", "b_1", "7", "0.5", "true", "é", ",", ",", ";", "\n", "\n", "\"", " ", "#",
        ];
        let (mut rng, mut read) = (fastrand::Rng::with_seed(8), 0);
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..10))
                .filter_map(|_| rng.choice(parts))
                .collect();
            match parse(&text) {
                Ok(Tuples { names, rows }) => {
                    assert!(!rows.is_empty() && rows.iter().all(|row| row.len() == names.len()));
                    read += 1;
                }
                Err((line, _)) => assert!(line as usize <= 1 + text.matches('\n').count()),
            }
        }
        assert!(read > 20, "{read}");
    }
}

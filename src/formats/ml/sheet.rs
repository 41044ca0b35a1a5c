//! A CSV file as a spreadsheet may have saved it, with errors that name the line.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use crate::formats::Unreadable;
use crate::formats::csv::unguarded;
use crate::formats::text::parse_file;

/// How other tools write a missing number.
const MISSING: [&str; 6] = ["", "na", "n/a", "nan", "null", "none"];

pub struct Sheet {
    path: PathBuf,
    pub header: Vec<String>,
    rows: Vec<StringRecord>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    sheet: &'a Sheet,
    cells: &'a StringRecord,
}

impl Sheet {
    /// The header is the first row with the column `key`.
    pub fn read(path: &Path, key: &str) -> Result<Self, Unreadable> {
        let is_header = |row: &StringRecord| row.iter().any(|cell| cell.eq_ignore_ascii_case(key));
        let (header, rows) = parse_file(path, &mut Vec::new(), |text| {
            let split = |separator| {
                let mut reader = csv::ReaderBuilder::new();
                reader
                    .delimiter(separator)
                    .has_headers(false)
                    .flexible(true)
                    .trim(csv::Trim::All);
                let mut rows = reader.from_reader(text.as_bytes()).into_records().flatten();
                let header = rows.by_ref().take(20).find(is_header)?;
                Some((
                    header,
                    Vec::from_iter(rows.filter(|row| !row.as_slice().is_empty())),
                ))
            };
            let found = b",;\t|".iter().copied().find_map(split);
            found.ok_or(format!("expected a header with the column `{key}`"))
        })?;
        let sheet = Sheet {
            path: path.to_owned(),
            header: header
                .iter()
                .map(|name| unguarded(name).to_owned())
                .collect(),
            rows,
        };
        let named = sheet
            .header
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.is_empty());
        if let Some((_, name)) = named
            .clone()
            .find(|(at, name)| sheet.find(name) != Some(*at))
        {
            return Err(Unreadable::new(
                path,
                format!("two columns are named `{name}`"),
            ));
        }
        let width = named.map(|(at, _)| at + 1).max().unwrap_or(0);
        let is_ragged = |row: &Row| row.cells.iter().skip(width).any(|cell| !cell.is_empty());
        let ragged = sheet
            .rows()
            .find(is_ragged)
            .map(|row| row.error("it has more cells than the header"));
        ragged.map_or(Ok(sheet), Err)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.header
            .iter()
            .position(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn column(&self, name: &str) -> Result<usize, Unreadable> {
        let missing = || {
            self.error(format!(
                "it has no column `{name}`, only: {}",
                self.header.join(", ")
            ))
        };
        self.find(name).ok_or_else(missing)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|cells| Row { sheet: self, cells })
    }

    pub fn error(&self, cause: impl Display) -> Unreadable {
        Unreadable::new(&self.path, cause)
    }
}

impl<'a> Row<'a> {
    pub fn text(self, column: usize) -> &'a str {
        unguarded(self.cells.get(column).unwrap_or_default())
    }

    pub fn filled(self, column: usize) -> Result<&'a str, Unreadable> {
        let empty = || self.error(format!("`{}` is empty", self.sheet.header[column]));
        Some(self.text(column))
            .filter(|text| !text.is_empty())
            .ok_or_else(empty)
    }

    pub fn number(self, column: usize) -> Result<Option<f64>, Unreadable> {
        let text = self.text(column);
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number)),
            _ if MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) => Ok(None),
            _ if text.contains(',') => {
                Err(self.wrong(column, "a number with a decimal point and no comma"))
            }
            _ => Err(self.wrong(column, "a number")),
        }
    }

    pub fn whole(self, column: usize) -> Result<u32, Unreadable> {
        let whole = self
            .number(column)?
            .filter(|number| f64::from(*number as u32) == *number);
        whole
            .map(|number| number as u32)
            .ok_or_else(|| self.wrong(column, "a whole number"))
    }

    pub fn wrong(self, column: usize, expected: &str) -> Unreadable {
        let (name, text) = (&self.sheet.header[column], self.text(column));
        self.error(format!(
            "`{name}` is `{}`; expected {expected}",
            text.escape_debug()
        ))
    }

    pub fn error(self, cause: impl Display) -> Unreadable {
        let line = self.cells.position().map_or(0, csv::Position::line);
        self.sheet.error(format!("line {line}: {cause}"))
    }
}

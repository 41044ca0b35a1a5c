//! A table as the page shows it: its leading rows, and the columns that say something.

use serde::Serialize;

use crate::analysis::units::{number, seconds};
use crate::analysis::{Column, Field, Kind, Table};

/// Of a longer table the page has this many rows, and the CSV file the rest.
const MOST_ROWS: usize = 400;
const MOST_CHARS: usize = 20_000;

/// Columns that are stated once, above the table, when all rows agree on them.
const SETTING: [&str; 9] = [
    "experiment",
    "compiler",
    "program",
    "command",
    "dataset",
    "cpu",
    "platform",
    "device",
    "objective",
];
const CODE: [&str; 11] = [
    "flags",
    "params",
    "best_flags",
    "best_params",
    "best",
    "flag",
    "parameter",
    "suspects",
    "message",
    "replay",
    "class",
];

/// How one table is presented.
pub struct Plan<'t, 'a> {
    pub table: &'t Table<'a>,
    pub title: &'static str,
    pub about: &'static str,
    /// Their names, with spaces between.
    pub columns: &'static str,
    /// The column whose greatest values are kept when the table is cut.
    pub rank_by: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Sheet {
    name: &'static str,
    title: &'static str,
    about: &'static str,
    total: usize,
    shared: Vec<(String, String)>,
    headings: Vec<Heading>,
    rows: Vec<Vec<Shown>>,
}

#[derive(Serialize)]
struct Heading {
    text: String,
    style: &'static str,
}

#[derive(Serialize)]
struct Shown {
    text: String,
    /// The exact value of a number that `text` rounds.
    order: Option<f64>,
}

impl<'a> Plan<'_, 'a> {
    /// `None` for a table without rows.
    pub fn sheet(&self) -> Option<Sheet> {
        let rows = Some(self.leading_rows()).filter(|rows| !rows.is_empty())?;
        let mut shared = Vec::new();
        let mut columns = Vec::new();
        for column in self.columns.split(' ').filter_map(|name| self.column(name)) {
            let cells: Vec<Shown> = rows.iter().map(|row| show(column, *row)).collect();
            let constant = cells.iter().all(|cell| cell.text == cells[0].text);
            let setting = SETTING.contains(&column.name.as_str()) && self.table.name != "machines";
            match &cells[0].text {
                text if constant && text.is_empty() => {}
                text if constant && setting => shared.push((column.name.clone(), text.clone())),
                _ => columns.push((heading(column), cells.into_iter())),
            }
        }
        let (headings, mut cells): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let rows = rows
            .iter()
            .map(|_| cells.iter_mut().filter_map(Iterator::next).collect());
        Some(Sheet {
            name: self.table.name,
            title: self.title,
            about: self.about,
            total: self.table.rows,
            shared,
            rows: rows.collect(),
            headings,
        })
    }

    fn column(&self, name: &str) -> Option<&Column<'a>> {
        let found = self.table.columns.iter().find(|column| column.name == name);
        debug_assert!(found.is_some(), "{} has no column {name}", self.table.name);
        found
    }

    fn leading_rows(&self) -> Vec<usize> {
        let all = 0..self.table.rows;
        let rank_by = self.rank_by.and_then(|name| self.column(name));
        let Some(column) = rank_by.filter(|_| all.len() > MOST_ROWS) else {
            return all.take(MOST_ROWS).collect();
        };
        let value = |row| match column.get(row) {
            Field::Float(value) => (value, row),
            _ => (f64::NEG_INFINITY, row),
        };
        let mut ranked: Vec<(f64, usize)> = all.map(value).collect();
        let greatest_first =
            |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let (leading, ..) = ranked.select_nth_unstable_by(MOST_ROWS, greatest_first);
        leading.sort_unstable_by(greatest_first);
        leading.iter().map(|(_, row)| *row).collect()
    }
}

fn heading(column: &Column) -> Heading {
    let name = column.name.as_str();
    let style = match (name, column.kind) {
        ("replay", _) => "replay",
        ("verdict" | "status", _) => "badge",
        (_, Kind::Int | Kind::Float) => "number",
        _ if CODE.contains(&name) => "code",
        _ => "text",
    };
    let text = name.strip_suffix("_s").unwrap_or(name).replace('_', " ");
    Heading { text, style }
}

fn show(column: &Column, row: usize) -> Shown {
    let name = column.name.as_str();
    let (text, order) = match column.get(row) {
        Field::Float(value) => {
            let text = match name {
                "importance" => format!("{:.0}%", 100.0 * value),
                "value" | "highest_load" => number(value),
                _ if name.ends_with("_s") => seconds(value),
                _ => format!("{value:.3}×"),
            };
            (text, Some(value))
        }
        Field::Bool(flag) => (if flag { "yes" } else { "" }.to_owned(), None),
        Field::Time(time) => (time.strftime("%F %R UTC").to_string(), None),
        field => (field.to_string().chars().take(MOST_CHARS).collect(), None),
    };
    Shown { text, order }
}

//! A table as the page shows it: its leading rows, and the columns that say something.

use serde::Serialize;

use crate::analysis::units::{number, seconds};
use crate::analysis::{Column, Field, Kind, Table};
use crate::report::least::least;
use crate::report::names;
use crate::value::Name;

/// Of a longer table the page has this many rows, and the CSV file the rest.
const MOST_ROWS: usize = 400;
const MOST_CHARS: usize = 20_000;

/// The columns that `workload` stands for, on two lines. Where all rows agree on one of them, it
/// is stated once above the table.
const WORKLOAD: [&[&str]; 2] = [
    &["program", "command", "dataset"],
    &["experiment", "compiler", "cpu", "platform", "device"],
];
const CODE: [&str; 9] = [
    "flags",
    "params",
    "best_flags",
    "best_params",
    "best",
    "flag",
    "parameter",
    "suspects",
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

#[derive(Default, Serialize)]
struct Shown {
    text: String,
    /// A smaller second line.
    detail: String,
    /// The exact value of a number that `text` rounds.
    order: Option<f64>,
}

impl<'a> Plan<'_, 'a> {
    /// `None` for a table without rows.
    pub fn sheet(&self) -> Option<Sheet> {
        let rows = Some(self.leading_rows()).filter(|rows| !rows.is_empty())?;
        let mut shared = Vec::new();
        let mut columns = Vec::new();
        for name in self.columns.split(' ') {
            let (heading, cells) = match self.column(name) {
                Some(column) => {
                    let cells = rows.iter().map(|row| show(column, *row));
                    (heading(name, column.kind), cells.collect())
                }
                None => {
                    debug_assert_eq!(name, "workload", "not a column of {}", self.table.name);
                    (
                        heading(name, Kind::Text),
                        self.workloads(&rows, &mut shared),
                    )
                }
            };
            if cells.iter().any(|cell| !cell.text.is_empty()) {
                columns.push((heading, cells.into_iter()));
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
        self.table.columns.iter().find(|column| column.name == name)
    }

    fn workloads(&self, rows: &[usize], shared: &mut Vec<(String, String)>) -> Vec<Shown> {
        let apart = |name: &&&str| self.columns.split(' ').any(|listed| listed == **name);
        let lines = WORKLOAD.map(|names| {
            let names = names.iter().filter(|name| !apart(name));
            let mut columns: Vec<_> = names.filter_map(|name| self.column(name)).collect();
            columns.retain(|column| {
                let first = column.get(rows[0]);
                let varies = rows.iter().any(|row| column.get(*row) != first);
                let first = first.to_string();
                let said = shared.iter().any(|(_, value)| *value == first);
                if !varies && !said && column.name != "platform" && names::is_telling(&first) {
                    shared.push((column.name.clone(), first));
                }
                varies
            });
            columns
        });
        let cell = |row: &usize| {
            let [what, place] = lines.each_ref().map(|columns| {
                Vec::from_iter(columns.iter().map(|c| Name::from(&c.get(*row).to_string())))
            });
            let place = Vec::from_iter(place.into_iter().filter(|name| !what.contains(name)));
            let mut parts = [what, place].map(|names| names::join(&names, " · "));
            parts.sort_by_key(String::is_empty);
            let [text, detail] = parts;
            Shown {
                text,
                detail,
                order: None,
            }
        };
        rows.iter().map(cell).collect()
    }

    fn leading_rows(&self) -> Vec<usize> {
        let all = 0..self.table.rows;
        let rank_by = self.rank_by.and_then(|name| self.column(name));
        let Some(column) = rank_by.filter(|_| all.len() > MOST_ROWS) else {
            return all.take(MOST_ROWS).collect();
        };
        let rank = |row| match column.get(row) {
            Field::Float(value) => (row, -value),
            _ => (row, f64::INFINITY),
        };
        let leading = least(all.map(rank), MOST_ROWS, |(_, rank)| *rank);
        leading.into_iter().map(|(row, _)| row).collect()
    }
}

fn heading(name: &str, kind: Kind) -> Heading {
    let style = match (name, kind) {
        ("message", _) => "message",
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
    Shown {
        text,
        order,
        ..Shown::default()
    }
}

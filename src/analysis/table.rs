//! A typed table whose cells are computed when they are asked for, so that a million rows cost
//! no more memory than the records behind them. Every file format and the page read one.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::value::Name;

pub struct Table<'a> {
    pub name: &'static str,
    pub rows: usize,
    pub columns: Vec<Column<'a>>,
}

pub struct Column<'a> {
    pub name: String,
    pub kind: Kind,
    cell: Box<dyn Fn(usize) -> Field<'a> + Send + Sync + 'a>,
}

/// Up to `Text`, each kind can hold the values of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Int,
    Float,
    Text,
    Time,
    Floats,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Field<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    Time(Timestamp),
    Floats(&'a [f64]),
}

impl Table<'_> {
    /// The row numbers, in runs of at most `size`.
    pub fn blocks(&self, size: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows;
        ((0..rows).step_by(size)).map(move |start| start..rows.min(start + size))
    }
}

/// A list of objects.
impl Serialize for Table<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows).map(|row| {
            (self
                .columns
                .iter()
                .map(|column| (&column.name, column.get(row))))
            .collect::<indexmap::IndexMap<_, _>>()
        }))
    }
}

impl<'a> Column<'a> {
    pub fn get(&self, row: usize) -> Field<'a> {
        (self.cell)(row)
    }
}

/// A table in the making.
pub struct Rows<'a, R> {
    rows: Arc<Vec<R>>,
    table: Table<'a>,
}

impl<'a, R: Send + Sync + 'a> Rows<'a, R> {
    pub fn new(name: &'static str, rows: Vec<R>) -> Self {
        let table = Table {
            name,
            rows: rows.len(),
            columns: Vec::new(),
        };
        let rows = Arc::new(rows);
        Rows { rows, table }
    }

    pub fn column<T: Cell<'a>>(
        self,
        name: impl Into<String>,
        cell: impl Fn(&R) -> T + Send + Sync + 'a,
    ) -> Self {
        self.column_of(name, T::KIND, move |row| cell(row).field())
    }

    /// A column whose kind is only known from the data.
    pub fn column_of(
        mut self,
        name: impl Into<String>,
        kind: Kind,
        cell: impl Fn(&R) -> Field<'a> + Send + Sync + 'a,
    ) -> Self {
        let rows = Arc::clone(&self.rows);
        self.table.columns.push(Column {
            name: name.into(),
            kind,
            cell: Box::new(move |row| cell(&rows[row])),
        });
        self
    }

    pub fn done(self) -> Table<'a> {
        self.table
    }
}

/// A Rust value that a column can hold.
pub trait Cell<'a> {
    const KIND: Kind;
    fn field(self) -> Field<'a>;
}

macro_rules! cells {
    ($($rust:ty => $kind:ident($convert:expr),)*) => {$(
        impl<'a> Cell<'a> for $rust {
            const KIND: Kind = Kind::$kind;
            fn field(self) -> Field<'a> {
                Field::$kind($convert(self))
            }
        }
    )*};
}

cells! {
    bool => Bool(bool::from),
    u32 => Int(i64::from),
    u64 => Int(u64::cast_signed),
    usize => Int(|count| count as i64),
    f64 => Float(f64::from),
    &'a str => Text(Cow::Borrowed),
    String => Text(Cow::Owned),
    Name => Text(|name: Name| Cow::Borrowed(name.as_str())),
    Timestamp => Time(Timestamp::from),
    &'a [f64] => Floats(std::convert::identity),
}

impl<'a, T: Cell<'a>> Cell<'a> for Option<T> {
    const KIND: Kind = T::KIND;
    fn field(self) -> Field<'a> {
        self.map_or(Field::Null, T::field)
    }
}

/// The exact value, for programs: a float keeps all its digits, and a null is empty.
impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Field::Null => Ok(()),
            Field::Bool(flag) => flag.fmt(f),
            Field::Int(int) => int.fmt(f),
            Field::Float(float) => write!(f, "{float:?}"),
            Field::Text(text) => f.write_str(text),
            Field::Time(time) => write!(f, "{time:.6}"),
            Field::Floats(list) => write!(f, "{list:?}"),
        }
    }
}

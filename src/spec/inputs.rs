//! The `[inputs]` table: lists, and tuples whose fields move together. Each combination of its
//! entries is a dataset.

use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::names::new_name;
use super::node::{Entry, MAX_KEYS, Node, Parsed, Table};
use super::{Mistake, input_file, lists};
use crate::space::Parameter;
use crate::space::expr::{Expr, Scope};
use crate::spelling;
use crate::value::{Name, Named, Value};

pub const MAX_DATASETS: usize = 10_000;

/// As in `1,024`, which nobody means as 1 and 24.
static PADDED_ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d,0\d").expect("the pattern is valid"));

pub struct Inputs {
    /// Each input with the values that it takes in any dataset.
    pub columns: Vec<Parameter>,
    pub datasets: Vec<Named>,
}

/// One entry of the table. A plain list is tuples of one field.
pub struct Tuples {
    pub names: Vec<Name>,
    pub rows: IndexSet<Vec<Value>>,
}

impl Inputs {
    /// `replaced` holds each `--input NAME=VALUE`.
    pub fn read(root: &Table, folder: &Path, replaced: &[(String, String)]) -> Parsed<Self> {
        let span = root.get("inputs").map_or(0..0, Node::span);
        let (mut scope, mut keys, mut entries) = (Scope::default(), IndexSet::new(), Vec::new());
        let mut datasets: usize = 1;
        for entry in root.section("inputs")? {
            let mut tuples = Tuples::read(&entry, folder)?;
            for name in &tuples.names {
                new_name(&(name, entry.1.clone(), entry.2), &scope)?;
                scope.add_slot(name);
            }
            (tuples.replace(entry.0, replaced)).map_err(|cause| entry.2.mistake(cause))?;
            datasets = datasets.saturating_mul(tuples.rows.len());
            if datasets > MAX_DATASETS || scope.slots() > MAX_KEYS {
                return Err(entry.2.mistake(format!(
                    "the inputs are limited to {MAX_DATASETS} combinations, and {MAX_KEYS} names"
                )));
            }
            keys.insert(entry.0);
            entries.push(tuples);
        }
        keys.extend(scope.names());
        if let Some((name, _)) = replaced.iter().find(|(n, _)| !keys.contains(n.as_str())) {
            let message = format!("--input names `{name}`, which is not an input of this spec");
            return Err(Mistake::new(span, message).help(spelling::advice(name, keys)));
        }
        Ok(Inputs::combine(&entries))
    }

    fn combine(entries: &[Tuples]) -> Self {
        let (mut columns, mut datasets) = (Vec::new(), vec![Named::new()]);
        for Tuples { names, rows } in entries {
            columns.extend(names.iter().enumerate().map(|(field, name)| Parameter {
                name: *name,
                values: Vec::from_iter(IndexSet::<_>::from_iter(rows.iter().map(|r| r[field]))),
            }));
            let extended = datasets.iter().flat_map(|start| {
                rows.iter().map(|row| {
                    let fields = names.iter().copied().zip(row.iter().copied());
                    start.iter().copied().chain(fields).collect()
                })
            });
            datasets = extended.collect();
        }
        Inputs { columns, datasets }
    }
}

impl Tuples {
    fn read((key, _, node): &Entry, folder: &Path) -> Parsed<Self> {
        let first = node.items().into_iter().next();
        if node.is_table() {
            Tuples::described(&node.table(&["file", "names", "values"])?, folder)
        } else if let Some(first) = first.filter(|first| first.is_table()) {
            Tuples::of_tables(first, *node)
        } else if first.is_some_and(Node::is_array) {
            Err(node
                .mistake("these tuples have no names for their fields")
                .help(format!(
                    "write `{key} = {{ names = [\"M\", \"N\"], values = [[1, 2], [3, 4]] }}`"
                )))
        } else if node.as_text().is_some_and(input_file::is_named) {
            Err(node.mistake("text here is an expression").help(format!(
                "to read the file, write `{key} = {{ file = {:?} }}`",
                node.text()?
            )))
        } else {
            let values = lists::values(&lists::expr(*node, &Scope::default())?, *node)?;
            Ok(Tuples {
                names: vec![Name::from(key)],
                rows: values.into_iter().map(|one| vec![one]).collect(),
            })
        }
    }

    /// `{ file = "shapes.csv" }`, or `{ names = [...], values = [[...], ...] }`.
    fn described(table: &Table, folder: &Path) -> Parsed<Self> {
        if let Some(file) = table.get("file") {
            if table.entries.len() > 1 {
                return Err(file.mistake("give `file`, or else `names` and `values`"));
            }
            return input_file::read(&folder.join(file.text()?), file.text()?)
                .map_err(|cause| file.mistake(cause));
        }
        let (names, values) = (table.required("names")?, table.required("values")?);
        let names = names
            .items()
            .into_iter()
            .map(|name| name.text().map(Name::from));
        let names = names.collect::<Parsed<Vec<_>>>()?;
        let row = |node: Node| {
            let fields = node.items();
            if fields.len() != names.len() || fields.is_empty() {
                let message = format!("expected a value for each of: {}", listed(&names));
                return Err(node.mistake(message));
            }
            fields.into_iter().map(Node::value).collect()
        };
        let rows: IndexSet<_> = values.items().into_iter().map(row).collect::<Parsed<_>>()?;
        if rows.is_empty() {
            return Err(values.mistake("this list is empty, so there is no dataset"));
        }
        Ok(Tuples { names, rows })
    }

    /// `[{ M = 1, N = 2 }, ...]`.
    fn of_tables(first: Node, list: Node) -> Parsed<Self> {
        let keys = Vec::from_iter(first.open_table()?.entries.iter().map(|(key, ..)| *key));
        if keys.is_empty() {
            return Err(first.mistake("a tuple needs at least one field"));
        }
        let row = |node: Node| {
            let table = node.table(&keys)?;
            keys.iter()
                .map(|key| table.required(key)?.value())
                .collect()
        };
        Ok(Tuples {
            rows: list.items().into_iter().map(row).collect::<Parsed<_>>()?,
            names: keys.into_iter().map(Name::from).collect(),
        })
    }

    /// Applies `--input`. The entry's own key takes whole tuples. Values for all the fields make
    /// new tuples, and values for some select among the old.
    fn replace(&mut self, key: &str, replaced: &[(String, String)]) -> Result<(), String> {
        let given = |name: &str| {
            let pairs = replaced.iter().filter(|(known, _)| known == name);
            Vec::from_iter(pairs.map(|(_, text)| text.as_str()))
        };
        if !self.names.iter().any(|name| name == key) && !given(key).is_empty() {
            let whole = given(key).into_iter().map(|text| {
                (self.whole(text)).map_err(|cause| format!("--input {key}={text}: {cause}"))
            });
            self.rows = IndexSet::from_iter(whole.collect::<Result<Vec<_>, _>>()?.concat());
        }
        let mut wanted = vec![Vec::new(); self.names.len()];
        for (field, name) in self.names.iter().enumerate() {
            for text in given(name) {
                if !self.is_text(field) && PADDED_ITEM.is_match(text) {
                    return Err(format!(
                        "--input {name}={text} is ambiguous: commas part values, so write numbers as 1024"
                    ));
                }
                wanted[field].extend(self.typed(field, text).ok_or_else(|| {
                    format!("--input {name}={text}: expected a number, or several with commas")
                })?);
            }
        }
        let (count, names) = (wanted.iter().map(Vec::len).max(), listed(&self.names));
        if wanted.iter().any(Vec::is_empty) {
            self.rows.retain(|row| {
                (wanted.iter().zip(row))
                    .all(|(values, own)| values.is_empty() || values.contains(own))
            });
        } else if wanted
            .iter()
            .all(|v| v.len() == 1 || Some(v.len()) == count)
        {
            let row = |at: usize| wanted.iter().map(|v| v[at % v.len()]).collect();
            self.rows = (0..count.unwrap_or(0)).map(row).collect();
        } else {
            return Err(format!(
                "--input: {names} move together, so give as many values for each"
            ));
        }
        match self.rows.is_empty() {
            true => Err(format!(
                "--input matches no tuple of `{key}`; for a new one, give each of: {names}"
            )),
            false => Ok(()),
        }
    }

    /// A CSV file, or one tuple with commas.
    fn whole(&self, text: &str) -> Result<Vec<Vec<Value>>, String> {
        let names = listed(&self.names);
        if input_file::is_named(text) {
            let file = input_file::read(Path::new(text), text)?;
            let place = |name| file.names.iter().position(|own| own == name);
            let places: Option<Vec<usize>> = self.names.iter().map(place).collect();
            let places = places.ok_or_else(|| format!("the file needs the columns {names}"))?;
            let ordered = |row: &Vec<Value>| places.iter().map(|at| row[*at]).collect();
            return Ok(file.rows.iter().map(ordered).collect());
        }
        let parts = Vec::from_iter(text.split(','));
        let field = |(at, part): (usize, &&str)| self.typed(at, part.trim())?.first().copied();
        (parts.len() == self.names.len())
            .then(|| {
                Some(vec![
                    parts.iter().enumerate().map(field).collect::<Option<_>>()?,
                ])
            })
            .flatten()
            .ok_or_else(|| format!("expected a .csv file, or a value for each of: {names}"))
    }

    fn is_text(&self, field: usize) -> bool {
        (self.rows.iter()).any(|row| matches!(row[field], Value::Text(_)))
    }

    /// Text from the command line, read as the kind that the field already has.
    fn typed(&self, field: usize, text: &str) -> Option<Vec<Value>> {
        if self.is_text(field) {
            return Some(vec![text.into()]);
        }
        let list = Expr::parse(&format!("[{text}]"), &Scope::default()).ok()?;
        list.eval_list(&[]).ok().filter(|values| !values.is_empty())
    }
}

fn listed(names: &[Name]) -> String {
    Vec::from_iter(names.iter().map(Name::as_str)).join(", ")
}

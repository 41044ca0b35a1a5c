//! Writes the TOML of a spec. Whatever a user gives is quoted, so text stays text.

use std::fmt;
use std::path::Path;
use std::time::Duration;

/// Keys, and their values as TOML.
#[derive(Clone, Debug, Default)]
pub struct Table(Vec<(String, String)>);

impl Table {
    /// A key that is added twice stands twice, for the spec's reader to refuse.
    pub fn add(&mut self, key: &str, literal: String) {
        self.0.push((key.to_owned(), literal));
    }

    pub fn set(&mut self, key: &str, literal: String) {
        self.0.retain(|(known, _)| known != key);
        self.add(key, literal);
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let entry = self.0.iter().find(|(known, _)| known == key);
        entry.map(|(_, literal)| literal.as_str())
    }

    pub fn inline(&self) -> String {
        format!("{{ {} }}", self.entries().collect::<Vec<_>>().join(", "))
    }

    fn entries(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(key, literal)| {
            let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_';
            match !key.is_empty() && key.chars().all(is_bare) {
                true => format!("{key} = {literal}"),
                false => format!("{} = {literal}", text(key)),
            }
        })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}

/// On one line, as a key must be. TOML has all of JSON's escapes, and needs one more.
pub fn text(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\x7f', "\\u007f")
}

pub fn path(path: &Path) -> String {
    text(&path.to_string_lossy())
}

pub fn duration(duration: Duration) -> String {
    text(&humantime::format_duration(duration).to_string())
}

pub fn tolerance(absolute: f64, relative: f64) -> String {
    format!("{{ absolute = {absolute:?}, relative = {relative:?} }}")
}

pub fn list(literals: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(literals).join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_as_a_key_and_as_a_value() {
        let mut rng = fastrand::Rng::with_seed(3);
        let characters: Vec<char> = "a_1 .=\"'\\\n\r\t\0\x7f#[]{}é😀".chars().collect();
        for _ in 0..500 {
            let word: String = (0..rng.usize(..6))
                .filter_map(|_| rng.choice(&characters))
                .collect();
            let mut table = Table::default();
            table.add(&word, text(&word));
            let read: toml::Table = table.to_string().parse().unwrap();
            assert_eq!(read[&word].as_str(), Some(&*word));
        }
    }
}

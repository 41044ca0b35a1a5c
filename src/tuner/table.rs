//! Writes the TOML of a spec. Whatever a user gives is quoted, so text stays text.

use std::fmt;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Each with its value, as TOML.
    keys: Vec<(String, String)>,
    /// The user's own TOML, which follows them.
    pub more: String,
}

impl Table {
    /// A key that is added twice stands twice, for the spec's reader to refuse.
    pub fn add(&mut self, key: &str, literal: String) {
        self.keys.push((key.to_owned(), literal));
    }

    pub fn set(&mut self, key: &str, literal: String) {
        self.keys.retain(|(known, _)| known != key);
        self.add(key, literal);
    }

    pub fn inline(&self) -> String {
        format!("{{ {} }}", self.entries().collect::<Vec<_>>().join(", "))
    }

    fn entries(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|(key, literal)| {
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
        self.entries()
            .try_for_each(|entry| writeln!(f, "{entry}"))?;
        f.write_str(&self.more)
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

pub fn list(literals: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(literals).join(", "))
}

/// The methods that a program and a kernel share. Each has a [`Table`] named `keys`.
macro_rules! subject_methods {
    () => {
        /// Lets each number of the output be off by `absolute + relative * |expected|`.
        pub fn tolerance(self, absolute: f64, relative: f64) -> Self {
            let parts = format!("{{ absolute = {absolute:?}, relative = {relative:?} }}");
            self.with("tolerance", parts)
        }

        /// How long a run may take. The default is 20 times the baseline's, and at least 2 s.
        pub fn timeout(self, limit: std::time::Duration) -> Self {
            self.with("timeout", $crate::tuner::table::duration(limit))
        }

        /// Adds TOML to its table in the spec, for a key that has no method:
        /// `"build_timeout = '5m'"`.
        pub fn spec(mut self, toml: &str) -> Self {
            self.keys.more.extend([toml, "\n"]);
            self
        }

        fn with(mut self, key: &str, literal: String) -> Self {
            self.keys.set(key, literal);
            self
        }
    };
}

pub(super) use subject_methods;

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

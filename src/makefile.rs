//! What a Makefile's variables are when plain `make` is run on Linux. Make itself is not asked, as
//! it would run the file's shell commands, and remake what that includes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::source_files::has_extension;

/// How deep includes and references are followed, and how long an expansion may grow.
const MAX_DEPTH: usize = 8;
const MAX_BYTES: usize = 1 << 20;

pub const BUILT_IN: [(&str, &str); 3] = [("CC", "cc"), ("CXX", "g++"), ("CURDIR", ".")];

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:export|override)\s+)*([\w.]+)\s*([:?+]*)=\s*(.*)")
        .expect("the pattern is valid")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$[({](?:([\w.]+)|shell +uname( +-[sm])?(?: +2>[^)]*)?|strip +([^$(){}]*))[)}]")
        .expect("the pattern is valid")
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\((.*),(.*)\)|["'](.*)["']\s+["'](.*)["'])$"#).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Makefile {
    /// Its own lines that count.
    pub text: String,
    pub included: Vec<PathBuf>,
    /// Whether a condition or an include could not be followed.
    pub is_doubtful: bool,
    variables: HashMap<String, String>,
}

/// One `ifeq` with its `else` parts.
struct Branch {
    counts: bool,
    has_counted: bool,
}

impl Makefile {
    pub fn read(path: &Path) -> Option<Self> {
        let mut makefile = Makefile {
            variables: BUILT_IN
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            ..Makefile::default()
        };
        makefile.include(path, path.parent()?, 0)?;
        Some(makefile)
    }

    /// As it is written, with any references.
    pub fn value(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    /// A function that is not known stays as it is.
    pub fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            let mut room = MAX_BYTES;
            let filled = |found: &Captures| {
                let value = match (found.get(1), found.get(2), found.get(3)) {
                    (Some(name), ..) => self.value(name.as_str()),
                    (_, Some(option), _) if option.as_str().ends_with('m') => {
                        std::env::consts::ARCH
                    }
                    (.., Some(padded)) => padded.as_str().trim(),
                    _ => "Linux",
                };
                room = room.saturating_sub(value.len());
                if room == 0 { "" } else { value }.to_owned()
            };
            text = REFERENCE.replace_all(&text, filled).into_owned();
        }
        text
    }

    fn include(&mut self, path: &Path, folder: &Path, depth: usize) -> Option<()> {
        let bytes = fs::read(path).ok().filter(|_| depth < MAX_DEPTH)?;
        self.included.extend((depth > 0).then(|| path.to_owned()));
        let text = encoding_rs::UTF_8
            .decode(&bytes)
            .0
            .replace('\r', "")
            .replace("\\\n", " ");
        let mut branches: Vec<Branch> = Vec::new();
        for whole in text.lines() {
            let line = whole.split('#').next().unwrap_or_default().trim();
            let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
            let counts = branches.iter().all(|branch| branch.counts);
            match word {
                "ifdef" | "ifndef" | "ifeq" | "ifneq" => {
                    let holds = counts && self.holds(line);
                    branches.push(Branch {
                        counts: holds,
                        has_counted: holds || !counts,
                    });
                }
                "else" => {
                    if let Some(branch) = branches.last_mut() {
                        branch.counts =
                            !branch.has_counted && (rest.is_empty() || self.holds(rest.trim()));
                        branch.has_counted |= branch.counts;
                    }
                }
                "endif" => drop(branches.pop()),
                _ if !counts => {}
                "include" | "-include" => {
                    for path in self
                        .expand(rest)
                        .split_whitespace()
                        .map(|it| folder.join(it))
                    {
                        // A `.d` file only lists an object's headers.
                        if !has_extension(&path, &["d"]) && !self.included.contains(&path) {
                            let is_read = self.include(&path, folder, depth + 1).is_some();
                            self.is_doubtful |= !is_read && word == "include";
                        }
                    }
                }
                _ => {
                    // A recipe's assignments are the shell's.
                    if !whole.starts_with('\t') || !branches.is_empty() {
                        self.assign(line);
                    }
                    if depth == 0 {
                        self.text.extend([whole.trim_start_matches(' '), "\n"]);
                    }
                }
            }
        }
        Some(())
    }

    fn assign(&mut self, line: &str) {
        let Some((_, [name, operator, value])) = ASSIGNMENT.captures(line).map(|it| it.extract())
        else {
            return;
        };
        let earlier = self.value(name);
        let value = match operator {
            "?" if self.variables.contains_key(name) => return,
            "+" => format!("{earlier} {value}"),
            _ => (value.replace(&format!("$({name})"), earlier))
                .replace(&format!("${{{name}}}"), earlier),
        };
        if value.len() < MAX_BYTES {
            self.variables
                .insert(name.to_owned(), value.trim().to_owned());
        }
    }

    fn holds(&mut self, condition: &str) -> bool {
        let (word, rest) = condition.split_at(condition.find([' ', '\t', '(']).unwrap_or(0));
        let rest = self.expand(rest.trim());
        self.is_doubtful |= rest.contains('$');
        let are_equal = COMPARISON.captures(&rest).is_some_and(|found| {
            let [left, right] = found.extract().1.map(str::trim);
            // What cannot be told is mostly an option that is off, or a tool that is absent.
            left == right || (rest.contains('$') && [left, right].contains(&""))
        });
        match word {
            "ifdef" => !self.value(&rest).is_empty(),
            "ifndef" => self.value(&rest).is_empty(),
            "ifeq" => are_equal,
            _ => !are_equal,
        }
    }
}

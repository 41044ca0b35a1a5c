//! What a Makefile's variables are when plain `make` is run on Linux. Make itself is not asked, as
//! it would run the file's shell commands, and remake what that includes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// How deep includes and references are followed, and how long an expansion may grow.
const MAX_DEPTH: usize = 8;
const MAX_BYTES: usize = 1 << 20;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:export|override)\s+)*([\w.]+)\s*([:?+]*)=\s*(.*)")
        .expect("the pattern is valid")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$[({](?:([\w.]+)|shell +uname( +-[sm])?|strip +([^$(){}]*))[)}]")
        .expect("the pattern is valid")
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\((.*),(.*)\)|["'](.*)["']\s+["'](.*)["'])$"#).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Makefile {
    /// The lines that count, those of included files too.
    pub text: String,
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
        let mut makefile = Makefile::default();
        makefile.variables.insert("CURDIR".into(), ".".into());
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
        let bytes = fs::read(path)
            .ok()
            .filter(|_| depth < MAX_DEPTH && self.text.len() < MAX_BYTES)?;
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
                    for name in self.expand(rest).split_whitespace() {
                        let is_read = self
                            .include(&folder.join(name), folder, depth + 1)
                            .is_some();
                        self.is_doubtful |= !is_read && word == "include";
                    }
                }
                _ => {
                    // A recipe's assignments are the shell's.
                    if !whole.starts_with('\t') || !branches.is_empty() {
                        self.assign(line);
                    }
                    self.text.extend([whole.trim_start_matches(' '), "\n"]);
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
            _ => value.replace(&format!("$({name})"), earlier),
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
            let (_, [left, right]) = found.extract();
            left.trim() == right.trim()
        });
        match word {
            "ifdef" => !self.value(&rest).is_empty(),
            "ifndef" => self.value(&rest).is_empty(),
            "ifeq" => are_equal,
            // What cannot be told is mostly an option that is off.
            _ => !are_equal && !rest.contains('$'),
        }
    }
}

//! The paths that shell commands mention. It errs towards too many: a word that is no file
//! costs nothing, and a missed file would let a stale time pass.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The word after a redirection, a `cd` or an include option.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:(?<written>>>?|\btee (?:-a )?)|(?<cd>\bcd )|[\s'"](?:-I|-iquote|-isystem))\s*(?<word>(?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+)"#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Mentions {
    words: BTreeSet<String>,
    written: BTreeSet<String>,
    entered: BTreeSet<String>,
    included: BTreeSet<String>,
}

impl Mentions {
    pub fn add_word(&mut self, word: &str) {
        self.words.insert(word.to_owned());
    }

    pub fn add_command(&mut self, command: &str) {
        let separates = |c: char| c.is_whitespace() || ";&|<>()=,:@`'\"".contains(c);
        self.words
            .extend(command.split(separates).map(str::to_owned));
        for word in shell_words::split(command).unwrap_or_default() {
            // A name with spaces can follow `<` or `=`, and touch a `;`.
            let word = word.trim_matches([';', '<', '(', ')']);
            self.words.extend(
                word.split_once('=')
                    .map(|(_, value)| value)
                    .into_iter()
                    .chain([word])
                    .map(str::to_owned),
            );
        }
        for found in MARKED.captures_iter(command) {
            let set = match (found.name("written"), found.name("cd")) {
                (Some(_), _) => &mut self.written,
                (_, Some(_)) => &mut self.entered,
                _ => &mut self.included,
            };
            set.extend(shell_words::split(&found["word"]).unwrap_or_default());
        }
    }

    /// The files and folders that exist, with globs expanded.
    pub fn existing(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<PathBuf> = self
            .resolve(&self.words, folder)
            .into_iter()
            .filter(|path| path.exists())
            .collect();
        let is_pattern = |word: &&String| {
            word.contains(['*', '?', '['])
                && word.contains(char::is_alphanumeric)
                && !word.contains("**")
        };
        for base in self.bases(folder) {
            let base = PathBuf::from(glob::Pattern::escape(&base.to_string_lossy()));
            let found = self
                .words
                .iter()
                .filter(is_pattern)
                .flat_map(|word| glob::glob(&base.join(word).to_string_lossy()));
            paths.extend(found.flatten().flatten().map(|path| tidy(&path)));
        }
        paths
    }

    pub fn written(&self, folder: &Path) -> Vec<PathBuf> {
        self.resolve(&self.written, folder)
    }

    pub fn include_folders(&self, folder: &Path) -> Vec<PathBuf> {
        self.resolve(&self.included, folder)
    }

    fn bases(&self, folder: &Path) -> Vec<PathBuf> {
        self.entered
            .iter()
            .map(|entered| folder.join(entered))
            .chain([folder.to_owned()])
            .collect()
    }

    fn resolve(&self, words: &BTreeSet<String>, folder: &Path) -> Vec<PathBuf> {
        let words = || words.iter().filter(|word| !word.is_empty());
        self.bases(folder)
            .iter()
            .flat_map(|base| words().map(|word| tidy(&base.join(expand(word)))))
            .collect()
    }
}

/// Fills in a leading `~` or `$NAME`.
fn expand(word: &str) -> PathBuf {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    let variable = if first == "~" {
        Some("HOME")
    } else {
        first.strip_prefix('$')
    };
    let value = variable.and_then(|name| std::env::var_os(name.trim_matches(['{', '}'])));
    value.map_or_else(|| word.into(), |value| Path::new(&value).join(rest))
}

fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

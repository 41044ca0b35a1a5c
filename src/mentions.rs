//! The paths that shell commands mention. It errs towards too many: a word that is no file
//! costs nothing, and a missed file would let a stale time pass.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The word after a redirection, a `cd`, or an option for headers or libraries.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)
        (?: (?<appended> >> | \btee\ -a\ ) | (?<replaced> > | \btee\ ) | (?<entered> \bcd\ )
          | (?:^|[\s'"=]) (?: (?<searched> -I | -iquote | -isystem | -L ) | (?<library> -l ) ) )
        \s* (?<word> (?: '[^']*' | "[^"]*" | [^\s;&|<>()'"] )+ )"#,
    )
    .expect("the pattern is valid")
});

type Words = BTreeSet<String>;

#[derive(Default)]
pub struct Mentions {
    words: Words,
    appended: Words,
    replaced: Words,
    entered: Words,
    searched: Words,
    libraries: Words,
}

impl Mentions {
    pub fn of(command: &str) -> Self {
        let mut mentions = Mentions::default();
        mentions.add_command(command);
        mentions
    }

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
            let value = word.split_once('=').map(|(_, value)| value);
            self.words
                .extend(value.into_iter().chain([word]).map(str::to_owned));
        }
        // Inside quotes, `>` is only text. The check goes on from the last place outside them.
        let mut outside = 0;
        let mut is_bare = |at: usize| {
            let part = &command[outside..at];
            let is_bare = shell_words::split(part).is_ok();
            if is_bare && !part.contains(['#', '\\']) {
                outside = at;
            }
            is_bare
        };
        for found in MARKED.captures_iter(command) {
            let sets = [
                ("appended", &mut self.appended),
                ("replaced", &mut self.replaced),
                ("entered", &mut self.entered),
                ("searched", &mut self.searched),
                ("library", &mut self.libraries),
            ];
            for (kind, set) in sets {
                if found.name(kind).is_some()
                    && (!["appended", "replaced"].contains(&kind)
                        || is_bare(found.get_match().start()))
                {
                    set.extend(shell_words::split(&found["word"]).unwrap_or_default());
                }
            }
        }
    }

    /// The files and folders that exist, with globs expanded and libraries found.
    pub fn existing(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut bases = self.bases(folder);
        bases.retain(|base| base.is_dir());
        // After `cd build`, a bare `..` is the project itself, and not the folder above it.
        let is_way_back =
            |word: &String| !self.entered.is_empty() && word.trim_matches(['.', '/']).is_empty();
        let (back, others): (Words, Words) = self.words.iter().cloned().partition(is_way_back);
        let mut paths = [
            resolve(&others, &bases),
            resolve(&back, &self.entered(folder)),
        ]
        .concat();
        for searched in resolve(&self.searched, &bases) {
            let names = self
                .libraries
                .iter()
                .flat_map(|name| ["a", "so"].map(|kind| format!("lib{name}.{kind}")));
            paths.extend(names.map(|name| searched.join(name)));
        }
        let is_pattern = |word: &&String| {
            word.contains(['*', '?', '['])
                && word.contains(char::is_alphanumeric)
                && !word.contains("**")
        };
        for base in bases {
            let base = PathBuf::from(glob::Pattern::escape(&base.to_string_lossy()));
            let found = self
                .words
                .iter()
                .filter(is_pattern)
                .flat_map(|word| glob::glob(&base.join(word).to_string_lossy()));
            paths.extend(found.flatten().flatten().map(|path| tidy(&path)));
        }
        // A lone `/` is a division.
        paths
            .into_iter()
            .filter(|path| path.parent().is_some() && path.exists())
            .collect()
    }

    pub fn appended(&self, folder: &Path) -> Vec<PathBuf> {
        resolve(&self.appended, &self.bases(folder))
    }

    pub fn written(&self, folder: &Path) -> Vec<PathBuf> {
        [
            self.appended(folder),
            resolve(&self.replaced, &self.bases(folder)),
        ]
        .concat()
    }

    /// Where headers may be: the folders of options and variables, and any other that is named.
    pub fn include_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let variables = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"]
            .into_iter()
            .filter_map(env::var_os);
        let of_variables = variables.flat_map(|list| {
            env::split_paths(&list)
                .map(|path| folder.join(path))
                .collect::<Vec<_>>()
        });
        let all = resolve(&self.searched, &self.bases(folder))
            .into_iter()
            .chain(self.existing(folder))
            .chain(of_variables);
        all.filter(|path| path.is_dir()).collect()
    }

    /// The folders of `cd`.
    pub fn entered(&self, folder: &Path) -> Vec<PathBuf> {
        self.entered
            .iter()
            .map(|entered| folder.join(entered))
            .collect()
    }

    fn bases(&self, folder: &Path) -> Vec<PathBuf> {
        [self.entered(folder), vec![folder.to_owned()]].concat()
    }
}

fn resolve(words: &Words, bases: &[PathBuf]) -> Vec<PathBuf> {
    let words = || words.iter().filter(|word| !word.is_empty());
    (bases.iter())
        .flat_map(|base| words().map(|word| tidy(&base.join(expand(word)))))
        .collect()
}

/// Fills in a leading `~` or `$NAME`.
fn expand(word: &str) -> PathBuf {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    let variable = if first == "~" {
        Some("HOME")
    } else {
        first.strip_prefix('$')
    };
    let name = variable.map(|name| name.trim_matches(['{', '}']));
    // The shell's own is the spec's folder, and ours is not.
    let value = name.and_then(|name| {
        if name == "PWD" {
            Some(".".into())
        } else {
            env::var_os(name)
        }
    });
    value.map_or_else(|| word.into(), |value| Path::new(&value).join(rest))
}

fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

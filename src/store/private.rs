//! Records get shared, so nothing that is stored tells whose they are.
//!
//! Text that must read back as it was, such as an input's path, holds `{home}` and `{user}`, which
//! a reader fills in with its own. Messages and shell lines name variables instead.

use std::borrow::Cow;
use std::env;
use std::sync::LazyLock;

use super::Record;
use crate::quoting::with_variable;

/// Accounts that tell nothing of a person, and whose names are words of other messages and paths.
const IMPERSONAL: [&str; 14] = [
    "root", "user", "admin", "build", "builder", "test", "runner", "ci", "nobody", "guest", "dev",
    "app", "ubuntu", "debian",
];

/// A variable's value that is shorter than this may be in a message by chance.
const TELLING_BYTES: usize = 8;
/// One of this length is not there by chance even in the middle of a word.
const UNMISTAKABLE_BYTES: usize = 12;

struct Secret {
    text: String,
    /// What stands for it in stored text, and in a shell.
    marker: &'static str,
    variable: &'static str,
}

/// The home folder, and the user's name as a part of other paths.
static SECRETS: LazyLock<Vec<Secret>> = LazyLock::new(|| {
    let home = env::home_dir().filter(|home| home.is_absolute() && home.parent().is_some());
    let homes = home
        .iter()
        .flat_map(|home| [Some(home.components().collect()), home.canonicalize().ok()]);
    let homes = homes.flatten().map(|home| Secret {
        text: home.to_string_lossy().into_owned(),
        marker: "{home}",
        variable: "HOME",
    });
    let user = user().map(|name| Secret {
        text: format!("/{name}"),
        marker: "/{user}",
        variable: "USER",
    });
    homes.chain(user).collect()
});

/// Each value that must not be in a message, the longest first, and its variable.
static VALUES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let homes = SECRETS.iter().filter(|secret| secret.variable == "HOME");
    let own = (homes.map(|home| (home.text.clone(), "HOME".to_owned())))
        .chain(user().map(|name| (name, "USER".to_owned())));
    let others = env::vars_os()
        .filter_map(|(name, value)| Some((value.into_string().ok()?, name.into_string().ok()?)))
        .filter(|(value, _)| value.len() >= TELLING_BYTES);
    let mut values = Vec::from_iter(own.chain(others));
    values.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    values
});

fn user() -> Option<String> {
    let named = ["USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| env::var(name).ok());
    // A container or a scheduled job may have neither.
    let at_home = || {
        Some(
            env::home_dir()?
                .strip_prefix("/home")
                .ok()?
                .file_name()?
                .to_str()?
                .to_owned(),
        )
    };
    named
        .or_else(at_home)
        .filter(|name| !name.is_empty() && !IMPERSONAL.contains(&name.as_str()))
}

/// The text around each place where `word` stands, and what comes before and after it `admits`.
fn around<'t>(text: &'t str, word: &str, admits: impl Fn(&str, &str) -> bool) -> Vec<&'t str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(word) {
        let end = at + word.len();
        if admits(&text[..at], &text[end..]) {
            parts.push(&text[start..at]);
            start = end;
        }
    }
    parts.push(&text[start..]);
    parts
}

fn is_inner(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The path that `text` ends in the middle of, without an option such as `-I` before it.
fn path_at_end(text: &str) -> &str {
    let rest = text.trim_end_matches(|c| is_inner(c) || "/.+-".contains(c));
    // JSON writes a line's end as a backslash and a letter.
    let word = &text[rest.len()..];
    let word = word
        .strip_prefix(['n', 'r', 't'])
        .filter(|_| rest.ends_with('\\'))
        .unwrap_or(word);
    match word.starts_with('-') {
        true => word.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-'),
        false => word,
    }
}

impl Secret {
    /// Paths within a project are the same for everyone, as `in/root/a` and `in/mark.txt` must be.
    fn around<'t>(&self, text: &'t str, written: &str) -> Vec<&'t str> {
        around(text, written, |before, after| {
            let start = path_at_end(before);
            let is_meant = match self.variable {
                "HOME" => start.chars().all(|c| c == '/'),
                _ => start.is_empty() || start.starts_with('/') || !after.starts_with(['.', '-']),
            };
            is_meant && !after.starts_with(is_inner)
        })
    }
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// JSON with markers in place of the secrets.
pub fn conceal(json: String) -> String {
    (SECRETS.iter()).fold(json, |json, secret| {
        secret
            .around(&json, &in_json(&secret.text))
            .join(secret.marker)
    })
}

/// Undoes [`conceal`], for whoever reads.
pub fn reveal(json: &str) -> Cow<'_, str> {
    SECRETS.iter().fold(json.into(), |json, secret| {
        match json.contains(secret.marker) {
            true => json.replace(secret.marker, &in_json(&secret.text)).into(),
            false => json,
        }
    })
}

/// The text with the names of variables in place of their values. An excerpt is cut from this, as
/// a part of a value would go unseen.
pub fn without_values(text: &str) -> String {
    let hide = |text: String, (value, name): &(String, String)| {
        let is_whole = |before: &str, after: &str| {
            let is_glued = (value.starts_with(is_inner) && before.ends_with(is_inner))
                || after.starts_with(is_inner);
            !is_glued || (value.len() >= UNMISTAKABLE_BYTES && !value.starts_with('/'))
        };
        around(&text, value, is_whole).join(&format!("${name}"))
    };
    VALUES.iter().fold(text.to_owned(), hide)
}

/// Names variables in the record's message and shell line, in place of their values.
pub fn hide(record: &mut Record) {
    record.message = record.message.map(|it| without_values(&it).into());
    record.replay = record.replay.map(|replay| {
        let hide = |line: String, secret: &Secret| {
            let slash = if secret.marker.starts_with('/') {
                "/"
            } else {
                ""
            };
            with_variable(secret.around(&line, &secret.text), slash, secret.variable)
        };
        SECRETS.iter().fold(replay.to_string(), hide).into()
    });
}

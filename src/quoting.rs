//! Text as a word for the shell.

use std::borrow::Cow;

/// One shell word. Flags such as `-march=native` stay bare, so that commands read well.
pub fn quote(word: &str) -> Cow<'_, str> {
    let harmless = |c: char| {
        c.is_ascii_alphanumeric() || "_-+./,:@%".contains(c) || (c == '=' && word.starts_with('-'))
    };
    if !word.is_empty() && word.chars().all(harmless) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// Joins the parts of a shell line with a `prefix` and a variable, in a way that suits the quotes
/// around each place.
pub fn with_variable<'t>(
    parts: impl IntoIterator<Item = &'t str>,
    prefix: &str,
    name: &str,
) -> String {
    let mut parts = parts.into_iter();
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text += prefix;
        let is_closed_by = |quote: &str| shell_words::split(&format!("{text}{quote}")).is_ok();
        text += &match (is_closed_by("\""), is_closed_by("'")) {
            (true, false) => format!("${{{name}}}"),
            (false, true) => format!("'\"${name}\"'"),
            _ => format!("\"${name}\""),
        };
        text += part;
    }
    text
}

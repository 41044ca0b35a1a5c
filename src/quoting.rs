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

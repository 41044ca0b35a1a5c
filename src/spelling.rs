//! Suggests what a misspelt name was meant to be.

/// Comparing takes quadratic time, and nobody types a longer name.
const LONGEST: usize = 100;

/// The known name that is a slip of the hand away from `word`.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    known
        .into_iter()
        .filter(|name| word.len().max(name.len()) <= LONGEST)
        .filter(|name| word.len().abs_diff(name.len()) <= word.len().max(name.len()) / 3)
        .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= word.len().max(name.len()) / 3)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// "did you mean ...?", or else the names to choose from.
pub fn advice<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "no names are defined here".to_owned(),
        None => format!("choose from: {}", known[..known.len().min(40)].join(", ")),
    }
}

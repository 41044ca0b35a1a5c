//! The answers in short: Markdown for a pull request, and lines for a terminal.

use std::fmt::Write;

use super::Overview;

const MOST_MARKDOWN_ROWS: usize = 30;
const MOST_MARKDOWN_NOTES: usize = 10;
const MOST_TERMINAL_ROWS: usize = 10;
const MOST_TERMINAL_CHARS: usize = 200;

impl Overview {
    pub fn markdown(&self) -> String {
        let mut text = format!("## Tuning results: {}\n\n", plain(&self.title));
        text += &format!("{}\n\n", self.tally);
        text += "| Workload | Speedup | Evidence | Time | Configuration | Where |\n";
        text += "|---|---|---|---|---|---|\n";
        for headline in self.headlines.iter().take(MOST_MARKDOWN_ROWS) {
            let proven = headline.verdict == crate::proof::Verdict::Confirmed;
            let emphasis = if proven { "**" } else { "" };
            let _ = writeln!(
                text,
                "| {} | {emphasis}{}{emphasis} | {} | {} | {} | {} |",
                plain(&headline.workload),
                headline.figure,
                headline.all_evidence(),
                headline.times,
                headline
                    .configuration
                    .as_deref()
                    .map(code)
                    .unwrap_or_default(),
                plain(&headline.setting),
            );
        }
        if let more @ 1.. = self.workloads.saturating_sub(MOST_MARKDOWN_ROWS) {
            text += &format!("\n{more} more are in `best.csv`.\n");
        }
        if !self.notes.is_empty() {
            text += "\n";
        }
        for note in self.notes.iter().take(MOST_MARKDOWN_NOTES) {
            text += &format!("- {}\n", plain(note));
        }
        if let more @ 1.. = self.notes.len().saturating_sub(MOST_MARKDOWN_NOTES) {
            text += &format!("- {more} more notes are in `index.html`.\n");
        }
        text
    }

    pub fn terminal(&self) -> String {
        let mut text = format!("{}\n", self.tally);
        for headline in self.headlines.iter().take(MOST_TERMINAL_ROWS) {
            let (figure, evidence) = (&headline.figure, headline.all_evidence());
            let name = match headline.setting.as_str() {
                "" => inert(&headline.workload),
                setting => inert(&format!("{} ({setting})", headline.workload)),
            };
            text += &format!("\n{name}\n  {figure} ({evidence})\n");
            if let Some(configuration) = &headline.configuration {
                let mut shown: String = configuration.chars().take(MOST_TERMINAL_CHARS).collect();
                shown += if shown.len() < configuration.len() {
                    "…"
                } else {
                    ""
                };
                text += &format!("  {}\n", inert(&shown));
            }
        }
        if let more @ 1.. = self.workloads.saturating_sub(MOST_TERMINAL_ROWS) {
            text += &format!("\n… and {more} more\n");
        }
        text
    }
}

/// Keeps text from steering a terminal or breaking a line.
pub fn inert(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Text that Markdown shows as it is, with no emphasis, link, tag or mention.
pub fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in inert(text).chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped.extend(['\\', character, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A code span in a table cell, where the text has nothing that could end either.
fn code(text: &str) -> String {
    match text.contains(['`', '|', '\\', '<']) {
        true => plain(text),
        false => format!("`{}`", inert(text)),
    }
}

//! What `predict` prints.

use std::fmt;

use serde::Serialize;

use super::source::basis;
use crate::analysis::units::ratio;
use crate::cli::exit::{Exit, print};
use crate::cli::summary::Summary;
use crate::prediction::{Model, Prediction, Set, Suggestion, Try};
use crate::report::inert;
use crate::value::Name;

#[derive(Serialize)]
pub struct Report {
    pub model: Model,
    pub basis: String,
    pub workloads: Vec<Ranking>,
    /// After tries: the verdict, as `tune` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}

#[derive(Serialize)]
pub struct Ranking {
    workload: String,
    suggestions: Vec<Entry>,
    /// The flags whose classifiers say YES, where those are the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    yes: Option<Vec<&'static str>>,
}

#[derive(Serialize)]
pub struct Entry {
    solution: u32,
    flags: Name,
    expected_speedup: f64,
    /// Only when it was tried, and then null if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    speedup: Option<Option<f64>>,
}

impl Report {
    pub fn new(set: &Set, asked: Model, prediction: &Prediction, workloads: Vec<Ranking>) -> Self {
        Report {
            model: prediction.choice.model,
            basis: basis(set, asked, prediction),
            workloads,
            summary: None,
        }
    }

    pub fn print(&self, as_json: bool) -> Result<(), Exit> {
        if as_json {
            return print(format_args!("{:#}", serde_json::json!(self)));
        }
        print(&self.basis)?;
        self.workloads
            .iter()
            .try_for_each(|ranking| print(format_args!("\n{ranking}")))?;
        self.summary
            .iter()
            .try_for_each(|summary| print(format_args!("\n{summary}")))
    }
}

impl Ranking {
    pub fn all(names: Vec<String>, entries: Vec<Vec<Entry>>, prediction: &Prediction) -> Vec<Self> {
        let rankings = names.into_iter().zip(entries).enumerate();
        let ranking = |(at, (workload, suggestions))| Ranking {
            workload,
            suggestions,
            yes: prediction.yes.get(at).cloned(),
        };
        rankings.map(ranking).collect()
    }
}

impl Entry {
    pub fn new(set: &Set, suggestion: Suggestion) -> Self {
        let solution = set.solutions[suggestion.solution];
        Entry {
            solution: solution.number,
            flags: solution.flags,
            expected_speedup: suggestion.expected_speedup,
            speedup: None,
        }
    }

    pub fn tried(set: &Set, tried: &Try) -> Self {
        Entry {
            speedup: Some(tried.speedup),
            ..Entry::new(set, tried.suggestion)
        }
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.workload != "default" {
            writeln!(f, "{}:", inert(&self.workload))?;
        }
        let were_tried = self.suggestions.iter().any(|entry| entry.speedup.is_some());
        write!(
            f,
            "  solution  expected{}  flags",
            if were_tried { "  measured" } else { "" }
        )?;
        for entry in &self.suggestions {
            write!(
                f,
                "\n  {:>8}  {:>8}",
                entry.solution,
                ratio(entry.expected_speedup)
            )?;
            if let Some(speedup) = entry.speedup {
                write!(f, "  {:>8}", speedup.map_or("failed".to_owned(), ratio))?;
            }
            write!(f, "  {}", inert(&entry.flags))?;
        }
        self.yes
            .iter()
            .try_for_each(|flags| write!(f, "\n  YES: {}", inert(&flags.join(" "))))
    }
}

//! The data card: what the tables hold, and where the measurements come from.

use super::tables::FOLDS;
use crate::analysis::Table;
use crate::analysis::units::counted;
use crate::features;
use crate::prediction::{BASELINE, Grouping, Set};
use crate::report::plain;

/// Not `README.md`, which the folder may have of its own.
pub const CARD: &str = "DATA_CARD.md";

/// Markdown. The `notes` say what was left out.
pub fn card(set: &Set, tables: &[Table], threshold: f64, notes: &[String]) -> String {
    let (workloads, solutions) = (set.examples.len(), set.solutions.len());
    let measured: usize = set
        .examples
        .iter()
        .map(|example| example.gains().count() + 1)
        .sum();
    let improved = set
        .examples
        .iter()
        .filter(|example| example.class != BASELINE)
        .count();
    let mut lines = vec![
        "# Compiler flag reactions\n".to_owned(),
        format!("Exported by tunewright {}.\n", env!("CARGO_PKG_VERSION")),
        format!(
            "- {} of {}",
            counted(workloads, "workload"),
            counted(set.groups(Grouping::Program).len(), "program")
        ),
        format!(
            "- {}; the baseline is solution 0: {}",
            counted(solutions, "solution"),
            plain(&set.baseline())
        ),
        format!(
            "- {measured} of {} reactions have a speedup",
            workloads * solutions
        ),
        format!(
            "- The threshold for a class is a speedup of {threshold}; {improved} of the workloads reach it"
        ),
    ];
    lines.extend(
        notes
            .iter()
            .map(|note| format!("- The export {}", plain(note))),
    );

    lines.push("\n| Compiler | Machine | Workloads |\n|---|---|---|".to_owned());
    lines.extend(set.by_toolchain().iter().map(|(id, own)| {
        format!(
            "| {} | {} | {} |",
            plain(&id.compiler),
            plain(&id.machine()),
            own.examples.len()
        )
    }));

    lines.push("\n## Tables\n\nEach is there as `.csv` and as `.parquet`. What was not measured is null, which in CSV is empty.".to_owned());
    lines.push("In CSV, text that a spreadsheet would run has a `'` before it.".to_owned());
    lines.push(
        "A workload is a program, a command and a dataset, with one compiler on one machine."
            .to_owned(),
    );
    for table in tables {
        lines.push(format!(
            "\n### {} ({})\n",
            table.name,
            counted(table.rows, "row")
        ));
        lines.push("| Column | Type | Meaning |\n|---|---|---|".to_owned());
        lines.extend(table.columns.iter().map(|column| {
            let kind = format!("{:?}", column.kind).to_lowercase();
            // Markdown takes an underscore within a word as it is.
            let name = plain(&column.name).replace("\\_", "_");
            format!(
                "| {name} | {kind} | {} |",
                meaning(table.name, &column.name)
            )
        }));
    }
    lines.join("\n") + "\n"
}

fn meaning(table: &str, column: &str) -> String {
    let text = match (table, column) {
        (_, "workload") => "Its name, which joins the tables",
        ("features", name) => return features::meaning(name).unwrap_or_default(),
        (_, "solution") => "The number of a set of flags",
        (_, "flags") => "The flags, which replace the baseline's",
        (_, "speedup") => "The baseline's time over the solution's, a ratio",
        (_, "status") => "`ok`, `missing`, `too_short`, or how it failed",
        (_, "program") => "The program",
        (_, "application") => "What the program is a part of; by default, itself",
        (_, "command") => "The way that the program was run",
        (_, "dataset") => "Its input",
        (_, "compiler") => "The compiler and its version",
        (_, "machine") => "The processor",
        (_, "class") => "The winning solution if it reaches the threshold, else 0",
        (_, "flag") => "A single flag",
        (_, "label") => {
            "YES (true) if the class holds the flag, NO (false) if not, null if it was never tried"
        }
        (_, "fold") => {
            return format!(
                "From 0 to at most {}. All of a program's workloads share a fold",
                FOLDS - 1
            );
        }
        _ => "",
    };
    text.to_owned()
}

//! The answer for one workload, in the words that the page, the Markdown and the terminal share.

use serde::Serialize;

use super::names;
use crate::analysis::units::{change, counted, ratio, seconds};
use crate::analysis::{Analysis, Workload};
use crate::proof::Verdict;
use crate::store::Status;
use crate::value::label;

#[derive(Serialize)]
pub struct Headline {
    pub workload: String,
    pub setting: String,
    pub verdict: Verdict,
    /// `1.42×`, or why there is no such figure.
    pub figure: String,
    /// Whether `figure` is a speedup.
    pub gains: bool,
    /// How far the figure can be trusted.
    pub evidence: String,
    pub times: String,
    /// What to use: the winner, or the baseline where nothing beats it.
    pub configuration: Option<String>,
    /// Its flags and its parameters, which are pasted in different places.
    pub to_copy: Vec<String>,
    pub solution: Option<u32>,
    pub replay: Option<String>,
    pub unchecked: bool,
}

impl Headline {
    pub fn of(analysis: &Analysis, workload: &Workload) -> Self {
        let mut shown = workload
            .best()
            .map(|(record, solution, _)| (record, solution));
        let mut times = workload.best().map(|(.., time)| seconds(time));
        let gain = shown_gain(workload);
        let (figure, evidence) = match (&workload.answer, gain) {
            (None, _) => ("no speedup".to_owned(), without_baseline(workload)),
            (Some(answer), Some(speedup)) => {
                times = Some(change(&answer.best));
                let evidence = answer.best.interval.map_or_else(
                    || "unconfirmed, so no interval".to_owned(),
                    |(low, high)| format!("95% interval {} to {}", ratio(low), ratio(high)),
                );
                (ratio(speedup), evidence)
            }
            (Some(answer), None) => {
                let best = &answer.best;
                if best.verdict == Verdict::Unconfirmed {
                    shown = Some((answer.baseline_record, answer.baseline));
                }
                times = Some(seconds(best.baseline_s));
                match best.verdict {
                    _ if answer.class.is_none() => {
                        ("no speedup".into(), "too short to trust".into())
                    }
                    Verdict::NoGain => ("no gain".into(), "no finalist beat the baseline".into()),
                    _ if answer.noise => (
                        "no gain".into(),
                        "only noise between identical binaries".into(),
                    ),
                    _ if answer.solution == answer.baseline => {
                        ("no gain".into(), "unconfirmed: nothing was faster".into())
                    }
                    _ => (
                        "no gain".into(),
                        format!("unconfirmed: {} is under the threshold", ratio(best.gain)),
                    ),
                }
            }
        };
        Headline {
            workload: names::workload(&workload.identity),
            setting: names::setting(&workload.identity),
            verdict: workload.verdict(),
            figure,
            gains: gain.is_some(),
            evidence,
            times: times.unwrap_or_default(),
            configuration: shown.map(|(record, _)| record.describe()),
            to_copy: (shown.iter())
                .flat_map(|(record, _)| {
                    [record.flags.to_string(), label(&record.dimensions.params)]
                })
                .filter(|part| !part.is_empty())
                .collect(),
            solution: shown.map(|(_, solution)| analysis.solutions[solution].number),
            replay: shown.and_then(|(record, _)| record.replay_line()),
            unchecked: workload.unchecked(),
        }
    }

    pub fn all_evidence(&self) -> String {
        let unchecked = if self.unchecked {
            "; output not checked"
        } else {
            ""
        };
        format!("{}{unchecked}", self.evidence)
    }
}

fn without_baseline(workload: &Workload) -> String {
    match workload.records.iter().rfind(|record| record.baseline) {
        Some(record) if record.status != Status::Ok => format!(
            "no baseline time: {}",
            record.status.to_string().replace('_', " ")
        ),
        _ => "no baseline time".to_owned(),
    }
}

/// The winner's speedup, unless the winner is the baseline.
fn shown_gain(workload: &Workload) -> Option<f64> {
    let answer = workload.answer.as_ref()?;
    (answer.winner()? != answer.baseline).then_some(answer.best.gain)
}

/// The workloads' positions: proven gains first, then unproven ones, the largest first.
pub fn leading(analysis: &Analysis) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..analysis.workloads.len()).collect();
    positions.sort_by_cached_key(|position| {
        let workload = &analysis.workloads[*position];
        let proven = workload.verdict() == Verdict::Confirmed;
        let gain = shown_gain(workload).map(f64::to_bits);
        std::cmp::Reverse((proven, gain, workload.reactions.len()))
    });
    positions
}

/// One sentence about all the workloads.
pub fn tally(analysis: &Analysis) -> String {
    let workloads = &analysis.workloads;
    let count = |wanted: &dyn Fn(&Workload) -> bool| workloads.iter().filter(|w| wanted(w)).count();
    let proven = count(&|w| w.verdict() == Verdict::Confirmed);
    let unproven = count(&|w| shown_gain(w).is_some()) - proven;
    let unknown = count(&|w| {
        w.answer
            .as_ref()
            .is_none_or(|answer| answer.class.is_none())
    });
    let parts = [
        (proven, "with a confirmed gain"),
        (unproven, "with an unconfirmed gain"),
        (
            workloads.len() - proven - unproven - unknown,
            "with no gain",
        ),
        (unknown, "without a baseline to compare with"),
    ];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<String> = parts
        .map(|(count, text)| format!("{count} {text}"))
        .collect();
    let records = workloads.iter().map(|w| w.records.len()).sum();
    let (workloads, records) = (
        counted(workloads.len(), "workload"),
        counted(records, "record"),
    );
    format!("{workloads}, from {records}: {}.", parts.join(", "))
}

//! What a reader must know about a workload's figures before trusting them.

use super::units::{counted, seconds};
use super::{Analysis, Map, Outcome, Workload};
use crate::proof::Verdict;
use crate::store::Phase;
use crate::value::Name;

impl Analysis<'_> {
    /// The workloads' notes. One that an experiment has for several datasets is given once.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Map<_, Vec<_>> = Map::default();
        for workload in &self.workloads {
            for note in workload.notes() {
                let datasets = notes.entry((workload.identity.experiment, note));
                datasets.or_default().push(workload.identity.dataset);
            }
        }
        let line = |((experiment, note), datasets): ((Name, String), Vec<Name>)| match datasets[..]
        {
            [one] if matches!(one.as_str(), "" | "default") => format!("{experiment}: {note}"),
            [one] => format!("{experiment}, {one}: {note}"),
            _ => format!(
                "{experiment}, on each of {} workloads: {note}",
                datasets.len()
            ),
        };
        notes.into_iter().map(line).collect()
    }
}

impl Workload<'_> {
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        match &self.answer {
            None if self.records.iter().any(|record| record.baseline) => {
                notes.push("the baseline has no time, so there are no speedups".to_owned());
            }
            None => notes.push("there is no baseline, so there are no speedups".to_owned()),
            Some(answer) if answer.class.is_none() => {
                notes.push("the baseline is too short to trust, so there are no speedups".into());
            }
            Some(answer) if answer.noise => {
                notes.push("the fastest has the baseline's binary, so its gain is noise".into());
            }
            Some(_) => {}
        }
        notes.extend(self.repeated_baseline());
        let short = (self.reactions.iter()).filter(|r| r.outcome == Outcome::TooShort);
        if let short @ 1.. = short.count() {
            notes.push(format!("{} too short to trust", counted(short, "time")));
        }
        if self.unchecked() {
            notes.push("the output was not checked".to_owned());
        }
        if self.outdated > 0 {
            let older = counted(self.outdated, "older record");
            notes.push(format!(
                "left out {older} of another fingerprint or generation"
            ));
        }
        notes
    }

    /// A confirmed figure does not rest on the search's baseline, so this matters only without one.
    fn repeated_baseline(&self) -> Option<String> {
        let baseline = self.answer.as_ref()?.baseline_record;
        let repeats = (self.records.iter())
            .filter(|record| record.baseline && record.phase == Phase::Search)
            .filter(|record| record.configuration() == baseline.configuration());
        let times: Vec<f64> = repeats.filter_map(|record| record.typical_s()).collect();
        let (fastest, slowest) = (
            baseline.typical_s()?,
            times.iter().copied().reduce(f64::max)?,
        );
        (times.len() > 1 && self.verdict() == Verdict::Unconfirmed).then(|| {
            let (count, which) = match times.len() {
                2 => ("two".to_owned(), "faster"),
                count => (count.to_string(), "fastest"),
            };
            format!(
                "{count} {} points, {} to {}: the {which} is the baseline",
                baseline.describe(),
                seconds(fastest),
                seconds(slowest),
            )
        })
    }
}

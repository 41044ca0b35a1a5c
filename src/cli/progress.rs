//! Shows a run as it goes: a bar on a terminal, and plain lines anywhere else.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::exit::note;
use crate::analysis::units::{counted, ratio, seconds};
use crate::report::inert;
use crate::runner::Event;
use crate::spec::Experiment;
use crate::store::{Record, Status};

/// After this many plain lines, only one a second is written.
const EVERY_LINE: u64 = 200;

pub struct Progress {
    name: String,
    /// How many of a campaign's experiments come before this one, and how many it has.
    turn: (usize, usize),
    several_datasets: bool,
    bar: Option<ProgressBar>,
    state: Mutex<State>,
}

struct State {
    done: u64,
    /// When the first result came: setting up tells nothing of the pace.
    first: Option<Instant>,
    written: Instant,
    /// Whether something has been amiss with a build. The summary has the rest.
    has_warned: bool,
}

/// Of 1,000 steps. It has no ticker thread, which would wake up while a program is being timed.
pub fn bar(prefix: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {bar:24} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(1000)
        .with_style(style)
        .with_prefix(inert(prefix))
}

impl Progress {
    pub fn new(experiment: &Experiment) -> Self {
        Progress::in_campaign(experiment, &experiment.name, (0, 1))
    }

    /// The bar then stands for the whole campaign.
    pub fn in_campaign(
        experiment: &Experiment,
        label: &str,
        (before, all): (usize, usize),
    ) -> Self {
        let name = match all {
            1 => label.to_owned(),
            _ => format!("({}/{all}) {label}", before + 1),
        };
        let bar = io::stderr().is_terminal().then(|| {
            let bar = bar(&name).with_position((1000 * before / all) as u64);
            bar.set_message("measuring the baseline");
            bar
        });
        let state = State {
            done: 0,
            first: None,
            written: Instant::now(),
            has_warned: false,
        };
        Progress {
            name,
            turn: (before, all),
            several_datasets: experiment.workloads.len() > 1,
            bar,
            state: Mutex::new(state),
        }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Note(text) => self.line(text),
            Event::Confirming { dataset, finalists } => {
                self.stage(&format!(
                    "confirming {}{}",
                    counted(finalists, "finalist"),
                    self.place(dataset)
                ));
            }
            Event::Pruning { dataset, changes } => {
                self.stage(&format!(
                    "pruning {}{}",
                    counted(changes, "change"),
                    self.place(dataset)
                ));
            }
            Event::Searched {
                record,
                best,
                remaining,
                deadline,
            } => self.searched(record, best, remaining, deadline),
        }
    }

    fn stage(&self, text: &str) {
        match &self.bar {
            Some(bar) => {
                bar.set_message(inert(text).to_string());
                bar.force_draw();
            }
            None => self.line(text),
        }
    }

    fn line(&self, text: &str) {
        let write = || note(inert(&format!("{}: {text}", self.name)));
        self.bar
            .as_ref()
            .map_or_else(write, |bar| bar.suspend(write));
    }

    fn place(&self, dataset: &str) -> String {
        if self.several_datasets {
            format!(" on {dataset}")
        } else {
            String::new()
        }
    }

    fn searched(
        &self,
        record: &Record,
        best: Option<(&Record, f64)>,
        remaining: Option<u64>,
        deadline: Option<Instant>,
    ) {
        let mut state = self.state.lock();
        state.done += 1;
        if let (Status::Ok, Some(remark), false) = (record.status, record.message, state.has_warned)
        {
            state.has_warned = true;
            self.line(&format!("warning: {remark}"));
        }
        let spent = state
            .first
            .get_or_insert_with(Instant::now)
            .elapsed()
            .as_secs_f64();
        let by_pace = remaining
            .filter(|_| state.done > 1)
            .map(|remaining| spent / (state.done - 1) as f64 * remaining as f64);
        let by_clock = deadline.map(|deadline| {
            deadline
                .saturating_duration_since(Instant::now())
                .as_secs_f64()
        });
        let left = by_pace.into_iter().chain(by_clock).reduce(f64::min);

        let count = match remaining {
            Some(remaining) => format!("{}/{}", state.done, remaining.saturating_add(state.done)),
            None => state.done.to_string(),
        };
        let time_left = left.map(|left| {
            format!(
                ", {} left",
                humantime::format_duration(Duration::from_secs(left.ceil() as u64))
            )
        });
        let standing = format!("{count}{}", time_left.unwrap_or_default());
        let (leader, speedup) = best.unwrap_or((record, 1.0));
        let place = self.place(&record.dataset);
        if let Some(bar) = &self.bar {
            let ((before, all), own) = (self.turn, left.map_or(0.0, |left| spent / (spent + left)));
            bar.set_position((1000.0 * (before as f64 + own.max(0.0)) / all as f64) as u64);
            bar.set_message(
                inert(&format!(
                    "{standing}, best {}{place}: {}",
                    ratio(speedup),
                    leader.describe()
                ))
                .to_string(),
            );
        } else if state.done <= EVERY_LINE || state.written.elapsed() >= Duration::from_secs(1) {
            state.written = Instant::now();
            let outcome = match (record.typical_s(), record.message) {
                _ if record.same_as.is_some() => "the same binary as before".to_owned(),
                (Some(time), _) => seconds(time),
                (None, message) => format!(
                    "{} ({})",
                    record.status,
                    message.unwrap_or_default().lines().next().unwrap_or("")
                ),
            };
            self.line(&format!(
                "[{standing}] {}{place}: {outcome}; best {}",
                record.describe(),
                ratio(speedup)
            ));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

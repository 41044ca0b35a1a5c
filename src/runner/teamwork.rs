//! One adaptive search of one workload, by several shards. Each runs the strategy for itself, and
//! takes the others for further workers: what they have claimed is pending until their records come.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use super::locator::{Locator, configuration};
use crate::process::{Cancel, TICK};
use crate::search::{Ask, Search};
use crate::shard::Board;
use crate::spec::{Experiment, Trial};
use crate::store::{Phase, Record, Statistic};
use crate::value::Name;

/// A shard that has been silent for this long may be dead, and is not waited for.
const PATIENCE: Duration = Duration::from_secs(20);

/// Reading the others' records takes this share of the time at most.
const READING_SHARE: u32 = 20;

pub struct Teamwork<'a> {
    search: &'a mut dyn Search,
    experiment: &'a Experiment,
    board: Board,
    stamp: Record,
    cancel: Cancel,
    /// How many more trials our part of a count budget allows.
    room: Option<u64>,
    /// The trials that have no result yet, by who measures them.
    ours: HashSet<Trial>,
    theirs: HashSet<Trial>,
    settled: HashSet<Trial>,
    next_reading: Instant,
}

impl<'a> Teamwork<'a> {
    pub fn new(
        search: &'a mut dyn Search,
        experiment: &'a Experiment,
        (board, stamp): (Board, Record),
        room: Option<u64>,
        cancel: Cancel,
    ) -> Self {
        Teamwork {
            search,
            experiment,
            board,
            stamp,
            cancel,
            room,
            ours: HashSet::new(),
            theirs: HashSet::new(),
            settled: HashSet::new(),
            next_reading: Instant::now(),
        }
    }

    fn name(&self, trial: &Trial) -> String {
        let Record {
            fingerprint,
            generation,
            dataset,
            ..
        } = &self.stamp;
        format!(
            "{fingerprint} {generation} {dataset} {}",
            configuration(self.experiment, trial)
        )
    }

    fn spend(&mut self) {
        self.room = self.room.map(|room| room.saturating_sub(1));
    }

    /// Tells the strategy the others' results, each against its own run's baseline.
    fn catch_up(&mut self) {
        let start = Instant::now();
        if start < self.next_reading {
            return;
        }
        let locator = Locator::new(self.experiment);
        let key = |record: &Record| (record.fingerprint, record.generation, record.dataset);
        for mut run in self.board.news(&self.stamp.run) {
            run.retain(|record| key(record) == key(&self.stamp) && record.phase == Phase::Search);
            let anchors = run.iter().filter(|record| record.baseline);
            let level = Statistic::Median.of(&Vec::from_iter(anchors.filter_map(Record::cost)));
            for (record, trial) in run.iter().filter_map(|r| Some((r, locator.find(0, r)?))) {
                if !self.settled.contains(&trial) && !self.ours.contains(&trial) {
                    let score = record.cost().zip(level).map(|(cost, level)| cost / level);
                    self.identify(record.binary_hash);
                    self.tell(
                        &trial,
                        score.map(|score| if record.baseline { 1.0 } else { score }),
                    );
                }
            }
        }
        self.next_reading = start + READING_SHARE * start.elapsed();
    }

    /// Keeps the trials that no other shard has claimed.
    fn claim(&mut self, mut trials: Vec<Trial>) -> Vec<Trial> {
        trials.retain(|trial| {
            let is_ours = self.board.claim(&self.name(trial));
            if is_ours {
                self.spend();
                self.ours.insert(trial.clone());
            } else {
                self.theirs.insert(trial.clone());
            }
            is_ours
        });
        trials
    }
}

impl Search for Teamwork<'_> {
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>> {
        let start = Instant::now();
        while self.room != Some(0) && !self.cancel.is_set() {
            self.catch_up();
            match self.search.ask(count) {
                Ask::Try(trials) => match self.claim(trials) {
                    trials if trials.is_empty() => {}
                    trials => return Ask::Try(trials),
                },
                Ask::Wait if self.ours.is_empty() && !self.theirs.is_empty() => {
                    if start.elapsed() > PATIENCE {
                        // A result that comes after all overrules a failure.
                        self.theirs
                            .drain()
                            .for_each(|trial| self.search.tell(&trial, None));
                    }
                    thread::sleep(TICK);
                }
                answer => return answer,
            }
        }
        Ask::Finished
    }

    fn tell(&mut self, trial: &Trial, cost: Option<f64>) {
        let is_stored = !self.ours.remove(trial) && !self.theirs.remove(trial);
        // What an earlier run of this shard has measured counts in its part.
        if self.settled.insert(trial.clone()) && is_stored && self.board.is_ours(&self.name(trial))
        {
            self.spend();
        }
        self.search.tell(trial, cost);
    }

    fn identify(&mut self, binary: Option<Name>) {
        self.search.identify(binary);
    }

    fn remaining(&self) -> Option<u64> {
        self.room.into_iter().chain(self.search.remaining()).min()
    }

    fn confine(&mut self, workload: usize) {
        self.search.confine(workload);
    }

    fn take_notes(&mut self) -> Vec<String> {
        self.search.take_notes()
    }
}

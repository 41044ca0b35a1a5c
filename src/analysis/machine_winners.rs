//! Which solutions win on which machines, and how each winner fares on the others.

use std::collections::HashSet;

use super::comparison::{self, Compared};
use super::{Analysis, Map, Outcome, Reaction, Workload};
use crate::store::{Configuration, Record};
use crate::value::Name;

/// Past this many winners, a machine that has not measured one gets no row for it. Otherwise a
/// thousand machines that each searched by themselves would give a million empty rows.
const MOST_ALWAYS_SHOWN: usize = 20;

/// Some machine's winner, on one machine.
pub struct Showing<'a> {
    pub workload: &'a Workload<'a>,
    pub winner: &'a Record,
    pub wins_here: bool,
    /// On how many machines it wins.
    pub wins: usize,
    reaction: Option<&'a Reaction<'a>>,
}

impl Showing<'_> {
    pub fn outcome(&self) -> Outcome {
        self.reaction
            .map_or(Outcome::Missing, |reaction| reaction.outcome)
    }

    /// The answer's where it wins, and otherwise the search's.
    pub fn speedup(&self) -> Option<f64> {
        match self.wins_here {
            true => self.workload.answer.as_ref()?.speedup(),
            false => self.workload.real_speedup(self.reaction?),
        }
    }
}

/// For each workload that several machines have run: every winner, on every machine.
pub fn all<'a>(analysis: &'a Analysis) -> Vec<Showing<'a>> {
    let what = |row: &Compared| {
        let identity = row.workload.identity;
        (identity.program, identity.command, identity.dataset)
    };
    let compared = comparison::all(analysis);
    let groups = compared
        .chunk_by(|a, b| what(a) == what(b))
        .filter(|group| {
            let machine = |row: &Compared| row.workload.identity.machine();
            group.iter().any(|row| machine(row) != machine(&group[0]))
        });
    groups.flat_map(of_workload).collect()
}

fn of_workload<'a>(group: &[Compared<'a>]) -> Vec<Showing<'a>> {
    let winner = |workload: &Workload<'a>| workload.best().map(|(record, ..)| record);
    let mut winners: Map<Configuration, (&Record, HashSet<Name>)> = Map::default();
    for Compared { workload, .. } in group {
        if let Some(record) = winner(workload) {
            let entry = winners.entry(record.configuration());
            let (_, machines) = entry.or_insert((record, HashSet::new()));
            machines.insert(workload.identity.machine());
        }
    }
    winners.sort_by(|_, a, _, b| b.1.len().cmp(&a.1.len()));
    let mut showings = Vec::new();
    for Compared { workload, .. } in group {
        let own = winner(workload).and_then(|record| winners.get_index_of(&record.configuration()));
        let mut reactions = Map::from_iter(
            (0..winners.len().min(MOST_ALWAYS_SHOWN))
                .chain(own)
                .map(|at| (at, None)),
        );
        for reaction in &workload.reactions {
            let at = winners.get_index_of(&reaction.record.configuration());
            reactions.extend(at.map(|at| (at, Some(reaction))));
        }
        for (at, reaction) in reactions {
            let (winner, machines) = &winners[at];
            let (wins_here, wins) = (own == Some(at), machines.len());
            showings.push((
                at,
                Showing {
                    workload,
                    winner,
                    wins_here,
                    wins,
                    reaction,
                },
            ));
        }
    }
    showings.sort_by_key(|(at, showing)| (*at, !showing.wins_here));
    showings.into_iter().map(|(_, showing)| showing).collect()
}

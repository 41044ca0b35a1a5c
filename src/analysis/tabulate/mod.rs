//! The columns of every table that an analysis gives. `docs/analysis.md` describes them.

mod for_all;
mod pairs;

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{
    Analysis, Benchmark, Identity, Member, Rows, Solution, Table, Workload, comparison, effects,
    failures, machine_winners,
};
use crate::store::Record;
use crate::value::label;

/// A search over all of a compiler's options has hundreds, nearly all of no effect.
const MOST_EFFECTS: usize = 30;

pub struct Tables<'a> {
    pub best: Table<'a>,
    pub speedups: Table<'a>,
    pub solutions: Table<'a>,
    pub classes: Table<'a>,
    pub improvements: Table<'a>,
    pub flags: Table<'a>,
    pub single: Table<'a>,
    pub for_all: Table<'a>,
    pub pareto: Table<'a>,
    pub importance: Table<'a>,
    pub comparison: Table<'a>,
    pub machine_winners: Table<'a>,
    pub failures: Table<'a>,
    pub machines: Table<'a>,
}

impl<'a> Tables<'a> {
    pub fn of(analysis: &'a Analysis<'a>) -> Self {
        Tables {
            best: best(analysis),
            speedups: pairs::speedups(analysis),
            solutions: pairs::solutions(analysis),
            classes: classes(analysis),
            improvements: improvements(analysis),
            flags: flags(analysis),
            single: single(analysis),
            for_all: for_all::table(analysis),
            pareto: pareto(analysis),
            importance: importance(analysis),
            comparison: comparison(analysis),
            machine_winners: machine_winners(analysis),
            failures: failures(analysis),
            machines: machines(analysis),
        }
    }

    pub fn all(&self) -> [&Table<'a>; 14] {
        [
            &self.best,
            &self.speedups,
            &self.solutions,
            &self.classes,
            &self.improvements,
            &self.flags,
            &self.single,
            &self.for_all,
            &self.pareto,
            &self.importance,
            &self.comparison,
            &self.machine_winners,
            &self.failures,
            &self.machines,
        ]
    }
}

const WORKLOAD: [&str; 5] = ["experiment", "compiler", "program", "command", "dataset"];
const BENCHMARK: [&str; 3] = ["compiler", "program", "command"];
const MACHINE: [&str; 3] = ["cpu", "platform", "device"];

/// The groups of columns that several tables share.
impl<'a, R: Send + Sync + 'a> Rows<'a, R> {
    fn identity(
        mut self,
        keys: &[&str],
        of: impl Fn(&R) -> Identity + Copy + Send + Sync + 'a,
    ) -> Self {
        let all = Identity::KEYS.into_iter().enumerate();
        for (position, key) in all.filter(|(_, key)| keys.contains(key)) {
            self = self.column(key, move |row| of(row).values()[position]);
        }
        self
    }

    fn solution(self, of: impl Fn(&R) -> &'a Solution<'a> + Copy + Send + Sync + 'a) -> Self {
        self.column("solution", move |row| of(row).number)
            .configuration(of)
    }

    fn configuration(self, of: impl Fn(&R) -> &'a Solution<'a> + Copy + Send + Sync + 'a) -> Self {
        self.column("flags", move |row| of(row).flags)
            .column("params", move |row| of(row).params_label())
    }

    fn member(
        self,
        analysis: &'a Analysis<'a>,
        of: impl Fn(&R) -> Member + Copy + Send + Sync + 'a,
    ) -> Self {
        let workload = move |row: &R| &analysis.workloads[of(row).workload];
        self.identity(&WORKLOAD, move |row| workload(row).identity)
            .solution(move |row| &analysis.solutions[of(row).class])
            .column("speedup", move |row| of(row).speedup)
            .column("verdict", move |row| workload(row).verdict().to_string())
            .identity(&MACHINE, move |row| workload(row).identity)
    }
}

fn best<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let answer = |w: &&'a Workload<'a>| w.answer.as_ref();
    let record = |w: &&'a Workload<'a>| w.best().map(|(record, ..)| record);
    let class = move |w: &&'a Workload<'a>| Some(&analysis.solutions[answer(w)?.class?]);
    Rows::new("best", analysis.workloads.iter().collect())
        .identity(&WORKLOAD, |w: &&Workload| w.identity)
        .column("baseline_s", move |w| Some(answer(w)?.best.baseline_s))
        .column("best_flags", move |w| Some(record(w)?.flags))
        .column("best_params", move |w| {
            Some(label(&record(w)?.dimensions.params))
        })
        .column("best_s", |w| Some(w.best()?.2))
        .column("speedup", move |w| answer(w)?.speedup())
        .column("speedup_low", move |w| {
            Some(answer(w)?.best.speedup_interval()?.0)
        })
        .column("speedup_high", move |w| {
            Some(answer(w)?.best.speedup_interval()?.1)
        })
        .column("verdict", |w| w.verdict().to_string())
        .column("class", move |w| Some(class(w)?.describe()))
        .column("best_solution", |w| {
            Some(analysis.solutions[w.best()?.1].number)
        })
        .column("class_solution", move |w| Some(class(w)?.number))
        .column("n_points", |w| {
            let candidates = w.reactions.iter().filter(|reaction| reaction.candidate);
            candidates.filter(|r| r.time_s().is_some()).count()
        })
        .column("noise", move |w| answer(w).is_some_and(|a| a.noise))
        .column("check", move |w| record(w)?.check)
        .column("objective", move |w| record(w)?.objective.map(String::from))
        .column("objective_baseline", move |w| {
            answer(w)?.best.baseline.objective_value()
        })
        .column("objective_best", move |w| record(w)?.objective_value())
        .identity(&MACHINE, |w| w.identity)
        .column("notes", |w| w.notes().join("; "))
        .done()
}

fn classes<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let members = analysis.classes.iter().flat_map(|class| &class.members);
    (Rows::new("classes", members.collect()).member(analysis, |member| **member)).done()
}

fn improvements<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let members = analysis.benchmarks.iter().filter_map(|b| b.most_improved);
    (Rows::new("improvements", members.collect()).member(analysis, |member| *member)).done()
}

fn flags<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let holders = analysis.flags.iter();
    let rows = holders.flat_map(|held| held.members.iter().map(|member| (held.flag, *member)));
    Rows::new("flags", rows.collect())
        .column("flag", |(flag, _)| *flag)
        .member(analysis, |(_, member)| *member)
        .done()
}

fn single<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let each_tuned = |benchmark: &Benchmark| {
        let logs = analysis.select(&benchmark.counted).map(|workload| {
            let candidates = workload.reactions.iter().filter(|r| r.candidate);
            let speedups = candidates.filter_map(|reaction| workload.real_speedup(reaction));
            speedups.fold(1.0, f64::max).ln()
        });
        (logs.sum::<f64>() / benchmark.counted.len() as f64).exp()
    };
    let rows = (analysis.benchmarks.iter()).filter_map(|b| Some((b, b.best_single?)));
    Rows::new("best_single", rows.collect())
        .identity(&BENCHMARK, |(benchmark, _)| benchmark.identity)
        .column("datasets", |(_, overall)| overall.measured)
        .solution(|(_, overall)| &analysis.solutions[overall.solution])
        .column("mean_speedup", |(_, overall)| overall.speedup())
        .column("worst_speedup", |(_, overall)| Some(overall.worst?.0))
        .column("worst_dataset", |(_, overall)| Some(overall.worst?.1))
        .column("per_dataset_speedup", move |(benchmark, _)| {
            each_tuned(benchmark)
        })
        .identity(&["cpu", "device"], |(benchmark, _)| benchmark.identity)
        .done()
}

fn pareto<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let rows = analysis.workloads.par_iter().flat_map_iter(|workload| {
        analysis
            .settings
            .objectives
            .iter()
            .flat_map(move |objective| {
                let front = objective.front(workload).into_iter();
                front.map(move |trade| (workload, objective.name, trade))
            })
    });
    Rows::new("pareto", rows.collect())
        .identity(&WORKLOAD, |(workload, ..)| workload.identity)
        .solution(|(.., trade)| &analysis.solutions[trade.reaction.solution])
        .column("time_s", |(.., trade)| trade.time_s)
        .column("speedup", |(workload, _, trade)| {
            workload.speedup(trade.reaction)
        })
        .column("objective", |(_, objective, _)| *objective)
        .column("value", |(.., trade)| trade.value)
        .identity(&MACHINE, |(workload, ..)| workload.identity)
        .done()
}

fn importance<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let rows = analysis.workloads.par_iter().flat_map_iter(|workload| {
        let leading = effects(workload).into_iter().take(MOST_EFFECTS);
        leading.map(move |effect| (workload, effect))
    });
    Rows::new("importance", rows.collect())
        .identity(&WORKLOAD, |(workload, _)| workload.identity)
        .column("parameter", |(_, effect)| effect.factor.name())
        .column("importance", |(_, effect)| effect.importance)
        .column("levels", |(_, effect)| effect.levels)
        .column("best_value", |(_, effect)| {
            effect.factor.describe(effect.best)
        })
        .column("worst_value", |(_, effect)| {
            effect.factor.describe(effect.worst)
        })
        .column("worst_over_best", |(_, effect)| effect.ratio)
        .identity(&MACHINE, |(workload, _)| workload.identity)
        .done()
}

fn comparison<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let answer = |row: &comparison::Compared<'a>| row.workload.answer.as_ref();
    Rows::new("comparison", comparison::all(analysis))
        .identity(&["program", "command", "dataset"], |row| {
            row.workload.identity
        })
        .identity(&["compiler", "cpu", "platform", "device"], |row| {
            row.workload.identity
        })
        .column("baseline_s", move |row| Some(answer(row)?.best.baseline_s))
        .column("best_s", |row| Some(row.workload.best()?.2))
        .column("best_over_fastest", |row| row.relative)
        .column("speedup", move |row| answer(row)?.speedup())
        .column("verdict", |row| row.workload.verdict().to_string())
        .column("best", |row| Some(row.workload.best()?.0.describe()))
        .identity(&["experiment"], |row| row.workload.identity)
        .done()
}

fn machine_winners<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    Rows::new("machine_winners", machine_winners::all(analysis))
        .identity(&WORKLOAD, |row| row.workload.identity)
        .column("flags", |row| row.winner.flags)
        .column("params", |row| label(&row.winner.dimensions.params))
        .column("machines_won", |row| row.wins)
        .column("machine", |row| row.workload.identity.machine())
        .column("wins_here", |row| row.wins_here)
        .column("status", |row| row.outcome().to_string())
        .column("speedup", |row| row.speedup())
        .column("verdict", |row| {
            row.wins_here.then(|| row.workload.verdict().to_string())
        })
        .identity(&MACHINE, |row| row.workload.identity)
        .done()
}

fn failures<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    Rows::new("failures", failures::all(analysis))
        .column("status", |failure| failure.status.to_string())
        .solution(|failure| &analysis.solutions[failure.reaction.solution])
        .column("message", |failure| failure.reaction.record.message)
        .column("suspects", |failure| failure.suspects.join(" "))
        .column("workloads", |failure| failure.workloads)
        .identity(&WORKLOAD, |failure| failure.workload.identity)
        .column("replay", |failure| failure.reaction.record.replay_line())
        .done()
}

fn machines<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    let mut machines: BTreeMap<Identity, Vec<&Workload>> = BTreeMap::new();
    for workload in &analysis.workloads {
        let machine = Identity {
            platform: workload.identity.platform,
            ..workload.identity.toolchain()
        };
        machines.entry(machine).or_default().push(workload);
    }
    fn records<'w>(all: &[&'w Workload<'w>]) -> impl Iterator<Item = &'w Record> {
        all.iter().flat_map(|w| w.records.iter().copied())
    }
    Rows::new("machines", machines.into_iter().collect())
        .identity(
            &["compiler", "cpu", "platform", "device"],
            |(machine, _)| *machine,
        )
        .column("governor", |(_, all)| records(all).find_map(|r| r.governor))
        .column("highest_load", |(_, all)| {
            records(all).filter_map(|r| r.load).reduce(f64::max)
        })
        .column("workloads", |(_, all)| all.len())
        .column("records", |(_, all)| records(all).count())
        .column("first_at", |(_, all)| records(all).map(|r| r.at).min())
        .column("last_at", |(_, all)| records(all).map(|r| r.at).max())
        .done()
}

//! The columns of every table that an analysis gives. `docs/analysis.md` describes them.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{
    Analysis, Benchmark, Identity, Map, Member, Outcome, Reaction, Rows, Solution, SolutionId,
    Table, Workload, comparison, effects, failures,
};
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
    pub pareto: Table<'a>,
    pub importance: Table<'a>,
    pub comparison: Table<'a>,
    pub failures: Table<'a>,
    pub machines: Table<'a>,
}

impl<'a> Tables<'a> {
    pub fn of(analysis: &'a Analysis<'a>) -> Self {
        Tables {
            best: best(analysis),
            speedups: speedups(analysis),
            solutions: solutions(analysis),
            classes: classes(analysis),
            improvements: improvements(analysis),
            flags: flags(analysis),
            single: single(analysis),
            pareto: pareto(analysis),
            importance: importance(analysis),
            comparison: comparison(analysis),
            failures: failures(analysis),
            machines: machines(analysis),
        }
    }

    pub fn all(&self) -> [&Table<'a>; 12] {
        [
            &self.best,
            &self.speedups,
            &self.solutions,
            &self.classes,
            &self.improvements,
            &self.flags,
            &self.single,
            &self.pareto,
            &self.importance,
            &self.comparison,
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
        .column("speedup_low", move |w| Some(answer(w)?.best.interval?.0))
        .column("speedup_high", move |w| Some(answer(w)?.best.interval?.1))
        .column("verdict", |w| w.verdict().to_string())
        .column("class", move |w| Some(class(w)?.describe()))
        .column("best_solution", |w| {
            Some(analysis.solutions[w.best()?.1].number)
        })
        .column("class_solution", move |w| Some(class(w)?.number))
        .column("n_points", |w| {
            let candidates = w.reactions.iter().filter(|reaction| reaction.candidate);
            candidates.filter(|r| r.time_s.is_some()).count()
        })
        .column("noise", move |w| answer(w).is_some_and(|a| a.noise))
        .column("check", move |w| record(w)?.check)
        .identity(&MACHINE, |w| w.identity)
        .column("notes", |w| w.notes().join("; "))
        .done()
}

fn speedups<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    type Row<'a> = (&'a Workload<'a>, SolutionId, Option<&'a Reaction<'a>>);
    let mut rows: Vec<Row> = Vec::new();
    for workload in &analysis.workloads {
        let first = rows.len();
        rows.extend((workload.reactions.iter()).map(|r| (workload, r.solution, Some(r))));
        rows.extend(workload.missing.iter().map(|id| (workload, *id, None)));
        rows[first..].sort_unstable_by_key(|(_, solution, _)| *solution);
    }
    let gain = |(workload, solution, _): &Row<'a>| {
        let (_, finalists) = workload.answer.as_ref()?.confirmation.as_ref()?;
        Some(finalists.iter().find(|f| f.solution == *solution)?.gain)
    };
    let solutions = &analysis.solutions;
    Rows::new("speedups", rows)
        .identity(&WORKLOAD, |(workload, ..)| workload.identity)
        .column("solution", |(_, id, reaction)| {
            (reaction.is_none_or(|reaction| reaction.candidate)).then(|| solutions[*id].number)
        })
        .configuration(|(_, id, _)| &solutions[*id])
        .column("status", |(.., r)| {
            r.map_or(Outcome::Missing, |r| r.outcome).to_string()
        })
        .column("time_s", |(.., reaction)| (*reaction)?.time_s)
        .column("speedup", |(.., reaction)| (*reaction)?.speedup)
        .column("noise", |(w, _, r)| r.is_some_and(|r| w.is_noise(r)))
        .column("same_binary_as", |(.., r)| {
            Some(solutions[(*r)?.twin?].number)
        })
        .column("confirm_speedup", move |row| Some(gain(row)?.speedup))
        .column("confirm_low", move |row| Some(gain(row)?.low))
        .column("confirm_high", move |row| Some(gain(row)?.high))
        .column("binary_bytes", |(.., reaction)| {
            (*reaction)?.record.binary_bytes
        })
        .identity(&MACHINE, |(workload, ..)| workload.identity)
        .done()
}

/// Every solution that was tried or is listed, with the workload on which it did best.
fn solutions<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    type Row<'a> = (SolutionId, Option<(&'a Workload<'a>, &'a Reaction<'a>)>);
    let mut all: Map<SolutionId, Option<(&Workload, &Reaction)>> = Map::default();
    for workload in &analysis.workloads {
        for reaction in &workload.reactions {
            let best = all.entry(reaction.solution).or_default();
            if best.is_none_or(|(w, r)| workload.real_speedup(reaction) > w.real_speedup(r)) {
                *best = Some((workload, reaction));
            }
        }
        for missing in &workload.missing {
            all.entry(*missing).or_default();
        }
    }
    let mut rows: Vec<Row> = all.into_iter().collect();
    rows.sort_unstable_by_key(|(solution, _)| *solution);
    let members = |id: SolutionId| {
        let class = analysis.classes.binary_search_by_key(&id, |c| c.solution);
        class.map_or(0, |class| analysis.classes[class].members.len())
    };
    Rows::new("solutions", rows)
        .column("compiler", |(id, _)| analysis.solutions[*id].compiler)
        .solution(|(id, _)| &analysis.solutions[*id])
        .column("in_snapshot", |(id, _)| analysis.solutions[*id].listed)
        .column("members", move |(id, _)| members(*id))
        .column("top_speedup", |(_, best)| {
            best.and_then(|(w, r)| w.real_speedup(r))
        })
        .column("experiment", |(_, best)| {
            Some((*best)?.0.identity.experiment)
        })
        .column("dataset", |(_, best)| Some((*best)?.0.identity.dataset))
        .column("replay", |(_, best)| (*best)?.1.record.replay)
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
        .column("speedup", |(.., trade)| trade.reaction.speedup)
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

fn failures<'a>(analysis: &'a Analysis<'a>) -> Table<'a> {
    Rows::new("failures", failures::all(analysis))
        .column("status", |failure| failure.status.to_string())
        .solution(|failure| &analysis.solutions[failure.reaction.solution])
        .column("message", |failure| failure.reaction.record.message)
        .column("suspects", |failure| failure.suspects.join(" "))
        .column("workloads", |failure| failure.workloads)
        .identity(&WORKLOAD, |failure| failure.workload.identity)
        .column("replay", |failure| failure.reaction.record.replay)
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
    fn records<'w>(all: &[&'w Workload<'w>]) -> impl Iterator<Item = &'w crate::store::Record> {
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

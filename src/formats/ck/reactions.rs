//! The info, heatmap and results files of CK's reactions script, in its shapes.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::analysis::{Analysis, Benchmark, Identity, Member, Solution, Workload};
use crate::formats::FileNames;

const PREFIX: &str = "init_reactions_tmp";

type PerCompiler<T> = BTreeMap<String, BTreeMap<String, T>>;

#[derive(Default, Serialize)]
struct Info {
    bench_index: BTreeMap<String, String>,
    classes: PerCompiler<Vec<Item>>,
    improvements: PerCompiler<f64>,
    individual_flags: PerCompiler<Vec<Item>>,
    opts: PerCompiler<u32>,
}

#[derive(PartialEq, Serialize)]
struct Item {
    improvement: f64,
    name: String,
}

/// The name and content of each file.
pub fn reaction_files(analysis: &Analysis) -> Vec<(String, Json)> {
    let mut files = vec![(format!("{PREFIX}_info.json"), json!(info(analysis)))];
    let mut names = FileNames::default();
    for benchmark in &analysis.benchmarks {
        let workloads: Vec<&Workload> = analysis.select(&benchmark.counted).collect();
        if workloads.is_empty() {
            continue;
        }
        let id = benchmark.identity;
        let stem = names.claim(&[PREFIX, "heatmap", &id.compiler, &id.program, &id.command]);
        let (heatmap, results) = heatmap(analysis, benchmark, workloads);
        files.push((format!("{stem}.json"), heatmap));
        files.push((format!("{stem}.results.json"), results));
    }
    files
}

fn name(identity: &Identity) -> String {
    format!("{} ; {}", identity.program, identity.command)
}

/// The script knows a solution by its flags. Ours may have parameters too.
fn key(solution: &Solution) -> String {
    let text = format!("{} {}", solution.flags, solution.params_label());
    text.trim().to_owned()
}

fn entry<'a, T: Default>(map: &'a mut PerCompiler<T>, compiler: &str, key: String) -> &'a mut T {
    let of_compiler = map.entry(compiler.to_owned()).or_default();
    of_compiler.entry(key).or_default()
}

fn info(analysis: &Analysis) -> Info {
    let mut info = Info::default();
    let items = |members: &[Member]| -> Vec<Item> {
        let item = |member: &Member| Item {
            improvement: member.speedup,
            name: name(&analysis.workloads[member.workload].identity),
        };
        members.iter().map(item).collect()
    };
    let all: Vec<&Workload> = analysis.workloads.iter().collect();
    for id in analysis.candidates(&all) {
        let solution = &analysis.solutions[id];
        let compiler = solution.compiler.to_string();
        *entry(&mut info.opts, &compiler, key(solution)) = solution.number;
        entry(&mut info.classes, &compiler, key(solution));
        info.improvements.entry(compiler.clone()).or_default();
        info.individual_flags.entry(compiler).or_default();
    }
    for class in &analysis.classes {
        let solution = &analysis.solutions[class.solution];
        *entry(&mut info.classes, &solution.compiler, key(solution)) = items(&class.members);
    }
    for held in &analysis.flags {
        let mut items = items(&held.members);
        items.dedup();
        *entry(&mut info.individual_flags, &held.compiler, held.flag.into()) = items;
    }
    for benchmark in &analysis.benchmarks {
        let id = benchmark.identity;
        if let Some(member) = benchmark.most_improved.filter(|member| member.improved) {
            let best = entry(&mut info.improvements, &id.compiler, name(&id));
            *best = best.max(member.speedup);
        }
        // The script restarts this count for each compiler, and so overwrites the earlier ones.
        for _ in &benchmark.counted {
            let number = info.bench_index.len() + 1;
            info.bench_index.insert(number.to_string(), name(&id));
        }
    }
    info
}

/// A cell without a speedup is left out, where the script writes 0.
fn heatmap(analysis: &Analysis, benchmark: &Benchmark, mut rows: Vec<&Workload>) -> (Json, Json) {
    rows.sort_by_key(|workload| workload.identity.dataset);
    let number = |id| analysis.solutions[id].number;
    let mut labels = BTreeSet::from([0]);
    labels.extend(analysis.candidates(&rows).into_iter().map(number));
    let listed = analysis.solutions.listed(benchmark.identity.compiler);
    labels.extend(listed.iter().copied().map(number));

    let mut cells = Vec::new();
    let mut results: BTreeMap<u32, IndexMap<&str, String>> = BTreeMap::new();
    for (position, workload) in (1_u32..).zip(rows) {
        let mut speedups: Vec<(u32, f64)> = (workload.reactions.iter())
            .filter(|reaction| reaction.candidate && !workload.is_baseline(reaction))
            .filter_map(|reaction| Some((number(reaction.solution), workload.speedup(reaction)?)))
            .collect();
        speedups.sort_by_key(|(solution, _)| *solution);
        for (solution, speedup) in speedups {
            cells.push((position, solution, speedup));
            let by_dataset = results.entry(solution).or_default();
            by_dataset.insert(workload.identity.dataset.as_str(), format!("{speedup:.3}"));
        }
    }
    let heatmap = json!({"axis_y_labels": labels, "table": {"0": cells}});
    (heatmap, json!(results))
}

//! Runs the real search on known times.

use std::collections::VecDeque;

use rayon::prelude::*;
use tunewright::search::{Advice, Ask, Method, PerWorkload, Search, StrategyKind};
use tunewright::spec::Trial;

use crate::family::Family;

const SEEDS: u64 = 10;
const BUDGET: u64 = 200;
const NEAR: f64 = 1.05;

/// `jobs` trials are out at a time.
pub fn compare(family: &Family, jobs: usize) {
    let sizes = family
        .workloads
        .iter()
        .filter_map(|workload| workload.space.count());
    let (inputs, largest) = (family.workloads.len(), sizes.max().unwrap_or(0));
    println!(
        "{}: {inputs} inputs, up to {largest} configurations",
        family.name
    );
    let [separate, together] = [("separate", true), ("together", false)].map(|(name, separate)| {
        let needed: Vec<Option<u64>> = (0..SEEDS).into_par_iter().flat_map_iter(|seed| {
            let method = Method { strategy: StrategyKind::Bayes, seed, separate, ..Method::default() };
            search(family, &method, jobs)
        }).collect();
        let misses = needed.iter().filter(|count| count.is_none()).count();
        let total = needed.iter().map(|count| count.unwrap_or(BUDGET)).sum::<u64>() as f64 / SEEDS as f64;
        println!("  {name}: {total:.0} evaluations; {misses} of {} searches missed, and count as {BUDGET}", needed.len());
        total
    });
    println!("  ratio: {:.2}", together / separate);
}

/// For each input, how many evaluations of it came before one was near its optimum, that one and
/// the baseline included.
fn search(family: &Family, method: &Method, jobs: usize) -> Vec<Option<u64>> {
    let Family {
        workloads, times, ..
    } = family;
    let optima = Vec::from_iter(
        times
            .iter()
            .map(|times| times.values().copied().fold(f64::MAX, f64::min)),
    );
    let mut search = PerWorkload::new(workloads, method, &Advice::default(), |_| Some(BUDGET));
    let (mut counts, mut needed) = (vec![0; workloads.len()], vec![None; workloads.len()]);
    let baselines = workloads
        .iter()
        .map(|workload| workload.baseline.clone())
        .enumerate();
    let mut pending =
        VecDeque::from_iter(baselines.map(|(workload, config)| Trial { workload, config }));
    // As in the runner, the first question comes before the baselines' results.
    if let Ask::Try(first) = search.ask(1) {
        pending.extend(first);
    }
    let mut unopened = workloads.len();
    while needed.contains(&None)
        && let Some(trial) = pending.pop_front()
    {
        let (at, time) = (
            trial.workload,
            times[trial.workload].get(&trial.config).copied(),
        );
        search.tell(&trial, time);
        counts[at] += 1;
        if time.is_some_and(|time| time <= NEAR * optima[at]) {
            needed[at].get_or_insert(counts[at]);
        }
        unopened = unopened.saturating_sub(1);
        while unopened == 0
            && pending.len() < jobs
            && let Ask::Try(next) = search.ask(1)
        {
            pending.extend(next);
        }
    }
    needed
}

//! What holds for every strategy.

use std::collections::HashSet;
use std::num::NonZero;

use clap::ValueEnum;
use fastrand::Rng;

use super::*;
use crate::space::{Constraint, Parameter, Space};
use crate::value::Value;

type Cost<'a> = &'a dyn Fn(&Config) -> Option<f64>;

fn methods() -> impl Iterator<Item = Method> {
    let plain = StrategyKind::value_variants()
        .iter()
        .map(|kind| method(*kind, 1));
    let network = Method {
        model: model::Kind::Network,
        ..method(StrategyKind::Model, 1)
    };
    plain.chain([network])
}

fn method(strategy: StrategyKind, seed: u64) -> Method {
    Method {
        strategy,
        seed,
        ..Method::default()
    }
}

fn grid(sizes: &[i64]) -> Space {
    let parameter = |size: &i64| Parameter {
        name: "P".into(),
        values: (1..=*size).map(Value::Int).collect(),
    };
    Space::new(
        Vec::new(),
        sizes.iter().map(parameter).collect(),
        Vec::new(),
    )
}

/// Lowest, at 1, where each parameter has its fifth value.
fn bowl(config: &Config) -> Option<f64> {
    Some(
        config
            .iter()
            .map(|at| 1.0 + 0.1 * (f64::from(*at) - 4.0).powi(2))
            .product(),
    )
}

/// The stored configurations, which start with the baseline, and then those that it asks for.
fn search(
    space: &Space,
    method: &Method,
    budget: Option<u64>,
    batch: usize,
    stored: &[Config],
    cost: Cost,
) -> Vec<Config> {
    let baseline = space.first().unwrap();
    let mut lane = Lane::new(space, &baseline, method, budget, Vec::new());
    let mut pending = if stored.is_empty() {
        vec![baseline]
    } else {
        stored.to_vec()
    };
    let mut tried = Vec::new();
    while !pending.is_empty() {
        pending
            .iter()
            .for_each(|config| lane.tell(config, cost(config)));
        tried.append(&mut pending);
        while pending.len() < batch
            && let Ask::Try(config) = lane.ask()
        {
            pending.insert(0, config);
        }
    }
    assert_eq!((lane.ask(), lane.remaining()), (Ask::Finished, Some(0)));
    tried
}

fn distinct(configs: &[Config]) -> usize {
    HashSet::<_>::from_iter(configs).len()
}

fn best(configs: &[Config]) -> f64 {
    configs.iter().filter_map(bowl).fold(f64::MAX, f64::min)
}

#[test]
fn each_valid_configuration_is_proposed_once_whatever_the_results() {
    let mut rng = Rng::with_seed(8);
    let lists: [Vec<Value>; 5] = [
        vec![Value::Int(7)],
        vec![Value::Bool(true), Value::Bool(false)],
        vec!["a".into(), "b".into(), Value::Int(3)],
        [-1e300, 0.0, 1e-300].map(Value::Float).into(),
        [0, 12, 3, i64::MAX].map(Value::Int).into(),
    ];
    let costs: [Cost; 4] = [&bowl, &|_| None, &|_| Some(1.0), &|at| {
        [Some(0.0), Some(1e300), None, Some(f64::NAN)][at[0] as usize]
    }];
    for cost in costs.iter().cycle().take(8) {
        let parameter = |_| Parameter {
            name: "P".into(),
            values: rng.choice(&lists).unwrap().clone(),
        };
        let unlike = Constraint::new("unlike", [0, 1].into(), |at| {
            at[0] != at[1] || at[0] == Value::Int(7)
        });
        let space = Space::new(Vec::new(), (0..3).map(parameter).collect(), vec![unlike]);
        for method in methods() {
            let tried = search(&space, &method, None, rng.usize(1..6), &[], cost);
            assert_eq!(Some(tried.len() as u64), space.count(), "{method:?}");
            assert_eq!(distinct(&tried), tried.len(), "{method:?}");
            assert!(tried.iter().all(|config| space.contains(config)));
        }
    }
}

#[test]
fn any_budget_is_spent_exactly_and_a_seed_repeats() {
    let space = grid(&[6, 6, 6]);
    for method in methods() {
        let run = |method: &Method, budget| search(&space, method, Some(budget), 1, &[], &bowl);
        for budget in [1, 2, 3] {
            assert_eq!(run(&method, budget).len() as u64, budget, "{method:?}");
        }
        let tried = run(&method, 14);
        assert_eq!((distinct(&tried), &tried), (14, &run(&method, 14)));
        let is_the_same = tried == run(&Method { seed: 2, ..method }, 14);
        assert_eq!(is_the_same, method.strategy == StrategyKind::Full);
    }
}

#[test]
fn sixteen_builders_get_work_before_any_result_and_later() {
    let space = grid(&[8, 8, 8]);
    for method in methods() {
        let mut lane = Lane::new(&space, &vec![0; 3], &method, Some(200), Vec::new());
        for _ in 0..3 {
            for answer in Vec::from_iter((0..16).map(|_| lane.ask())) {
                let Ask::Try(config) = answer else {
                    panic!("{method:?}")
                };
                lane.tell(&config, bowl(&config));
            }
        }
    }
}

#[test]
fn stored_results_are_learnt_from_and_not_repeated() {
    let space = grid(&[9; 4]);
    let stored = search(
        &space,
        &method(StrategyKind::Random, 9),
        Some(120),
        1,
        &[],
        &bowl,
    );
    let mean = |configs: &[Config]| {
        configs.iter().filter_map(bowl).map(f64::ln).sum::<f64>() / configs.len() as f64
    };
    for method in methods() {
        let tried = search(&space, &method, Some(130), 1, &stored, &bowl);
        assert_eq!((tried.len(), distinct(&tried)), (130, 130));
        if !matches!(method.strategy, StrategyKind::Full | StrategyKind::Random) {
            assert!(mean(&tried[120..]) < 0.9 * mean(&stored), "{method:?}");
        }
    }
}

#[test]
fn failures_are_learnt_from() {
    let space = grid(&[9; 4]);
    let cost = |config: &Config| bowl(config).filter(|_| config[0] < 4);
    let blind = [StrategyKind::Full, StrategyKind::Random];
    for method in methods().filter(|method| !blind.contains(&method.strategy)) {
        let late = |seed| {
            search(&space, &Method { seed, ..method }, Some(40), 1, &[], &cost).split_off(30)
        };
        let failures = (0..3)
            .flat_map(late)
            .filter(|config| cost(config).is_none());
        // Of 30 random configurations, 17 would fail.
        assert!(failures.count() <= 12, "{method:?}");
    }
}

#[test]
fn guided_strategies_beat_random() {
    let space = grid(&[9; 7]);
    let score = |method: Method| -> f64 {
        let run = |seed| search(&space, &Method { seed, ..method }, Some(80), 1, &[], &bowl);
        (0..4).map(|seed| best(&run(seed)) - 1.0).sum()
    };
    let random = score(method(StrategyKind::Random, 0));
    for kind in [
        StrategyKind::Annealing,
        StrategyKind::Pso,
        StrategyKind::Genetic,
    ] {
        assert!(score(method(kind, 0)) < 0.8 * random, "{kind}");
    }
    assert!(score(method(StrategyKind::Bayes, 0)) < 0.2 * random);
}

#[test]
fn patience_counts_from_the_last_improvement() {
    let space = grid(&[9; 3]);
    let method = Method {
        patience: NonZero::new(7),
        ..method(StrategyKind::Random, 3)
    };
    let tried = search(&space, &method, None, 1, &[], &bowl);
    let winner = tried
        .iter()
        .position(|config| bowl(config) == Some(best(&tried)));
    assert_eq!(winner, Some(tried.len() - 8));
    assert_eq!(search(&space, &method, None, 1, &tried, &bowl), tried);
}

#[test]
fn annealing_changes_at_most_three_parameters_of_the_best_when_cold() {
    let mut method = method(StrategyKind::Annealing, 1);
    method.annealing.max_temperature = 0.0;
    let tried = search(&grid(&[9; 8]), &method, Some(60), 1, &[], &bowl);
    for at in 2..tried.len() {
        let current = tried[..at]
            .iter()
            .rfind(|config| bowl(config) == Some(best(&tried[..at])));
        let changes = current
            .unwrap()
            .iter()
            .zip(&tried[at])
            .filter(|(a, b)| a != b);
        assert!(changes.count() <= 3);
    }
}

#[test]
fn bayes_goes_on_from_far_more_results_than_it_can_hold() {
    let space = grid(&[9; 6]);
    let stored = search(
        &space,
        &method(StrategyKind::Random, 2),
        Some(5_000),
        1,
        &[],
        &bowl,
    );
    let tried = search(&space, &Method::default(), Some(5_010), 1, &stored, &bowl);
    assert!(best(&tried) < best(&stored));
}

#[test]
fn spaces_too_large_to_count_are_searched() {
    let space = grid(&[2; 300]);
    let cost = |config: &Config| Some(f64::from(1 + config.iter().sum::<u32>()));
    for kind in [
        StrategyKind::Auto,
        StrategyKind::Annealing,
        StrategyKind::Pso,
        StrategyKind::Genetic,
    ] {
        assert_eq!(
            distinct(&search(&space, &method(kind, 1), Some(20), 4, &[], &cost)),
            20
        );
    }
}

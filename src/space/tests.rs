use std::collections::HashSet;

use super::expr::Scope;
use super::*;

/// Parameters `P0`, `P1`, ... with the values from 1 to their size, and an input `N` of 4.
fn space(sizes: &[i64], constraints: &[String]) -> Space {
    let mut scope = Scope::default();
    scope.add_slot("N");
    let parameters = sizes.iter().enumerate().map(|(at, size)| {
        let name = format!("P{at}");
        scope.add_slot(&name);
        Parameter {
            name: name.into(),
            values: (1..=*size).map(Value::Int).collect(),
        }
    });
    let parameters = parameters.collect();
    let constraints = constraints
        .iter()
        .map(|text| Constraint::from_expr(text, Expr::parse(text, &scope).unwrap()));
    Space::new(vec![Value::Int(4)], parameters, constraints.collect())
}

#[test]
fn groups_give_what_brute_force_gives() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let sizes: Vec<i64> = (0..rng.usize(1..6)).map(|_| rng.i64(1..5)).collect();
        let constraints: Vec<String> = (0..rng.usize(..4))
            .map(|_| {
                let (a, b) = (rng.usize(..sizes.len()), rng.usize(..sizes.len()));
                [
                    format!("P{a} % P{b} == 0"),
                    format!("P{a} + P{b} > N"),
                    format!("N > {}", rng.u8(..5)),
                ][rng.usize(..3)]
                .clone()
            })
            .collect();
        let space = space(&sizes, &constraints);
        let mut expected: Vec<Config> = space.with_constraints(&[]).iter().collect();
        assert_eq!(Some(expected.len() as u64), space.cartesian());
        expected.retain(|config| space.contains(config));

        let mut listed: Vec<Config> = space.iter().collect();
        listed.sort();
        assert_eq!(listed, expected, "{constraints:?}");
        assert_eq!(space.count(), Some(expected.len() as u64));
        assert_eq!(space.first().as_ref(), expected.first());
        assert_eq!(
            space.sample(&mut rng).map(|config| space.contains(&config)),
            expected.first().map(|_| true)
        );
    }
}

#[test]
fn datasets_share_a_space_exactly_where_the_constraints_agree() {
    for (constraint, distinct) in [("N % P0 == 0", 6), ("P0 * P1 <= N", 40), ("P0 < P1", 1)] {
        let model = space(&[4, 300], &[constraint.into()]);
        let (parameters, constraints) = (model.parameters(), model.constraints());
        let datasets = Vec::from_iter((1..=40).map(|n| vec![("N".into(), Value::Int(n))]));
        let spaces = Space::for_each(&Vec::from_iter(&datasets), parameters, constraints);
        for (dataset, shared) in datasets.iter().zip(&spaces) {
            let own = Space::new(vec![dataset[0].1], parameters.into(), constraints.into());
            assert!(shared.iter().eq(own.iter()), "{constraint}: {dataset:?}");
        }
        assert_eq!(
            HashSet::<_>::from_iter(spaces.iter().map(Arc::as_ptr)).len(),
            distinct
        );
    }
}

#[test]
fn a_space_too_large_to_list_is_sampled() {
    let names: Vec<String> = (0..30).map(|at| format!("P{at}")).collect();
    let space = space(&[8; 30], &[format!("{} <= 120", names.join("+"))]);
    assert_eq!((space.cartesian(), space.count()), (None, None));
    assert_eq!(space.first(), Some(vec![0; 30]));
    let mut rng = Rng::with_seed(4);
    let samples: HashSet<Config> = (0..50).filter_map(|_| space.sample(&mut rng)).collect();
    assert_eq!(samples.len(), 50);
    assert!(samples.iter().all(|config| space.contains(config)));
    assert_eq!(space.iter().take(20).collect::<HashSet<_>>().len(), 20);
}

#[test]
fn rare_combinations_are_reached_from_one_another() {
    let sum = Vec::from_iter((0..30).map(|at| format!("P{at}"))).join("+");
    let space = space(&[8; 30], &[format!("{sum} <= 40")]);
    let mut rng = Rng::with_seed(5);
    let samples: HashSet<Config> = (0..20).filter_map(|_| space.sample(&mut rng)).collect();
    assert_eq!(samples.len(), 20);
    assert!(samples.iter().all(|config| space.contains(config)));
}

#[test]
fn removals_are_estimated_where_they_cannot_be_counted() {
    let space = space(&[8; 30], &["P0 <= 4".into(), "P0 + P1 == 2".into()]);
    let removals = space.removals();
    assert_eq!(removals[0].removed, None);
    for (removal, share) in removals.iter().zip([0.5, 31.0 / 32.0]) {
        assert!((removal.share.unwrap() - share).abs() < 0.02, "{removal:?}");
    }
}

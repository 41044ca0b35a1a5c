//! The tables that `analyze` makes of our own records.

mod analysis_support;

use analysis_support::*;
use serde_json::{Value, json};

const ANSWER: &str = "best_flags speedup verdict class";

#[test]
fn speedups_come_from_the_search_and_the_best_from_the_confirmation() {
    let study = Study::of(&[
        timed("-O3", 2.1),
        timed("-O2", 1.0),
        timed("-O1", 4.0),
        timed("-O3", 2.0),
        confirmed("-O3", 3.0),
        confirmed("-O2", 2.0),
    ]);
    let ended = study.analyze("");
    assert_eq!(
        study.columns(
            "speedups",
            "solution flags status time_s speedup confirm_speedup"
        ),
        ["0|-O3|ok|2|1|", "1|-O2|ok|1|2|1.5", "2|-O1|ok|4|0.5|"]
    );
    let [best] = &study.table("best")[..] else {
        panic!("one workload")
    };
    assert_eq!(best.pick(ANSWER), "-O2|1.5|confirmed|-O2");
    assert_eq!(best.pick("baseline_s best_s"), "3|2");
    assert!((1.4..=1.5).contains(&best.number("speedup_low")));
    assert!((1.5..1.6).contains(&best.number("speedup_high")));
    assert_has(
        &ended.stdout,
        &["1.50× (95% interval", "-O2", "out/index.html"],
    );
    assert_eq!(ended.stderr, "");
}

#[test]
fn a_lucky_time_that_is_not_confirmed_is_no_gain() {
    // Unconfirmed, the least time wins, though another solution is the steadier.
    let lucky = timed("-O2", 1.0).with(json!({"times_s": [1.9, 1.0, 1.9]}));
    let search = [timed("-O3", 2.0), lucky, timed("-O1", 1.5)];
    let study = Study::of(&search);
    study.analyze("");
    assert_eq!(study.columns("best", ANSWER), ["-O2|2|unconfirmed|-O2"]);
    study.records("later", &["-O3", "-O2", "-O1"].map(|f| confirmed(f, 2.0)));
    study.analyze("");
    assert_eq!(study.columns("best", ANSWER), ["-O3|1|no_gain|-O3"]);
}

#[test]
fn the_class_is_the_winner_from_the_threshold_up() {
    let study = Study::of(&[timed("-O3", 1.05), timed("-O2", 1.0)]);
    for (options, class) in [("", "-O2"), ("--threshold 1.06", "-O3")] {
        study.analyze(options);
        assert_eq!(
            study.columns("best", "best_flags class"),
            [format!("-O2|{class}")]
        );
    }
    let ended = study.run("analyze in --threshold 0.05");
    assert_eq!(ended.status, 2);
    assert_has(&ended.stderr, &["1.05 for 5%"]);
}

#[test]
fn later_records_replace_earlier_ones_and_copies_count_once() {
    let records = [
        timed("-O3", 2.0),
        failed("-O2", "timeout", "over 2 s"),
        timed("-O1", 1.0),
        timed("-O2", 4.0),
        failed("-O1", "wrong_output", "line 3 differs").with(json!({"phase": "confirm"})),
    ];
    let study = Study::of(&records);
    study.records("copy", &records);
    let ended = study.analyze("");
    assert_eq!(
        study.columns("speedups", "flags status time_s speedup"),
        ["-O3|ok|2|1", "-O2|ok|4|0.5", "-O1|wrong_output||"]
    );
    assert_eq!(study.columns("best", "best_flags"), ["-O3"]);
    assert_has(&ended.stdout, &["5 records"]);
}

#[test]
fn times_never_mix_across_fingerprints_generations_machines_or_experiments() {
    let mut records = workload(json!({"fingerprint": "old"}), &[("-O2", 9.0)]);
    records.extend(workload(json!({}), &[("-O1", 8.0)]));
    for (identity, speedup) in [
        (json!({"generation": 1}), 2.0),
        (json!({"cpu": "Arm", "fingerprint": "arm"}), 3.0),
        (json!({"experiment": "zip2"}), 4.0),
    ] {
        records.extend(workload(identity, &[("-Os", speedup)]));
    }
    let study = Study::of(&records);
    let ended = study.analyze("");
    assert_eq!(
        study.columns("best", "experiment cpu best_flags speedup"),
        ["zip|Arm|-Os|3", "zip|Zen|-Os|2", "zip2|Zen|-Os|4"]
    );
    assert_eq!(study.table("speedups").len(), 6);
    assert_has(&ended.stderr, &["left out 4 older records"]);
}

#[test]
fn a_difference_between_identical_binaries_is_noise() {
    let built = |flags, seconds, hash| timed(flags, seconds).with(json!({"binary_hash": hash}));
    let baseline = built("-O3", 2.0, "a");
    let twin = timed("-O3 -g", 2.0).with(json!({"same_as": baseline["id"]}));
    let study = Study::of(&[baseline, built("-O3 -pipe", 1.0, "a"), twin]);
    let ended = study.analyze("");
    assert_eq!(
        study.columns("speedups", "noise same_binary_as"),
        ["false|", "true|0", "true|0"]
    );
    assert_eq!(study.columns("best", "noise class"), ["true|-O3"]);
    assert_has(&ended.stdout, &["no gain (only noise"]);

    // The same binary with another run-time parameter is a configuration of its own.
    let other = built("-O3 -pipe", 1.6, "a").with(json!({"param.THREADS": 2}));
    study.records("more", &[other]);
    study.analyze("");
    assert_eq!(
        study.columns("best", "noise class"),
        ["false|-O3 -pipe THREADS=2"]
    );
}

#[test]
fn numbers_last_through_filters_and_new_records() {
    let older = workload(json!({"program": "old"}), &[("-Og", 1.0), ("-O1", 1.0)]);
    let study = Study::of(&workload(json!({}), &[("-O2", 1.1), ("-O1", 1.2)]));
    study.records(
        "tar",
        &workload(json!({"program": "tar"}), &[("-Os", 1.0), ("-O1", 1.0)]),
    );
    let numbers = || study.columns("solutions", "solution flags");
    study.analyze("--where program=t?r");
    assert_eq!(numbers(), ["0|-O3", "2|-O1", "3|-Os"]);
    study.records("merged", &older);
    study.analyze("");
    assert_eq!(numbers(), ["0|-O3", "1|-O2", "2|-O1", "3|-Os", "4|-Og"]);
}

#[test]
fn filters_select_and_a_miss_says_what_there_is() {
    let names = [
        ("a", "GCC 12"),
        ("b", "GCC 12"),
        ("b", "Clang 14"),
        ("c", "GCC 13"),
    ];
    let identities = names.map(|(name, cc)| json!({"experiment": name, "compiler": cc}));
    let study = Study::of(&identities.map(|id| workload(id, &[])).concat());
    study.analyze("--where experiment=b --where experiment=c --where 'compiler=GCC*'");
    assert_eq!(
        study.columns("best", "experiment compiler"),
        ["b|GCC 12", "c|GCC 13"]
    );
    let ended = study.run("analyze in --where compiler=icc");
    assert_eq!(ended.status, 1);
    assert_has(&ended.stderr, &["compiler: Clang 14, GCC 12, GCC 13"]);
    let ended = study.run("analyze in --where colour=red");
    assert_eq!(ended.status, 2);
    assert_has(&ended.stderr, &["experiment, compiler, program"]);
}

fn three_datasets() -> Study {
    let (unroll, lto) = ("-O3 -funroll-loops", "-O3 -flto -funroll-loops");
    let mut records = [
        workload(
            json!({"dataset": "a"}),
            &[(unroll, 1.25), (lto, 2.0), ("-Ofast", 1.9)],
        ),
        workload(
            json!({"dataset": "b"}),
            &[(unroll, 1.6), (lto, 0.5), ("-Ofast", 1.5)],
        ),
        workload(json!({"dataset": "c"}), &[(unroll, 0.864), (lto, 1.0)]),
    ]
    .concat();
    records.push(failed("-Ofast", "wrong_output", "sums differ").with(json!({"dataset": "c"})));
    Study::of(&records)
}

#[test]
fn classes_improvements_and_single_flags() {
    let study = three_datasets();
    study.analyze("");
    assert_eq!(
        study.columns("classes", "solution dataset speedup"),
        ["0|c|1", "1|b|1.6", "2|a|2"]
    );
    assert_eq!(
        study.columns("improvements", "program dataset speedup"),
        ["zip|a|2"]
    );
    assert_eq!(
        study.columns("flags", "flag dataset"),
        [
            "-O3|a",
            "-O3|b",
            "-O3|c",
            "-flto|a",
            "-funroll-loops|a",
            "-funroll-loops|b"
        ]
    );
}

#[test]
fn the_best_single_solution_works_on_every_dataset() {
    let study = three_datasets();
    study.analyze("");
    assert_eq!(
        study.columns(
            "best_single",
            "flags datasets mean_speedup worst_speedup worst_dataset"
        ),
        ["-O3 -funroll-loops|3|1.2|0.864|c"]
    );
}

#[test]
fn failures_name_their_cause_and_the_suspect_flags() {
    let study = Study::of(&[
        timed("-O3", 1.0),
        timed("-O3 -flto", 1.0),
        failed("-O3 -flto -fbad", "build_failed", "internal compiler error"),
        failed("-O3 -ffast-math", "wrong_output", "sums differ"),
        failed("-O0", "cut_off", "slow"),
    ]);
    study.analyze("");
    assert_eq!(
        study.columns("failures", "status message suspects"),
        [
            "wrong_output|sums differ|-ffast-math",
            "build_failed|internal compiler error|-fbad"
        ]
    );
}

#[test]
fn workloads_are_compared_across_compilers_and_machines() {
    let study = Study::of(
        &[
            workload(json!({}), &[("-O2", 2.0)]),
            workload(json!({"compiler": "Clang 14"}), &[("-O2", 4.0)]),
            workload(json!({"cpu": "Arm"}), &[]),
            workload(json!({"dataset": "alone"}), &[]),
        ]
        .concat(),
    );
    study.analyze("");
    assert_eq!(
        study.columns("comparison", "compiler cpu best_s best_over_fastest"),
        ["Clang 14|Zen|0.25|1", "GCC 12|Zen|0.5|2", "GCC 12|Arm|1|4"]
    );
}

#[test]
fn the_parameter_that_matters_most_comes_first() {
    let mut random = fastrand::Rng::with_seed(4);
    let record = |point: u32| {
        let (idle, tile, flto) = (point % 4, point / 4 % 3, point / 12 == 1);
        let seconds = [3.0, 1.0, 2.0][tile as usize] * if flto { 0.7 } else { 1.0 };
        let flags = if flto { "-O3 -flto" } else { "-O3" };
        timed(flags, seconds + random.f64() / 100.0)
            .with(json!({"param.IDLE": idle, "param.TILE": 8 << tile, "baseline": point == 0}))
    };
    let study = Study::of(&Vec::from_iter((0..24).map(record)));
    study.analyze("");
    let rows = study.table("importance");
    assert_eq!(
        study.columns("importance", "parameter"),
        ["TILE", "-flto", "IDLE"]
    );
    assert_eq!(rows[0].pick("best_value worst_value"), "16|8");
    assert_eq!(rows[1].pick("best_value worst_value"), "given|absent");
    assert!(rows[0].number("importance") > 0.8 && rows[2].number("importance") == 0.0);
    assert_has(
        &study.columns("best", "best_params")[0],
        &["IDLE=", " TILE=16"],
    );
}

#[test]
fn pareto_fronts_hold_exactly_the_unbeaten_points() {
    let mut random = fastrand::Rng::with_seed(5);
    let points = Vec::from_iter((0..150).map(|_| (random.u32(1..60), random.u32(1..60))));
    let record = |(number, (time, size)): (usize, &(u32, u32))| {
        timed(&format!("-f{number}"), f64::from(*time))
            .with(json!({"binary_bytes": size, "metric.score": size}))
    };
    let study = Study::of(&Vec::from_iter(points.iter().enumerate().map(record)));
    for (option, sign) in [("", 1), ("--pareto max:score", -1)] {
        study.analyze(option);
        let cost = |point: &(u32, u32)| sign * i64::from(point.1);
        let beaten = |p: &(u32, u32)| {
            points
                .iter()
                .any(|q| q != p && q.0 <= p.0 && cost(q) <= cost(p))
        };
        let front = std::collections::BTreeSet::from_iter(points.iter().filter(|p| !beaten(p)));
        let front = Vec::from_iter(front.iter().map(|(time, size)| format!("{time}|{size}")));
        assert_eq!(study.columns("pareto", "time_s value"), front);
    }
    let ended = study.run("analyze in --pareto scroe");
    assert_eq!(ended.status, 2);
    assert_has(&ended.stderr, &["scroe", "binary_bytes, score"]);
}

#[test]
fn the_order_of_lines_and_files_changes_nothing() {
    let study = three_datasets();
    study.analyze("");
    let mut lines: Vec<Value> = (study.read("in/first.jsonl").lines())
        .map(|line| line.parse().unwrap())
        .collect();
    for seed in 0..3 {
        fastrand::Rng::with_seed(seed).shuffle(&mut lines);
        let shuffled = Study::of(&lines[..5]);
        shuffled.records("second", &lines[5..]);
        shuffled.analyze("");
        for file in ["out/speedups.csv", "out/best.csv", "out/index.html"] {
            assert!(shuffled.read(file) == study.read(file), "{file}");
        }
    }
}

#[test]
fn damage_is_named_and_unrelated_files_are_not() {
    let study = Study::of(&workload(json!({}), &[("-O2", 2.0)]));
    study.write("in/notes.txt", "hello");
    study.write("in/trace.jsonl", "{\"seed\": 1}\n");
    study.write("in/.fingerprints/f.jsonl", "no JSON");
    assert_eq!(study.analyze("").stderr, "");

    let windows = format!(
        "\u{feff}{}\r\n{{\"format\":1,\"id\":\"to",
        timed("-O1", 0.25)
    );
    study.write("in/torn.JSONL", windows);
    study.write("in/future.jsonl", r#"{"format": 99, "id": "x"}"#);
    let ended = study.analyze("--json");
    assert_has(
        &ended.stderr,
        &["torn.JSONL:2", "future.jsonl:1", "version 99"],
    );
    let json: Value = ended.stdout.parse().unwrap();
    assert_eq!(json["best"][0]["speedup"], 4.0);
    assert_eq!(json["best"][0]["speedup_low"], Value::Null);
    assert_eq!(json["unreadable"].as_array().unwrap().len(), 2);
}

#[test]
fn a_wrong_path_or_an_empty_folder_is_an_error() {
    let study = Study::new();
    study.write("in/notes.txt", "hello");
    for (arguments, status, message) in [
        ("analyze nowhere", 2, "cannot read nowhere"),
        ("analyze in", 1, "found no results under in"),
        ("analyze in/notes.txt", 1, "neither a .jsonl file"),
    ] {
        let ended = study.run(arguments);
        assert_eq!(ended.status, status);
        assert_has(&ended.stderr, &[message]);
    }
    assert_eq!(study.list("."), ["in"]);
}

#[test]
fn odd_times_give_no_speedup_and_no_crash() {
    let odd = [0.0, -1.0, 1e-300, 1e300, 5e-324, 1.7e308, 1.0];
    let mut random = fastrand::Rng::with_seed(6);
    let mut records = Vec::new();
    for dataset in 0..12 {
        for flags in ["-O3", "-O2", "-O1", "-Os", "-Og"] {
            let [time, size] = [(); 2].map(|()| odd[random.usize(..odd.len())]);
            let changes = json!({"dataset": format!("d{dataset}"), "times_s": [time, time], "metric.m": size});
            records.push(timed(flags, time).with(changes));
        }
    }
    let study = Study::of(&records);
    study.succeed("analyze in --out out --pareto m");
    for row in study.table("speedups").iter().chain(&study.table("best")) {
        let speedup = row.get("speedup");
        assert!(
            speedup.is_empty() || row.number("speedup").is_normal(),
            "{speedup}"
        );
    }
}

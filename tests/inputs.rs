//! Tuning many inputs: datasets that grow to a limit, and searches that start from neighbours.

mod support;

use std::collections::BTreeSet;

use support::{Json, Project, assert_mentions, bundled, timed};

fn values(records: &[Json], key: &str) -> Vec<i64> {
    Vec::from_iter(BTreeSet::from_iter(
        records.iter().filter_map(|record| record[key].as_i64()),
    ))
}

#[test]
fn the_matrix_product_is_built_once_and_grows_until_memory_is_short() {
    let project =
        Project::new(&std::fs::read_to_string(bundled("kernels/matmul/matmul.toml")).unwrap());
    project.write(
        "matmul.c",
        std::fs::read(bundled("kernels/matmul/matmul.c")).unwrap(),
    );
    let plan = project.json("plan spec.toml");
    assert_eq!(
        plan["datasets"][86]["dataset"],
        "CT_MATRIX_DIMENSION=2147483649"
    );

    project.edit("spec.toml", "max_time = \"100s\"", "max_bytes = 2000");
    project.edit("spec.toml", "build = \"", "build = \"echo >> builds.log; ");
    let output = project.succeed("collect spec.toml");
    assert_mentions(
        &output.stderr,
        &[
            "stopped growing before CT_MATRIX_DIMENSION=15",
            "limit of memory",
        ],
    );
    assert!(
        project.read("builds.log").len() <= 2,
        "a rehearsal, and the build"
    );
    let mut records = project.records();
    assert_eq!(values(&records, "input.CT_MATRIX_DIMENSION"), [7, 8, 9]);
    records
        .retain(|record| record["input.CT_MATRIX_DIMENSION"] == 9 && record["phase"] == "search");
    assert_eq!(values(&records, "param.CT_BLOCK_SIZE"), [1, 2, 4, 8, 9]);
    for record in records {
        let times = Vec::from_iter(
            record["times_s"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Json::as_f64),
        );
        let least = times.iter().copied().fold(f64::MAX, f64::min);
        assert_eq!((times.len(), record["time_s"].as_f64()), (3, Some(least)));
        let gflops = record["metric.gflops"].as_f64().unwrap();
        assert!((gflops * least * 1e9 / (2.0 * 729.0) - 1.0).abs() < 1e-9);
        assert_eq!(record["baseline"], record["param.CT_BLOCK_SIZE"] == 9);
    }
}

#[test]
fn nothing_runs_a_dataset_that_is_past_the_limit_of_memory() {
    let project = timed(
        "echo {N} >> runs.log; echo took 1.000 s",
        "[inputs]\nN = [1, 1000]\n[growth]\nwork = 'N'\nbytes = 'N'\nmax_bytes = 10",
    );
    assert_mentions(
        &project.fail("tune spec.toml --input N=1000", 2),
        &["even the smallest", "memory"],
    );
    assert_eq!(project.read("runs.log"), "");
}

#[test]
fn growth_stops_before_what_would_take_too_long_and_stays_stopped() {
    let project = timed(
        "echo {N} >> runs.log; echo took 0.00000{T}000 s",
        "[params]\nT = [2, 1]\n[inputs]\nN = [1000000000, 2, 1]\n[growth]\nwork = 'N'\nmax_time = '5m'",
    );
    let first = project.succeed("collect spec.toml");
    let stop = [
        "stopped growing before N=1000000000, leaving out 1 dataset",
        "limit of time, 5m",
    ];
    assert_mentions(&first.stderr, &stop);
    assert_mentions(
        &first.stdout,
        &[
            "N=1: speedup 2.00×, confirmed",
            "N=2: speedup 2.00×, confirmed",
        ],
    );
    let runs = project.read("runs.log");
    assert!(!runs.contains("1000000000"));
    assert_mentions(&project.succeed("collect spec.toml").stderr, &stop);
    assert_eq!(project.read("runs.log"), runs);

    project.succeed("collect spec.toml --budget 1000years");
    assert_eq!(values(&project.records(), "input.N"), [1, 2, 1_000_000_000]);
    for (from, to, cause) in [
        ("work = 'N'", "work = 'T'", "inputs only"),
        ("'T'", "'N - 1'", "above 0 for N=1"),
    ] {
        project.edit("spec.toml", from, to);
        assert_mentions(&project.fail("plan spec.toml", 2), &[cause]);
    }
}

/// 900 configurations, of which A = 23 and B = 7 is the best on every input.
fn bowl(inputs: &str) -> Project {
    timed(
        "echo took $((100 + N + (A - 23) * (A - 23) + (B - 7) * (B - 7))).000 s",
        &format!(
            "[params]\nA = 'range(30)'\nB = 'range(30)'\n[inputs]\nN = {inputs}\n[measure]\nrepeats = 1"
        ),
    )
}

/// What the search tried on one input, in order, with its time.
fn tried(project: &Project, n: i64) -> Vec<(String, f64)> {
    let records = project
        .searched()
        .into_iter()
        .filter(|record| record["input.N"] == n);
    let entry = |r: Json| {
        (
            format!("{} {}", r["param.A"], r["param.B"]),
            r["time_s"].as_f64().unwrap(),
        )
    };
    records.map(entry).collect()
}

fn winner(tried: &[(String, f64)]) -> &str {
    &tried.iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
}

#[test]
fn a_new_input_starts_from_the_winner_of_a_stored_one() {
    let project = bowl("[1]");
    project.succeed("collect spec.toml --budget 20 -j 1");
    project.succeed("collect spec.toml --budget 2 -j 1 --input N=2");
    project.succeed("collect spec.toml --budget 2 -j 1 --input N=3 --separate");
    let first = tried(&project, 1);
    assert_eq!(tried(&project, 2)[0].0, winner(&first));
    assert_eq!(tried(&project, 3)[0].0, first[0].0);
    assert_ne!(first[0].0, winner(&first));
}

#[test]
fn inputs_of_one_run_share_their_winners_within_a_budget_each() {
    let project = bowl("[1, 2, 3]");
    for budget in [8, 16] {
        project.succeed(&format!("collect spec.toml --budget {budget} -j 1"));
        let all = [1, 2, 3].map(|n| tried(&project, n));
        for own in &all {
            let distinct = BTreeSet::from_iter(own.iter().map(|(config, _)| config));
            assert_eq!((own.len(), distinct.len()), (budget - 1, budget - 1));
            assert_eq!(winner(own), winner(&all[0]));
        }
    }
}

#[test]
fn thousands_that_could_be_read_otherwise_are_refused() {
    let project = support::timed("true", "[inputs]\nshape = { file = 'in.csv' }");
    project.write("in.csv", "M;N\n64;1.600\n");
    support::assert_mentions(
        &project.fail("plan spec.toml", 2),
        &["in.csv, line 2: `1.600` is ambiguous"],
    );
    project.write("in.csv", "M,N\n64,1.600\n");
    support::assert_mentions(
        &project.fail("plan spec.toml --input M=1,024", 2),
        &["M=1,024 is ambiguous"],
    );
}

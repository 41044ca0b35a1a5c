//! `simulate`, and the files of Kernel Tuner and T4, in and out.

mod support;

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use support::*;

const SPEC: &str = r#"
name = "scale"
[program]
run = "test {TILE} != 3 && echo took {COST}"
time = 'took (\S+)'
[inputs]
N = [1]
[params]
TILE = [4, 2, 3]
FAST = [false, true]
RATE = [1.0, 1e-7]
ORDER = ["rows", "columns"]
[derived]
COST = "N * TILE + RATE + 2 * (not FAST) + (ORDER == 'rows')"
[metrics]
speed = "1 / time"
"#;

/// In milliseconds. Of the 100 configurations, 10 fail, and x=7 y=3 is best with 2.
fn time(x: i32, y: i32) -> Json {
    match x {
        10 => json!("CompilationFailedConfig"),
        _ => json!(f64::from(2 + (x - 7).pow(2) + (y - 3).pow(2))),
    }
}

fn cache(time: impl Fn(i32, i32) -> Json, order: impl Fn(&(i32, i32)) -> i32) -> String {
    let mut pairs = Vec::from_iter((1..=10).flat_map(|x| (1..=10).map(move |y| (x, y))));
    pairs.sort_by_key(order);
    let entry = |(x, y): (i32, i32)| {
        let entry =
            json!({ "x": x, "y": y, "time": time(x, y), "compile_time": 1000, "GB/s": 1.5e-3 });
        format!("\"{x},{y}\": {entry}")
    };
    let header = r#""device_name": "Gerät", "kernel_name": "k", "problem_size": [8, 4], "tune_params_keys": ["x", "y"]"#;
    let entries = Vec::from_iter(pairs.into_iter().map(entry)).join(",\n");
    format!("{{{header},\n\"cache\": {{\n{entries}}}\n}}")
}

fn with_cache() -> Project {
    let project = Project::new(SPEC);
    project.write("cache.json", cache(time, |_| 0));
    project
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn trace(project: &Project, arguments: &str) -> Vec<Json> {
    project.succeed(&format!("simulate {arguments} --trace trace.jsonl"));
    let text = project.read("trace.jsonl");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn summary(project: &Project, file: &str) -> Json {
    let results = project.json(&format!("simulate {file} --seeds 1 --budget 1"));
    json!([
        results["configurations"],
        results["failures"],
        results["optimum_s"]
    ])
}

#[test]
fn the_reported_regret_is_that_of_the_trace() {
    let project = with_cache();
    let options = "cache.json --strategy random --budget 20 --seeds 3 --seed 5";
    let lines = trace(&project, options);
    assert_eq!(lines.len(), 60);
    let mut total = 0.0;
    for (search, seed) in lines.chunks(20).zip(5..) {
        assert!(search.iter().all(|line| line["seed"] == seed));
        let number = |line: &Json, name: &str| line["params"][name].as_i64().unwrap() as i32;
        let times = search
            .iter()
            .filter_map(|l| time(number(l, "x"), number(l, "y")).as_f64());
        total += times.fold(f64::MAX, f64::min) / 2.0 - 1.0;
    }
    let results = project.json(&format!("simulate {options} --against full"));
    assert_eq!(results["regret"][1]["evaluations"], 20);
    assert!((results["regret"][1]["mean"].as_f64().unwrap() - total / 3.0).abs() < 1e-9);
    assert_mentions(
        &project.read("reports/regret_cache.svg"),
        &["random", "full", "Evaluations"],
    );
    assert_eq!(project.table("reports/regret_cache.csv").len(), 40);
}

#[test]
fn a_strategy_sees_neither_the_order_of_the_file_nor_times_that_it_did_not_ask_for() {
    let project = with_cache();
    let options = "cache.json --budget 20 --seeds 1";
    let first = trace(&project, options);
    let asked = |x, y| {
        first
            .iter()
            .any(|line| line["params"] == json!({ "x": x, "y": y }))
    };
    let altered = |x, y| {
        if asked(x, y) {
            time(x, y)
        } else {
            json!(0.01 * f64::from(x))
        }
    };
    project.write(
        "cache.json",
        cache(altered, |(x, y)| (x - 7).abs() + (y - 3).abs()),
    );
    assert_eq!(trace(&project, options), first);
}

#[test]
fn budgets_batches_and_seeding_work_as_in_a_real_run() {
    let project = with_cache();
    let run = |options: &str| trace(&project, &format!("cache.json --seeds 1 {options}"));
    // Each evaluation takes a second and a little.
    for (options, count) in [
        ("--budget 1/8", 12),
        ("--budget 500", 100),
        ("--budget 5s", 5),
        ("--budget 3s --jobs 16", 33),
    ] {
        assert_eq!(run(options).len(), count, "{options}");
    }
    project.write("other.json", cache(|x, y| time(x, y - 1), |_| 0));
    assert_eq!(
        run("--budget 2 --seed-from other.json")[1]["params"],
        json!({ "x": 7, "y": 4 })
    );
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let project = with_cache();
    let (text, whole) = (project.read("cache.json"), json!([100, 10, 0.002]));
    let mut sorted: Json = serde_json::from_str(&text).unwrap();
    sorted.sort_all_objects();
    project.succeed("export cache.json --format t4 --out t4.json");
    let forms = [
        gzip(text.as_bytes()),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        format!("{sorted:#}").into(),
        text.replace("0.0015", "NaN").into(),
        text.replace("\"time\":\"Comp", "\"__error__\":\"Comp")
            .into(),
        text.replace("}}\n}", "},").into(),
        gzip(project.read("t4.json").as_bytes()),
    ];
    for form in forms {
        project.write("form", form);
        assert_eq!(summary(&project, "form"), whole);
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_gives_its_whole_results() {
    let project = with_cache();
    project.succeed("export cache.json --format t4 --out t4.json");
    for (name, end_of_result) in [("cache.json", "0.0015}"), ("t4.json", "[\"time\"]}")] {
        let text = project.read(name).into_bytes();
        let cuts = text.len() / 2..text.len() / 2 + 300;
        for cut in cuts.clone() {
            project.write(&format!("cut/{name}-{cut}.json"), &text[..cut]);
        }
        let notes = project
            .succeed("export cut --format csv --out all.csv")
            .stderr;
        for cut in cuts {
            let whole = String::from_utf8_lossy(&text[..cut])
                .matches(end_of_result)
                .count();
            assert_mentions(
                &notes,
                &[&format!(
                    "{name}-{cut}.json: it is cut off after {whole} results"
                )],
            );
        }
        let packed = gzip(&text);
        project.write("cut.json.gz", &packed[..packed.len() * 3 / 4]);
        assert!((20..100).contains(&summary(&project, "cut.json.gz")[0].as_u64().unwrap()));
    }
}

#[test]
fn unusable_files_are_refused_with_the_cause() {
    let project = with_cache();
    let text = project.read("cache.json");
    let cases = [
        (text.replace("\"1,2\":", "\"1,2\"").into(), "line 4 column"),
        (
            text.replace("tune_params_keys", "keys").into(),
            "`tune_params_keys` is missing",
        ),
        (
            text.replace("\"y\":", "\"z\":").into(),
            "result 1: `y` is missing",
        ),
        (
            br#"{"results": [], "metadata": {"timeunit": "days"}}"#.into(),
            "time unit `days`",
        ),
        (br#"{"results": []}"#.into(), "no results"),
        (br#"{"General": {}}"#.into(), "neither"),
        (gzip(&[b' '; 1 << 20]).repeat(600), "limit of 512 MiB"),
    ];
    for (content, cause) in cases {
        project.write("bad.json", content);
        assert_mentions(&project.fail("simulate bad.json", 1), &["bad.json", cause]);
    }
    project.write("bad.json", cache(|_, _| json!("InvalidConfig"), |_| 0));
    assert_mentions(&project.fail("simulate bad.json", 1), &["no configuration"]);
}

#[test]
fn ktt_writes_numbers_as_text_and_in_microseconds() {
    let result = |size: &str, time: f64, invalidity: &str| {
        json!({
            "timestamp": "2026-03-05 09:04:43 UTC", "configuration": { "SIZE": size },
            "times": { "compilation_time": 2e6, "runtimes": [time] }, "invalidity": invalidity, "correctness": 1,
            "measurements": [{ "name": "time", "value": time, "unit": "" }],
        })
    };
    let results = [
        result("32", 500.0, "correct"),
        result("64", 250.0, "correct"),
        result("128", 1.0, "correctness"),
    ];
    let project = Project::new(SPEC);
    project.write(
        "in/ktt.json",
        json!({ "results": results, "metadata": { "timeunit": "microseconds" } }).to_string(),
    );
    project.write("in/unrelated.json", "{\"results\": 1}");
    assert_eq!(
        trace(&project, "in --seeds 1")[2]["params"],
        json!({ "SIZE": 128 })
    );
    assert_eq!(
        project.json("analyze in --plot-formats svg")["unreadable"],
        json!([])
    );
    let best = &project.table("reports/best.csv")[0];
    assert_eq!(
        [&best["best_params"], &best["best_s"], &best["verdict"]],
        ["SIZE=64", "0.00025", "unconfirmed"]
    );
}

#[test]
fn our_records_are_simulated_and_exported_a_workload_at_a_time() {
    let project = Project::new(SPEC);
    project.succeed("collect spec.toml --input N=1,2 --repeats 1");
    for command in ["simulate data", "export data --format t4 --out one.json"] {
        assert_mentions(&project.fail(command, 2), &["--where", "dataset: N=1, N=2"]);
    }
    let expected = json!([24, 8, 4.0000001]);
    assert_eq!(summary(&project, "data --where dataset=N=2"), expected);
    for format in ["t4", "kernel-tuner"] {
        project.succeed(&format!("export data --format {format} --out {format}/"));
        assert_eq!(
            summary(&project, &format!("{format} --where experiment=*N_2*")),
            expected
        );
    }
}

#[test]
fn records_are_searched_for_what_they_were_tuned_for() {
    let project = timed(
        "echo took {X}.000 s",
        "[params]\nX = [1, 2, 4]\n[metrics]\nrate = 'X * X / time'",
    );
    project.succeed("collect spec.toml --repeats 1 --objective max:rate");
    let results = project.json("simulate data --strategy full --budget 2 --seeds 1");
    assert_eq!(
        [&results["optimum_s"], &results["regret"][0]["mean"]],
        [4.0, 1.0]
    );
}

#[test]
fn the_peers_accept_our_exports() {
    let project = Project::new(SPEC);
    project.collect();
    project.succeed("export data --format t4 --out t4.json");
    project.succeed("export data --format kernel-tuner --out cache.json");
    let script = r#"
import json, pathlib, jsonschema, kernel_tuner
schema = pathlib.Path(kernel_tuner.__file__).parent / "schema/T4/1.0.0/results-schema.json"
jsonschema.validate(json.load(open("t4.json")), json.loads(schema.read_text()))
params = {"TILE": [2, 3, 4], "FAST": [False, True], "RATE": [1.0, 1e-7], "ORDER": ["rows", "columns"]}
results, env = kernel_tuner.tune_kernel(
    "scale", "__global__ void scale() {}", 64, [], params, cache="cache.json",
    simulation_mode=True, quiet=True, strategy="brute_force")
print(len(results), sum("__error__" in result for result in results), [env["best_config"][name] for name in params])
"#;
    if let Some(printed) = python(&project, script) {
        assert_mentions(&printed, &["24 8 [2, True, 1e-07, 'columns']"]);
    }
}

#[test]
fn a_published_space_reads_alike_as_a_cache_and_as_t4() {
    let Some(stem) = shared("spaces").map(|folder| format!("{folder}/convolution-A100")) else {
        return;
    };
    let project = Project::new(SPEC);
    let [cache, t4] =
        ["json", "t4.json"].map(|kind| summary(&project, &format!("'{stem}.{kind}.gz'")));
    assert_eq!((&cache[0], &cache[1]), (&json!(4362), &json!(161)));
    assert!((cache[2].as_f64().unwrap() - 0.5536e-3).abs() < 1e-9);
    assert_eq!(cache, t4);
}

//! A plugin chooses what is measured.

mod support;

use std::collections::BTreeSet;

use serde_json::json;
use support::{Json, Project, assert_mentions, bundled, start, timed, wait_until};

/// Logs each run, fails for T = 4, and is fastest where T is N.
const RUN: &str =
    "echo {N} {T} >> runs; test {T} != 4 && echo took $((1 + (T - N) * (T - N))).000 s";
const SPACE: &str = "[params]\nT = [1, 2, 3, 4, 5]\n[inputs]\nN = [2, 3, 9]\n[constraints]\nsmall = 'T < 5'\n[measure]\nrepeats = 1\n";

/// Gives the lines of `answers`, and keeps what it is told in `heard`.
const SCRIPTED: &str = r#"exec 3< answers
while read -r message; do
    printf '%s\n' "$message" >> heard
    read -r answer <&3 || exit 7
    case $answer in wait) exec sleep 600;; esac
    printf '%s\n' "$answer"
done"#;

fn scripted(answers: &[&str], rest: &str) -> Project {
    let project = timed(
        RUN,
        &format!("{SPACE}[plugin]\nrun = 'sh plugin.sh'\n{rest}"),
    );
    project
        .write("plugin.sh", SCRIPTED)
        .write("answers", answers.join("\n") + "\n");
    project
}

fn heard(project: &Project) -> Vec<Json> {
    let lines = project.read("heard");
    project.write("heard", "");
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The input and the value of each record of the search, less the baseline's.
fn searched(project: &Project) -> Vec<String> {
    let pair = |record: &Json| format!("{} {}", record["input.N"], record["param.T"]);
    let mut pairs = Vec::from_iter(project.searched().iter().map(pair));
    pairs.sort();
    pairs
}

const FINISH: &str = r#"{"finish": true}"#;

#[test]
fn a_plugin_hears_the_space_the_seed_and_each_result() {
    let answers = [
        r#"{"keys": {"N": 2, "T": 2.0}}"#,
        r#"{"keys": [{"N": 3, "T": 4}, {"N": 3, "T": 5}, {"N": 3}, {"N": 2, "T": 2}, {"N": 3, "T": 3}, {"N": 3, "T": 2}]}"#,
        FINISH,
    ];
    let project = scripted(&answers, "");
    let summary = project.json("collect spec.toml --seed 41 --budget 3");
    let messages = heard(&project);
    assert_eq!(messages[0]["seed"], 41);
    assert_eq!(messages[0]["parameters"], json!({ "T": [1, 2, 3, 4, 5] }));
    assert_eq!(
        messages[0]["datasets"][2],
        json!({ "inputs": { "N": 9 }, "baseline": { "T": 1 }, "valid": 4, "budget": 3 })
    );
    assert_eq!(messages[1]["results"][0]["keys"], json!({ "N": 2, "T": 2 }));
    let results = messages[2]["results"].as_array().unwrap().iter();
    assert_eq!(
        Json::from_iter(results.map(|r| json!([r["status"], r["time_s"], r["stored"]]))),
        json!([
            ["crashed", null, false],
            ["excluded", null, false],
            ["ok", 5.0, false],
            ["ok", 1.0, true],
            ["ok", 1.0, false],
            ["over_budget", null, false],
        ])
    );
    assert_eq!(searched(&project), ["2 2", "3 3", "3 4"]);
    assert!(!project.read("runs").contains('9'), "nobody asked for it");
    let winner = &summary["experiments"][0]["workloads"][1];
    assert_eq!(
        (&winner["verdict"], &winner["best_params"]["T"]),
        (&json!("confirmed"), &json!(3))
    );
}

#[test]
fn a_plugin_that_goes_wrong_is_named_and_the_run_resumes() {
    let (first, second) = (
        r#"{"keys": {"N": 2, "T": 3}}"#,
        r#"{"keys": {"N": 2, "T": 2}}"#,
    );
    let project = scripted(&[], "timeout = '2s'");
    for (answer, cause) in [
        (None, "ended without answering `finish` (exit status 7)"),
        (Some("wait"), "gave no answer within 2s"),
        (Some("thinking..."), "line 2 of its output: it is not JSON"),
        (Some(r#"{"N": 2, "T": 2}"#), r#"expected {"keys""#),
        (Some(r#"{"keys": []}"#), r#"expected {"keys""#),
        (Some(r#"{"keys": {"N": 2, "t": 2}}"#), "did you mean `T`?"),
        (
            Some(r#"{"keys": {"N": 2, "T": "2"}}"#),
            "\"2\" is not one of the values of `T`: 1, 2",
        ),
        (
            Some(r#"{"keys": {"N": 2, "T": [2]}}"#),
            "`T` must be a number",
        ),
        (Some(r#"{"keys": {"N": 4}}"#), "no dataset has N=4"),
        (Some(r#"{"keys": {"T": 2}}"#), "name the inputs"),
    ] {
        let lines = [first].into_iter().chain(answer);
        project.write(
            "answers",
            String::from_iter(lines.map(|line| format!("{line}\n"))),
        );
        assert_mentions(
            &project.fail("collect spec.toml", 1),
            &["`sh plugin.sh`", cause],
        );
        assert_eq!(searched(&project), ["2 3"]);
    }
    let circling = format!(
        "collect spec.toml --plugin 'yes {}'",
        r#"{\"keys\":{\"N\":2}}"#
    );
    assert_mentions(&project.fail(&circling, 1), &["asked for nothing new"]);
    assert_mentions(
        &project.fail("collect spec.toml --plugin ./absent", 1),
        &["exit status 127"],
    );

    project.write("answers", [first, second, "finish", ""].join("\n"));
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["winner: T=2"],
    );
    assert_eq!(searched(&project), ["2 2", "2 3"]);
    let runs = project.read("runs");
    project.succeed("collect spec.toml");
    assert_eq!(
        project.read("runs"),
        runs,
        "a finished run measures nothing"
    );
}

#[test]
fn an_interrupt_does_not_wait_for_the_plugin() {
    let project = scripted(
        &[r#"{"keys": {"N": 2, "T": 3}}"#, "wait"],
        "timeout = '10m'",
    );
    let mut run = start(&project, "collect spec.toml");
    wait_until(|| project.read("heard").lines().count() == 2);
    let pid = rustix::process::Pid::from_child(&run);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    wait_until(|| run.try_wait().unwrap().is_some());
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!(searched(&project), ["2 3"]);
}

#[test]
fn the_example_climbs_to_each_optimum_and_a_named_strategy_replaces_a_plugin() {
    let project = scripted(&["nonsense"], "");
    let plugin = format!("--plugin 'python3 {}'", bundled("examples/climb.py"));
    project.succeed(&format!("collect spec.toml --budget 2 {plugin}"));
    assert_eq!(searched(&project), ["2 2", "3 2", "9 2"]);
    let summary = project.json(&format!("collect spec.toml {plugin}"));
    let workloads = summary["experiments"][0]["workloads"].as_array().unwrap();
    let winners = workloads
        .iter()
        .map(|workload| workload["best_params"]["T"].clone());
    assert_eq!(Json::from_iter(winners), json!([2, 3, 3]));
    let pairs = searched(&project);
    assert_eq!(BTreeSet::from_iter(&pairs).len(), pairs.len());

    project.succeed("collect spec.toml --strategy full");
    assert_eq!(heard(&project), [] as [Json; 0]);
}

#[test]
fn conditional_parameters_follow_their_conditions_both_ways() {
    let space = "[params]\nK = [0, 1]\nA = { values = [2, 3], when = 'K == 0', otherwise = 0 }
        B = { values = [4, 5], when = 'K == 1', otherwise = 0 }";
    let project = timed("echo took $((20 - A - B)).000 s", space);
    let plugin = format!("--plugin 'python3 {}'", bundled("examples/climb.py"));
    let summary = project.json(&format!("collect spec.toml --repeats 1 {plugin}"));
    assert_eq!(
        summary["experiments"][0]["workloads"][0]["best_params"],
        json!({ "K": 1, "A": 0, "B": 5 })
    );
}

#[test]
fn the_sgemm_plugin_walks_the_space_of_the_plain_spec() {
    // The bundled spaces, around a command that is quicker than a kernel.
    let walked = |name: &str, options: &str| {
        let spec = std::fs::read_to_string(bundled(&format!("kernels/sgemm/{name}.toml"))).unwrap();
        let space = &spec[spec.find("[params]").unwrap()..spec.find("[inputs]").unwrap()];
        let project = timed("echo took 1.000 s", &format!("{space}[inputs]\nX = [1, 2]"));
        project.succeed(&format!("collect spec.toml --repeats 1 {options}"));
        let keys = ["input.X", "param.LWS_X", "param.LWS_Y", "param.GEMM_TYPE"];
        BTreeSet::from_iter(
            project
                .records()
                .iter()
                .map(|record| keys.map(|key| record[key].as_i64())),
        )
    };
    let plugin = format!("--plugin 'python3 {}'", bundled("kernels/sgemm/plugin.py"));
    let plain = walked("sgemm", "");
    assert_eq!((plain.len(), &plain), (2 * 48, &walked("plugin", &plugin)));

    let project = Project::new("");
    let spec = bundled("kernels/sgemm/plugin.toml");
    project.succeed(&format!("collect {spec} --input shape=9,10,11 --budget 2"));
    let searched = project.searched();
    assert_eq!((searched.len(), &searched[0]["status"]), (1, &json!("ok")));
}

#[test]
fn a_plugin_that_is_slow_to_leave_does_not_take_the_confirmations_time() {
    let project = scripted(&[r#"{"keys": {"N": 3, "T": 3}}"#, "wait"], "");
    // Longer runs have more time kept for them, which a busy machine needs.
    project.edit("spec.toml", "echo {N}", "sleep 0.01; echo {N}");
    let said = project
        .succeed("collect spec.toml --input N=3 --budget 4s")
        .stdout;
    assert_mentions(&said, &[", confirmed", "T=3"]);
}

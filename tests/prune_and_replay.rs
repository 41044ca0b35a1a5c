//! `prune` and `replay`, with a program whose reported time follows from its macros.

mod support;

use std::process::Command;

use support::{Project, assert_mentions, finish, shared, timed};

const PROGRAM: &str = r#"
#include <stdio.h>
#if defined(X) && defined(Y)
#error the two together
#endif
int main(void) {
    double time = 1;
    int answer = 42;
#ifdef A
    time *= 0.5;
#endif
#if defined(B) || defined(C)
    time *= 0.8;
#endif
#ifdef SLIGHT
    time *= 0.998;
#endif
#ifdef WRONG
    answer++;
#endif
    printf("%d\ntook %.6f s\n", answer, time);
}"#;

fn project(candidates: &str) -> Project {
    let project = timed(
        "{exe}",
        &format!("build = '{{cc}} {{flags}} p.c -o {{exe}}'\n[flags]\ncandidates = [{candidates}]"),
    );
    project.write("p.c", PROGRAM);
    project
}

#[test]
fn tune_ends_with_the_fewest_flags_and_what_each_is_worth() {
    let project = project("'-O2 -g -DA -DIDLE -DB -DC -DSLIGHT'");
    let answer = &project.json("tune spec.toml")["workloads"][0];
    let flags = answer["best_flags"].as_str().unwrap();
    assert!(["-O3 -DA -DB", "-O3 -DA -DC"].contains(&flags), "{flags}");
    assert_eq!(
        (&answer["verdict"], &answer["speedup"]),
        (&"confirmed".into(), &2.5.into())
    );
    let factors = answer["contributions"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(factors.map(|one| one["factor"].as_f64().unwrap())),
        [2.0, 1.25]
    );
    assert_eq!(project.searched().len(), 1);

    // The records alone give the same answer, and nothing is left to do.
    project.succeed("analyze data");
    assert_eq!(project.table("reports/best.csv")[0]["best_flags"], flags);
    assert!(
        project
            .table("reports/speedups.csv")
            .iter()
            .any(|row| row["flags"] == flags && row["confirm_speedup"] == "2.5")
    );
    let before = project.records().len();
    assert_eq!(project.json("tune spec.toml")["workloads"][0], *answer);
    assert_eq!(project.records().len(), before);
}

#[test]
fn parameters_go_back_to_the_baseline_unless_that_costs_anything() {
    let run = "echo took 0.$((900000 - 400000 * A - 1000 * B - 200000 * C * D - (E - 1) / 9)) s";
    let project = timed(
        run,
        "[params]\nA = [0, 1]\nB = [0, 1]\nC = [0, 1]\nD = [0, 1]\nE = [1, 2]\n[constraints]\npaired = 'D <= C'",
    );
    assert_mentions(&project.fail("prune spec.toml", 1), &["no results", "tune"]);
    project.write("first.json", r#"{"workloads": [{"dataset": "default", "best_flags": "", "best_params": {"A": 1, "B": 1, "C": 1, "D": 1, "E": 2}}]}"#);
    assert_mentions(
        &project
            .succeed("collect spec.toml --winners first.json")
            .stdout,
        &["D=1 E=2"],
    );
    let shown = project.succeed("prune spec.toml").stdout;
    assert_mentions(
        &shown,
        &[
            "with 4 of 5 changes",
            "winner: A=1 B=1 C=1 D=1 E=1",
            "2.34× from A=1",
            "1.003× from B=1",
        ],
    );
}

#[test]
fn a_failure_is_reduced_to_the_flags_that_cause_it() {
    let project = project("'-O2 -DA -DX -g -DB -DY -DZ', '-O1 -DY -DX', '-Os -DA -DWRONG -DQ'");
    project.succeed("collect spec.toml --jobs 1");
    let shown = project.succeed("prune spec.toml").stdout;
    assert_mentions(
        &shown,
        &[
            "build_failed with 2 of 7 changes: -DX -DY",
            "the two together",
            "wrong_output with 1 of 4 changes: -DWRONG",
        ],
    );
    assert_eq!(shown.matches("build_failed").count(), 1);

    let idle: String = (0..40).map(|number| format!(" -DIDLE{number}")).collect();
    let pruned = project.json(&format!(
        "prune spec.toml --flags '-O3{idle} -DWRONG' --flags '-O3 -DQ -DA' --flags '-O3 -DQ -DR'"
    ));
    let found = pruned["pruned"].as_array().unwrap().iter().map(|one| {
        format!("{} {} {}", one["flags"], one["status"], one["verdict"]).replace('"', "")
    });
    assert_eq!(
        Vec::from_iter(found),
        [
            "-O3 -DWRONG wrong_output null",
            "-O3 -DA ok confirmed",
            "-O3 -DQ -DR ok no_gain"
        ]
    );
}

#[test]
fn a_nightly_job_learns_when_the_gain_is_gone() {
    let project = project("'-O3 -DA'");
    assert_mentions(
        &project.fail("replay spec.toml", 2),
        &["nothing to replay", "--from"],
    );
    project.succeed("tune spec.toml");
    assert_mentions(
        &project.succeed("replay spec.toml").stdout,
        &["the gain holds, speedup 2.00×", "-O3 -DA"],
    );

    // As an editor on Windows would save it.
    project.write(
        "winner.json",
        format!(
            "\u{feff}{}",
            project
                .read("reports/spec/winner.json")
                .replace('\n', "\r\n")
        ),
    );
    let nightly = "replay spec.toml --from winner.json --min-speedup 1.5";
    project.succeed(&format!("{nightly} --data elsewhere"));
    project.edit("p.c", "0.5;", "0.6;");
    assert_eq!(project.json(nightly)["replayed"][0]["finding"], "smaller");
    project.edit("p.c", "0.6;", "0.9;");
    assert_mentions(&project.fail(nightly, 3), &["1 regression", "1.5"]);
    project.succeed("replay spec.toml");
    project.edit("p.c", "time *= 0.9;", "answer = 0;");
    let output = project.run("replay spec.toml");
    assert_eq!(output.status, 3);
    assert_mentions(&output.stdout, &["fails: wrong_output"]);

    // The search's results are still the ones that are analysed.
    project.succeed("analyze data");
    assert_eq!(
        project.table("reports/best.csv")[0]["speedup"].parse(),
        Ok(2.0)
    );
    project.succeed("analyze elsewhere");
    project.write("winner.json", "{\n\"workloads\": [{\"dataset\": 3}]}");
    assert_mentions(&project.fail(nightly, 2), &["winner.json", "line 2"]);
}

#[test]
fn a_solution_that_another_tool_has_stored_is_replayed() {
    let Some(ck) = shared("ck/ck-rpi3.tar.xz") else {
        return;
    };
    let project = project("");
    std::fs::create_dir(project.path("ck")).unwrap();
    assert_eq!(
        finish(
            Command::new("tar")
                .args(["xf", &ck])
                .current_dir(project.path("ck"))
        )
        .status,
        0
    );
    let replayed =
        project.json("replay spec.toml --from ck --solution 2 --where 'compiler=GCC 7*'");
    let replayed = replayed["replayed"].as_array().unwrap();
    assert_eq!(
        (replayed.len(), &replayed[0]["finding"]),
        (1, &"no_gain".into())
    );
    assert_mentions(replayed[0]["flags"].as_str().unwrap(), &["-O3 -f"]);
}

#[test]
fn a_winner_that_goes_wrong_while_it_is_pruned_is_no_winner() {
    let run = "[ {A}{B} = 11 -a -e broken ] && echo wrong; echo took 0.$((9 - 2 * A - 3 * B))000 s";
    let project = timed(run, "[params]\nA = [0, 1]\nB = [0, 1]");
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["winner: A=1 B=1"],
    );
    assert_mentions(
        &project.write("broken", "").succeed("tune spec.toml").stdout,
        &["1 wrong_output", "winner: A=0 B=1"],
    );
}

/// The time is `COST` in `cost.sh`, and `T` is best at `N`.
fn by_size() -> Project {
    let project = timed(
        ". ./cost.sh; echo took $(($COST)).000 s",
        "[params]\nT = [1, 2, 8]\n[inputs]\nN = [2, 8]\nK = [1]\n",
    );
    project.write("cost.sh", "COST='T == N ? 1 : 4 + 4 * (T == 1)'");
    project.succeed("tune spec.toml --plot-formats svg");
    project
}

fn replayed(project: &Project, options: &str) -> Vec<String> {
    let json = project.json(&format!("replay spec.toml {options}"));
    let line = |it: &support::Json| {
        format!(
            "T={} {}",
            it["params"]["T"],
            it["finding"].as_str().unwrap()
        )
    };
    json["replayed"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn winners_go_back_to_their_datasets_after_the_spec_or_the_sources_have_moved() {
    let (project, both) = (by_size(), ["T=2 holds", "T=8 holds"]);
    project.edit("cost.sh", "T == N", "T + N == 10");
    project.succeed("collect spec.toml");
    project.edit("cost.sh", "T + N == 10", "T == N");
    assert_eq!(replayed(&project, ""), both);

    project.succeed("collect spec.toml");
    project.succeed("tune spec.toml --input N=2 --plot-formats svg");
    project.edit("spec.toml", "N = [2, 8]\nK = [1]", "K = [1]\nN = [2, 8]");
    assert_eq!(replayed(&project, "--from reports/spec/winner.json"), both);

    project.edit(
        "spec.toml",
        "[params]",
        "[constraints]\nfits = 'T <= N'\n[params]",
    );
    assert_eq!(replayed(&project, "--input N=3,9").len(), 3);
    assert_mentions(
        &project.fail("replay spec.toml --input N=3", 2),
        &["T=8", "N=3", "constraints"],
    );
}

#[test]
fn a_new_baseline_leaves_the_stored_result_and_is_pruned_against() {
    let project = by_size();
    let speedups = || {
        project.succeed("analyze data --plot-formats svg");
        Vec::from_iter(
            project
                .table("reports/best.csv")
                .iter()
                .map(|row| row["speedup"].parse::<f64>().unwrap()),
        )
    };
    project.edit("spec.toml", "[params]", "[baseline]\nT = 2\n[params]");
    project.succeed("replay spec.toml");
    assert_eq!(speedups(), [8.0, 8.0]);
    assert_mentions(
        &project.succeed("prune spec.toml").stdout,
        &["N=8 K=1: speedup 4.00×, confirmed"],
    );
    assert_eq!(speedups(), [1.0, 4.0]);
}

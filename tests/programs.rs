//! Tuning programs: building, running, timing and checking them.

mod support;

use std::collections::HashSet;

use support::{Project, assert_mentions, assert_outcome, bundled, finish, timed, with};

/// Takes `TILE` as a define, `SPEED` from the environment and `N` as an argument.
const PROGRAM: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    double seconds = atof(argv[argc - 1]) / TILE / atof(getenv("SPEED"));
#ifdef __OPTIMIZE_SIZE__
    seconds /= 2;
#endif
    printf("answer %s\ntook %.6f s\n", argv[1], seconds);
}"#;

#[test]
fn flags_and_parameters_are_tuned_per_input_with_gcc_and_clang() {
    for (compiler, name) in [("gcc", "GCC "), ("clang", "Clang ")] {
        let project = timed("{exe} {N}", &format!(
            "build = '{{cc}} {{flags}} {{defines}} p.c -o {{exe}}'
            [flags]\ncompiler = '{compiler}'\ncandidates = ['-Os']
            [params]\nTILE = [2, 1, 4]\nSPEED = [1, 2]\n[inputs]\nN = [8, 16]
            [derived]\nWORK = 'N * 3'\n[constraints]\nfits = 'TILE * 4 <= N'\n[metrics]\nrate = 'WORK / time'"
        ));
        let output = project.write("p.c", PROGRAM).succeed("tune spec.toml");
        assert_mentions(
            &output.stdout,
            &[
                "N=16: speedup 8.00×, confirmed",
                "winner: -Os TILE=4 SPEED=2",
                "Report: reports/spec/index.html",
            ],
        );
        assert_eq!(project.searched().len(), 7 + 11);

        let best = project.table("reports/spec/best.csv");
        let row = |at: usize| {
            ["dataset", "best_flags", "best_params", "speedup", "verdict"]
                .map(|column| best[at][column].as_str())
        };
        assert_eq!(
            [row(0), row(1)],
            [
                ["N=8", "-Os", "TILE=2 SPEED=2", "4.0", "confirmed"],
                ["N=16", "-Os", "TILE=4 SPEED=2", "8.0", "confirmed"]
            ]
        );

        let records = project.records();
        assert_eq!(
            records
                .iter()
                .map(|record| &record["id"])
                .collect::<HashSet<_>>()
                .len(),
            records.len()
        );
        for record in &records {
            assert!(record["compiler"].as_str().unwrap().starts_with(name));
            assert_eq!(
                record["metric.rate"],
                3.0 * record["input.N"].as_f64().unwrap() / record["time_s"].as_f64().unwrap()
            );
            for key in [
                "format",
                "run",
                "at",
                "experiment",
                "program",
                "command",
                "cpu",
                "platform",
                "fingerprint",
                "build_s",
                "binary_bytes",
                "binary_hash",
                "load",
            ] {
                assert!(!record[key].is_null() && record[key] != "", "{key}");
            }
        }
        assert_eq!(records[0]["times_s"], serde_json::json!([4.0, 4.0, 4.0]));

        let command = output
            .stdout
            .lines()
            .rfind(|line| line.contains(compiler) && line.contains("-o"))
            .unwrap();
        let pasted = finish(
            std::process::Command::new("sh")
                .args(["-c", command])
                .current_dir(&project.folder),
        );
        assert_eq!(pasted.stdout, "answer 16\ntook 1.000000 s\n");
    }
}

#[test]
fn every_bundled_program_runs_and_keeps_its_answer() {
    let project = Project::new("");
    for name in [
        "compress",
        "gemm",
        "graph",
        "hash",
        "interpreter",
        "nbody",
        "sort",
        "stencil",
    ] {
        let spec = bundled(&format!("kernels/{name}"));
        let plan = project.json(&format!("plan {spec}"));
        assert!(plan["datasets"].as_array().unwrap().len() >= 3);
        let input = plan["datasets"][0]["dataset"]
            .as_str()
            .unwrap()
            .replace(' ', " --input ");
        project.succeed(&format!(
            "collect {spec} --budget 2 --strategy random --input {input}"
        ));
    }
    assert_eq!(project.searched().len(), 8);
    assert!(
        project
            .records()
            .iter()
            .all(|record| record["status"] == "ok" && record["check"] == "stdout")
    );
}

#[test]
fn a_lone_source_file_is_a_spec() {
    let project = Project::new("");
    project
        .write(
            "my prog.cpp",
            "#include <cstdio>\nint main() { delete new int; std::puts(\"hi\"); }",
        )
        .succeed("collect 'my prog.cpp' --budget 3");
    assert_eq!(project.records()[0]["flags"], "-O3");
    assert!(
        project
            .searched()
            .iter()
            .all(|record| record["status"] == "ok" && record["experiment"] == "my prog")
    );
}

#[test]
fn each_failure_is_a_record_with_its_cause() {
    let project = timed(
        "case {M} in crash) kill -SEGV $$;; exit) echo oops >&2; exit 3;; hang) sleep 60;; wrong) echo 43;; silent) echo 42; exit;; *) echo 42;; esac; echo took {T} s",
        "build = 'test {M} != unbuilt || {cc} absent.c -o {exe}'\ntimeout = '1s'
        [params]\nM = ['base', 'unbuilt', 'crash', 'exit', 'hang', 'wrong', 'silent', 'zero', 'fine']
        [derived]\nT = \"0 if M == 'zero' else 2 if M == 'base' else 1\"",
    );
    let records = project.collect();
    for (mode, status, cause) in [
        ("unbuilt", "build_failed", "absent.c"),
        ("crash", "crashed", "SIGSEGV"),
        ("exit", "crashed", "exit status 3\noops"),
        ("hang", "timeout", "1.0 s"),
        ("wrong", "wrong_output", r#"line 1: "43" instead of "42""#),
        ("silent", "invalid", "nothing matches"),
        ("zero", "invalid", "it is 0"),
        ("fine", "ok", ""),
    ] {
        assert_outcome(with(&records, "M", mode), status, cause);
    }
    assert_eq!(
        project.json("tune spec.toml")["workloads"][0]["best_params"]["M"],
        "fine"
    );
}

#[test]
fn the_wall_clock_finds_a_real_gain() {
    let project = Project::new("[program]\nrun = 'sleep {S}'\n[params]\nS = [0.12, 0.01]");
    let answer = &project.json("tune spec.toml")["workloads"][0];
    assert_eq!(
        (&answer["verdict"], &answer["checked"]),
        (&"confirmed".into(), &false.into())
    );
    assert!(answer["baseline_s"].as_f64().unwrap() >= 0.12);
}

#[test]
fn a_lucky_search_result_is_no_gain() {
    let project = timed(
        "echo x >> runs{X}; if [ {X} = 1 ] && [ $(wc -l < runs1) -le 3 ]; then echo took 0.500 s; else echo took 1.000 s; fi",
        "[params]\nX = [0, 1]",
    );
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &[
            "no gain over the baseline",
            "keep: X=0",
            "closest: X=1 at 1.000×, 95% interval 0.998× to 1.002×\n",
        ],
    );
    let best = &project.table("reports/spec/best.csv")[0];
    assert_eq!(
        ["verdict", "best_params", "speedup"].map(|column| best[column].as_str()),
        ["no_gain", "X=0", "1.0"]
    );
}

#[test]
fn a_finalist_that_fails_later_makes_room_for_the_next() {
    let run = "echo x >> runs{X}; [ {X} -lt 5 ] || [ $(wc -l < runs{X}) -le 6 ] && echo right; echo took $((10 - X)).000 s";
    let project = timed(run, "[params]\nX = [1, 2, 5, 6, 7]");
    let answer = &project.json("tune spec.toml")["workloads"][0];
    assert_eq!(
        (&answer["verdict"], &answer["best_params"]["X"]),
        (&"confirmed".into(), &2.into())
    );
}

#[test]
fn a_clear_loser_runs_once_and_the_statistic_is_a_choice() {
    let project = timed(
        "echo x >> runs{X}; echo took $(($(wc -l < runs{X}) % 3 == 0 ? {X} : 40 + {X} / 10 * 30)).000 s",
        "[params]\nX = [9, 1, 50]",
    );
    let records = project.collect();
    assert_eq!(
        with(&records, "X", 50)["times_s"].as_array().unwrap().len(),
        1
    );
    assert_eq!(project.read("runs50"), "x\n");
    let answer = &project.json("tune spec.toml --statistic median --repeats 3")["workloads"][0];
    assert_eq!(
        (&answer["baseline_s"], &answer["verdict"]),
        (&40.0.into(), &"no_gain".into())
    );
}

#[test]
fn builds_are_shared_run_in_parallel_and_never_during_a_run() {
    let project = timed(
        "ls marks | grep -q building && echo disturbed; echo took 1.00{R} s",
        "build = 'touch marks/building{B} {exe}; sleep 0.3; ls marks | wc -l >> builds; rm marks/building{B}'
        sources = ['marks/.keep']\n[params]\nR = [0, 1, 2]\nB = 'range(5)'\n[inputs]\nN = [1, 2]",
    );
    project
        .write("marks/.keep", "")
        .succeed("collect spec.toml --jobs 4");
    assert!(
        project
            .records()
            .iter()
            .all(|record| record["status"] == "ok")
    );
    let builds = project.read("builds");
    assert_eq!(builds.lines().count(), 5);
    assert!(builds.lines().any(|at_once| at_once != "1"), "{builds}");
}

#[test]
fn builds_that_share_files_do_not_collide() {
    for build in [
        "{cc} {defines} p.c -o prog",
        "{cc} {defines} -c p.c && {cc} p.o -o prog && touch {exe}",
        "mkdir -p a/b/c/d/e && cd a/b/c/d/e && {cc} {defines} -c $OLDPWD/p.c && sleep 0.1 && {cc} p.o -o {exe}",
        "mkdir -p ../out && {cc} {defines} -c p.c -o ../out/p.o && sleep 0.1 && {cc} ../out/p.o -o {exe}",
        "echo {defines} > options && sleep 0.1 && {cc} @options p.c -o {exe}",
    ] {
        let project = timed(
            if build.ends_with("-o {exe}") {
                "{exe} 8"
            } else {
                "./prog 8"
            },
            &format!("build = '{build}'\n[params]\nTILE = [1, 2, 4]\nSPEED = [1]"),
        );
        project
            .write("p.c", PROGRAM)
            .succeed("collect spec.toml --jobs 3");
        assert_eq!(project.searched().len(), 2);
        for record in project.records() {
            let expected = 8.0 / record["param.TILE"].as_f64().unwrap();
            assert!(
                record["times_s"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|time| *time == expected),
                "{record}"
            );
        }
    }
}

#[test]
fn an_identical_binary_is_not_timed_again() {
    let project = timed(
        "echo x >> runs; {exe} 8",
        "build = '{cc} {flags} {defines} p.c -o {exe}'\n[flags]\ncandidates = ['-O3 -g', '-O3 -Wall']\n[params]\nTILE = [1]\nSPEED = [1]",
    );
    let records = project.write("p.c", PROGRAM).collect();
    assert!(
        records.len() == 2
            && records
                .iter()
                .all(|record| record["same_as"] == project.records()[0]["id"])
    );
    let timed_runs: usize = project
        .records()
        .iter()
        .filter(|record| record["same_as"].is_null())
        .map(|record| record["times_s"].as_array().unwrap().len())
        .sum();
    // One run rehearses, and one warms the confirmation up.
    assert_eq!(project.read("runs").lines().count(), timed_runs + 2);
}

#[test]
fn awkward_paths_and_values_stay_text() {
    let values = [
        "it's",
        "a  b",
        "$(touch hacked)",
        "\"; touch hacked; \"",
        "größe*",
    ];
    let spec = format!(
        r#"[program]
        build = '''{{cc}} {{flags}} "my prog.c" -o "{{exe}}"'''
        run = '''{{exe}} {{V}} "{{V}}" '{{V}}' "$V" < '{{FILE}}' '''
        [params]
        V = {}
        [inputs]
        FILE = ["données $1.txt"]"#,
        serde_json::json!(values)
    );
    let project = Project::in_folder("l'été \"$HOME\" [x]", &spec);
    project.write("données $1.txt", "x").write("my prog.c", "#include <string.h>\n#include <stdio.h>
        int main(int n, char **v) { putchar(getchar()); return n != 5 || strcmp(v[1], v[4]) || strcmp(v[2], v[4]) || strcmp(v[3], v[4]); }");
    project.succeed("tune spec.toml");
    assert!(
        project.searched().len() == 4
            && project
                .records()
                .iter()
                .all(|record| record["status"] == "ok")
    );
    assert!(!project.path("hacked").exists());
    assert_eq!(
        project.json("plan spec.toml")["files"],
        serde_json::json!(["données $1.txt", "my prog.c"])
    );
}

#[test]
fn budgets_count_configurations_per_input_and_a_seed_repeats_them() {
    let tried = |options: &str| {
        let project = timed(
            "echo took 1.000 s",
            "[params]\nA = 'range(8)'\nB = 'range(8)'\n[inputs]\nN = [1, 2]",
        );
        project.succeed(&format!("collect spec.toml {options}"));
        project
            .searched()
            .iter()
            .map(|record| ["param.A", "param.B", "input.N"].map(|key| record[key].to_string()))
            .collect::<HashSet<_>>()
    };
    assert_eq!(tried("--budget 1").len(), 0);
    assert_eq!(
        tried("--budget 1/16 --input N=5 --input N=6,7").len(),
        3 * 3
    );
    assert_eq!(tried("").len(), 2 * 63);
    let random = tried("--budget 9 --strategy random --seed 3");
    assert_eq!(random.len(), 2 * 8);
    assert_eq!(random, tried("--budget 9 --strategy random --seed 3"));
    assert_ne!(random, tried("--budget 9 --strategy random --seed 4"));
}

#[test]
fn a_time_budget_ends_an_endless_search_and_leaves_time_to_confirm() {
    let project = timed(
        "sleep 0.01; echo took $((A + B + C == 0 ? 2 : 1)).000 s",
        "[params]\nA = 'range(9999)'\nB = 'range(9999)'\nC = 'range(9999)'",
    );
    assert_eq!(
        project.json("tune spec.toml --budget 6s")["workloads"][0]["verdict"],
        "confirmed"
    );
}

#[test]
fn a_folder_stands_for_its_specs_and_one_failure_does_not_stop_the_rest() {
    let project = Project::new("[program]\nrun = 'exit 1'");
    project
        .write("z/good.toml", "[program]\nrun = 'echo 1'")
        .write("Cargo.toml", "[package]\nname = 'x'");
    assert_mentions(
        &project.fail("collect .", 2),
        &["1 of 2 specs failed: spec"],
    );
    assert_eq!(project.records()[0]["experiment"], "good");
    project.write("y/good.toml", "[program]\nrun = 'echo 2'");
    assert_mentions(&project.fail("collect .", 2), &["both named `good`"]);
}

#[test]
fn a_disturbed_baseline_does_not_crowd_out_the_real_winner() {
    // The rehearsal and the first three runs of the baseline are slow.
    let run = "echo x >> runs; echo took $(($(wc -l < runs) <= 4 ? 90 : X == 8 ? 25 : 30)).000 s";
    assert_mentions(
        &timed(run, "[params]\nX = 'range(9)'")
            .succeed("collect spec.toml --jobs 1")
            .stdout,
        &["winner: X=8"],
    );
}

#[test]
fn make_gets_the_compiler_and_a_build_that_changes_nothing_is_named() {
    let project = Project::new(
        "[program]\nbuild = 'make -C src CFLAGS=\"{flags}\" OUT={exe}'\nrun = '{exe}'\n[flags]\ncompiler = 'clang'\ncandidates = ['-O0']",
    );
    project
        .write("src/Makefile", "$(OUT): p.o\n\t$(CC) p.o -o $@\n")
        .write(
            "src/p.c",
            "#include <stdio.h>\nint main() { return puts(__clang_version__) < 0; }",
        );
    project.edit("spec.toml", "[flags]", "in_place = true\n[flags]");
    let output = project.succeed("collect spec.toml");
    assert_mentions(
        &output.stdout,
        &["with Clang", "every configuration built the same program"],
    );
    let command = output
        .stdout
        .lines()
        .find(|line| line.contains("make -C"))
        .unwrap();
    assert_eq!(
        finish(
            std::process::Command::new("sh")
                .args(["-c", command])
                .current_dir(&project.folder)
        )
        .status,
        0
    );

    project.edit("spec.toml", "in_place = true", "");
    assert!(
        !project
            .succeed("collect spec.toml --fresh")
            .stdout
            .contains("the same program")
    );
    project.edit("src/Makefile", "-o $@", "-lnope -o $@");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["cannot find -lnope", "private copy"],
    );
}

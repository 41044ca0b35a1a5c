//! What a new user types first, and the slips that go with it.

mod support;

use support::{Project, assert_mentions, distinct};

const COUNTER: &str = r#"#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file) return fputs("usage: count FILE WORD\n", stderr), 2;
    fputs(argv[2], fopen("word.log", "w"));
    printf("first %c\nAll done. Elapsed: 1.%07d ms\n", fgetc(file), getpid());
}"#;

#[test]
fn a_lone_file_gets_its_arguments_and_is_told_the_pattern_of_its_time() {
    let project = Project::new("");
    project.write("src/{cc}.c", COUNTER).write("in.txt", "x");
    let collect = "collect src/{cc}.c --flags -O1";
    assert_mentions(
        &project.fail(collect, 2),
        &["{cc}.c, as a spec", "usage: count", "-- for its arguments"],
    );

    let arguments = r#"-- in.txt "{exe} it's $HOME""#;
    let pattern = r"'Elapsed: ([\d.e+-]+)'";
    assert_mentions(
        &project.fail(&format!("{collect} {arguments}"), 2),
        &[&format!("`time = {pattern}`")],
    );
    project.succeed(&format!("{collect} --time {pattern} {arguments}"));
    assert_eq!(project.read("word.log"), "{exe} it's $HOME");
    assert_eq!(distinct(&project.records(), "experiment"), ["{cc}"]);
    let is_reported = |time: f64| (0.001..0.002).contains(&time);
    assert!(
        project
            .records()
            .iter()
            .all(|record| record["time_s"].as_f64().is_some_and(is_reported))
    );

    project.write("spec.toml", "[program]\nrun = 'true'");
    assert_mentions(
        &project.fail("tune spec.toml -- 1", 2),
        &["spec.toml", "a spec has `time` and `run`"],
    );
}

#[test]
fn a_number_that_is_no_time_is_not_taken_for_one() {
    let shown = Project::new("[program]\nrun = 'echo sum $$ steps'").fail("collect spec.toml", 2);
    assert!(
        shown.contains("seed the program") && !shown.contains("time = "),
        "{shown}"
    );
}

#[test]
fn init_prefers_the_projects_namesake_and_a_wrong_run_is_told_what_was_built() {
    let project = Project::in_folder("zip", "");
    let rules = "default: most\nmost: zip bin/unzip\nzip bin/unzip: a.c\n\tmkdir -p bin && $(CC) -O2 a.c -o $@\n";
    project
        .write("Makefile", rules)
        .write("a.c", "int main(void) { return 0; }")
        .succeed("init");
    project.edit("tunewright.toml", "run = \"./zip\"", "run = \"./most\"");
    assert_mentions(
        &project.fail("tune --flags -O1", 2),
        &["the build has made ./bin/unzip, ./zip"],
    );

    project.edit("tunewright.toml", "./most", "./zip");
    let progress = project.succeed("tune --flags -O1").stderr;
    assert_mentions(
        &progress,
        &["warning: the build puts its own -O2 after the flags"],
    );
    project.succeed("plan");
}

#[test]
fn no_gain_under_heavy_noise_says_that_it_may_be_the_noise() {
    let run =
        "echo >> runs{X}; echo took 1.$(($(wc -l < runs{X}) % 2 * {X} * 9 + (1 - {X}) * 3))00 s";
    let project = support::timed(run, "[params]\nX = [0, 1]\n[measure]\nrepeats = 4");
    let shown = project.succeed("collect spec.toml").stdout;
    assert_mentions(&shown, &["no gain", "too noisy to rule out a gain"]);
}

#[test]
fn init_takes_no_phony_target_for_the_program() {
    let project = Project::in_folder("bench", "");
    project
        .write(
            "Makefile",
            "all: solver\nbench: solver\n\t./solver\n.PHONY: all bench\n",
        )
        .succeed("init");
    assert_mentions(&project.read("tunewright.toml"), &["run = \"./solver\""]);
}

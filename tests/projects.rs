//! Make, CMake and Cargo projects, and the specs that `init` writes for them.

mod support;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use support::{Project, assert_mentions, assert_outcome, finish};

/// A bundled example in the folder `app`.
fn example(name: &str) -> Project {
    let project = Project::new("");
    project.succeed(&format!("init --example {name} app"));
    project
}

fn files(project: &Project) -> BTreeMap<PathBuf, std::time::SystemTime> {
    let found = walkdir::WalkDir::new(project.path("app"))
        .into_iter()
        .flatten();
    found
        .map(|entry| {
            (
                entry.path().to_owned(),
                entry.metadata().unwrap().modified().unwrap(),
            )
        })
        .collect()
}

/// Measures the sets side by side, and checks that each gives a program of its own, and that the
/// project stays as it was. Gives what was printed.
#[track_caller]
fn collect(project: &Project, spec: &str, sets: &[&str]) -> String {
    let before = files(project);
    let flags: String = sets
        .iter()
        .map(|flags| format!(" --flags '{flags}'"))
        .collect();
    let shown = project
        .succeed(&format!(
            "collect {spec} --jobs 3 --repeats 1 --budget 9{flags}"
        ))
        .stdout;
    assert_eq!(files(project), before);
    let records = project.searched();
    assert_eq!(records.len(), sets.len());
    for record in &records {
        assert_outcome(record, "ok", "");
        assert!(
            record["same_as"].is_null() && record["message"].is_null(),
            "{record:#}"
        );
    }
    shown
}

fn sh(project: &Project, line: &str) {
    let output = finish(
        Command::new("sh")
            .args(["-c", line])
            .current_dir(project.path("app")),
    );
    assert_eq!(output.status, 0, "{line}\n{output:?}");
}

#[test]
fn make_builds_in_private_copies_whatever_the_user_has_built() {
    let project = example("make");
    sh(&project, "make");
    let spec = "app/life.toml --input GENERATIONS=3";
    collect(
        &project,
        spec,
        &["-O1", "-O3 -flto", "-O3 -flto -fprofile-use"],
    );
    project
        .searched()
        .iter()
        .for_each(|record| sh(&project, record["replay"].as_str().unwrap()));

    // The objects that those lines have left are no sources, and a flag that does nothing is seen to.
    let again = project.succeed(&format!("collect {spec} --flags '-O3 -g'"));
    assert_mentions(&again.stderr, &["resuming", "the same binary as before"]);
}

#[test]
fn a_makefile_that_ignores_or_overrides_the_flags_is_named() {
    let project = example("make");
    project.edit(
        "app/life.toml",
        "make CFLAGS=\"{flags} -Wall -Iinclude\" LDFLAGS=\"{flags}\"",
        "CFLAGS=\"{flags}\" make",
    );
    let collect = || {
        project
            .succeed("collect app/life.toml --input GENERATIONS=1 --flags -O1")
            .stdout
    };
    assert_mentions(
        &collect(),
        &[
            "no gain",
            "the build ignores the flags: main.c is compiled without them",
        ],
    );
    project.edit("app/Makefile", "CFLAGS =", "CFLAGS +=");
    assert_mentions(
        &collect(),
        &["no gain", "the build puts its own -O2 after the flags"],
    );
}

#[test]
fn cmake_takes_the_flags_and_its_own_level_is_named_where_it_wins() {
    let project = example("cmake");
    project.edit(
        "app/main.cpp",
        "400, std::vector<int>(400)",
        "40, std::vector<int>(40)",
    );
    collect(&project, "app/paths.toml", &["-O3 -fprofile-use"]);
    project.edit("app/paths.toml", "FLAGS_RELEASE", "FLAGS");
    let output = project.succeed("collect app/paths.toml --flags -O1");
    assert_mentions(
        &output.stdout,
        &[
            "the build puts its own -O3 after the flags",
            "CMAKE_C_FLAGS_RELEASE",
        ],
    );
    assert_mentions(&output.stderr, &["the same binary as before"]);
}

#[test]
fn the_lines_for_cmake_can_be_pasted_and_overrule_its_own_level() {
    let project = example("cmake");
    let flags = "-O1 --param max-unroll-times=2 --param max-peel-times=2";
    let time = "run = 'case \"{flags}\" in -O3) echo took 2 s;; *) echo took 1 s;; esac'\ntime = 'took (\\d)'";
    project.edit("app/paths.toml", "run = \"{dir}/paths\"", time);
    let answer = project.json(&format!("collect app/paths.toml --flags '{flags}'"));
    let lines = answer["experiments"][0]["workloads"][0]["use"]["cmake"]
        .as_array()
        .unwrap();
    let lines = String::from_iter(
        lines
            .iter()
            .map(|line| format!("{}\n", line.as_str().unwrap())),
    );
    project.edit(
        "app/CMakeLists.txt",
        "add_library",
        &format!("{lines}add_library"),
    );
    sh(
        &project,
        "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out --verbose > calls",
    );
    assert_mentions(
        &project.read("app/calls"),
        &[&format!("-O3 -DNDEBUG {flags} ")],
    );
}

#[test]
fn cargo_is_tuned_through_rustcs_options_and_the_winner_is_a_profile() {
    let project = example("cargo");
    // The smaller program counts as the faster, so that the winner is certain.
    project.edit("app/src/main.rs", "6000", "60");
    project.edit(
        "app/hamming.toml",
        "release/hamming\"",
        "release/hamming; echo took $(wc -c < {dir}/release/hamming) ns\"\ntime = 'took (\\d+)'",
    );
    let shown = collect(
        &project,
        "app/hamming.toml",
        &["-Copt-level=3 -Clto=fat -Cno-vectorize-slp"],
    );
    assert_mentions(
        &shown,
        &[
            "with rustc",
            "[profile.release]",
            "opt-level = 3",
            "lto = \"fat\"",
            "rustflags = [\"-Cno-vectorize-slp\"]",
        ],
    );
    let options = &project.json("plan app/hamming.toml")["options"];
    assert_eq!(options["-Ctarget-cpu"][0], "-Ctarget-cpu=native");
    assert!(options["-Ccodegen-units"].is_array() && options["-Cpanic"].is_null());
}

#[test]
fn sources_beside_the_spec_are_copied_too_and_in_place_turns_copies_off() {
    let project = example("make");
    project.write(
        "app/tuning/life.toml",
        "[program]\nbuild = 'make -C .. CFLAGS=\"{flags} -Iinclude\"'\nrun = '../life 1'",
    );
    collect(&project, "app/tuning/life.toml", &["-O1", "-Os"]);
    project.edit(
        "app/tuning/life.toml",
        "[program]",
        "[program]\nin_place = true",
    );
    project.succeed("collect app/tuning/life.toml --fresh");
    assert!(project.path("app/life").exists());
}

#[test]
fn init_writes_a_spec_that_runs_and_overwrites_none() {
    for (name, kind) in [
        ("make", "Make"),
        ("cmake", "CMake"),
        ("cargo", "Cargo"),
        ("sources", "C++"),
    ] {
        let project = example(if name == "sources" { "cmake" } else { name });
        sh(
            &project,
            if name == "sources" {
                "rm CMakeLists.txt"
            } else {
                "sed -i s/6000/60/ src/main.*; true"
            },
        );
        let init = || finish(project.command("init").current_dir(project.path("app")));
        assert_mentions(&init().stdout, &["tunewright.toml", kind]);
        assert_mentions(
            &project.read("app/tunewright.toml"),
            &["name = \"app\"", "# portable = true"],
        );
        assert_eq!(init().status, 2);
        let other = if name == "make" {
            " --flags -O1"
        } else {
            " --budget 1"
        };
        let shown = project
            .succeed(&format!("collect app/tunewright.toml --repeats 1{other}"))
            .stdout;
        assert!(!shown.contains("warning"), "{shown}");
    }
}

#[test]
fn large_outputs_libtools_objects_and_folders_beside_the_makefile_are_private_too() {
    let project = Project::new("");
    let makefile = "p: ../obj/p.lo\n\t$(CC) ../obj/p.o -o p\n../obj/p.lo: p.c\n\t$(CC) $(CFLAGS) -c p.c -o ../obj/p.o && touch $@\n";
    let program = "#include <stdio.h>\nint main(int n, char **v) { int sum = 0; for (int i = 0; i < n; i++) sum += v[i][0]; return !fopen(\"out.bin\", \"w\") * sum; }";
    project
        .write("app/src/Makefile", makefile)
        .write("app/src/p.c", program)
        .write("app/obj/.keep", "");
    project.write(
        "app/src/p.toml",
        "[program]\nbuild = 'make CFLAGS=\"{flags}\"'\nrun = './p'",
    );
    sh(&project, "make -C src && truncate -s 40M src/out.bin");
    collect(&project, "app/src/p.toml", &["-O0"]);
}

#[test]
fn init_keeps_the_options_of_a_makefiles_default_branch() {
    let project = Project::new("");
    let makefile = "CFLAGS = -Wall\nifdef DEBUG\n  CFLAGS += -O0 -fsanitize=address\nelse\n  CFLAGS := $(CFLAGS) -O2 -DNDEBUG\nendif\napp: app.o\n";
    project.write("Makefile", makefile).succeed("init");
    assert_mentions(
        &project.read("tunewright.toml"),
        &["CFLAGS='-Wall -DNDEBUG'", "./app"],
    );
}

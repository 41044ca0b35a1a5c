//! Builds get files of their own, and are made by the compiler that their records name.

mod support;

use std::os::unix::fs::symlink;

use support::{Project, assert_mentions, column, distinct, finish, timed};

const MAIN: &str =
    "#include <stdio.h>\nint cost(void);\nint main(void) { printf(\"took %d.000 s\\n\", cost()); }";
const COST: &str = "int cost(void) { return COST; }";

/// A Make project whose time is the parameter `C`, compiled into `folder/k.o`.
fn costing(folder: &str) -> Project {
    let project = timed(
        "./app",
        "build = 'make CFLAGS=-DCOST={C}'\n[params]\nC = [4, 2, 1]",
    );
    let makefile = format!("app: main.o {folder}/k.o\n\t$(CC) $^ -o $@\n");
    project.write("Makefile", makefile).write("main.c", MAIN);
    project
}

#[track_caller]
fn assert_each_has_its_own_time(project: &Project) {
    assert_eq!(column(&project.collect(), "time_s"), ["1.0", "2.0"]);
}

#[test]
fn sources_behind_a_link_are_built_in_the_copy() {
    for is_absolute in [false, true] {
        let project = costing("lib");
        project.write("../common/k.c", COST);
        let target = match is_absolute {
            true => project.path("../common"),
            false => "../common".into(),
        };
        project
            .write("../common/build/CMakeCache.txt", "")
            .write("../common/build/made.h", "");
        project.edit(
            "main.c",
            "int cost",
            "#include \"lib/build/made.h\"\nint cost",
        );
        symlink(target, project.path("lib")).unwrap();
        assert_each_has_its_own_time(&project);
        assert!(!project.path("lib/k.o").exists());
    }
}

#[test]
fn a_folder_of_sources_is_the_users_whatever_its_name() {
    for folder in ["tuned", "tunewright-parts"] {
        let (project, source) = (costing(folder), format!("{folder}/k.c"));
        project.write(&source, COST);
        assert_each_has_its_own_time(&project);
        project.edit(&source, "COST", "2 * COST");
        assert_mentions(
            &project.succeed("collect spec.toml").stderr,
            &["k.c changed"],
        );
    }
}

#[test]
fn a_data_file_that_a_build_writes_belongs_to_that_build() {
    let build = "build = 'sh table.sh {C} && touch {exe}'\n[params]\nC = [4, 2, 1]";
    let project = timed("sh show.sh", build);
    project
        .write("table.sh", "echo $1 > table.dat")
        .write("show.sh", "echo took $(cat table.dat).000 s");
    assert_each_has_its_own_time(&project);
    assert!(!project.path("table.dat").exists());
}

#[test]
fn an_object_that_the_run_links_tells_builds_apart() {
    let project = timed(
        "cc main.c {dir}/k.o -o {dir}/linked && {dir}/linked",
        "build = '{cc} {flags} -c k.c -o {dir}/k.o && cp /bin/true {exe}'\n[measure]\nrepeats = 1\n\
         [flags]\nbaseline = '-DCOST=1'\ncandidates = ['-DCOST=2']",
    );
    project.write("main.c", MAIN).write("k.c", COST);
    assert_eq!(column(&project.collect(), "time_s"), ["2.0"]);
}

fn made_with(first_line: &str) -> Project {
    let project = costing(".");
    project.write("k.c", COST);
    project.edit("Makefile", "app:", &format!("{first_line}\napp:"));
    project
}

#[test]
fn a_build_that_keeps_to_its_own_compiler_is_not_recorded_as_anothers() {
    for (keys, chosen) in [("", "clang"), ("in_place = true", "/usr/bin/clang")] {
        let project = made_with("CC = gcc");
        project.edit("spec.toml", "[params]", &format!("{keys}\n[params]"));
        assert_mentions(
            &project.fail(&format!("collect spec.toml --compiler {chosen}"), 2),
            &["is compiled by `GCC", "and not by Clang", "make CC="],
        );
        assert!(project.records().is_empty());
        project.succeed("collect spec.toml --compiler gcc --budget 1");
    }
    for (own, of_environment, warning) in [
        ("clang", "", "not by GCC"),
        ("gcc", "clang", "not by Clang"),
    ] {
        let project = made_with(&format!("CC = {own}"));
        let output = finish(
            project
                .command("collect spec.toml --budget 1")
                .env("CC", of_environment),
        );
        assert_mentions(&output.stdout, &["warning: ", warning]);
    }
}

#[test]
fn a_target_or_another_variable_is_not_taken_for_the_compiler() {
    let project = made_with("linux-gcc: app");
    project.edit("spec.toml", "make ", "make linux-gcc HOSTCC=gcc ");
    let said = project
        .succeed("collect spec.toml --compiler clang --budget 1")
        .stdout;
    assert!(
        said.contains("with Clang") && !said.contains("compiled by"),
        "{said}"
    );
}

#[test]
fn records_name_the_compiler_of_the_environment_or_of_several_words() {
    for (arguments, cc) in [("", "clang"), ("--compiler 'clang -pipe'", "")] {
        let project = made_with("");
        let mut command = project.command(&format!("collect spec.toml --budget 1 {arguments}"));
        assert_eq!(finish(command.env("CC", cc)).status, 0);
        assert_mentions(&distinct(&project.records(), "compiler")[0], &["Clang"]);
    }
}

#[test]
fn a_compiler_that_a_spec_cannot_take_is_refused_and_a_campaign_spares_that_spec() {
    let project = Project::new("");
    for (name, build) in [
        ("open", "{cc} {flags} m.c"),
        ("fixed", "gcc {flags} m.c"),
        ("rust", "rustc {flags} m.rs"),
    ] {
        let spec = format!("[program]\nbuild = '{build} -o {{exe}}'\nrun = '{{exe}}'");
        project.write(&format!("specs/{name}.toml"), spec);
    }
    project
        .write("specs/m.c", "int main(void) {}")
        .write("specs/m.rs", "fn main() {}");
    for refused in ["collect specs/fixed.toml", "plan specs/rust.toml"] {
        let said = project.fail(&format!("{refused} --compiler clang"), 2);
        assert_mentions(&said, &["cannot use --compiler clang"]);
    }
    project.succeed("collect specs --compiler clang");
    let compilers = distinct(&project.records(), "compiler");
    let families = Vec::from_iter(compilers.iter().flat_map(|it| it.split(' ').next()));
    assert_eq!(families, ["Clang", "GCC", "rustc"]);
}

#[test]
fn a_draft_compiles_c_as_c_beside_cxx() {
    let project = Project::new("");
    project
        .write("app/k.c", "int cost(void) { int class = 0; return class; }")
        .write(
            "app/main.cpp",
            "extern \"C\" int cost(); int main() { return cost(); }",
        );
    let output = finish(project.command("init").current_dir(project.path("app")));
    assert_eq!(output.status, 0, "{}", output.stderr);
    project.succeed("collect app --flags -O3");
}

fn sh(project: &Project, line: &str) {
    let output = finish(project.within(std::process::Command::new("sh").args(["-c", line])));
    assert_eq!(output.status, 0, "{line}: {output:?}");
}

#[test]
fn the_users_own_cmake_folder_is_neither_shared_nor_touched() {
    let build = "build = 'cd build && cmake -DC={C} .. && make'\n[params]\nC = [4, 2, 1]";
    let project = timed("build/app", build);
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(app C)\n\
        add_executable(app main.c k.c)\ntarget_compile_definitions(app PRIVATE COST=${C})";
    project
        .write("CMakeLists.txt", lists)
        .write("main.c", MAIN)
        .write("k.c", COST);
    sh(
        &project,
        "cmake -B build -DC=4 && make -C build && touch ../built",
    );
    assert_each_has_its_own_time(&project);
    sh(&project, "test -z \"$(find build -newer ../built)\"");
}

#[test]
fn a_run_of_the_users_older_build_is_refused() {
    let project = made_with("");
    sh(&project, "make CFLAGS=-DCOST=9");
    project.write(
        "run.sh",
        format!("cd {} && ./app", project.folder.display()),
    );
    project.edit("spec.toml", "./app", "sh run.sh");
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["/app, which is from an earlier build"],
    );
}

/// Make writes `cost.h`, unless there is one.
fn generating(cost: &str) -> Project {
    let project = made_with(&format!(
        "all: app\n./k.o: cost.h\ncost.h:\n\techo '#define COST {cost}' > $@"
    ));
    project.edit("spec.toml", "CFLAGS=-DCOST={C}", "C={C} CFLAGS={flags}");
    project.edit(
        "spec.toml",
        "[params]",
        "[flags]\ncandidates = ['-O0']\n[params]",
    );
    project.write("k.c", format!("#include \"cost.h\"\n{COST}"));
    project
}

#[test]
fn a_header_that_follows_a_parameter_is_generated_anew_for_each_build() {
    let project = generating("$(C)");
    project.succeed("collect spec.toml --strategy full --budget 2");
    sh(&project, "make cost.h C=2");
    let output = project.succeed("collect spec.toml");
    assert_mentions(&output.stderr, &["resuming"]);
    assert_mentions(&output.stdout, &["speedup 4.00×"]);

    // Without the earlier run, it passes for a source.
    let said = project.succeed("collect spec.toml --data other").stdout;
    assert_mentions(&said, &["`C` is in the build command, but has not changed"]);
}

#[test]
fn a_header_that_is_always_generated_alike_counts_once_it_is_edited() {
    let project = generating("4");
    project.succeed("collect spec.toml");
    sh(&project, "make cost.h");
    assert_mentions(&project.succeed("collect spec.toml").stderr, &["resuming"]);
    project.edit("cost.h", "4", "3");
    assert_mentions(&project.succeed("collect spec.toml").stdout, &["3.000 s"]);
}

#[test]
fn code_that_build_files_and_imports_lead_to_counts() {
    let cargo = "[package]\nname = 'app'";
    for (command, file, text, reached) in [
        ("make", "Makefile", "include ../Rules", "../Rules"),
        (
            "make",
            "Makefile",
            "TOP = ..\ninclude $(TOP)/common.mk",
            "../lib/k.c",
        ),
        (
            "cmake",
            "CMakeLists.txt",
            "add_library(k ${CMAKE_CURRENT_SOURCE_DIR}/../lib/k.c)",
            "../lib/k.c",
        ),
        ("cargo build", "Cargo.toml", cargo, "../lib/k.rs"),
        (
            "python3 main.py",
            "main.py",
            "import os, parts.outer as outer",
            "parts/inner.py",
        ),
    ] {
        let project = Project::new(&match command.starts_with("python") {
            true => format!("[program]\nrun = '{command}'"),
            false => format!("[program]\nbuild = '{command}'\nrun = 'true'"),
        });
        project
            .write(file, text)
            .write(reached, "")
            .write("../unrelated.txt", "")
            .write("../common.mk", "SOURCES = $(TOP)/lib/k.c")
            .write("../Cargo.toml", "[workspace]")
            .write("parts/outer.py", "from . import inner");
        let files = project.json("plan spec.toml")["files"].to_string();
        assert!(
            files.contains(reached) && !files.contains("unrelated"),
            "{files}"
        );
    }
}

#[test]
fn a_draft_has_the_makefiles_own_compiler_and_conditions_and_openmp_where_it_is_used() {
    let makefile = "CC = clang -std=c11\nCFLAGS = -O2\ninclude more.mk\n\
        ifneq ($(DEBUG),)\nCFLAGS += -DDEBUG\nelse ifeq ($(MODE),fast)\nCFLAGS += -DNDEBUG\nelse\nCFLAGS += -DSLOW\nendif\n\
        ifeq ($(shell uname -s),Linux)\nCFLAGS += -DLINUX\nendif\napp: main.o";
    for (file, text, parts) in [
        (
            "Makefile",
            makefile,
            [
                "CFLAGS='-Wall -DNDEBUG -DLINUX'",
                "compiler = \"clang -std=c11\"",
            ],
        ),
        ("main.c", "#pragma omp parallel for", ["*.c", "-fopenmp"]),
        (
            "Cargo.toml",
            "",
            [
                "cargo build",
                "baseline = \"-Copt-level=3 -C target-cpu=native\"",
            ],
        ),
    ] {
        let project = Project::new("");
        project
            .write(&format!("app/{file}"), text)
            .write("app/more.mk", "MODE ?= fast\nCFLAGS += -Wall")
            .write(
                "app/.cargo/config.toml",
                "[build]\nrustflags = ['-C', 'target-cpu=native']",
            );
        assert_eq!(
            finish(project.command("init").current_dir(project.path("app"))).status,
            0
        );
        let draft: toml::Table = project.read("app/tunewright.toml").parse().unwrap();
        let build = draft["program"]["build"].as_str().unwrap();
        assert_mentions(&format!("{build} {}", draft["flags"]), &parts);
    }
}

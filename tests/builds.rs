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
    let project = made_with("CC = gcc");
    assert_mentions(
        &project.fail("collect spec.toml --compiler clang", 2),
        &["compiles with gcc, and not with clang", "make CC="],
    );
    assert!(project.records().is_empty());
    project.succeed("collect spec.toml --compiler gcc --budget 1");

    let project = made_with("CC = clang");
    project.edit(
        "spec.toml",
        "CFLAGS=-DCOST={C}",
        "CFLAGS=\"-DCOST={C} {flags}\"",
    );
    let said = project.succeed("collect spec.toml --flags -O1").stdout;
    assert_mentions(
        &said,
        &["warning: the build compiles with clang, and not with cc"],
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

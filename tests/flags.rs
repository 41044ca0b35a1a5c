//! The compiler's options: their space, their search, and profile-guided builds.

mod support;

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use support::{Json, Project, assert_mentions, assert_outcome, finish};

/// Its "time" follows from how it was compiled, so that tests need no quiet machine. `-O2`,
/// `-O3` and `-funroll-loops` define no macro, and only change the loop's code.
const PROGRAM: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    unsigned sum = 0, size = count > 1 ? atoi(words[1]) : 1000;
    for (unsigned i = 0; i < size; i++) sum += i % 7 ? sum >> 3 : i;
    double time = 1;
#ifdef __OPTIMIZE_SIZE__
    time *= size > 5000 ? 1.5 : 0.5;
#endif
#ifdef __NO_INLINE__
    time *= 0.8;
#endif
    printf("%u\ntook %.6f s\n", sum, time);
}"#;

fn project(rest: &str) -> Project {
    let project = Project::new(&format!(
        "[program]\nbuild = '{{cc}} {{flags}} p.c -o {{exe}}'\nrun = '{{exe}} $N'\ntime = 'took (\\S+) s'\n[flags]\n{rest}"
    ));
    project.write("p.c", PROGRAM);
    project
}

fn options(project: &Project, arguments: &str) -> BTreeSet<String> {
    let plan = project.json(&format!("plan spec.toml {arguments}"));
    assert!(plan["valid"].is_null() && plan["cartesian"].is_null());
    let lists = plan["options"].as_object().unwrap().values();
    let flags = lists.flat_map(|flags| flags.as_array().unwrap());
    flags
        .map(|flag| flag.as_str().unwrap().to_owned())
        .collect()
}

fn any(flags: &BTreeSet<String>, parts: &str) -> Vec<String> {
    let has = |flag: &&String| parts.split(' ').any(|part| flag.contains(part));
    flags.iter().filter(has).cloned().collect()
}

fn script(project: &Project, name: &str, text: &str) {
    project.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn gccs_space_has_the_levers_and_both_polarities_and_nothing_unsafe() {
    let project = project("compiler = 'gcc'");
    let flags = options(&project, "");
    for flag in [
        "-O2",
        "-flto",
        "-fprofile-use",
        "-funroll-loops",
        "-floop-nest-optimize",
        "--param=max-unroll-times=4",
    ] {
        assert!(flags.contains(flag), "{flag}");
    }
    // `-Q` calls this one disabled at -O3, though turning it off stops the vectoriser.
    assert!(flags.contains("-fno-tree-vectorize") && flags.contains("-ftree-vectorize"));
    assert!(flags.len() > 500);
    let unsafe_ones = "math -Ofast races pack-struct short-enums contract=fast fwrapv single-precision parallelize interference";
    assert_eq!(any(&flags, unsafe_ones), [""; 0]);
    if cfg!(target_arch = "x86_64") {
        assert_eq!(any(&flags, "-march"), ["-march=native -ffp-contract=off"]);
        // GCC lists it, and then warns that this processor has no such thing.
        assert_eq!(any(&flags, "delayed-branch"), [""; 0]);
    }
    assert_eq!(any(&options(&project, "--portable"), "native"), [""; 0]);
    assert!(options(&project, "--fast-math").contains("-ffast-math"));
    assert_mentions(
        &project.succeed("plan spec.toml").stdout,
        &["too many to count", "-fno-tree-pre"],
    );

    let asked = "baseline = '-O3 -fno-ivopts'\nextra = ['-fallow-store-data-races']\nexclude = ['--param*']";
    project.edit("spec.toml", "[flags]", &format!("[flags]\n{asked}"));
    assert_eq!(
        any(&options(&project, ""), "races --param ivopts"),
        ["-fallow-store-data-races"]
    );
}

#[test]
fn what_a_compiler_rejects_or_ignores_is_dropped_and_the_answer_is_kept() {
    let project = project("compiler = './picky'");
    let picky = r#"echo >> "$(dirname "$0")/calls"
case " $* " in *" -flto "*) exit 1;; *" -fno-unroll-loops "*) echo 'warning: ignored' >&2;; esac
exec clang "$@""#;
    script(&project, "picky", picky);
    let plan = || {
        let output = finish(
            project
                .command("plan spec.toml")
                .env("XDG_CACHE_HOME", project.path("cache")),
        );
        (output.stdout, project.read("calls").len())
    };
    let (listed, first) = plan();
    assert_mentions(
        &listed,
        &[
            "-fno-vectorize",
            "-mllvm -inline-threshold=1000",
            "-fprofile-use",
        ],
    );
    assert!(
        !listed.contains("-fno-unroll-loops") && !listed.contains("-flto |"),
        "{listed}"
    );
    let (again, second) = plan();
    assert!(
        again == listed && first > 15 && second - first < 6,
        "{first} {second}"
    );

    script(&project, "picky", "exit 1");
    assert_mentions(
        &project.fail("plan spec.toml", 2),
        &["spec.toml:2", "no options to search", "candidates"],
    );
}

#[test]
fn a_lone_c_file_is_searched_and_the_search_resumes() {
    let project = project("");
    let distinct = || {
        BTreeSet::from_iter(
            project
                .searched()
                .iter()
                .map(|record| record["flags"].to_string()),
        )
        .len()
    };
    for budget in [6, 10] {
        project.succeed(&format!("collect p.c --budget {budget} --no-prune"));
        assert_eq!(
            (project.searched().len(), distinct()),
            (budget - 1, budget - 1)
        );
    }
    assert!(
        project
            .searched()
            .iter()
            .all(|record| record["status"] == "ok")
    );
    assert_mentions(
        &project.fail("collect p.c --budget 1/2", 2),
        &["too large to count"],
    );
}

#[test]
fn the_search_gives_a_short_winner_for_each_dataset_and_one_set_for_all() {
    // Small, so that it is gone through: `-Os` suits one dataset, and `-fno-inline` both.
    let project = project(
        "exclude = ['--param*', '-m*', '-W*', '-f[!n]*', '-fno-[!i]*', '-fno-i[!n]*']\n[inputs]\nN = [100, 9000]",
    );
    let answer = project.json("tune spec.toml --budget 60");
    let winners = Vec::from_iter(answer["workloads"].as_array().unwrap().iter().map(|one| {
        (
            one["best_flags"].as_str().unwrap(),
            one["verdict"].as_str().unwrap(),
        )
    }));
    assert_eq!(
        winners,
        [
            ("-Os -fno-inline", "confirmed"),
            ("-O3 -fno-inline", "confirmed")
        ]
    );
    let worth = &answer["workloads"][0]["contributions"];
    assert_eq!(
        (&worth[0]["change"], &worth[0]["factor"]),
        (&"-Os".into(), &2.0.into())
    );

    // The best mean, 1.44 with -Os, would slow the large dataset down.
    let common = &answer["for_all"];
    assert_mentions(common["flags"].as_str().unwrap(), &["-fno-inline"]);
    assert_eq!(
        (&common["verdict"], &common["worst_speedup"]),
        (&"confirmed".into(), &1.25.into())
    );
    assert_eq!(
        project.table("reports/spec/for_all.csv")[0]["mean_speedup"],
        "1.25"
    );
    project.succeed("analyze data --max-slowdown 1.3");
    assert_mentions(
        &project.table("reports/for_all.csv")[0]["flags"],
        &["-Os", "-fno-inline"],
    );

    let before = project.records().len();
    let shown = project.succeed("tune spec.toml --budget 2").stdout;
    assert_mentions(
        &shown,
        &[
            "2.00× from -Os",
            "For all 2 workloads",
            "CFLAGS='",
            "add_compile_options(\"SHELL:",
        ],
    );
    assert_eq!(project.records().len(), before);
}

#[test]
fn other_strategies_and_parameters_go_with_the_search() {
    let project = project("exclude = ['-fprofile-use']\n[params]\nN = [9000, 100]");
    project.succeed("collect spec.toml --budget 4 --strategy random --no-prune");
    assert!(
        project.searched().iter().all(|record| record["flags"]
            .as_str()
            .unwrap()
            .split(' ')
            .count()
            > 40)
    );
    project.succeed("collect spec.toml --budget 9 --no-prune");
    let records = project.searched();
    assert_eq!(records.len(), 8);
    assert!(
        records
            .iter()
            .any(|record| record["flags"] == "-O3" && record["param.N"] == 100)
    );
}

#[test]
fn the_winners_of_some_programs_are_measured_on_all_in_one_command() {
    let project = project("candidates = ['-Os']\n[inputs]\nN = [100]");
    let other = project
        .read("spec.toml")
        .replace("'-Os'", "'-O3 -fno-inline'")
        .replace("100", "9000");
    project.write("other.toml", other).succeed("collect .");
    let output = project.succeed("collect . --winners data");
    assert_mentions(
        &output.stdout,
        &[
            "For all 2 workloads: mean speedup 1.25×",
            "confirmed\n  flags: -O3 -fno-inline",
        ],
    );
    project.succeed("analyze data");
    let cells = project.table("reports/speedups.csv").into_iter();
    let cells = BTreeSet::from_iter(
        cells.map(|row| format!("{} {} {:.4}", row["program"], row["flags"], row["speedup"])),
    );
    assert_eq!(cells.len(), 6);
    assert!(
        cells.contains("other -Os 0.66") && cells.contains("spec -O3 -fno-inline 1.25"),
        "{cells:?}"
    );
    assert_eq!(project.table("reports/for_all.csv")[0]["workloads"], "2");
}

fn guided(project: &Project) -> Vec<Json> {
    project.succeed("collect spec.toml --flags '-O3 -fprofile-use'");
    project.searched()
}

#[test]
fn a_profile_is_trained_on_another_dataset_and_its_steps_can_be_pasted() {
    for compiler in ["gcc", "clang"] {
        let project = project(&format!(
            "compiler = '{compiler}'\n[inputs]\nN = [5, 9000, 70]"
        ));
        let records = guided(&project);
        let trained = Vec::from_iter(
            records
                .iter()
                .map(|record| record["trained_on"].as_str().unwrap()),
        );
        assert_eq!(trained, ["N=9000", "N=5", "N=5"]);
        assert!(
            records
                .iter()
                .all(|record| record["status"] == "ok" && record["flags"] == "-O3 -fprofile-use")
        );
        // Equal flags give another program when another run has trained it.
        assert!(records[0]["binary_hash"] != records[1]["binary_hash"] || compiler == "clang");
        assert_eq!(records[1]["binary_hash"], records[2]["binary_hash"]);

        let line = records[0]["replay"].as_str().unwrap();
        assert_mentions(line, &["-fprofile-update=single"]);
        let by_hand = finish(
            Command::new("sh")
                .args(["-c", line])
                .current_dir(&project.folder),
        );
        assert_eq!(
            (by_hand.status, by_hand.stdout.matches("took").count()),
            (0, 2),
            "{by_hand:?}"
        );
    }
}

#[test]
fn threads_get_atomic_counters() {
    let project = project("");
    project.edit("spec.toml", "p.c", "p.c -fopenmp");
    project.edit("p.c", "    for (unsigned", "#pragma omp parallel num_threads(2)\nfor (volatile int k = 0; k < 99999; k++);\n for (unsigned");
    let record = &guided(&project)[0];
    assert_outcome(record, "ok", "");
    assert_mentions(
        record["replay"].as_str().unwrap(),
        &["-fprofile-update=atomic"],
    );
}

#[test]
fn a_missing_profile_is_an_error() {
    let project = project("compiler = 'gcc'");
    project.edit(
        "p.c",
        "sum, time);",
        "sum, time); fflush(stdout); _Exit(0);",
    );
    assert_outcome(
        &guided(&project)[0],
        "build_failed",
        "the training run wrote none",
    );

    // GCC only warns when the object has another name the second time, and here not even that.
    let project = self::project("compiler = 'gcc'");
    project.edit(
        "spec.toml",
        "p.c -o {exe}",
        "-w -c p.c -o {dir}/$$.o && {cc} {flags} {dir}/$$.o -o {exe}",
    );
    assert_outcome(
        &guided(&project)[0],
        "build_failed",
        "the second build did not read",
    );
}

#[test]
fn a_winner_that_needs_this_cpu_says_so_and_portable_leaves_it_out() {
    let project = project("candidates = ['-Os -march=native']");
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["-march=native needs this CPU"],
    );
    assert_mentions(
        &project.succeed("collect spec.toml --portable").stdout,
        &["no gain", "keep: -O3"],
    );
}

#[test]
fn a_dataset_that_is_added_leaves_the_others_checked_and_confirmed() {
    let project = project("extra = ['-fno-inline']\n[inputs]\nN = [100]");
    project.succeed("collect spec.toml --budget 9");
    let answer = project.json("collect spec.toml --budget 11 --input N=100,9000");
    for workload in answer["experiments"][0]["workloads"].as_array().unwrap() {
        assert_eq!(workload["verdict"], "confirmed", "{workload}");
    }
}

#[test]
fn a_winner_outside_the_candidates_outlasts_prune_and_a_narrower_run() {
    let project = project("candidates = []\nextra = ['-Os']");
    let search = "collect spec.toml --search-flags --budget 9 --no-prune";
    project.succeed(search);
    assert_mentions(&project.succeed("prune spec.toml").stdout, &["winner: -Os"]);
    assert_mentions(&project.succeed("collect spec.toml").stdout, &["no gain"]);
    assert_mentions(&project.succeed(search).stdout, &["winner: -Os"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_baseline_that_fuses_keeps_fusing() {
    let flags = options(&project("baseline = '-O3 -march=native'"), "");
    assert!(flags.contains("-mprefer-vector-width=128") && any(&flags, "contract").is_empty());
}

//! Resuming: what is kept, and what starts afresh.

mod support;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use support::{Project, assert_mentions, finish, start, wait_until};

const TIME: &str = "time = 'took (\\S+) s'";

/// Logs each run's `X`.
fn counting(values: usize) -> Project {
    Project::new(&format!(
        "[program]\nrun = 'echo {{X}} >> runs; echo took $((1 + (X + 1) % 5)).000 s'\n{TIME}\n[params]\nX = 'range({values})'"
    ))
}

#[track_caller]
fn assert_each_once(project: &Project, values: usize) {
    let records = project.searched();
    let distinct: HashSet<_> = records.iter().map(|record| &record["param.X"]).collect();
    assert_eq!((records.len(), distinct.len()), (values - 1, values - 1));
}

#[test]
fn finished_work_is_kept_when_values_or_budget_grow() {
    let project = counting(10);
    project.succeed("collect spec.toml --budget 4 --strategy random");
    project.succeed("collect spec.toml");
    let runs = project.read("runs");
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &["confirmed", "X=4"],
    );
    assert_eq!(project.read("runs"), runs);

    project.edit("spec.toml", "range(10)", "range(12)");
    project.succeed("collect spec.toml");
    assert_each_once(&project, 12);

    // A winner that is no longer in the space is no longer the winner.
    project.edit("spec.toml", "'range(12)'", "[0, 1, 9]");
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &["confirmed", "X=9"],
    );
    project.edit("spec.toml", "[0, 1, 9]", "[1, 0, 9]");
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &["speedup 3.00×, confirmed"],
    );
}

#[test]
fn kills_at_random_moments_lose_and_repeat_nothing() {
    let project = counting(400);
    let mut rng = fastrand::Rng::with_seed(9);
    let mut kept = Vec::new();
    for _ in 0..25 {
        let (mut child, files) = (
            start(&project, "collect spec.toml --budget 400"),
            project.record_files().len(),
        );
        wait_until(|| project.record_files().len() > files || child.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_micros(rng.u64(..20_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let records = project.records();
        assert!(records.starts_with(&kept));
        kept = records;
    }
    project.succeed("collect spec.toml --budget 400");
    assert_each_once(&project, 400);
    wait_until(|| fs::read_dir(project.temporary()).unwrap().next().is_none());
}

#[test]
fn a_torn_line_costs_that_record_alone() {
    let project = counting(6);
    project.succeed("collect spec.toml --jobs 1");
    let path = &project.record_files()[0];
    let text = fs::read_to_string(path).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    fs::write(
        path,
        format!(
            "{}\n\0\0\0\n{}\n{}",
            lines[..2].join("\n"),
            lines[2],
            &lines[3][..90]
        ),
    )
    .unwrap();
    assert_mentions(
        &project.succeed("collect spec.toml").stderr,
        &[".jsonl:3", "and 1 more", "resuming from 3"],
    );
    assert_each_once(&project, 6);
}

#[test]
fn a_torn_confirmation_does_not_count() {
    let project = counting(6);
    project.succeed("collect spec.toml");
    let path = &project.record_files()[0];
    let text = fs::read_to_string(path).unwrap();
    fs::write(path, &text[..=text.trim_end().rfind('\n').unwrap()]).unwrap();
    project.succeed("analyze data");
    assert_eq!(
        project.table("reports/best.csv")[0]["verdict"],
        "unconfirmed"
    );
    assert_eq!(
        project.json("tune spec.toml")["workloads"][0]["verdict"],
        "confirmed"
    );
}

#[test]
fn a_full_disk_stops_the_run_with_whole_lines_only() {
    let project = counting(40);
    let tunewright = project.command("collect spec.toml");
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -f 16; exec \"$@\"", "sh"])
        .arg(tunewright.get_program())
        .args(tunewright.get_args());
    let output = finish(
        limited.current_dir(&project.folder).envs(
            tunewright
                .get_envs()
                .map(|(name, value)| (name, value.unwrap())),
        ),
    );
    assert_eq!(output.status, 1);
    assert_mentions(&output.stderr, &["cannot write", "resume"]);
    assert_eq!(
        fs::read_to_string(&project.record_files()[0])
            .unwrap()
            .lines()
            .count(),
        project.records().len()
    );
    project.succeed("collect spec.toml");
    assert_each_once(&project, 40);

    // Nor is a configuration blamed for it.
    let project = Project::new(
        "[program]\nrun = 'test {X} = 0 || /bin/echo > /dev/full'\n[params]\nX = [0, 1]",
    );
    assert_mentions(&project.fail("collect spec.toml", 1), &["disk is full"]);
    assert!(project.searched().is_empty());
}

#[test]
fn a_change_starts_afresh_and_says_why() {
    let project = Project::new(
        "[program]\nbuild = '{cc} {defines} -Iinc src/*.c -o {exe}'\nrun = '{exe} < {FILE}'\nsources = ['notes/**']
        [flags]\ncompiler = './mycc'\n[params]\nX = [0, 1]\n[inputs]\nFILE = ['a.txt']",
    );
    project
        .write("src/p.c", "#if X\n#include <only.h>\n#endif\nint main() {}")
        .write("inc/only.h", "#include \"deep.h\"")
        .write("inc/deep.h", "");
    project
        .write("a.txt", "a")
        .write("b.txt", "b")
        .write("notes/deep/n", "")
        .write("README", "")
        .write("mycc", "#!/bin/sh\nexec gcc \"$@\"\n");
    fs::set_permissions(project.path("mycc"), fs::Permissions::from_mode(0o755)).unwrap();
    project.succeed("collect spec.toml");
    assert_eq!(
        project.json("plan spec.toml")["files"],
        serde_json::json!([
            "a.txt",
            "inc/deep.h",
            "inc/only.h",
            "mycc",
            "notes/deep/n",
            "src/p.c"
        ])
    );

    for (at, file) in ["src/p.c", "inc/deep.h", "a.txt", "notes/deep/n", "mycc"]
        .into_iter()
        .enumerate()
    {
        project.write(file, project.read(file) + "\n");
        assert_mentions(
            &project.succeed("collect spec.toml").stderr,
            &["starting afresh", &format!("{file} changed")],
        );
        assert_eq!(project.searched().len(), at + 2);
    }
    project.edit("spec.toml", "-Iinc", "-Iinc -g");
    assert_mentions(
        &project.succeed("collect spec.toml").stderr,
        &["`build` in the spec changed"],
    );
    assert_mentions(
        &finish(
            project
                .command("collect spec.toml")
                .env("OMP_NUM_THREADS", "3"),
        )
        .stderr,
        &["OMP_NUM_THREADS is new"],
    );

    // Neither another input, an unrelated file, a comment nor a move is a change.
    let before = project.searched().len();
    project.edit("spec.toml", "['a.txt']", "['a.txt', 'b.txt'] # two");
    project.write("README", "new");
    let moved = Project::new("");
    assert!(
        Command::new("cp")
            .arg("-rT")
            .args([&project.folder, &moved.folder])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(moved.json("tune spec.toml")["statuses"]["ok"], 4);
    assert_eq!(moved.searched().len(), before + 1);
}

#[test]
fn where_no_source_is_named_the_projects_files_count_but_not_its_outputs() {
    let project = Project::new(
        "[program]\nbuild = 'make -B X={X}'\nrun = './prog result.txt'\n[params]\nX = [0, 1]",
    );
    project
        .write(
            "Makefile",
            "prog: p.o\n\tcc p.o -o prog\np.o: lib/p.c\n\tcc -DX=$(X) -c lib/p.c\n",
        )
        .write(".gitignore", "scratch/\n");
    project.write("lib/p.c", "#include <stdio.h>\nint main(int n, char **v) { fprintf(fopen(v[1], \"w\"), \"%d\", X); }").write("result.txt", "old");
    project.succeed("tune spec.toml");
    project.write("scratch/notes", "").write("tuning.log", "");
    assert_eq!(project.read("result.txt"), "old");
    project.write("p.o", "").write("prog", "");
    assert_mentions(&project.succeed("tune spec.toml").stderr, &["resuming"]);
    assert_eq!(project.searched().len(), 1);
    project.write("lib/table.txt", "");
    assert_mentions(
        &project.succeed("tune spec.toml").stderr,
        &["afresh: lib/table.txt is new"],
    );
}

#[test]
fn a_source_edited_during_the_run_stops_it() {
    let project = Project::new(
        "[program]\nbuild = '{cc} {defines} p.c -o {exe}'\nrun = 'sh editor {X}'\n[params]\nX = [0, 1, 2, 3]",
    );
    project
        .write("p.c", "int main() {}")
        .write("editor", "test $1 != 2 || echo >> p.c");
    assert_mentions(
        &project.fail("collect spec.toml --jobs 1", 1),
        &["p.c has changed during the run"],
    );
    assert_eq!(project.searched().len(), 1);
}

#[test]
fn fresh_ignores_old_records_and_failures_are_retried_on_request() {
    let project = Project::new(&format!(
        "[program]\nrun = 'sh script'\n{TIME}\n[params]\nX = [3, 2, 1]"
    ));
    project.write(
        "script",
        "test $X != 1 || test -e mended || exit 1; echo took $X.000 s",
    );
    project.succeed("collect spec.toml");
    project.write("mended", "");
    let winner = |options: &str| {
        project.json(&format!("tune spec.toml {options}"))["workloads"][0]["best_params"]["X"]
            .clone()
    };
    assert_eq!((winner(""), project.searched().len()), (2.into(), 2));
    assert_eq!(
        (winner("--retry-failed"), project.searched().len()),
        (1.into(), 3)
    );
    assert_eq!(
        (
            winner("--fresh --budget 2 --strategy full"),
            project.searched().len()
        ),
        (2.into(), 4)
    );
    project.succeed("analyze data");
    assert_eq!(project.table("reports/best.csv")[0]["best_params"], "X=2");
}

#[test]
fn format_1_stays_readable_and_a_newer_one_is_refused() {
    let project = counting(2);
    project.succeed(&format!(
        "analyze {}",
        support::bundled("tests/fixtures/format-1.jsonl")
    ));
    let best = &project.table("reports/best.csv")[0];
    assert_eq!(
        ["best_flags", "best_params", "speedup", "verdict"].map(|column| best[column].as_str()),
        ["-Os", "TILE=4 KIND=plain", "8.0", "confirmed"]
    );
    let statuses: HashSet<String> = project
        .table("reports/speedups.csv")
        .into_iter()
        .map(|row| row["status"].clone())
        .collect();
    assert_eq!(statuses, ["ok", "crashed"].map(String::from).into());

    project.write(
        "data/spec/new.jsonl",
        "{\"format\": 2, \"all\": \"different\"}\n",
    );
    assert_mentions(
        &project.fail("collect spec.toml", 1),
        &["new.jsonl:1", "format version 2"],
    );
}

#[test]
fn files_count_however_the_build_comes_by_them() {
    for (build, counted) in [
        ("{cc} p.c -L. -lf", "libf.a"),
        ("CPATH=inc {cc} p.c", "inc/h.h"),
        ("{cc} p.c $(cat options)", "inc/h.h"),
        ("{cc} p.c $(find sub -name \"*.c\")", "sub/s.c"),
        ("S=sub; {cc} p.c $S/s.c", "sub/s.c"),
        ("echo \"==> p.c\"; {cc} p.c", "p.c"),
        ("make", "../beside/b.c"),
        ("make", "ignored.h"),
        ("make", "sub/s.c"),
    ] {
        let project = Project::new(&format!(
            "[program]\nbuild = '{build} -o {{exe}}'\nrun = '{{exe}}'"
        ));
        project
            .write("p.c", "#include <h.h>\n#include \"ignored.h\"")
            .write("Makefile", "SRC = ../beside\n")
            .write(".gitignore", "ignored.h")
            .write("../.gitignore", "*");
        for name in [
            "libf.a",
            "inc/h.h",
            "options",
            "sub/s.c",
            "../beside/b.c",
            "ignored.h",
        ] {
            project.write(name, "");
        }
        assert!(
            project.json("plan spec.toml")["files"]
                .as_array()
                .unwrap()
                .contains(&counted.into()),
            "{build}"
        );
    }
    let project =
        Project::new("[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = [1]\noptions = ['-Iinc']");
    assert_eq!(
        project
            .write("k.cl", "#include <h.h>")
            .write("inc/h.h", "")
            .json("plan spec.toml")["files"][0],
        "inc/h.h"
    );
}

#[test]
fn a_source_that_the_build_rewrites_and_an_input_that_the_run_touches_still_count() {
    let project = Project::new(
        "[program]\nbuild = 'sed -i \"s/T .$/T {X}/\" p.c && {cc} p.c -o {exe}'\nrun = 'touch table; {exe}'\n[params]\nX = [1, 2]",
    );
    project
        .write("p.c", "#define T 0\nint main() {}\n")
        .write("table", "1")
        .succeed("collect spec.toml");
    assert_mentions(&project.succeed("collect spec.toml").stderr, &["resuming"]);
    for file in ["p.c", "table"] {
        project.write(file, project.read(file) + "\n");
        assert_mentions(
            &project.succeed("collect spec.toml").stderr,
            &[&format!("afresh: {file} changed")],
        );
    }
}

#[test]
fn what_was_wrong_beside_another_baseline_is_tried_again() {
    let project = Project::new(&format!(
        "[program]\nrun = 'echo $((X % 2)); echo took {{X}}.000 s'\n{TIME}\n[params]\nX = [5, 1, 8, 2]"
    ));
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["winner: X=1"],
    );
    project.write(
        "spec.toml",
        project.read("spec.toml") + "\n[baseline]\nX = 8",
    );
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["speedup 4.00×", "winner: X=2"],
    );
}

#[test]
fn two_runs_into_one_folder_measure_nothing_twice() {
    let project = counting(30);
    for mut child in [(); 2].map(|()| start(&project, "collect spec.toml")) {
        assert!(child.wait().unwrap().success());
    }
    assert_each_once(&project, 30);
}

#[test]
fn editing_a_script_or_a_listed_file_stops_the_run() {
    for (file, keys) in [("cost.sh", ""), ("cost.txt", "sources = ['cost.txt']")] {
        // The edit comes from a configuration, which is as good as from a person at that moment.
        let run = format!("[ {{X}} != 3 ] || sed -i s/2/1/ {file}; . ./{file}; sleep 0.01");
        let project = support::timed(&run, &format!("{keys}\n[params]\nX = 'range(5)'"));
        project.write(file, "echo took 2.000 s");
        assert_mentions(&project.fail("collect spec.toml --jobs 1", 1), &[file]);
        assert_eq!(support::distinct(&project.records(), "time_s"), ["2.0"]);
    }
}

#[test]
fn inputs_count_though_they_look_like_a_spec_or_lie_among_the_records() {
    for (file, named) in [("sim.toml", "sim.toml"), ("data/spec/in.txt", "data")] {
        let project = support::timed(&format!("grep -rh ^cost {named}"), "");
        project.write(file, "[params]\ncost = 'took 1.000 s'");
        project.succeed("collect spec.toml");
        assert_mentions(&project.succeed("collect spec.toml").stderr, &["resuming"]);
        project.edit(file, "1.000", "9.000");
        assert_mentions(&project.succeed("collect spec.toml").stdout, &["9.000 s"]);
    }
}

#[test]
fn our_own_results_and_the_spelling_of_a_path_change_no_fingerprint() {
    let rest = "build = 'make F={flags}'\n[flags]\ncandidates = ['-O1']\n[inputs]\nN = [1, 2]";
    let project = support::timed("echo took 1.000 s", rest);
    project
        .write("Makefile", "all:\n")
        .write("reports/spec/winner.json", "{}");
    for command in [
        "tune spec.toml",
        "export data --format ml --out ml",
        "export data --format csv --out reports/all.csv",
        "dispatch data --out reports/spec",
        "tune spec.toml",
    ] {
        project.succeed(command);
        project.write(".Makefile.swp", command);
    }
    assert_eq!(
        support::distinct(&project.records(), "fingerprint").len(),
        1
    );

    let project = Project::new("");
    project.write("p.c", "int main(void) {}");
    for path in ["p.c", "./p.c", &project.path("p.c").to_string_lossy()] {
        project.succeed(&format!("collect {path} --flags -O3 -- 5"));
    }
    assert_eq!(
        support::distinct(&project.records(), "fingerprint").len(),
        1
    );
}

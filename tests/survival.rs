//! Resuming, being killed, and programs that misbehave.

mod support;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use support::{Project, assert_mentions, assert_outcome, finish, wait_until, with};

const TIME: &str = "time = 'took (\\S+) s'";

/// Logs each run's `X`.
fn counting(values: usize) -> Project {
    Project::new(&format!(
        "[program]\nrun = 'echo {{X}} >> runs; echo took $((1 + (X + 1) % 5)).000 s'\n{TIME}\n[params]\nX = 'range({values})'"
    ))
}

fn start(project: &Project, arguments: &str) -> Child {
    project
        .command(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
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
fn a_build_that_lacks_memory_is_retried_alone() {
    let build = "mkdir busy/{X}; sleep 0.3; n=$(ls busy | wc -l); rmdir busy/{X}; touch {exe}; test $n = 1 -a {X} != 4 || { echo cc1: out of memory >&2; exit 1; }";
    let project = Project::new(&format!(
        "[program]\nbuild = '{build}'\nrun = 'true'\n[params]\nX = 'range(5)'"
    ));
    project
        .write("busy/.keep", "")
        .succeed("collect spec.toml --jobs 4");
    let records = project.searched();
    (1..4).for_each(|x| assert_outcome(with(&records, "X", x), "ok", ""));
    assert_outcome(with(&records, "X", 4), "build_failed", "out of memory");
}

/// With `X` of 2, starts a child, and one that leaves its process group, and never ends.
const HANG: &str = "test {X} != 2 || { sleep 999 & echo $! >> pids; setsid sleep 999 & echo $! >> pids; echo $$ >> pids; wait; }";

fn assert_nothing_is_left(project: &Project) {
    assert_eq!(project.read("pids").lines().count(), 3);
    wait_until(|| {
        !project.read("pids").lines().any(is_alive)
            && fs::read_dir(project.temporary()).unwrap().next().is_none()
    });
}

#[test]
fn hung_builds_and_runs_are_killed_with_their_children() {
    for keys in [
        format!("run = '{HANG}'\ntimeout = '1s'"),
        format!("build = 'touch {{exe}}; {HANG}'\nrun = 'true'\nbuild_timeout = 1"),
    ] {
        let project = Project::new(&format!("[program]\n{keys}\n[params]\nX = [1, 2, 3]"));
        let records = project.collect();
        assert_outcome(with(&records, "X", 2), "timeout", "stopped");
        assert_outcome(with(&records, "X", 3), "ok", "");
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_signal_leaves_the_best_so_far_and_nothing_running() {
    for (signal, status) in [
        (Signal::INT, Some(130)),
        (Signal::TERM, Some(143)),
        (Signal::KILL, None),
    ] {
        let project = Project::new(&format!(
            "[program]\nrun = '{HANG}; echo took {{X}}.000 s'\n{TIME}\ntimeout = '999s'\n[params]\nX = [8, 4, 2]"
        ));
        let child = start(&project, "tune spec.toml --jobs 1");
        wait_until(|| project.read("pids").lines().count() == 3);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), status);
        if status.is_some() {
            assert_mentions(
                &String::from_utf8_lossy(&output.stdout),
                &["unconfirmed, 2.00×", "best so far: X=4"],
            );
        }
        assert_nothing_is_left(&project);
        assert_eq!(project.searched().len(), 1);
    }
}

#[test]
fn floods_and_reads_of_stdin_neither_block_nor_pass_unchecked() {
    let run = "cat; test {X} != 3 || yes; head -c 17000000 /dev/zero; echo $((X / 2)); head -c 8000000 /dev/zero; echo took 1.000 s";
    let project = Project::new(&format!(
        "[program]\nrun = '{run}'\n{TIME}\ntimeout = '5s'\n[params]\nX = [0, 2, 3]\n[measure]\nrepeats = 1"
    ));
    let mut child = project
        .command("collect spec.toml")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _open = child.stdin.take();
    assert!(child.wait().unwrap().success());
    assert_outcome(
        with(&project.searched(), "X", 2),
        "wrong_output",
        "past its first 16 MiB",
    );
    assert_outcome(with(&project.searched(), "X", 3), "timeout", "");
}

#[test]
fn build_folders_are_removed_as_the_run_goes() {
    let project = Project::new(&format!(
        "[program]\nbuild = 'echo {{X}} > {{exe}}; ls {{dir}}/.. | wc -l >> counts'\nrun = 'echo took 1.000 s'\n{TIME}\n[params]\nX = 'range(60)'"
    ));
    project.succeed("collect spec.toml --jobs 2");
    assert!(
        project
            .read("counts")
            .lines()
            .all(|count| count.parse::<u32>().unwrap() <= 12),
        "{}",
        project.read("counts")
    );
}

#[test]
fn two_runs_never_time_at_once() {
    let project = Project::new(
        "[program]\nrun = 'mkdir busy && sleep 0.02 && rmdir busy'\n[params]\nX = 'range(4)'",
    );
    let children =
        ["a", "b"].map(|data| start(&project, &format!("collect spec.toml --json --data {data}")));
    for child in children {
        let summary: support::Json =
            serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(
            summary["experiments"][0]["statuses"],
            serde_json::json!({ "ok": 4 })
        );
    }
}

#[test]
fn pinning_and_the_frequency_hold_apply_on_request_and_are_undone() {
    let policy = "sys/devices/system/cpu/cpufreq/policy0";
    let project = Project::new(&format!(
        "[program]\nrun = 'nproc > seen; cat sys/*/*/*/*/*/scaling_[g]* $(echo {policy})/scaling_min_freq >> seen; {HANG}'\ntimeout = 999\n[params]\nX = [1, 2]"
    ));
    let settings = [
        ("scaling_governor", "powersave\n"),
        ("scaling_min_freq", "400\n"),
        ("scaling_max_freq", "3000\n"),
    ];
    for (name, value) in settings {
        project.write(&format!("{policy}/{name}"), value);
    }
    let core = (0..)
        .find(|core| {
            rustix::thread::sched_getaffinity(None)
                .unwrap()
                .is_set(*core)
        })
        .unwrap();
    let mut command = project.command(&format!("collect spec.toml --pin {core} --max-frequency"));
    let mut child = command
        .env("TUNEWRIGHT_SYSFS", project.path("sys"))
        .env_remove("OMP_NUM_THREADS")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| project.read("pids").lines().count() == 3);
    assert_eq!(project.read("seen"), "1\nperformance3000");
    assert_eq!(project.records()[0]["governor"], "performance");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until(|| {
        settings
            .iter()
            .all(|(name, value)| project.read(&format!("{policy}/{name}")) == *value)
    });

    let output = finish(
        project
            .command("collect spec.toml --max-frequency")
            .env("TUNEWRIGHT_SYSFS", project.temporary()),
    );
    assert_eq!(output.status, 1);
    assert_mentions(&output.stderr, &["no control"]);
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
fn doctor_reports_what_is_there_and_how_to_get_the_rest() {
    let project = Project::new("");
    assert_mentions(
        &project.succeed("doctor").stdout,
        &[
            "gcc: GCC",
            "clang: Clang",
            "OpenCL    device 0",
            "governor",
            "% between runs",
        ],
    );
    let output = finish(
        project
            .command("doctor")
            .env("OCL_ICD_VENDORS", project.temporary())
            .env_remove("OCL_ICD_FILENAMES"),
    );
    assert_mentions(&output.stdout, &["pocl-opencl-icd"]);
    assert!(project.json("doctor")["noise"].as_f64().unwrap() > 0.0);
}

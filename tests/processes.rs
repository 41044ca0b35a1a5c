//! Programs that misbehave, signals, and sharing the machine.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use support::{Project, assert_mentions, assert_outcome, finish, start, wait_until, with};

const TIME: &str = "time = 'took (\\S+) s'";

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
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
fn doctor_reports_what_is_there_and_how_to_get_the_rest() {
    let project = Project::new("");
    assert_mentions(
        &project.succeed("doctor").stdout,
        &[
            "gcc: GCC",
            "clang: Clang",
            "a C program builds and runs",
            "OpenCL    device 0",
            "governor",
            "% between runs",
        ],
    );
    let output = finish(
        project
            .command("doctor")
            .env("OCL_ICD_VENDORS", project.temporary())
            .env_remove("OCL_ICD_FILENAMES")
            .env("CPATH", &project.write("stdio.h", "#error").folder),
    );
    assert_mentions(&output.stdout, &["pocl-opencl-icd", "cc cannot build"]);
    assert!(project.json("doctor")["noise"].as_f64().unwrap() > 0.0);
}

/// CI has no GPU, so this runs itself again with a stand-in for `nvidia-smi` on its path.
#[test]
fn a_gpus_clock_is_held_and_released() {
    if std::env::var_os("CALLS").is_some() {
        let supervisor = tunewright::process::Supervisor::start().unwrap();
        return tunewright::machine::hold_gpu(&supervisor, "0000:3b:00.0").unwrap();
    }
    let project = Project::new("");
    project.write(
        "nvidia-smi",
        "#!/bin/sh\necho \"$@\" >> \"$CALLS\"; echo 1980",
    );
    fs::set_permissions(
        project.path("nvidia-smi"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .arg("a_gpus_clock")
        .env("CALLS", project.path("calls"))
        .env(
            "PATH",
            format!("{}:/usr/bin:/bin", project.folder.display()),
        );
    assert_eq!(finish(&mut again).status, 0);
    assert!(project.read("calls").ends_with(
        "-i 0000:3b:00.0 --lock-gpu-clocks=1980,1980\n-i 0000:3b:00.0 --reset-gpu-clocks\n"
    ));
}

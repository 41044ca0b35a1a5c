//! What is read from a program's output: times, metrics and the answer.

mod support;

use support::{Project, assert_mentions, assert_outcome, finish, timed, with};

#[test]
fn a_time_near_the_timers_step_is_no_speedup() {
    let project = timed("echo took 0.00{X} s", "[params]\nX = [3, 1]");
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &["no gain", "timer's resolution"],
    );
    assert!(
        project
            .table("reports/spec/speedups.csv")
            .iter()
            .all(|row| row["speedup"].parse().unwrap_or(1.0) == 1.0)
    );
}

#[test]
fn reported_times_are_read_with_their_units_or_refused() {
    let time = |printed: &str, time: &str| {
        let project = Project::new(&format!("[program]\nrun = 'cat out'\ntime = {time}"));
        let output = project.write("out", printed).run("collect spec.toml");
        if output.status == 0 {
            Ok(project.records()[0]["time_s"].as_f64().unwrap())
        } else {
            Err(output.stderr)
        }
    };
    assert_eq!(time("took 125 ms", r"'took (.*)'"), Ok(0.125));
    assert_eq!(time("took 125 ms\r\n", r"'took (\d+)'"), Ok(0.125));
    assert_eq!(
        time("t=125", r"{ regex = 't=(\d+)', unit = 'ms' }"),
        Ok(0.125)
    );
    assert_eq!(
        time("t=1\nt=2.5", r"{ regex = 't=(\S+)', combine = 'sum' }"),
        Ok(3.5)
    );
    assert_eq!(
        time(
            "{\"t\": 4}\n{\"t\": \"500 ms\"}",
            "{ json = 't', combine = 'min' }"
        ),
        Ok(0.5)
    );
    for (printed, pattern, cause) in [
        ("took 1,5 s", r"'took (\S+) s'", "has a comma"),
        ("took 1,5 s", r"'took ([0-9.]+)'", "longer number"),
        ("took 1,5 s", r"'([0-9.]+) s'", "longer number"),
        ("t=1\nt=2", r"'t=(\S+)'", "2 matches"),
        (
            "t=1 s",
            r"{ regex = 't=(\S+)', unit = 'ms' }",
            "not the `unit`",
        ),
        ("t=-1", r"'t=(\S+)'", "it is -1"),
        ("done", "{ json = 't' }", "not JSON"),
    ] {
        assert_mentions(&time(printed, pattern).unwrap_err(), &[cause]);
    }
}

#[test]
fn google_benchmarks_json_gives_times_and_metrics() {
    let project = Project::new(
        r#"[program]
        build = "{cxx} {flags} bench.cc -o {exe} -lbenchmark -pthread"
        run = "{exe} --benchmark_min_time=0.001 --benchmark_out={dir}/out.json"
        time = { json = "benchmarks[*].real_time", file = "{dir}/out.json", combine = "sum" }
        check = "none"
        [params]
        MICROSECONDS = [400, 100]
        [metrics]
        items = { json = "benchmarks[?@.name == 'second/manual_time'].items", file = "{dir}/out.json" }
        rate = "items / time""#,
    );
    project.write("bench.cc", r#"#include <benchmark/benchmark.h>
        #include <cstdlib>
        void first(benchmark::State &s) { for (auto _ : s) s.SetIterationTime(atof(getenv("MICROSECONDS")) / 1e6); s.counters["items"] = 7; }
        void second(benchmark::State &s) { first(s); }
        BENCHMARK(first)->UseManualTime();
        BENCHMARK(second)->UseManualTime()->Unit(benchmark::kMillisecond);
        BENCHMARK_MAIN();"#);
    let record = &project.collect()[0];
    for (key, expected) in [
        ("time_s", 200e-6),
        ("metric.items", 7.0),
        ("metric.rate", 35e3),
    ] {
        assert!(
            (record[key].as_f64().unwrap() / expected - 1.0).abs() < 1e-6,
            "{record:#}"
        );
    }
}

#[test]
fn outputs_are_checked_within_a_tolerance_and_without_ignored_lines() {
    let project = Project::new(
        r#"[program]
        run = "date +'Date %N'; echo 'x86 sum =' {OUT}"
        ignore = ['^Date']
        tolerance = { absolute = 0.001, relative = 0.01 }
        [params]
        OUT = ["100.0 0", "100.9   -9e-4", "101.1 0", "100 0.002", "nan 0", "100 inf", "100", "100 0 0"]"#,
    );
    let records = project.collect();
    let passed: Vec<_> = records
        .iter()
        .filter(|record| record["status"] != "wrong_output")
        .map(|record| &record["param.OUT"])
        .collect();
    assert_eq!((passed, records.len()), (vec![&"100.9   -9e-4".into()], 7));
}

#[test]
fn output_files_are_compared_and_a_stale_one_does_not_pass() {
    for file in ["{dir}/out", "out"] {
        let project = Project::new(&format!(
            "[program]\nrun = 'test {{X}} = 2 || echo $((X / 3)) > {file}'\noutputs = ['{file}']\n[params]\nX = [0, 1, 2, 3]"
        ));
        let records = project.collect();
        assert_outcome(with(&records, "X", 1), "ok", "");
        assert_outcome(with(&records, "X", 2), "wrong_output", "did not write");
        assert_outcome(with(&records, "X", 3), "wrong_output", "differs");
        assert_eq!(with(&records, "X", 1)["check"], file);
    }
}

#[test]
fn a_command_of_the_users_can_be_the_check() {
    let project = Project::new(
        "[program]\nrun = 'echo {X}'\ncheck_command = 'test $(cat {stdout}) -ge $(cat {baseline_stdout})'\n[params]\nX = [5, 6, 4]",
    );
    let records = project.collect();
    assert_outcome(with(&records, "X", 6), "ok", "");
    assert_outcome(with(&records, "X", 4), "wrong_output", "check command");
}

#[test]
fn a_baseline_that_differs_from_itself_stops_the_run_and_blames_nothing_else() {
    // The second is steady at first, as a printed date is.
    for run in ["date +%N", "echo x >> runs; echo $(($(wc -l < runs) / 6))"] {
        let project = Project::new(&format!(
            "[program]\nrun = '{run}'\n[params]\nX = 'range(9)'"
        ));
        assert_mentions(
            &project.fail("collect spec.toml", 2),
            &["differs from itself", "spec.toml:2", "ignore", "tolerance"],
        );
        assert!(
            project
                .records()
                .iter()
                .all(|record| record["status"] == "ok")
        );
    }
}

#[test]
fn a_german_locale_changes_nothing() {
    let project = timed("{exe}", "build = '{cc} p.c -o {exe}'");
    project.write("p.c", "#include <locale.h>\n#include <stdio.h>\nint main() { setlocale(LC_ALL, \"\"); printf(\"took %.3f s\", 1.5); }");
    let in_german = |command: &mut std::process::Command| {
        finish(
            command
                .env("LOCPATH", project.temporary())
                .env("LC_ALL", "de_DE.UTF-8"),
        )
    };
    let locale = project.temporary().join("de_DE.UTF-8");
    assert_eq!(
        finish(
            std::process::Command::new("localedef")
                .args(["-i", "de_DE", "-f", "UTF-8"])
                .arg(locale)
        )
        .status,
        0
    );
    assert_eq!(
        in_german(std::process::Command::new("/usr/bin/printf").args(["%.1f", "2"])).stdout,
        "2,0"
    );

    assert_eq!(in_german(&mut project.command("tune spec.toml")).status, 0);
    assert_eq!(project.records()[0]["time_s"], 1.5);
}

#[test]
fn a_metric_can_be_the_objective_whatever_its_sign() {
    let project = timed(
        "echo took {X}.000 s; echo score $((3 - (X - 4) * (X - 4)))",
        "[params]\nX = [2, 1, 3, 4, 5, 8]\n[metrics]\nscore = { regex = 'score (\\S+)' }\nrate = 'X * X / time'\n[measure]\nobjective = 'max:score'",
    );
    assert_mentions(
        &project.succeed("tune spec.toml").stdout,
        &["confirmed", "score -1.000 → 3.000", "winner: X=4"],
    );
    let best = &project.table("reports/spec/best.csv")[0];
    assert_eq!(
        [
            "class",
            "verdict",
            "speedup",
            "speedup_low",
            "objective",
            "objective_best"
        ]
        .map(|column| best[column].as_str()),
        ["X=4", "confirmed", "0.5", "", "max:score", "3.0"]
    );
    for (objective, finding) in [
        ("min:score", "winner: X=8"),
        ("max:rate", "gain 4.00×, confirmed"),
        ("time", "speedup 2.00×"),
    ] {
        assert_mentions(
            &project
                .succeed(&format!("tune spec.toml --objective {objective}"))
                .stdout,
            &[finding],
        );
    }
    project.edit("spec.toml", "X * X / time", "1 / time");
    assert_mentions(
        &project
            .succeed("tune spec.toml --objective max:rate")
            .stdout,
        &["winner: X=1"],
    );
    assert_mentions(
        &project.fail("tune spec.toml --objective max:scor", 2),
        &["did you mean `score`?"],
    );
}

#[test]
fn an_output_file_that_is_never_written_is_left_as_it_was() {
    let project = Project::new("[program]\nrun = 'true'\noutputs = ['mine']");
    let written = || project.path("mine").metadata().unwrap().modified().unwrap();
    project.write("mine", "precious");
    let before = written();
    assert_mentions(
        &project.fail("collect spec.toml", 2),
        &["did not write mine"],
    );
    assert_eq!(
        (written(), project.read("mine")),
        (before, "precious".to_owned())
    );
}

#[test]
fn a_crash_in_one_run_of_three_is_a_crash() {
    let run = "[ {M} = 0 ] || { echo >> n.log; [ $(($(wc -l < n.log) % 3)) != 0 ] || kill -SEGV $$; }; echo took $((2 - M)).000 s";
    let project = timed(run, "[params]\nM = [0, 1]");
    assert_outcome(with(&project.collect(), "M", 1), "crashed", "SIGSEGV");
}

#[test]
fn measurements_are_left_out_of_every_output_and_their_lines_can_be_ignored() {
    let project = timed(
        "echo Elapsed: took {X}.000 s, $$ MFLOPS; echo 42",
        "ignore = ['^Elapsed: took']\n[params]\nX = [2, 1]",
    );
    assert_outcome(with(&project.collect(), "X", 1), "ok", "");

    for locator in [r#"regex = '"t": (\S+),'"#, "json = 't'"] {
        let project = Project::new(&format!(
            "[program]\nrun = '''echo '{{\"t\": {{X}}.000, \"answer\": '$((X / 3))}} > {{dir}}/out'''\n\
             time = {{ {locator}, file = '{{dir}}/out' }}\noutputs = ['{{dir}}/out']\n[params]\nX = [2, 1, 3]"
        ));
        let records = project.collect();
        assert_outcome(with(&records, "X", 1), "ok", "");
        assert_outcome(with(&records, "X", 3), "wrong_output", "answer");
    }
}

#[test]
fn a_time_that_is_too_short_to_win_is_named() {
    let project = timed("echo took 0.0{X} s", "[params]\nX = ['20', '01']");
    let said = project.succeed("collect spec.toml").stdout;
    assert_mentions(&said, &["no gain", "X=01 may be faster"]);
}

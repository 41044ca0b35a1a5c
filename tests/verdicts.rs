//! Answers that would be untrue, though every time behind them is right.

mod support;

use std::process::Command;

use support::{Project, assert_mentions, finish, start, timed, wait_until, with};

/// The time is the C expression `seconds`, and `ANSWER` is printed.
fn compiled(seconds: &str, rest: &str) -> Project {
    let project = timed(
        "{exe}",
        &format!("build = '{{cc}} {{flags}} {{defines}} p.c -o {{exe}}'\n{rest}"),
    );
    let main = format!(
        "#include <stdio.h>\nint main(void) {{ printf(\"took %.3f s\\n\", (double)({seconds})); }}"
    );
    project.write("p.c", main);
    project
}

#[test]
fn flags_for_all_get_no_credit_for_what_parameters_gain() {
    for (cost, is_offered) in [(3, false), (1, true)] {
        let project = compiled(
            "COST * (TILE == 32 ? 1 : 2)",
            &format!(
                "[flags]\nbaseline = '-DCOST=2'\ncandidates = ['-DCOST={cost}']\n[params]\nTILE = [8, 32]\n[inputs]\nN = [1, 2]"
            ),
        );
        let for_all = &project.json("collect spec.toml")["experiments"][0]["for_all"];
        assert_eq!(for_all["verdict"] == "confirmed", is_offered, "{for_all}");
    }
}

#[test]
fn flags_for_all_meet_the_baselines_flags_on_parameters_that_no_search_tried_with_those() {
    let flags = "[flags]\nbaseline = '-DCOST=2'\ncandidates = ['-DCOST=3']";
    let plugin = "[plugin]\nrun = 'sh plugin.sh'";
    let project = compiled(
        "COST * (TILE == 32 ? 1 : 4)",
        &format!("{flags}\n[params]\nTILE = [8, 32]\n[inputs]\nN = [1, 2]\n{plugin}"),
    );
    let asks = [1, 2].map(|n| {
        format!(r#"read -r m; echo '{{"keys": {{"N": {n}, "TILE": 32, "flags": "-DCOST=3"}}}}'"#)
    });
    project.write(
        "plugin.sh",
        format!(
            "{}\nread -r m; echo '{{\"finish\": true}}'",
            asks.join("\n")
        ),
    );
    let said = project.succeed("collect spec.toml").stdout;
    assert_mentions(
        &said,
        &[
            "winner: -DCOST=2 TILE=32",
            "For all 2 workloads: keep the baseline",
        ],
    );
}

#[test]
fn a_twin_wins_when_its_original_has_left_the_spec() {
    let flags = "[flags]\nbaseline = '-DCOST=2'\ncandidates = ['-DCOST=1', '-DCOST=1 -DIDLE']";
    let project = compiled("COST", flags);
    project.succeed("collect spec.toml --jobs 1");
    project.edit("spec.toml", "'-DCOST=1', ", "");
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["winner: -DCOST=1 -DIDLE"],
    );
}

#[test]
fn flags_that_were_wrong_once_do_not_come_back_as_those_for_all() {
    let run = "c=$(echo {flags} | cut -d= -f2); [ $c$N = 11 ] && echo >> n.log; echo took $c.000 s; [ $c$(wc -l < n.log) != 15 ] || { echo wrong; echo >> n.log; }";
    let project = timed(
        run,
        "[flags]\nbaseline = '-DC=4'\ncandidates = ['-DC=1', '-DC=2', '-DC=3']\n[inputs]\nN = [1, 2]\n[measure]\nrepeats = 1",
    );
    project.write("n.log", "");
    let said = project.json("collect spec.toml")["experiments"][0].clone();
    assert_eq!(said["statuses"]["wrong_output"], 1, "{said:#}");
    assert_eq!(said["workloads"][0]["best_flags"], "-DC=2");
}

#[test]
fn a_time_budget_that_ends_before_any_trial_gives_no_verdict() {
    let project = timed(
        "[ {X} = 1 ] || sleep 9; echo took 1.000 s",
        "timeout = '20s'\n[params]\nX = [1, 2]",
    );
    let said = project.succeed("collect spec.toml --budget 1s").stdout;
    assert!(
        said.contains("unconfirmed") && !said.contains("no gain"),
        "{said}"
    );
}

#[test]
fn patience_does_not_stop_in_the_first_corner_of_a_small_space() {
    let project = timed(
        "echo took $((A == 0 ? 9 : 1)).000 s",
        "[params]\nA = 'range(12)'\nB = 'range(12)'",
    );
    assert_mentions(
        &project.succeed("collect spec.toml --patience 10").stdout,
        &["9.00×, confirmed"],
    );
}

#[test]
fn a_run_that_spans_a_pause_is_made_again() {
    let run = "[ {X} = 2 ] && mkdir once && touch started && while [ ! -e stopped ]; do sleep 0.01; done && echo took 9.000 s || echo took $((3 - X)).000 s";
    let project = timed(
        run,
        "timeout = '60s'\n[params]\nX = [1, 2]\n[measure]\nrepeats = 1",
    );
    let mut child = start(&project, "collect spec.toml");
    wait_until(|| project.path("started").exists());
    let line = format!(
        "kill -STOP {0}; sleep 0.1; kill -CONT {0}; sleep 0.2; touch stopped",
        child.id()
    );
    finish(project.within(Command::new("sh").args(["-c", &line])));
    assert!(child.wait().unwrap().success());
    assert_eq!(with(&project.searched(), "X", 2)["time_s"], 1.0);
}

#[test]
fn a_metric_in_an_output_file_is_still_compared_and_an_objective_replays() {
    let spec = "outputs = ['{dir}/out']\n[params]\nX = [2, 1]\n[metrics]\nsize = { file = '{dir}/out', regex = 'size (\\S+)' }";
    let project = timed("echo size {X} > {dir}/out; echo took {X}0.000 s", spec);
    assert_eq!(with(&project.collect(), "X", 1)["status"], "wrong_output");

    project.edit(
        "spec.toml",
        "outputs = ['{dir}/out']",
        "[measure]\nobjective = 'min:size'",
    );
    project.edit("spec.toml", "{X}0.000", "$((X * X)).000");
    project.succeed("collect spec.toml");
    assert_mentions(
        &project.succeed("replay spec.toml").stdout,
        &["the gain holds, gain 2.00×"],
    );
}

#[test]
fn after_an_edit_is_undone_and_resumed_the_analysis_follows() {
    let project = timed("sh cost.sh", "[params]\nX = [2, 1]");
    for (cost, speedup) in [("X", 2.0), ("X * X", 4.0), ("X", 2.0)] {
        project.write("cost.sh", format!("echo took $(({cost})).000 s"));
        project.succeed("collect spec.toml");
        assert_eq!(
            project.json("analyze data --plot-formats svg")["best"][0]["speedup"],
            speedup
        );
    }
}

#[test]
fn a_forced_vector_width_is_fast_math() {
    let project = compiled("1", "[flags]\ncompiler = 'clang'");
    for (option, is_offered) in [("", false), ("--fast-math", true)] {
        let plan = project
            .json(&format!("plan spec.toml {option}"))
            .to_string();
        assert_eq!(plan.contains("force-vector-width"), is_offered);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn products_that_are_fused_against_the_flags_are_named() {
    let flags = "[flags]\ncompiler = 'gcc'\ncandidates = ['-O3 -ffp-contract=off -DFUSED']";
    let project = compiled("1", flags);
    let fused =
        "\n#ifdef FUSED\nvoid f(void) { __asm__(\"vfmaddsub132pd %xmm0, %xmm1, %xmm2\"); }\n#endif";
    project.write("p.c", project.read("p.c") + fused);
    assert_mentions(
        &project.succeed("collect spec.toml").stdout,
        &["GCC may have fused multiplications"],
    );
}

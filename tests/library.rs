//! The library with closures and programs, and its examples. Kernels are in `library_kernels.rs`.

mod support;

use std::process::Command;
use std::sync::mpsc;
use std::thread::{self, sleep};
use std::time::Duration;

use support::{Project, assert_mentions, finish};
use tunewright::{
    Budget, Closure, Error, Kernel, Outcome, Program, Status, Strategy, Subject, Tuner, Verdict,
};

fn statuses(outcome: &Outcome) -> Vec<Status> {
    outcome.measurements.iter().map(|m| m.status).collect()
}

#[track_caller]
fn assert_invalid(tuner: &Tuner, subject: impl Subject, parts: &[&str]) {
    match tuner.tune(subject) {
        Err(Error::Invalid(message)) => assert_mentions(&message, parts),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_fastest_right_closure_wins_and_the_rest_cost_only_themselves() {
    let mut tuner = Tuner::new("modes");
    let mode = tuner.param("MODE", ["slow", "wrong", "panics", "fast"]);
    let (sender, seen) = mpsc::channel();
    tuner.on_measurement(move |measurement| sender.send(measurement.to_string()).unwrap());
    let caller = thread::current().id();
    let closure = Closure::new(|config| {
        assert_eq!(thread::current().id(), caller);
        match config.get(mode) {
            "slow" => sleep(Duration::from_millis(30)),
            "fast" => sleep(Duration::from_millis(1)),
            "wrong" => return 0,
            other => panic!("it {other}"),
        }
        42
    });
    let outcome = tuner.tune(closure).unwrap();

    assert_eq!(outcome.best.get(mode), "fast");
    assert_eq!(outcome.verdict, Verdict::Confirmed);
    assert!(outcome.interval.unwrap().0 > 1.0 && outcome.time < outcome.baseline_time);
    assert!(outcome.baseline_time >= Duration::from_millis(30));
    assert_mentions(&outcome.to_string(), &["MODE=fast: speedup", "confirmed"]);
    let expected = [Status::Ok, Status::WrongOutput, Status::Crashed, Status::Ok];
    assert_eq!(statuses(&outcome), expected);
    let seen: Vec<String> = seen.try_iter().collect();
    assert_eq!(seen.len(), 4);
    assert_eq!(
        seen[2],
        "MODE=panics: crashed (the closure panicked: it panics)"
    );
}

#[test]
fn values_keep_their_types_in_constraints_and_in_results() {
    let mut tuner = Tuner::new("types");
    let text = "it's \"{quoted}\"\n";
    let size = tuner.param("SIZE", [1_u8, 2, 255]);
    let scale = tuner.param("SCALE", [0.1_f32, 1e-9]);
    let is_on = tuner.param("ON", [false, true]);
    let word = tuner.param("WORD", [text.to_owned()]);
    tuner
        .constraint(size, |size| size > 1)
        .constraint((is_on, scale, size), |(is_on, scale, size)| {
            is_on == (scale == 0.1) && (is_on || size == 255)
        });
    let outcome = tuner.tune(Closure::new(|_| ())).unwrap();
    let configs = || outcome.measurements.iter().map(|m| &m.config);
    let tried: Vec<_> = configs()
        .map(|c| (c.get(size), c.get(scale), c.get(is_on)))
        .collect();
    assert_eq!(
        tried,
        [(2, 0.1, true), (255, 0.1, true), (255, 1e-9, false)]
    );
    assert!(configs().all(|config| config.get(word) == text));
    assert_mentions(
        &outcome.to_string(),
        &["warning: there is no output to check"],
    );
}

#[test]
fn setup_is_not_timed_and_a_check_can_allow_for_rounding() {
    let mut tuner = Tuner::new("rounding");
    let error = tuner.param("ERROR", [0.0, 1e-9, 0.5]);
    let setup = |_: &_| sleep(Duration::from_millis(20));
    let closure = Closure::with_setup(setup, |config, ()| 1.0 + config.get(error))
        .check(|found: &f64, expected| (found - expected).abs() < 1e-6);
    let outcome = tuner.repeats(2).tune(closure).unwrap();
    assert_eq!(
        statuses(&outcome),
        [Status::Ok, Status::Ok, Status::WrongOutput]
    );
    assert!(outcome.baseline_time < Duration::from_millis(20));
}

#[test]
fn a_budget_and_a_seed_decide_what_is_tried() {
    let tried = |seed, budget| {
        let mut tuner = Tuner::new("large");
        // Too many to list, unless a constraint ties only the parameters that it names.
        for at in 0..15 {
            let a = tuner.param(&format!("A{at}"), 0..4);
            let b = tuner.param(&format!("B{at}"), 0..4);
            tuner.constraint((a, b), |(a, b)| a + b == 3);
        }
        tuner.strategy(Strategy::Random).seed(seed).budget(budget);
        let outcome = tuner.tune(Closure::new(|_| 0)).unwrap();
        Vec::from_iter(outcome.measurements.into_iter().map(|m| m.config))
    };
    let first = tried(1, Budget::Count(8));
    assert_eq!(first.len(), 8);
    assert_eq!(first, tried(1, Budget::Fraction(8.0 / 4_f64.powi(15))));
    assert_ne!(first, tried(2, Budget::Count(8)));
    assert!(!tried(1, Budget::Time(Duration::from_millis(200))).is_empty());
}

#[test]
fn a_closures_records_are_analysed_and_never_resumed_from() {
    let project = Project::new("");
    let mut tuner = Tuner::new("kept");
    let mode = tuner.param("MODE", [0, 1]);
    tuner.data(project.path("data"));
    for (size, slope, status) in [
        (8, 0, Status::Ok),
        (8, 1, Status::WrongOutput),
        (9, 0, Status::Ok),
    ] {
        let closure = Closure::new(|config| slope * config.get(mode));
        let outcome = tuner.input("N", size).tune(closure).unwrap();
        assert_eq!(statuses(&outcome), [Status::Ok, status]);
    }
    project.succeed("analyze data");
    let best = project.table("reports/best.csv");
    assert_eq!(
        Vec::from_iter(best.iter().map(|row| &row["dataset"])),
        ["N=8", "N=9"]
    );
}

#[test]
fn a_program_is_tuned_with_its_flags_and_resumes() {
    let project = Project::new("");
    project.write(
        "main.c",
        r#"#include <stdio.h>
        int main(int argc, char **argv) {
            if (TILE == 4) __builtin_trap();
            printf("%s %f\ntook %.6f s\n", argv[1], TILE == 8 ? 2 : 1 + 1e-5 * TILE, COST * 1.0 / TILE);
        }"#,
    );
    let mut tuner = Tuner::new("tiles");
    let tile = tuner.param("TILE", [1_usize, 2, 4, 8]);
    let (sender, seen) = mpsc::channel();
    tuner.input("N", 7).jobs(1).data(project.path("data"));
    tuner.on_measurement(move |_| sender.send(()).unwrap());
    let program = Program::new("{exe} {N}")
        .build("{cc} {flags} {defines} main.c -o {exe}")
        .time(r"took (\S+) s")
        .flags(["-DCOST=3", "-DCOST=1"])
        .compiler("gcc")
        .tolerance(0.0, 1e-3)
        .timeout(Duration::from_secs(30))
        .spec("command = 'blocked'")
        .folder(&project.folder);
    for measured in [8, 0] {
        let outcome = tuner.tune(program.clone()).unwrap();
        assert_eq!(
            (outcome.best.get(tile), outcome.best.flags()),
            (2, "-DCOST=1")
        );
        assert_eq!(
            (outcome.speedup, outcome.verdict),
            (6.0, Verdict::Confirmed)
        );
        let expected = [Status::Ok, Status::Ok, Status::Crashed, Status::WrongOutput];
        assert_eq!(statuses(&outcome), expected.repeat(2));
        assert_eq!(seen.try_iter().count(), measured);
        assert!(outcome.warnings.is_empty());
    }
    assert_eq!(project.records()[0]["command"], "blocked");
}

#[test]
fn a_mistake_is_an_error_that_names_it() {
    type Mistake = fn(&mut Tuner);
    let mistakes: [(Mistake, &[&str]); 9] = [
        (|t| _ = t.param("TILE", [1]), &["duplicate", "TILE"]),
        (
            |t| _ = t.param("my tile", [1]),
            &["`my tile` is not a name"],
        ),
        (|t| _ = t.param("NONE", 0..0), &["empty", "NONE"]),
        (
            |t| _ = t.param("HUGE", [u64::MAX]),
            &["out of range", "HUGE"],
        ),
        (|t| _ = t.param("NAN", [f64::NAN]), &["out of range", "NAN"]),
        (|t| _ = t.budget(Budget::Count(0)), &["above zero"]),
        (|t| *t = Tuner::new("../up"), &["name of a folder"]),
        (
            |t| _ = t.constraint(Tuner::new("other").param("B", [1]), |_| true),
            &["tests/library.rs:", "`B`", "another tuner's"],
        ),
        (
            |t| {
                let odd = t.param("ODD", [1, 3]);
                t.constraint(odd, |odd| odd == 2);
            },
            &["the space is empty", "tests/library.rs:"],
        ),
    ];
    for (mistake, parts) in mistakes {
        let mut tuner = Tuner::new("mistaken");
        tuner.param("TILE", [1, 2]);
        mistake(&mut tuner);
        assert_invalid(&tuner, Closure::new(|_| 0), parts);
    }

    let mut tuner = Tuner::new("mistaken");
    tuner.param("TILE", [1, 2]);
    assert_invalid(&tuner, Program::new("echo {TIEL}"), &["TIEL", "`TILE`"]);
    assert_invalid(
        &tuner,
        Program::new("true").folder("absent"),
        &["no folder absent"],
    );
    // A test's `main` is not ours, so even this call cannot make it a worker.
    thread::spawn(tunewright::serve_if_worker).join().unwrap();
    assert_invalid(
        &tuner,
        Kernel::opencl("", "k").global([1]),
        &["serve_if_worker"],
    );
}

#[test]
fn a_baseline_that_fails_or_wavers_is_an_error() {
    let (tuner, mut calls) = (Tuner::new("unsound"), 0..);
    let outcomes = [
        (
            tuner.tune(Closure::new(|_| calls.next())),
            "differs from itself",
        ),
        (
            tuner.tune(Closure::<()>::new(|_| panic!("at once"))),
            "at once",
        ),
        (tuner.tune(Program::new("exit 3")), "status 3"),
    ];
    for (outcome, cause) in outcomes {
        assert!(
            matches!(&outcome, Err(Error::Baseline(text)) if text.contains(cause)),
            "{outcome:?}"
        );
    }
}

#[test]
fn the_examples_are_short_and_run() {
    for (name, arguments, result) in [
        ("closure", "", "use blocks of"),
        ("convolution", "100 3", "threads on"),
    ] {
        let source = std::fs::read_to_string(format!("examples/{name}.rs")).unwrap();
        assert!(source.lines().count() < 60);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--example", name, "--"]);
        let output = finish(cargo.args(arguments.split_whitespace()));
        assert_eq!(output.status, 0, "{}", output.stderr);
        assert_mentions(&output.stdout, &[result]);
        let measured = output.stderr.lines().filter(|line| line.contains('='));
        assert!(measured.clone().count() >= 3, "{}", output.stderr);
        assert!(
            measured.clone().all(|line| line.ends_with('s')),
            "{}",
            output.stderr
        );
    }
}

//! `predict`, on made-up sets whose rule is known, and with a real compiler.

mod support;

use std::collections::HashMap;

use support::{Json, Project, assert_mentions, shared};

const FLAGS: [&str; 6] = [
    "-O3",
    "-O3 -funroll-loops",
    "-O3 -flto",
    "-O3 -ftracer",
    "-O2",
    "-Os",
];

/// A program's features, and its speedup from solution 1 on.
type Program = ([f64; 2], [f64; 5]);

/// Writes `set/`. Each program has two workloads, and two programs make an application.
fn with_set(programs: impl IntoIterator<Item = Program>) -> Project {
    let mut files = [
        "solution,flags",
        "workload,solution,speedup",
        "workload,loops,calls",
        "workload,program,application",
    ]
    .map(|header| format!("{header}\n"));
    (0..)
        .zip(FLAGS)
        .for_each(|(number, flags)| files[0] += &format!("{number},{flags}\n"));
    for (n, ([loops, calls], speedups)) in programs.into_iter().enumerate() {
        for name in ["a", "b"].map(|dataset| format!("p{n:02} ; {dataset}")) {
            (1..).zip(speedups).for_each(|(solution, speedup)| {
                files[1] += &format!("{name},{solution},{speedup}\n")
            });
            files[2] += &format!("{name},{loops},{calls}\n");
            files[3] += &format!("{name},p{n:02},app{}\n", n / 2);
        }
    }
    let project = Project::new("");
    for (name, text) in ["solutions", "reactions", "features", "groups"]
        .into_iter()
        .zip(files)
    {
        project.write(&format!("set/{name}.csv"), text);
    }
    project
}

/// Programs with many loops want unrolling, and the others link-time optimisation.
fn ruled() -> Vec<Program> {
    let program = |n: u8| match n % 2 {
        0 => ([100.0, f64::from(n / 2 % 2)], [2.0, 0.8, 1.1, 1.0, 0.5]),
        _ => ([2.0, f64::from(n / 2 % 2)], [0.9, 2.0, 1.1, 1.0, 0.5]),
    };
    (0..16).map(program).collect()
}

fn scores(json: &Json) -> [f64; 3] {
    ["top1", "best_of_3", "best_of_5"].map(|key| (json[key].as_f64().unwrap() * 1e3).round() / 1e3)
}

fn trace(project: &Project, options: &str) -> (Json, HashMap<String, Vec<u64>>) {
    let json = project.json(&format!("predict evaluate {options} --trace trace.jsonl"));
    let line = |line: &str| {
        let line: Json = serde_json::from_str(line).unwrap();
        (
            line["workload"].as_str().unwrap().to_owned(),
            serde_json::from_value(line["tries"].clone()).unwrap(),
        )
    };
    (
        json,
        project.read("trace.jsonl").lines().map(line).collect(),
    )
}

fn suggested(json: &Json, workload: usize) -> Vec<&str> {
    let suggestions = json["workloads"][workload]["suggestions"]
        .as_array()
        .unwrap();
    suggestions
        .iter()
        .map(|entry| entry["flags"].as_str().unwrap())
        .collect()
}

#[test]
fn every_model_finds_a_rule_that_the_features_hold() {
    let project = with_set(ruled());
    project.write(
        "new.csv",
        "workload,calls,loops,other\nloopy,1,90,5\nflat,,3,5\n",
    );
    for model in ["auto", "tree", "neighbours", "forest", "flags"] {
        let json = project.json(&format!("predict evaluate set --model {model}"));
        for json in [&json, &json["by_application"]] {
            assert_eq!(
                [scores(json), scores(&json["limit"])],
                [[2.0; 3]; 2],
                "{model}"
            );
            assert!(scores(&json["fixed_list"])[0] < 1.4);
        }
        assert_eq!([&json["folds"], &json["by_application"]["folds"]], [16, 8]);
        let json = project.json(&format!(
            "predict --from set --features new.csv --top 1 --model {model}"
        ));
        assert_eq!(
            [suggested(&json, 0), suggested(&json, 1)],
            [[FLAGS[1]], [FLAGS[2]]],
            "{model}"
        );
    }
    assert_mentions(
        &project
            .succeed("predict --from set --features new.csv --model flags")
            .stdout,
        &["YES: -O3 -flto"],
    );
    assert_mentions(
        &project.succeed("predict evaluate set --model tree").stdout,
        &[
            "one program out",
            "one application out",
            "fixed list",
            "limit",
        ],
    );
    assert_eq!(
        project.succeed("predict explain set").stdout,
        "if loops <= 14.54:\n  solution 2: -O3 -flto  (16 of 16 workloads)\nelse:\n  solution 1: -O3 -funroll-loops  (16 of 16 workloads)\n"
    );
    assert_mentions(
        &project.succeed("predict explain set --model flags").stdout,
        &["-flto\n  if loops <= 14.54:\n    YES  (16 of 16"],
    );
}

/// The first solution is every program's safest, and how much it gains tells which is its best.
fn telling() -> Vec<Program> {
    let program = |n: usize| {
        let mut speedups = [1.3 + 0.2 * (n % 4) as f64, 1.0, 1.0, 1.0, 1.0];
        speedups[1 + n % 4] = 3.0;
        ([1.0, 1.0], speedups)
    };
    (0..16).map(program).collect()
}

#[test]
fn reactions_choose_the_next_try() {
    let project = with_set(telling());
    std::fs::remove_file(project.path("set/features.csv")).unwrap();
    let (json, tries) = trace(&project, "set");
    assert_eq!(json["chosen"]["reactions"], 16);
    assert_eq!(scores(&json)[1], 3.0);
    assert!(scores(&json["fixed_list"])[1] < 2.5);
    assert_eq!(tries["p07 ; a"][..2], [1, 5]);
    for (seen, next) in [("1=1.31", FLAGS[2]), ("1=1.7", FLAGS[4])] {
        assert_eq!(
            suggested(
                &project.json(&format!("predict --from set --seen {seen}")),
                0
            )[0],
            next
        );
    }
    assert_mentions(
        &project.fail("predict evaluate set --model forest", 2),
        &["needs features"],
    );
    assert_mentions(
        &project.fail("predict --from set --seen 9=2", 2),
        &["--seen: 9"],
    );
}

#[test]
fn a_winner_that_others_never_tried_is_judged_by_its_flags() {
    let project = Project::new("");
    project.write("set/solutions.csv", "solution,flags\n0,-O3\n1,-O3 -flto -fweb\n2,-O3 -ftracer -fgcse\n3,-O3 -flto\n4,-O3 -ftracer\n5,-O3 -fdse\n");
    project.write("set/groups.csv", "workload,program\na,a\nb,b\nc,c\n");
    // By what was measured, solution 1 would be the best bet. But `-flto` hurts b, and `-ftracer` helps it.
    project.write(
        "set/reactions.csv",
        "workload,solution,speedup\na,1,2\nb,3,0.4\nb,4,1.04\nc,2,1.5\na,5,1\nb,5,1\nc,5,1\n",
    );
    assert_eq!(
        suggested(&project.json("predict --from set --top 1"), 0),
        ["-O3 -ftracer -fgcse"]
    );
}

fn noise(seed: u64) -> Vec<Program> {
    let mut random = fastrand::Rng::with_seed(seed);
    let program = |_| {
        (
            [random.f64() * 50.0, random.f64() * 50.0],
            [1.1, 1.3, 1.0, 1.0, 0.9].map(|usual| usual + 0.4 * random.f64()),
        )
    };
    (0..12).map(program).collect()
}

#[test]
fn the_list_is_used_where_nothing_beats_it() {
    let project = with_set(noise(1));
    project.write("new.csv", "workload,loops,calls\nnew,3,4\n");
    assert_mentions(
        &project
            .succeed("predict --from set --features new.csv")
            .stdout,
        &["No model beats the fixed list", "-O3 -flto"],
    );
    assert_mentions(
        &project.succeed("predict evaluate set").stdout,
        &["No model beat the fixed list"],
    );
}

#[test]
fn a_held_out_programs_reactions_do_not_reach_its_first_try() {
    let (mut programs, plain) = (noise(2), with_set(noise(2)));
    programs[3].1 = [0.01, 0.01, 0.01, 0.01, 1e6];
    let changed = with_set(programs);
    for model in ["auto", "list", "tree", "neighbours", "forest", "flags"] {
        let [before, after] =
            [&plain, &changed].map(|project| trace(project, &format!("set --model {model}")).1);
        assert_eq!(before["p03 ; a"][0], after["p03 ; a"][0], "{model}");
        assert!(
            after.values().any(|tries| tries[0] == 5),
            "{model} learns from it elsewhere"
        );
    }
}

#[test]
fn the_fixed_list_and_the_limit_are_those_of_the_public_set() {
    let Some(folder) = shared("prediction") else {
        return;
    };
    let project = Project::new("");
    let (json, tries) = trace(&project, &format!("'{folder}' --model list"));
    assert_eq!(
        [
            scores(&json)[1..].to_vec(),
            scores(&json["limit"])[1..].to_vec()
        ],
        [[1.395, 1.417], [1.432; 2]]
    );
    assert!((scores(&json)[0] - 1.276).abs() < 0.002);
    assert_eq!(tries.len(), 303);
    let gains = project
        .table(&format!("{folder}/reactions.csv"))
        .into_iter()
        .filter_map(|row| {
            let is_first = tries.get(&row["workload"])?[0].to_string() == row["solution"];
            row["speedup"]
                .parse()
                .ok()
                .filter(|_| is_first)
                .map(f64::ln)
        });
    assert!(((gains.sum::<f64>() / 303.0).exp() - json["top1"].as_f64().unwrap()).abs() < 1e-9);
}

#[test]
fn tables_from_a_spreadsheet_read_the_same_and_wrong_ones_name_the_line() {
    let project = with_set(ruled());
    let run = "predict evaluate set --model tree";
    let clean = project.succeed(run).stdout;
    for name in
        ["solutions", "reactions", "features", "groups"].map(|name| format!("set/{name}.csv"))
    {
        let text = project.read(&name).replace(',', "\t");
        let (header, rows) = text.split_once('\n').unwrap();
        let rows = Vec::from_iter(rows.lines().rev()).join("\r\n");
        project.write(
            &name,
            format!(
                "\u{feff}My results\r\n{}\r\n\t\t\r\n{rows}\r\n\r\n",
                header.to_uppercase()
            ),
        );
    }
    project.edit("set/groups.csv", "b\tp00\tapp0", "b\tP00\tApp0");
    project.edit("set/features.csv", "CALLS", "CALLS\tRemarks");
    project.edit("set/features.csv", "\t1\r", "\t1\tchecked\r");
    assert_eq!(project.succeed(run).stdout, clean);
    assert_mentions(
        &project.fail("predict evaluate set/groups.csv", 2),
        &["name its folder"],
    );

    for (file, from, to, cause) in [
        (
            "reactions",
            "a,1,2\n",
            "a,1,\"2,5\"\n",
            "line 2: `speedup` is `2,5`; expected a number with a decimal point",
        ),
        (
            "reactions",
            "a,1,2\n",
            "a,1,2,5\n",
            "line 2: it has more cells",
        ),
        (
            "reactions",
            "a,1,2\n",
            "a,1,0\n",
            "line 2: `speedup` is `0`",
        ),
        (
            "reactions",
            "a,1,2\n",
            "a,7,2\n",
            "one that solutions.csv has",
        ),
        (
            "reactions",
            "a,1,2\n",
            "a,2,2\n",
            "line 3: `solution` is `2`; expected each solution once",
        ),
        ("reactions", "speedup", "gain", "no column `speedup`"),
        ("features", "p00 ; a", "p99 ; a", "one that groups.csv has"),
        ("features", "calls", "Loops", "two columns are named"),
        ("groups", "a,p00,app0", "a,p00,app5", "in two applications"),
        ("solutions", "0,-O3\n", "", "no solution 0"),
    ] {
        let project = with_set(ruled());
        project.edit(&format!("set/{file}.csv"), from, to);
        assert_mentions(&project.fail(run, 2), &[&format!("{file}.csv"), cause]);
    }
}

/// The program is really built, and its time is told by its flags.
fn spec(name: &str, times: &str, flags: &str) -> String {
    format!(
        "name = '{name}'\n[program]\nbuild = '{{cc}} {{flags}} main.c -o {{exe}}'\ntime = 'took (\\S+) s'\n\
         run = '''{{exe}}; case \"{{flags}}\" in {times} *) echo took 6.000 s;; esac'''\n\
         [measure]\nrepeats = 1\n[flags]\ncompiler = 'gcc'\n{flags}\n"
    )
}

const MAIN: &str = "#include <stdio.h>\nint main(void) { puts(\"42\"); }\n";

#[test]
fn suggestions_are_tried_one_at_a_time_and_the_best_is_confirmed() {
    let project = with_set(telling());
    let times = "*unroll*) echo took 4.000 s;; *tracer*) echo took 2.000 s;;";
    project
        .write("main.c", MAIN)
        .write("spec.toml", spec("new", times, "baseline = '-O3 -DOWN'"));
    let json = project.json("predict spec.toml --from set --try 2");
    let tried = ["-O3 -DOWN -funroll-loops", "-O3 -DOWN -ftracer"];
    assert_eq!(suggested(&json, 0), tried);
    assert_eq!(json["workloads"][0]["suggestions"][0]["speedup"], 1.5);
    let answer = &json["summary"]["workloads"][0];
    assert_eq!(
        [&answer["verdict"], &answer["best_flags"]],
        ["confirmed", tried[1]]
    );
    assert_eq!(
        Vec::from_iter(
            project
                .searched()
                .iter()
                .map(|record| record["flags"].clone())
        ),
        tried
    );
    assert_eq!(project.records()[0]["feature.functions"], 1);

    let stored = project.records().len();
    assert_mentions(
        &project
            .succeed("predict spec.toml --from set --try 2")
            .stdout,
        &["measured", "3.00×", "confirmed"],
    );
    assert_eq!(
        project.records().len(),
        stored,
        "the second run measures nothing"
    );

    project.edit("set/solutions.csv", "-funroll-loops", "-ffast-math");
    project.edit("set/solutions.csv", "-flto", "-o main.c");
    let lists = |options: &str| {
        project
            .succeed(&format!("predict --from set {options}"))
            .stdout
    };
    assert!(!lists("").contains("-ffast-math") && lists("--fast-math").contains("-ffast-math"));
    let json = project.json("predict spec.toml --from set");
    let mut safe = suggested(&json, 0);
    safe.sort_unstable();
    assert_eq!(safe, ["-O2 -DOWN", "-O3 -DOWN -ftracer", "-Os -DOWN"]);
}

#[test]
fn tune_starts_from_what_other_programs_gained_with_its_compiler() {
    let (project, times) = (Project::new(""), "*no-tree-ter*) echo took 3.000 s;;");
    let winner = "-O3 -fno-tree-ter";
    project
        .write("main.c", MAIN)
        .write("spec.toml", spec("new", times, ""));
    project.write(
        "old.toml",
        spec("old", times, &format!("candidates = ['-O1', '{winner}']")),
    );
    assert_mentions(
        &project.fail("predict spec.toml", 2),
        &["no folder data", "--from"],
    );
    project.succeed("collect old.toml");
    assert_mentions(&project.fail("predict data", 2), &["--from data"]);
    assert_mentions(&project.fail("predict old.toml", 1), &["no other program"]);
    assert_mentions(
        &project.fail("predict spec.toml --compiler clang", 1),
        &["no other program", "Clang"],
    );
    assert_mentions(&project.fail("predict evaluate data", 1), &["at least two"]);

    let tune = "spec.toml --budget 2 --no-prune --fresh";
    let unaided = project.json(&format!("collect {tune} --no-predict"));
    assert_eq!(
        unaided["experiments"][0]["workloads"][0]["best_flags"],
        "-O3"
    );
    let output = project.succeed(&format!("tune {tune} --plot-formats svg"));
    assert_mentions(
        &output.stderr,
        &["starting from predicted flags", "1 program"],
    );
    assert_mentions(&output.stdout, &[&format!("winner: {winner}")]);
}

#[test]
fn a_feature_that_the_new_program_lacks_is_not_taken_for_a_small_one() {
    // Many loops want unrolling; and so do many calls, on which a tree could split instead.
    let program = |n: u8| match n % 2 {
        0 => ([100.0, 50.0], [2.0, 0.8, 1.1, 1.0, 0.5]),
        _ => ([2.0, 1.0], [0.9, 2.0, 1.1, 1.0, 0.5]),
    };
    let project = with_set((0..16).map(program));
    for known in ["loops\nnew,100", "calls\nnew,50"] {
        project.write("new.csv", format!("workload,{known}"));
        let json = project.json("predict --from set --features new.csv --model tree");
        assert_eq!(suggested(&json, 0)[0], FLAGS[1]);
    }
}

#[test]
fn a_set_that_a_spreadsheet_or_another_baseline_has_changed_is_refused() {
    for (file, from, to, cause) in [
        ("solutions", "-O2", "#NAME?", "line 6: `flags` is `#NAME?`"),
        ("solutions", "-O2", "\"-O2", "line 6: a quote"),
        (
            "reactions",
            "p00 ; a,1,2",
            "p00 ; a,0,3",
            "expected 1 for solution 0",
        ),
    ] {
        let project = with_set(ruled());
        project.edit(&format!("set/{file}.csv"), from, to);
        assert_mentions(&project.fail("predict evaluate set", 2), &[file, cause]);
    }
    let project = with_set(ruled());
    let before = scores(&project.json("predict evaluate set"));
    std::fs::rename(
        project.path("set/features.csv"),
        project.path("set/Features.CSV"),
    )
    .unwrap();
    assert_eq!(scores(&project.json("predict evaluate set")), before);
}

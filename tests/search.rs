//! Strategies and spaces, through `collect` and `plan`.

mod support;

use std::collections::HashSet;

use support::*;

/// 93 of the 144 combinations are valid. The best is A=9 B=5, or A=3 B=5 when N is 3.
const BOWL: &str = r#"
[program]
run = "test {A} != 11 && echo took {COST}"
time = 'took (\S+)'
[inputs]
N = [9]
[params]
A = "range(1, 13)"
B = "range(1, 13)"
[derived]
COST = "1 + (A - N)**2 + (B - 5)**2"
[constraints]
small = "A + B <= 15"
apart = "A != B or A == 1"
"#;

fn pairs(records: &[Json]) -> Vec<(i64, i64)> {
    let number = |record: &Json, key: &str| record[key].as_i64().unwrap();
    (records
        .iter()
        .map(|r| (number(r, "param.A"), number(r, "param.B"))))
    .collect()
}

#[test]
fn every_strategy_resumes_to_its_budget_without_a_repeat() {
    for strategy in [
        "auto",
        "full",
        "random",
        "annealing",
        "pso",
        "genetic",
        "bayes",
        "model",
    ] {
        let project = Project::new(BOWL);
        for budget in [1, 9, 20] {
            let options = format!("--strategy {strategy} --budget {budget} --jobs 4 --repeats 1");
            project.succeed(&format!("collect spec.toml {options}"));
            let tried = pairs(&project.searched());
            assert_eq!(tried.len(), budget - 1, "{strategy}");
            assert_eq!(HashSet::<_>::from_iter(&tried).len(), budget - 1);
            assert!(tried.iter().all(|(a, b)| a + b <= 15 && a != b));
        }
    }
}

#[test]
fn auto_finds_the_optimum_with_a_third_of_the_space() {
    let project = Project::new(BOWL);
    project.succeed("collect spec.toml --budget 1/3 --jobs 1");
    let tried = pairs(&project.searched());
    assert_eq!(tried.len(), 30);
    assert!(tried.contains(&(9, 5)));
}

#[test]
fn the_model_reports_its_error_and_measures_ten_predictions() {
    for kind in ["linear", "network"] {
        let project = Project::new(&BOWL.replace("test {A} != 11 && ", ""));
        let command = format!("collect spec.toml --strategy model --model {kind} --budget 40");
        let notes = project.succeed(&command).stderr;
        assert_mentions(
            &notes,
            &["trained on 24 configurations; on 6 held out, its mean error is"],
        );
        let times = Vec::from_iter(project.searched().iter().flat_map(|r| r["time_s"].as_f64()));
        let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
        assert_eq!(times.len(), 39);
        assert!(mean(&times[29..]) < mean(&times[..29]) / 2.0, "{times:?}");
    }
}

#[test]
fn a_stretch_without_improvement_ends_the_search_for_good() {
    let project = Project::new(BOWL);
    for _ in 0..2 {
        project.succeed("collect spec.toml --strategy full --patience 3 --jobs 1");
        assert_eq!(
            pairs(&project.searched()),
            Vec::from_iter((2..=8).map(|b| (1, b)))
        );
    }
}

#[test]
fn the_winner_of_the_nearest_input_is_tried_first() {
    let project = Project::new(BOWL);
    project.succeed("collect spec.toml --input N=3,9 --repeats 1 --data elsewhere");
    // Today's list lacks the winner's 9.
    project.edit("spec.toml", "A = \"range(1, 13)\"", "A = [1, 3, 6, 10]");
    project.succeed("collect spec.toml --input N=10 --seed-from elsewhere --budget 3 --jobs 1");
    assert_eq!(pairs(&project.searched()), [(10, 5), (3, 5)]);
    assert_mentions(
        &project.fail("collect spec.toml --seed-from nowhere", 2),
        &["nowhere"],
    );
}

#[test]
fn a_search_crosses_a_condition_that_changes_many_parameters_at_once() {
    let conditional =
        |name| format!("{name} = {{ values = 'range(1, 9)', when = 'K == 0', otherwise = 0 }}\n");
    let space = ["A", "B", "C", "D", "E", "F"].map(conditional).concat();
    // One configuration in 262,145 has K = 1.
    let project = timed(
        "echo took $((9 - 8 * K)).000 s",
        &format!("[params]\nK = [0, 1]\n{space}"),
    );
    let summary =
        project.json("collect spec.toml --repeats 1 --budget 40 --jobs 1 --strategy genetic");
    assert_eq!(
        summary["experiments"][0]["workloads"][0]["best_params"]["K"],
        1
    );
}

#[test]
fn settings_out_of_range_are_refused() {
    let project = Project::new(BOWL);
    for setting in [
        "--max-temperature=-1",
        "--influence-local=1.5",
        "--swarm-size=0",
        "--patience=0",
    ] {
        let name = setting.split('=').next().unwrap();
        assert_mentions(
            &project.fail(&format!("collect spec.toml {setting}"), 2),
            &[name],
        );
    }
}

#[test]
fn plan_shows_what_each_constraint_removes() {
    let project = Project::new(BOWL);
    let lines = [
        "small: removes 45 (31.2%), leaving 99",
        "apart: removes 6 (6.1%), leaving 93",
    ];
    assert_mentions(&project.succeed("plan spec.toml").stdout, &lines);
    assert_eq!(
        project.json("plan spec.toml")["constraints"][1]["removed"],
        6
    );
}

#[test]
fn a_space_too_large_to_list_is_planned_and_searched() {
    let names = Vec::from_iter((0..30).map(|at| format!("P{at}")));
    let lists = String::from_iter(names.iter().map(|name| format!("{name} = \"range(8)\"\n")));
    let project = Project::new(&format!(
        "[program]\nrun = \"echo took {{SUM}}\"\ntime = 'took (\\S+)'\n[params]\n{lists}\
         [derived]\nSUM = \"1 + {}\"\n[constraints]\nhalf = \"SUM <= 106\"\n",
        names.join(" + ")
    ));
    assert!(project.json("plan spec.toml")["valid"].is_null());
    assert_mentions(
        &project.succeed("plan spec.toml").stdout,
        &["half: removes about 4"],
    );
    project.succeed("collect spec.toml --budget 14 --repeats 1");
    let times = Vec::from_iter(project.searched().iter().flat_map(|r| r["time_s"].as_f64()));
    assert!(times.len() == 13 && times.iter().all(|sum| *sum <= 106.0));
}

//! The dispatcher, as C, C++ and Rust compilers and a reader of its JSON see it.

mod analysis_support;

use std::process::Command;

use analysis_support::{Study, With, assert_has, dataset, matrix_study, timed};
use serde_json::{Value, json};

const FAILS: f64 = f64::NAN;

fn dispatch(study: &Study, options: &str) -> Value {
    let ended = study.succeed(&format!("dispatch in --out out --name k --json {options}"));
    assert_eq!(ended.stdout, study.read("out/k_dispatch.json"));
    study.json("out/k_dispatch.json")
}

/// One field of the configuration for each call, as the docs say to read the JSON.
fn by_json(dispatcher: &Value, field: &str, arguments: &Value) -> String {
    let inputs = dispatcher["inputs"].as_array().unwrap();
    let input = |name: &Value| {
        &arguments[inputs
            .iter()
            .position(|input| input["name"] == *name)
            .unwrap()]
    };
    let mut node = &dispatcher["tree"];
    while let Some(test) = node.get("if") {
        let holds = if let Some(factors) = test["product"].as_array() {
            let product: f64 = factors
                .iter()
                .map(|name| input(name).as_f64().unwrap())
                .product();
            Some(product) < test["below"].as_f64()
        } else if let Some(step) = test["multiple_of"].as_i64() {
            input(&test["input"]).as_i64().unwrap() % step == 0
        } else {
            test["equal"]
                .as_object()
                .unwrap()
                .iter()
                .all(|(name, value)| input(&json!(name)) == value)
        };
        node = &node[if holds { "then" } else { "else" }];
    }
    let value =
        &dispatcher["configurations"][node["configuration"].as_u64().unwrap() as usize][field];
    match dispatcher["caps"].get(field) {
        Some(cap) => value.as_i64().min(input(cap).as_i64()).unwrap().to_string(),
        None => value.as_str().map_or(value.to_string(), str::to_owned),
    }
}

/// Compiles and runs the header and the module, and checks that both agree with the JSON.
fn picks(study: &Study, (field, member): (&str, &str), calls: &[Value]) -> Vec<String> {
    let dispatcher = study.json("out/k_dispatch.json");
    let expected = Vec::from_iter(calls.iter().map(|call| by_json(&dispatcher, field, call)));
    let (format, cast) = match dispatcher["configurations"][0][field].is_string() {
        true => ("%s", ""),
        false => ("%d", "(int)"),
    };
    let (mut c, mut rust) = (String::new(), String::new());
    for call in calls.iter().map(Value::to_string) {
        let arguments = &call[1..call.len() - 1];
        c += &format!("printf(\"{format}\\n\", {cast}k_dispatch({arguments}).{member});\n");
        rust += &format!("println!(\"{{}}\", k::dispatch({arguments}).{member});\n");
    }
    assert_eq!(printed(study, &c, &rust), expected);
    expected
}

/// The parameter `T` for each call, or 0 where no configuration is valid.
fn valid_tiles(study: &Study, calls: &[Value]) -> Vec<i64> {
    let (mut c, mut rust) = (String::new(), String::new());
    for call in calls.iter().map(Value::to_string) {
        let all = &call[1..call.len() - 1];
        c += &format!(
            "printf(\"%d\\n\", k_try_choose({all}) < 0 ? 0 : (int)k_dispatch({all}).t);\n"
        );
        rust += &format!(
            "println!(\"{{}}\", k::try_choose({all}).map_or(0, |_| k::dispatch({all}).t));\n"
        );
    }
    Vec::from_iter(
        printed(study, &c, &rust)
            .iter()
            .map(|line| line.parse().unwrap()),
    )
}

/// The lines that these statements print, which must be the same in C, C++ and Rust.
fn printed(study: &Study, c: &str, rust: &str) -> Vec<String> {
    let include = "#include \"out/k_dispatch.h\"\n".repeat(2);
    study.write(
        "main.c",
        format!("#include <stdio.h>\n{include}int main(void) {{\n{c}}}\n"),
    );
    study.write(
        "main.rs",
        format!("#[path = \"out/k_dispatch.rs\"]\nmod k;\nfn main() {{\n{rust}}}\n"),
    );
    let strict = "-Wall -Wextra -Wpedantic -Werror main.c -o main";
    let builds = [
        format!("cc -std=c99 {strict}"),
        format!("c++ -x c++ -O2 -ffast-math {strict}"),
        "rustc --edition 2024 -D warnings main.rs".to_owned(),
    ];
    let [c, cpp, rust] = builds.map(|build| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{build} && ./main")]);
        let output = shell.current_dir(study.path("")).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{build}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    });
    assert_eq!([&c, &c], [&cpp, &rust]);
    c.lines().map(String::from).collect()
}

/// Collects a program that is faster the larger its `T` is.
fn collect(study: &Study, space: &str) {
    let program = "[program]\nrun = 'echo took $((1000 / {T})) s'\ntime = 'took (\\S+) s'";
    study.write(
        "k.toml",
        format!("{program}\n[measure]\nrepeats = 1\n{space}"),
    );
    study.succeed("collect k.toml --data in");
}

fn sizes<const N: usize>(sizes: [i64; N]) -> [Value; N] {
    sizes.map(|size| json!([size]))
}

fn tiles(n: i64, times: &[f64]) -> Vec<Value> {
    let results = (1..)
        .zip(times)
        .map(|(tile, time)| (json!({"T": tile}), *time));
    dataset(json!({"N": n}), &Vec::from_iter(results))
}

#[test]
fn sizes_that_were_never_measured_get_a_tile_that_fits() {
    // Small matrices are best whole, large powers of two in tiles of 4, and the rest in tiles of 16.
    let study = Study::of(&matrix_study(|size, tile| match (size, tile) {
        (..=33, _) if tile == size => 1.0,
        (64 | 128 | 256, 4) => 1.0,
        (63 | 65 | 127 | 129 | 255 | 257, 16) => 1.0,
        _ => 2.0,
    }));
    let quality = &dispatch(&study, "")["machines"][0];
    assert_eq!(
        (&quality["configurations"], &quality["leaves"]),
        (&json!(3), &json!(3))
    );
    assert_eq!(quality["fitted"]["worst_loss"], 0.0);
    let calls = [3, 20, 33, 100, 1000, 1024].map(|size| json!([size]));
    let tiles = picks(&study, ("CT_BLOCK_SIZE", "ct_block_size"), &calls);
    assert_eq!(tiles, ["3", "20", "33", "16", "16", "4"]);
}

#[test]
fn the_stated_loss_decides_how_few_and_held_out_inputs_are_really_held_out() {
    let study = Study::of(
        &[
            tiles(10, &[1.0, 1.04, 3.0]),
            tiles(20, &[1.0, 1.04, 3.0]),
            tiles(40, &[3.0, 1.0, 3.0]),
            tiles(50, &[3.0, 1.0, 3.0]),
            tiles(1000, &[3.0, 1.5, 1.0]),
        ]
        .concat(),
    );
    for (option, count) in [
        ("--loss 0", 3),
        ("--loss 60%", 1),
        ("--loss 0.05", 2),
        ("", 2),
    ] {
        assert_eq!(
            dispatch(&study, option)["configurations"]
                .as_array()
                .unwrap()
                .len(),
            count
        );
    }
    let quality = &dispatch(&study, "")["machines"][0];
    let near = |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 1e-6;
    assert!(near(&quality["fitted"]["mean_loss"], 0.08 / 5.0));
    // Nothing but its own times speaks for the third tile on the largest input.
    assert_eq!(quality["inputs"][4]["held_out_configuration"], "T=2");
    assert!(near(&quality["held_out"]["mean_loss"], 0.58 / 5.0));
    let text = study.succeed("dispatch in --out out").stdout;
    assert!(text.contains("mean 11.6%, worst 50.0% (N=1000)"), "{text}");
}

#[test]
fn a_configuration_is_kept_from_inputs_where_it_may_be_wrong_or_forbidden() {
    // The third is wrong on one input, and the second does not exist under 100.
    let study = Study::of(
        &[
            tiles(10, &[2.0]),
            tiles(100, &[2.0, 1.0, FAILS]),
            tiles(200, &[2.0, 1.0, 0.5]),
            tiles(400, &[2.0, 1.0, 0.99]),
        ]
        .concat(),
    );
    dispatch(&study, "");
    let calls = [99, 100, 199, 200, 201, 400].map(|n| json!([n]));
    assert_eq!(
        picks(&study, ("T", "t"), &calls),
        ["1", "2", "2", "3", "2", "2"]
    );
}

#[test]
fn a_new_input_gets_a_configuration_that_meets_the_constraints_or_none() {
    let study = Study::new();
    let space = "[inputs]\nN = [64, 128]\n[params]\nT = [2, 4, 16]\n[derived]\nREST = 'N % T'\n";
    collect(&study, space);
    assert_eq!(dispatch(&study, "")["requires"], json!([null]));

    // Every record meets them, so this measures nothing.
    collect(
        &study,
        &format!("{space}[constraints]\nwhole = 'REST == 0'\nfits = '2 * T <= N'"),
    );
    study.succeed("merge in --data merged");
    let ended = study.succeed("dispatch merged --out out");
    assert_has(
        &ended.stdout,
        &[
            "0: T=16, where N % 16 == 0 and 32 <= N",
            "1 further",
            "aborts",
        ],
    );
    assert_eq!(ended.stderr, "");
    let calls = sizes([64, 4096, 32, 16, 100, 4, 2, 101, 0, i64::MAX - 15]);
    assert_eq!(
        valid_tiles(&study, &calls),
        [16, 16, 16, 2, 2, 2, 0, 0, 0, 0]
    );
    let tree = &study.json("out/k_dispatch.json")["tree"];
    assert_eq!(*tree, json!({"configuration": 0, "otherwise": [1]}));

    // The records alone do not tell, and the spec does.
    std::fs::remove_dir_all(study.path("in/k/.fingerprints")).unwrap();
    assert_has(
        &study.succeed("dispatch in --out out").stderr,
        &["checks none", "--spec"],
    );
    assert_eq!(dispatch(&study, "--spec k.toml")["tree"], *tree);
}

#[test]
fn generated_code_works_out_constraints_as_the_spec_does() {
    let study = Study::new();
    let constraints = [
        "(N / 4) % T == 0 or -N // 5 % 3 == 1 and KIND == 'row'",
        "ceil(N / T) * T - N < 3 if N & 1 else (N | 2) ^ 1 != 7",
        "1 / (N - 16) != max(N, 2) ** 2",
    ];
    let named = (0..)
        .zip(constraints)
        .map(|(at, text)| format!("c{at} = \"{text}\"\n"));
    let space = "[inputs]\nN = [64, 128]\nKIND = ['row']\n[params]\nT = [4]\n[constraints]\n";
    collect(&study, &format!("{space}{}", String::from_iter(named)));
    dispatch(&study, "");
    let cases = Vec::from_iter((-20..50_i64).flat_map(|n| [(n, "row"), (n, "col")]));
    let is_valid = |&(n, kind): &(i64, &str)| {
        (n % 16 == 0 || (-n).div_euclid(5).rem_euclid(3) == 1 && kind == "row")
            && if n & 1 == 1 {
                (-n).rem_euclid(4) < 3
            } else {
                (n | 2) ^ 1 != 7
            }
            && n != 16
    };
    let calls = Vec::from_iter(cases.iter().map(|case| json!(case)));
    let expected = Vec::from_iter(cases.iter().map(|case| 4 * i64::from(is_valid(case))));
    assert_eq!(valid_tiles(&study, &calls), expected);
}

#[test]
fn ranges_that_depend_on_an_input_are_constraints_too() {
    let study = Study::new();
    let divisors = "[d for d in range(1, min(N, 5)) if N % d == 0]";
    let range = format!("T = {{ values = '{divisors}', when = 'N > 6', otherwise = 1 }}");
    collect(&study, &format!("[inputs]\nN = [8, 12]\n[params]\n{range}"));
    dispatch(&study, "");
    assert_eq!(valid_tiles(&study, &sizes([4, 8, 9, 400])), [1, 4, 1, 4]);

    let study = Study::new();
    collect(
        &study,
        "[inputs]\nN = [8, 12]\n[params]\nT = [1, 4]\n[constraints]\nc = 'N % T == 0'",
    );
    assert_eq!(
        dispatch(&study, "")["requires"],
        json!(["N % 4 == 0", null])
    );

    let study = Study::new();
    collect(
        &study,
        "[inputs]\nN = [3, 5, 6, 9]\n[params]\nT = '[N] + [2**i for i in range(3) if 2**i < N]'",
    );
    assert_eq!(dispatch(&study, "")["requires"], json!([null]));
    assert_eq!(valid_tiles(&study, &sizes([1, 7, 100])), [1, 7, 100]);
}

#[test]
fn what_code_cannot_check_goes_to_measured_inputs_alone() {
    let study = Study::new();
    let space = "[inputs]\nN = [64, 256]\n[params]\nT = [1, 8]\n[constraints]\n";
    collect(&study, &format!("{space}root = 'T == 1 or T <= sqrt(N)'"));
    let ended = study.succeed("dispatch in --out out");
    assert_has(&ended.stderr, &["cannot check the constraint `root`"]);
    assert_eq!(
        valid_tiles(&study, &sizes([16, 64, 100, 256])),
        [1, 8, 1, 8]
    );
    assert_eq!(
        dispatch(&study, "--unchecked")["tree"],
        json!({"configuration": 0})
    );
}

#[test]
fn a_measured_input_is_served_where_code_would_get_the_constraint_wrong() {
    let study = Study::new();
    let space = "[inputs]\nN = [3, 6]\n[params]\nT = [2, 3]\n[constraints]\n";
    collect(&study, &format!("{space}half = 'N % (T / 2) == 0'"));
    assert_has(
        &study.succeed("dispatch in --out out --name k").stderr,
        &["`half`"],
    );
    assert_eq!(valid_tiles(&study, &sizes([3, 4, 6])), [3, 2, 3]);
}

#[test]
fn a_devices_limits_are_no_constraints_of_the_dispatcher() {
    let study = Study::new();
    study.write(
        "k.cl",
        "__kernel void k(__global float *y) { y[get_global_id(0)] = 1; }",
    );
    let kernel = "[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = ['N']\nlocal = ['min(N, T)']";
    let rest = "arguments = [{ name = 'y', type = 'f32', length = 'N' }]\n[params]\nT = [8]";
    study.write(
        "k.toml",
        format!("{kernel}\n{rest}\n[inputs]\nN = [64, 256]"),
    );
    study.succeed("collect k.toml --data in");
    assert_eq!(dispatch(&study, "")["tree"], json!({"configuration": 0}));
}

#[test]
fn what_the_spec_has_since_ruled_out_is_not_picked() {
    let study = Study::new();
    let space = |tiles: &str| format!("[inputs]\nN = [64, 256]\n[params]\nT = {tiles}\n");
    let picked = |options| dispatch(&study, options)["configurations"].clone();
    collect(&study, &space("[1, 2, 4, 8]"));
    assert_eq!(picked(""), json!([{"T": 8}]));
    collect(&study, &space("[1, 2, 4]"));
    assert_eq!(picked(""), json!([{"T": 4}]));
    study.write(
        "k.toml",
        study.read("k.toml") + "[constraints]\nsmall = 'T < 4'",
    );
    assert_eq!(picked("--spec k.toml"), json!([{"T": 2}]));
}

#[test]
fn a_record_that_lacks_a_parameter_is_not_picked() {
    let mut records = [tiles(10, &[3.0, 2.0, 2.5]), tiles(100, &[3.0, 1.0, 2.0])].concat();
    records[4]
        .as_object_mut()
        .unwrap()
        .remove("param.T")
        .unwrap();
    let configurations = &dispatch(&Study::of(&records), "")["configurations"];
    let tiles = configurations
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["T"].clone());
    assert_eq!(Value::from_iter(tiles), json!([2]));
}

#[test]
fn a_timeout_counts_as_a_failure_and_a_run_that_was_cut_off_does_not() {
    for (status, expected) in [("timeout", [1, 2, 1, 1]), ("cut_off", [1, 2, 2, 2])] {
        let mut records = [tiles(10, &[2.0, FAILS]), tiles(100, &[2.0, 1.0])].concat();
        records[1]["status"] = json!(status);
        let study = Study::of(&records);
        dispatch(&study, "");
        assert_eq!(valid_tiles(&study, &sizes([10, 100, 101, 500])), expected);
    }
    // Each has failed somewhere, so neither is trusted with a new size.
    let study = Study::of(&[tiles(10, &[1.0, FAILS]), tiles(20, &[FAILS, 1.0])].concat());
    dispatch(&study, "");
    assert_eq!(valid_tiles(&study, &sizes([10, 15, 20])), [1, 0, 2]);
}

#[test]
fn every_type_of_value_any_name_and_several_devices_compile() {
    let odd = "a \"b\" \\ ??/ */ é";
    let mut records = Vec::new();
    for (device, flipped) in [("GPU */ one", false), ("GPU two", true)] {
        for (layout, transposed, scale) in [
            ("row", true, 0.5),
            ("row", false, 0.5),
            ("row", false, 8.0),
            ("col", false, 0.5),
        ] {
            let is_first_best = (layout == "row" && !transposed && scale < 1.0) != flipped;
            let results = [
                (
                    json!({"type": odd, "TYPE": 0.25, "int": true}),
                    if is_first_best { 1.0 } else { 3.0 },
                ),
                (json!({"type": "plain", "TYPE": 2, "int": false}), 2.0),
            ];
            let own = dataset(
                json!({"device": layout, "fn": transposed, "N": scale}),
                &results,
            );
            records.extend(
                own.into_iter()
                    .map(|record| record.with(json!({"device": device}))),
            );
        }
    }
    let study = Study::of(&records);
    assert_eq!(
        dispatch(&study, "")["machines"].as_array().unwrap().len(),
        2
    );
    let calls = [
        json!(["row", false, 0.6, "GPU */ one"]),
        json!(["row", true, 0.5, "GPU */ one"]),
        json!(["row", false, 7.0, "GPU */ one"]),
        json!(["col", false, 0.5, "GPU */ one"]),
        json!(["row", false, 0.6, "GPU two"]),
        json!(["col", false, 0.5, "a new one"]),
    ];
    assert_eq!(
        picks(&study, ("type", "type_"), &calls),
        [odd, "plain", "plain", "plain", "plain", odd]
    );
}

#[test]
fn a_product_of_inputs_can_decide_and_a_label_is_no_input() {
    let shapes = [(8, 8), (2, 32), (32, 2), (32, 32), (8, 128), (128, 8)];
    let records = shapes.map(|(m, n)| {
        let results = [
            (json!({"T": 1}), if m * n < 100 { 1.0 } else { 3.0 }),
            (json!({"T": 2}), 2.0),
        ];
        dataset(
            json!({"layer": format!("conv{m}-{n}"), "M": m, "N": n}),
            &results,
        )
    });
    let study = Study::of(&records.concat());
    assert_eq!(
        dispatch(&study, "")["tree"]["if"],
        json!({"product": ["M", "N"], "below": 256.0})
    );
    let calls = [
        json!([1, 200]),
        json!([17, 17]),
        json!([4_000_000_000_000_i64, 4_000_000_000_000_i64]),
    ];
    assert_eq!(picks(&study, ("T", "t"), &calls), ["1", "2", "2"]);
}

#[test]
fn results_that_give_no_dispatcher_say_why() {
    let two = [tiles(1, &[1.0]), tiles(2, &[1.0])].concat();
    let other = |changes: Value| {
        let copies = [tiles(1, &[1.0]), tiles(2, &[1.0])].concat().into_iter();
        [
            two.clone(),
            copies.map(|record| record.with(changes.clone())).collect(),
        ]
        .concat()
    };
    for (records, options, cause) in [
        (vec![timed("-O3", 1.0)], "", "two or more datasets"),
        (tiles(1, &[1.0]), "", "two or more datasets"),
        (two.clone(), "--loss 5", "5% or 0.05"),
        (
            other(json!({"experiment": "b", "param.U": 1})),
            "",
            "--where experiment=GLOB",
        ),
        (
            other(json!({"compiler": "Clang"})),
            "",
            "--where compiler=GLOB",
        ),
        (
            other(json!({"cpu": "Arm", "param.U": 1})),
            "",
            "different inputs or parameters",
        ),
    ] {
        let ended = Study::of(&records).run(&format!("dispatch in {options}"));
        assert!(
            ended.status == 2 && ended.stderr.contains(cause),
            "{}",
            ended.stderr
        );
    }
}

fn tile(size: u32, tile: u32, seconds: f64) -> Value {
    let (dataset, keys) = (
        format!("N={size}"),
        json!({"input.N": size, "param.T": tile}),
    );
    let record = timed("", seconds).with(keys);
    record.with(json!({"dataset": dataset, "baseline": tile == 4, "resolution_s": 0.001}))
}

#[test]
fn an_input_with_times_too_short_to_trust_still_rules_out_the_wrong_and_the_slow() {
    let wrong = json!({"status": "wrong_output", "time_s": null, "times_s": []});
    for on_the_smallest in [tile(8, 64, 0.1), tile(8, 64, 0.1).with(wrong)] {
        let mut records = vec![tile(8, 4, 0.002), on_the_smallest];
        records.extend(
            [512, 1024]
                .map(|n| [tile(n, 4, 2.0), tile(n, 64, 1.0)])
                .concat(),
        );
        let study = Study::of(&records);
        assert_has(
            &study.succeed("dispatch in").stderr,
            &["count as equal on: N=8"],
        );
        let dispatcher = dispatch(&study, "");
        assert_eq!(
            [8, 512].map(|n| by_json(&dispatcher, "T", &json!([n]))),
            ["4", "64"]
        );
    }
}

#[test]
fn a_dataset_that_was_not_measured_since_an_edit_is_left_out() {
    let old = json!({"fingerprint": "old", "at": "2001-01-01T00:00:00Z"});
    let mut records = Vec::from([100, 512].map(|n| tile(n, 64, 1.0).with(old.clone())));
    records.extend([512, 1024].map(|n| tile(n, 4, 2.0)));
    let study = Study::of(&records);
    assert_has(&study.succeed("dispatch in").stderr, &["left out", "N=100"]);
    assert_eq!(by_json(&dispatch(&study, ""), "T", &json!([100])), "4");
}

#[test]
fn an_early_record_that_lacks_an_input_does_no_harm() {
    let mut records = vec![tile(8, 4, 2.0).with(json!({"at": "2001-01-01T00:00:00Z"}))];
    let both = [8, 512]
        .map(|n| [tile(n, 4, 2.0), tile(n, 64, 1.0)])
        .concat();
    records.extend(both.into_iter().map(|it| it.with(json!({"input.K": 1}))));
    let dispatcher = dispatch(&Study::of(&records), "");
    assert_eq!(by_json(&dispatcher, "T", &json!([8, 1])), "64");
}

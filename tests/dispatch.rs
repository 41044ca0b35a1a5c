//! The dispatcher, as C, C++ and Rust compilers and a reader of its JSON see it.

mod analysis_support;

use std::process::Command;

use analysis_support::{Study, With, dataset, matrix_study, timed};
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
    for build in [
        format!("cc -std=c99 {strict}"),
        format!("c++ -x c++ {strict}"),
        "rustc --edition 2024 -D warnings main.rs".to_owned(),
    ] {
        let mut shell = Command::new("sh");
        let output = shell
            .arg("-c")
            .arg(format!("{build} && ./main"))
            .current_dir(study.path(""))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{build}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert_eq!(
            Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines()),
            expected,
            "{build}"
        );
    }
    expected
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

//! The files that `export` writes.

mod analysis_support;

use std::fs::File;
use std::process::Command;

use analysis_support::*;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::{Value, json};
use tunewright::store::Record;

fn mixed_records() -> Study {
    let values = |tile: Value, rate: Value, kind: Value| json!({"param.TILE": tile, "param.RATE": rate, "param.KIND": kind, "param.ON": true, "input.N": 64});
    Study::of(&[
        timed("-O3", 2.0)
            .with(values(json!(8), json!(1), json!(1)))
            .with(json!({"metric.gflops": 1.5})),
        failed("-O2", "crashed", "line 1,\n\"line 2\"").with(values(
            json!(null),
            json!(0.5),
            json!("x"),
        )),
    ])
}

#[test]
fn csv_has_a_row_per_record_and_a_column_per_key() {
    let study = mixed_records();
    study.succeed("export in --format csv --out out/all.csv");
    assert_eq!(
        study.columns("all", "flags param.TILE param.RATE input.N baseline status times_s time_s metric.gflops message"),
        ["-O3|8|1|64|true|ok|[2.02, 2.0]|2|1.5|", "-O2||0.5|64|false|crashed|[]|||line 1,\n\"line 2\""]
    );
    let every_key = serde_json::to_value(tunewright::store::Record::default()).unwrap();
    let header = study.read("out/all.csv");
    let header = Vec::from_iter(header.lines().next().unwrap().split(','));
    for key in every_key.as_object().unwrap().keys() {
        assert!(header.contains(&key.as_str()), "{key}");
    }
}

#[test]
fn parquet_and_arrow_are_properly_typed() {
    let study = mixed_records();
    study.succeed("export in --format parquet --out out/all.parquet");
    study.succeed("export in --format arrow --out out");
    let open = |name| File::open(study.path(name)).unwrap();
    let mut parquet = ParquetRecordBatchReader::try_new(open("out/all.parquet"), 100).unwrap();
    let mut arrow =
        arrow_ipc::reader::FileReader::try_new(open("out/records.arrow"), None).unwrap();
    let batches: [RecordBatch; 2] = [parquet.next(), arrow.next()].map(|b| b.unwrap().unwrap());
    for batch in batches {
        assert_eq!(batch.num_rows(), 2);
        for (name, kind) in [
            (
                "at",
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            ),
            ("baseline", DataType::Boolean),
            ("param.ON", DataType::Boolean),
            ("param.RATE", DataType::Float64),
            ("param.KIND", DataType::Utf8),
            ("binary_bytes", DataType::Int64),
            ("device", DataType::Utf8),
        ] {
            assert_eq!(batch[name].data_type(), &kind, "{name}");
        }
        let floats = |array: &dyn Array| Vec::from_iter(array.as_primitive::<Float64Type>());
        assert_eq!(floats(&batch["time_s"]), [Some(2.0), None]);
        assert_eq!(
            floats(&batch["times_s"].as_list::<i32>().value(0)),
            [Some(2.02), Some(2.0)]
        );
        assert_eq!(
            Vec::from_iter(batch["param.TILE"].as_primitive::<Int64Type>()),
            [Some(8), None]
        );
        assert_eq!(batch["param.KIND"].as_string::<i32>().value(0), "1");
    }
}

#[test]
fn many_records_keep_their_order_and_filters_apply() {
    let record =
        |n: u32| timed("-O3", f64::from(n)).with(json!({"dataset": format!("d{}", n % 10)}));
    let study = Study::of(&Vec::from_iter((1..=20_000).map(record)));
    study.succeed("export in --format csv --out out/all.csv --where dataset=d[1-9]");
    let kept = (1..=20_000).filter(|n| n % 10 != 0).map(|n| n.to_string());
    assert!(study.columns("all", "time_s").into_iter().eq(kept));
}

#[test]
fn formulas_stay_text_and_flags_stay_flags() {
    let names = [
        "=1+1",
        "@SUM(A1)",
        "+x",
        "-2+cmd|' /C calc'!A0",
        "-O3 -march=x86-64",
        "-1",
    ];
    let study = Study::of(&names.map(|name| timed("-O3", 1.0).with(json!({"dataset": name}))));
    study.succeed("export in --format csv --out out/all.csv");
    let guarded = names
        .iter()
        .enumerate()
        .map(|(n, name)| "'".repeat(usize::from(n < 4)) + name);
    assert_eq!(study.columns("all", "dataset"), Vec::from_iter(guarded));
}

#[test]
fn an_export_cannot_overwrite_records() {
    let study = mixed_records();
    let before = study.read("in/first.jsonl");
    assert_eq!(
        study
            .run("export in --format csv --out in/first.jsonl")
            .status,
        2
    );
    assert_eq!(study.read("in/first.jsonl"), before);
    let ended = study.run("export in --format csv --out in/first.jsonl/x.csv");
    assert_eq!(ended.status, 1);
    assert_has(&ended.stderr, &["cannot write in/first.jsonl/x.csv"]);
}

#[test]
fn ck_files_have_the_scripts_shapes_without_its_faults() {
    let study = Study::new();
    study.snapshot(&["-O3 -a", "-O3 -b", "-O3 -c"]);
    study.entry(
        "1",
        "y",
        &[
            point("-O3", 4.0),
            point("-O3 -a", 2.0),
            point("-O3 -b", 0.1),
            point("-z", 1.0),
        ],
    );
    study.entry(
        "2",
        "x",
        &[
            point("-O3", 3.0),
            point("-O3 -a", 2.0),
            point("-O3 -b", 6.0),
        ],
    );
    study.entry("3", "z", &[point("-O3", 3.0), point("-O3 -b", 3.0)]);
    study.succeed("export in --format ck --out out");
    let name = "zip ; pack";
    let [first, second, none] = [2.0, 1.5, 1.0].map(|x| json!({"improvement": x, "name": name}));
    assert_eq!(
        study.json("out/init_reactions_tmp_info.json"),
        json!({
            "bench_index": {"1": name, "2": name, "3": name},
            "classes": {"GCC 7": {"-O3": [none], "-O3 -a": [first, second], "-O3 -b": [], "-O3 -c": []}},
            "improvements": {"GCC 7": {name: 2.0}},
            "individual_flags": {"GCC 7": {"-O3": [first, second, none], "-a": [first, second]}},
            "opts": {"GCC 7": {"-O3": 0, "-O3 -a": 1, "-O3 -b": 2, "-O3 -c": 3}},
        })
    );
    let stem = "out/init_reactions_tmp_heatmap_GCC_7_zip_pack";
    let cells = json!([[1, 1, 1.5], [1, 2, 0.5], [2, 1, 2.0], [3, 2, 1.0]]);
    assert_eq!(
        study.json(&format!("{stem}.json")),
        json!({"axis_y_labels": [0, 1, 2, 3], "table": {"0": cells}})
    );
    assert_eq!(
        study.json(&format!("{stem}.results.json")),
        json!({"1": {"x": "1.500", "y": "2.000"}, "2": {"x": "0.500", "z": "1.000"}})
    );
}

#[test]
fn ck_files_of_the_sample_agree_with_the_scripts_own() {
    let Some(study) = Study::of_ck_sample() else {
        return;
    };
    study.succeed("export in --format ck --out out --where experiment=*-cbest");
    let script = "in/ck-rpi3/script/rpi3-all-autotune-multiple-datasets";
    let [ours, theirs] =
        ["out", script].map(|at| study.json(&format!("{at}/init_reactions_tmp_info.json")));
    let keys = |json: &Value| Vec::from_iter(json.as_object().unwrap().keys().cloned());
    assert_eq!(keys(&ours), keys(&theirs));
    assert_eq!(ours["opts"]["GCC 7.1.0"], theirs["opts"]["GCC 7.1.0"]);
    assert_eq!(
        keys(&ours["classes"]["GCC 7.1.0"]),
        keys(&theirs["classes"]["GCC 7.1.0"])
    );
    let results = study.json("out/init_reactions_tmp_heatmap_GCC_7.1.0_rhash_sha3.results.json");
    assert_eq!(
        keys(&results),
        Vec::from_iter((1..=13).map(|n| n.to_string()))
    );
    assert_eq!(results["6"]["txt-verse-novel-0001"], "1.476");
}

#[test]
fn every_key_of_a_record_has_a_column() {
    let rare = json!({"trained_on": "photo", "objective": "max:x", "objective_samples": [2.0]});
    let record: Record = serde_json::from_value(timed("-O3", 1.0).with(rare)).unwrap();
    let study = Study::of(&[json!(record)]);
    study.succeed("export in --format csv --out out/");
    let row = &study.table("records")[0];
    for key in json!(record).as_object().unwrap().keys() {
        row.get(key);
    }
    assert_eq!(row.pick("trained_on objective"), "photo|max:x");
}

#[test]
fn a_table_that_pandas_wrote_back_still_holds_its_counts() {
    let floats = json!({"binary_bytes": 9000.0, "confirmation_size": 2.0, "param.X": null});
    let wrong = json!({"binary_bytes": 0.5, "param.Y": 1});
    let study = Study::of(&[
        timed("-O2", 1.0).with(wrong),
        timed("-O3", 1.0).with(floats),
    ]);
    let ended = study.succeed("export in --format csv --out out/");
    assert_has(
        &ended.stderr,
        &["first.jsonl:1", "expected a count, found `0.5`"],
    );
    assert_eq!(
        study.columns("records", "binary_bytes confirmation_size"),
        ["9000|2"]
    );
    assert!(!study.read("out/records.csv").contains("param."));
}

fn two_sizes() -> Study {
    let results = |times: [f64; 2]| [(json!({"T": 1}), times[0]), (json!({"T": 2}), times[1])];
    let sizes = [(8, [f64::NAN; 2]), (16, [0.003, 0.002])];
    Study::of(
        &sizes
            .map(|(n, times)| dataset(json!({"N": n}), &results(times)))
            .concat(),
    )
}

#[test]
fn a_workload_that_does_not_fit_a_format_costs_only_its_own_file() {
    let study = two_sizes();
    let ended = study.run("export in --format header --out out/");
    assert_eq!(ended.status, 2);
    assert_has(&ended.stderr, &["zip, N=8: no configuration has a time"]);
    assert_eq!(study.list("out"), ["zip_N_16_Zen.h"]);
}

#[test]
fn kernel_tuners_files_are_read_again_and_never_overwritten_by_their_own_export() {
    let study = two_sizes();
    for (format, file) in [
        ("cltune", "A.json"),
        ("clblast", "B.JSON"),
        ("t4", "C.JSON"),
    ] {
        study.succeed(&format!(
            "export in --where dataset=N=16 --format {format} --out theirs/{file}"
        ));
    }
    let quoted = study
        .read("theirs/C.JSON")
        .replace(":2.0,", ":\"2.0\",")
        .replace("[2.02,2.0]", "[\"2.02\",\"2.0\"]");
    assert_eq!(quoted.matches("\"2.0\"").count(), 2);
    study.write("theirs/C.JSON", quoted);
    assert_eq!(
        study
            .succeed("analyze theirs --out out --plot-formats svg")
            .stderr,
        ""
    );
    assert_eq!(
        study.columns(
            "best",
            "experiment program dataset device best_params best_s speedup"
        ),
        [
            "A|zip|N=16|Zen|T=2|0.002|1.5",
            "B|zip|n=16|Zen|T=2 PRECISION=32|0.002|1.5",
            "C|zip|N=16|Zen|T=2|0.002|1.5"
        ]
    );
    let before = study.read("theirs/A.json");
    let ended = study.run("export theirs/A.json --format cltune --out theirs/A.csv");
    assert_has(
        &ended.stderr,
        &["would overwrite its source, theirs/A.json"],
    );
    assert_eq!((ended.status, study.read("theirs/A.json")), (2, before));
}

#[test]
fn one_file_of_many_experiments_and_many_files_of_one_name_merge_whole() {
    let of = |number: usize| timed("-O3", 1.0).with(json!({"experiment": format!("e{number}")}));
    let study = Study::of(&Vec::from_iter((0..100).map(of)));
    for colleague in 0..3 {
        study.write(&format!("in/{colleague}/first.jsonl"), of(0).to_string());
    }
    let merge = format!(
        "ulimit -n 40 && '{}' merge in",
        env!("CARGO_BIN_EXE_tunewright")
    );
    for expected in ["Added 103 records", "Added 0 records"] {
        let output = Command::new("sh")
            .args(["-c", &merge])
            .current_dir(study.path(""))
            .output()
            .unwrap();
        assert_has(&String::from_utf8_lossy(&output.stdout), &[expected]);
    }
    study.succeed("export data --format csv --out out/");
    assert_eq!(study.table("records").len(), 103);
}

#[test]
fn a_file_that_is_read_only_in_part_says_so() {
    let (study, deep) = (Study::new(), "[".repeat(100_000) + &"]".repeat(100_000));
    for (odd, cause) in [
        ("1e999", "out of range"),
        (deep.as_str(), "recursion limit"),
    ] {
        let cache = format!(
            r#"{{"1": {{"A": 1, "time": 1}}, "2": {{"A": {odd}}}, "3": {{"A": 3, "time": 1}}}}"#
        );
        study.write(
            "in/k.json",
            format!(r#"{{"tune_params_keys": ["A"], "cache": {cache}}}"#),
        );
        let ended = study.succeed("export in --format csv --out out/");
        assert_has(
            &ended.stderr,
            &["k.json: it cannot be read past 1 result", cause],
        );
    }
    study.write("pretty.jsonl", format!("{:#}", timed("-O3", 1.0)));
    assert_has(
        &study.run("analyze pretty.jsonl").stderr,
        &["one JSON record a line"],
    );
}

//! The files that `export` writes.

mod analysis_support;

use std::fs::File;

use analysis_support::*;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::{Value, json};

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

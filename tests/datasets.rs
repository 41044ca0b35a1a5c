//! `export --format ml`, and the tools that read what it writes.

mod analysis_support;
mod support;

use std::collections::{BTreeSet, HashMap};

use analysis_support::{Study, With, assert_has, failed, read_csv, shared, timed, workload};
use serde_json::{Value, json};

const EXPORT: &str = "export in --format ml --out out";

fn of(program: &str, dataset: &str) -> Value {
    json!({"experiment": program, "program": program, "dataset": dataset})
}

fn small() -> Study {
    let mut records = workload(of("zip", "text"), &[("-O3 -flto", 2.0), ("-O2", 0.5)]);
    records[0] = records[0]
        .clone()
        .with(json!({"feature.loops": 7, "feature.=odd": 0.5}));
    records.extend(workload(of("zip", "photo"), &[("-O3 -flto", 1.04)]));
    records.push(failed("-O2", "wrong_output", "differs").with(of("zip", "photo")));
    records.extend(workload(of("=cmd()", "a"), &[("-O2", 1.25)]));
    // Neither a parameter's gain nor a second experiment makes a row.
    records.push(
        timed("-O2", 0.1)
            .with(of("=cmd()", "a"))
            .with(json!({"param.TILE": 8})),
    );
    records.extend(workload(
        of("zip", "text").with(json!({"experiment": "again"})),
        &[("-O2", 0.9)],
    ));
    records.extend(workload(of("alone", "a"), &[]));
    Study::of(&records)
}

#[test]
fn the_tables_hold_every_reaction_with_nulls_classes_and_labels() {
    let study = small();
    study.succeed(EXPORT);
    let (odd, photo, text) = (
        "'=cmd() ; pack ; a",
        "zip ; pack ; photo",
        "zip ; pack ; text",
    );
    let rows = |table: &str, workload: &str, columns: &str| {
        let rows = study
            .table(table)
            .into_iter()
            .filter(|row| row.get("workload") == workload);
        Vec::from_iter(rows.map(|row| row.pick(columns)))
    };
    assert_eq!(
        study.columns("solutions", "solution flags"),
        ["0|-O3", "1|-O3 -flto", "2|-O2"]
    );
    assert_eq!(
        study.columns("groups", "workload program compiler machine"),
        [
            format!("{odd}|'=cmd()|GCC 12|Zen"),
            format!("{photo}|zip|GCC 12|Zen"),
            format!("{text}|zip|GCC 12|Zen")
        ]
    );
    let reactions = |workload| rows("reactions", workload, "solution speedup status");
    assert_eq!(reactions(text), ["0|1|ok", "1|2|ok", "2|0.5|ok"]);
    assert_eq!(reactions(photo), ["0|1|ok", "1|1.04|ok", "2||wrong_output"]);
    assert_eq!(reactions(odd), ["0|1|ok", "1||missing", "2|1.25|ok"]);
    assert_eq!(
        study.columns("classes", "class speedup"),
        ["2|1.25", "0|1", "1|2"]
    );
    assert_eq!(
        rows("flag_labels", text, "flag label"),
        ["-O2|false", "-O3|true", "-flto|true"]
    );
    assert_eq!(
        rows("flag_labels", odd, "flag label"),
        ["-O2|true", "-O3|false", "-flto|"]
    );
    assert_eq!(rows("features", text, "loops '=odd run_time_s"), ["7|0.5|"]);
    assert_eq!(rows("features", photo, "loops run_time_s"), ["|1"]);
    assert_eq!(study.columns("folds", "fold"), ["1", "0", "0"]);
    assert_has(
        &study.read("out/DATA_CARD.md"),
        &[
            "3 workloads of 2 programs",
            "7 of 9 reactions",
            "a speedup of 1.05",
            "| GCC 12 | Zen | 3 |",
            "| loops | float | Loops |",
        ],
    );

    let from = |path: &str| {
        study
            .succeed(&format!("predict evaluate {path} --json"))
            .stdout
    };
    assert_eq!(from("out"), from("in"));
    study.write(
        "out/groups.csv",
        study
            .read("out/groups.csv")
            .replace(",zip,zip,", ",zip,'=cmd(),"),
    );
    study.succeed(&format!("{EXPORT} --threshold 1.01"));
    assert_eq!(
        study.columns("folds", "fold"),
        ["0"; 3],
        "the edited application is kept"
    );
    assert_eq!(study.columns("classes", "class"), ["2", "1", "1"]);
    let nothing = study.run(&format!("{EXPORT} --where program=alone"));
    assert_eq!(nothing.status, 1);
    assert_has(&nothing.stderr, &["several sets of flags"]);
}

#[test]
fn compilers_share_one_numbering_and_all_speedups_one_baseline() {
    let mut records = workload(of("a", "x"), &[("-O2", 1.1), ("-Os", 1.2)]);
    records.extend(workload(of("b", "x"), &[("-O2", 1.3)]));
    records.extend(workload(
        of("a", "x").with(json!({"compiler": "Clang 14"})),
        &[("-O1", 1.4), ("-Os", 1.5)],
    ));
    for (program, flags, seconds) in [
        ("c", "-O2", 3.0),
        ("c", "-O3", 2.0),
        ("d", "-O2", 1.0),
        ("d", "-O1", 2.0),
    ] {
        records.push(
            timed(flags, seconds)
                .with(of(program, "x"))
                .with(json!({"baseline": flags == "-O2"})),
        );
    }
    let study = Study::of(&records);
    assert_has(
        &study.succeed(EXPORT).stderr,
        &["left out 1 workload with another baseline"],
    );
    assert_eq!(
        study.columns("solutions", "solution flags"),
        ["0|-O3", "1|-O2", "2|-Os", "3|-O1"]
    );
    let reactions = study.columns("reactions", "workload solution speedup");
    for cell in [
        "a ; pack ; x ; Clang 14 ; Zen|2|1.5",
        "a ; pack ; x ; GCC 12 ; Zen|2|1.2",
        "c ; pack ; x ; GCC 12 ; Zen|1|0.666667",
    ] {
        assert!(
            reactions.contains(&cell.to_owned()),
            "{cell} in {reactions:#?}"
        );
    }
    let folds = study.columns("folds", "fold");
    assert_eq!(
        folds[0], folds[1],
        "a program stays together across compilers"
    );
}

#[test]
fn the_ck_sample_gives_the_published_speedups() {
    let Some((study, expected)) = Study::of_ck_sample().zip(shared("ck/expected-speedups.csv"))
    else {
        return;
    };
    study.succeed(EXPORT);
    let flags = HashMap::<_, _>::from_iter(
        study
            .table("solutions")
            .iter()
            .map(|row| (row.pick("solution"), row.pick("flags"))),
    );
    let groups = study.table("groups");
    let keys = "compiler program command dataset";
    let identity = HashMap::<_, _>::from_iter(
        groups
            .iter()
            .map(|row| (row.get("workload"), row.pick(keys))),
    );
    assert_eq!(BTreeSet::from_iter(identity.values()).len(), groups.len());
    let reactions = study.table("reactions");
    assert_eq!(reactions.len(), groups.len() * flags.len());
    let cell = |row: &analysis_support::Row| {
        (
            (
                identity[row.get("workload")].clone(),
                flags[row.get("solution")].clone(),
            ),
            row.pick("speedup"),
        )
    };
    let exported = HashMap::<_, _>::from_iter(reactions.iter().map(cell));
    study.succeed("export in --format csv --out records.csv");
    let records = read_csv(study.path("records.csv"));
    let of_entry = HashMap::<_, _>::from_iter(
        records
            .iter()
            .map(|row| (row.get("experiment"), row.pick(keys))),
    );
    for row in read_csv(&expected)
        .iter()
        .filter(|row| !row.get("solution").is_empty())
    {
        assert_eq!(
            exported[&(of_entry[row.get("entry")].clone(), row.pick("flags"))],
            row.pick("speedup")
        );
    }
}

#[test]
fn pandas_polars_and_duckdb_see_the_types_and_the_example_learns() {
    let mut records = Vec::new();
    for n in 0..20 {
        let (unrolled, linked) = if n % 2 == 0 { (2.0, 1.0) } else { (1.0, 2.0) };
        let mut own = workload(
            of(&format!("={n}"), "x"),
            &[
                ("-O3 -funroll-loops", unrolled),
                ("-O3 -flto", linked),
                ("-O1", 0.5),
            ][..2 + n / 19],
        );
        own[0] = own[0].clone().with(json!({"feature.loops": n % 2}));
        records.extend(own);
    }
    let study = Study::of(&records);
    study.succeed(EXPORT);
    let script = format!(
        r#"
import duckdb, pandas, polars, runpy, sys
kinds = {{"solution": "int", "class": "int", "fold": "int", "speedup": "float", "loops": "float", "label": "bool"}}
synonyms = {{"int": ["int"], "float": ["float", "double"], "bool": ["bool"], "text": ["str", "varchar", "object"]}}
for table in "solutions reactions features groups classes flag_labels folds".split():
    for form in ["csv", "parquet"]:
        path = f"{out}/{{table}}.{{form}}"
        a, b, c = (getattr(tool, "read_" + form)(path) for tool in (pandas, polars, duckdb))
        # Plain pandas has no boolean with nulls.
        types = a.dtypes.to_dict() | ({{"label": a.label.convert_dtypes().dtype}} if "label" in a else {{}})
        for columns in [types.items(), b.schema.items(), zip(c.columns, c.types)]:
            for name, kind in columns:
                assert any(word in str(kind).lower() for word in synonyms[kinds.get(name, "text")]), (path, name, kind)
        if table == "reactions":
            assert a.speedup.isna().sum() == b["speedup"].null_count() == len(c.filter("speedup is null")) == 19
            assert a.workload[0].startswith("'=" if form == "csv" else "=")
sys.argv = ["train.py", "{out}"]
runpy.run_path("{example}")
"#,
        out = study.path("out").display(),
        example = support::bundled("examples/train.py"),
    );
    if let Some(printed) = support::python(&support::Project::new(""), &script) {
        assert_eq!(
            printed,
            "speedup on held-out programs: 2.000\nlimit: 2.000\n"
        );
    }
}

#[test]
fn edited_applications_outlast_an_export_that_leaves_them_out() {
    let study = small();
    study.succeed(EXPORT);
    let edited = study
        .read("out/groups.csv")
        .replace(",zip,zip,", ",zip,office,");
    study.write("out/groups.csv", &edited);
    study.succeed(&format!("{EXPORT} --where program==cmd()"));
    study.succeed(EXPORT);
    assert_has(&study.read("out/groups.csv"), &[",zip,office,"]);
}

#[test]
fn prediction_learns_each_compiler_from_its_own_baseline_and_nothing_from_noise() {
    let mut records = Vec::new();
    for program in ["a", "b", "c"] {
        let lucky = workload(of(program, "x"), &[("-O3 -fno-gcse", 1.25)]);
        records.extend(
            lucky
                .into_iter()
                .map(|it| it.with(json!({"binary_hash": "one"}))),
        );
        let rust = of(program, "x").with(json!({"compiler": "rustc 1.91"}));
        records.push(
            timed("-Copt-level=3", 4.0)
                .with(rust.clone())
                .with(json!({"baseline": true})),
        );
        records.push(timed("-Copt-level=2", 1.0).with(rust));
    }
    let ended = Study::of(&records).succeed("predict evaluate in --json");
    let scores: Value = serde_json::from_str(&ended.stdout).unwrap();
    // No gain with one compiler, and four times with the other.
    assert!(
        (scores["top1"].as_f64().unwrap() - 2.0).abs() < 1e-9,
        "{scores}"
    );
}

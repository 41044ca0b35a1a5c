//! Typed values, ranges that depend on others, conditions, and tuples of inputs.

mod support;

use std::collections::BTreeSet;

use serde_json::json;
use support::{Json, Project, assert_mentions, timed};

const TOOK: &str = "echo took 1.000 s";

/// The values under some keys, for each configuration and input that the search measured.
fn measured(project: &Project, keys: &[&str]) -> BTreeSet<String> {
    project.succeed("collect spec.toml --repeats 1");
    let line = |record: &Json| Vec::from_iter(keys.iter().map(|k| record[k].to_string())).join(" ");
    project.records().iter().map(line).collect()
}

fn datasets(project: &Project, options: &str, key: &str) -> Vec<String> {
    let plan = project.json(&format!("plan spec.toml {options}"));
    let datasets = plan["datasets"].as_array().unwrap().iter();
    datasets
        .map(|d| d[key].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn values_keep_their_types_from_the_spec_to_the_command_and_the_record() {
    let project = timed(
        "echo {I} {F} {S} {B} $NAME $ON >> seen; echo took 1.000 s",
        "[params]\nI = [-3]\nF = [0.5]\nS = ['a b;c']\nB = [true]\n[inputs]\nt = [{ NAME = '7', ON = false }]",
    );
    let keys = [
        "param.I",
        "param.F",
        "param.S",
        "param.B",
        "input.NAME",
        "input.ON",
    ];
    let expected = r#"-3 0.5 "a b;c" true "7" false"#.to_owned();
    assert_eq!(measured(&project, &keys), [expected].into());
    assert_mentions(&project.read("seen"), &["-3 0.5 a b;c 1 7 0\n"]);
}

#[test]
fn a_range_follows_earlier_parameters() {
    let params = "[params]\nX = 'range(4, 29, 4)'\nY = 'range(4, max(BOUND, 8), 4)'\n[derived]\nBOUND = '128 // X'";
    let mut expected = BTreeSet::new();
    for x in (4..=28).step_by(4) {
        let ys = (4..32).step_by(4).filter(|y| *y == 4 || x * y < 128);
        expected.extend(ys.map(|y| format!("{x} {y}")));
    }
    assert_eq!(
        measured(&timed(TOOK, params), &["param.X", "param.Y"]),
        expected
    );
}

#[test]
fn the_baseline_is_the_first_value_of_the_range_at_hand() {
    let spec = "[params]\nA = [1, 2, 3]\nB = '[A * N, 1]'\n[inputs]\nN = [1, 5]\n";
    let project = timed(TOOK, spec);
    assert_eq!(datasets(&project, "", "baseline"), ["A=1 B=1", "A=1 B=5"]);
    let project = timed(TOOK, &format!("{spec}[baseline]\nA = 3"));
    assert_eq!(datasets(&project, "", "baseline"), ["A=3 B=3", "A=3 B=15"]);
}

#[test]
fn a_parameter_that_does_not_apply_has_one_value() {
    let project = timed(
        TOOK,
        r#"[params]
        STEP = [0, 2]
        TILE = { values = "range(2, 5, STEP)", when = "STEP > 0", otherwise = 0 }
        PAD = { values = [false, true], when = "TILE == 4" }"#,
    );
    let expected = ["0 0 false", "2 2 false", "2 4 false", "2 4 true"];
    let keys = ["param.STEP", "param.TILE", "param.PAD"];
    assert_eq!(measured(&project, &keys), expected.map(String::from).into());
    assert_eq!(project.json("plan spec.toml")["valid"], json!(4));
}

#[test]
fn tuples_move_together_however_they_are_written() {
    let expected = ["M=1 N=2 T=a", "M=1 N=2 T=b", "M=3 N=4 T=a", "M=3 N=4 T=b"];
    let with = |tuples: &str| timed(TOOK, &format!("[inputs]\nshape = {tuples}\nT = ['a', 'b']"));
    for tuples in [
        "[{ M = 1, N = 2 }, { N = 4, M = 3 }]",
        "{ names = ['M', 'N'], values = [[1, 2], [3, 4], [1, 2]] }",
    ] {
        assert_eq!(datasets(&with(tuples), "", "dataset"), expected);
    }
    let project = with("{ file = 'shapes.csv' }");
    for file in [
        "M,N,Remarks\n1,2\n3,4,",
        "\u{feff}sep=;\r\nM; N;\r\n\r\n1; 2;\r\n;;\r\n\"3\";4;\r\n",
        "# sizes, by layer\nM\tN\r1\t2\r3\t4\r",
    ] {
        project.write("shapes.csv", file);
        assert_eq!(datasets(&project, "", "dataset"), expected, "{file:?}");
    }
    let pairs = ["1 2", "3 4"].map(String::from);
    assert_eq!(measured(&project, &["input.M", "input.N"]), pairs.into());

    // The file is a list of values, so a new row costs only its own measurements.
    project.write("shapes.csv", "M,N\n1,2\n3,4\n5,6\n");
    let old = || {
        project
            .records()
            .iter()
            .filter(|r| r["input.M"] != 5)
            .count()
    };
    let before = old();
    assert_eq!(measured(&project, &["input.M"]).len(), 3);
    assert_eq!(old(), before);
}

#[test]
fn the_command_line_selects_and_replaces_tuples() {
    let project = timed(
        TOOK,
        "[inputs]\nshape = [{ M = 1, N = 2 }, { M = 3, N = 4 }]",
    );
    project.write("other.csv", "N,M,note\n8,7,x\n");
    for (options, expected) in [
        ("--input M=3", &["M=3 N=4"][..]),
        ("--input M=5,6 --input N=7,8", &["M=5 N=7", "M=6 N=8"]),
        ("--input M=5,6 --input N=7", &["M=5 N=7", "M=6 N=7"]),
        (
            "--input shape=5,6 --input shape=other.csv",
            &["M=5 N=6", "M=7 N=8"],
        ),
    ] {
        assert_eq!(datasets(&project, options, "dataset"), expected);
    }
    for (options, cause) in [
        ("--input M=9", "give each of: M, N"),
        ("--input M=1,2,3 --input N=1,2", "as many values"),
        ("--input shape=1", "a value for each of: M, N"),
        ("--input shap=1,2", "did you mean `shape`?"),
    ] {
        assert_mentions(
            &project.fail(&format!("plan spec.toml {options}"), 2),
            &[cause],
        );
    }
}

#[test]
fn mistakes_name_their_place_and_cause() {
    for (tables, cause) in [
        ("[params]\nA = 'range(B)'\nB = [1]", "earlier parameters"),
        ("[params]\nA = [0]\nB = 'range(A)'", "always empty"),
        ("[params]\nA = [3]\nB = 'range(A / 2)'", "needs integers"),
        (
            "[params]\nA = 'range(9)'\nB = 'range(A + 900000)'",
            "limited to",
        ),
        (
            "[params]\nA = { values = [1], wen = 'true' }",
            "did you mean `when`?",
        ),
        (
            "[inputs]\nN = [0, 1]\n[params]\nA = 'range(N)'",
            "empty for N=0",
        ),
        ("[inputs]\ns = [[1, 2]]", "no names"),
        ("[inputs]\ns = 's.csv'", "{ file = \"s.csv\" }"),
        ("[inputs]\ns = { file = 'gone.csv' }", "gone.csv"),
        (
            "[inputs]\ns = [{ M = 1, N = 2 }, { M = 1 }]",
            "`N` is missing",
        ),
        (
            "[inputs]\ns = { names = ['M', 'N'], values = [[1]] }",
            "each of: M, N",
        ),
        ("[inputs]\nM = [1]\ns = [{ M = 1 }]", "defined twice"),
    ] {
        assert_mentions(
            &timed(TOOK, tables).fail("plan spec.toml", 2),
            &["spec.toml:", cause],
        );
    }
    let project = timed(TOOK, "[inputs]\ns = { file = 's.csv' }");
    for (file, cause) in [
        ("1,2\n3,4", "line 1: `1` is not a name"),
        ("M,N\n", "line 1: no row"),
        ("M,N\n1,2\n\n\n3", "line 5: there is no value for `N`"),
        ("M,N\n1,2,3", "line 2: `3` is in a column with no name"),
        ("M;N\n1;0,5", "line 2: `0,5` is ambiguous"),
        ("M\n1\n2O", "line 3: `2O` is text"),
    ] {
        project.write("s.csv", file);
        assert_mentions(&project.fail("plan spec.toml", 2), &["s.csv", cause]);
    }
}

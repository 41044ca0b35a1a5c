//! Results over many inputs and machines: CK's aggregate, and the plots.

mod analysis_support;

use analysis_support::{Study, With, matrix_study};
use serde_json::{Value, json};

/// The best tile is 4 on one machine, and 16 on the other.
fn two_machines() -> Study {
    let study = Study::new();
    for (cpu, platform, best) in [("Zen", "Linux", 4), ("Cortex", "Pi", 16)] {
        let seconds =
            |size: i64, tile: i64| size.pow(3) as f64 * if tile == best { 1e-9 } else { 2e-9 };
        let own = |record: Value| {
            let gflops = 2.0
                * record["input.CT_MATRIX_DIMENSION"]
                    .as_f64()
                    .unwrap()
                    .powi(3)
                / 1e9;
            let gflops = gflops / record["time_s"].as_f64().unwrap();
            record.with(json!({"cpu": cpu, "platform": platform, "metric.gflops": gflops}))
        };
        study.records(
            cpu,
            &Vec::from_iter(matrix_study(seconds).into_iter().map(own)),
        );
    }
    study
}

/// Each workload's CPU, dataset and best parameters.
fn winners(study: &Study, path: &str) -> Vec<String> {
    let ended = study.succeed(&format!(
        "analyze {path} --out out --plot-formats svg --json"
    ));
    let analysis: Value = serde_json::from_str(&ended.stdout).unwrap();
    let line = |row: &Value| {
        ["cpu", "dataset", "best_params"]
            .map(|key| row[key].as_str().unwrap().to_owned())
            .join(" ")
    };
    let mut lines = Vec::from_iter(analysis["best"].as_array().unwrap().iter().map(line));
    lines.sort();
    lines
}

#[test]
fn machines_keep_apart_in_the_aggregate_and_it_reads_back() {
    let study = two_machines();
    study.succeed("export in --format ck-input-aware --out all.json");
    let all = &study.json("all.json")["all"];
    assert_eq!(
        (&all[0]["cpu_name"], &all[0]["plat_name"]),
        (&json!("Cortex"), &json!("Pi"))
    );
    assert_eq!(all[1]["data"]["8"]["4"]["tmin"], 512.0 * 1e-9);
    assert!((all[1]["data"]["8"]["8"]["gflops"].as_f64().unwrap() - 1.0).abs() < 1e-12);
    let sizes = Vec::from_iter(all[1]["data"].as_object().unwrap().keys());
    assert!(sizes.len() == 18 && sizes.is_sorted(), "{sizes:?}");

    let ours = winners(&study, "in");
    assert!(ours.contains(&"Cortex CT_MATRIX_DIMENSION=257 CT_BLOCK_SIZE=16".to_owned()));
    assert!(ours.contains(&"Zen CT_MATRIX_DIMENSION=257 CT_BLOCK_SIZE=4".to_owned()));
    assert_eq!(winners(&study, "all.json"), ours);
}

#[test]
fn each_machine_gets_a_heatmap_and_a_plot_against_size() {
    let study = two_machines();
    study.analyze("");
    for (cpu, best) in [("Zen", 4), ("Cortex", 16)] {
        let size = study.read(&format!("out/plots/size_zip_pack_{cpu}.svg"));
        for text in [
            "gflops against size",
            "tuned for each input",
            "baseline",
            &format!("CT_BLOCK_SIZE={best}."),
        ] {
            assert!(size.contains(text), "no {text} in {size}");
        }
        let heatmap = study.read(&format!(
            "out/plots/inputs_CT_BLOCK_SIZE_zip_pack_{cpu}.svg"
        ));
        assert!(heatmap.contains(">whole<") && heatmap.contains(">257<"));
        let gains = if best == 4 { 18 } else { 13 };
        assert_eq!(heatmap.matches(">2.00<").count(), gains);
    }
    assert!(
        study
            .read("out/index.html")
            .contains("zip pack, all inputs")
    );
}

#[test]
fn partial_and_older_aggregates_give_what_they_have() {
    let study = Study::new();
    let data = json!({
        "8": {"1": {"tmin": 2.0}, "2": {"tmin": "0.5"}, "4": {}, "8": {"tmin": 0}},
        "9": {},
        "100": {"tmin": 1.0, "best_tile": 20, "tmax": 9.0, "tbs1": 4.0, "tbsn": 3.0, "bsn": 100},
    });
    study.write(
        "in/study.json",
        json!({"all": [{"cpu_name": "A", "plat_name": "B", "data": data}]}).to_string(),
    );
    let expected = [
        "A CT_MATRIX_DIMENSION=100 CT_BLOCK_SIZE=20",
        "A CT_MATRIX_DIMENSION=8 CT_BLOCK_SIZE=2",
    ];
    assert_eq!(winners(&study, "in"), expected);
    assert!(
        study
            .analyze("")
            .stderr
            .contains("skipped the tile \"8\" with the time 0 of size 8")
    );

    study.write(
        "in/study.json",
        r#"{"all": [{"cpu_name": "A", "data": {"8": "#,
    );
    assert!(study.run("analyze in").stderr.contains("study.json"));
}

#[test]
fn the_published_aggregate_is_written_again_as_it_was() {
    let Some(study) = Study::of_ck_sample() else {
        return;
    };
    let name = "autotune_for_input_aware_blas_fixed.json";
    let path = format!("in/ck-rpi3/script/rpi3-input-aware-autotune-blas/{name}");
    let best = winners(&study, &path);
    assert!(
        best.len() == 26
            && best.contains(&"BCM2709 CT_MATRIX_DIMENSION=512 CT_BLOCK_SIZE=8".to_owned())
    );
    study.succeed("export in --format ck-input-aware --out again/");
    study.succeed("export in --format ck --out reactions");
    assert!(
        !study
            .read("reactions/init_reactions_tmp_info.json")
            .contains("matmul")
    );
    let rounded = |file: &str| {
        let long = regex::Regex::new(r"(\.\d{9})\d+").unwrap();
        long.replace_all(&study.json(file).to_string(), "$1")
            .into_owned()
    };
    assert_eq!(rounded(&format!("again/{name}")), rounded(&path));
}

//! CLBlast's tuner output, of which there is a file for each device, size and stage.

mod analysis_support;

use analysis_support::{Study, assert_has};
use serde_json::json;

/// The times are in milliseconds, of `MWG` at 16 and at 32.
fn write(study: &Study, (card, size, stage): (&str, u32, u32), times: [f64; 2]) {
    let result = |(tile, time)| json!({"kernel": "Xgemm", "time": time, "parameters": {"MWG": tile, "PRECISION": 32}});
    let file = json!({
        "kernel_family": format!("xgemm_{stage}"), "precision": "32",
        "arg_m": size.to_string(), "arg_alpha": "2.00",
        "clblast_device_name": card, "clblast_device_architecture": "gfx803",
        "device": "Ellesmere", "device_vendor": "AMD", "device_type": "Accelerator", "device_core_clock": "1266",
        "results": Vec::from_iter([16, 32].into_iter().zip(times).map(result)),
    });
    study.write(
        &format!("in/{card}/{size}/clblast_xgemm_{stage}_32.json"),
        file.to_string(),
    );
}

#[test]
fn two_cards_of_one_chip_are_compared_by_the_best_of_all_their_files() {
    let study = Study::new();
    write(&study, ("RX480", 1024, 1), [9.0, 3.0]);
    write(&study, ("RX480", 1024, 2), [1.5, 1.0]);
    write(&study, ("RX580", 1024, 1), [4.0, 2.0]);
    study.analyze("");
    assert_eq!(
        study.columns("comparison", "device best_s"),
        ["RX480|0.001", "RX580|0.002"]
    );
}

#[test]
fn files_of_several_sizes_give_a_dispatcher() {
    let study = Study::new();
    write(&study, ("RX480", 64, 1), [1.0, 2.0]);
    write(&study, ("RX480", 4096, 1), [9.0, 3.0]);
    assert_has(
        &study.succeed("dispatch in").stdout,
        &["Xgemm", "MWG=16", "MWG=32", "2 inputs"],
    );
}

#[test]
fn a_file_is_exported_as_it_came_but_never_over_itself() {
    let study = Study::new();
    write(&study, ("RX480", 64, 1), [1.0, 2.0]);
    study.succeed("export in --format clblast --out out/");
    let (source, name) = ("in/RX480/64", "clblast_xgemm_1_32.json");
    let [theirs, ours] = [source, "out"].map(|folder| study.json(&format!("{folder}/{name}")));
    for (key, value) in theirs
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| *key != "device")
    {
        assert_eq!(ours[key], *value, "{key}");
    }
    let refused = study.run(&format!("export in --format header --out {source}/{name}"));
    assert_has(&refused.stderr, &["would overwrite its source"]);
}

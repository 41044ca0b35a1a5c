//! The bundled matrix products, on sizes that no tile divides.

mod support;

use std::fs;
use std::process::Command;

use support::{Json, Project, assert_mentions, assert_outcome, bundled, finish};

/// Runs a copy of a bundled spec with each of these configurations as its baseline, and gives
/// their records.
fn each(project: &Project, spec: &str, configurations: &[&str], arguments: &str) -> Vec<Json> {
    let (folder, name) = spec.split_once('/').unwrap();
    for file in fs::read_dir(bundled(&format!("kernels/{folder}"))).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), project.folder.join(file.file_name())).unwrap();
    }
    let mut spec: toml::Table = project.read(name).parse().unwrap();
    for configuration in configurations {
        let baseline: toml::Table = configuration.replace(' ', "\n").parse().unwrap();
        spec.insert("baseline".to_owned(), baseline.into());
        project.write(name, spec.to_string());
        project.succeed(&format!("collect {name} --budget 1 --fresh {arguments}"));
    }
    let mut records = project.records();
    records.iter().for_each(|r| assert_outcome(r, "ok", ""));
    records.dedup_by_key(|record| record["run"].clone());
    assert_eq!(records.len(), configurations.len());
    records
}

fn assert_matches_the_reference(spec: &str, shape: &str, configurations: &[&str]) {
    let api = std::env::var("TUNEWRIGHT_TEST_API").unwrap_or("opencl".to_owned());
    let arguments = format!("--api {api} --input shape={shape}");
    let records = each(&Project::new(""), spec, configurations, &arguments);
    assert!(records.iter().all(|record| record["check"] == "c"));
}

#[test]
fn the_sgemm_has_48_configurations_on_each_of_15_shapes() {
    let plan = Project::new("").json(&format!("plan {}", bundled("kernels/sgemm")));
    let datasets = plan["datasets"].as_array().unwrap();
    assert_eq!(datasets.len(), 15);
    assert_eq!(datasets[0]["dataset"], "X=64 Y=3024 Z=360");
    assert!(datasets.iter().all(|dataset| dataset["valid"] == 48));
}

#[test]
fn each_kind_of_sgemm_matches_the_reference() {
    let configurations = [
        "GEMM_TYPE=0 LWS_X=28 LWS_Y=4",
        "GEMM_TYPE=1 LWS_X=12 LWS_Y=8",
        "GEMM_TYPE=2 LWS_X=4 LWS_Y=12",
    ];
    assert_matches_the_reference("sgemm/sgemm.toml", "53,75,131", &configurations);
}

#[test]
fn the_wide_sgemm_matches_the_reference() {
    let configurations = [
        "LWS_X=8 LWS_Y=8 ROWS=3 COLUMNS=4 VECTOR=1 SPLIT_K=1 DEPTH=8 BUFFERS=2",
        "LWS_X=6 LWS_Y=4 ROWS=2 COLUMNS=4 VECTOR=2 SPLIT_K=4 DEPTH=12 BUFFERS=2",
        // The slices' sums do not all fit in local memory at once.
        "LWS_X=4 LWS_Y=4 ROWS=5 COLUMNS=8 VECTOR=4 SPLIT_K=8 DEPTH=4 BUFFERS=1",
    ];
    assert_matches_the_reference("sgemm/wide.toml", "67,140,52", &configurations);
}

#[test]
fn the_wide_c_product_is_the_product() {
    const N: usize = 131;
    let mut state = 1_u64;
    let mut element = || {
        state = (state.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (state >> 60) as i64 - 8
    };
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..N * N).map(|_| element())));
    let checksum = (0..N * N).fold(0_u64, |sum, at| {
        let c: i64 = (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum();
        (sum ^ c as u64 ^ sum >> 32).wrapping_mul(0x100000001b3)
    });

    let project = Project::new("");
    let configurations = [
        "VECTOR=4 ROWS=1 VECTORS=1 SPLIT_K=64 BLOCK_TILES=4",
        "VECTOR=8 ROWS=6 VECTORS=2 SPLIT_K=128 BLOCK_TILES=4 UNROLL=4",
        "VECTOR=16 ROWS=4 VECTORS=3 SPLIT_K=256 BLOCK_TILES=64 UNROLL=2",
    ];
    let size = format!("--input N={N}");
    for record in each(&project, "matmul/wide.toml", &configurations, &size) {
        let mut replay = Command::new("sh");
        replay.args(["-c", record["replay"].as_str().unwrap()]);
        let output = finish(replay.current_dir(&project.folder));
        assert_mentions(&output.stdout, &[&format!("checksum {checksum:016x}")]);
    }
}

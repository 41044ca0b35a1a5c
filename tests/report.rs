//! The plots, and the folder that they go into.

mod analysis_support;

use std::fs::File;
use std::io::BufReader;

use analysis_support::*;
use serde_json::json;

const HEATMAP: &str = "out/plots/heatmap_GCC_12_zip_pack";

#[test]
fn a_heatmap_says_the_same_as_svg_and_as_pdf() {
    let study = varied();
    study.succeed("analyze in --out out");
    let said = [
        "zip pack with GCC 12",
        "Dataset",
        "Solution",
        "text",
        "photo",
        "2.00",
        "0.50",
        "1.30",
        "-O3 (baseline)",
        "-O3 -flto",
        "winner, measured afresh",
        "winner, unconfirmed",
        "not measured",
        "failed",
        "too short to trust",
        "same binary as the baseline",
    ];
    let svg = texts(&study, &format!("{HEATMAP}.svg"));
    for text in said {
        assert!(
            svg.iter().any(|own| own == text),
            "{text} is not in {svg:?}"
        );
    }
    let Some(mut pdftotext) = tool(&["pdftotext"]) else {
        return;
    };
    let pdf = study.path(&format!("{HEATMAP}.pdf"));
    let output = pdftotext.arg("-raw").arg(pdf).arg("-").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_has(&String::from_utf8_lossy(&output.stdout), &said);
}

#[test]
fn a_png_shows_gains_blue_losses_red_and_text() {
    let study = Study::of(&workload(json!({}), &[("-O2", 2.0), ("-O1", 0.5)]));
    study.succeed("analyze in --out out");
    let file = File::open(study.path(&format!("{HEATMAP}.png"))).unwrap();
    let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    // A cell has about 6,000 pixels, and a shade of the colour bar under 200.
    for colour in [0x2166ac_u32, 0xb2182b, 0xf7f7f7, 0x1b1f24] {
        let same = pixels
            .chunks(3)
            .filter(|pixel| **pixel == colour.to_be_bytes()[1..]);
        assert!(same.count() > 3000, "{colour:x}");
    }
}

#[test]
fn heatmaps_name_every_row_and_column_from_1_by_1_to_300_by_100() {
    for (rows, columns) in [(1, 1), (300, 100)] {
        let flags = Vec::from_iter((1..columns).map(|n| format!("-O3 -fopt{n}")));
        let of_dataset = |row: usize| {
            let speedups = flags
                .iter()
                .map(|f| (f.as_str(), 1.0 + (row % 3 * f.len()) as f64 / 50.0));
            workload(
                json!({"dataset": format!("set-{row}")}),
                &Vec::from_iter(speedups),
            )
        };
        let study = Study::of(&Vec::from_iter((0..rows).flat_map(of_dataset)));
        study.analyze("");
        let texts = texts(&study, &format!("{HEATMAP}.svg"));
        assert_eq!(
            texts.iter().filter(|text| text.starts_with("set-")).count(),
            rows
        );
        assert!(flags.iter().all(|flags| texts.contains(flags)));
    }
}

#[test]
fn like_benchmarks_stand_together() {
    let of_program = |(n, name): (usize, &str)| {
        let (a, b) = if n % 2 == 0 { (2.0, 0.9) } else { (2.0, 1.9) };
        workload(
            json!({"program": name, "experiment": name}),
            &[("-a", a), ("-b", b)],
        )
    };
    let programs = ["p0", "p1", "p2", "p3"].into_iter().enumerate();
    let study = Study::of(&Vec::from_iter(programs.flat_map(of_program)));
    study.analyze("");
    let mut rows = texts(&study, "out/plots/heatmap_GCC_12.svg");
    rows.retain(|text| text.ends_with(" pack"));
    let odd = Vec::from_iter(rows.iter().map(|row| row.contains(['1', '3'])));
    assert_eq!(odd, [true, true, false, false]);
}

#[test]
fn thousands_of_solutions_give_a_small_page_with_the_leading_ones() {
    let record = |n: u32| {
        timed(
            "",
            1.0 + f64::from(n * 7919 % 5000) / 1000.0 + f64::from(n == 0),
        )
        .with(json!({"param.A": n / 100, "param.B": n % 100, "baseline": n == 0}))
    };
    let study = Study::of(&Vec::from_iter((0..5000).map(record)));
    study.analyze("");
    let best = &study.columns("best", "best_params")[0];
    let heatmap = texts(&study, &format!("{HEATMAP}.svg")).join(" ");
    assert_has(
        &heatmap,
        &[
            "The leading 24 of 5000 solutions",
            best,
            "A=0 B=0 (baseline)",
        ],
    );
    assert!(study.read("out/index.html").len() < 1_500_000);
    assert_eq!(study.table("speedups").len(), 5000);
}

#[test]
fn every_plot_comes_in_three_formats() {
    let study = varied();
    study.succeed("analyze in --out out");
    let files = study.list("out/plots");
    for (kind, title) in [
        ("progress", "Best time against evaluations"),
        ("spread", "Spread of times"),
        ("samples", "Samples of the confirmation"),
        ("effects", "Effect of each parameter"),
        (
            "pareto_binary_bytes",
            "Pareto front of time against binary size",
        ),
    ] {
        let stem = format!("{kind}_zip_pack_text");
        assert!(
            ["pdf", "png"]
                .iter()
                .all(|end| files.contains(&format!("{stem}.{end}")))
        );
        assert_has(
            &texts(&study, &format!("out/plots/{stem}.svg")).join(" "),
            &[title, "Time ("],
        );
    }
}

#[test]
fn a_large_study_plots_the_leading_workloads_unless_asked_for_all() {
    let of_dataset = |n| {
        workload(
            json!({"dataset": format!("d{n}")}),
            &[("-O2", f64::from(n))],
        )
    };
    let study = Study::of(&Vec::from_iter((1..=20).flat_map(of_dataset)));
    let plotted = |dataset| {
        study
            .path(&format!("out/plots/progress_zip_pack_{dataset}.svg"))
            .exists()
    };
    assert_has(&study.analyze("").stderr, &["plotted 16 of 20 workloads"]);
    assert!(plotted("d20") && !plotted("d2"));
    study.analyze("--all-plots");
    assert!(plotted("d2"));
}

#[test]
fn a_second_analysis_removes_its_stale_plots_and_nothing_else() {
    let study = varied();
    study.analyze("");
    study.write("out/plots/mine.svg", "mine");
    study.write("kept.txt", "kept");
    let list = "out/.tunewright/analyze-files.json";
    study.write(list, study.read(list).replacen('[', "[\"../kept.txt\",", 1));
    study.analyze("--where dataset=photo");
    let files = study.list("out/plots");
    assert!(
        !files.iter().any(|file| file.contains("_text")),
        "{files:?}"
    );
    assert_eq!(
        study.read("out/plots/mine.svg") + &study.read("kept.txt"),
        "minekept"
    );
}

#[test]
fn a_benchmark_row_is_the_geometric_mean_of_its_datasets() {
    let of = |dataset, speedup| workload(json!({"dataset": dataset}), &[("-O2", speedup)]);
    let study = Study::of(&[of("a", 4.5), of("b", 0.5)].concat());
    study.analyze("");
    let texts = texts(&study, "out/plots/heatmap_GCC_12.svg");
    assert!(texts.contains(&"1.50".to_owned()), "{texts:?}");
    assert_has(&texts.join(" "), &["Geometric mean"]);
}

#[test]
fn a_row_that_searched_alone_adds_only_its_winner_to_shared_columns() {
    let of = |program: &str, prefix: &str| {
        let flags = Vec::from_iter((1..=12).map(|n| (format!("-{prefix}{n}"), f64::from(n))));
        let speedups = Vec::from_iter(flags.iter().map(|(flags, gain)| (flags.as_str(), *gain)));
        workload(json!({"program": program}), &speedups)
    };
    let study = Study::of(&[of("a", "shared"), of("b", "shared"), of("c", "own")].concat());
    study.analyze("");
    let mut texts = texts(&study, "out/plots/heatmap_GCC_12.svg");
    assert_has(&texts.join(" "), &["14 of 25 solutions"]);
    texts.retain(|text| text.starts_with("-own"));
    assert_eq!(texts, ["-own12"]);
}

#[test]
fn over_300_rows_go_into_further_figures_and_sizes_keep_their_order() {
    let of = |n: u32| {
        let speedups = [("-O2", f64::from(1 + n % 2))];
        workload(
            json!({"dataset": format!("N={n}"), "input.N": n}),
            &speedups,
        )
    };
    let study = Study::of(&Vec::from_iter((0..302).flat_map(of)));
    study.analyze("");
    let mut rows = ["", "_2"]
        .map(|end| texts(&study, &format!("{HEATMAP}{end}.svg")))
        .concat();
    rows.retain(|text| text.starts_with("N="));
    assert_eq!(rows, Vec::from_iter((0..302).map(|n| format!("N={n}"))));
}

#[test]
fn files_are_named_by_what_tells_their_workloads_apart() {
    let path = |end: &str| format!("{}{end}", "folder/".repeat(30));
    let of =
        |cpu: &str, end: &str| workload(json!({"cpu": cpu, "dataset": path(end)}), &[("-O2", 1.2)]);
    let study = Study::of(&[of("Arm", "a"), of("Arm", "b"), of("Zen", "a")].concat());
    study.analyze("");
    let mut files = study.list("out/plots");
    assert!(
        files.contains(&"heatmap_GCC_12_zip_pack_Arm.svg".to_owned()),
        "{files:?}"
    );
    files.retain(|file| file.starts_with("progress"));
    let ends = files.iter().map(|file| &file[file.len() - 9..]);
    assert_eq!(
        Vec::from_iter(ends),
        ["a_Arm.svg", "a_Zen.svg", "b_Arm.svg"]
    );
}

#[test]
fn many_machines_keep_their_heatmaps_on_the_page_and_their_table_small() {
    let of = |n: usize| {
        workload(
            json!({"cpu": format!("cpu {n}")}),
            &[(&format!("-O3 -f{n}"), 1.2)],
        )
    };
    let study = Study::of(&Vec::from_iter((0..125).flat_map(of)));
    study.analyze("");
    assert_has(&study.read("out/index.html"), &["id=\"heatmaps\""]);
    assert_eq!(study.table("machine_winners").len(), 20 * 125 + 105);
}

#[test]
fn where_everything_failed_the_answer_says_how_and_blames_no_flag() {
    let study = Study::of(&[
        failed("-O3", "build_failed", "no such file"),
        failed("-O2", "crashed", ""),
    ]);
    assert_has(
        &study.analyze("").stdout,
        &["no baseline time: build failed"],
    );
    assert_eq!(study.columns("failures", "suspects"), ["", ""]);
    assert!(!study.read("out/index.html").contains("id=\"analysis\""));
}

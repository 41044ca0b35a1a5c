//! The plots, the page and the summary.

mod analysis_support;

use std::fs::File;
use std::io::BufReader;

use analysis_support::*;
use quick_xml::events::Event;
use serde_json::{Value, json};

const HEATMAP: &str = "out/plots/heatmap_GCC_12_zip_pack";

/// Two datasets: one with a confirmed winner and every kind of cell, one without.
fn varied() -> Study {
    let sized = |(n, record): (usize, Value)| record.with(json!({"binary_bytes": 9000 + 500 * n}));
    let mut records = vec![
        timed("-O3", 2.0).with(json!({"binary_hash": "a"})),
        timed("-O3 -flto", 1.0),
        timed("-O1", 4.0),
        timed("-O0", 20.0),
        timed("-O3 -g", 1.99).with(json!({"binary_hash": "a"})),
        failed("-Ofast", "wrong_output", "the sums differ"),
        timed("-Os", 0.001).with(json!({"resolution_s": 0.001})),
        confirmed("-O3", 2.0),
        confirmed("-O3 -flto", 1.25),
        confirmed("-O3 -g", 2.0),
    ];
    records.extend(workload(
        json!({"dataset": "photo", "check": "none"}),
        &[("-O1", 1.3)],
    ));
    Study::of(&Vec::from_iter(records.into_iter().enumerate().map(sized)))
}

/// The texts of an SVG file, which must be well formed.
fn texts(study: &Study, file: &str) -> Vec<String> {
    let svg = study.read(file);
    let mut reader = quick_xml::Reader::from_str(&svg);
    let mut texts = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) if tag.name().as_ref() == "text" => {
                let start = reader.buffer_position() as usize;
                let length = svg[start..].find("</text>").unwrap();
                let text = quick_xml::escape::unescape(&svg[start..start + length]);
                texts.push(text.unwrap().into_owned());
            }
            Event::Eof => return texts,
            _ => {}
        }
    }
}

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
fn the_markdown_summary_says_what_is_proven() {
    let study = varied();
    study.analyze("");
    assert_has(
        &study.read("out/summary.md"),
        &[
            "| zip pack, text | **1.60×** | 95% interval 1.",
            "| 2.000 s → 1.250 s | `-O3 -flto` |",
            "| zip pack, photo | 1.30× | unconfirmed, so no interval; output not checked |",
        ],
    );
}

/// Runs `script` in the page, alone in an empty folder, and returns what it returns.
fn in_chromium(study: &Study, script: &str) -> Option<Value> {
    let mut chromium = tool(&["chromium", "chromium-browser", "google-chrome"])?;
    let probe = format!(
        "<script>const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
         const result = JSON.stringify((() => {{ {script} }})());
         document.documentElement.replaceChildren(result);</script>"
    );
    study.write("alone/index.html", study.read("out/index.html") + &probe);
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium.args(["--disable-sync", "--window-size=1200,800", "--dump-dom"]);
    chromium.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    chromium.arg(format!(
        "--user-data-dir={}",
        study.path("profile").display()
    ));
    let output = chromium
        .arg(study.path("alone/index.html"))
        .output()
        .unwrap();
    let page = String::from_utf8(output.stdout).unwrap();
    let result = &page[page.find('{').expect("the page was loaded")..=page.rfind('}').unwrap()];
    let result = quick_xml::escape::unescape(result).unwrap();
    Some(result.parse().expect("the script ran to its end"))
}

#[test]
fn the_page_answers_first_and_its_tables_sort_and_filter() {
    let study = varied();
    study.analyze("");
    let script = r#"
        const at = $$('#speedups th').findIndex((th) => th.textContent == 'time');
        const times = () => $$('#speedups tbody tr:not([hidden])')
            .map((row) => row.cells[at].textContent).join();
        const sort = () => ($$('#speedups th button')[at].click(), times());
        const [up, down] = [sort(), sort()];
        $('#speedups input').value = 'FLTO text';
        $('#speedups input').dispatchEvent(new Event('input', { bubbles: true }));
        $('.card button').click();
        return {
            up, down, filtered: times(), copied: getSelection().toString().trim(),
            cards: $$('.card').map((card) => card.innerText),
            answerInView: $('.card').getBoundingClientRect().bottom < innerHeight,
            fitsWindow: document.documentElement.scrollWidth <= innerWidth,
            plots: $$('figure svg').filter((svg) => svg.getBoundingClientRect().width > 200).length,
            outside: $$('[src], link:not([href^="data:"]), [href*="//"]').length,
            rest: ['#failures', '#machines', '#solutions'].map((id) => $(id).innerText).join(),
        };"#;
    let Some(page) = in_chromium(&study, script) else {
        return;
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert_has(
        &text(&page["cards"][0]),
        &["confirmed", "1.60×", "95% interval", "-O3 -flto"],
    );
    assert_has(
        &text(&page["cards"][1]),
        &["unconfirmed", "1.30×", "output was not checked"],
    );
    assert_eq!(page["copied"], "-O3 -flto");
    assert_eq!(
        page["up"],
        "1.000 ms,769.2 ms,1.000 s,1.000 s,1.990 s,2.000 s,4.000 s,20.00 s,"
    );
    assert!(text(&page["down"]).starts_with("20.00 s,4.000 s"));
    assert_eq!(page["filtered"], "1.000 s");
    assert!(page["answerInView"] == true && page["fitsWindow"] == true);
    assert!(page["plots"].as_u64() >= Some(6) && page["outside"] == 0);
    assert_has(
        &text(&page["rest"]),
        &["the sums differ", "Zen", "cc -O1 zip.c && ./a.out"],
    );
}

#[test]
fn users_text_stays_text_everywhere() {
    let name = "../../</script><img src=x onerror=alert(1)>|`*\u{1b}\u{0}漢";
    let keys = [
        "experiment",
        "program",
        "command",
        "dataset",
        "compiler",
        "cpu",
        "replay",
    ];
    let identity = Value::from_iter(keys.map(|key| (key, name)));
    let mut records = workload(identity.clone(), &[(name, 2.0), ("-O1", 0.5), ("-O0", 0.2)]);
    records.push(failed("-Og", "crashed", name).with(identity));
    let study = Study::of(&records);
    let ended = study.succeed("analyze in --out out");
    assert!(!(ended.stdout + &ended.stderr).contains('\u{1b}'));
    assert_eq!(study.list("."), ["in", "out"]);
    let plots = study.list("out/plots");
    assert!(plots.len() >= 9);
    for file in plots.iter().filter(|file| file.ends_with(".svg")) {
        assert_has(
            &texts(&study, &format!("out/plots/{file}")).join(" "),
            &["</script><img"],
        );
    }
    let markdown = study.read("out/summary.md");
    let row = markdown
        .lines()
        .find(|line| line.contains("2.00×"))
        .unwrap();
    assert!(!markdown.contains('<') && row.replace("\\|", "").matches('|').count() == 7);
    let script = "return { images: $$('img').length, shown: $('.card code').textContent };";
    let Some(page) = in_chromium(&study, script) else {
        return;
    };
    assert_eq!(page["images"], 0);
    assert_has(
        page["shown"].as_str().unwrap(),
        &["</script><img src=x onerror=alert(1)>"],
    );
}

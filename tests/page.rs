//! The page, in a real browser, and the Markdown summary.

mod analysis_support;

use analysis_support::*;
use serde_json::Value;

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

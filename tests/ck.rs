//! Reading CK repositories: the public sample, and made-up ones for each irregularity.

mod analysis_support;

use analysis_support::*;
use serde_json::json;

#[test]
fn the_sample_gives_the_expected_results() {
    let Some(study) = Study::of_ck_sample() else {
        return;
    };
    study.analyze("--where experiment=*-cbest");
    let expected = |name| read_csv(shared(name).unwrap());

    let theirs =
        "entry compiler program command dataset baseline_s n_points best_flags best_speedup class";
    let ours = theirs
        .replace("entry", "experiment")
        .replace("best_speedup", "speedup");
    let best = expected("ck/expected-best.csv");
    assert_eq!(
        study.columns("best", &ours),
        Vec::from_iter(best.iter().map(|row| row.pick(theirs)))
    );
    assert_eq!(study.columns("best", "verdict"), ["unconfirmed"; 5]);

    let mut speedups = study.table("speedups");
    speedups.retain(|row| row.get("flags") != "-O3" && row.get("status") != "missing");
    let sorted = |rows: &[Row], entry| {
        let columns = format!("{entry} solution flags time_s speedup");
        let mut rows = Vec::from_iter(rows.iter().map(|row| row.pick(&columns)));
        rows.sort();
        rows
    };
    assert_eq!(speedups.len(), 69);
    assert_eq!(
        sorted(&speedups, "experiment"),
        sorted(&expected("ck/expected-speedups.csv"), "entry")
    );
}

#[test]
fn every_irregularity_of_the_sample_is_read() {
    let Some(study) = Study::of_ck_sample() else {
        return;
    };
    let ended = study.analyze("");
    assert!(!ended.stderr.contains("warning"), "{}", ended.stderr);
    // 14 entries with 192 points, and the input-aware study.
    assert_has(&ended.stdout, &["40 workloads, from 395 records"]);
    let (best, speedups) = (study.table("best"), study.table("speedups"));
    let of = |entry: &str, columns| {
        let row = best
            .iter()
            .find(|row| row.get("experiment").ends_with(entry));
        row.unwrap().pick(columns)
    };
    let count = |entry: &str, status| {
        let rows = speedups
            .iter()
            .filter(|row| row.get("experiment").ends_with(entry));
        rows.filter(|row| row.get("status") == status).count()
    };

    // An empty `meta`, a compiler without a name, and identity in `meta` alone.
    assert_eq!(
        of("pruned1", "compiler program command"),
        "GCC 7.1.0|cbench-automotive-susan|corners"
    );
    assert_eq!(of("empty-opt", "compiler"), "GCC 7.1.0");
    assert_eq!(
        of("zlib-encode-gcc7-cbest-frontier", "program cpu"),
        "zlib|BCM2709"
    );
    // No -O3 point, and two of them.
    assert_eq!(
        of("clang381-main", "compiler speedup class"),
        "Clang 3.8.1||"
    );
    assert_eq!(of("gcc4-cbest-frontier", "baseline_s"), "16.913424");
    assert_eq!(of("unrar-gcc7-cbest-frontier", "baseline_s"), "15.788522");
    assert_has(
        &ended.stderr,
        &["two -O3 points, 16.91 s to 21.33 s: the faster"],
    );
    // None of the snapshot's solutions, and only some of them.
    assert_eq!(of("rnd-frontier", "speedup"), "1.054014");
    assert_eq!(
        of("rnd-frontier", "class"),
        of("rnd-frontier", "best_flags")
    );
    assert_eq!(count("7z-encode-gcc7-cbest", "missing"), 6);
    // Empty flags, no flags, failed builds, and failed though timed.
    assert_eq!(count("empty-opt", "ok"), 2);
    assert_eq!(
        [count("co-design", "ok"), count("co-design", "invalid")],
        [71, 2]
    );
    assert_eq!(count("fuzzing2", "build_failed"), 11);
    assert!(
        speedups
            .iter()
            .all(|row| row.get("speedup").is_empty() || row.number("speedup") > 0.0)
    );
    // The same workload in two entries.
    let mut members = study.columns("classes", "program compiler speedup");
    members.retain(|member| member.starts_with("unrar"));
    assert_eq!(
        members,
        ["unrar|GCC 4.9.2|1.426079", "unrar|GCC 7.1.0|1.070505"]
    );

    let replay = "ck replay experiment:rpi3-rhash-sha3-gcc7-cbest --point=";
    assert_has(
        &study.read("out/index.html"),
        &[replay, "frequency changed"],
    );
    study.analyze("--where program=slam* --pareto accuracy_ate_mean");
    assert!(study.table("pareto").len() > 1);
}

#[test]
fn missing_failed_and_too_short_are_three_statuses() {
    let study = Study::new();
    study.snapshot(&["-a", "-b", "-c", "-d", "-e", "-f"]);
    let broken = |flags, key: &str, value| point(flags, 1.0).with(json!({key: value}));
    study.entry(
        "one",
        "text",
        &[
            point("-O3", 1.0),
            point(" -a ", 0.5),
            point("-b", 0.49),
            broken("-d", &format!("{COMPILE}compilation_success#min"), "no"),
            broken("-e", &format!("{RUN}output_check_failed#min"), "yes"),
            broken("-f", &format!("{RUN}run_success#min"), "no"),
        ],
    );
    study.entry("short", "tiny", &[point("-O3", 0.4), point("-z", 0.6)]);
    study.analyze("--where experiment=one");
    assert_eq!(
        study.columns("speedups", "solution status speedup"),
        [
            "0|ok|1",
            "1|ok|2",
            "2|too_short|",
            "3|missing|",
            "4|build_failed|",
            "5|wrong_output|",
            "6|crashed|"
        ]
    );
    study.analyze("");
    assert_eq!(study.columns("best", "speedup class"), ["2|-a", "|"]);
}

#[test]
fn only_a_snapshot_solution_can_be_the_class_unless_none_was_measured() {
    let study = Study::new();
    study.snapshot(&["-a", "-b"]);
    study.entry(
        "both",
        "x",
        &[point("-O3", 4.0), point("-b", 2.0), point("-z", 1.0)],
    );
    study.entry("none", "y", &[point("-O3", 4.0), point("-z", 1.0)]);
    study.analyze("");
    assert_eq!(
        study.columns("best", "class class_solution"),
        ["-b|2", "-z|3"]
    );
    // The snapshot is found from inside the repository too.
    study.succeed("analyze in/experiment/both --out out --plot-formats svg");
    assert_eq!(
        study.columns("speedups", "solution flags"),
        ["0|-O3", "1|-a", "2|-b", "|-z"]
    );
}

#[test]
fn the_best_improvement_is_kept_and_a_workload_counts_once() {
    let study = Study::new();
    study.entry(
        "a",
        "x",
        &[point("-O3", 6.0), point("-a", 2.0), point("-b", 6.0)],
    );
    study.entry("b", "x", &[point("-O3", 2.0), point("-a", 1.0)]);
    study.entry("c", "y", &[point("-O3", 3.0), point("-a", 2.0)]);
    study.analyze("");
    assert_eq!(study.columns("best", "speedup"), ["3", "2", "1.5"]);
    assert_eq!(study.columns("improvements", "speedup"), ["3"]);
    assert_eq!(
        study.columns("classes", "experiment dataset"),
        ["a|x", "c|y"]
    );
}

#[test]
fn entries_of_one_name_in_two_repositories_are_not_pooled() {
    let (study, other) = (Study::new(), Study::new());
    study.entry("a", "x", &[point("-O3", 6.0), point("-a", 3.0)]);
    other.entry("a", "x", &[point("-O3", 1.0), point("-a", 2.0)]);
    study.analyze(&format!("{} in/experiment", other.path("in").display()));
    let mut speedups = study.columns("best", "speedup");
    speedups.sort();
    assert_eq!(speedups, ["1", "2"]);
}

#[test]
fn times_over_different_numbers_of_loops_are_made_comparable() {
    let study = Study::new();
    let looped =
        |flags, repeat| point(flags, 5.0).with(json!({format!("{RUN}repeat#min"): repeat}));
    study.entry("a", "x", &[looped("-a", 20), looped("-O3", 10)]);
    study.analyze("");
    assert_eq!(
        study.columns("speedups", "time_s speedup"),
        ["5|1", "2.5|2"]
    );
}

#[test]
fn a_point_reads_the_same_however_it_was_saved() {
    let fast = point("-a", 1.0).with(json!({"note": "ends in #min", "##x#min": "\"#min\": 7"}));
    let pretty = format!("{fast:#}");
    let utf16 = [0xfeff].into_iter().chain(pretty.encode_utf16());
    for saved in [
        fast.to_string().into_bytes(),
        format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n")).into(),
        pretty.replace("\": ", "\"\t:\n").into(),
        pretty
            .replacen('{', &format!("{{\"{RUN}accuracy#min\": NaN,"), 1)
            .into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ] {
        let study = Study::new();
        study.entry("a", "x", &[point("-O3", 2.0)]);
        study.write("in/experiment/a/ckp-1.flat.json", saved);
        study.write("in/experiment/a/ckp-1.features_flat.json", "not read");
        assert_eq!(study.analyze("").stderr, "");
        assert_eq!(study.columns("best", "class speedup"), ["-a|2"]);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_rest_goes_on() {
    let study = Study::new();
    study.entry("a", "x", &[point("-O3", 2.0), point("-a", 1.0)]);
    let text = format!("{:#}", point("-b", 0.75));
    let mut damaged = Vec::from_iter((0..text.len()).step_by(7).map(|end| text[..end].to_owned()));
    damaged.extend(["{}", "[1]", "{\"a\": }"].map(String::from));
    damaged.extend([
        text.replace("0.75", "0..75"),
        text.replace("success", "\0\0\0"),
    ]);
    for (number, text) in damaged.iter().enumerate() {
        study.write(&format!("in/experiment/a/ckp-bad{number}.flat.json"), text);
    }
    study.entry("b", "y", &[point("-O3", 2.0)]);
    study.write("in/experiment/b/.cm/meta.json", "{");
    study.write("in/slide/x-snapshot-gcc-7-autotuning/.cm/meta.json", "[]");
    let ended = study.analyze("");
    for number in 0..damaged.len() {
        assert_has(&ended.stderr, &[&format!("ckp-bad{number}.flat.json: ")]);
    }
    assert_has(
        &ended.stderr,
        &[
            "b/.cm/meta.json: EOF",
            "autotuning/.cm/meta.json",
            "at line",
        ],
    );
    assert_eq!(study.columns("best", "experiment speedup"), ["a|2", "b|1"]);
}

#[test]
fn scrambled_points_never_crash_the_reader() {
    let study = Study::new();
    study.entry("a", "x", &[point("-O3", 2.0)]);
    let mut random = fastrand::Rng::with_seed(7);
    for number in 0..300 {
        let mut bytes = point("-é", 1.0).to_string().into_bytes();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"\"\\#:,{}[]-0e \xff").unwrap();
        }
        study.write(&format!("in/experiment/a/ckp-x{number}.flat.json"), bytes);
    }
    let ended = study.succeed("export in --format csv --out out/all.csv");
    assert_eq!(
        study.table("all").len() + ended.stderr.matches("warning:").count(),
        301
    );
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let study = Study::new();
    study.entry("a", "x", &[point("-O3", 2.0)]);
    let huge = std::fs::File::create(study.path("in/experiment/a/ckp-9.flat.json")).unwrap();
    huge.set_len(1 << 30).unwrap();
    assert_has(&study.analyze("").stderr, &["ckp-9.flat.json", "256 MiB"]);
}

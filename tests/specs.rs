//! A wrong spec stops early, with the line, the cause and the likely fix.

mod support;

use std::collections::HashSet;

use support::{Project, assert_mentions};

const RUN: &str = "[program]\nrun = 'echo {X}'\n";
const X: &str = "[params]\nX = [1, 2]\n";

#[test]
fn mistakes_are_shown_where_they_stand() {
    let kernel = "[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = [8]\n";
    for (spec, place, parts) in [
        (
            format!("{RUN}timout = '1s'\n{X}"),
            "3:1",
            &["unknown key `timout`", "did you mean `timeout`?"][..],
        ),
        (
            format!("{RUN}[Params]\nX = [1]"),
            "3:2",
            &["did you mean `params`?"],
        ),
        (
            format!("{RUN}[params]\nXX = [1]"),
            "2:13",
            &["unknown placeholder `{X}`", "XX"],
        ),
        (
            "[program]\nrun = 'echo \"{TILLE}\"'\n[params]\nTILE = [1]".to_owned(),
            "2:14",
            &["did you mean `TILE`?"],
        ),
        (
            format!("{RUN}{X}[constraints]\nc = 'X > 1 && X < 3'"),
            "6:12",
            &["write `and`"],
        ),
        (
            format!("{RUN}{X}[constraints]\nc = 'x > 1'"),
            "6:6",
            &["unknown name `x`", "did you mean `X`?"],
        ),
        (
            format!("{RUN}{X}[constraints]\nc = 'X > \"a\"'"),
            "6:5",
            &["found text"],
        ),
        (
            format!("{RUN}{X}[constraints]\na = 'X > 1'\nb = 'X < 2'"),
            "7:5",
            &["space is empty", "`b`"],
        ),
        (format!("{RUN}[params]\nX = []"), "4:5", &["empty"]),
        (
            format!("{RUN}[params]\nX = 'range(10**9)'"),
            "4:5",
            &["limited"],
        ),
        (
            format!("{RUN}[params]\nX = 'fast'"),
            "4:6",
            &["write a list"],
        ),
        (
            format!("{RUN}{X}[baseline]\nX = 3"),
            "6:5",
            &["not one of the values"],
        ),
        (
            format!("{RUN}{X}[baseline]\nX = 1\n[constraints]\nc = 'X > 1'"),
            "6:5",
            &["baseline breaks the constraint `c`"],
        ),
        (
            format!("{RUN}{X}[inputs]\nX = [1]"),
            "4:1",
            &["defined twice"],
        ),
        (format!("{RUN}{X}flags = [1]"), "5:1", &["reserved"]),
        (
            format!("{RUN}[params]\nX = '1..8'"),
            "4:8",
            &["range(1, 9)"],
        ),
        (
            format!("{RUN}time = \"(\\S+)\""),
            "3:11",
            &["single quotes"],
        ),
        (
            "[program]\nrun = “true”".to_owned(),
            "2:7",
            &["curly quotes"],
        ),
        (
            format!("{RUN}tolerance = true\n{X}"),
            "3:13",
            &["expected a number"],
        ),
        (
            format!("{RUN}{X}[flags]\ncompiler = ''"),
            "6:12",
            &["no compiler"],
        ),
        (
            format!("{RUN}timeout = 'soon'\n{X}"),
            "3:11",
            &["duration", "10s"],
        ),
        (
            format!("{RUN}time = 'took .* s'\n{X}"),
            "3:8",
            &["captures nothing"],
        ),
        (
            format!("{RUN}check = 'stdot'\n{X}"),
            "3:9",
            &["`stdout` or `none`"],
        ),
        (
            format!("{RUN}sources = ['src/**']\n{X}"),
            "3:12",
            &["no file matches"],
        ),
        (
            format!("{RUN}{X}[flags]\ncandidates = ['-O2']"),
            "6:14",
            &["put `{flags}`"],
        ),
        (
            format!("name = '../up'\n{RUN}{X}"),
            "1:8",
            &["name of a folder"],
        ),
        (
            "[program]\nrun = '{exe}'".to_owned(),
            "2:7",
            &["nothing builds"],
        ),
        (
            "[program]\nbuild = 'true'".to_owned(),
            "1:1",
            &["`run` is missing"],
        ),
        ("[program]\nrun = echo".to_owned(), "2:7", &["quoted"]),
        (String::new(), "1:1", &["nothing to tune"]),
        (
            format!("{RUN}build = '{{cc}} absent.c -o {{exe}}'\n{X}"),
            "3:9",
            &["baseline does not build", "absent.c"],
        ),
        (
            format!("{RUN}build = '{{cc}} -o {{exe}}'\n{X}[flags]\ncompiler = 'gcc-0'"),
            "7:12",
            &["cannot run the compiler `gcc-0`"],
        ),
        (
            "[program]\nrun = 'echo broken >&2; exit 7'".to_owned(),
            "2:7",
            &["baseline fails", "status 7", "broken"],
        ),
        (kernel.to_owned(), "2:10", &["cannot read k.cl"]),
        (
            format!("{kernel}arguments = [{{ name = 'x', type = 'f32', length = 'X' }}]\n{X}"),
            "5:51",
            &["cannot depend on a parameter"],
        ),
    ] {
        let project = Project::new(&spec);
        let message = project.fail("tune spec.toml", 2);
        assert_mentions(&message, parts);
        assert_mentions(
            &message,
            &["spec.toml", if spec.is_empty() { "" } else { place }],
        );
        assert!(project.records().is_empty());
    }
}

#[test]
fn bad_options_are_refused() {
    let project = Project::new(&format!("{RUN}{X}[inputs]\nSIZE = [1]"));
    for (options, cause) in [
        ("--input SIZ=2", "did you mean `SIZE`?"),
        ("--input SIZE=big", "expected a number"),
        ("--budget 0", "above zero"),
        ("--budget 3/2", "fraction"),
        ("--pin 4000", "not available"),
    ] {
        assert_mentions(
            &project.fail(&format!("collect spec.toml {options}"), 2),
            &[cause],
        );
    }
    assert_mentions(
        &project.fail("plan absent.toml", 2),
        &["cannot read absent.toml"],
    );
}

#[test]
fn a_spec_reads_the_same_however_it_was_saved() {
    let spec = "[program]\nrun = '''\necho é\necho {X} > /dev/null\n'''\n[params]\nX = [1, 2]\n";
    let project = Project::new(spec);
    project.succeed("collect spec.toml");
    let utf16: Vec<u8> = format!("\u{feff}{spec}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        format!("\u{feff}{spec}").into_bytes(),
        spec.replace('\n', "\r\n").into_bytes(),
        spec.replace('\n', "\r").into_bytes(),
        utf16,
    ] {
        assert_mentions(
            &project
                .write("spec.toml", saved)
                .succeed("collect spec.toml")
                .stderr,
            &["resuming"],
        );
    }
}

#[test]
fn plan_counts_without_running_and_takes_the_first_valid_baseline() {
    let project = Project::new(
        "[program]\nrun = 'touch ran'\n[params]\nA = [8, 1, 2, 2]\nB = [1, 2]\n[inputs]\nN = [2, 4]\n[constraints]\nc = 'A * B <= N'\n[baseline]\nB = 2",
    );
    let plan = project.json("plan spec.toml");
    assert_eq!(
        [
            &plan["cartesian"],
            &plan["valid"],
            &plan["datasets"][0]["valid"]
        ],
        [6, 4, 3]
    );
    assert_eq!(plan["datasets"][0]["baseline"], "A=1 B=2");
    assert!(!project.path("ran").exists());

    let parameters: String = (0..30).map(|at| format!("P{at} = 'range(8)'\n")).collect();
    let plan = project
        .write(
            "huge.toml",
            format!("[program]\nrun = 'true'\n[params]\n{parameters}"),
        )
        .json("plan huge.toml");
    assert!(plan["cartesian"].is_null() && plan["valid"].is_null());
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let lines = |count: usize, values: &str| -> String {
        (0..count).map(|at| format!("P{at} = {values}\n")).collect()
    };
    let doubling: String = (1..30)
        .map(|at| format!("D{at} = 'D{0} + D{0}'\n", at - 1))
        .collect();
    let (deep, project) = ("[".repeat(10_000), Project::new(""));
    project.write("wide.csv", "a,".repeat(2_000));
    for (rest, cause) in [
        (format!("# {}", "x".repeat(4 << 20)), "4 MiB"),
        (format!("outputs = {deep}"), "recurs"),
        (format!("build = '{}'", "$(".repeat(21)), "nest 20 deep"),
        (format!("build = '{}'", " ".repeat(200_000)), "128 KiB"),
        (format!("[params]\n{}", lines(1_001, "[1]")), "1000 keys"),
        (
            format!("[inputs]\n{}", lines(14, "[1, 2]")),
            "10000 combinations",
        ),
        (
            "[inputs]\nS = { file = 'wide.csv' }".to_owned(),
            "1000 columns",
        ),
        (format!("[params]\nX = '{deep}'"), "nest 40 deep"),
        (format!("[derived]\nD0 = 1\n{doubling}"), "100000 parts"),
        (
            format!(
                "[params]\nX = '[max({}) for i in range(10**6) if 0]'",
                "i, ".repeat(2_000)
            ),
            "100000000 steps",
        ),
    ] {
        project.write("spec.toml", format!("[program]\nrun = 'true'\n{rest}"));
        assert_mentions(&project.fail("plan spec.toml", 2), &["spec.toml", cause]);
    }
}

#[test]
fn dependent_ranges_give_the_space_that_constraints_give() {
    use tunewright::spec::{Overrides, Source, parse};
    let load = |params: &str| {
        let text = format!("program.run = 'true'\ninputs.N = [12, 7, 30]\n[params]\n{params}");
        let path = "spec.toml".into();
        parse(Source { path, text }, &Overrides::default()).unwrap()
    };
    let ranges = load(
        "A = '[i for i in range(N, 0, -1) if N % i == 0]'\nB = 'range(2, A, 3)'
        C = { values = '[B, 1, 2, 1]', when = 'A > 6', otherwise = 0 }",
    );
    let plain = load(
        "A = 'range(1, 31)'\nB = 'range(30)'\nC = 'range(30)'\n[constraints]
        all = 'N % A == 0 and B in range(2, A, 3) and (C in [B, 1, 2] if A > 6 else C == 0)'",
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for (ranged, plain) in ranges.workloads.iter().zip(&plain.workloads) {
        let [listed, expected] = [&ranged.space, &plain.space].map(|space| {
            HashSet::<Vec<_>>::from_iter(space.iter().map(|at| space.values(&at).collect()))
        });
        assert_eq!(
            (ranged.space.count(), listed),
            (plain.space.count(), expected)
        );
        for mut config in ranged.space.iter() {
            let before = config.clone();
            ranged.space.change(&mut config, 3, &mut rng);
            let applies = ranged.space.values(&config).nth(1).unwrap().as_i64() > Some(6);
            assert_eq!(
                (ranged.space.contains(&config), config != before),
                (true, applies)
            );
        }
    }
    let narrow = load("A = 'range(5000)'\nB = 'range(A, A + 3)'\nC = '[B, B + 9]'");
    assert_eq!(narrow.workloads[0].space.count(), Some(30_000));
}

#[test]
fn derived_values_stand_in_any_order() {
    let project = Project::new(&format!(
        "{RUN}[inputs]\nN = [8]\n[derived]\nX = 'HALF + 1'\nHALF = 'N // 2'\n[constraints]\nc = 'X == 5'"
    ));
    assert_eq!(project.json("plan spec.toml")["valid"], 1);
    project.edit("spec.toml", "N // 2", "X // 2");
    assert_mentions(&project.fail("plan spec.toml", 2), &["unknown name `HALF`"]);
}

#[test]
fn a_space_is_not_called_empty_unless_it_is_known_to_be() {
    let lists = ["A", "B", "C", "D", "E", "F"].map(|name| format!("{name} = 'range(1, 100)'\n"));
    let project = Project::new(&format!(
        "[program]\nrun = 'true'\n[params]\n{}[constraints]\nrare = 'A * B * C * D * E * F == 97**6'",
        lists.concat()
    ));
    assert_mentions(
        &project.fail("plan spec.toml", 2),
        &["too many to try all", "`rare`"],
    );
}

#[test]
fn a_hidden_spec_has_a_visible_folder_and_any_time_can_be_waited_for() {
    let project = Project::new("");
    let spec = format!("{RUN}timeout = 1e19\nbuild = 'true'\nbuild_timeout = 1e19\n{X}");
    project.write(".tune.toml", spec);
    project.succeed("collect .tune.toml --budget 500000000000years");
    assert!(project.path("data/tune").is_dir());
}

//! Campaigns, whole and in shards.

mod support;

use std::fs;

use support::folders::{apart, valley};
use support::{Json, Project, assert_mentions, distinct, finish, start, timed};

fn trials(records: &[Json]) -> Vec<String> {
    let trial = |record: &Json| {
        format!(
            "{} {} {} {}",
            record["experiment"], record["dataset"], record["flags"], record["param.X"]
        )
    };
    let mut trials = Vec::from_iter(records.iter().map(trial));
    trials.sort();
    trials
}

#[track_caller]
fn assert_each_once(records: &[Json], count: usize) {
    let mut trials = trials(records);
    assert_eq!(trials.len(), count, "{trials:#?}");
    trials.dedup();
    assert_eq!(trials.len(), count, "{trials:#?}");
}

#[test]
fn a_full_search_is_covered_once_and_the_merged_folder_confirms() {
    let project =
        valley("[params]\nX = 'range(11)'\n[inputs]\nN = [1, 2]\n[constraints]\nc = 'X != N'");
    apart(&project, "spec.toml", 3);
    assert_each_once(&project.searched(), 18);
    let records = project.records();
    assert_eq!(distinct(&records, "phase"), ["search"]);
    for run in distinct(&records, "run") {
        let (baselines, others): (Vec<_>, Vec<_>) =
            (records.iter().filter(|r| r["run"] == run).cloned())
                .partition(|r| r["baseline"] == true);
        assert_eq!(
            (distinct(&baselines, "dataset").len(), others.len()),
            (2, 6)
        );
    }
    // A shard that has ended has nothing to add.
    project.succeed("collect spec.toml --shard 2/3");
    assert_eq!(project.records().len(), records.len());

    let shown = project.succeed("collect spec.toml").stdout;
    assert_eq!(shown.matches("winner: X=7").count(), 2, "{shown}");
    assert_each_once(&project.searched(), 18);
}

#[test]
fn shards_of_a_random_search_measure_what_one_run_would() {
    let [whole, split] = [(); 2].map(|()| valley("[params]\nX = 'range(500)'"));
    let arguments = "spec.toml --strategy random --budget 12 --seed 5";
    whole.succeed(&format!("collect {arguments}"));
    // In one folder, each finds the records of those before it.
    for (command, shard) in [("collect", 3), ("tune", 1), ("collect", 2)] {
        split.succeed(&format!("{command} {arguments} --shard {shard}/3"));
    }
    assert_eq!(trials(&split.searched()), trials(&whole.searched()));
}

#[test]
fn an_adaptive_search_is_split_by_workload_under_the_same_fingerprints() {
    // The build names no source, so every file counts that is not one dataset's own.
    let project = valley(
        "build = 'true {dir}'\n[params]\nX = 'range(500)'\n[inputs]\nF = ['a.txt', 'b.txt', 'c.txt']",
    );
    project
        .write("a.txt", "a")
        .write("b.txt", "b")
        .write("c.txt", "c");
    apart(&project, "spec.toml --budget 6", 2);
    let searched = project.searched();
    assert_each_once(&searched, 15);
    for dataset in distinct(&searched, "dataset") {
        let own = Vec::from_iter(searched.iter().filter(|r| r["dataset"] == dataset).cloned());
        assert_eq!(distinct(&own, "run").len(), 1);
    }
    assert_mentions(
        &project.succeed("collect spec.toml --budget 6").stderr,
        &["resuming"],
    );
    assert_each_once(&project.searched(), 15);
}

#[test]
fn shards_of_one_workload_share_its_budget_and_their_results() {
    for strategy in ["bayes", "annealing", "genetic"] {
        let project = valley("[params]\nX = 'range(40)'");
        let arguments = |shard| {
            format!("collect spec.toml --strategy {strategy} --budget 20 --shard {shard}/3")
        };
        for shard in [1, 2, 3].map(|shard| start(&project, &arguments(shard))) {
            assert!(shard.wait_with_output().unwrap().status.success());
        }
        assert_each_once(&project.searched(), 19);
        assert_eq!(distinct(&project.searched(), "run").len(), 3);
        project.succeed(&arguments(2));
        assert_each_once(&project.searched(), 19);
    }
}

#[test]
fn shards_search_a_compilers_options_together() {
    let project = Project::new("");
    project.write("p.c", "int main(void) { return 0; }");
    for shard in 1..=2 {
        project.succeed(&format!(
            "collect p.c --budget 7 --repeats 1 --shard {shard}/2"
        ));
    }
    assert_each_once(&project.searched(), 6);
    assert_eq!(distinct(&project.searched(), "run").len(), 2);
}

#[test]
fn growing_datasets_and_a_plugin_each_go_whole_to_one_shard() {
    let project = valley("[params]\nX = [0, 7]\n[inputs]\nN = [1, 2]\n[growth]\nwork = 'N'");
    let plugin = format!(
        "[plugin]\nrun = 'python3 {}'",
        support::bundled("examples/climb.py")
    );
    project.write(
        "walk.toml",
        project
            .read("spec.toml")
            .replace("[growth]\nwork = 'N'", &plugin),
    );
    for (shard, other) in [(1, "walk"), (2, "spec")] {
        let shown = project
            .succeed(&format!("collect . --shard {shard}/2"))
            .stdout;
        assert_mentions(&shown, &[&format!("{other}: left to other shards")]);
    }
    assert_each_once(&project.searched(), 4);
    let shown = project.succeed("collect . --confirm-only").stdout;
    assert_eq!(shown.matches("winner: X=7").count(), 4, "{shown}");
}

#[test]
fn finalists_of_another_kind_of_machine_are_confirmed_here_and_nothing_is_searched() {
    let project = valley("[params]\nX = 'range(16)'");
    project.succeed("collect spec.toml --shard 2/3");
    // X=7 is the first shard's, whose variables give it another fingerprint.
    let mut other = project.command("collect spec.toml --shard 1/3");
    assert_eq!(finish(other.env("OMP_NUM_THREADS", "77")).status, 0);
    assert_mentions(
        &project.succeed("collect spec.toml --confirm-only").stdout,
        &["winner: X=7"],
    );
    assert_eq!(distinct(&project.searched(), "param.X").len(), 10);

    let unsearched = valley("[params]\nX = 'range(16)'");
    assert_mentions(
        &unsearched
            .succeed("collect spec.toml --confirm-only")
            .stdout,
        &["nothing was measured"],
    );
}

#[test]
fn confirming_names_the_datasets_of_a_lost_shard() {
    let project = valley("[params]\nX = 'range(500)'\n[inputs]\nN = [1, 2, 3]");
    let warnings = |shard| {
        project.succeed(&format!("collect spec.toml --budget 3 --shard {shard}/2"));
        let said = project.succeed("collect spec.toml --confirm-only").stderr;
        Vec::from_iter(
            said.lines()
                .filter(|line| line.starts_with("warning"))
                .map(String::from),
        )
    };
    assert_eq!(
        warnings(2),
        ["warning: spec: no shard has searched N=1, N=3"]
    );
    assert_eq!(warnings(1), [""; 0]);
}

#[test]
fn confirming_counts_what_a_lost_shard_of_a_full_search_has_left() {
    let project = valley("[params]\nX = 'range(11)'\n[inputs]\nN = [1]");
    let confirmed_after = |shard, threads| {
        let mut command = project.command(&format!("collect spec.toml --shard {shard}/2"));
        assert_eq!(finish(command.env("OMP_NUM_THREADS", threads)).status, 0);
        project.succeed("collect spec.toml --confirm-only").stderr
    };
    assert_mentions(
        &confirmed_after(1, "1"),
        &["a shard is missing", "6 of 11 on N=1"],
    );
    // A shard on another kind of machine has done its part all the same.
    assert!(!confirmed_after(2, "2").contains("warning"));
    // That machine, too, can confirm the finalists of both.
    let mut again = project.command("collect spec.toml --confirm-only");
    let output = finish(again.env("OMP_NUM_THREADS", "2"));
    assert!(
        output.stdout.contains("winner: X=7") && !output.stderr.contains("warning"),
        "{output:?}"
    );
}

#[test]
fn winners_are_dealt_out_from_a_folder_that_the_shards_do_not_change() {
    let project = timed(
        "echo took $((X == N ? 50 : 100)).000 s",
        "[params]\nX = 'range(9)'\n[inputs]\nN = [1, 2, 3]",
    );
    project.succeed("collect spec.toml --data earlier");
    apart(&project, "spec.toml --winners earlier", 2);
    assert_each_once(&project.searched(), 9);
    assert_mentions(
        &project.fail("collect spec.toml --winners data/spec --shard 1/2", 2),
        &["Name a copy"],
    );
}

#[test]
fn mistakes_in_a_shard_are_refused() {
    let project = valley("[params]\nX = [1]");
    for shard in ["0/2", "3/2", "2", "1/0", "a/b"] {
        assert_mentions(
            &project.fail(&format!("collect spec.toml --shard {shard}"), 2),
            &["I from 1 to N"],
        );
    }
    assert_mentions(
        &project.fail("collect spec.toml --shard 1/2 --fresh", 2),
        &["--fresh"],
    );
}

#[test]
fn a_campaign_runs_each_compiler_into_one_report_past_specs_that_fail() {
    let project = Project::new("[program]\nbuild = '{cc} {flags} p.c -o {exe}'\nrun = '{exe}'");
    project
        .write("p.c", "int main(void) { return 0; }")
        .write("a-typo.toml", "[program]\nrnu = 'true'")
        .write("crash.toml", "[program]\nrun = 'exit 1'")
        .write("script.toml", "[program]\nrun = 'echo 1'");
    let error = project.fail(
        "collect . --compiler gcc --compiler clang --out all --plot-formats svg",
        2,
    );
    assert_mentions(
        &error,
        &[
            "unknown key `rnu`",
            "(4/4) spec (clang)",
            "2 of 5 specs failed: ./a-typo.toml, crash",
        ],
    );
    let rows = project.table("all/best.csv").into_iter();
    let rows = rows.map(|row| {
        format!(
            "{} {}",
            row["experiment"],
            row["compiler"].split(' ').next().unwrap()
        )
    });
    assert_eq!(
        Vec::from_iter(rows),
        ["script none", "spec Clang", "spec GCC"]
    );
    assert_mentions(
        &project.fail("tune spec.toml --compiler gcc --compiler clang", 2),
        &["one --compiler"],
    );
}

#[test]
fn tags_select_specs_and_a_seed_draws_the_same_pairs() {
    let project = Project::new("[program]\nrun = 'exit 1'");
    for (name, tags) in [
        ("a", "['cpu', 'small']"),
        ("b", "'CPU'"),
        ("c", "['gpu', 'small']"),
    ] {
        project.write(
            &format!("{name}.toml"),
            format!("tags = {tags}\n[program]\nrun = 'echo 1'\n[inputs]\nN = 'range(6)'"),
        );
    }
    let drawn = |arguments: &str| {
        let _ = fs::remove_dir_all(project.path("data"));
        project.succeed(&format!("collect {arguments}"));
        let mut pairs = trials(&project.records());
        pairs.dedup();
        pairs
    };
    let four = drawn(". --tag cpu --sample 4 --seed 1");
    assert_eq!(four.len(), 4);
    assert_eq!(drawn("b.toml a.toml --sample 4 --seed 1"), four);
    assert_ne!(drawn(". --tag cpu --sample 4 --seed 2"), four);
    assert_eq!(drawn(". --tag cpu --tag small --sample 99").len(), 6);
    assert_eq!(distinct(&project.records(), "experiment"), ["a"]);
    assert_mentions(
        &project.fail("collect . --tag cpus", 2),
        &["no spec has the tag `cpus`", "cpu, gpu, small"],
    );
}

#[test]
fn a_spec_that_one_machine_cannot_read_does_not_shift_the_others() {
    let project = valley("[params]\nX = 'range(7)'");
    project.write(
        "a.toml",
        "tags = ['big']\n[program]\nrun = 'true'\n[inputs]\nshape = { file = 'in.csv' }",
    );
    project.fail("collect . --shard 1/2", 2);
    project
        .write("in.csv", "N\n1")
        .succeed("collect . --shard 2/2");
    assert_each_once(&project.searched(), 6);

    project
        .write("in.csv", "")
        .edit("spec.toml", "[program]", "tags = ['cpu']\n[program]");
    project.succeed("collect . --tag cpu");
}

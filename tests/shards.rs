//! Campaigns, shards, and merging their folders.

mod support;

use std::fs;

use support::{Json, Project, assert_mentions, column, distinct, finish, start, timed};

/// The best `X` is 7.
fn valley(rest: &str) -> Project {
    timed("echo took $((100 + 10 * (X - 7) * (X - 7))).000 s", rest)
}

/// Each shard into a folder of its own, and then all into `data`.
fn apart(project: &Project, arguments: &str, shards: usize) {
    for shard in 1..=shards {
        project.succeed(&format!(
            "collect {arguments} --shard {shard}/{shards} --data part/{shard}"
        ));
    }
    project.succeed("merge part");
}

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

/// The lines of each record file under a folder.
fn contents(project: &Project, folder: &str) -> Vec<(String, Vec<String>)> {
    let files = walkdir::WalkDir::new(project.path(folder))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let read = |file: walkdir::DirEntry| {
        let mut lines = Vec::from_iter(
            fs::read_to_string(file.path())
                .ok()?
                .lines()
                .map(String::from),
        );
        lines.sort();
        Some((file.file_name().to_str()?.to_owned(), lines))
    };
    files.filter_map(read).collect()
}

#[test]
fn merging_gives_one_result_in_any_order_and_as_often_as_one_likes() {
    let project = valley("[params]\nX = 'range(7)'");
    apart(&project, "spec.toml", 2);
    let (whole, count) = (contents(&project, "data"), project.records().len());
    // A copy that was taken while the shard was writing.
    let file = &project.record_files()[0];
    let text = fs::read_to_string(file).unwrap();
    project.write(
        &format!("early/{}", file.file_name().unwrap().display()),
        &text[..text.len() / 2 + 7],
    );

    assert_mentions(
        &project.succeed("merge early --data other").stderr,
        &["skipped a damaged line"],
    );
    project.succeed("merge part/2 --data other");
    project.succeed("merge part/1 early part/1 --data other");
    assert_eq!(contents(&project, "other"), whole);
    let again = project.json("merge other data part");
    assert_eq!([&again["added"], &again["already_there"]], [0, 3 * count]);
    assert_eq!(contents(&project, "data"), whole);
}

#[test]
fn merging_keeps_unknown_keys_and_names_what_it_leaves_out() {
    let project = valley("[params]\nX = [1]");
    project.succeed("collect spec.toml --data from");
    let line = contents(&project, "from").pop().unwrap().1.remove(0);
    let changed = |id: &str, from: &str, to: &str| {
        line.replace("\"id\":\"", &format!("\"id\":\"{id}"))
            .replace(from, to)
    };
    let sound = changed("a", "{\"format\"", "{\"later\":[1],\"format\"");
    project
        .write("odd/windows.JSONL", format!("\u{feff}{sound}\r\n\r\n"))
        .write(
            "odd/escape.jsonl",
            changed("b", "\"experiment\":\"spec\"", "\"experiment\":\"../x\""),
        )
        .write(
            "odd/newer.jsonl",
            changed("c", "\"format\":1", "\"format\":2"),
        )
        .write("odd/trace.jsonl", "{\"seed\": 1}");
    assert_mentions(
        &project.fail("merge odd", 1),
        &[
            "newer.jsonl:1",
            "Upgrade",
            "escape.jsonl:1",
            "name of a folder",
        ],
    );
    assert_eq!(
        contents(&project, "data"),
        [("windows.jsonl".to_owned(), vec![sound])]
    );
    assert_mentions(&project.fail("merge nowhere", 2), &["nowhere"]);
    assert_mentions(&project.fail("merge spec.toml", 1), &["nothing to merge"]);
}

#[test]
fn the_report_shows_which_solutions_win_on_which_machines() {
    let project = Project::new("");
    for (board, best) in [("Board A", 2), ("Board B", 3), ("Board C", 3)] {
        let run = format!("echo took $((X == {best} ? 50 : X == 2 ? 200 : 100)).000 s");
        let spec = format!(
            "[program]\nrun = '{run}'\ntime = 'took (\\S+)'\ndevice = '{board}'\n[params]\nX = [1, 2, 3]"
        );
        project
            .write("spec.toml", spec)
            .succeed(&format!("collect spec.toml --data 'crowd/{board}'"));
    }
    project.succeed("merge crowd");
    project.succeed("analyze data --plot-formats svg");
    let rows = project.table("reports/machine_winners.csv").into_iter();
    let rows = rows.map(|row| {
        ["params", "machines_won", "machine", "wins_here", "speedup"]
            .map(|key| row[key].clone())
            .join(" ")
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    assert_eq!(
        rows,
        [
            "X=2 1 Board A true 2.0",
            "X=2 1 Board B false 0.5",
            "X=2 1 Board C false 0.5",
            "X=3 2 Board A false 1.0",
            "X=3 2 Board B true 2.0",
            "X=3 2 Board C true 2.0",
        ]
    );
    assert_mentions(&project.read("reports/index.html"), &["Winners by machine"]);
}

#[test]
fn nothing_that_is_stored_tells_of_the_user_and_it_still_resumes_and_replays() {
    let project = Project::in_folder("jdoe", "");
    let home = project.folder.display();
    let spec = format!(
        "[program]\nbuild = '{{cc}} {{flags}} {home}/lib/p.c -o {{exe}}'\n\
         run = '{{exe}} && cat {{FILE}} && [ $X = 1 ] || {{ env >&2; echo error $USER $HOME/x $(printenv TOKEN) >&2; exit 1; }}'\n\
         [flags]\nbaseline = '-O1 -I{home}/lib -I/scratch/jdoe/include'\ncandidates = []\n\
         [params]\nX = [1, 2]\n[inputs]\nFILE = ['{home}/in put.txt']"
    );
    project
        .write("app/spec.toml", spec)
        .write("lib/p.c", "int main(void) { return 0; }")
        .write("in put.txt", "text");
    let variables = [
        ("HOME", home.to_string()),
        ("USER", "jdoe".into()),
        ("TOKEN", "s3cr3t-t0ken".into()),
    ];
    for _ in 0..2 {
        let output = finish(project.command("collect app").envs(variables.clone()));
        assert_eq!(output.status, 0, "{}", output.stderr);
    }
    let stored = format!("{:?}", contents(&project, "data"));
    assert!(
        !stored.contains("jdoe") && !stored.contains("s3cr3t"),
        "{stored}"
    );
    assert_eq!(column(&project.searched(), "dataset").len(), 1);
    assert_mentions(
        &stored,
        &[
            "error $USER $HOME/x $TOKEN",
            "{home}/lib/p.c",
            "/scratch/{user}/include",
        ],
    );

    let mut replay = std::process::Command::new("sh");
    replay.args(["-c", project.records()[0]["replay"].as_str().unwrap()]);
    assert_eq!(
        finish(replay.envs(variables).current_dir(project.path("app"))).stdout,
        "text"
    );
}

#[test]
fn a_report_and_an_excerpt_tell_no_more_than_the_records() {
    let run = "[ {X} = 1 ] || { printenv KEY; echo $USER Bearer%20$(printenv TOKEN); exit 1; }";
    let project = Project::new(&format!("[program]\nrun = '{run}'\n[params]\nX = [1, 2]"));
    let key = String::from_iter((0..40).map(|line| format!("pr1vate-l1ne-{line}\n")));
    let variables = [("USER", "jdoe"), ("KEY", &key), ("TOKEN", "pr1vate-t0ken")];
    let output = finish(
        project
            .command("tune spec.toml --plot-formats svg")
            .envs(variables),
    );
    assert_eq!(output.status, 0, "{}", output.stderr);
    let reported =
        ["index.html", "failures.csv"].map(|name| project.read(&format!("reports/spec/{name}")));
    for text in [format!("{:?}", project.records()), reported.concat()] {
        assert_mentions(&text, &["$KEY", "Bearer%20$TOKEN"]);
        assert!(
            !text.contains("pr1vate") && !text.contains("jdoe"),
            "{text}"
        );
    }
}

#[test]
fn paths_that_only_resemble_the_users_are_stored_as_they_are() {
    let project = valley(
        "[params]\nX = [1]\n[inputs]\nF = ['in/me/a.txt', 'in/mark.txt', '/opt/me/b', '/me/c', '/my disk/mark/d']",
    );
    let mut command = project.command("collect spec.toml");
    assert_eq!(
        finish(command.envs([("HOME", "/me"), ("USER", "mark")])).status,
        0
    );
    assert_eq!(
        distinct(&project.records(), "input.F"),
        [
            "/my disk/{user}/d",
            "/opt/me/b",
            "in/mark.txt",
            "in/me/a.txt",
            "{home}/c"
        ]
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

#[test]
fn a_damaged_copy_does_not_keep_the_sound_record_out() {
    let project = valley("[params]\nX = [1, 7]");
    project.succeed("collect spec.toml");
    let sound = fs::read_to_string(&project.record_files()[0]).unwrap();
    project
        .write("slim/x.jsonl", sound.replace("\"run\":", "\"ran\":"))
        .write(".sound.jsonl", &sound)
        .write("all/other/x.jsonl", "{\"format\": 99}");
    assert_mentions(
        &project.succeed("merge slim .sound.jsonl --data all").stderr,
        &["damaged", "`run`"],
    );
    assert_eq!(project.read("all/spec/sound.jsonl"), sound);
}

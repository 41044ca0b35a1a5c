//! Joining the folders of shards and colleagues.

mod support;

use std::fs;

use support::folders::{apart, contents, valley};
use support::{Project, assert_mentions};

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

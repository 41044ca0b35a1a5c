//! Records and reports tell nothing of their user.

mod support;

use support::folders::{contents, valley};
use support::{Project, assert_mentions, column, distinct, finish};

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

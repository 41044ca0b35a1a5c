//! What an installed binary offers beside tuning: examples, completions, a man page and a schema.

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use support::{Json, Project, assert_mentions, bundled, finish, has, python};

/// Writes every bundled experiment, and gives each one's name and source folder.
fn write_examples(project: &Project) -> Vec<(String, std::path::PathBuf)> {
    let folders = ["kernels", "examples/projects"].map(|root| fs::read_dir(bundled(root)).unwrap());
    let folders = folders
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let write = |folder: fs::DirEntry| {
        let name = folder.file_name().into_string().unwrap();
        assert_mentions(
            &project.succeed(&format!("init --example {name}")).stdout,
            &[&format!("tunewright tune {name}/")],
        );
        (name, folder.path())
    };
    folders.map(write).collect()
}

#[test]
fn every_bundled_experiment_is_written_out_whole_and_nothing_is_overwritten() {
    let project = Project::new("");
    for (name, folder) in write_examples(&project) {
        let files = ignore::WalkBuilder::new(&folder)
            .require_git(false)
            .build()
            .flatten();
        for file in files.filter(|file| file.path().is_file()) {
            let path = file.path().strip_prefix(&folder).unwrap().to_str().unwrap();
            let copy = project.read(&format!("{name}/{}", path.trim_end_matches(".in")));
            assert!(
                copy == fs::read_to_string(file.path()).unwrap(),
                "add {name}/{path} to src/bundled.rs"
            );
        }
        project.succeed(&format!("plan {name}"));
    }
    project.write("sort/sort.toml", "mine");
    fs::remove_file(project.path("sort/sort.c")).unwrap();
    assert_mentions(
        &project.fail("init --example sort", 2),
        &["sort/sort.toml exists already"],
    );
    assert_eq!(
        [project.read("sort/sort.toml"), project.read("sort/sort.c")],
        ["mine", ""]
    );
    assert_mentions(
        &project.fail("init --example stencl", 2),
        &["stencil", "conv2d"],
    );
}

/// Each of the schema's tables of fixed keys.
fn tables(schema: &Json, found: &mut BTreeSet<BTreeSet<String>>) {
    found.extend(
        schema["properties"]
            .as_object()
            .map(|keys| keys.keys().cloned().collect()),
    );
    let inner = schema
        .as_object()
        .into_iter()
        .flat_map(|object| object.values());
    inner
        .chain(schema.as_array().into_iter().flatten())
        .for_each(|inner| tables(inner, found));
}

#[test]
fn the_schema_has_the_very_keys_that_the_parser_takes() {
    let (program, kernel) = (
        "[program]\nrun = 'true'\n",
        "[kernel]\nsource = 'k.cl'\nname = 'k'\nglobal = 1\n",
    );
    let in_a_program = [
        "?",
        "time = { ? }",
        "tolerance = { ? }",
        "[flags]\n?",
        "[measure]\n?",
        "[growth]\n?",
        "[plugin]\n?",
        "[params]\nX = { ? }",
        "[inputs]\nX = { ? }",
        "[metrics]\nx = { ? }",
    ];
    let in_a_kernel = [
        "?",
        "reference = { ? }",
        "arguments = [{ ? }]",
        "arguments = [{ name = 'x', type = 'f32', length = 1, expected = { ? } }]",
    ];
    let specs = (in_a_program.iter().map(|rest| format!("{program}{rest}")))
        .chain(in_a_kernel.iter().map(|rest| format!("{kernel}{rest}")))
        .chain(["?".to_owned()]);
    // The parser answers an unknown key with those that it knows.
    let project = Project::new("");
    let known = |spec: String| {
        let error = project
            .write("spec.toml", spec.replace('?', "zzzzzz = 1"))
            .fail("plan spec.toml", 2);
        let (_, keys) = error.split_once("choose from: ").expect(&error);
        keys.trim().split(", ").map(String::from).collect()
    };
    let mut described = BTreeSet::new();
    tables(
        &serde_json::from_str(&project.succeed("schema").stdout).unwrap(),
        &mut described,
    );
    assert_eq!(
        described,
        specs.map(known).collect(),
        "update src/spec/schema.json"
    );
}

#[test]
fn the_schema_takes_every_bundled_spec_and_refuses_mistakes() {
    let project = Project::new("");
    let examples = write_examples(&project).len();
    project.write("schema.json", project.succeed("schema").stdout);
    let script = r#"
import glob, json, tomllib, jsonschema
schema = json.load(open("schema.json"))
jsonschema.Draft7Validator.check_schema(schema)
check = jsonschema.Draft7Validator(schema)
specs = [path for path in glob.glob("*/*.toml") if "Cargo" not in path]
for path in specs:
    check.validate(tomllib.load(open(path, "rb")))
for wrong in ["name = 'x'", "[program]", "[program]\nrun = 1", "[program]\nrun = 'x'\nbiuld = 'y'"]:
    assert not check.is_valid(tomllib.loads(wrong)), wrong
print(len(specs))"#;
    if let Some(count) = python(&project, script) {
        assert!(count.trim().parse::<usize>().unwrap() >= examples);
    }
}

fn shell(project: &Project, script: &str) -> String {
    let output = finish(
        Command::new("bash")
            .args(["-c", script])
            .current_dir(&project.folder),
    );
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
    output.stdout
}

#[test]
fn bash_completes_commands_options_and_examples() {
    let project = Project::new("");
    project.write("bash", project.succeed("completions bash").stdout);
    for (words, completed) in [
        ("mer", "merge"),
        ("collect --conf", "--confirm-only"),
        ("init --example ste", "stencil"),
    ] {
        let script = format!(
            "source ./bash; COMP_WORDS=(tunewright {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _tunewright tunewright ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(shell(&project, &script).trim(), completed);
    }
    assert_mentions(
        &project.succeed("completions zsh").stdout,
        &["#compdef tunewright", "--shard"],
    );
}

#[test]
fn the_help_and_the_man_page_have_examples() {
    let project = Project::new("");
    assert_mentions(
        &project.succeed("merge --help").stdout,
        &["Examples:\n  tunewright merge "],
    );
    project.write("tunewright.1", project.succeed("man").stdout);
    if has(&["man"]) {
        let page = shell(
            &project,
            "MANWIDTH=200 man --warnings --local-file tunewright.1",
        );
        assert_mentions(
            &page,
            &[
                "\nCOLLECT\n",
                "--shard <I/N>",
                "tunewright collect specs --shard 2/8",
                r"took (\S+) s",
                "EXIT STATUS",
            ],
        );
    }
}

#[test]
fn no_color_keeps_a_terminal_plain() {
    let project = Project::new("[program]\nrun = 'echo 1'");
    let styled = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for arguments in ["--help", "collect spec.toml --fresh"] {
        let on_a_terminal = |variables: &str| {
            let command = format!(
                "stty cols 80 rows 24; {} {arguments}",
                env!("CARGO_BIN_EXE_tunewright")
            );
            let variables =
                format!("-u NO_COLOR -u CLICOLOR TUNEWRIGHT_LOCK_DIR=. TERM=xterm {variables}");
            shell(
                &project,
                &format!("env {variables} script -qec '{command}' /dev/null"),
            )
        };
        assert!(styled.is_match(&on_a_terminal("")), "{arguments}");
        assert!(
            !styled.is_match(&on_a_terminal("NO_COLOR=1")),
            "{arguments}"
        );
    }
}

//! A scratch project, and the binary run in it as a user would.

#![allow(dead_code, reason = "each test program uses a part")]

pub mod folders;
mod optional;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use optional::required;
#[allow(unused_imports, reason = "each test program uses a part")]
pub use optional::shared;
pub use serde_json::Value as Json;
use tempfile::TempDir;

pub struct Project {
    root: TempDir,
    /// Holds the spec, and is where commands run.
    pub folder: PathBuf,
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Asserts that the text holds each part.
#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Waits for a condition, for far longer than it should take.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A path in the source tree. Cargo starts tests there.
pub fn bundled(path: &str) -> String {
    env::current_dir().unwrap().join(path).display().to_string()
}

impl Project {
    /// With `spec.toml`.
    pub fn new(spec: &str) -> Self {
        Project::in_folder("project", spec)
    }

    pub fn in_folder(name: &str, spec: &str) -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join(format!("{name}-tmp"))).unwrap();
        let project = Project {
            folder: root.path().join(name),
            root,
        };
        project.write("spec.toml", spec);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Where builds go.
    pub fn temporary(&self) -> PathBuf {
        PathBuf::from(format!("{}-tmp", self.folder.display()))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Empty when there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        assert_mentions(&self.read(name), &[from]);
        self.write(name, self.read(name).replace(from, to));
    }

    /// The arguments are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        // The variable lets the tests be carried to a machine with a GPU.
        let binary =
            env::var("TUNEWRIGHT_BINARY").unwrap_or(env!("CARGO_BIN_EXE_tunewright").to_owned());
        let mut command = Command::new(binary);
        self.within(command.args(shell_words::split(arguments).unwrap()));
        command
    }

    /// Has any command run in the project.
    pub fn within<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.current_dir(&self.folder).stdin(Stdio::null());
        // Locks of its own, so that tests do not take turns.
        command
            .env("TUNEWRIGHT_LOCK_DIR", self.root.path())
            .env("TMPDIR", self.temporary())
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
    }

    pub fn run(&self, arguments: &str) -> Output {
        finish(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> Output {
        let output = self.run(arguments);
        assert_eq!(output.status, 0, "{}\n{}", output.stdout, output.stderr);
        output
    }

    /// Gives stderr.
    #[track_caller]
    pub fn fail(&self, arguments: &str, status: i32) -> String {
        let output = self.run(arguments);
        assert_eq!(
            output.status, status,
            "{}\n{}",
            output.stdout, output.stderr
        );
        output.stderr
    }

    pub fn json(&self, arguments: &str) -> Json {
        serde_json::from_str(&self.succeed(&format!("{arguments} --json")).stdout).unwrap()
    }

    /// Collects `spec.toml`, and gives the search's records of all but the baseline.
    #[track_caller]
    pub fn collect(&self) -> Vec<Json> {
        self.succeed("collect spec.toml");
        self.searched()
    }

    pub fn record_files(&self) -> Vec<PathBuf> {
        let pattern = format!(
            "{}/data/*/*.jsonl",
            glob::Pattern::escape(&self.folder.to_string_lossy())
        );
        glob::glob(&pattern).unwrap().flatten().collect()
    }

    /// Those on whole lines.
    pub fn records(&self) -> Vec<Json> {
        let text: Vec<String> = self
            .record_files()
            .iter()
            .flat_map(fs::read_to_string)
            .collect();
        text.iter()
            .flat_map(|text| text.lines())
            .flat_map(serde_json::from_str)
            .collect()
    }

    pub fn searched(&self) -> Vec<Json> {
        let mut records = self.records();
        records.retain(|record| record["phase"] == "search" && record["baseline"] == false);
        records
    }

    pub fn table(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }
}

pub fn finish(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Output {
        status: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// The one record in which a parameter has this value.
#[track_caller]
pub fn with<'a>(records: &'a [Json], parameter: &str, value: impl Into<Json>) -> &'a Json {
    let (key, value) = (format!("param.{parameter}"), value.into());
    let found: Vec<&Json> = records
        .iter()
        .filter(|record| record[&key] == value)
        .collect();
    assert_eq!(found.len(), 1, "{parameter} = {value} in {records:#?}");
    found[0]
}

#[track_caller]
pub fn assert_outcome(record: &Json, status: &str, message: &str) {
    assert_eq!(record["status"], status, "{record:#}");
    assert_eq!(record["time_s"].is_null(), status != "ok", "{record:#}");
    assert_mentions(record["message"].as_str().unwrap_or_default(), &[message]);
}

/// A spec whose `run` may print a time as `took 1.000 s`. `rest` goes on in `[program]`.
pub fn timed(run: &str, rest: &str) -> Project {
    Project::new(&format!(
        "[program]\nrun = '''{run}'''\ntime = 'took (\\S+) s'\n{rest}"
    ))
}

pub fn start(project: &Project, arguments: &str) -> Child {
    project
        .command(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// Runs a script with the Python that has the peers and the table readers. Without one it skips, except in CI.
pub fn python(project: &Project, script: &str) -> Option<String> {
    let name = "TUNEWRIGHT_PYTHON, a Python with the packages of scripts/test.sh,";
    let python = required(env::var("TUNEWRIGHT_PYTHON").ok(), name)?;
    let output = finish(
        Command::new(python)
            .args(["-c", script])
            .current_dir(&project.folder),
    );
    assert_eq!(output.status, 0, "{}", output.stderr);
    Some(output.stdout)
}

/// Whether the programs are installed. Without them a test skips, except in CI.
pub fn has(programs: &[&str]) -> bool {
    let is_there =
        |name: &str| which::which(name).is_ok() || Path::new("/usr/sbin").join(name).exists();
    programs
        .iter()
        .all(|name| required(is_there(name).then_some(()), name).is_some())
}

/// The values that one key has in the records, sorted, with any repeats.
pub fn column(records: &[Json], key: &str) -> Vec<String> {
    let text = |value: &Json| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    };
    let mut values = Vec::from_iter(records.iter().map(|record| text(&record[key])));
    values.sort_by(|a, b| alphanumeric_sort::compare_str(a, b));
    values
}

/// The same, with each once.
pub fn distinct(records: &[Json], key: &str) -> Vec<String> {
    let mut values = column(records, key);
    values.dedup();
    values
}

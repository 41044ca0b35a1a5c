//! Runs the binary on results that a test writes, and reads what comes out.

#![allow(dead_code, reason = "each test file uses a part")]

#[allow(
    clippy::duplicate_mod,
    reason = "a test may use either support, or both"
)]
#[path = "../support/optional.rs"]
mod optional;
mod results;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use optional::required;
pub use optional::shared;
#[allow(unused_imports, reason = "each test program uses a part")]
pub use results::*;
use tempfile::TempDir;

/// A folder with inputs under `in/` and outputs under `out/`.
pub struct Study(TempDir);

pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Row(HashMap<String, String>);

impl Study {
    pub fn new() -> Self {
        Study(TempDir::new().unwrap())
    }

    /// The public CK sample, unpacked; `None` when it is not there.
    pub fn of_ck_sample() -> Option<Self> {
        let archive = shared("ck/ck-rpi3.tar.xz")?;
        let study = Study::new();
        fs::create_dir(study.path("in")).unwrap();
        let mut tar = Command::new("tar");
        tar.arg("xf").arg(archive).current_dir(study.path("in"));
        assert!(tar.status().unwrap().success());
        Some(study)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }

    /// The arguments are split as a shell would.
    pub fn run(&self, arguments: &str) -> Ended {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tunewright"));
        command.args(shell_words::split(arguments).unwrap());
        command.env("TUNEWRIGHT_LOCK_DIR", self.0.path());
        let output = command.current_dir(self.0.path()).output().unwrap();
        Ended {
            status: output.status.code().expect("no signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn succeed(&self, arguments: &str) -> Ended {
        let ended = self.run(arguments);
        assert_eq!(ended.status, 0, "{}", ended.stderr);
        ended
    }

    /// Analyses `in/` into `out/`, with the plots as SVG alone.
    pub fn analyze(&self, options: &str) -> Ended {
        self.succeed(&format!(
            "analyze in --out out --plot-formats svg {options}"
        ))
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        read_csv(self.path(&format!("out/{name}.csv")))
    }

    /// Some columns of a table, with `|` between them.
    pub fn columns(&self, table: &str, names: &str) -> Vec<String> {
        let rows = self.table(table);
        rows.iter().map(|row| row.pick(names)).collect()
    }
}

pub fn read_csv(path: impl AsRef<Path>) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    reader.deserialize().map(|row| Row(row.unwrap())).collect()
}

impl Row {
    pub fn get(&self, column: &str) -> &str {
        self.0
            .get(column)
            .unwrap_or_else(|| panic!("no column {column}"))
    }

    pub fn number(&self, column: &str) -> f64 {
        self.get(column).parse().unwrap()
    }

    /// Floats are rounded to six decimals.
    pub fn pick(&self, names: &str) -> String {
        let cell = |name| match self.get(name).parse::<f64>() {
            Ok(number) => ((number * 1e6).round() / 1e6).to_string(),
            Err(_) => self.get(name).to_owned(),
        };
        Vec::from_iter(names.split(' ').map(cell)).join("|")
    }
}

/// The first of the programs that is on the PATH.
pub fn tool(names: &[&str]) -> Option<Command> {
    required(
        names.iter().find_map(|name| which::which(name).ok()),
        names[0],
    )
    .map(Command::new)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The texts of an SVG file, which must be well formed.
pub fn texts(study: &Study, file: &str) -> Vec<String> {
    let svg = study.read(file);
    let mut reader = quick_xml::Reader::from_str(&svg);
    let mut texts = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            quick_xml::events::Event::Start(tag) if tag.name().as_ref() == "text" => {
                let start = reader.buffer_position() as usize;
                let length = svg[start..].find("</text>").unwrap();
                let text = quick_xml::escape::unescape(&svg[start..start + length]);
                texts.push(text.unwrap().into_owned());
            }
            quick_xml::events::Event::Eof => return texts,
            _ => {}
        }
    }
}

//! The manual's examples run, and its links and options exist.
//!
//! Each page has a folder of its own. A block that is fenced with `file=NAME` is written there, each
//! `sh` block is run, and any other whole spec is loaded. Commands that need a GPU, a cluster or a
//! checkout are fenced as `bash` or `console`. `PAGE=search` runs only the pages of that name.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use regex::Regex;
use support::{Project, finish};

struct Page {
    path: PathBuf,
    text: String,
}

fn pages() -> Vec<Page> {
    let paths = ["*.md", "docs/*.md"].map(|pattern| glob::glob(pattern).unwrap());
    let read = |path: PathBuf| Page {
        text: fs::read_to_string(&path).unwrap(),
        path,
    };
    paths.into_iter().flatten().flatten().map(read).collect()
}

fn captured<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern
        .captures_iter(text)
        .map(|found| found.get(1).unwrap().as_str())
        .collect()
}

/// Gives how many scripts it has run.
fn follow(page: &Page) -> Result<usize, String> {
    let (project, mut scripts) = (Project::in_folder("page", ""), 0);
    fs::remove_file(project.path("spec.toml")).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_tunewright"))
        .parent()
        .unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    for block in captured(r"(?ms)^```(\w.*?)^```$", &page.text) {
        let (kind, body) = block.split_once('\n').unwrap();
        let is_spec = kind == "toml" && body.lines().any(|line| line.starts_with("[program]"));
        let script = match kind.split_once(" file=") {
            Some((_, name)) => {
                project.write(name, body);
                continue;
            }
            None if is_spec => {
                project.write("../shown.toml", body);
                "tunewright plan ../shown.toml"
            }
            None if kind == "sh" => body,
            None => continue,
        };
        let mut shell = Command::new("sh");
        let output = finish(
            project
                .within(shell.args(["-exc", script]))
                .env("PATH", &path),
        );
        if output.status != 0 {
            return Err(format!(
                "{}:\n{body}\n{}",
                page.path.display(),
                output.stderr
            ));
        }
        scripts += usize::from(kind == "sh");
    }
    Ok(scripts)
}

#[test]
fn the_examples_run() {
    if !support::has(&["gcc", "clang", "make", "jq"]) {
        return;
    }
    let (mut pages, wanted) = (pages(), env::var("PAGE").unwrap_or_default());
    pages.retain(|page| page.path.to_string_lossy().contains(&wanted));
    let outcomes: Vec<_> = pages.par_iter().map(follow).collect();
    let failures = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(outcomes.iter().flatten().sum::<usize>() >= 1);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let anchor = |heading: &str| {
        let kept = heading
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).replace(' ', "-").to_lowercase()
    };
    let (readme, mut broken) = (fs::read_to_string("README.md").unwrap(), Vec::new());
    for Page { path, text } in pages() {
        for link in captured(r"\]\(([^):\s]+)\)", &text) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let headings = captured(r"(?m)^#+ (.*)", &text);
            if !target.exists()
                || !(wanted.is_empty()
                    || headings
                        .into_iter()
                        .any(|heading| anchor(heading) == wanted))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
        assert!(
            !path.starts_with("docs") || readme.contains(path.to_str().unwrap()),
            "{path:?}"
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_manual_names_every_option() {
    let project = Project::new("");
    let manual = String::from_iter(pages().into_iter().map(|page| page.text));
    let named = BTreeSet::from_iter(captured(r"(--[a-z][a-z-]*)", &manual));
    let overview = project.succeed("--help").stdout;
    let commands = captured(r"(?m)^  ([a-z]+)  ", &overview);
    let mut missing = BTreeSet::new();
    for command in commands
        .into_iter()
        .chain(["predict evaluate", "predict explain"])
    {
        let help = project.succeed(&format!("help {command}")).stdout;
        let options = captured(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)", &help);
        missing.extend(
            options
                .into_iter()
                .filter(|option| !named.contains(option))
                .map(str::to_owned),
        );
    }
    assert!(
        named.contains("--budget") && missing.is_empty(),
        "{missing:?}"
    );
}

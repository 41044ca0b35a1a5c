//! Data folders that several runs fill.

use std::fs;

use super::{Project, timed};

/// The best `X` is 7.
pub fn valley(rest: &str) -> Project {
    timed("echo took $((100 + 10 * (X - 7) * (X - 7))).000 s", rest)
}

/// Each shard into a folder of its own, and then all into `data`.
pub fn apart(project: &Project, arguments: &str, shards: usize) {
    for shard in 1..=shards {
        project.succeed(&format!(
            "collect {arguments} --shard {shard}/{shards} --data part/{shard}"
        ));
    }
    project.succeed("merge part");
}

/// The lines of each record file under a folder.
pub fn contents(project: &Project, folder: &str) -> Vec<(String, Vec<String>)> {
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

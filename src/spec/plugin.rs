//! The `[plugin]` table: a program that chooses what to measure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::node::{Node, Parsed};

const USUAL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct PluginSpec {
    /// A shell line, and where it runs.
    pub run: String,
    pub folder: PathBuf,
    /// How long one answer may take.
    pub timeout: Duration,
}

impl PluginSpec {
    pub fn new(run: &str, folder: &Path, timeout: Option<Duration>) -> Self {
        PluginSpec {
            run: run.to_owned(),
            folder: folder.to_owned(),
            timeout: timeout.unwrap_or(USUAL_TIMEOUT),
        }
    }

    pub(super) fn read(node: Node, folder: &Path) -> Parsed<Self> {
        let table = node.table(&["run", "timeout"])?;
        let timeout = table.optional("timeout", Node::duration)?;
        Ok(PluginSpec::new(
            table.required("run")?.text()?,
            folder,
            timeout,
        ))
    }
}

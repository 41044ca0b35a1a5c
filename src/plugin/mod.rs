//! A program that chooses what to measure, over JSON lines. `docs/plugins.md` has the protocol.

mod link;
mod protocol;

use std::io;
use std::time::Duration;

pub use link::Plugin;
pub use protocol::{Protocol, Reply, Unmeasured};

#[derive(Debug, thiserror::Error)]
#[error(
    "the plugin `{run}` {fault}\nAll that was measured is stored, and the same command resumes from it."
)]
pub struct PluginError {
    pub run: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be started: {0}")]
    Start(#[from] io::Error),
    #[error("ended without answering `finish` ({0})")]
    Died(String),
    #[error(
        "gave no answer within {}. It must end each answer with a newline, and flush its output; `timeout` in [plugin] allows longer",
        humantime::format_duration(*.0)
    )]
    Stalled(Duration),
    #[error("gave a wrong answer in line {number} of its output: {cause}\n  {line}")]
    Nonsense {
        number: usize,
        line: String,
        cause: String,
    },
    #[error("has asked for nothing new in {0} answers. It must answer `finish` when it is done")]
    Circling(usize),
}

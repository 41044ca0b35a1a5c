//! The options of every command that searches.

use std::path::PathBuf;

use super::exit::Exit;
use super::sources::Sources;
use crate::search::{Advice, Method};
use crate::store::Record;

#[derive(clap::Args, Debug)]
#[group(id = "search")]
pub struct Options {
    #[command(flatten)]
    pub method: Method,
    /// Start with the winners of these results from other devices or inputs; repeat it for several
    #[arg(long, value_name = "PATH")]
    pub seed_from: Vec<PathBuf>,
}

impl Options {
    pub fn advice(&self) -> Result<Advice, Exit> {
        if self.seed_from.is_empty() {
            return Ok(Advice::default());
        }
        let found = Sources::new(&self.seed_from, &[]).read()?;
        Ok(Advice::new(&found.records, Record::cost))
    }
}

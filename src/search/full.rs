//! Every configuration, in order.

use super::{Ask, Ledger, Strategy};
use crate::space::{Config, Space};

pub struct Full<'a> {
    rest: Box<dyn Iterator<Item = Config> + Send + 'a>,
}

impl<'a> Full<'a> {
    pub fn new(space: &'a Space) -> Self {
        Full { rest: space.iter() }
    }
}

impl Strategy for Full<'_> {
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config> {
        self.rest
            .find(|config| !ledger.contains(config))
            .map_or(Ask::Finished, Ask::Try)
    }
}

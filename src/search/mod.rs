//! Strategies that choose what to measure next. They know nothing of processes, files or clocks.

mod advice;
mod annealing;
mod bayes;
mod dealt;
mod features;
mod flags;
mod full;
mod genetic;
mod given;
mod lane;
mod ledger;
mod method;
mod model;
mod neighbours;
mod per_workload;
mod pso;
mod random;
#[cfg(test)]
mod tests;
mod turns;

use crate::space::Config;
use crate::spec::Trial;
use crate::value::Name;

pub use advice::Advice;
pub use dealt::Dealt;
pub use flags::{FlagSearch, OptionSearch, OptionSpaces};
pub use given::Given;
pub use lane::Lane;
pub use ledger::{Ledger, Outcome};
pub use method::{Method, StrategyKind};
pub use neighbours::Hint;
pub use per_workload::PerWorkload;

#[derive(Debug, PartialEq)]
pub enum Ask<T> {
    Try(T),
    /// Ask again after the next result.
    Wait,
    Finished,
}

impl Ask<Vec<Trial>> {
    /// These trials, if there are any. Otherwise it depends on whether more may come.
    pub(crate) fn of(trials: Vec<Trial>, remaining: Option<u64>) -> Self {
        match (trials.is_empty(), remaining) {
            (false, _) => Ask::Try(trials),
            (true, Some(0)) => Ask::Finished,
            (true, _) => Ask::Wait,
        }
    }
}

/// What the runner talks to.
pub trait Search: Send {
    /// At most `count` trials that have been neither proposed nor told before.
    fn ask(&mut self, count: usize) -> Ask<Vec<Trial>>;

    /// Takes any result, asked for or not, in any order. Costs are positive and lower ones are
    /// better; a failure has none.
    fn tell(&mut self, trial: &Trial, cost: Option<f64>);

    /// Comes before each result, with the hash of what its build made.
    fn identify(&mut self, _binary: Option<Name>) {}

    /// How many more trials there will be at most, if that is known.
    fn remaining(&self) -> Option<u64>;

    /// From now on, only this workload is asked about.
    fn confine(&mut self, workload: usize);

    /// What the user should hear, since the last call.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// A search of one space.
pub trait Strategy: Send {
    /// A valid configuration that is not in the ledger.
    fn ask(&mut self, ledger: &Ledger) -> Ask<Config>;

    /// Comes once for each result, when the ledger has it.
    fn tell(&mut self, _ledger: &Ledger, _config: &Config, _cost: Option<f64>) {}

    /// What other inputs suggest, in place of any earlier hints.
    fn hear(&mut self, _hints: &[Hint]) {}

    fn take_note(&mut self) -> Option<String> {
        None
    }
}

//! What the records of one workload prove. The runner and the analysis both ask here, so
//! they cannot disagree. `docs/measuring.md` explains the method.

mod confirmation;
mod drift;
mod interval;
mod standing;

pub use confirmation::{Confirmation, Contender};
pub use interval::{Gain, LOOKS, fewest_rounds, gain};
pub use standing::{Best, FINALISTS, Standing, Verdict, current};

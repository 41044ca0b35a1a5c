//! What the records of one workload prove. The runner and the analysis both ask here, so
//! they cannot disagree. `docs/measuring.md` explains the method.

mod common;
mod confirmation;
mod drift;
mod interval;
mod rounds;
mod standing;

pub use common::{Common, USUAL_MAX_SLOWDOWN};
pub use confirmation::{Confirmation, Contender};
pub use interval::{Gain, LOOKS, fewest_rounds, gain};
pub use rounds::{Contribution, Duel, changes, contributions, ratios};
pub use standing::{Best, FINALISTS, Standing, Verdict, current, reference};

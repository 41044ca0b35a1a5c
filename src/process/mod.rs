//! Child processes that can always be killed, and that never outlive tunewright.

mod cancel;
mod capture;
mod run;
mod supervisor;
mod usage;

pub use cancel::{Cancel, Limit, TICK};
pub use capture::Capture;
pub use run::{Ending, Finished, describe_exit};
pub use supervisor::{Supervised, Supervisor};
pub use usage::Usage;

/// How the name of a run's folder for builds starts.
pub const SCRATCH_PREFIX: &str = "tunewright-";

//! What is known of compiler flags: how a set of them is put together, which ones a search may
//! try, and how a winner is written for a build system. `docs/flags.md` is the user's view.

mod catalogue;
mod gcc;
mod known;
mod policy;
mod set;
mod usage;

pub use catalogue::{Catalogue, Choice, Tier};
pub use gcc::listed_by_gcc;
pub use known::{Family, NO_FUSING, PROFILE};
pub use policy::{Policy, changes_results, needs_this_cpu};
pub use set::{Edit, additions, edited, edits, holds, is_level, join, option, split, units};
pub use usage::Usage;

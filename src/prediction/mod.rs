//! Suggests flags for a new program from the reactions of known ones. `docs/prediction.md` gives
//! the method.
//!
//! Every model answers one question: which known workloads is this one like? A [`Belief`] turns
//! those weights into suggestions, and corrects them with each reaction that is seen.

mod adapt;
mod belief;
mod classifiers;
mod estimates;
mod evaluate;
mod forest;
mod gather;
mod kin;
mod known;
mod learner;
mod neighbours;
mod points;
mod set;
mod trying;

pub use belief::{Belief, Suggestion};
pub use classifiers::Explanation;
pub use evaluate::{Evaluation, Scores, evaluate};
pub use gather::{Noise, gather};
pub use kin::Kin;
pub use learner::{Choice, Model, Prediction, Settings, predict, uses_features};
pub use set::{BASELINE, Example, Features, Grouping, Set, Solution};
pub use trying::{Try, Trying};

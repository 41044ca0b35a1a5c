//! A folder of tables for machine learning: `docs/datasets.md` describes it.

mod card;
mod read;
mod sheet;
mod tables;

pub use card::{CARD, card};
pub use read::{Described, is_set, keep_applications, read, read_features};
pub use tables::tables;

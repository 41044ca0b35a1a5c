//! tunewright finds the compiler flags and kernel parameters that make a program fastest, and
//! proves the gain. `docs/architecture.md` shows how the modules fit together.

pub mod analysis;
pub mod cli;
pub mod formats;
pub mod proof;
pub mod report;
pub mod store;
pub mod value;

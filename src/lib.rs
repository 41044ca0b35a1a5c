//! tunewright finds the compiler flags and kernel parameters that make a program fastest, and
//! proves the gain. `docs/architecture.md` shows how the modules fit together.

pub mod analysis;
pub mod cli;
pub mod collect;
pub mod fingerprint;
pub mod formats;
pub mod machine;
mod mentions;
pub mod process;
pub mod proof;
mod quoting;
pub mod report;
pub mod runner;
pub mod search;
pub mod simulation;
mod source_files;
pub mod space;
pub mod spec;
mod spelling;
pub mod store;
pub mod target;
pub mod value;

pub use target::kernel::serve_if_worker;

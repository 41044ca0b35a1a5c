//! tunewright finds the parameters that make a closure, a program or an OpenCL or CUDA kernel
//! fastest, checks every answer, and proves the gain by measuring the winner afresh.
//!
//! Give a [`Tuner`] its parameters and constraints, and then a [`Closure`], a [`Program`] or a
//! [`Kernel`]. It runs the same loop as the `tunewright` command, and gives an [`Outcome`].
//!
//! ```
//! use tunewright::{Closure, Tuner};
//!
//! let numbers: Vec<u64> = (0..10_000).collect();
//!
//! let mut tuner = Tuner::new("sum");
//! let chunk = tuner.param("CHUNK", [1, 8, 64, 100]);
//! tuner.constraint(chunk, usize::is_power_of_two);
//!
//! let outcome = tuner.tune(Closure::new(|config| {
//!     let sums = numbers.chunks(config.get(chunk)).map(|chunk| chunk.iter().sum::<u64>());
//!     sums.sum::<u64>()
//! }))?;
//!
//! println!("{outcome}");
//! assert_eq!(outcome.measurements.len(), 3);
//! assert!([1, 8, 64].contains(&outcome.best.get(chunk)));
//! # Ok::<(), tunewright::Error>(())
//! ```
//!
//! A program that tunes a kernel must call [`serve_if_worker`] first in `main`.
//!
//! Only what is documented here is the crate's interface. Its hidden modules belong to the
//! command, and may change in any release.

#[warn(missing_docs)]
mod tuner;

pub use proof::Verdict;
pub use search::StrategyKind as Strategy;
pub use spec::{Api, Budget};
pub use store::Status;
pub use target::kernel::serve_if_worker;
pub use tuner::{
    Closure, Config, Element, Error, Kernel, Measurement, Outcome, Param, ParamValue, Params,
    Program, Subject, Tuner,
};

#[doc(hidden)]
pub mod analysis;
mod bundled;
mod campaign;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod collect;
#[doc(hidden)]
pub mod dispatch;
#[doc(hidden)]
pub mod features;
#[doc(hidden)]
pub mod fingerprint;
#[doc(hidden)]
pub mod flags;
#[doc(hidden)]
pub mod formats;
#[doc(hidden)]
pub mod machine;
mod makefile;
mod mentions;
mod own_files;
#[doc(hidden)]
pub mod plugin;
#[doc(hidden)]
pub mod prediction;
#[doc(hidden)]
pub mod process;
#[doc(hidden)]
pub mod proof;
mod quoting;
mod replay;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod shard;
#[doc(hidden)]
pub mod simulation;
mod slurm;
mod source_files;
#[doc(hidden)]
pub mod space;
#[doc(hidden)]
pub mod spec;
mod spelling;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod value;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

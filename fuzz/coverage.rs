//! The counters that LLVM keeps for each edge of the code, where `scripts/fuzz.sh` asks for them.
//! Other builds have none.

#![allow(unsafe_code, reason = "the compiler's counters come as raw pointers")]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

static COUNTERS: OnceLock<&[AtomicU8]> = OnceLock::new();

// SAFETY: only LLVM's instrumentation uses this name, and it expects this signature.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_8bit_counters_init(
    start: *const AtomicU8,
    end: *const AtomicU8,
) {
    // SAFETY: these are the ends of one section of the program, which lasts as long as it does.
    COUNTERS
        .get_or_init(|| unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) });
}

/// For each edge, a bit for each order of magnitude of the times that one input has passed it.
#[derive(Default)]
pub struct Coverage(Vec<u8>);

impl Coverage {
    /// Since the last call.
    pub fn has_grown(&mut self) -> bool {
        let counters = COUNTERS.get().copied().unwrap_or_default();
        self.0.resize(counters.len(), 0);
        let mut has_grown = false;
        for (counter, seen) in counters.iter().zip(&mut self.0) {
            if let Some(magnitude) = counter.load(Relaxed).checked_ilog2() {
                counter.store(0, Relaxed);
                has_grown |= *seen & (1 << magnitude) == 0;
                *seen |= 1 << magnitude;
            }
        }
        has_grown
    }

    pub fn edges(&self) -> usize {
        self.0.iter().filter(|seen| **seen != 0).count()
    }
}

//! Reasons to stop waiting: a signal, another thread's error, or a deadline.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use signal_hook::consts::{SIGCONT, SIGINT, SIGTERM, SIGXFSZ};

/// Every wait looks at its [`Cancel`] this often.
pub const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, Default)]
pub struct Cancel {
    signal: Arc<AtomicUsize>,
    aborted: Arc<AtomicBool>,
    deadline: Option<Instant>,
    pauses: Arc<Pauses>,
}

#[derive(Debug, Default)]
struct Pauses {
    has_resumed: Arc<AtomicBool>,
    count: Mutex<usize>,
}

/// How long one build or run may take.
#[derive(Clone, Copy, Debug)]
pub struct Limit<'a> {
    pub timeout: Duration,
    pub cancel: &'a Cancel,
}

impl Cancel {
    /// Is set by SIGINT and SIGTERM, which then no longer end the process.
    pub fn on_signals() -> io::Result<Self> {
        let cancel = Cancel::default();
        for signal in [SIGINT, SIGTERM] {
            cancel.also_on(signal)?;
        }
        signal_hook::flag::register(SIGCONT, cancel.pauses.has_resumed.clone())?;
        // With a handler, a limit on file size is a write error like a full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        Ok(cancel)
    }

    pub fn also_on(&self, signal: i32) -> io::Result<()> {
        signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize).map(drop)
    }

    /// From here on, those signals end the process at once again.
    pub fn exit_on_signals() -> io::Result<()> {
        [SIGINT, SIGTERM].into_iter().try_for_each(|signal| {
            signal_hook::flag::register_conditional_shutdown(
                signal,
                128 + signal,
                Arc::new(true.into()),
            )
            .map(drop)
        })
    }

    /// One that shares the signal, and has a deadline and an abort of its own.
    pub fn until(&self, deadline: Option<Instant>) -> Self {
        Cancel {
            signal: self.signal.clone(),
            aborted: Arc::default(),
            deadline,
            pauses: self.pauses.clone(),
        }
    }

    /// Grows each time that the process goes on after a stop, as by Ctrl-Z and `fg`.
    pub fn pauses(&self) -> usize {
        let mut count = self.pauses.count.lock();
        *count += usize::from(self.pauses.has_resumed.swap(false, Ordering::SeqCst));
        *count
    }

    pub fn abort(&self) {
        self.aborted.store(true, Ordering::Relaxed);
    }

    pub fn signal(&self) -> Option<u8> {
        Some(self.signal.load(Ordering::Relaxed) as u8).filter(|signal| *signal != 0)
    }

    pub fn is_set(&self) -> bool {
        self.signal().is_some()
            || self.aborted.load(Ordering::Relaxed)
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

//! Cancellation of a run from another thread.

use std::sync::{
    Arc,
    atomic::{AtomicU8, Ordering},
};

/// The states of a run, in the order of its transitions.
const RUNNING: u8 = 0;
const INTERRUPTED: u8 = 1;
const STOPPING: u8 = 2;
const CANCELLED: u8 = 3;

/// A token, shared by its clones, that stops a run from another thread.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<AtomicU8>);

impl CancellationToken {
    /// Makes the run's jobs return [`Error::Cancelled`](crate::Error::Cancelled) at their next check.
    pub fn cancel(&self) {
        self.0.store(CANCELLED, Ordering::Relaxed);
    }

    /// Like [`cancel`](Self::cancel), unless training has started. Training then stops at its best epoch so far, the
    /// remaining stages are shortened, and fitting succeeds.
    pub fn interrupt(&self) {
        self.0.fetch_max(INTERRUPTED, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        !matches!(self.0.load(Ordering::Relaxed), RUNNING | STOPPING)
    }

    pub(crate) fn begin_graceful_stop(&self) -> bool {
        self.0.compare_exchange(INTERRUPTED, STOPPING, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.0.load(Ordering::Relaxed) == STOPPING
    }
}

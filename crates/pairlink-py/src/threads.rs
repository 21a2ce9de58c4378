//! The thread pool that a call uses exclusively.

use std::{
    process,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use pairlink::{Error, Result, Run};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Rayon's global pool, as on the command line, if it is free (`None`); otherwise a dedicated pool. On a shared pool a
/// query would wait behind another thread's training, and a forked process has none of the global pool's threads.
pub struct ExclusivePool(Option<ThreadPool>);

/// The id of the process whose global pool is free, or `UNINITIALISED` or `IN_USE`.
static GLOBAL_POOL_STATE: AtomicU32 = AtomicU32::new(UNINITIALISED);
const UNINITIALISED: u32 = 0;
const IN_USE: u32 = u32::MAX;

impl ExclusivePool {
    pub fn new(thread_count: Option<usize>) -> Result<Self> {
        let thread_count = thread_count.map(Run::limit_thread_count).transpose()?;
        let try_acquire = |free_state| GLOBAL_POOL_STATE.compare_exchange(free_state, IN_USE, Relaxed, Relaxed).is_ok();
        if thread_count.is_none() && (try_acquire(UNINITIALISED) || try_acquire(process::id())) {
            return Ok(Self(None));
        }
        let pool = ThreadPoolBuilder::new().num_threads(thread_count.unwrap_or_default()).build();
        Ok(Self(Some(pool.map_err(|cause| Error::setting("threads", cause.to_string()))?)))
    }

    /// Runs `work` in this pool, and then releases the pool.
    pub fn install<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

impl Drop for ExclusivePool {
    fn drop(&mut self) {
        if self.0.is_none() {
            GLOBAL_POOL_STATE.store(process::id(), Relaxed);
        }
    }
}

//! Per-thread counters of transfers to and from a GPU.

use std::cell::Cell;

thread_local! {
    static SYNC_COUNT: Cell<u64> = const { Cell::new(0) };
    static UPLOADED_BYTES: Cell<u64> = const { Cell::new(0) };
}

/// Returns how many times this thread has waited to read from a GPU. Few training steps should do so.
pub fn get_sync_count() -> u64 {
    SYNC_COUNT.get()
}

/// Returns how many bytes this thread has copied to a GPU through this crate's operations. It excludes initial weights,
/// and the scalar arguments of each launch.
pub fn get_uploaded_bytes() -> u64 {
    UPLOADED_BYTES.get()
}

pub(crate) fn record_upload(byte_count: usize) {
    UPLOADED_BYTES.set(UPLOADED_BYTES.get() + byte_count as u64);
}

#[cfg(feature = "gpu")]
pub(crate) fn record_sync() {
    SYNC_COUNT.set(SYNC_COUNT.get() + 1);
}

//! The kernels' assumptions about CPU caches.

/// Above this node count, the vectors exceed any cache, and the kernels are bound by memory latency.
pub(crate) const MAX_CACHED_NODES: usize = 1 << 16;

//! Software prefetching.

/// Prefetches `items` into the cache without blocking. On a large graph, nearly every read of a neighbour's data would
/// otherwise be a cache miss.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    const CACHE_LINE_BYTES: usize = 64;
    for line_index in 0..size_of_val(items).div_ceil(CACHE_LINE_BYTES) {
        let _address = items.as_ptr().cast::<i8>().wrapping_add(line_index * CACHE_LINE_BYTES);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has SSE, and a prefetch has no observable effect.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a prefetch has no observable effect.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
        }
    }
}

//! The header that describes one pair's contexts to a kernel.

use cubecl::prelude::*;

/// The number of words in a pair's header.
pub(crate) const HEADER_LENGTH: usize = 6;

/// The first context has `m` members, and the second `n`.
#[derive(CubeType)]
pub(super) struct PairHeader {
    /// The offset of each context's members in `rows`.
    pub first_offset: usize,
    pub second_offset: usize,
    pub m: usize,
    pub n: usize,
    /// The offset of the pair's `m × n` entries.
    pub entry_offset: usize,
    pub scale_a: f32,
    pub scale_b: f32,
}

/// Reads the header of pair `index`. A pair beyond the last one has empty contexts.
#[cube]
pub(super) fn read_pair_header(headers: &[u32], index: usize) -> PairHeader {
    let is_valid = index * HEADER_LENGTH < headers.len();
    let offset = select(is_valid, index * HEADER_LENGTH, 0);
    let m = select(is_valid, headers[offset + 1] as usize, 0);
    PairHeader {
        first_offset: headers[offset] as usize,
        second_offset: headers[offset] as usize + m,
        m,
        n: select(is_valid, headers[offset + 2] as usize, 0),
        entry_offset: headers[offset + 3] as usize,
        scale_a: f32::reinterpret(headers[offset + 4]),
        scale_b: f32::reinterpret(headers[offset + 5]),
    }
}

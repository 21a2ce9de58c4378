//! Zeroed buffers, for gradients that are accumulated atomically.

use std::cell::RefCell;

use burn::tensor::Shape;
use cubecl::prelude::*;

use super::{GpuBuffer, buffer::get_cube_dim};

/// The number of floats that one launch zeroes for [`allocate_gradient`]: enough for a training step of SLICE.
const ARENA_LENGTH: usize = 1 << 22;

thread_local! {
    /// A zeroed buffer of this thread's stream, and how many of its floats are in use.
    static ARENA: RefCell<Option<(GpuBuffer, usize)>> = const { RefCell::new(None) };
}

impl GpuBuffer {
    /// Allocates a zeroed buffer of `shape` on the same device, outside the arena.
    pub(super) fn allocate_zeroed<const D: usize>(&self, shape: [usize; D]) -> Self {
        let zeros = self.allocate(shape);
        fill(&zeros, 0);
        zeros
    }
}

/// Allocates a short-lived zeroed matrix of `shape` on the device of `device_buffer`. Small matrices share an arena,
/// since a launch to zero each would cost more than the kernel that adds to it.
pub fn allocate_gradient(device_buffer: &GpuBuffer, shape: [usize; 2]) -> GpuBuffer {
    let length = device_buffer.align_length(shape[0] * shape[1]);
    if length > ARENA_LENGTH / 2 {
        return device_buffer.allocate_zeroed(shape);
    }
    ARENA.with_borrow_mut(|arena| {
        arena.take_if(|(buffer, used)| *used + length > ARENA_LENGTH || !buffer.is_on_same_device(device_buffer));
        let (buffer, used) = arena.get_or_insert_with(|| (device_buffer.allocate_zeroed([ARENA_LENGTH]), 0));
        *used += length;
        buffer.view(*used - length, Shape::new(shape))
    })
}

/// Sets every 32-bit word of `buffer` to `word`.
pub(super) fn fill(buffer: &GpuBuffer, word: u32) {
    const WORDS_PER_UNIT: usize = 8;
    fill_words::launch(
        buffer.client(),
        buffer.count_cubes(buffer.len().div_ceil(WORDS_PER_UNIT)),
        get_cube_dim(),
        buffer.as_arg(),
        word,
    );
}

#[cube(launch)]
fn fill_words(words: &mut [u32], word: u32) {
    for index in range_stepped(ABSOLUTE_POS, words.len(), CUBE_COUNT * CUBE_DIM as usize) {
        words[index] = word;
    }
}

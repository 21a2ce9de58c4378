//! Reductions over the units of a cube, and over a group of adjacent units that share one row of a matrix so that their
//! loads are coalesced.

use cubecl::prelude::*;

use super::buffer::UNITS_PER_CUBE;

/// The number of units that share a row.
pub const GROUP_SIZE: usize = 32;
pub(super) const GROUPS_PER_CUBE: usize = UNITS_PER_CUBE / GROUP_SIZE;

/// Returns this unit's row, and its index in the row's group.
#[cube]
pub fn locate_in_row() -> (usize, usize) {
    (CUBE_POS * GROUPS_PER_CUBE + UNIT_POS as usize / GROUP_SIZE, UNIT_POS as usize % GROUP_SIZE)
}

/// Returns the sum of `value` over this unit's group. Every unit of the cube must call it.
#[cube]
pub fn sum_over_group(value: f32) -> f32 {
    let mut values = Shared::<[f32]>::new_slice(UNITS_PER_CUBE);
    let unit = UNIT_POS as usize;
    values[unit] = value;
    sync_cube();
    let mut total = f32::new(0.0f32);
    for offset in 0..GROUP_SIZE {
        total += values[unit / GROUP_SIZE * GROUP_SIZE + offset];
    }
    // The compiler may reuse this memory for the next call.
    sync_cube();
    total
}

/// Returns the sum of `value` over the cube's units. Every unit must call it.
#[cube]
pub fn sum_over_cube(value: f32) -> f32 {
    reduce_cube(value, false)
}

/// Returns the maximum of `value` over the cube's units. Every unit must call it.
#[cube]
pub fn max_over_cube(value: f32) -> f32 {
    reduce_cube(value, true)
}

/// Returns the maximum of `value` over the cube's units if `uses_max` is set, and otherwise its sum.
#[cube]
fn reduce_cube(value: f32, #[comptime] uses_max: bool) -> f32 {
    let mut shared = Shared::<[f32]>::new_slice(UNITS_PER_CUBE);
    let unit = UNIT_POS as usize;
    shared[unit] = value;
    sync_cube();
    #[unroll]
    for round in 1..comptime!(UNITS_PER_CUBE.ilog2() as usize + 1) {
        let half = comptime!(UNITS_PER_CUBE >> round);
        if unit < half {
            let current = shared[unit];
            let other = shared[unit + half];
            shared[unit] = if uses_max { max(current, other) } else { current + other };
        }
        sync_cube();
    }
    let result = shared[0];
    // The compiler may reuse this memory for the next call.
    sync_cube();
    result
}

//! Threefry-2x32 with 20 rounds, a counter-based generator (Salmon, Moraes, Dror and Shaw, 2011, "Parallel Random
//! Numbers: As Easy as 1, 2, 3"). It needs only 32-bit additions, rotations and exclusive ors.

use cubecl::prelude::*;

const ROTATIONS: [u32; 8] = [13, 15, 26, 6, 17, 29, 16, 24];
const KEY_PARITY: u32 = 0x1BD1_1BDA;

/// Generates two random words, which depend only on the key and on the counter `(stream, index)`.
#[cube]
pub(super) fn generate_words(key_low: u32, key_high: u32, stream: u32, index: u32) -> (u32, u32) {
    let mut keys = Array::<u32>::new(3usize);
    keys[0] = key_low;
    keys[1] = key_high;
    keys[2] = key_low ^ key_high ^ KEY_PARITY;
    let mut low = stream + key_low;
    let mut high = index + key_high;
    #[unroll]
    for round in 0..20usize {
        let rotation = comptime!(ROTATIONS[round % 8]);
        low += high;
        high = ((high << rotation) | (high >> comptime!(32 - rotation))) ^ low;
        if comptime!(round % 4 == 3) {
            let injection = comptime!(round / 4 + 1);
            low += keys[comptime!(injection % 3)];
            high += keys[comptime!((injection + 1) % 3)] + comptime!(injection as u32);
        }
    }
    (low, high)
}

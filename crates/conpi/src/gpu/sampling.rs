//! The kernel that samples a batch. A cube takes one pair, and each half of its units one endpoint.

use cubecl::prelude::*;
use pairlink_nn::gpu::{UNITS_PER_CUBE, UNUSED_ROW};

use super::{
    graph::{NOT_FOUND, Sections, classify_edges, find_neighbour, is_directed, sample_candidate},
    threefry::generate_words,
};
use crate::kernels::gpu::HEADER_LENGTH;

/// Both contexts of a pair fit in shared memory up to this length.
pub(super) const MAX_CONTEXT_SIZE: usize = 1024;
/// A pair's source, target and relation.
pub(super) const PAIR_WORD_COUNT: usize = 3;

const UNITS_PER_ENDPOINT: usize = UNITS_PER_CUBE / 2;

/// Each pair has a random stream for each endpoint's context, and one for its negative.
const STREAM_COUNT: u32 = 3;
const NEGATIVE_STREAM: u32 = 2;

/// At least a tenth of the candidates are negatives, so all attempts fail with a probability below 10⁻¹¹.
const MAX_ATTEMPT_COUNT: u32 = 256;

#[derive(CubeLaunch, CubeType)]
pub(super) struct SamplingParameters {
    /// The number of given pairs that are positives. They come first.
    positive_count: usize,
    max_context_size: usize,
    /// Zero in scoring, which uses the graph's fixed random words.
    is_training: u32,
    key_low: u32,
    key_high: u32,
    /// The dropout probability times 2³².
    dropout_threshold: u32,
    normalises_contexts: u32,
}

/// Pairs beyond those of `given_pairs` are negatives, each under the relation of the given pair of the same rank.
#[cube(launch)]
pub(super) fn sample_contexts(
    graph: &[u32],
    given_pairs: &[u32],
    pairs: &mut [u32],
    signs: &mut [f32],
    headers: &mut [u32],
    rows: &mut [u32],
    log_degrees: &mut [f32],
    sections: &Sections,
    parameters: &SamplingParameters,
) {
    // A surplus cube of the launch repeats the last pair, and writes nothing.
    let pair_index = min(CUBE_POS, signs.len() - 1);
    let unit = UNIT_POS as usize;
    let given_count = given_pairs.len() / PAIR_WORD_COUNT;
    let given_start = pair_index % given_count * PAIR_WORD_COUNT;
    let relation = given_pairs[given_start + 2];
    let first_stream = pair_index as u32 * STREAM_COUNT;
    let mut source = given_pairs[given_start];
    let mut target = given_pairs[given_start + 1];
    let mut sign = select(pair_index < parameters.positive_count, 1.0f32, -1.0f32);
    if pair_index >= given_count {
        // A sign of zero excludes the pair from the loss.
        sign = 0.0f32;
        let stream = first_stream + NEGATIVE_STREAM;
        let key_low = parameters.key_low;
        let key_high = parameters.key_high;
        let mut attempt = 0u32;
        while sign == 0.0f32 && attempt < MAX_ATTEMPT_COUNT {
            let (source_word, target_word) = generate_words(key_low, key_high, stream, 2 * attempt);
            let (block_word, _) = generate_words(key_low, key_high, stream, 2 * attempt + 1);
            let (first, second) = sample_candidate(graph, sections, relation, block_word, source_word, target_word);
            let (is_edge, _) = classify_edges(graph, sections, find_neighbour(graph, first, second), relation);
            source = first;
            target = second;
            sign = select(first == second || is_edge, 0.0f32, -1.0f32);
            attempt += 1;
        }
    }

    let mut members = Shared::<[u32]>::new_slice(comptime!(2 * MAX_CONTEXT_SIZE));
    let sizes = Shared::<[Atomic<u32>]>::new_slice(2usize);
    let mut degrees = Shared::<[u32]>::new_slice(2usize);
    if unit < 2 {
        sizes[unit].store(0u32);
    }
    sync_cube();

    let endpoint = unit / UNITS_PER_ENDPOINT;
    let lane = unit % UNITS_PER_ENDPOINT;
    let node = select(endpoint == 0, source, target);
    let partner_offset = find_neighbour(graph, node, select(endpoint == 0, target, source));
    // The partner stays a neighbour only if an edge of another relation joins the two.
    let (_, has_other_edge) = classify_edges(graph, sections, partner_offset, relation);
    let hides_partner = partner_offset != NOT_FOUND && !has_other_edge;
    let start = graph[node as usize] as usize;
    let degree = graph[node as usize + 1] as usize - start - select(hides_partner, 1, 0);
    let size = min(degree, parameters.max_context_size);
    let stream = first_stream + endpoint as u32;
    let fixed_start = start + sections.neighbour_count;
    for slot in range_stepped(lane, size, UNITS_PER_ENDPOINT) {
        let (rotation_word, _) = generate_words(parameters.key_low, parameters.key_high, stream, 0u32);
        let (slot_word, dropout_word) =
            generate_words(parameters.key_low, parameters.key_high, stream, slot as u32 + 1);
        let mut index = slot;
        if degree > size {
            let is_training = parameters.is_training != 0;
            let rotation_word = select(is_training, rotation_word, graph[fixed_start]);
            let slot_word = select(is_training, slot_word, graph[fixed_start + slot + 1]);
            index = sample_stratum(degree, size, slot, rotation_word, slot_word);
        }
        let offset = start + index + select(hides_partner && start + index >= partner_offset, 1, 0);
        if dropout_word >= parameters.dropout_threshold {
            let rank = sizes[endpoint].fetch_add(1u32) as usize;
            // Without dropout the members keep their order, so that scores are reproducible.
            members[endpoint * MAX_CONTEXT_SIZE + select(parameters.dropout_threshold == 0, slot, rank)] =
                graph[offset];
        }
    }
    sync_cube();
    if lane == 0 {
        // Dropout lowers the degree in proportion.
        degrees[endpoint] = scale_count(degree, sizes[endpoint].load() as usize, max(size, 1)) as u32;
    }
    sync_cube();

    let is_target_lower = degrees[1] < degrees[0] || (degrees[1] == degrees[0] && target < source);
    let first = select(is_target_lower && !is_directed(graph, sections, relation), 1usize, 0usize);
    let m = sizes[first].load() as usize;
    let n = sizes[1 - first].load() as usize;
    let rows_start = pair_index * 2 * parameters.max_context_size;
    let normalises = parameters.normalises_contexts != 0;
    if CUBE_POS == pair_index {
        for index in range_stepped(unit, 2 * parameters.max_context_size, UNITS_PER_CUBE) {
            let mut member = UNUSED_ROW.runtime();
            if index < m {
                member = members[first * MAX_CONTEXT_SIZE + index];
            } else if index < m + n {
                member = members[(1 - first) * MAX_CONTEXT_SIZE + index - m];
            }
            rows[rows_start + index] = member;
        }
        if unit < 2 {
            let log_degree = (f32::cast_from(degrees[unit ^ first]) + 1.0f32).ln() - 2.0f32;
            let scale = f32::cast_from(max(select(unit == 0, m, n), 1)).sqrt().recip();
            log_degrees[2 * pair_index + unit] = select(normalises, 0.0f32, log_degree);
            headers[pair_index * HEADER_LENGTH + 4 + unit] = u32::reinterpret(select(normalises, scale, 1.0f32));
        }
        if unit == 0 {
            let is_empty = m == 0 || n == 0;
            headers[pair_index * HEADER_LENGTH] = rows_start as u32;
            headers[pair_index * HEADER_LENGTH + 1] = select(is_empty, 0, m) as u32;
            headers[pair_index * HEADER_LENGTH + 2] = select(is_empty, 0, n) as u32;
            headers[pair_index * HEADER_LENGTH + 3] =
                (pair_index * parameters.max_context_size * parameters.max_context_size) as u32;
            pairs[pair_index * PAIR_WORD_COUNT] = source;
            pairs[pair_index * PAIR_WORD_COUNT + 1] = target;
            pairs[pair_index * PAIR_WORD_COUNT + 2] = relation;
            signs[pair_index] = sign;
        }
    }
}

/// Computes `⌊count × numerator / denominator⌋` without overflow, for a fraction of small integers.
#[cube]
fn scale_count(count: usize, numerator: usize, denominator: usize) -> usize {
    count / denominator * numerator + count % denominator * numerator / denominator
}

/// Samples one index below `count` from stratum number `stratum` of `stratum_count`, whose bounds are rotated at
/// random. It equals the stratified sampling of [`Neighbours`](pairlink_sample::Neighbours), given the same random
/// words.
#[cube]
fn sample_stratum(count: usize, stratum_count: usize, stratum: usize, rotation_word: u32, word: u32) -> usize {
    let start = scale_count(count, stratum, stratum_count);
    let end = scale_count(count, stratum + 1, stratum_count);
    (rotation_word.mul_hi(count as u32) as usize + start + word.mul_hi((end - start) as u32) as usize) % count
}

//! Keeps the order of the base scores among the pairs that validation confirms as near-certain links.
//!
//! The negatives among those pairs are mostly the links that the graph is missing. A fine-tuned network can only learn
//! how they differ from validation links, and would demote them.

use super::stacking::{BASE_INPUT, BaseOverride, Stack, StackInput};
use crate::examples::{Examples, Target};

/// Pairs are near-certain if at least this fraction of them are links, whether validation links or unknown ones.
const MIN_LINK_PROBABILITY: f32 = 0.7;
/// The surplus of validation links over that fraction that confirms a range of base scores.
const MIN_SURPLUS: f32 = 10.0;
/// The range extends downwards while its surplus is within this much of the maximum.
const SURPLUS_TOLERANCE: f32 = 2.0;

impl BaseOverride {
    /// Returns `None` if `examples`, whose scores are `inputs`, confirm no range of base scores.
    pub fn fit(stack: &Stack, inputs: &[StackInput], examples: &Examples) -> Option<Self> {
        if examples.missing_per_held_out == 0.0 {
            return None;
        }
        let min_hit_rate = MIN_LINK_PROBABILITY / (1.0 + examples.missing_per_held_out);
        let mut ranking = Vec::from_iter(inputs.iter().zip(&examples.targets));
        ranking.sort_by(|a, b| b.0[BASE_INPUT].total_cmp(&a.0[BASE_INPUT]));
        let mut surplus = 0.0;
        let mut max_surplus = 0.0f32;
        let mut threshold = f32::MAX;
        for tied_examples in ranking.chunk_by(|a, b| a.0[BASE_INPUT] == b.0[BASE_INPUT]) {
            if surplus >= max_surplus - SURPLUS_TOLERANCE {
                threshold = tied_examples[0].0[BASE_INPUT];
            }
            // A negative example represents `exp(offset)` pairs.
            for &(_, &Target { is_link, offset }) in tied_examples {
                surplus += if is_link { 1.0 - min_hit_rate } else { -min_hit_rate * offset.exp() };
            }
            max_surplus = max_surplus.max(surplus);
        }
        // The lowest score of the range becomes the median of the stack's scores for the links within it.
        let links = ranking.iter().filter(|(input, target)| target.is_link && input[BASE_INPUT] > threshold);
        let mut scores = Vec::from_iter(links.map(|(input, _)| stack.score(input)));
        scores.sort_unstable_by(f32::total_cmp);
        let median = scores.get(scores.len() / 2).filter(|_| max_surplus >= MIN_SURPLUS)?;
        Some(Self { threshold, offset: median - threshold })
    }
}

//! Selection of the highest scores.

use std::cmp::Ordering;

/// Returns the `count` entries with the highest scores, in descending order. Of equal scores, the lower key comes
/// first.
///
/// Takes time linear in the entries, and memory for `2 * count` of them.
pub fn select_top_k<K: Ord + Copy>(entries: impl IntoIterator<Item = (K, f32)>, count: usize) -> Vec<(K, f32)> {
    select_top_k_filtered(entries, count, |_, _| true)
}

/// Like [`select_top_k`], among the entries for which `is_accepted` is true. It is called only for entries that score
/// above the running threshold, so it may be expensive.
pub fn select_top_k_filtered<K: Ord + Copy>(
    entries: impl IntoIterator<Item = (K, f32)>,
    count: usize,
    is_accepted: impl Fn(K, f32) -> bool,
) -> Vec<(K, f32)> {
    // Without short-circuiting, the sorts need no branch. No selected score is NaN.
    let precedes = |left: &(K, f32), right: &(K, f32)| (left.1 > right.1) | ((left.1 == right.1) & (left.0 < right.0));
    let compare = |left: &(K, f32), right: &(K, f32)| {
        if precedes(left, right) { Ordering::Less } else { precedes(right, left).cmp(&false) }
    };
    let mut selected = Vec::new();
    let mut min_score = f32::NEG_INFINITY;
    let mut key_at_min_score = None;
    for (key, score) in entries {
        // Ties are common: all nodes that are reached only through one hub have the same score.
        let is_competitive =
            score >= min_score && (score > min_score || key_at_min_score.is_none_or(|max_key| key < max_key));
        if is_competitive && is_accepted(key, score) {
            selected.push((key, score));
            if selected.len() > count.saturating_mul(2) {
                let &mut (pivot_key, pivot_score) = selected.select_nth_unstable_by(count, compare).1;
                (min_score, key_at_min_score) = (pivot_score, Some(pivot_key));
                selected.truncate(count);
            }
        }
    }
    selected.sort_unstable_by(compare);
    selected.truncate(count);
    selected
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn top_k_equals_prefix_of_stable_sort(scores in prop::collection::vec(0..6u8, 0..60), count in 0..20usize) {
            let entries = scores.iter().map(|&score| f32::from(score)).enumerate();
            let mut expected = Vec::from_iter(entries.clone());
            expected.sort_by(|left, right| right.1.total_cmp(&left.1));
            expected.truncate(count);
            prop_assert_eq!(select_top_k(entries.rev(), count), expected);
        }
    }
}

//! Temporal hold-out: the latest edges are held out.

use pairlink_core::{Error, Result};
use pairlink_graph::Graph;
use rayon::prelude::*;

use crate::{held_out_edges::Assignment, units::Units};

/// Returns the time of the first row of each unit.
pub(crate) fn compute_first_times(graph: &Graph, units: &Units) -> Result<Vec<i64>> {
    if !graph.has_timestamps() {
        return Err(Error::setting("strategy", "the edges have no times to split by; name a time column"));
    }
    let mut first_times = vec![i64::MAX; units.len()];
    for (unit, &time) in
        units.iter_unit_indices().zip(&graph.columns().times).filter_map(|(unit, time)| Some((unit?, time)))
    {
        first_times[unit] = first_times[unit].min(time);
    }
    // A link that was disliked earlier is not a new pair.
    let unit_indices = std::cell::LazyCell::new(|| Vec::from_iter(units.iter_unit_indices()));
    for (pair, time) in graph.list_rerated_pairs() {
        if let Some(unit) = graph.find_edge_index(pair).and_then(|edge_index| unit_indices[edge_index]) {
            first_times[unit] = first_times[unit].min(time);
        }
    }
    Ok(first_times)
}

/// Assigns each edge when the latest units are divided into parts of about `sizes` units. The last part is the latest.
pub(crate) fn assign_edges(graph: &Graph, units: &Units, sizes: &[usize]) -> Result<Vec<Assignment>> {
    let first_times = compute_first_times(graph, units)?;
    let start_times = find_start_times(first_times.clone(), sizes)?;
    let find_period = |time| {
        start_times
            .iter()
            .rfind(|&&(start, _)| start <= time)
            .map_or(Assignment::Training, |&(_, assignment)| assignment)
    };
    // A later edge between nodes that were linked earlier is excluded: it is too late for training, and its pair is
    // already known.
    let assign_edge = |(unit, time): (Option<usize>, i64)| {
        let unit_assignment = unit.map_or(Assignment::Training, |unit| find_period(first_times[unit]));
        if find_period(time) == unit_assignment { unit_assignment } else { Assignment::Excluded }
    };
    Ok(units.iter_unit_indices().zip(graph.columns().times.iter().copied()).map(assign_edge).collect())
}

/// Returns the first timestamp of each non-empty part: of the boundaries between distinct timestamps, the nearest to
/// the size in `sizes`.
fn find_start_times(mut times: Vec<i64>, sizes: &[usize]) -> Result<Vec<(i64, Assignment)>> {
    times.par_sort_unstable();
    let boundaries: Vec<usize> = (1..times.len()).filter(|&index| times[index - 1] < times[index]).collect();
    let parts: Vec<(u8, usize)> = (0..=u8::MAX).zip(sizes.iter().copied()).filter(|&(_, size)| size > 0).collect();
    if boundaries.len() < parts.len() {
        return Err(Error::Data(format!(
            "too few dates to split by time: it takes {} distinct times, and the links have {}; use a random split",
            parts.len() + 1,
            boundaries.len() + 1
        )));
    }
    let mut start_times = Vec::new();
    let mut first_unused = 0;
    let mut target_offset = times.len() - sizes.iter().sum::<usize>();
    for (assigned_count, &(part, size)) in parts.iter().enumerate() {
        let feasible_boundaries = first_unused..=boundaries.len() - (parts.len() - assigned_count);
        let boundary = feasible_boundaries
            .min_by_key(|&boundary| boundaries[boundary].abs_diff(target_offset))
            .unwrap_or(first_unused);
        start_times.push((times[boundaries[boundary]], Assignment::Part(part)));
        (first_unused, target_offset) = (boundary + 1, target_offset + size);
    }
    Ok(start_times)
}

//! Explains a score by its context pairs.
//!
//! Attention shows which neighbours the model compares, but not whether they raise or lower the score. So attention
//! only proposes pairs, and each is ranked by ablation: by how far the score falls without it.

use std::collections::{BTreeSet, HashSet};

use burn::tensor::Tensor;
use pairlink_core::{Evidence, Explanation, Factor, Result, Run, Witness};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_nn::{floats, matmul, select_rows};
use pairlink_sample::SamplingMode;

use crate::{Batch, Batcher, ConpiModel, Interaction, Pooling, batch::EndpointContext};

pub(crate) fn explain(model: &ConpiModel, batcher: Batcher, pair: Pair, score: f32, run: &Run) -> Result<Explanation> {
    let mut endpoints: [EndpointContext; 2] = Default::default();
    batcher.sample(pair, &mut SamplingMode::Deterministic, &mut endpoints);
    if endpoints.iter().any(|endpoint| endpoint.context.is_empty()) {
        return Ok(Explanation::new(score, []));
    }
    // Using the network's order gives an undirected pair the same evidence in both orientations.
    let is_swapped = batcher.is_target_first(pair.relation, &endpoints);
    if is_swapped {
        endpoints.reverse();
    }
    let compute_score_drops = |removals: &[[&[NodeId]; 2]]| -> Result<Vec<f32>> {
        let batch = |removals: &[[&[NodeId]; 2]]| {
            let mut batch = Batch::default();
            removals
                .iter()
                .for_each(|&removed| batcher.push(pair.relation, &remove_members(&endpoints, removed), &mut batch));
            batch
        };
        Ok(model.compute_logits(removals, batch, run)?.into_iter().map(|ablated_score| score - ablated_score).collect())
    };
    // A predicted member has no edge that a reader can check, so all of them form one factor.
    let predicted = endpoints.each_ref().map(|endpoint| {
        Vec::from_iter(endpoint.context.iter().copied().filter(|&member| !batcher.graph.linked(endpoint.node, member)))
    });
    let predicted = predicted.each_ref().map(Vec::as_slice);
    let mut factors = Vec::new();
    if predicted.iter().any(|members| !members.is_empty()) {
        factors.push(Factor { name: "predicted neighbours".into(), effect: compute_score_drops(&[predicted])?[0] });
    }

    let proposals = propose_member_pairs(model, batcher.graph, &remove_members(&endpoints, predicted))?;
    let removals = Vec::from_iter(proposals.iter().map(|members| members.each_ref().map(std::slice::from_ref)));
    let score_drops = compute_score_drops(&removals)?;
    let mut ranked: Vec<_> = proposals.into_iter().zip(score_drops).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

    // A neighbour is reported once, or one strong neighbour would fill the list with its partners.
    let mut reported_nodes = HashSet::new();
    let mut evidence = Vec::new();
    for ([a, b], strength) in ranked {
        if (strength > 0.0 || a == b || evidence.is_empty())
            && !reported_nodes.contains(&a)
            && !reported_nodes.contains(&b)
        {
            reported_nodes.extend([a, b]);
            let [a, b] = if is_swapped { [b, a] } else { [a, b] };
            evidence.push(Evidence { witness: create_witness(batcher.graph, a, b), strength });
        }
    }
    Ok(Explanation { factors, ..Explanation::new(score, evidence) })
}

fn remove_members(endpoints: &[EndpointContext; 2], removed: [&[NodeId]; 2]) -> [EndpointContext; 2] {
    let mut endpoints = endpoints.clone();
    for (endpoint, removed) in endpoints.iter_mut().zip(removed) {
        endpoint.context.retain(|node| !removed.contains(node));
        endpoint.degree = endpoint.degree.saturating_sub(removed.len());
    }
    endpoints
}

/// Pairs each shared member with itself, and each other member with the unshared member of the other context that it
/// attends to most. An adjacent partner has priority, since the reader can check a path.
///
/// CONPI-node takes two steps: it selects the members with the most attention, and then partners above its threshold.
fn propose_member_pairs(
    model: &ConpiModel,
    graph: &Graph,
    [first, second]: &[EndpointContext; 2],
) -> Result<Vec<[NodeId; 2]>> {
    if first.context.is_empty() || second.context.is_empty() {
        return Ok(Vec::new());
    }
    let gather = |table: &Tensor<2>, endpoint: &EndpointContext| {
        select_rows(table.clone(), endpoint.context.iter().map(|node| node.0))
    };
    let similarities = floats(matmul(gather(&model.keys, first), gather(&model.vectors, second).transpose()))?;
    let first = &first.context;
    let second = &second.context;
    let find_unshared = |members: &[NodeId], other: &[NodeId]| {
        Vec::from_iter((0..members.len()).filter(|&index| !other.contains(&members[index])))
    };
    let rows = find_unshared(first, second);
    let columns = find_unshared(second, first);
    let (top_members, min_similarity) = match model.architecture.interaction {
        Interaction::Node { pooling, threshold } => {
            (select_top_members(&similarities, second.len(), pooling), threshold.atanh())
        }
        _ => ([first, second].map(|members| Vec::from_iter(0..members.len())), f32::NEG_INFINITY),
    };

    let mut row_best = vec![None; first.len()];
    let mut column_best = vec![None; second.len()];
    for (&i, &j) in rows.iter().flat_map(|i| columns.iter().map(move |j| (i, j))) {
        let similarity = similarities[i * second.len() + j];
        let candidate = (similarity > min_similarity)
            .then(|| (graph.linked(first[i], second[j]), similarity, [first[i], second[j]]));
        for best in [&mut row_best[i], &mut column_best[j]] {
            if candidate > *best {
                *best = candidate;
            }
        }
    }
    let candidates = top_members[0].iter().map(|&i| row_best[i]).chain(top_members[1].iter().map(|&j| column_best[j]));
    let partners = candidates.flatten().map(|(_, _, members)| members);
    let shared = first.iter().filter(|node| second.contains(node)).map(|&node| [node, node]);
    Ok(Vec::from_iter(BTreeSet::from_iter(shared.chain(partners))))
}

/// Returns the half of each context to which CONPI-node gives the most attention, given `similarities`, which is
/// `A W Bᵀ` with `column_count` columns.
fn select_top_members(similarities: &[f32], column_count: usize, pooling: Pooling) -> [Vec<usize>; 2] {
    // A softmax preserves the order of its scores, as does dividing a sum by its length.
    let mut pooled = [similarities.len() / column_count, column_count].map(|count| vec![-1.0f32; count]);
    for (index, interaction) in similarities.iter().map(|similarity| similarity.tanh()).enumerate() {
        for (pooled, member) in pooled.iter_mut().zip([index / column_count, index % column_count]) {
            pooled[member] = match pooling {
                Pooling::Mean => pooled[member] + interaction,
                Pooling::Max => pooled[member].max(interaction),
            };
        }
    }
    pooled.map(|pooled| {
        let mut members = Vec::from_iter(0..pooled.len());
        members.sort_by(|&a, &b| pooled[b].total_cmp(&pooled[a]));
        members.truncate(pooled.len().div_ceil(2));
        members
    })
}

fn create_witness(graph: &Graph, a: NodeId, b: NodeId) -> Witness {
    if a == b {
        Witness::Path(vec![a])
    } else if graph.linked(a, b) {
        Witness::Path(vec![a, b])
    } else {
        Witness::Alike(a, b)
    }
}

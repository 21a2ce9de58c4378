//! Contexts that are padded with predicted neighbours.

use std::{fmt, sync::Arc};

use pairlink_core::{Error, ModelReader, ModelWriter, Result, Run, Vectors};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair};
use pairlink_sample::{ContextSampler, SamplingMode};

use crate::ContextPrediction;

const FOLD_COUNT: usize = 3;

/// Returns the fold of two nodes, in either order, whether or not they are adjacent.
fn assign_fold(pair: Pair) -> usize {
    let (low, high) = pair.sorted_endpoints();
    let hash = (u64::from(low.0) << 32 | u64::from(high.0)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (hash >> 32) as usize % FOLD_COUNT
}

/// Wraps another sampler, and pads the context of a node that has too few neighbours with its most probable ones.
///
/// A predictor that was trained on a pair's own edge would leak it. So all pairs of nodes are partitioned into three
/// folds, and a pair's contexts come from a predictor that was trained without the edges of its fold.
pub struct Predicted {
    inner: Arc<dyn ContextSampler>,
    min_context_size: usize,
    /// For each fold, each node's most probable contexts. A node that has enough neighbours has none.
    lists: Arc<[Csr<NodeId>]>,
}

impl fmt::Debug for Predicted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Predicted").field("min_context_size", &self.min_context_size).finish_non_exhaustive()
    }
}

impl Predicted {
    /// Fits a sampler that pads the contexts of `inner` to `min_context_size` members. `features` is called for each
    /// fold, with the graph without that fold's edges. Nothing is predicted for a node whose features are all zero.
    ///
    /// # Errors
    /// Returns the errors of `features` and of [`ContextPrediction::fit`].
    pub fn fit(
        inner: Arc<dyn ContextSampler>,
        min_context_size: usize,
        settings: &ContextPrediction,
        features: impl Fn(&Graph) -> Result<Vectors>,
        graph: &Graph,
        run: &Run,
    ) -> Result<Self> {
        // The result is unusable unless every fold finishes.
        let run = &run.without_graceful_stop();
        let lists = |held_out_fold: usize| {
            let graph = graph.filter(|_, edge| assign_fold(edge.pair) != held_out_fold);
            if graph.edge_count() == 0 {
                return Ok(graph.nodes().map(|_| []).collect());
            }
            let features = features(&graph)?;
            let rows = graph.nodes().zip(features.values().chunks_exact(features.dim()));
            let low_degree_nodes = rows
                .filter(|&(node, row)| graph.degree(node) < min_context_size && row.iter().any(|&value| value != 0.0));
            let low_degree_nodes = Vec::from_iter(low_degree_nodes.map(|(node, _)| node));
            // One more than is needed, since a pair's other endpoint is skipped.
            let predictions = settings.fit(features, &graph, run)?.predict_top_contexts(
                &low_degree_nodes,
                min_context_size.saturating_add(1),
                run,
            )?;
            let entries = || {
                low_degree_nodes
                    .iter()
                    .zip(predictions.iter())
                    .flat_map(|(node, predictions)| predictions.iter().map(|&member| (node.index(), member)))
            };
            Ok::<_, Error>(Csr::from_entries(graph.node_count(), entries))
        };
        Ok(Self { inner, min_context_size, lists: (0..FOLD_COUNT).map(lists).collect::<Result<_>>()? })
    }

    /// Loads what [`save`](ContextSampler::save) wrote. A CONPI model's file has it in the section `contexts`.
    ///
    /// # Errors
    /// Returns an error if an entry is missing or inconsistent.
    pub fn load(inner: Arc<dyn ContextSampler>, min_context_size: usize, file: &ModelReader) -> Result<Self> {
        let lists = |fold: usize| {
            let file = file.section(&format!("predicted/{fold}"));
            let lengths = file.get_list::<u32>("lengths")?;
            let members = file.get_list::<u32>("members")?;
            if lengths.iter().map(|&length| u64::from(length)).sum::<u64>() != members.len() as u64
                || members.iter().any(|&member| member as usize >= lengths.len())
            {
                return Err(file.create_error("its predicted contexts do not match its node count"));
            }
            let mut members = members.into_iter().map(NodeId);
            Ok(lengths.into_iter().map(|length| Vec::from_iter(members.by_ref().take(length as usize))).collect())
        };
        Ok(Self { inner, min_context_size, lists: (0..FOLD_COUNT).map(lists).collect::<Result<_>>()? })
    }
}

impl ContextSampler for Predicted {
    /// The returned count includes the predicted members. A network would otherwise learn that isolated nodes are never
    /// linked, since no training edge has one.
    fn sample(
        &self,
        graph: &Graph,
        pair: Pair,
        end: Endpoint,
        mode: &mut SamplingMode,
        out: &mut Vec<NodeId>,
    ) -> usize {
        let start = out.len();
        let node = pair.node(end).index();
        let lists = &self.lists[assign_fold(pair)];
        let mut count = self.inner.sample(graph, pair, end, mode, out);
        for &member in if node < lists.len() { lists.row(node) } else { &[] } {
            let is_new = member != pair.node(end.other()) && !out[start..].contains(&member);
            if count < self.min_context_size && is_new && member.index() < graph.node_count() {
                out.push(member);
                count += 1;
            }
        }
        count
    }

    fn bind(&self, graph: &Graph) -> Option<Arc<dyn ContextSampler>> {
        Some(Arc::new(Self { inner: self.inner.bind(graph)?, lists: self.lists.clone(), ..*self }))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        for (fold, lists) in self.lists.iter().enumerate() {
            file.section(&format!("predicted/{fold}"), |file| {
                file.put_list("lengths", &Vec::from_iter(lists.iter().map(|list| list.len() as u32)));
                file.put_list("members", &Vec::from_iter(lists.items().iter().map(|node| node.0)));
            });
        }
        self.inner.save(file)
    }
}

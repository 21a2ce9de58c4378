//! Scoring for the methods whose score is a dot product.

use std::fmt;

use burn::tensor::Tensor;
use pairlink_core::{Cost, Error, Model, ModelWriter, Query, Result, Run, Scorer, TrainSet};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId, Schema};
use pairlink_nn::{Pattern, Shards, device, floats, row_dots};

/// A GPU's largest buffer holds a few vectors for each pair.
const SHARDS: Shards = Shards { cpu_item_count: 1024, floats_per_item: 1024 };

/// A node under a relation.
pub(crate) type NodeRelation = (NodeId, RelationId);

/// The encoder of a fitted method. A pair's score is the dot product of its query's vector and its target's.
pub(crate) trait Encoder: Send + Sync {
    /// Returns the number of nodes and of relations that the encoder knows.
    fn get_id_counts(&self) -> [usize; 2];

    /// Returns the vector of each query, `[queries, d]`.
    fn encode_queries(&self, queries: &[Query], schema: &Schema) -> Tensor<2>;

    /// Returns a matrix that holds the vector of each of `targets`, and the row of each.
    fn encode_targets(&self, targets: &[NodeRelation]) -> (Tensor<2>, Vec<u32>);

    /// Returns whether [`encode_targets`](Self::encode_targets) is only a table lookup.
    fn is_precomputed(&self) -> bool {
        true
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()>;
}

/// A fitted CompGCN, GATNE-T or Watch Your Step. Its vectors come from the training graph, so it ignores later edges,
/// and cannot score new nodes.
pub struct DotModel(Box<dyn Encoder>);

impl fmt::Debug for DotModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [node_count, _] = self.0.get_id_counts();
        formatter.debug_struct("DotModel").field("node_count", &node_count).finish_non_exhaustive()
    }
}

impl DotModel {
    pub(crate) fn new(encoder: impl Encoder + 'static) -> Self {
        Self(Box::new(encoder))
    }

    /// Returns the validation AUC of the encoder that `create_encoder` returns, or `None` without validation pairs.
    pub(crate) fn compute_validation_auc<F: Encoder + 'static>(
        data: &TrainSet,
        run: &Run,
        create_encoder: impl FnOnce() -> Result<F>,
    ) -> Result<Option<f64>> {
        let Some(valid) = data.valid else { return Ok(None) };
        pairlink_eval::auc(&Self::new(create_encoder()?).score(data.graph, valid.pairs(), run)?, valid.labels())
            .map(Some)
    }

    /// Scores `targets`, which are divided equally and in order among the rows of `query_vectors`.
    fn score_targets(&self, query_vectors: Tensor<2>, targets: &[NodeRelation]) -> Result<Vec<f32>> {
        let (table, rows) = self.0.encode_targets(targets);
        let rows = rows.chunks(targets.len() / query_vectors.dims()[0]).map(|rows| rows.iter().map(|&row| [row]));
        floats(row_dots(&Pattern::new([table.dims()[0]], rows), query_vectors, table))
    }
}

impl Model for DotModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        validate_ids(self.0.get_id_counts(), graph, pairs.iter().copied())?;
        SHARDS.map(pairs, &device(run)?, run, |pairs| {
            let pairs = pairs.iter().map(|&pair| graph.schema().canonical(pair));
            let (queries, targets): (Vec<_>, Vec<_>) =
                pairs.map(|pair| (Query::from_pair(pair, Endpoint::Source), (pair.target, pair.relation))).unzip();
            self.score_targets(self.0.encode_queries(&queries, graph.schema()), &targets)
        })
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(DotScorer { model: self, graph }))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        self.0.save(file)
    }
}

struct DotScorer<'a> {
    model: &'a DotModel,
    graph: &'a Graph,
}

impl Scorer for DotScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.model.score(self.graph, pairs, run)
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        let Self { model, graph } = *self;
        validate_ids(
            model.0.get_id_counts(),
            graph,
            candidates.iter().chain([&query.node]).map(|&node| query.pair(node)),
        )?;
        // A table lookup needs no memory for each candidate, and is already parallel.
        let shards =
            if model.0.is_precomputed() { Shards { cpu_item_count: usize::MAX, floats_per_item: 1 } } else { SHARDS };
        let query_vectors = run.install(|| model.0.encode_queries(&[query], graph.schema()));
        shards.map(candidates, &query_vectors.device(), run, |nodes| {
            model
                .score_targets(query_vectors.clone(), &Vec::from_iter(nodes.iter().map(|&node| (node, query.relation))))
        })
    }

    fn cost(&self) -> Cost {
        if self.model.0.is_precomputed() { Cost::Low } else { Cost::High }
    }
}

/// Returns an error unless `graph` has each id of `pairs`, and it is below the node or relation count of a model.
pub(crate) fn validate_ids(
    [node_count, relation_count]: [usize; 2],
    graph: &Graph,
    mut pairs: impl Iterator<Item = Pair>,
) -> Result<()> {
    let node_count = node_count.min(graph.node_count());
    let relation_count = relation_count.min(graph.schema().relations().len());
    if pairs.any(|pair| pair.sorted_endpoints().1.index() >= node_count || pair.relation.index() >= relation_count) {
        return Err(Error::Unsupported(
            "this model has no vector for a node or relation that it was not trained on; retrain the model".into(),
        ));
    }
    Ok(())
}

/// Splits each row into its left and right half.
pub(crate) fn split_halves(vectors: Tensor<2>) -> [Tensor<2>; 2] {
    let half_width = vectors.dims()[1] / 2;
    [0, half_width].map(|first_column| vectors.clone().narrow(1, first_column, half_width))
}

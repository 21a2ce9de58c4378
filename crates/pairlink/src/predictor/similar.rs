//! The nodes that are most similar to a given node.

use pairlink_core::{Result, TrainSet};
use pairlink_embed::attributes::select_columns;
use pairlink_graph::{NodeId, Pair};
use pairlink_numeric::{SparseAccumulator, select_top_k};

use crate::Predictor;

impl Predictor {
    /// Returns up to `count` nodes of the same type as `node`, with their positive similarities in descending order.
    ///
    /// The similarity is the cosine of the two sets of neighbours, in which a neighbour of degree d has the weight
    /// 1 / ln(1 + d). For a node without edges, it is the mean similarity of the attributes. It does not depend on the method.
    ///
    /// # Errors
    ///
    /// Returns an error if `node` is not in the [graph](Self::graph).
    pub fn find_similar_nodes(&self, node: NodeId, count: usize) -> Result<Vec<(NodeId, f32)>> {
        self.validate_pair(Pair::new(node, node).with_relation(self.classes()[0]))?;
        let graph = self.graph();
        let schema = graph.schema();
        let is_candidate = |other: NodeId| {
            other != node && schema.node_type(other) == schema.node_type(node) && self.index.is_present(other)
        };
        if graph.degree(node) == 0 {
            let columns = select_columns(&TrainSet::new(graph));
            let queries = Vec::from_iter(columns.iter().map(|entry| entry.column.create_query(node)));
            let compute_mean =
                |other| queries.iter().map(|query| query.compute_similarity(other)).sum::<f32>() / queries.len() as f32;
            let similarities =
                graph.nodes().filter(|&other| is_candidate(other)).map(|other| (other, compute_mean(other)));
            return Ok(select_top_k(similarities.filter(|entry| entry.1 > 0.0), count));
        }
        let get_squared_weight = |neighbour: NodeId| (graph.degree(neighbour) as f32).ln_1p().powi(-2);
        let compute_norm =
            |node: NodeId| graph.neighbours(node).iter().copied().map(get_squared_weight).sum::<f32>().sqrt();
        let mut products = SparseAccumulator::<f32>::new(graph.node_count());
        for &neighbour in graph.neighbours(node) {
            let weight = get_squared_weight(neighbour);
            products.add_each(graph.neighbours(neighbour).iter().map(|&other| (other, weight)));
        }
        let norm = compute_norm(node);
        let cosines = products
            .iter()
            .filter(|entry| is_candidate(entry.0))
            .map(|(other, product)| (other, (product / norm / compute_norm(other)).min(1.0)));
        Ok(select_top_k(cosines, count))
    }
}

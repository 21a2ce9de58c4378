//! The relations in which each node takes part, as one multiplex graph.

use std::sync::Arc;

use burn::tensor::Device;
use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Csr, Graph, NodeId, Pair, RelationId};
use pairlink_nn::Pattern;
use rayon::prelude::*;

use crate::{model::NodeRelation, sparse::SparseMatrix};

/// The maximum number of relations of one node. Attention among them takes time quadratic in their number.
pub(super) const MAX_RELATIONS_PER_NODE: usize = 1024;

/// The layers of a multiplex graph as one graph, whose vertices are the nodes under each of their relations. An
/// isolated node has one vertex, under the first relation.
pub(super) struct LayerGraph {
    /// Each node's vertices, sorted. A vertex's index is its index among all the items.
    pub relations_by_node: Csr<NodeRelation>,
    /// The index of each node's first vertex, followed by the vertex count.
    pub offsets: Arc<[u32]>,
    /// Each vertex's neighbours, by index.
    pub neighbours: Csr<u32>,
    /// The matrix that averages over each vertex's neighbours.
    pub mean_aggregator: SparseMatrix,
}

impl LayerGraph {
    pub fn new(graph: &Graph, device: &Device, run: &Run) -> Result<Self> {
        let get_endpoints = |pair: Pair| [(pair.source, pair.relation), (pair.target, pair.relation)];
        let mut relations_by_node = Csr::from_entries(graph.node_count(), || {
            let isolated = graph.nodes().filter(|&node| graph.degree(node) == 0).map(|node| (node, RelationId(0)));
            graph.pairs().flat_map(get_endpoints).chain(isolated).map(|vertex| (vertex.0.index(), vertex))
        });
        relations_by_node.for_each_row(<[NodeRelation]>::sort_unstable);
        relations_by_node.dedup();
        run.check_cancelled()?;
        if let Some(vertices) = relations_by_node.iter().find(|vertices| vertices.len() > MAX_RELATIONS_PER_NODE) {
            return Err(Error::Unsupported(format!(
                "gatne-t attends over at most {MAX_RELATIONS_PER_NODE} relations of a node, \
                 but {:?} has {}; choose compgcn",
                graph.schema().name(vertices[0].0),
                vertices.len()
            )));
        }

        let get_offset = |node: NodeId| relations_by_node.range(node.index()).start;
        let get_vertex_index = |vertex: NodeRelation| {
            get_offset(vertex.0) + relations_by_node.row(vertex.0.index()).partition_point(|&other| other < vertex)
        };
        let vertex_count = relations_by_node.items().len();
        let edges: Vec<_> = Vec::from_iter(graph.pairs())
            .into_par_iter()
            .map(|pair| get_endpoints(pair).map(|vertex| get_vertex_index(vertex) as u32))
            .collect();
        run.check_cancelled()?;
        let neighbours =
            Csr::from_entries(vertex_count, || edges.iter().flat_map(|&[a, b]| [(a as usize, b), (b as usize, a)]));
        run.check_cancelled()?;
        let mean_aggregator = SparseMatrix::new(
            Pattern::new([vertex_count], neighbours.iter().map(|row| row.iter().map(|&vertex| [vertex])))
                .with_transposes(),
            neighbours.iter().flat_map(|row| row.iter().map(|_| (row.len() as f32).recip())).collect(),
            device,
        );
        let offsets = graph.nodes().map(get_offset).chain([vertex_count]).map(|offset| offset as u32).collect();
        Ok(Self { relations_by_node, offsets, neighbours, mean_aggregator })
    }

    /// Returns every vertex, in index order.
    pub fn get_vertices(&self) -> &[NodeRelation] {
        self.relations_by_node.items()
    }
}

//! A graph in one GPU buffer, and the queries that kernels make of it.
//!
//! Every offset stored in the buffer is absolute. Its sections, in order:
//!
//! | Section | Words |
//! |---|---|
//! | Offsets | Where each node's neighbours start, and where the last node's end |
//! | Neighbours | Sorted for each node |
//! | Fixed words | Parallel to the neighbours: the random words of each hub's context in scoring |
//! | Edge offsets | Parallel to the neighbours: where the edges to each start. Absent with one undirected relation |
//! | Edges | `2 × relation`, plus 1 if the edge is directed and incoming |
//! | Node classes | The nodes of each type, for negatives |
//! | Blocks | Each pair of classes that a relation joins: [`BLOCK_WORD_COUNT`] words |
//! | Relations | Whether it is directed, and where its blocks start and end |

use burn::tensor::Device;
use cubecl::prelude::*;
use pairlink_graph::Graph;
use pairlink_nn::gpu::GpuBuffer;
use pairlink_sample::{NegativeSampler, Neighbours};

/// A block's cumulative probability times 2³², and the start and the length of its two classes.
const BLOCK_WORD_COUNT: usize = 5;
const RELATION_WORD_COUNT: usize = 3;

/// The result of a search that found nothing.
pub(super) const NOT_FOUND: usize = 0;

#[derive(Clone, Debug)]
pub(super) struct DeviceGraph {
    pub words: GpuBuffer,
    pub node_count: usize,
    pub relation_count: usize,
    pub has_negatives: bool,
    /// The length of the neighbours' section, and so the distance between the sections that are parallel to it.
    neighbour_count: usize,
    has_edge_sections: bool,
    relations_start: usize,
}

impl DeviceGraph {
    /// Returns `None` if the graph needs more than `max_word_count` words.
    pub fn upload(
        graph: &Graph,
        sampler: Neighbours,
        negatives: Option<&NegativeSampler>,
        max_word_count: usize,
        device: &Device,
    ) -> Option<Self> {
        let schema = graph.schema();
        let adjacency = graph.adjacency();
        let node_count = graph.node_count();
        let neighbour_count = adjacency.items().len();
        let relation_count = schema.relations().len();
        let mut words =
            Vec::from_iter((0..node_count).map(|node| (node_count + 1 + adjacency.range(node).start) as u32));
        words.push((node_count + 1 + neighbour_count) as u32);
        words.extend(adjacency.items().iter().map(|node| node.0));

        for node in graph.nodes() {
            let end = words.len() + graph.degree(node);
            if graph.degree(node) > sampler.max_size {
                words.extend(sampler.generate_fixed_words(node));
            }
            words.resize(end, 0);
        }

        let has_edge_sections = relation_count > 1 || schema.relation_ids().any(|id| schema.is_directed(id));
        if has_edge_sections {
            let mut offset = words.len() + neighbour_count + 1;
            words.push(offset as u32);
            for parallel_edges in
                graph.nodes().flat_map(|node| graph.incident_edges(node).chunk_by(|a, b| a.neighbour == b.neighbour))
            {
                offset += parallel_edges.len();
                words.push(offset as u32);
            }
            let edges = graph.nodes().flat_map(|node| graph.incident_edges(node));
            words.extend(edges.map(|edge| 2 * edge.relation.0 + u32::from(edge.is_incoming)));
        }

        let space = negatives.and_then(NegativeSampler::get_uniform_space);
        let mut block_offsets = vec![0; relation_count + 1];
        if let Some(space) = &space {
            let classes_start = words.len();
            words.extend(space.classes.items().iter().map(|node| node.0));
            block_offsets[0] = words.len() as u32;
            for (relation, blocks) in space.blocks.iter().enumerate() {
                let count_pairs = |block: &[usize; 2]| {
                    block.iter().map(|&class| space.classes.range(class).len() as f64).product::<f64>()
                };
                let total: f64 = blocks.iter().map(count_pairs).sum();
                let mut cumulative = 0.0f64;
                for block in blocks {
                    cumulative += count_pairs(block);
                    words.push((cumulative / total * 2f64.powi(32)) as u32);
                    let ranges = block.map(|class| space.classes.range(class));
                    words.extend(
                        ranges.iter().flat_map(|range| [(classes_start + range.start) as u32, range.len() as u32]),
                    );
                }
                block_offsets[relation + 1] = words.len() as u32;
            }
        }

        let relations_start = words.len();
        for (id, &[start, end]) in schema.relation_ids().zip(block_offsets.array_windows()) {
            words.extend([schema.is_directed(id).into(), start, end]);
        }
        (words.len() <= max_word_count).then(|| Self {
            words: GpuBuffer::upload_to(device, words),
            node_count,
            relation_count,
            has_negatives: space.is_some(),
            neighbour_count,
            has_edge_sections,
            relations_start,
        })
    }

    pub fn get_sections(&self) -> SectionsLaunch {
        SectionsLaunch::new(self.neighbour_count, self.has_edge_sections.into(), self.relations_start)
    }
}

/// What a kernel needs in order to find the sections of the buffer.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Sections {
    pub neighbour_count: usize,
    has_edges: u32,
    relations_start: usize,
}

#[cube]
pub(super) fn is_directed(graph: &[u32], sections: &Sections, relation: u32) -> bool {
    graph[sections.relations_start + relation as usize * RELATION_WORD_COUNT] != 0
}

/// Returns the offset of `neighbour` among the neighbours of `node`, or [`NOT_FOUND`].
#[cube]
pub(super) fn find_neighbour(graph: &[u32], node: u32, neighbour: u32) -> usize {
    let end = graph[node as usize + 1] as usize;
    let mut low = graph[node as usize] as usize;
    let mut high = end;
    while low < high {
        let middle = low + (high - low) / 2;
        if graph[middle] < neighbour {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    // Another section follows the neighbours, so `low` is within the buffer.
    select(low < end && graph[low] == neighbour, low, NOT_FOUND)
}

/// Given an `offset` from [`find_neighbour`], returns whether an edge of `relation` runs from the node to that
/// neighbour, and whether an edge of another relation joins the two.
#[cube]
#[allow(clippy::needless_range_loop, reason = "kernels have no iterator adapters")]
pub(super) fn classify_edges(graph: &[u32], sections: &Sections, offset: usize, relation: u32) -> (bool, bool) {
    let mut has_relation_edge = offset != NOT_FOUND && sections.has_edges == 0;
    let mut has_other_edge = false;
    if offset != NOT_FOUND && sections.has_edges != 0 {
        let range_offset = offset + 2 * sections.neighbour_count;
        for index in graph[range_offset] as usize..graph[range_offset + 1] as usize {
            has_relation_edge = has_relation_edge || graph[index] == 2 * relation;
            has_other_edge = has_other_edge || graph[index] / 2 != relation;
        }
    }
    (has_relation_edge, has_other_edge)
}

/// Samples a pair of nodes uniformly among those whose types are valid for `relation`, from three random words.
#[cube]
pub(super) fn sample_candidate(
    graph: &[u32],
    sections: &Sections,
    relation: u32,
    block_word: u32,
    source_word: u32,
    target_word: u32,
) -> (u32, u32) {
    let entry = sections.relations_start + relation as usize * RELATION_WORD_COUNT;
    let first_block = graph[entry + 1] as usize;
    let mut low = 0usize;
    let mut high = (graph[entry + 2] as usize - first_block) / BLOCK_WORD_COUNT - 1;
    while low < high {
        let middle = (low + high) / 2;
        if graph[first_block + middle * BLOCK_WORD_COUNT] <= block_word {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    let block = first_block + low * BLOCK_WORD_COUNT;
    (
        graph[(graph[block + 1] + source_word.mul_hi(graph[block + 2])) as usize],
        graph[(graph[block + 3] + target_word.mul_hi(graph[block + 4])) as usize],
    )
}

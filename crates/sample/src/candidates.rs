//! The type-valid pairs of a graph.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use pairlink_core::{Query, Rng};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair, RelationId, TypeId};
use rand::{RngExt, seq::IndexedRandom};
use rustc_hash::FxHashMap;

/// The class of untyped nodes. The class of any other node is its type index plus 1.
const UNTYPED: usize = 0;

fn get_type_class(node_type: Option<TypeId>) -> usize {
    node_type.map_or(UNTYPED, |id| id.index() + 1)
}

/// The Cartesian product of the nodes of two classes.
#[derive(Debug)]
struct Block {
    source_class: usize,
    target_class: usize,
    /// The number of pairs in this block and in the relation's earlier blocks.
    cumulative_pair_count: u64,
}

/// The type-valid pairs of one relation.
#[derive(Debug)]
struct RelationSpace {
    blocks: Vec<Block>,
    edge_count: u64,
    non_edge_count: u64,
}

/// The nodes of `classes`, listed on first use and shared between queries.
#[derive(Debug)]
struct CandidatePool {
    classes: Vec<usize>,
    nodes: OnceLock<Vec<NodeId>>,
}

/// An index of the pairs for which [`Graph::is_type_valid`] is true. Building it takes time linear in the nodes and
/// edges.
#[derive(Debug)]
pub struct Candidates {
    graph: Graph,
    nodes_by_class: Csr<NodeId>,
    spaces: Vec<RelationSpace>,
    pools: Vec<CandidatePool>,
    /// The index in `pools` for a query's relation, endpoint and node class.
    pool_indices: FxHashMap<(RelationId, Endpoint, usize), usize>,
}

impl Candidates {
    /// Indexes `graph`.
    pub fn new(graph: &Graph) -> Self {
        let schema = graph.schema();
        let nodes_by_class = Csr::from_entries(schema.type_count() + 1, || {
            graph.nodes().map(|node| (get_type_class(schema.node_type(node)), node))
        });
        let mut edge_counts = vec![0; schema.relations().len()];
        let relations = &graph.columns().relations;
        relations.iter().for_each(|&id| edge_counts[id as usize] += 1);
        edge_counts[0] += (graph.edge_count() - relations.len()) as u64;
        let spaces: Vec<_> = schema
            .relation_ids()
            .zip(edge_counts)
            .map(|(id, edge_count)| RelationSpace::new(graph, &nodes_by_class, id, edge_count))
            .collect();

        let mut candidate_classes = BTreeMap::<_, Vec<usize>>::new();
        for (relation, space) in schema.relation_ids().zip(&spaces) {
            for block in &space.blocks {
                candidate_classes
                    .entry((relation, Endpoint::Source, block.source_class))
                    .or_default()
                    .push(block.target_class);
                candidate_classes
                    .entry((relation, Endpoint::Target, block.target_class))
                    .or_default()
                    .push(block.source_class);
            }
        }
        let mut pools = Vec::new();
        let mut pool_index_by_classes = FxHashMap::default();
        let mut pool_indices = FxHashMap::default();
        for (key, classes) in candidate_classes {
            let pool_index = pool_index_by_classes.entry(classes).or_insert_with_key(|classes| {
                pools.push(CandidatePool { classes: classes.clone(), nodes: OnceLock::new() });
                pools.len() - 1
            });
            pool_indices.insert(key, *pool_index);
        }
        Self { graph: graph.clone(), nodes_by_class, spaces, pools, pool_indices }
    }

    /// Returns the indexed graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Returns every node whose type is valid at the missing endpoint of `query`, sorted by id. The list is shared
    /// between queries, so it includes `query.node` and its existing links wherever their types are valid.
    pub fn get_candidates(&self, query: Query) -> &[NodeId] {
        let Some(&pool_index) =
            self.pool_indices.get(&(query.relation, query.endpoint, self.get_node_class(query.node)))
        else {
            return &[];
        };
        let CandidatePool { classes, nodes } = &self.pools[pool_index];
        nodes.get_or_init(|| {
            let mut nodes: Vec<_> = classes.iter().flat_map(|&class| self.nodes_by_class.row(class)).copied().collect();
            nodes.sort();
            nodes
        })
    }

    /// Returns the number of type-valid pairs under `relation` that are not edges. An undirected pair counts once.
    ///
    /// # Panics
    ///
    /// Panics if `relation` is not in the graph.
    pub fn non_edge_count(&self, relation: RelationId) -> u64 {
        self.spaces[relation.index()].non_edge_count
    }

    /// Iterates over the pairs that [`non_edge_count`](Self::non_edge_count) counts. Takes time linear in their number
    /// and the relation's edges, which on a sparse graph is quadratic in the nodes.
    ///
    /// # Panics
    ///
    /// Panics if `relation` is not in the graph.
    pub fn non_edges(&self, relation: RelationId) -> impl Iterator<Item = Pair> + '_ {
        let pairs = self.spaces[relation.index()].blocks.iter().flat_map(move |block| {
            let targets = self.nodes_by_class.row(block.target_class);
            let list_pairs = move |&source| targets.iter().map(move |&target| Pair { source, target, relation });
            self.nodes_by_class.row(block.source_class).iter().flat_map(list_pairs)
        });
        pairs.filter(|&pair| {
            pair.source != pair.target && self.graph.schema().canonical(pair) == pair && !self.graph.contains(pair)
        })
    }

    /// Returns whether rejection sampling of non-edges under `relation` would reject most samples.
    pub(crate) fn is_dense(&self, relation: RelationId) -> bool {
        const MAX_EDGES_PER_NON_EDGE: u64 = 4;
        let space = &self.spaces[relation.index()];
        space.non_edge_count <= space.edge_count / MAX_EDGES_PER_NON_EDGE
    }

    /// Samples a type-valid pair under `relation` uniformly. It may be an edge or a self-loop.
    #[inline]
    pub(crate) fn sample_pair(&self, relation: RelationId, rng: &mut Rng) -> Option<Pair> {
        let block = match &self.spaces[relation.index()].blocks[..] {
            [block] => block,
            blocks => {
                let pair_index = rng.random_range(0..blocks.last()?.cumulative_pair_count);
                &blocks[blocks.partition_point(|block| block.cumulative_pair_count <= pair_index)]
            }
        };
        let source = *self.nodes_by_class.row(block.source_class).choose(rng)?;
        Some(Pair { source, target: *self.nodes_by_class.row(block.target_class).choose(rng)?, relation })
    }

    /// Lists the source class and the target class of each block of `relation`.
    pub(crate) fn list_blocks(&self, relation: RelationId) -> impl Iterator<Item = [usize; 2]> {
        self.spaces[relation.index()].blocks.iter().map(|block| [block.source_class, block.target_class])
    }

    /// Returns the nodes of each class: the untyped nodes, then those of each type.
    pub(crate) fn nodes_by_class(&self) -> &Csr<NodeId> {
        &self.nodes_by_class
    }

    /// Returns the row of `node` in [`nodes_by_class`](Self::nodes_by_class).
    #[inline]
    pub(crate) fn get_node_class(&self, node: NodeId) -> usize {
        get_type_class(self.graph.schema().node_type(node))
    }
}

impl RelationSpace {
    fn new(graph: &Graph, nodes_by_class: &Csr<NodeId>, relation: RelationId, edge_count: u64) -> Self {
        let count_nodes = |class: usize| nodes_by_class.row(class).len() as u64;
        let class_pairs: BTreeSet<_> = (graph.signatures(relation).iter())
            .map(|&(source, target)| (get_type_class(source), get_type_class(target)))
            .flat_map(|(source, target)| [(source, target), (source, UNTYPED), (UNTYPED, target), (UNTYPED, UNTYPED)])
            .filter(|&(source, target)| count_nodes(source) > 0 && count_nodes(target) > 0)
            .collect();
        let mut blocks = Vec::new();
        let mut cumulative_pair_count = 0;
        let mut self_loop_count = 0;
        for (source, target) in class_pairs {
            cumulative_pair_count += count_nodes(source) * count_nodes(target);
            self_loop_count += if source == target { count_nodes(source) } else { 0 };
            blocks.push(Block { source_class: source, target_class: target, cumulative_pair_count });
        }
        let orientation_count = if graph.schema().is_directed(relation) { 1 } else { 2 };
        Self {
            blocks,
            edge_count,
            non_edge_count: (cumulative_pair_count - self_loop_count) / orientation_count - edge_count,
        }
    }
}

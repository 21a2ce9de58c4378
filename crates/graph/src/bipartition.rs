//! Inference of the two sides of a bipartite graph.

use crate::{EdgeColumns, Graph, NodeId, TypeId};

/// The minimum cycle rank that is evidence of a bipartition. Each independent cycle of a non-bipartite graph is even
/// with a probability of about one half, so the false positive rate is about 0.1%. A tree has rank 0, a ring 1.
const MIN_CYCLE_RANK: usize = 10;

/// The default names of the two node types.
pub(crate) const SIDE_NAMES: [&str; 2] = ["side 1", "side 2"];

/// The columns of an edge list in which a node occurs.
#[derive(Clone, Copy, Debug, Default)]
struct NodeColumns {
    is_source: bool,
    is_target: bool,
}

/// The [`NodeColumns`] of each node.
#[derive(Debug, Default)]
pub(crate) struct ColumnOccurrences(Vec<NodeColumns>);

impl ColumnOccurrences {
    pub fn new(edges: &EdgeColumns, node_count: usize) -> Self {
        let mut occurrences = vec![NodeColumns::default(); node_count];
        edges.sources.iter().for_each(|&id| occurrences[id as usize].is_source = true);
        edges.targets.iter().for_each(|&id| occurrences[id as usize].is_target = true);
        Self(occurrences)
    }

    /// Returns the number of nodes that occur in both columns.
    #[cfg(feature = "read")]
    pub fn count_shared_nodes(&self) -> usize {
        self.0.iter().filter(|columns| columns.is_source && columns.is_target).count()
    }

    /// Returns whether `node` occurs as a source, and whether it occurs as a target.
    #[cfg(feature = "read")]
    pub fn get_columns(&self, node: NodeId) -> [bool; 2] {
        [self.0[node.index()].is_source, self.0[node.index()].is_target]
    }

    /// Returns whether each of `nodes` occurs in exactly one column, which then determines its side.
    fn determines_sides(&self, nodes: &[NodeId]) -> bool {
        nodes.iter().all(|node| self.0.get(node.index()).is_some_and(|columns| columns.is_source != columns.is_target))
    }
}

impl Graph {
    /// Returns the graph with two node types, if it has none and is evidently bipartite: it has no odd cycle, and its
    /// largest component has at least ten independent cycles, which excludes trees and rings. Takes linear time.
    ///
    /// Nodes outside the largest component get no type, unless the edge directions determine their side.
    ///
    /// ```
    /// use pairlink_graph::{Graph, NodeId, Pair};
    ///
    /// let likes = (0..25).map(|index| (format!("user {}", index / 5), format!("item {}", index % 5)));
    /// let graph = Graph::from_edges(likes)?.infer_sides().expect("the graph is bipartite");
    /// assert!(!graph.is_type_valid(Pair::new(graph.schema().node("user 0")?, graph.schema().node("user 1")?)));
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    pub fn infer_sides(&self) -> Option<Self> {
        let is_directed = self.schema().relations().iter().all(|relation| relation.directed);
        let occurrences = if is_directed {
            ColumnOccurrences::new(self.columns(), self.node_count())
        } else {
            ColumnOccurrences::default()
        };
        Some(self.find_bipartition(&occurrences)?.apply(self.clone(), SIDE_NAMES))
    }

    pub(crate) fn find_bipartition(&self, occurrences: &ColumnOccurrences) -> Option<Bipartition> {
        if self.schema().type_count() > 0 {
            return None;
        }
        let mut types: Vec<Option<TypeId>> = vec![None; self.node_count()];
        let mut bfs_order = Vec::new();
        let mut components = Vec::new();
        for root in self.nodes().filter(|&node| self.degree(node) > 0) {
            if types[root.index()].is_some() {
                continue;
            }
            let start = bfs_order.len();
            let is_only_target =
                occurrences.0.get(root.index()).is_some_and(|columns| columns.is_target && !columns.is_source);
            types[root.index()] = Some(TypeId(is_only_target.into()));
            bfs_order.push(root);
            let mut queue_index = start;
            while let Some(&node) = bfs_order.get(queue_index) {
                queue_index += 1;
                let opposite = types[node.index()].map(|side| TypeId(1 - side.0));
                for &neighbour in self.neighbours(node) {
                    match std::mem::replace(&mut types[neighbour.index()], opposite) {
                        None => bfs_order.push(neighbour),
                        side if side != opposite => return None,
                        _ => {}
                    }
                }
            }
            components.push(start..bfs_order.len());
        }
        let largest = components.iter().max_by_key(|component| component.len())?.clone();
        let edge_count = bfs_order[largest.clone()].iter().map(|&node| self.degree(node)).sum::<usize>() / 2;
        if edge_count + 1 - largest.len() < MIN_CYCLE_RANK {
            return None;
        }
        let follows_columns = occurrences.determines_sides(&bfs_order[largest.clone()]);
        for component in components.into_iter().filter(|component| *component != largest) {
            if !(follows_columns && occurrences.determines_sides(&bfs_order[component.clone()])) {
                bfs_order[component].iter().for_each(|node| types[node.index()] = None);
            }
        }
        Some(Bipartition { types, follows_columns })
    }
}

/// The side of each node whose side is known.
pub(crate) struct Bipartition {
    types: Vec<Option<TypeId>>,
    /// Whether the first side is the source column and the second the target column.
    #[cfg_attr(not(feature = "read"), expect(dead_code, reason = "only the reader names the sides after columns"))]
    pub follows_columns: bool,
}

impl Bipartition {
    #[cfg(feature = "read")]
    pub fn count_nodes(&self) -> [usize; 2] {
        [0, 1].map(|side| self.types.iter().filter(|&&id| id == Some(TypeId(side))).count())
    }

    /// Sets the sides as the node types of `graph`. The two `names` must differ.
    pub fn apply(self, graph: Graph, names: [&str; 2]) -> Graph {
        graph.with_schema(|schema| {
            schema.node_types = self.types;
            for name in names {
                schema.type_names.insert(name);
            }
        })
    }
}

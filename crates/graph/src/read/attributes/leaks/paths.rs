//! Shortest-path statistics, estimated by Brandes' algorithm from a sample of sources.

use super::{compute_hash, statistics::EDGE_VISIT_BUDGET};
use crate::{Csr, NodeId};

const UNREACHED: u32 = u32::MAX;

/// Each is indexed by node, and is proportional to its statistic.
pub(super) struct PathStatistics {
    /// Harmonic closeness, which is defined for a disconnected graph.
    pub closeness: Vec<f64>,
    pub betweenness: Vec<f64>,
    /// NaN outside the largest component.
    pub eccentricity: Vec<f64>,
}

impl PathStatistics {
    pub fn estimate(adjacency: &Csr<NodeId>, seed: u64) -> Self {
        let node_count = adjacency.len();
        let mut sources = Vec::from_iter((0..node_count).filter(|&node| !adjacency.row(node).is_empty()));
        let source_count = (EDGE_VISIT_BUDGET / adjacency.items().len().max(1)).clamp(4, 256);
        if source_count < sources.len() {
            sources.select_nth_unstable_by_key(source_count, |&node| compute_hash(seed << 32 | node as u64));
            sources.truncate(source_count);
        }
        let [mut closeness, mut betweenness, mut eccentricity, mut path_counts, mut dependencies] =
            [(); 5].map(|()| vec![0.0f64; node_count]);
        let mut distances = vec![UNREACHED; node_count];
        let mut largest_component = Vec::new();
        for source in sources {
            let mut order = vec![source];
            distances[source] = 0;
            path_counts[source] = 1.0;
            let mut head = 0;
            while let Some(&node) = order.get(head) {
                head += 1;
                for other in adjacency.row(node).iter().map(|other| other.index()) {
                    if distances[other] == UNREACHED {
                        distances[other] = distances[node] + 1;
                        path_counts[other] = 0.0;
                        order.push(other);
                    }
                    if distances[other] == distances[node] + 1 {
                        // The count of shortest paths in a lattice exceeds every float.
                        path_counts[other] = (path_counts[other] + path_counts[node]).min(f64::MAX);
                    }
                }
            }
            for &node in order[1..].iter().rev() {
                let successors = adjacency
                    .row(node)
                    .iter()
                    .map(|other| other.index())
                    .filter(|&other| distances[other] == distances[node] + 1);
                dependencies[node] =
                    successors.map(|other| path_counts[node] / path_counts[other] * (1.0 + dependencies[other])).sum();
                betweenness[node] += dependencies[node];
                closeness[node] += f64::from(distances[node]).recip();
                eccentricity[node] = eccentricity[node].max(distances[node].into());
            }
            order.iter().for_each(|&node| distances[node] = UNREACHED);
            if order.len() > largest_component.len() {
                largest_component = order;
            }
        }
        let mut component_eccentricity = vec![f64::NAN; node_count];
        largest_component.into_iter().for_each(|node| component_eccentricity[node] = eccentricity[node]);
        Self { closeness, betweenness, eccentricity: component_eccentricity }
    }
}

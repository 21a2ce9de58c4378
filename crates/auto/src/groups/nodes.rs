//! Features of each endpoint alone: degree statistics, connected component and type.

use pairlink_core::{ModelReader, ModelWriter, Result, TrainSet};
use pairlink_graph::{Graph, NodeId, TypeId};
use petgraph::unionfind::UnionFind;

use crate::features::{
    BuildContext, ColdStartRole, ColumnList, FactorLabel, FeatureConfig, FeatureContext, FeatureGroup, FeatureMatrix,
    GraphChange, PairBatch, SharedState,
};

const NODE_FEATURE_NAMES: [&str; 4] =
    ["degree", "mean_log_neighbour_degree", "inverse_neighbour_degree_sum", "component_fraction"];
const NODE_FEATURES_ENTRY: &str = "facts";
const COMPONENTS_ENTRY: &str = "components";

pub struct NodeFeatures {
    /// The values of [`NODE_FEATURE_NAMES`] for each node.
    node_features: Vec<[f32; 4]>,
    component_ids: Vec<u32>,
}

/// Returns the id of each node's connected component.
pub fn label_components(graph: &Graph) -> Vec<u32> {
    let mut sets = UnionFind::<u32>::new(graph.node_count());
    graph.pairs().for_each(|pair| _ = sets.union(pair.source.0, pair.target.0));
    sets.into_labeling()
}

/// Returns the fraction of the nodes in each component. Unlike a count, it keeps its meaning when the graph grows.
fn compute_component_fractions(component_ids: &[u32]) -> Vec<f32> {
    let mut sizes = vec![0u32; component_ids.len()];
    component_ids.iter().for_each(|&id| sizes[id as usize] += 1);
    sizes.into_iter().map(|size| size as f32 / component_ids.len() as f32).collect()
}

fn compute_degree_terms(graph: &Graph, node: NodeId) -> [f32; 2] {
    let degree = graph.degree(node) as f32;
    [degree.ln(), degree.recip()]
}

/// `get_terms` returns the [degree terms](compute_degree_terms) of a neighbour.
fn compute_node_features(
    graph: &Graph,
    node: NodeId,
    get_terms: impl Fn(NodeId) -> [f32; 2],
    component_fraction: f32,
) -> [f32; 4] {
    let degree = graph.degree(node) as f32;
    let terms = graph.neighbours(node).iter().map(|&neighbour| get_terms(neighbour));
    let [log_sum, inverse_sum] = terms.fold([0.0; 2], |sum, term| [sum[0] + term[0], sum[1] + term[1]]);
    [degree, log_sum / degree.max(1.0), inverse_sum, component_fraction]
}

impl NodeFeatures {
    fn new(graph: &Graph) -> Self {
        let component_ids = label_components(graph);
        let fractions = compute_component_fractions(&component_ids);
        let terms = Vec::from_iter(graph.nodes().map(|node| compute_degree_terms(graph, node)));
        let node_features = graph.nodes().zip(&component_ids).map(|(node, &id)| {
            compute_node_features(graph, node, |neighbour| terms[neighbour.index()], fractions[id as usize])
        });
        Self { node_features: node_features.collect(), component_ids }
    }

    fn load(graph: &Graph, cache: &ModelReader) -> Result<Self> {
        Ok(Self {
            node_features: cache.get(NODE_FEATURES_ENTRY, &[graph.node_count(), 4])?.as_chunks().0.to_vec(),
            component_ids: cache.get(COMPONENTS_ENTRY, &[graph.node_count()])?,
        })
    }
}

impl FeatureGroup for NodeFeatures {
    const NAME: &'static str = "nodes";
    const VERSION: u32 = 1;
    const CACHE_SECTION: Option<&'static str> = None;
    const COLD_START: ColdStartRole = ColdStartRole::Context;
    type Settings = ();

    fn configure(_: &TrainSet, _: &FeatureConfig) -> Option<()> {
        Some(())
    }

    fn column_names(config: &FeatureConfig, _: &()) -> ColumnList {
        let columns = ColumnList::new()
            .with_endpoint_columns(FactorLabel::Degrees, NODE_FEATURE_NAMES)
            .with_pair_columns(FactorLabel::RandomWalks, ["same_component"]);
        (0..config.one_hot_type_count).fold(columns, |columns, id| {
            columns.with_endpoint_columns(FactorLabel::Relations, [format!("has_type_{id}")])
        })
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        let graph = context.shared.graph();
        match context.cache.filter(|cache| cache.contains_entry(NODE_FEATURES_ENTRY)) {
            Some(cache) => Self::load(graph, cache),
            None => Ok(Self::new(graph)),
        }
    }

    /// Merges components but splits none, and retains the neighbour statistics of the unchanged nodes.
    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        let graph = shared.graph();
        let mut component_ids = self.component_ids.clone();
        component_ids.extend(self.component_ids.len() as u32..graph.node_count() as u32);
        let mut sets = UnionFind::<u32>::new(graph.node_count());
        for pair in change.list_pairs(graph) {
            sets.union(component_ids[pair.source.index()], component_ids[pair.target.index()]);
        }
        component_ids.iter_mut().for_each(|id| *id = sets.find(*id));
        let fractions = compute_component_fractions(&component_ids);

        let mut node_features = self.node_features.clone();
        node_features.resize(graph.node_count(), [0.0; 4]);
        for &node in &change.nodes {
            node_features[node.index()] =
                compute_node_features(graph, node, |neighbour| compute_degree_terms(graph, neighbour), 0.0);
        }
        for ([.., fraction], &id) in node_features.iter_mut().zip(&component_ids) {
            *fraction = fractions[id as usize];
        }
        Some(Self { node_features, component_ids })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let schema = context.shared.graph().schema();
        matrix.append_endpoint_columns(|row| batch.get_endpoints(row).map(|node| self.node_features[node.index()]));
        let anchor_component = self.component_ids[batch.anchor.index()];
        matrix.append_pair_columns(|row| {
            [f32::from(self.component_ids[batch.other_nodes[row].index()] == anchor_component)]
        });
        for id in (0..context.shared.config().one_hot_type_count as u32).map(TypeId) {
            let has_type = |node| [f32::from(schema.node_type(node) == Some(id))];
            matrix.append_endpoint_columns(|row| batch.get_endpoints(row).map(has_type));
        }
        Ok(())
    }

    fn save(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        if is_full_cache {
            cache.put(NODE_FEATURES_ENTRY, &[self.node_features.len(), 4], self.node_features.as_flattened());
            cache.put_list(COMPONENTS_ENTRY, &self.component_ids);
        }
        Ok(())
    }
}

//! The built-in feature groups.

mod attributes;
mod autoencoder;
mod dislikes;
mod distance;
mod embedding;
mod factorisation;
mod labels;
mod low_rank;
mod nodes;
mod pagerank;
mod paths;
mod relation_paths;
mod relations;
mod similar_nodes;
mod time;

pub use nodes::label_components;

use pairlink_graph::{Graph, RelationId};

use crate::features::GroupRegistration;

/// One line for each group, in column order.
pub const BUILT_IN_GROUPS: &[GroupRegistration] = &[
    GroupRegistration::new::<nodes::NodeFeatures>(),
    GroupRegistration::new::<paths::PathFeatures>(),
    GroupRegistration::new::<similar_nodes::SimilarNodeFeatures>(),
    GroupRegistration::new::<pagerank::PageRankFeatures>(),
    GroupRegistration::new::<low_rank::LowRankFeatures>(),
    GroupRegistration::new::<factorisation::Factorisation>(),
    GroupRegistration::new::<autoencoder::Autoencoder>(),
    GroupRegistration::new::<time::TimeFeatures>(),
    GroupRegistration::new::<relations::RelationFeatures>(),
    GroupRegistration::new::<relation_paths::RelationPaths>(),
    GroupRegistration::new::<embedding::EmbeddingFeatures>(),
    GroupRegistration::new::<labels::LabelFeatures>(),
    GroupRegistration::new::<attributes::AttributeFeatures>(),
    GroupRegistration::new::<dislikes::DislikeFeatures>(),
];

/// The number of edges that propagating scores may visit for each requested candidate.
const EDGES_PER_CANDIDATE: usize = 50;

/// Returns whether `graph` has one relation, whose edges all join its two node types.
pub fn is_bipartite(graph: &Graph) -> bool {
    let schema = graph.schema();
    schema.type_count() == 2
        && schema.relations().len() == 1
        && graph.signatures(RelationId(0)).iter().all(|(source, target)| source != target)
}

#[cfg(test)]
pub mod test_support {
    use pairlink_core::{ModelReader, Run, TrainSet};
    use pairlink_graph::{Graph, Pair};

    use super::BUILT_IN_GROUPS;
    use crate::features::{FeatureConfig, FeatureSet, GraphFeatures, PairBatch};

    pub fn build_features(graph: &Graph, config: FeatureConfig, cache: Option<&ModelReader>) -> GraphFeatures {
        let feature_set = FeatureSet::from_data(&TrainSet::new(graph), config, BUILT_IN_GROUPS, &[]).unwrap();
        GraphFeatures::new(&feature_set.into(), graph, &[], cache, &Run::new(0)).unwrap()
    }

    pub fn compute_row(features: &GraphFeatures, pair: Pair) -> Vec<f32> {
        let batch = PairBatch { anchor: pair.source, other_nodes: &[pair.target], pairs: &[pair], run: &Run::new(0) };
        features.compute_matrix(&batch).unwrap().into_values()
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::{ModelReader, ModelWriter, TrainSet};
    use pairlink_graph::{Graph, NodeId, Pair};

    use super::test_support::{build_features, compute_row};
    use crate::features::{FactorLabel, FeatureConfig};

    #[test]
    fn zero_epochs_disables_embedding_features_and_survives_save_and_load() {
        let edges = (0..60).map(|index| ((index % 13).to_string(), (index % 2).to_string(), (index % 17).to_string()));
        let graph = Graph::from_triples(edges).unwrap();
        let config = FeatureConfig {
            embedding_epochs: 0,
            ..FeatureConfig::from_data(&TrainSet::new(&graph), Default::default())
        };
        let computed = build_features(&graph, config, None);
        let mut cache = ModelWriter::new();
        computed.save(&mut cache, true).unwrap();
        let cache = ModelReader::from_bytes(cache.to_bytes().unwrap(), "model").unwrap();
        let loaded = build_features(&graph, config, Some(&cache));

        let labels = &computed.feature_set().columns.labels;
        assert!(config.is_valid());
        assert!(labels.contains(&FactorLabel::RelationPaths) && !labels.contains(&FactorLabel::Embedding));
        let pair = Pair::new(NodeId(0), NodeId(5));
        assert_eq!(compute_row(&computed, pair), compute_row(&loaded, pair));
    }

    #[test]
    fn walk_counts_equal_brute_force_from_either_side_and_with_dense_steps() {
        // The node 0 is a hub. The first 30 nodes are nearly a clique, and the others form a path.
        let is_edge =
            |low: u32, high: u32| low == 0 || high == low + 1 || (high < 30 && !(low * high).is_multiple_of(4));
        let edges = (1..60).flat_map(|high| (0..high).map(move |low| (low, high)));
        let graph = &Graph::from_edges(edges.filter(|&(low, high)| is_edge(low, high))).unwrap();
        let features = build_features(graph, FeatureConfig::from_data(&TrainSet::new(graph), Default::default()), None);
        let columns =
            ["common_neighbours", "three_hop_paths"].map(|name| features.feature_set().find_column(name).unwrap());
        for source in graph.nodes() {
            for target in graph.nodes().filter(|&target| target != source) {
                let count_common =
                    |&node| graph.neighbours(node).iter().filter(|&&inner| graph.linked(inner, target)).count();
                let expected = [count_common(&source), graph.neighbours(source).iter().map(count_common).sum()];
                let row = compute_row(&features, Pair::new(source, target));
                assert_eq!(columns.map(|column| row[column] as usize), expected, "{source:?} {target:?}");
            }
        }
    }

    #[test]
    fn named_columns_match_values_derived_from_graph() {
        // The source has the neighbours x, y and z, and the target has x and y.
        let edges = [("a", "x"), ("a", "y"), ("z", "a"), ("b", "x"), ("b", "y"), ("z", "x")];
        let graph = Graph::from_triples(edges.map(|(source, target)| (source, "cites", target))).unwrap();
        let [source, target] = ["a", "b"].map(|name| graph.schema().node(name).unwrap());
        let features =
            build_features(&graph, FeatureConfig::from_data(&TrainSet::new(&graph), Default::default()), None);
        let row = compute_row(&features, Pair::new(source, target));
        let expected_values = [
            ("first_degree", 2.0),
            ("second_degree", 3.0),
            ("second_clustering_coefficient", 1.0 / 3.0),
            ("same_component", 1.0),
            ("common_neighbours", 2.0),
            ("resource_allocation", 1.0 / 3.0 + 1.0 / 2.0),
            ("jaccard", 2.0 / 3.0),
            ("overlap_coefficient", 1.0),
            ("three_hop_paths", 1.0),
            ("inverse_distance", 0.5),
            ("source_relation_degree", 2.0),
            ("source_inverse_relation_degree", 1.0),
            ("target_relation_degree", 0.0),
            ("target_inverse_relation_degree", 2.0),
        ];
        for (name, expected) in expected_values {
            let index = features.feature_set().columns.names.iter().position(|column| column == name).expect(name);
            assert!((row[index] - expected).abs() < 1e-6, "{name}: actual {}, expected {expected}", row[index]);
        }
    }
}

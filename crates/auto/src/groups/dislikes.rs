//! Features of the dislikes, which are evidence against similar pairs, and also show what a node gets to rate.

use pairlink_core::{ModelWriter, Result, TrainSet};
use pairlink_graph::{Edge, Graph, GraphChanges};
use pairlink_heuristics::{Reach, ResourceAllocation};
use serde::{Deserialize, Serialize};

use super::{
    autoencoder::Autoencoder,
    time::{RANK_DECAYS, TimeFeatures, list_all_names},
};
use crate::events::EventSettings;
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, PairBatch, SharedState,
};

/// The prefixes of the time features that are also computed from the edges and dislikes together: those of sequences.
const SEQUENCE_FEATURES: [&str; 3] = ["transition_", "three_hop_walks_", "ease_of_"];
/// A fraction of likes is shrunk towards a half, as if there were this many further ratings.
const PRIOR_RATING_COUNT: f32 = 4.0;

#[derive(Serialize, Deserialize)]
pub struct DislikeSettings {
    /// `None` unless the model uses times.
    events: Option<EventSettings>,
}

pub struct DislikeFeatures {
    /// Has no edges if the graph has no dislikes.
    dislikes: Graph,
    /// The edges and the dislikes, without weights or times.
    rated_graph: Graph,
    rated_autoencoder: Autoencoder,
    /// The time features of the edges and dislikes together.
    sequences: Option<TimeFeatures>,
}

fn get_dislike_graph(graph: &Graph) -> Result<Graph> {
    Ok(graph.dislikes().map_or_else(|| graph.with_replaced_edges([]), |dislikes| Ok(dislikes.clone()))?)
}

fn is_sequence_feature(name: &str) -> bool {
    SEQUENCE_FEATURES.iter().any(|prefix| name.starts_with(prefix))
}

impl DislikeFeatures {
    /// Appends the resource allocation of the walks of two steps that have a dislike: first, last, or both.
    fn append_walk_sums(&self, graph: &Graph, batch: &PairBatch, matrix: &mut FeatureMatrix) {
        let get_weight = &|node| ResourceAllocation::compute_weight(self.rated_graph.degree(node));
        let sum_walks = |first_steps: &Graph, last_steps: &Graph| {
            let frontier = first_steps.neighbours(batch.anchor).iter().map(|&node| (node, get_weight(node)));
            Reach::from_frontier(last_steps, get_weight, frontier).sum_to_each(batch.other_nodes)
        };
        let [from_anchor, from_other] = [sum_walks(&self.dislikes, graph), sum_walks(graph, &self.dislikes)];
        matrix.append_endpoint_columns(|row| [[from_anchor[row]], [from_other[row]]]);
        let shared_dislikes = sum_walks(&self.dislikes, &self.dislikes);
        matrix.append_pair_columns(|row| [shared_dislikes[row]]);
    }
}

impl FeatureGroup for DislikeFeatures {
    const NAME: &'static str = "dislikes";
    const VERSION: u32 = 1;
    const RETRIEVAL_PRIORITY: u32 = 2;
    type Settings = DislikeSettings;

    fn configure(data: &TrainSet, config: &FeatureConfig) -> Option<DislikeSettings> {
        data.graph.dislikes().map(|_| DislikeSettings { events: TimeFeatures::configure(data, config) })
    }

    fn column_names(_: &FeatureConfig, settings: &DislikeSettings) -> ColumnList {
        let columns = ColumnList::new()
            .with_endpoint_columns(FactorLabel::Dislikes, ["like_fraction", "ease_of_dislikes"])
            .with_endpoint_columns(FactorLabel::Ratings, ["rated_ease_score", "rated_ease_of_dislikes"])
            .with_endpoint_columns(FactorLabel::Dislikes, ["dislike_then_link_walks"])
            .with_pair_columns(FactorLabel::Dislikes, ["shared_dislikes"]);
        let names = settings.events.iter().flat_map(list_all_names).filter(|name| is_sequence_feature(name));
        columns.with_pair_columns(FactorLabel::Ratings, names.map(|name| format!("rated_{name}")))
    }

    fn build(context: &BuildContext, settings: &DislikeSettings) -> Result<Self> {
        let graph = context.shared.graph();
        let dislikes = get_dislike_graph(graph)?;
        let rated_graph = graph.with_replaced_edges(graph.pairs().chain(dislikes.pairs()))?;
        let build_sequences = |settings: &EventSettings| -> Result<_> {
            let log = graph.with_replaced_edges([])?.with_added_edges(graph.rows().chain(dislikes.rows()))?;
            TimeFeatures::new(&log, settings, is_sequence_feature, context.run)
        };
        Ok(Self {
            rated_autoencoder: Autoencoder::new(&rated_graph, context)?,
            sequences: settings.events.as_ref().map(build_sequences).transpose()?,
            dislikes,
            rated_graph,
        })
    }

    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        if self.sequences.is_some() {
            return None;
        }
        let graph = shared.graph();
        let dislikes = get_dislike_graph(graph).ok()?;
        let added = Vec::from_iter(change.list_pairs(graph).chain(change.list_pairs(&dislikes)).map(Edge::from));
        let removed = &Vec::from_iter(change.list_pairs(&self.rated_graph));
        let changes = GraphChanges { nodes: Some(graph), removed, added: &added, ..GraphChanges::default() };
        let rated_graph = self.rated_graph.with_changes(&changes).ok()?;
        let rated_change = GraphChange::new(&self.rated_graph, &rated_graph, change.node_pairs);
        Some(Self {
            rated_autoencoder: self.rated_autoencoder.apply_change(&rated_graph, &rated_change),
            sequences: None,
            dislikes,
            rated_graph,
        })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let graph = context.shared.graph();
        let autoencoder = context.get_group::<Autoencoder>()?;
        let list_directions = |row: usize| {
            let [anchor, other] = batch.get_endpoints(row);
            [(anchor, other), (other, anchor)]
        };
        matrix.append_endpoint_columns(|row| {
            list_directions(row).map(|(node, output)| {
                let [like_count, dislike_count] = [graph, &self.dislikes].map(|graph| graph.degree(node) as f32);
                [
                    (like_count + PRIOR_RATING_COUNT / 2.0) / (like_count + dislike_count + PRIOR_RATING_COUNT),
                    autoencoder.sum_weights(self.dislikes.neighbours(node).iter().map(|&input| (input, 1.0)), output),
                ]
            })
        });
        matrix.append_endpoint_columns(|row| {
            list_directions(row).map(|(node, output)| {
                [
                    self.rated_autoencoder.predict_edge(node, output),
                    self.rated_autoencoder
                        .sum_weights(self.dislikes.neighbours(node).iter().map(|&input| (input, 1.0)), output),
                ]
            })
        });
        self.append_walk_sums(graph, batch, matrix);
        self.sequences.iter().for_each(|features| features.append_columns(&self.rated_autoencoder, batch, matrix));
        Ok(())
    }

    /// Retrieves what all of a node's ratings predict, or with times its recent ones.
    fn retrieve_candidates(&self, _: &FeatureContext, request: &CandidateRequest, lists: &mut Vec<CandidateList>) {
        let node = request.query.node;
        let inputs = match &self.sequences {
            Some(features) => Vec::from_iter(features.list_weighted_partners(node, RANK_DECAYS[1])),
            None => self.rated_graph.neighbours(node).iter().map(|&input| (input, 1.0)).collect(),
        };
        lists.push(self.rated_autoencoder.retrieve_outputs(inputs.into_iter(), request));
    }

    fn save(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        self.rated_autoencoder.save(cache, is_full_cache)
    }
}

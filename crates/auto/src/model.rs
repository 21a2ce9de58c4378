//! The fitted model.

use std::{any::Any, fmt, sync::Arc};

use pairlink_core::{Explanation, Model, ModelReader, ModelWriter, Result, Run, Scorer, TrainSet};
use pairlink_graph::{Event, Graph, NodeId, Pair};

use crate::{
    cold_start::ColdStartRanker,
    events::EventRanker,
    features::{FeatureSet, GraphFeatures, PredictionTask},
    inputs::InputModels,
    ranker::Ranker,
    scorer::{AutoScorer, BoundRanker},
    settings::Auto,
};

pub const CONFIG_ENTRY: &str = "layout";
/// Format 1 does not have this entry.
pub const GROUPS_ENTRY: &str = "feature_groups";
pub const BASELINE_ENTRY: &str = "ordinary";
pub const LABELS_ENTRY: &str = "labels";
pub const COLD_START_SECTION: &str = "cold_start";
pub const EVENTS_SECTION: &str = "events";

/// The features are computed again when more than one pair for every this many edges has been updated.
const MIN_EDGES_PER_UPDATED_PAIR: usize = 200;

/// A fitted [`Auto`]. Its scores are log-odds, up to a constant.
///
/// It has no per-node parameters, apart from the positive labels if it predicts labels. Its scorer computes the
/// features of a graph, so it applies to a later graph, including new nodes.
pub struct AutoModel {
    pub(crate) settings: Auto,
    pub(crate) feature_set: Arc<FeatureSet>,
    /// The labels are the positive ones.
    pub(crate) task: PredictionTask<Vec<Pair>>,
    pub(crate) input_models: InputModels,
    pub(crate) ranker: Ranker,
    /// The Shapley baseline: the median features of a random negative.
    pub(crate) baseline_features: Vec<f32>,
    /// The ranker of the pairs in which a node has no edges, if the nodes have attributes.
    pub(crate) cold_start: Option<ColdStartRanker>,
    /// The ranker of pairs at given times, if the graph is a log.
    pub(crate) event_ranker: Option<EventRanker>,
    /// The state that fitting computed for the training graph, which binding to that graph reuses.
    pub(crate) training_features: Option<GraphFeatures>,
}

impl AutoModel {
    /// Returns the unique name of each feature, in the order of the ranker's inputs.
    ///
    /// A feature of one endpoint has two columns, with one of these pairs of prefixes:
    ///
    /// - `first_` and `second_`: the endpoints are ordered by type if the graph has exactly two, then by degree, then
    ///   by id, all ascending. In a label, the source is first.
    /// - `source_` and `target_`: under an undirected relation, the source is the first endpoint.
    ///
    /// The score of each of [`Auto::inputs`] is named `input_INDEX_METHOD`.
    pub fn feature_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.feature_set.columns.names.iter().map(String::as_str)
    }

    /// Returns the name and version of each of the model's [feature groups](crate::features::FeatureGroup), in column
    /// order.
    pub fn feature_groups(&self) -> impl ExactSizeIterator<Item = (&'static str, u32)> {
        self.feature_set.iter_group_versions()
    }

    /// Returns whether it has [input models](Auto::inputs), which may have parameters for each node.
    pub fn has_inputs(&self) -> bool {
        !self.settings.inputs.is_empty()
    }

    fn create_scorer<'a>(&'a self, graph: &'a Graph, cache: Option<&ModelReader>, run: &Run) -> Result<AutoScorer<'a>> {
        let features = match &self.training_features {
            Some(features) if features.graph() == graph => features.clone(),
            _ => Self::compute_graph_features(&self.feature_set, &self.task, graph, cache, run)?,
        };
        self.bind_features(graph, features, run)
    }

    fn bind_features<'a>(&'a self, graph: &'a Graph, features: GraphFeatures, run: &Run) -> Result<AutoScorer<'a>> {
        let input_scorers = self.input_models.bind(graph, run)?;
        let cold_start =
            self.cold_start.as_ref().map(|ranker| ranker.bind(features.select_groups(&ranker.feature_set)));
        Ok(AutoScorer {
            main: BoundRanker {
                features,
                input_scorers,
                ranker: &self.ranker,
                baseline_features: &self.baseline_features,
            },
            cold_start,
            hold_out: self.cold_start.as_ref().map(|ranker| ranker.hold_out).unwrap_or_default(),
            saves_full_cache: graph.edge_count() >= self.settings.prepared_edges,
        })
    }

    /// Builds the feature groups for `graph` as a reported task, reading from `cache` if there is one.
    pub(crate) fn compute_graph_features(
        feature_set: &Arc<FeatureSet>,
        task: &PredictionTask<Vec<Pair>>,
        graph: &Graph,
        cache: Option<&ModelReader>,
        run: &Run,
    ) -> Result<GraphFeatures> {
        let _progress_task = run.start_task("precomputing features", 1);
        run.install(|| GraphFeatures::new(feature_set, graph, task.get_positive_labels(), cache, run))
    }
}

impl fmt::Debug for AutoModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("AutoModel")
            .field("settings", &self.settings)
            .field("feature_groups", &Vec::from_iter(self.feature_groups()))
            .finish_non_exhaustive()
    }
}

impl Model for AutoModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn score_events(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Option<Vec<f32>>> {
        self.event_ranker.as_ref().map(|ranker| run.install(|| ranker.score_events(graph, events, run))).transpose()
    }

    /// Keeps the ranker, which was trained on different input models and labels in every fold.
    fn update_training_data(&mut self, data: &TrainSet, run: &Run) -> Result<bool> {
        self.input_models = InputModels::fit(&self.settings.inputs, data, run)?;
        self.task = PredictionTask::from_data(data).map_labels(|labels| labels.positives().collect());
        self.cold_start.iter_mut().for_each(|ranker| ranker.hold_out.update_training_data(data));
        self.training_features = None;
        Ok(true)
    }

    fn supports_cold_start(&self) -> bool {
        self.cold_start.is_some()
    }

    fn is_new_node(&self, graph: &Graph, node: NodeId) -> bool {
        self.cold_start.as_ref().is_some_and(|ranker| ranker.hold_out.is_new_node(graph, node))
    }

    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        self.bind(graph, run)?.explain(pair, run)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(self.create_scorer(graph, None, run)?))
    }

    fn bind_cold_start<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        let Some(ranker) = &self.cold_start else { return self.bind(graph, run) };
        Ok(Box::new(ranker.bind(Self::compute_graph_features(&ranker.feature_set, &self.task, graph, None, run)?)))
    }

    fn bind_cached<'a>(&'a self, graph: &'a Graph, cache: &ModelReader, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(self.create_scorer(graph, Some(cache), run)?))
    }

    /// Updates the features of a graph of at least [`Auto::prepared_edges`] edges, until too many pairs have changed.
    fn bind_changed<'a>(
        &'a self,
        graph: &'a Graph,
        state: &dyn Any,
        node_pairs: &[(NodeId, NodeId)],
        run: &Run,
    ) -> Result<Option<Box<dyn Scorer + 'a>>> {
        let is_reusable = |features: &&GraphFeatures| {
            graph.edge_count() >= self.settings.prepared_edges
                && (features.updated_pair_count + node_pairs.len()) * MIN_EDGES_PER_UPDATED_PAIR <= graph.edge_count()
        };
        let Some(earlier) = state.downcast_ref().filter(is_reusable) else { return Ok(None) };
        let features =
            run.install(|| earlier.update(graph, node_pairs, Some((self.task.get_positive_labels(), run))))?;
        features.map(|features| Ok(Box::new(self.bind_features(graph, features, run)?) as _)).transpose()
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_json(CONFIG_ENTRY, &self.feature_set.config)?;
        file.put_json(GROUPS_ENTRY, &self.feature_set.to_records())?;
        file.put_list(BASELINE_ENTRY, &self.baseline_features);
        if let PredictionTask::Labels(labels) = &self.task {
            file.put_pairs(LABELS_ENTRY, labels.iter().copied());
        }
        self.ranker.save(file)?;
        self.cold_start.iter().try_for_each(|ranker| file.section(COLD_START_SECTION, |file| ranker.save(file)))?;
        self.event_ranker.iter().try_for_each(|ranker| file.section(EVENTS_SECTION, |file| ranker.save(file)))?;
        self.input_models.save(file)
    }
}

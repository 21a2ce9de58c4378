//! A fitted model together with its graph and calibration.

mod alignment;
pub(crate) mod baseline;
mod bound_model;
mod calibration_sample;
pub(crate) mod cold_start;
mod empty_result;
pub(crate) mod events;
mod explain;
pub(crate) mod explanation;
mod fit;
pub(crate) mod fit_options;
pub(crate) mod forecast;
mod hidden_edges;
mod implied_edges;
pub(crate) mod labels;
mod later_graph;
pub(crate) mod metapaths;
mod recommend;
mod sentences;
mod similar;
mod slice_queries;
mod storage;
pub(crate) mod update;
mod validation;
pub(crate) mod vector_files;

use std::{any::Any, fmt, sync::Arc};

use pairlink_core::{AnyMethod, EpochLog, Error, Model, Result, Run};
use pairlink_eval::{Strategy, calibration::Calibration};
use pairlink_graph::{Endpoint, Graph, LabelledPairs, NodeId, Pair, RelationId, Schema, ToName};
use serde::{Deserialize, Serialize};

use crate::{
    predictor::{bound_model::BoundModel, events::EventCalibration, forecast::Forecast},
    retrieval::{
        index::Index,
        search::{self, SearchContext},
    },
};

/// A pair with its score and calibrated probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    /// The pair.
    pub pair: Pair,
    /// The method's score; higher is more likely. A pair that cannot be a link has [`Self::IMPOSSIBLE`].
    pub score: f32,
    /// The probability that a pair with this score, which is not a known link, is a true link, given the
    /// [fraction of links that are missing](Predictor::missing_fraction). All links of a
    /// [new node](pairlink_core::Model::is_new_node) are assumed to be missing. With a
    /// [horizon](Predictor::horizon), it is the probability of an event within it. It is 0 for a dislike.
    pub probability: f64,
}

impl Scored {
    /// The score of a self-loop, and of a pair whose node types never occur under its relation.
    pub const IMPOSSIBLE: f32 = f32::MIN;
}

/// The decision thresholds of the method and of the degree baseline. Both are selected during fitting, so that
/// evaluation never selects one on test pairs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Thresholds {
    method: f32,
    baseline: f32,
}

/// The metadata of a fit.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct FitRecord {
    seed: u64,
    strategy: Option<Strategy>,
    /// The time of the last training event, if the links to predict follow it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end_time: Option<i64>,
}

/// A fitted model that scores, recommends and explains links. It can be shared between threads.
pub struct Predictor {
    method: Arc<dyn AnyMethod>,
    pub(crate) model: BoundModel,
    relation: Option<RelationId>,
    calibration: Calibration,
    /// Replaces `calibration` for the pairs of a new node.
    pub(crate) cold_start_calibration: Option<Calibration>,
    forecast: Option<Forecast>,
    event_calibration: Option<EventCalibration>,
    thresholds: Thresholds,
    fit_record: FitRecord,
    pub(crate) index: Arc<Index>,
    /// The positives of [`FitOptions::valid`](crate::FitOptions::valid): known links that are never in `index`, and
    /// never recommended.
    validation_links: Option<Graph>,
    migration_note: Option<String>,
    /// The numbers of epochs that validated best, which limit a refit. Model files do not store them.
    epoch_log: EpochLog,
}

impl fmt::Debug for Predictor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Predictor")
            .field("method", &self.method)
            .field("node_count", &self.graph().node_count())
            .field("edge_count", &self.graph().edge_count())
            .field("relation", &self.relation)
            .field("threshold", &self.threshold())
            .finish_non_exhaustive()
    }
}

impl Predictor {
    /// Returns the graph from which scores are computed.
    pub fn graph(&self) -> &Graph {
        &self.index.graph
    }

    /// Returns the method with its settings.
    pub fn method(&self) -> &dyn AnyMethod {
        &*self.method
    }

    /// Returns the fitted model, if its type is `M`.
    ///
    /// ```
    /// use pairlink::{FitOptions, Predictor, Run, graph::Graph, heuristics::Jaccard, registry};
    ///
    /// let graph = Graph::from_edges((0..40).map(|id| (id.to_string(), ((id + 1) % 40).to_string())))?;
    /// let method = registry::method("jaccard", &Default::default())?;
    /// let predictor = Predictor::fit(&graph, method, &FitOptions::default(), &Run::new(0))?;
    /// assert!(predictor.downcast_model::<Jaccard>().is_some());
    /// assert!(predictor.downcast_model::<pairlink::auto::AutoModel>().is_none());
    /// # Ok::<(), pairlink::Error>(())
    /// ```
    pub fn downcast_model<M: Model>(&self) -> Option<&M> {
        (self.model.model() as &dyn Any).downcast_ref()
    }

    /// Returns the [relation](crate::FitOptions::relation) that the model was fitted for, if it predicts only one.
    pub fn relation(&self) -> Option<RelationId> {
        self.relation
    }

    /// Returns the training labels, or `None` if the model predicts edges.
    pub fn labels(&self) -> Option<LabelledPairs> {
        self.index.collect_labels()
    }

    /// Returns the relations that the model predicts. For a model of labels, these are their classes.
    pub fn classes(&self) -> Vec<RelationId> {
        self.relation.map_or_else(|| self.graph().schema().predicted_relations().collect(), |relation| vec![relation])
    }

    /// Returns the positives of [`FitOptions::valid`](crate::FitOptions::valid). They are not edges of the graph, but
    /// are never recommended, and never count as negatives in [`evaluate`](Self::evaluate).
    pub fn validation_links(&self) -> impl Iterator<Item = Pair> + '_ {
        self.validation_links.iter().flat_map(Graph::pairs)
    }

    /// Returns the training label of `pair`, whose ids must be in the [graph](Self::graph): `true` for a known link (an
    /// edge or a positive label), `false` for a negative label or a dislike, and otherwise `None`.
    pub fn known_label(&self, pair: Pair) -> Option<bool> {
        self.index.known_label(pair)
    }

    /// Returns the [`missing_fraction`](crate::FitOptions::missing_fraction) that the probabilities assume. A model
    /// file of 0.1.0 has none: its probabilities are those of being a held-out link. Nor has a model with a
    /// [horizon](Self::horizon).
    pub fn missing_fraction(&self) -> Option<f64> {
        self.calibration.missing_fraction.filter(|_| self.forecast.is_none())
    }

    /// Returns the probability that a random pair, among those that are not known links, is a link.
    pub fn base_rate(&self) -> f64 {
        self.calibration.base_rate()
    }

    /// Returns the lowest score that is classified as a link. It maximises F1 on the validation pairs.
    pub fn threshold(&self) -> f32 {
        self.thresholds.method
    }

    /// Looks up a pair by the names or unique display names of its nodes, and the name of its relation.
    /// `relation` may be `None` if only one is predicted.
    ///
    /// # Errors
    ///
    /// Returns an error if a name is unknown, or if `relation` is `None` and several relations are predicted.
    pub fn pair<S, T>(&self, source: impl ToName<S>, target: impl ToName<T>, relation: Option<&str>) -> Result<Pair> {
        let schema = self.graph().schema();
        let relation = match (relation, &self.classes()[..]) {
            (Some(name), _) => schema.relation(name)?,
            (None, &[relation]) => relation,
            (None, relations) => {
                let problem = format!(
                    "must be specified, because the graph has {} relations, such as {:?}",
                    relations.len(),
                    schema.relation_name(relations[0])
                );
                return Err(Error::setting("relation", problem));
            }
        };
        Ok(Pair {
            source: resolve_node(schema, &source.to_name(), Some(Endpoint::Source))?,
            target: resolve_node(schema, &target.to_name(), Some(Endpoint::Target))?,
            relation,
        })
    }

    /// Returns the score and probability of each of `pairs`, in order.
    ///
    /// # Errors
    ///
    /// Returns an error if a pair has an id that is not in the [graph](Self::graph) or a relation that the model does
    /// not predict, if the model fails or returns a non-finite score, or if `run` is cancelled.
    pub fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<Scored>> {
        let scores = self.compute_raw_scores(pairs, run)?;
        Ok(pairs.iter().zip(scores).map(|(&pair, score)| self.calibrate_score(pair, score)).collect())
    }

    /// Scores the two nodes of each of `pairs` under every one of the [`classes`](Self::classes), and sorts each list in
    /// descending order of score. The relations of `pairs` are ignored.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score).
    pub fn classify(&self, pairs: &[Pair], run: &Run) -> Result<Vec<Vec<Scored>>> {
        let classes = self.classes();
        let class_pairs =
            Vec::from_iter(pairs.iter().flat_map(|pair| classes.iter().map(|&class| pair.with_relation(class))));
        let mut rankings = Vec::from_iter(self.score(&class_pairs, run)?.chunks(classes.len()).map(<[Scored]>::to_vec));
        for ranking in &mut rankings {
            ranking.sort_by(|left, right| right.score.total_cmp(&left.score));
        }
        Ok(rankings)
    }

    /// Converts `probability` from the [base rate](Self::base_rate) to a population in which the fraction `prior` of the
    /// pairs are links, such as 0.5 in a balanced test set.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] unless `prior` is strictly between 0 and 1.
    pub fn adjust_for_prior(&self, probability: f64, prior: f64) -> Result<f64> {
        adjust_for_prior(probability, self.base_rate(), prior)
    }

    /// Returns a predictor that shares this one's model and index, and may recommend the validation links.
    pub(crate) fn without_validation_links(&self) -> Self {
        Self {
            method: self.method.clone(),
            model: self.model.clone(),
            calibration: self.calibration.clone(),
            cold_start_calibration: self.cold_start_calibration.clone(),
            forecast: self.forecast.clone(),
            event_calibration: self.event_calibration.clone(),
            index: self.index.clone(),
            validation_links: None,
            migration_note: None,
            epoch_log: self.epoch_log.clone(),
            ..*self
        }
    }

    /// Returns a predictor that shares this one's model, and never recommends a node without edges.
    pub(crate) fn with_linked_nodes(&self) -> Result<Self> {
        Ok(Self {
            index: Index::new(self.graph(), None)?.with_linked_nodes().into(),
            ..self.without_validation_links()
        })
    }

    /// Returns the uncalibrated score of each of `pairs`.
    pub(crate) fn compute_raw_scores(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        pairs.iter().try_for_each(|&pair| self.validate_pair(pair))?;
        let is_type_valid = |pair: Pair| self.index.positives.is_type_valid(pair);
        let valid_pairs = Vec::from_iter(pairs.iter().copied().filter(|&pair| is_type_valid(pair)));
        let scores = run.install(|| self.model.get_scorer(run)?.score(&valid_pairs, run))?;
        let mut scores = self.validate_scores(scores, valid_pairs.len())?.into_iter();
        let get_score =
            |&pair: &Pair| is_type_valid(pair).then(|| scores.next()).flatten().unwrap_or(Scored::IMPOSSIBLE);
        Ok(pairs.iter().map(get_score).collect())
    }

    /// Returns `scores` if it has `pair_count` finite values, which a custom method might violate.
    pub(crate) fn validate_scores(&self, scores: Vec<f32>, pair_count: usize) -> Result<Vec<f32>> {
        search::validate_scores(self.method.name(), scores, pair_count)
    }

    fn get_cold_start_calibration(&self, pair: Pair) -> Option<&Calibration> {
        let is_new = |node| self.model.model().is_new_node(self.graph(), node);
        self.cold_start_calibration.as_ref().filter(|_| is_new(pair.source) || is_new(pair.target))
    }

    fn calibrate_score(&self, pair: Pair, score: f32) -> Scored {
        Scored {
            pair,
            score,
            probability: if self.graph().is_disliked(pair) { 0.0 } else { self.compute_probability(pair, score) },
        }
    }

    /// Returns the probability of `score`, whether or not `pair` is a dislike.
    fn compute_probability(&self, pair: Pair, score: f32) -> f64 {
        let calibration = match &self.forecast {
            Some(forecast) if self.graph().contains(pair) => &forecast.repeat_calibration,
            _ => self.get_cold_start_calibration(pair).unwrap_or(&self.calibration),
        };
        if score == Scored::IMPOSSIBLE { 0.0 } else { calibration.probability(score) }
    }

    /// Returns the view that retrieval uses, and binds the model to the graph if necessary.
    fn create_search_context(&self, run: &Run) -> Result<SearchContext<'_>> {
        Ok(SearchContext {
            index: &self.index,
            scorer: self.model.get_scorer(run)?,
            method_name: self.method.name(),
            relation: self.relation,
            validation_links: self.validation_links.as_ref(),
        })
    }

    /// Rejects ids of another graph, and a relation that the model was not trained to predict.
    fn validate_pair(&self, pair: Pair) -> Result<()> {
        let schema = self.graph().schema();
        if !schema.contains_ids(pair) {
            return Err(Error::Data(match pair.sorted_endpoints().1.index() {
                id if id >= schema.node_count() => {
                    format!("the node id {id} is not in the predictor's graph, which has {} nodes", schema.node_count())
                }
                _ => format!("the relation id {} is not in the predictor's graph", pair.relation.0),
            }));
        }
        let relation = &schema.relations()[pair.relation.index()];
        let problem = match self.relation {
            _ if self.index.task.is_labels() && !relation.is_class => {
                format!("the model was trained on labels, and {:?} is not one of their classes", relation.name)
            }
            Some(id) if id != pair.relation => {
                format!(
                    "the model was trained to predict {:?} alone, not {:?}",
                    schema.relation_name(id),
                    relation.name
                )
            }
            _ => return Ok(()),
        };
        Err(Error::setting("relation", problem))
    }
}

/// Converts `probability` from a population with `base_rate` to one in which the fraction `prior` of the pairs are links.
pub(crate) fn adjust_for_prior(probability: f64, base_rate: f64, prior: f64) -> Result<f64> {
    if !(prior > 0.0 && prior < 1.0) {
        return Err(Error::setting("prior", format!("must be above 0 and below 1, but is {prior}")));
    }
    let positive_weight = probability * prior / base_rate;
    let negative_weight = (1.0 - probability) * (1.0 - prior) / (1.0 - base_rate);
    Ok(positive_weight / (positive_weight + negative_weight))
}

/// Returns the node `name`, or else the only node with that display name. With separate ids, it must be in the column
/// `endpoint`; without one, the source column takes precedence.
pub(crate) fn resolve_node(schema: &Schema, name: &str, endpoint: Option<Endpoint>) -> Result<NodeId> {
    const MAX_LISTED_IDS: usize = 5;
    let error = match endpoint.map_or_else(|| schema.node(name), |endpoint| schema.node_at(name, endpoint)) {
        Ok(node) => return Ok(node),
        Err(error) => error,
    };
    match &schema.find_nodes_by_display_name(name, endpoint)[..] {
        [] => match endpoint.filter(|endpoint| schema.find_node(name, endpoint.other()).is_some()) {
            Some(Endpoint::Source) => Err(Error::Data(format!("{error}; it is in the target column only"))),
            Some(Endpoint::Target) => Err(Error::Data(format!("{error}; it is in the source column only"))),
            None => Err(error.into()),
        },
        &[node] => Ok(node),
        nodes => {
            let ids = Vec::from_iter(nodes.iter().take(MAX_LISTED_IDS).map(|&node| format!("{:?}", schema.name(node))));
            Err(Error::Data(format!(
                "{} nodes have the name {name:?}; give one of their ids, such as {}",
                nodes.len(),
                ids.join(", ")
            )))
        }
    }
}

//! Evaluation of the recommendations for nodes without edges.

use pairlink_core::{Model, Result, Run};
use pairlink_eval::{Bootstrap, HiddenNodes, Interval};
use pairlink_graph::Graph;
use pairlink_numeric::Moments;
use serde::Serialize;

use super::TopKMetrics;
use crate::{
    DEFAULT_LIST_LENGTH, Predictor, Scored,
    predictor::{
        baseline::RelationDegree,
        cold_start::{ColdStartHoldOut, list_links},
    },
};

/// The metrics of a method on nodes that were hidden with all their edges, and that it was not trained or calibrated on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColdStartEvaluation {
    /// The number of evaluated nodes.
    pub nodes: usize,
    /// The pooled metrics of their top 10 recommendations.
    pub per_node: TopKMetrics,
    /// The mean fraction of a node's links that are in its top 10.
    pub recall: f64,
    /// The bootstrap confidence interval of `recall`.
    pub recall_interval: Interval,
    /// The recall of the degree baseline.
    pub baseline_recall: f64,
}

impl ColdStartEvaluation {
    /// Evaluates `predictor`, which was fitted with the seed of `run`, against the links of `full_graph`. Returns `None`
    /// if it is not calibrated for cold start, or if no hidden node has a link.
    pub(super) fn new(predictor: &Predictor, full_graph: &Graph, run: &Run) -> Result<Option<Self>> {
        let Some(calibration) = &predictor.cold_start_calibration else { return Ok(None) };
        let hold_out = ColdStartHoldOut::new(predictor, HiddenNodes::TEST_FOLD, run)?;
        let link_counts =
            Vec::from_iter(hold_out.queries.iter().map(|queries| list_links(full_graph, queries).count()));
        if link_counts.iter().all(|&count| count == 0) {
            return Ok(None);
        }
        let evaluate_model = |model: &dyn Model| -> Result<(Vec<f64>, Vec<Scored>)> {
            let lists = hold_out.recommend(model, DEFAULT_LIST_LENGTH, run)?;
            let recalls =
                lists.iter().zip(&link_counts).filter(|&(_, &link_count)| link_count > 0).map(|(list, &link_count)| {
                    list.iter().filter(|&&(pair, _)| full_graph.contains(pair)).count() as f64 / link_count as f64
                });
            let calibrate =
                |&(pair, score): &(_, f32)| Scored { pair, score, probability: calibration.probability(score) };
            Ok((recalls.collect(), lists.iter().flatten().map(calibrate).collect()))
        };
        let (recalls, recommendations) = evaluate_model(predictor.model.model())?;
        let (baseline_recalls, baseline) = evaluate_model(&RelationDegree::for_cold_start(&hold_out.index.graph))?;
        Ok(Some(Self {
            nodes: recalls.len(),
            per_node: TopKMetrics::new(|pair| full_graph.contains(pair), &recommendations, &baseline),
            recall: Moments::new(recalls.iter().copied()).mean,
            recall_interval: Bootstrap::default().compute_mean_interval(&recalls, run)?,
            baseline_recall: Moments::new(baseline_recalls.into_iter()).mean,
        }))
    }
}

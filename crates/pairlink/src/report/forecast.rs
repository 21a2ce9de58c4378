//! Evaluation of the recommendations from the start of a period against its events, by kind of pair.

use pairlink_core::{Result, Run};
use pairlink_eval::Answers;
use pairlink_graph::{Graph, NodeId, Pair};
use serde::Serialize;

use super::{TextTable, top_k::MAX_NODES};
use crate::{DEFAULT_LIST_LENGTH, Predictor, Request, Scored, format::format_percent};

/// The metrics of each node's top 10 for one kind of pair, and those of the recency baseline, `decayed-count`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ForecastMetrics {
    /// The number of such pairs that have an event in the period.
    pub links: usize,
    /// The mean [recall](pairlink_eval::PerNodeMetrics::recall) of the nodes that have such links.
    pub recall: f64,
    /// The recall of the baseline.
    pub baseline_recall: f64,
    /// The fraction of all listed pairs that have an event.
    pub precision: f64,
    /// Their mean probability. New nodes have none, since they are known to have events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_probability: Option<f64>,
}

/// The metrics of the test period of a log. A kind of pair that has no event in it is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ForecastEvaluation {
    /// The length of the period, such as "30 days".
    pub period: String,
    /// The pairs that had not met, of nodes that had events.
    pub new_pairs: Option<ForecastMetrics>,
    /// The pairs that had met.
    pub repeats: Option<ForecastMetrics>,
    /// The pairs of the nodes that had no events.
    pub new_nodes: Option<ForecastMetrics>,
}

/// Returns up to [`MAX_NODES`] of `nodes`, evenly spaced.
fn sample_nodes(nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let nodes = Vec::from_iter(nodes);
    nodes.iter().copied().step_by(nodes.len().div_ceil(MAX_NODES).max(1)).collect()
}

/// Returns the top known pairs of each of `sources`.
fn recommend_repeats(predictor: &Predictor, sources: &[NodeId], run: &Run) -> Result<Vec<Scored>> {
    let queries =
        sources.iter().flat_map(|&node| predictor.index.create_queries(node, predictor.relation(), usize::MAX));
    let pairs = Vec::from_iter(
        queries.flat_map(|query| query.known_targets(predictor.graph()).map(move |node| query.pair(node))),
    );
    let mut scored_pairs = predictor.score(&pairs, run)?;
    scored_pairs
        .sort_by(|left, right| left.pair.source.cmp(&right.pair.source).then(right.score.total_cmp(&left.score)));
    let lists = scored_pairs.chunk_by(|left, right| left.pair.source == right.pair.source);
    Ok(lists.flat_map(|list| list.iter().take(DEFAULT_LIST_LENGTH).copied()).collect())
}

impl ForecastMetrics {
    /// `recommend` returns the lists of `sources`, by the method if its argument is true and otherwise by the baseline.
    fn new(
        graph: &Graph,
        links: &[Pair],
        sources: &[NodeId],
        recommend: impl Fn(bool) -> Result<Vec<Scored>>,
    ) -> Result<Option<Self>> {
        let answers = Answers::new(graph.schema(), links.iter().copied()).restrict_to_nodes(sources);
        if answers.nodes().is_empty() {
            return Ok(None);
        }
        let compute_recall = |lists: &[Scored]| {
            answers
                .compute_per_node_metrics(DEFAULT_LIST_LENGTH, lists.iter().map(|scored| scored.pair))
                .map(|metrics| metrics.recall)
        };
        let lists = recommend(true)?;
        let list_length = lists.len().max(1) as f64;
        Ok(Some(Self {
            links: links.len(),
            recall: compute_recall(&lists)?,
            baseline_recall: compute_recall(&recommend(false)?)?,
            precision: lists.iter().filter(|scored| answers.contains(scored.pair)).count() as f64 / list_length,
            mean_probability: Some(lists.iter().map(|scored| scored.probability).sum::<f64>() / list_length),
        }))
    }
}

impl ForecastEvaluation {
    /// Evaluates `predictor` on the edges of `period`, which are the events within `length` after its graph. Repeats
    /// need a horizon, for which it is fitted again if it has none.
    pub(super) fn new(predictor: &Predictor, period: &Graph, length: i64, run: &Run) -> Result<Self> {
        let history = predictor.graph();
        let links = period
            .pairs()
            .filter(|&pair| predictor.relation().is_none_or(|id| id == pair.relation) && !history.is_disliked(pair));
        let (cold_links, known_links): (Vec<_>, Vec<_>) = links.partition(|&pair| history.has_isolated_endpoint(pair));
        let (repeats, new_links): (Vec<_>, Vec<_>) = known_links.into_iter().partition(|&pair| history.contains(pair));
        let known_nodes = sample_nodes(history.nodes().filter(|&node| history.degree(node) > 0));
        let new_nodes =
            sample_nodes(history.nodes().filter(|&node| history.degree(node) == 0 && period.degree(node) > 0));

        let baseline = &predictor.create_recency_baseline(run)?;
        let select_predictor = |is_method| if is_method { predictor } else { baseline };
        let recommend = |predictor: &Predictor, sources: &[NodeId]| {
            predictor
                .recommend(&Request { sources: Some(sources.to_vec()), ..Request::per_node(DEFAULT_LIST_LENGTH) }, run)
        };
        let span = history.events().get_time_bounds().map_or(0, |[first, last]| last.saturating_sub(first));
        let recommend_known_pairs = |is_method| match predictor.horizon() {
            None if is_method => recommend_repeats(&predictor.with_horizon(length, run)?, &known_nodes, run),
            _ => recommend_repeats(select_predictor(is_method), &known_nodes, run),
        };
        let repeats = if length <= span { &repeats[..] } else { &[] };
        let new_node_metrics = ForecastMetrics::new(history, &cold_links, &new_nodes, |is_method| {
            recommend(select_predictor(is_method), &new_nodes)
        })?;
        Ok(Self {
            period: history.format_duration(length),
            new_pairs: ForecastMetrics::new(history, &new_links, &known_nodes, |is_method| {
                recommend(&select_predictor(is_method).with_linked_nodes()?, &known_nodes)
            })?,
            repeats: ForecastMetrics::new(history, repeats, &known_nodes, recommend_known_pairs)?,
            new_nodes: new_node_metrics.map(|metrics| ForecastMetrics { mean_probability: None, ..metrics }),
        })
    }

    /// Returns a table with a row for each kind of pair.
    pub fn create_table(&self) -> TextTable {
        let format_row = |(name, metrics): (&str, Option<ForecastMetrics>)| {
            let ForecastMetrics { links, recall, baseline_recall, precision, mean_probability } = metrics?;
            let [recall, baseline_recall] = [recall, baseline_recall].map(|recall| format!("{recall:.3}"));
            let probability = mean_probability.map(format_percent).unwrap_or_default();
            Some(vec![
                name.to_owned(),
                links.to_string(),
                recall,
                baseline_recall,
                format_percent(precision),
                probability,
            ])
        };
        let rows = [("new pairs", self.new_pairs), ("repeats", self.repeats), ("new nodes", self.new_nodes)];
        let header = [&format!("next {}", self.period), "links", "recall@10", "by recency", "precision", "probability"];
        TextTable { header: header.map(Into::into).into(), rows: rows.into_iter().filter_map(format_row).collect() }
    }
}

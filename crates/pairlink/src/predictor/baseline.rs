//! The baselines that a predictor is compared with: degree (preferential attachment), and recency.

use std::sync::Arc;

use pairlink_core::{AnyMethod, Cost, Model, ModelWriter, Query, Result, Run, TrainSet};
use pairlink_graph::{Endpoint, Graph, Pair};
use pairlink_heuristics::{DecayedCount, Degree};
use rustc_hash::FxHashMap;

use crate::predictor::{Predictor, Thresholds, bound_model::BoundModel};

impl Predictor {
    /// Returns the degree baseline on the same graph. Its scores and threshold are valid; its probabilities are not.
    pub(crate) fn create_baseline(&self, run: &Run) -> Result<Self> {
        let method: Arc<dyn AnyMethod> = Arc::new(Degree::default());
        let model: Arc<dyn Model> = if self.relation.is_some() || self.index.task.is_labels() {
            let positives =
                self.index.positives.pairs().filter(|pair| self.relation.is_none_or(|id| id == pair.relation));
            Arc::new(RelationDegree::new(self.graph(), positives))
        } else {
            method.fit_any(&TrainSet::new(self.graph()), run)?.into()
        };
        Ok(self.replace_model(method, model))
    }

    /// Returns [`DecayedCount`] on the same graph. Only its scores are valid.
    pub(crate) fn create_recency_baseline(&self, run: &Run) -> Result<Self> {
        let method: Arc<dyn AnyMethod> = Arc::new(DecayedCount::default());
        let model = method.fit_any(&TrainSet::new(self.graph()), run)?;
        Ok(self.replace_model(method, model.into()))
    }

    fn replace_model(&self, method: Arc<dyn AnyMethod>, model: Arc<dyn Model>) -> Self {
        Self {
            method,
            model: BoundModel::new(model, self.graph()),
            thresholds: Thresholds { method: self.thresholds.baseline, ..self.thresholds },
            validation_links: self.validation_links.clone(),
            ..self.without_validation_links()
        }
    }
}

/// The baseline for one relation or for labels: the product of the endpoints' degrees under the pair's relation. Other
/// edges only break ties, because counting them fully would weaken the baseline.
pub(crate) struct RelationDegree {
    degrees: FxHashMap<Query, f32>,
    /// For each node, a value below 1 that increases with its total degree.
    tie_breakers: Vec<f32>,
}

impl RelationDegree {
    fn new(graph: &Graph, positives: impl Iterator<Item = Pair>) -> Self {
        let max_degree = graph.nodes().map(|node| graph.degree(node)).max().unwrap_or(0) as f32;
        let mut degrees = FxHashMap::default();
        for link in positives {
            let orientation_count = if graph.schema().is_directed(link.relation) { 1 } else { 2 };
            for &pair in &[link, link.reversed()][..orientation_count] {
                for endpoint in [Endpoint::Source, Endpoint::Target] {
                    *degrees.entry(Query::from_pair(pair, endpoint)).or_default() += 1.0;
                }
            }
        }
        let tie_breakers = graph.nodes().map(|node| (graph.degree(node) as f32 / (max_degree + 1.0)).sqrt()).collect();
        Self { degrees, tie_breakers }
    }

    /// Creates a baseline that ranks the candidates of a node without edges by their degrees.
    pub fn for_cold_start(graph: &Graph) -> Self {
        /// Keeps the product from being zero.
        const MIN_DEGREE: f32 = 0.001;
        let mut model = Self::new(graph, graph.pairs());
        model.tie_breakers.iter_mut().for_each(|value| *value = value.max(MIN_DEGREE));
        model
    }

    fn get_degree(&self, pair: Pair, endpoint: Endpoint) -> f32 {
        let query = Query::from_pair(pair, endpoint);
        self.degrees.get(&query).unwrap_or(&0.0) + self.tie_breakers[query.node.index()]
    }
}

impl Model for RelationDegree {
    fn score(&self, _: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        let score_pair =
            |&pair: &Pair| self.get_degree(pair, Endpoint::Source) * self.get_degree(pair, Endpoint::Target);
        Ok(pairs.iter().map(score_pair).collect())
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_of_other_relations_only_break_ties() {
        let symptoms = ["a", "b", "c", "d"].map(|symptom| ("rare", "shows", symptom));
        let graph =
            Graph::from_triples(symptoms.into_iter().chain([("x", "treats", "flu"), ("y", "treats", "cold")])).unwrap();
        let get_node = |name| graph.schema().node(name).unwrap();
        let treats = graph.schema().relation("treats").unwrap();
        let pairs =
            ["flu", "rare", "a"].map(|disease| Pair::new(get_node("y"), get_node(disease)).with_relation(treats));
        let scores = RelationDegree::new(&graph, graph.pairs()).score(&graph, &pairs, &Run::new(0)).unwrap();
        assert!(scores[0] > scores[1] && scores[1] > scores[2]);
    }
}

//! Calibration and recommendations for nodes without edges, measured by hiding whole nodes.

use pairlink_core::{Model, Query, Result, Run, Scorer};
use pairlink_eval::{HiddenNodes, calibration::Calibration};
use pairlink_graph::{Graph, Pair, RelationId};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::{
    Predictor,
    predictor::calibration_sample::sample_cold_start_data,
    retrieval::{
        index::Index,
        search::{RankedPairs, Search, SearchContext},
    },
};

/// A sample of one fold of hidden nodes, with the index of the remaining graph.
pub(crate) struct ColdStartHoldOut {
    /// The queries of each sampled node. Only nodes that have attribute values are sampled.
    pub queries: Vec<Vec<Query>>,
    /// Its candidates are the nodes that have edges, or had them before they were hidden.
    pub index: Index,
    method_name: &'static str,
    relation: Option<RelationId>,
}

impl ColdStartHoldOut {
    /// Hides the nodes of the fold `fold_index` of [`HiddenNodes`] in the graph of `predictor`.
    pub fn new(predictor: &Predictor, fold_index: usize, run: &Run) -> Result<Self> {
        const MAX_QUERY_COUNT: usize = 1000;
        const MIN_NODE_COUNT: usize = 50;
        let graph = predictor.graph();
        let HiddenNodes { mut nodes, training_graph, .. } = HiddenNodes::select(graph, fold_index, run)?;
        let linked_nodes = Vec::from_iter(graph.nodes().filter(|&node| graph.degree(node) > 0));
        let index = Index::new(&training_graph, None)?.with_present_nodes(&linked_nodes);
        nodes.retain(|&node| graph.attributes().iter().any(|attribute| attribute.values().has_value(node)));
        nodes.shuffle(&mut run.rng("cold-start nodes", 0, 0));
        let mut queries = Vec::new();
        let mut query_count = 0;
        for node in nodes {
            let mut node_queries = index.create_queries(node, predictor.relation, usize::MAX);
            node_queries.extend(index.create_target_queries(node, predictor.relation, &node_queries));
            node_queries.retain(|&query| !index.get_candidates(query).is_empty());
            query_count += node_queries.len();
            queries.push(node_queries);
            if query_count >= MAX_QUERY_COUNT && queries.len() >= MIN_NODE_COUNT {
                break;
            }
        }
        Ok(Self { queries, index, method_name: predictor.method.name(), relation: predictor.relation })
    }

    fn create_context<'a>(&'a self, scorer: &'a dyn Scorer) -> SearchContext<'a> {
        let Self { ref index, method_name, relation, .. } = *self;
        SearchContext { index, scorer, method_name, relation, validation_links: None }
    }

    /// Returns the top `count` pairs of each node of `queries` according to `model`.
    pub fn recommend(&self, model: &dyn Model, count: usize, run: &Run) -> Result<Vec<RankedPairs>> {
        run.install(|| {
            let scorer = model.bind_cold_start(&self.index.graph, run)?;
            let search = Search::new(self.create_context(&*scorer));
            let silent_run = &run.without_progress();
            self.queries.par_iter().map(|queries| search.search_queries(queries, count, silent_run)).collect()
        })
    }
}

/// Returns the edges of `graph` that answer `queries`.
pub(crate) fn list_links<'a>(graph: &'a Graph, queries: &'a [Query]) -> impl Iterator<Item = Pair> + 'a {
    queries.iter().flat_map(move |query| query.known_targets(graph).map(|node| query.pair(node)))
}

impl Predictor {
    /// Fits the calibration of the pairs in which a node has no edges. Returns `None` if the model is not trained for
    /// them, or if the hidden nodes have too few links. The graph has the fraction `known_fraction` of all true links.
    pub(super) fn calibrate_cold_start(&self, known_fraction: f64, run: &Run) -> Result<Option<Calibration>> {
        const MIN_LINK_COUNT: usize = 10;
        if !self.model.model().supports_cold_start() {
            return Ok(None);
        }
        let hold_out = ColdStartHoldOut::new(self, HiddenNodes::VALIDATION_FOLD, run)?;
        let queries = hold_out.queries.concat();
        if list_links(self.graph(), &queries).count() < MIN_LINK_COUNT {
            return Ok(None);
        }
        let scorer = self.model.model().bind_cold_start(&hold_out.index.graph, run)?;
        let sample = sample_cold_start_data(hold_out.create_context(&*scorer), &queries, self.graph(), run)?;
        Calibration::fit_cold_start(sample, known_fraction).map(Some)
    }
}

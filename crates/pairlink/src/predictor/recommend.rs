//! Recommends the highest-scoring missing links.

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{NodeId, Pair, message};

use crate::{Predictor, Request, RetrievalRecall, Scope, Scored, hints, retrieval::finder::Finder};

impl Predictor {
    /// Returns the missing links for `request`, in descending order of score. With [`Scope::PerNode`], they are grouped
    /// by source node.
    ///
    /// Candidates are retrieved and then scored, so the cost grows with the number of edges and not of all pairs. On a
    /// small graph every pair is scored. [`recommend_with_recall`](Self::recommend_with_recall) measures what is missed.
    ///
    /// # Errors
    ///
    /// Returns an error if `request` has an id that is not in the [graph](Self::graph) or a relation that the model
    /// does not predict, if the model fails or returns a non-finite score, or if `run` is cancelled.
    pub fn recommend(&self, request: &Request, run: &Run) -> Result<Vec<Scored>> {
        let mut recommendations = Vec::new();
        self.recommend_each(request, run, |scored| {
            recommendations.push(scored);
            Ok::<_, Error>(())
        })?;
        Ok(recommendations)
    }

    /// Like [`recommend`](Self::recommend), but streams each recommendation to `emit`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`recommend`](Self::recommend), or the first error of `emit`.
    pub fn recommend_each<E: From<Error>>(
        &self,
        request: &Request,
        run: &Run,
        mut emit: impl FnMut(Scored) -> Result<(), E>,
    ) -> Result<(), E> {
        self.create_finder(request, run)?
            .emit_recommendations(run, |pair, score| emit(self.calibrate_score(pair, score)))
    }

    /// Like [`recommend_each`](Self::recommend_each), and then measures the recall of candidate retrieval against an
    /// exhaustive search of sampled nodes, which scores about 4% more pairs. Returns `None` if the result is exact.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`recommend`](Self::recommend), or the first error of `emit`.
    pub fn recommend_with_recall<E: From<Error>>(
        &self,
        request: &Request,
        run: &Run,
        mut emit: impl FnMut(Scored) -> Result<(), E>,
    ) -> Result<Option<RetrievalRecall>, E> {
        let finder = self.create_finder(request, run)?;
        let mut listed_nodes = Vec::new();
        finder.emit_recommendations(run, |pair, score| {
            let node = request.find_list_node(pair).unwrap_or(pair.source);
            if listed_nodes.last() != Some(&node) {
                listed_nodes.push(node);
            }
            emit(self.calibrate_score(pair, score))
        })?;
        if listed_nodes.is_empty() || !finder.is_approximate() {
            return Ok(None);
        }
        Ok(Some(run.install(|| RetrievalRecall::measure(&finder, listed_nodes, run))?))
    }

    /// Validates the node ids and the relation of `request`, and creates its search.
    fn create_finder<'a>(&'a self, request: &'a Request, run: &Run) -> Result<Finder<'a>> {
        let max_node = match request.scope {
            Scope::Node(node) => node,
            _ => request.sources.iter().flatten().copied().max().unwrap_or(NodeId(0)),
        };
        let allowed_lists = [("sources", &request.allowed_sources), ("targets", &request.allowed_targets)];
        if let Some((name, _)) = allowed_lists.iter().find(|(_, nodes)| nodes.as_ref().is_some_and(Vec::is_empty)) {
            return Err(Error::Data(format!("the list of allowed {name} is empty")));
        }
        let max_node =
            allowed_lists.iter().flat_map(|(_, nodes)| nodes.iter().flatten().copied()).fold(max_node, NodeId::max);
        let relation = request.relation.or(self.relation).or(self.graph().schema().predicted_relations().next());
        self.validate_pair(Pair::new(max_node, max_node).with_relation(relation.unwrap_or_default()))?;
        if request.repeats && self.horizon().is_none() {
            let problem = " needs edges with times, and a model that is fitted with ";
            return Err(Error::InvalidOptions(message![hints::REPEATS, problem, hints::HORIZON]));
        }
        Finder::new(self.create_search_context(run)?, request)
    }
}

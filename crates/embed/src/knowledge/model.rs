//! The fitted model.

use pairlink_core::{Cost, Error, Model, ModelReader, ModelWriter, Query, Result, Run, Scorer, Vectors};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId};
use pairlink_numeric::{dispatch_simd, dot, prefetch};
use rayon::prelude::*;

use super::{
    Geometry, KgeConfig,
    weights::{PREFETCH_DISTANCE, Weights},
};
use crate::are_all_finite;

/// A fitted [`TransE`](super::TransE) or [`RefE`](super::RefE).
///
/// A relation has a reflection `R`, a translation `r`, and a translation `r′` for its inverse; a node has a vector and
/// a bias `b`. In TransE, `R` is the identity and the biases are zero. The score of a source `h` and a target `t` is
///
/// ```text
/// −‖R h − t‖² / 2 + r·t + r′·h + bₕ + bₜ − c
/// ```
///
/// So one score orders targets by `bₜ − ‖R h + r − t‖² / 2`, and sources by `bₕ − ‖R t + r′ − h‖² / 2`. An undirected
/// relation has `r′ = r`, which makes it symmetric. The constant `c` puts all relations on one scale.
#[derive(Clone, Debug)]
pub struct KnowledgeModel {
    weights: Weights,
    /// [`Weights::compute_node_term`] of each node.
    node_terms: Vec<f32>,
    /// `c` for each relation.
    offsets: Vec<f32>,
}

impl KnowledgeModel {
    pub(super) fn new(weights: Weights, offsets: Vec<f32>) -> Self {
        let node_terms = (0..(weights.nodes.len() / weights.dim) as u32)
            .map(|node| weights.compute_node_term(NodeId(node)))
            .collect();
        Self { weights, node_terms, offsets }
    }

    pub(super) fn load(file: &ModelReader, KgeConfig { dim, geometry, .. }: KgeConfig) -> Result<Self> {
        let vectors = file.get_list::<f32>("vectors")?;
        let offsets = file.get_list::<f32>("offsets")?;
        let reflection_count = usize::from(geometry == Geometry::Reflection);
        if !vectors.len().is_multiple_of(dim) {
            return Err(file.create_error(format!("its vectors are not of size {dim}, the dim in its settings")));
        }
        let biases = file.get("biases", &[reflection_count * vectors.len() / dim])?;
        let nodes = vectors;
        let translations = file.get("translations", &[2 * offsets.len() * dim])?;
        let reflections = file.get("reflections", &[reflection_count * offsets.len() * dim])?;
        if ![&nodes, &biases, &translations, &reflections, &offsets].into_iter().all(|table| are_all_finite(table)) {
            return Err(file.create_error("it has a value that is not finite"));
        }
        Ok(Self::new(Weights { dim, nodes, biases, translations, reflections }, offsets))
    }

    pub(super) fn into_vectors(self) -> Result<Vectors> {
        Vectors::new(self.weights.dim, self.weights.nodes)
    }

    fn validate_ids(&self, relation: RelationId, mut nodes: impl Iterator<Item = NodeId>) -> Result<()> {
        if relation.index() < self.offsets.len() && nodes.all(|node| node.index() < self.node_terms.len()) {
            return Ok(());
        }
        Err(Error::Unsupported("an embedding has no vector for a node or relation that it was not trained on".into()))
    }

    /// Scores `query` against each of `candidates` into `scores`. `projection` is a scratch buffer.
    fn score_query(
        &self,
        graph: &Graph,
        query: Query,
        candidates: &[NodeId],
        projection: &mut [f32],
        scores: &mut [f32],
    ) {
        dispatch_simd(
            #[inline(always)]
            || {
                let query_term = self.weights.project_query(graph.schema(), query, projection)
                    - self.offsets[query.relation.index()];
                for (index, (score, &candidate)) in scores.iter_mut().zip(candidates).enumerate() {
                    if let Some(&upcoming) = candidates.get(index + PREFETCH_DISTANCE) {
                        prefetch(self.weights.get_node_vector(upcoming));
                    }
                    *score = dot(projection, self.weights.get_node_vector(candidate))
                        + self.node_terms[candidate.index()]
                        + query_term;
                }
            },
        );
    }
}

impl Model for KnowledgeModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        const CHUNK_SIZE: usize = 4096;
        let mut scores = vec![0.0; pairs.len()];
        let score_chunk = |(scores, pairs): (&mut [f32], &[Pair])| {
            let mut projection = vec![0.0; self.weights.dim];
            pairs
                .iter()
                .try_for_each(|pair| self.validate_ids(pair.relation, [pair.source, pair.target].into_iter()))?;
            for (index, (scores, &pair)) in scores.chunks_mut(1).zip(pairs).enumerate() {
                if let Some(upcoming) = pairs.get(index + PREFETCH_DISTANCE / 2) {
                    prefetch(self.weights.get_node_vector(upcoming.source));
                    prefetch(self.weights.get_node_vector(upcoming.target));
                }
                let pair = graph.schema().canonical(pair);
                self.score_query(
                    graph,
                    Query::from_pair(pair, Endpoint::Source),
                    &[pair.target],
                    &mut projection,
                    scores,
                );
            }
            run.check_cancelled()
        };
        run.install(|| scores.par_chunks_mut(CHUNK_SIZE).zip(pairs.par_chunks(CHUNK_SIZE)).try_for_each(score_chunk))?;
        Ok(scores)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(KnowledgeScorer { model: self, graph }))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        let Weights { dim, nodes, biases, translations, reflections } = &self.weights;
        file.put("vectors", &[self.node_terms.len(), *dim], nodes);
        file.put_list("biases", biases);
        file.put_list("translations", translations);
        file.put_list("reflections", reflections);
        file.put_list("offsets", &self.offsets);
        Ok(())
    }
}

struct KnowledgeScorer<'a> {
    model: &'a KnowledgeModel,
    graph: &'a Graph,
}

impl Scorer for KnowledgeScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.model.score(self.graph, pairs, run)
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], _: &Run) -> Result<Vec<f32>> {
        let Self { model, graph } = self;
        model.validate_ids(query.relation, candidates.iter().copied().chain([query.node]))?;
        let mut scores = vec![0.0; candidates.len()];
        model.score_query(graph, query, candidates, &mut vec![0.0; model.weights.dim], &mut scores);
        Ok(scores)
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }
}

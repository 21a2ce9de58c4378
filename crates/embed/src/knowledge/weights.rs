//! The parameters, and the arithmetic that training and scoring share.

use pairlink_core::{Query, Rng};
use pairlink_graph::{NodeId, RelationId, Schema};
use pairlink_numeric::dot;
use rand::RngExt;

use super::{Geometry, KgeConfig};

/// The number of rows by which prefetching runs ahead.
pub(super) const PREFETCH_DISTANCE: usize = 8;

/// Each table is row-major. Those that TransE does not use are empty.
#[derive(Clone, Debug)]
pub(super) struct Weights {
    pub dim: usize,
    /// nodes × dim
    pub nodes: Vec<f32>,
    /// nodes × 1
    pub biases: Vec<f32>,
    /// (2 × relations) × dim, by [`Schema::directed_relation_index`].
    pub translations: Vec<f32>,
    /// relations × dim: the cosines of a relation's angles, then their sines. Plane `i` is that of the coordinates `i`
    /// and `i + dim / 2`, so that a reflection needs no shuffling of lanes.
    pub reflections: Vec<f32>,
}

impl Weights {
    pub fn new_random(config: KgeConfig, schema: &Schema, rng: &mut Rng) -> Self {
        const INIT_RANGE: f32 = 0.03;
        let dim = config.dim;
        let node_count = schema.node_count();
        let relation_count = schema.relations().len();
        let mut biases = Vec::new();
        let mut reflections = Vec::new();
        if config.geometry == Geometry::Reflection {
            biases.resize(node_count, 0.0);
            // All relations start with the same reflection, so that a node's updates under one relation benefit the
            // others.
            reflections = [vec![1.0; dim / 2], vec![0.0; dim / 2]].concat().repeat(relation_count);
        }
        let nodes = (0..node_count * dim).map(|_| rng.random_range(-INIT_RANGE..INIT_RANGE)).collect();
        Self { dim, nodes, biases, translations: vec![0.0; 2 * relation_count * dim], reflections }
    }

    #[inline(always)]
    pub fn get_node_vector(&self, node: NodeId) -> &[f32] {
        &self.nodes[node.index() * self.dim..][..self.dim]
    }

    #[inline(always)]
    pub fn get_translation(&self, directed_relation: usize) -> &[f32] {
        &self.translations[directed_relation * self.dim..][..self.dim]
    }

    /// Computes `b − ‖e‖² / 2`, the term of a score that depends only on `node`.
    #[inline(always)]
    pub fn compute_node_term(&self, node: NodeId) -> f32 {
        self.biases.get(node.index()).unwrap_or(&0.0)
            - dot(self.get_node_vector(node), self.get_node_vector(node)) / 2.0
    }

    /// Sets `output` to `R vector`, which in TransE is `vector`. `R` is symmetric, so this also backpropagates
    /// gradients.
    #[inline(always)]
    pub fn reflect(&self, relation: RelationId, vector: &[f32], output: &mut [f32]) {
        if self.reflections.is_empty() {
            return output.copy_from_slice(vector);
        }
        let half = self.dim / 2;
        let (cosines, sines) = self.reflections[relation.index() * self.dim..][..2 * half].split_at(half);
        let (xs, ys) = vector[..2 * half].split_at(half);
        let (output_xs, output_ys) = output[..2 * half].split_at_mut(half);
        for (((output_x, output_y), (x, y)), (cosine, sine)) in
            output_xs.iter_mut().zip(output_ys).zip(xs.iter().zip(ys)).zip(cosines.iter().zip(sines))
        {
            (*output_x, *output_y) = (cosine * x + sine * y, sine * x - cosine * y);
        }
    }

    /// Sets `projection` to `R e + r`, the predicted vector of the query's targets. A candidate's score is its dot
    /// product with `projection`, plus its [node term](Self::compute_node_term), plus the returned value.
    #[inline(always)]
    pub fn project_query(&self, schema: &Schema, query: Query, projection: &mut [f32]) -> f32 {
        let forward_index = schema.directed_relation_index(query.relation, query.endpoint);
        let inverse_index = schema.directed_relation_index(query.relation, query.endpoint.other());
        self.reflect(query.relation, self.get_node_vector(query.node), projection);
        projection.iter_mut().zip(self.get_translation(forward_index)).for_each(|(value, offset)| *value += offset);
        dot(self.get_node_vector(query.node), self.get_translation(inverse_index)) + self.compute_node_term(query.node)
    }
}

//! GATNE-T's attention over a node's edge vectors, which is added to its base vector.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_graph::RelationId;
use pairlink_nn::{Pattern, gather_rows, row_dots, sample_uniform_tensor, sparse_product, tanh};

use super::GatneT;
use crate::model::NodeRelation;

#[derive(Module, Debug)]
pub(super) struct Network {
    /// The edge vector of each node under each of its relations, `[node-relation pairs, s]`.
    pub edges: Param<Tensor<2>>,
    /// The bias of each table row as a context, minus its log-probability as a negative, `[2 × nodes, 1]`.
    pub biases: Param<Tensor<2>>,
    pub mixer: Mixer,
}

/// The per-relation weights, stacked vertically.
#[derive(Module, Debug)]
pub(super) struct Mixer {
    /// `W`, `[relations × s, a]`.
    hidden: Param<Tensor<2>>,
    /// `w`, `[relations, a]`.
    attention: Param<Tensor<2>>,
    /// `M`, `[relations × s, d]`.
    output: Param<Tensor<2>>,
}

/// The node vectors that a [`Mixer`] reads.
pub(super) struct MixerInputs<'a> {
    /// `b`, in its leading rows.
    pub base: Tensor<2>,
    /// `U`, `[node-relation pairs, s]`.
    pub pooled: Tensor<2>,
    /// The offset of each node's rows in `U`, followed by the row count.
    pub offsets: &'a [u32],
}

impl Mixer {
    pub fn new(settings: &GatneT, relation_count: usize, rng: &mut Rng, device: &Device) -> Self {
        let GatneT { dim, edge_dim, attention_dim, .. } = *settings;
        let mut init_weight =
            |shape| Param::from_tensor(sample_uniform_tensor(shape, (3.0 / dim as f32).sqrt(), rng, device));
        Self {
            hidden: init_weight([relation_count * edge_dim, attention_dim]),
            attention: init_weight([relation_count, attention_dim]),
            output: init_weight([relation_count * edge_dim, dim]),
        }
    }

    pub fn relation_count(&self) -> usize {
        self.attention.dims()[0]
    }

    /// Computes `v` for each of `node_relations`, one row each. A node need not have an edge of the queried relation.
    pub fn forward(&self, inputs: MixerInputs, node_relations: &[NodeRelation]) -> Tensor<2> {
        let MixerInputs { base, pooled, offsets } = inputs;
        // A term is one row of U that one query attends to.
        let get_term_range = |&(node, _): &NodeRelation| offsets[node.index()]..offsets[node.index() + 1];
        let relations = Vec::from_iter(
            node_relations.iter().flat_map(|node_relation| get_term_range(node_relation).map(|_| node_relation.1)),
        );
        let u = gather_rows(pooled, node_relations.iter().flat_map(get_term_range)); // [terms, s]
        let hidden = tanh(multiply_by_relation(u.clone(), relations.iter().copied(), self.hidden.val())); // [terms, a]
        let relation_pattern = Pattern::new([self.relation_count()], relations.iter().map(|relation| [[relation.0]]));
        let weights = row_dots(&relation_pattern, hidden, self.attention.val()).clamp(-30.0, 30.0).exp(); // [terms, 1]

        let mut next_term = 0;
        let groups = node_relations.iter().map(|node_relation| {
            let first_term = next_term;
            next_term += get_term_range(node_relation).len() as u32;
            (first_term..next_term).map(|term| [term])
        });
        let groups = Pattern::new([relations.len()], groups);
        let totals = sparse_product(&groups, weights.clone(), weights.ones_like()); // [queries, 1]
        let mixed = sparse_product(&groups, weights, u) / totals; // [queries, s]
        let v = gather_rows(base, node_relations.iter().map(|(node, _)| node.0))
            + multiply_by_relation(mixed, node_relations.iter().map(|&(_, relation)| relation), self.output.val());
        v.clone() * (v.square().sum_dim(1) + 1e-12).sqrt().recip()
    }
}

/// Multiplies each of `rows` by the matrix of its relation, without copying a matrix for each.
fn multiply_by_relation(
    rows: Tensor<2>,
    relations: impl Iterator<Item = RelationId>,
    matrices: Tensor<2>,
) -> Tensor<2> {
    let size = rows.dims()[1] as u32;
    let blocks = relations.map(|relation| (relation.0 * size..(relation.0 + 1) * size).map(|row| [row]));
    sparse_product(&Pattern::new([matrices.dims()[0]], blocks), rows, matrices)
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use pairlink_graph::NodeId;
    use pairlink_nn::{device, floats};

    use super::*;

    #[test]
    fn sparse_mixer_matches_dense_equations() {
        let device = device(&Run::new(0)).unwrap();
        let mut rng = Run::new(0).rng("test", 0, 0);
        let mixer = Mixer::new(&GatneT { dim: 3, edge_dim: 2, ..GatneT::default() }, 3, &mut rng, &device);
        let base = sample_uniform_tensor([2, 3], 1.0, &mut rng, &device);
        let pooled = sample_uniform_tensor([4, 2], 1.0, &mut rng, &device);
        let offsets = [0, 1, 4];
        let node_relations = [(1, 2), (0, 1), (1, 0)].map(|(node, relation)| (NodeId(node), RelationId(relation)));
        let actual = mixer
            .forward(MixerInputs { base: base.clone(), pooled: pooled.clone(), offsets: &offsets }, &node_relations);
        for (actual, (node, relation)) in floats(actual).unwrap().chunks(3).zip(node_relations) {
            let i = node.index();
            let r = relation.index();
            let u = pooled.clone().slice_dim(0, offsets[i] as usize..offsets[i + 1] as usize);
            let hidden = u.clone().matmul(mixer.hidden.val().narrow(0, 2 * r, 2)).tanh();
            let a =
                burn::tensor::activation::softmax(mixer.attention.val().narrow(0, r, 1).matmul(hidden.transpose()), 1);
            let v = base.clone().narrow(0, i, 1) + a.matmul(u).matmul(mixer.output.val().narrow(0, 2 * r, 2));
            let expected = floats(v.clone() / v.square().sum_dim(1).sqrt()).unwrap();
            assert!(
                actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
                "actual {actual:?}, expected {expected:?}"
            );
        }
    }
}

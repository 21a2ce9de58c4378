//! The layers of CompGCN.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_nn::{batch_norm_tanh, matmul};

use super::{
    CompGcn, Composition, DistMult,
    messages::{MessageBatch, Messages},
};
use crate::training::init_glorot;

#[derive(Module, Debug)]
pub(super) struct Network {
    /// `z` for the relations and then their inverses, `[2 × relations, d]`.
    relations: Param<Tensor<2>>,
    layers: Vec<Layer>,
}

#[derive(Module, Debug)]
struct Layer {
    /// The `W` of each direction, stacked vertically, `[directions × d, d]`.
    directions: Param<Tensor<2>>,
    /// `W_rel`, `[d, d]`.
    relations: Param<Tensor<2>>,
    /// `z` for the self-loops, `[1, d]`.
    self_loop_relation: Param<Tensor<2>>,
    /// The scale and the shift of batch normalisation, each `[1, d]`.
    gain: Param<Tensor<2>>,
    shift: Param<Tensor<2>>,
}

impl Network {
    pub fn new(settings: &CompGcn, messages: &Messages, rng: &mut Rng, device: &Device) -> Self {
        let dim = settings.dim;
        let relations = init_glorot([2 * messages.relation_count(), settings.dim], rng, device);
        let layer = |_| Layer {
            directions: init_glorot([messages.direction_count() * dim, dim], rng, device),
            relations: init_glorot([dim, dim], rng, device),
            self_loop_relation: init_glorot([1, dim], rng, device),
            gain: Param::from_tensor(Tensor::ones([1, dim], device)),
            shift: Param::from_tensor(Tensor::zeros([1, dim], device)),
        };
        Self { relations, layers: (0..settings.layers).map(layer).collect() }
    }

    /// Encodes every node and relation, given `x`, `[nodes, d]`.
    pub fn forward(&self, mut nodes: Tensor<2>, message_batch: &MessageBatch, composition: Composition) -> DistMult {
        let node_count = nodes.dims()[0];
        let mut relations = self.relations.val();
        for layer in &self.layers {
            // Aggregated before the product with W, so that the dense product is computed for each node rather than
            // each edge.
            let sums = composition.aggregate(
                message_batch,
                nodes,
                Tensor::cat(vec![relations.clone(), layer.self_loop_relation.val()], 0),
            );
            // [nodes, d]
            let transformed = matmul(sums.reshape([node_count, layer.directions.dims()[0]]), layer.directions.val());
            // The batch is always the whole graph, so there are no running statistics to keep.
            nodes = batch_norm_tanh(transformed, layer.gain.val(), layer.shift.val());
            relations = matmul(relations, layer.relations.val());
        }
        let relation_count = relations.dims()[0] / 2;
        DistMult { nodes, relations: relations.narrow(0, 0, relation_count) }
    }
}

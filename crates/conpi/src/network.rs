//! The network that the three CONPI models share.

use burn::{
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_nn::{cross_entropy, linear, matrix, sample_uniform_tensor, select_rows, tanh};

use crate::{Batch, Interaction};
#[cfg(feature = "gpu")]
use crate::{DeviceBatch, Pooling};

/// CONPI (Wang, Zong and Sun, 2021, "Modeling Context Pair Interaction for Pairwise Tasks on Graphs").
///
/// With `A` and `B` the vectors of the two contexts, and `r` the pair's relation:
///
/// ```text
/// z = the two contexts, pooled by their scores A W Bᵀ as the Interaction specifies
/// logit = outputᵣ · tanh(z U + log-degrees V + shiftᵣ) + biasᵣ
/// ```
///
/// The node vectors are an input, not a parameter, so that a step updates only the rows that it uses.
#[derive(Module, Debug)]
pub struct ConpiNetwork {
    /// `W`, `[d, d]`.
    similarity: Linear,
    /// `U`, `[width of z, d]`.
    hidden: Linear,
    /// `V`, `[2, d]`.
    degrees: Linear,
    /// `[relations, d]`.
    shift: Param<Tensor<2>>,
    /// `[relations, d]`.
    output: Param<Tensor<2>>,
    /// `[relations]`.
    bias: Param<Tensor<1>>,
    /// The weights of the [endpoint features](crate::EndpointFeatures), `[relations, features]`.
    endpoints: Option<Param<Tensor<2>>>,
}

impl ConpiNetwork {
    /// Creates an untrained network for vectors of size `dim` and `relation_count` relations.
    pub fn new(dim: usize, relation_count: usize, interaction: &Interaction, rng: &mut Rng, device: &Device) -> Self {
        let create_layer = |weight| Linear { weight: Param::from_tensor(weight), bias: None };
        let bound = (dim as f32).sqrt().recip();
        // Built on the host, since `Tensor::eye` would make a GPU compile several kernels.
        let identity = (0..dim * dim).map(|index| f32::from(index.is_multiple_of(dim + 1)));
        Self {
            similarity: create_layer(matrix(identity.collect(), dim, device)),
            hidden: create_layer(sample_uniform_tensor([interaction.get_output_width(dim), dim], bound, rng, device)),
            degrees: create_layer(sample_uniform_tensor([2, dim], 0.3, rng, device)),
            shift: Param::from_tensor(sample_uniform_tensor([relation_count, dim], 0.3, rng, device)),
            output: Param::from_tensor(sample_uniform_tensor([relation_count, dim], bound, rng, device)),
            bias: Param::from_tensor(Tensor::from_data(&vec![0.0f32; relation_count][..], device)),
            endpoints: None,
        }
    }

    /// Adds a linear term for `width` endpoint features to the logit.
    pub(crate) fn with_endpoint_weights(self, width: usize, device: &Device) -> Self {
        let weights = matrix(vec![0.0; self.relation_count() * width], width, device);
        Self { endpoints: Some(Param::from_tensor(weights)), ..self }
    }

    /// Returns the number of relations that the network can score.
    pub fn relation_count(&self) -> usize {
        self.bias.dims()[0]
    }

    /// Computes `A W` for every row of `vectors`, `[nodes, d]`: once for each node, rather than once for each of its
    /// pairs.
    pub fn compute_keys(&self, vectors: Tensor<2>) -> Tensor<2> {
        linear(&self.similarity, vectors)
    }

    /// Computes the logit of each pair of `batch`, `[pairs]`, given the node `vectors` and their
    /// [keys](Self::compute_keys).
    ///
    /// # Panics
    /// Panics if `batch` is empty, or has a row or a relation that is out of range.
    pub fn forward(&self, vectors: Tensor<2>, keys: Tensor<2>, batch: &Batch, interaction: &Interaction) -> Tensor<1> {
        let device = vectors.device();
        let pair_count = batch.relations.len();
        let select_relation_rows = |table| select_rows(table, batch.relations.iter().map(|&relation| relation as u32));
        let z = interaction.pool(vectors, keys, batch);
        let hidden = linear(&self.hidden, z)
            + linear(&self.degrees, matrix(batch.log_degrees.clone(), 2, &device))
            + select_relation_rows(self.shift.val()); // [pairs, d]
        let weighted = tanh(hidden) * select_relation_rows(self.output.val());
        let mut logits = weighted.sum_dim(1) + select_relation_rows(self.bias.val().unsqueeze_dim(1));
        if let Some(weights) = &self.endpoints {
            let features = matrix(batch.endpoint_features.clone(), weights.dims()[1], &device);
            logits = logits + (features * select_relation_rows(weights.val())).sum_dim(1);
        }
        logits.reshape([pair_count])
    }

    /// Computes the mean binary cross-entropy of `batch` (equation 12).
    ///
    /// # Panics
    /// Panics in the same cases as [`forward`](Self::forward), or unless `labels` has one label for each pair.
    pub fn compute_loss(
        &self,
        vectors: Tensor<2>,
        batch: &Batch,
        interaction: &Interaction,
        labels: &[bool],
    ) -> Tensor<1> {
        cross_entropy(
            self.forward(vectors.clone(), self.compute_keys(vectors), batch, interaction).unsqueeze_dim(1),
            labels,
        )
    }
}

#[cfg(feature = "gpu")]
impl ConpiNetwork {
    /// Like [`forward`](Self::forward), for a batch that the GPU sampled, as `[pairs, 1]`. `pooling` is that of
    /// CONPI-node, or `None` for CONPI-pair.
    ///
    /// # Panics
    /// Panics unless the network, `vectors` and `keys` are on the batch's device and match in size.
    pub fn forward_on_device(
        &self,
        vectors: Tensor<2>,
        keys: Tensor<2>,
        batch: &DeviceBatch,
        pooling: Option<Pooling>,
    ) -> Tensor<2> {
        let hidden = linear(&self.hidden, batch.interact(vectors, keys, pooling));
        let weights =
            [self.degrees.weight.val(), self.shift.val(), self.output.val(), self.bias.val().unsqueeze_dim(1)];
        batch.compute_logits(hidden, weights)
    }

    /// Like [`compute_loss`](Self::compute_loss), for a batch that the GPU sampled.
    ///
    /// # Panics
    /// Panics in the same cases as [`forward_on_device`](Self::forward_on_device).
    pub fn compute_loss_on_device(
        &self,
        vectors: Tensor<2>,
        batch: &DeviceBatch,
        pooling: Option<Pooling>,
    ) -> Tensor<1> {
        batch.compute_loss(self.forward_on_device(vectors.clone(), self.compute_keys(vectors), batch, pooling))
    }
}

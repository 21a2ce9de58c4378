//! The parts of a CONPI model other than its weights.

use std::{fmt, sync::Arc};

#[cfg(feature = "gpu")]
use burn::tensor::Device;
use pairlink_graph::Graph;
use pairlink_sample::ContextSampler;
#[cfg(feature = "gpu")]
use pairlink_sample::NegativeSampler;

use crate::{Batcher, EndpointFeatures, Interaction, Scaling};
#[cfg(feature = "gpu")]
use crate::{ContextConfig, DeviceSampler};

/// The parts of a model other than its weights. They must be the same in scoring as in training.
#[derive(Clone)]
pub struct ConpiArchitecture {
    /// The sampler of the contexts.
    pub sampler: Arc<dyn ContextSampler>,
    /// How the contexts' sizes are given to the network.
    pub scaling: Scaling,
    /// How two contexts are pooled.
    pub interaction: Interaction,
    /// The features of the endpoints themselves, if the model was trained on labels.
    pub endpoint_features: Option<Arc<EndpointFeatures>>,
}

impl fmt::Debug for ConpiArchitecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ConpiArchitecture")
            .field("scaling", &self.scaling)
            .field("interaction", &self.interaction)
            .finish_non_exhaustive()
    }
}

impl ConpiArchitecture {
    /// Returns this architecture with its sampler [bound](ContextSampler::bind) to `graph`.
    pub fn bind(&self, graph: &Graph) -> Self {
        Self { sampler: self.sampler.bind(graph).unwrap_or_else(|| self.sampler.clone()), ..self.clone() }
    }

    /// Creates a batcher over `graph`, for a model that has vectors for its first `vector_count` nodes.
    pub fn create_batcher<'a>(&'a self, graph: &'a Graph, vector_count: usize) -> Batcher<'a> {
        Batcher {
            graph,
            sampler: &*self.sampler,
            scaling: self.scaling,
            endpoint_features: self.endpoint_features.as_deref(),
            vector_count,
        }
    }

    /// Creates a sampler of batches from `graph` on `device`, which also samples the negatives of `negatives` if they
    /// are uniform. Returns `None` if the host must sample: for the CPU, for a sampler other than
    /// [`Neighbours`](pairlink_sample::Neighbours), for a pair encoder, for endpoint features, and for a graph too large for the device.
    #[cfg(feature = "gpu")]
    pub fn create_device_sampler(
        &self,
        graph: &Graph,
        negatives: Option<&NegativeSampler>,
        device: &Device,
    ) -> Option<DeviceSampler> {
        let neighbours = self
            .sampler
            .as_neighbours()
            .filter(|_| self.endpoint_features.is_none() && !matches!(self.interaction, Interaction::Encoded { .. }))?;
        let config = ContextConfig { neighbours, normalises_contexts: self.scaling == Scaling::Frobenius };
        DeviceSampler::new(graph, config, negatives, device)
    }
}

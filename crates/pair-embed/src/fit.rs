//! Runs pretraining.

use pairlink_core::{EarlyStopping, Result, Run};
use pairlink_graph::Graph;
use pairlink_nn::{
    LearningRateSchedule, Optimiser, OptimiserConfig, Precision, Weights, check_memory, device, fit,
    sample_uniform_vectors,
};

use crate::{PairEmbedding, Pretraining, network::PairNetwork, training::PairObjective};

const STAGE: &str = "Pair embedding";

impl Pretraining {
    /// Learns pair embeddings from the edges of `graph`. The result depends on the run's seed, never on its thread
    /// count.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `graph` has no edges or exceeds memory, or if training fails or is
    /// cancelled.
    pub fn fit(&self, graph: &Graph, run: &Run) -> Result<PairEmbedding> {
        self.validate()?;
        // Two vectors for each node, and Adam's two moments of each.
        check_memory(STAGE, 6 * graph.node_count() * self.dim, run)?;
        let objective = PairObjective::new(self, graph, run)?;
        let mut rng = run.rng("pair embedding start", 0, 0);
        let network = PairNetwork::new(self.dim, &mut rng, &device(run)?);
        let vectors = sample_uniform_vectors(2 * graph.node_count(), self.dim, 0.1, &mut rng, run)?;
        let optimiser_config = OptimiserConfig {
            network_learning_rate: self.learning_rate,
            vector_learning_rate: Some(self.vector_learning_rate),
            schedule: LearningRateSchedule::Linear,
            max_gradient_norm: None,
            precision: Precision::F32,
        };
        let schedule = EarlyStopping { max_epochs: self.epochs, patience: 0 };
        let optimiser = Optimiser::new(Weights { network, vectors }, optimiser_config, run)?;
        Ok(PairEmbedding::new(fit(STAGE, objective, optimiser, schedule, run)?.0))
    }
}

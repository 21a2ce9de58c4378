//! Compiles the GPU kernels of a training step while the node vectors are computed.

use pairlink_core::{Result, Run, Vectors};
use pairlink_graph::{Graph, LabelledPairs};
use pairlink_nn::{Optimiser, Weights, device};

use crate::{Conpi, ConpiArchitecture, Interaction, Variant};

impl<V: Variant> Conpi<V> {
    /// Calls `work`, and meanwhile compiles the GPU kernels of a training step for vectors of size `dim`.
    pub(super) fn compile_kernels_during<T>(
        &self,
        dim: usize,
        device_kind: pairlink_core::Device,
        work: impl FnOnce() -> T,
    ) -> T {
        std::thread::scope(|scope| {
            if let Some(interaction) =
                self.variant.get_fixed_interaction().filter(|_| device_kind != pairlink_core::Device::Cpu)
            {
                // Training encounters any error of these steps again, and reports it.
                scope
                    .spawn(move || self.run_warm_up_steps(dim, interaction, Run::new(0).with_device(device_kind)).ok());
            }
            work()
        })
    }

    /// Runs two steps on a triangle, since the second launches kernels that the first does not.
    fn run_warm_up_steps(&self, dim: usize, interaction: Interaction, run: Run) -> Result<()> {
        // A separate pool, since the caller may occupy the only thread of the global one.
        let run = run.with_threads(1)?;
        let graph = Graph::from_edges([("a", "b"), ("b", "c"), ("c", "a")])?;
        let architecture = ConpiArchitecture {
            sampler: self.create_neighbour_sampler(),
            scaling: self.scaling,
            interaction,
            endpoint_features: None,
        };
        let Some(sampler) = architecture.create_device_sampler(&graph, None, &device(&run)?) else { return Ok(()) };
        let network = self.init_network(dim, 1, &architecture, &run)?;
        let vectors = Vectors::new(dim, vec![0.0; 3 * dim])?;
        let mut optimiser = Optimiser::new(Weights { network, vectors }, self.get_optimiser_config(), &run)?;
        let pairs = LabelledPairs::new(graph.pairs(), []);
        let pooling = architecture.interaction.get_pooling();
        for step in 0..2 {
            let (rows, batch) = sampler.sample_training_batch(&pairs, 0.0, step, &run);
            optimiser.launch_step_on_device(&rows, 1.0, |network, vectors| {
                network.compute_loss_on_device(vectors, &batch, pooling)
            })?;
        }
        optimiser.read_loss_sum().map(drop)
    }
}

//! The speed of CONPI-pair and SLICE at the sizes of `torch_gpu.py`, in pairs per second.
//!
//! Training runs in the library's loop, from random edges to updated weights. Scoring makes one call for each batch,
//! from all threads at once, and each call reads its scores back. Each result is the median of five blocks of 100
//! batches, after one warm-up block.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use pairlink_benches::{RandomContexts, generate_unit_vectors, sample_pairs};
use pairlink_conpi::{
    ConpiArchitecture, ConpiModel, ConpiNetwork, ConpiPair, DeviceBatch, DeviceSampler, Interaction, Scaling,
};
use pairlink_core::{EarlyStopping, Error, Model, Result, Run};
use pairlink_graph::{Graph, LabelledPairs, NodeId};
use pairlink_nn::{
    DeviceWeights, Objective, Optimiser, Precision, Weights, burn::tensor::Tensor, device, fit, gpu::DeviceRows,
};
use pairlink_sample::{NegativeSampler, Negatives, Neighbours};
use pairlink_slice::{Batcher, InputKind, Slice, SliceNetwork, SubgraphSampler};
use rayon::prelude::*;

const BATCHES_PER_BLOCK: usize = 100;
const BLOCK_COUNT: usize = 6;
const SCHEDULE: EarlyStopping = EarlyStopping { max_epochs: BLOCK_COUNT, patience: BLOCK_COUNT };

/// One configuration to time.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub graph: &'a Graph,
    pub batch_size: usize,
    pub precision: Precision,
    pub run: &'a Run,
}

impl Workload<'_> {
    /// Returns the training rate and the scoring rate of CONPI-pair.
    pub fn measure_conpi(self) -> Result<[f64; 2]> {
        let Self { graph, precision, run, .. } = self;
        let device = device(self.run)?;
        let settings = ConpiPair { contexts: 100, precision, ..ConpiPair::default() };
        let sampler = Arc::new(Neighbours { max_size: settings.contexts });
        let architecture = ConpiArchitecture {
            sampler,
            scaling: Scaling::LogDegree,
            interaction: Interaction::Pair,
            endpoint_features: None,
        };
        let relation_count = graph.schema().relations().len();
        let network = ConpiNetwork::new(
            settings.dim,
            relation_count,
            &architecture.interaction,
            &mut run.rng("benchmark", 0, 0),
            &device,
        );
        let vectors = generate_unit_vectors(graph.node_count(), settings.dim)?;
        let optimiser = Optimiser::new(Weights { network, vectors }, settings.get_optimiser_config(), run)?;
        let negatives = NegativeSampler::new(graph, Negatives::Uniform)?;
        let sampler = architecture.create_device_sampler(graph, Some(&negatives), &device);
        let Some(sampler) = sampler.filter(|sampler| self.batch_size <= sampler.get_max_batch_size()) else {
            let message = format!("the graph, or a batch of {} pairs, exceeds the device's buffers", self.batch_size);
            return Err(Error::Unsupported(message));
        };
        let block_ends = BlockEnds::default();
        let (weights, _) = fit(
            "training",
            ConpiObjective { workload: self, sampler: &sampler, block_ends: &block_ends },
            optimiser,
            SCHEDULE,
            run,
        )?;
        let model = ConpiModel::new(weights, architecture, run).with_precision(precision);
        Ok([self.compute_rate(block_ends), self.measure_scoring(&model)?])
    }

    /// Returns the fine-tuning rate and the scoring rate of SLICE.
    pub fn measure_slice(self) -> Result<[f64; 2]> {
        let Self { graph, precision, run, .. } = self;
        let settings = Slice { pretrain_epochs: 0, contexts: 1, precision, ..Slice::default() };
        let vectors = generate_unit_vectors(graph.node_count(), settings.dim)?;
        let sampler = Arc::new(RandomContexts);
        let model = settings.pretrain(graph, (vectors, InputKind::Embeddings), sampler.clone(), run)?;
        let contexts = SubgraphSampler { sampler, max_nodes: settings.size, context_count: 1 };
        let block_ends = BlockEnds::default();
        let objective =
            SliceObjective { workload: self, batcher: model.create_batcher(graph), contexts, block_ends: &block_ends };
        fit(
            "training",
            objective,
            Optimiser::new(model.download_weights()?, settings.get_optimiser_config(), run)?,
            SCHEDULE,
            run,
        )?;
        Ok([self.compute_rate(block_ends), self.measure_scoring(&model)?])
    }

    fn sample_batch(self, block: usize, index: usize) -> LabelledPairs {
        sample_pairs(self.graph, self.batch_size, &mut self.run.rng("benchmark pairs", block as u64, index as u64))
    }

    fn measure_scoring(self, model: &dyn Model) -> Result<f64> {
        let batches = Vec::from_iter((0..BATCHES_PER_BLOCK).map(|index| self.sample_batch(0, index)));
        let block_ends = BlockEnds::default();
        let scorer = model.bind(self.graph, self.run)?;
        for _ in 0..BLOCK_COUNT {
            batches.par_iter().try_for_each(|batch| scorer.score(batch.pairs(), self.run).map(drop))?;
            block_ends.record()?;
        }
        Ok(self.compute_rate(block_ends))
    }

    fn compute_rate(self, block_ends: BlockEnds) -> f64 {
        let block_ends = block_ends.0.into_inner().expect("the mutex is not poisoned");
        let mut durations = Vec::from_iter(block_ends.array_windows().map(|&[start, end]| end - start));
        durations.sort();
        ((self.batch_size * BATCHES_PER_BLOCK) as f64 / durations[durations.len() / 2].as_secs_f64()).round()
    }
}

/// When each block of batches finished. In training a block is an epoch, at whose end the loop waits for the GPU.
#[derive(Default)]
struct BlockEnds(Mutex<Vec<Instant>>);

impl BlockEnds {
    /// Returns what [`Objective::validate`] does without validation pairs.
    fn record(&self) -> Result<Option<f64>> {
        self.0.lock().expect("the mutex is not poisoned").push(Instant::now());
        Ok(None)
    }
}

struct ConpiObjective<'a> {
    workload: Workload<'a>,
    sampler: &'a DeviceSampler,
    block_ends: &'a BlockEnds,
}

/// Samples a step's batch, and holds it afterwards.
type ConpiStep<'a> = (Box<dyn Fn() -> (DeviceRows, DeviceBatch) + Send + 'a>, Option<DeviceBatch>);

impl<'a> Objective for ConpiObjective<'a> {
    type Network = ConpiNetwork;
    type Batch = ConpiStep<'a>;

    fn steps_per_epoch(&self) -> usize {
        BATCHES_PER_BLOCK
    }

    fn create_batch(&mut self, epoch: usize, step: usize, _: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let &mut Self { workload, sampler, .. } = self;
        let positives = LabelledPairs::new(workload.sample_batch(epoch, step).positives(), []);
        let step_index = (epoch * BATCHES_PER_BLOCK + step) as u64;
        Ok((
            Vec::new(),
            (Box::new(move || sampler.sample_training_batch(&positives, 0.0, step_index, workload.run)), None),
        ))
    }

    fn sample_on_device((sample, sampled): &mut Self::Batch) -> Option<DeviceRows> {
        let (rows, batch) = sample();
        *sampled = Some(batch);
        Some(rows)
    }

    fn compute_loss(network: &ConpiNetwork, vectors: Tensor<2>, (_, batch): &Self::Batch) -> Tensor<1> {
        network.compute_loss_on_device(
            vectors,
            batch.as_ref().expect("sample_on_device runs before compute_loss"),
            None,
        )
    }

    fn validate(&self, _: DeviceWeights<ConpiNetwork>, _: &Run) -> Result<Option<f64>> {
        self.block_ends.record()
    }
}

struct SliceObjective<'a> {
    workload: Workload<'a>,
    batcher: Batcher<'a>,
    contexts: SubgraphSampler,
    block_ends: &'a BlockEnds,
}

impl Objective for SliceObjective<'_> {
    type Network = SliceNetwork;
    type Batch = (pairlink_slice::Batch, LabelledPairs);

    fn steps_per_epoch(&self) -> usize {
        BATCHES_PER_BLOCK
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let Self { workload, batcher, contexts, .. } = self;
        let pairs = workload.sample_batch(epoch, step);
        let step_index = (epoch * BATCHES_PER_BLOCK + step) as u64;
        let (nodes, batch) =
            batcher.create_training_batch(pairs.pairs(), contexts, Slice::default().dropout, step_index, run);
        Ok((nodes, (batch, pairs)))
    }

    fn compute_loss(network: &SliceNetwork, vectors: Tensor<2>, (batch, pairs): &Self::Batch) -> Tensor<1> {
        network.compute_link_loss(vectors, batch, pairs.labels())
    }

    fn validate(&self, _: DeviceWeights<SliceNetwork>, _: &Run) -> Result<Option<f64>> {
        self.block_ends.record()
    }
}

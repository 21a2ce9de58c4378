//! The training loop. Each step computes the gradients of several chunks in parallel, and then applies them.

use pairlink_core::{EarlyStopping, Error, Learner, Result, Run, train};
use pairlink_graph::Graph;
use pairlink_numeric::dispatch_simd;
use rayon::prelude::*;

use super::{
    KgeConfig, KnowledgeModel,
    chunk::Chunk,
    optimiser::{AdaGrad, SparseGradient, add_scaled, rotate_angles},
    queries::QuerySampler,
    weights::Weights,
};

const CHUNKS_PER_STEP: usize = 8;
const PREVIOUS_EPOCH_DECAY: f64 = 1e-12;
const MIN_EPOCHS: usize = 30;
const MIN_QUERIES_PER_NODE: usize = 300;

pub(super) fn fit(config: KgeConfig, graph: &Graph, run: &Run) -> Result<KnowledgeModel> {
    if graph.edge_count() == 0 {
        return Err(Error::Data("there is no edge to learn from".into()));
    }
    let node_count = graph.node_count();
    let relation_count = graph.schema().relations().len();
    let dim = config.dim;
    let linked_node_count = graph.nodes().filter(|&node| graph.degree(node) > 0).count();
    let default_epochs = (MIN_QUERIES_PER_NODE * linked_node_count).div_ceil(2 * graph.edge_count()).max(MIN_EPOCHS);
    let epochs = config.epochs.unwrap_or(default_epochs);
    let query_sampler = run.install(|| QuerySampler::new(graph));
    run.check_cancelled()?;
    let mut trainer = Trainer {
        config,
        epochs,
        graph,
        query_sampler,
        chunks: Default::default(),
        weights: Weights::new_random(config, graph.schema(), &mut run.rng("knowledge start", 0, 0)),
        optimisers: Optimisers {
            nodes: AdaGrad::new(node_count, dim),
            biases: AdaGrad::new(node_count, 1),
            translations: AdaGrad::new(2 * relation_count, dim),
            reflections: AdaGrad::new(relation_count, dim / 2),
        },
        log_partition_sums: vec![LogPartitionSum::default(); relation_count],
    };
    train(config.name, &mut trainer, EarlyStopping { max_epochs: epochs, patience: 0 }, run)?;
    // With these offsets subtracted, a score approximates the log probability of a target, under every relation.
    let offsets = trainer
        .log_partition_sums
        .iter()
        .map(|LogPartitionSum { sum, count }| (sum / count.max(f64::MIN_POSITIVE)) as f32)
        .collect();
    Ok(KnowledgeModel::new(trainer.weights, offsets))
}

/// The optimiser of each table of [`Weights`].
struct Optimisers {
    nodes: AdaGrad,
    biases: AdaGrad,
    translations: AdaGrad,
    reflections: AdaGrad,
}

/// The sum of [`Chunk::log_partition`] over some queries, and their number.
#[derive(Clone, Copy, Default)]
struct LogPartitionSum {
    sum: f64,
    count: f64,
}

struct Trainer<'a> {
    config: KgeConfig,
    epochs: usize,
    graph: &'a Graph,
    query_sampler: QuerySampler,
    chunks: [Chunk; CHUNKS_PER_STEP],
    weights: Weights,
    optimisers: Optimisers,
    /// For each relation, the statistics of the current epoch.
    log_partition_sums: Vec<LogPartitionSum>,
}

impl Learner for Trainer<'_> {
    type Snapshot = ();

    fn steps_per_epoch(&self) -> usize {
        self.query_sampler.chunk_count().div_ceil(CHUNKS_PER_STEP)
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        if step == 0 {
            self.query_sampler.shuffle(&mut run.rng("knowledge order", epoch as u64, 0));
            // The decayed statistics of the previous epoch are the fallback for a relation that an interrupted epoch
            // has not reached.
            for LogPartitionSum { sum, count } in &mut self.log_partition_sums {
                *sum *= PREVIOUS_EPOCH_DECAY;
                *count *= PREVIOUS_EPOCH_DECAY;
            }
        }
        let progress = (epoch as f64 + step as f64 / self.steps_per_epoch() as f64) / self.epochs as f64;
        let Self { config, graph, query_sampler, weights, .. } = self;
        let chunk_indices = step * CHUNKS_PER_STEP..query_sampler.chunk_count().min((step + 1) * CHUNKS_PER_STEP);
        let chunks = &mut self.chunks[..chunk_indices.len()];
        chunks.par_iter_mut().zip(chunk_indices.clone()).with_max_len(1).for_each(|(chunk, chunk_index)| {
            let mut rng = run.rng("knowledge negatives", epoch as u64, chunk_index as u64);
            chunk.negatives = query_sampler.sample_negatives(chunk_index, config.negatives, &mut rng);
            dispatch_simd(
                #[inline(always)]
                || {
                    chunk.compute_gradients(
                        weights,
                        graph.schema(),
                        query_sampler.get_chunk(chunk_index),
                        config.regularisation,
                    )
                },
            );
        });

        let learning_rate = config.learning_rate * (1.0 - progress) as f32;
        let collect_gradients =
            |select_gradient: fn(&Chunk) -> &SparseGradient| Vec::from_iter(chunks.iter().map(select_gradient));
        let Optimisers { nodes, biases, translations, reflections } = &mut self.optimisers;
        nodes.apply_gradients(&mut weights.nodes, &collect_gradients(|chunk| &chunk.nodes), learning_rate, add_scaled);
        biases.apply_gradients(
            &mut weights.biases,
            &collect_gradients(|chunk| &chunk.biases),
            learning_rate / 2.0,
            add_scaled,
        );
        translations.apply_gradients(
            &mut weights.translations,
            &collect_gradients(|chunk| &chunk.translation),
            learning_rate,
            add_scaled,
        );
        reflections.apply_gradients(
            &mut weights.reflections,
            &collect_gradients(|chunk| &chunk.angles),
            learning_rate,
            rotate_angles,
        );

        let mut loss = 0.0;
        let mut query_count = 0;
        for (chunk, queries) in chunks.iter().zip(chunk_indices.map(|chunk_index| query_sampler.get_chunk(chunk_index)))
        {
            let LogPartitionSum { sum, count } = &mut self.log_partition_sums[queries.relation.index()];
            *sum += f64::from(chunk.log_partition);
            *count += queries.examples.len() as f64;
            loss += chunk.loss;
            query_count += queries.examples.len();
        }
        Ok(loss / query_count as f32)
    }

    fn validate(&mut self, _: &Run) -> Result<Option<f64>> {
        Ok(None)
    }

    fn snapshot(&self) {}

    fn restore(&mut self, (): ()) {}
}

//! CONPI's batches, sampled on the GPU from a graph that stays there.

mod graph;
mod head;
mod sampling;
mod threefry;

use burn::tensor::{Device, Tensor};
use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, LabelledPairs, NodeId, Pair, RelationId};
use pairlink_nn::{
    floats,
    gpu::{self, DeviceRows, GpuBuffer, UNITS_PER_CUBE, get_cube_dim},
    logistic_losses,
};
use pairlink_sample::{NegativeSampler, Neighbours};
use rand::RngExt;

use self::{
    graph::DeviceGraph,
    sampling::{PAIR_WORD_COUNT, SamplingParametersLaunch},
};
use crate::{
    Pooling,
    kernels::gpu::{DeviceContexts, GpuInteraction, HEADER_LENGTH},
};

/// How a [`DeviceSampler`] builds contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextConfig {
    /// The sampler to reproduce.
    pub neighbours: Neighbours,
    /// Whether each context is divided by the square root of its length. If not, the batch holds `ln(1 + degree) − 2`
    /// for each endpoint.
    pub normalises_contexts: bool,
}

/// Samples [`Neighbours`] contexts, and uniform negatives, on a GPU. A batch uploads nothing but its pairs.
///
/// Under an undirected relation, the endpoint of lower degree comes first.
#[derive(Clone, Debug)]
pub struct DeviceSampler {
    graph: DeviceGraph,
    /// The length of the longest possible context.
    max_context_size: usize,
    normalises_contexts: bool,
    max_batch_size: usize,
}

impl DeviceSampler {
    /// Copies `graph` to `device`, with the data needed to sample the negatives of `negatives` if those are uniform.
    /// Returns `None` unless `device` is a GPU with a buffer large enough for the graph, and contexts have 1 to 1,024
    /// members.
    pub fn new(
        graph: &Graph,
        config: ContextConfig,
        negatives: Option<&NegativeSampler>,
        device: &Device,
    ) -> Option<Self> {
        /// Training holds three buffers of scores, and leaves most of the device's memory for other buffers.
        const SCORE_BUFFERS_PER_PAGE: usize = 4;
        let max_word_count = gpu::get_max_buffer_size(device)? as usize / size_of::<u32>();
        let max_degree = graph.nodes().map(|node| graph.degree(node)).max().unwrap_or(0);
        let max_context_size = config.neighbours.max_size.min(max_degree);
        if !(1..=sampling::MAX_CONTEXT_SIZE).contains(&max_context_size) {
            return None;
        }
        Some(Self {
            graph: DeviceGraph::upload(graph, config.neighbours, negatives, max_word_count, device)?,
            max_context_size,
            normalises_contexts: config.normalises_contexts,
            max_batch_size: max_word_count / SCORE_BUFFERS_PER_PAGE / max_context_size.pow(2),
        })
    }

    /// Returns the maximum number of pairs in a batch, negatives included. The host does not know the contexts'
    /// lengths, so each pair reserves the scores of two full contexts.
    pub fn get_max_batch_size(&self) -> usize {
        self.max_batch_size
    }

    /// Returns the number of floats that each pair adds to the largest buffer of a batch.
    pub fn get_floats_per_pair(&self) -> usize {
        self.max_context_size.pow(2)
    }

    /// Returns whether [`sample_training_batch`](Self::sample_training_batch) adds a negative for each pair.
    pub fn samples_negatives(&self) -> bool {
        self.graph.has_negatives
    }

    /// Samples a batch for scoring, over the full table of vectors. Its contexts equal those of the CPU.
    ///
    /// # Panics
    /// Panics if `pairs` is empty or exceeds the maximum batch size, or if a pair has an id that is not in the graph.
    pub fn sample_scoring_batch(&self, pairs: &[Pair]) -> DeviceBatch {
        self.sample_batch(pairs, pairs.len(), None)
    }

    /// Samples the batch of training step number `step`, and returns it with the table rows that it uses. Each member
    /// of a context is dropped with probability `dropout`. The random numbers are Threefry's, keyed by the run's seed
    /// and `step`.
    ///
    /// # Panics
    /// Panics in the same cases as [`sample_scoring_batch`](Self::sample_scoring_batch), or if `pairs` has negatives
    /// although this sampler [samples them](Self::samples_negatives).
    pub fn sample_training_batch(
        &self,
        pairs: &LabelledPairs,
        dropout: f32,
        step: u64,
        run: &Run,
    ) -> (DeviceRows, DeviceBatch) {
        let ordered_pairs = Vec::from_iter(pairs.positives().chain(pairs.negatives()));
        let positive_count = pairs.positives().count();
        assert!(
            !self.samples_negatives() || positive_count == pairs.len(),
            "pairs must have no negatives, since this sampler samples them"
        );
        let randomness = StepRandomness { key: run.rng("device sampling", step, 0).random(), dropout };
        let batch = self.sample_batch(&ordered_pairs, positive_count, Some(randomness));
        (DeviceRows::compact(&batch.contexts.rows, self.graph.node_count), batch)
    }

    fn sample_batch(&self, pairs: &[Pair], positive_count: usize, randomness: Option<StepRandomness>) -> DeviceBatch {
        let DeviceGraph { words: graph, node_count, relation_count, .. } = &self.graph;
        let pair_count = pairs.len() * if randomness.is_some() && self.samples_negatives() { 2 } else { 1 };
        let max_batch_size = self.max_batch_size;
        assert!((1..=max_batch_size).contains(&pair_count), "{pair_count} pairs are not in 1..={max_batch_size}");
        let is_valid =
            |pair: &Pair| pair.sorted_endpoints().1.index() < *node_count && pair.relation.index() < *relation_count;
        assert!(pairs.iter().all(is_valid), "a pair has an id that is not in the graph");

        let words = Vec::from_iter(pairs.iter().map(|pair| [pair.source.0, pair.target.0, pair.relation.0]));
        let batch = DeviceBatch {
            contexts: DeviceContexts {
                pair_count,
                headers: graph.allocate([pair_count * HEADER_LENGTH]),
                rows: graph.allocate([pair_count * 2 * self.max_context_size]),
                entry_count: pair_count * self.get_floats_per_pair(),
            },
            pairs: graph.allocate([pair_count, PAIR_WORD_COUNT]),
            log_degrees: graph.allocate([pair_count, 2]),
            signs: graph.allocate([pair_count, 1]),
        };
        let StepRandomness { key, dropout } = randomness.unwrap_or_default();
        sampling::sample_contexts::launch(
            graph.client(),
            graph.count_cubes(pair_count * UNITS_PER_CUBE),
            get_cube_dim(),
            graph.as_arg(),
            graph.upload(words.into_flattened()).as_arg(),
            batch.pairs.as_arg(),
            batch.signs.as_arg(),
            batch.contexts.headers.as_arg(),
            batch.contexts.rows.as_arg(),
            batch.log_degrees.as_arg(),
            self.graph.get_sections(),
            SamplingParametersLaunch::new(
                positive_count,
                self.max_context_size,
                randomness.is_some().into(),
                key[0],
                key[1],
                (f64::from(dropout) * 2f64.powi(32)) as u32,
                self.normalises_contexts.into(),
            ),
        );
        batch
    }
}

/// The randomness of a training step.
#[derive(Clone, Copy, Default)]
struct StepRandomness {
    key: [u32; 2],
    dropout: f32,
}

/// One context of a [`DownloadedBatch`].
#[derive(Clone, Debug, PartialEq)]
pub struct DownloadedContext {
    /// The table row of each member.
    pub rows: Vec<NodeId>,
    /// The factor by which the members' vectors are multiplied.
    pub scale: f32,
}

/// A [`DeviceBatch`] in main memory.
#[derive(Clone, Debug)]
pub struct DownloadedBatch {
    /// The pairs and their labels.
    pub pairs: LabelledPairs,
    /// The two contexts of each pair.
    pub contexts: Vec<[DownloadedContext; 2]>,
    /// Two log-degrees for each pair, in the order of its contexts.
    pub log_degrees: Vec<f32>,
}

/// The inputs and labels of a CONPI network for some pairs, on a GPU.
#[derive(Clone, Debug)]
pub struct DeviceBatch {
    contexts: DeviceContexts,
    /// Each pair's source, target and relation.
    pairs: GpuBuffer,
    /// `[pairs, 2]`, in the order of the contexts.
    log_degrees: GpuBuffer,
    /// `[pairs, 1]`: 1 for a positive and −1 for a negative.
    signs: GpuBuffer,
}

impl DeviceBatch {
    /// Applies [`interact_by_node`](crate::interact_by_node) to the batch's contexts if `pooling` is given, and
    /// otherwise [`interact`](crate::interact).
    ///
    /// # Panics
    /// Panics unless `values` and `keys` have the same shape and are on the batch's device. They must have the rows
    /// that the batch was sampled for.
    pub fn interact(&self, values: Tensor<2>, keys: Tensor<2>, pooling: Option<Pooling>) -> Tensor<2> {
        assert_eq!(values.dims(), keys.dims(), "values and keys must have the same shape");
        gpu::apply(GpuInteraction { pooling, contexts: self.contexts.clone() }, &[values, keys])
            .expect("the tables are on a GPU")
    }

    /// Computes `outputᵣ · tanh(hidden + log-degrees × degrees + shiftᵣ) + biasᵣ` for each pair, of relation `r`, as
    /// `[pairs, 1]`.
    ///
    /// # Panics
    /// Panics unless `hidden` is `[pairs, d]`, `degrees` is `[2, d]`, `shift` and `output` are `[relations, d]`, and
    /// `bias` is `[relations, 1]`, all on the batch's device.
    pub fn compute_logits(&self, hidden: Tensor<2>, [degrees, shift, output, bias]: [Tensor<2>; 4]) -> Tensor<2> {
        let inputs = [&hidden, &degrees, &output, &bias];
        let [relation_count, dim] = shift.dims();
        let expected = [[self.contexts.pair_count, dim], [2, dim], [relation_count, dim], [relation_count, 1]];
        assert_eq!(inputs.map(Tensor::dims), expected, "the shapes of hidden, degrees, output and bias do not match");
        let head = head::Head { pairs: self.pairs.clone(), log_degrees: self.log_degrees.clone() };
        gpu::apply(head, &[hidden, degrees, shift, output, bias]).expect("the weights are on a GPU")
    }

    /// Computes the mean binary cross-entropy of `logits` under the batch's labels.
    ///
    /// # Panics
    /// Panics unless `logits` is `[pairs, 1]`.
    pub fn compute_loss(&self, logits: Tensor<2>) -> Tensor<1> {
        let signs =
            if logits.device().is_autodiff() { self.signs.to_tensor().autodiff() } else { self.signs.to_tensor() };
        logistic_losses(logits, signs).reshape([1])
    }

    /// Waits for the device, and copies the batch to main memory. It is for tests and debugging.
    ///
    /// # Errors
    /// Returns an error if the sampling kernel failed.
    pub fn download(&self) -> Result<DownloadedBatch> {
        let pairs = self.pairs.read_words()?;
        let signs = floats(self.signs.to_tensor::<2>())?;
        let to_pair = |&[source, target, relation]: &[u32; PAIR_WORD_COUNT]| Pair {
            source: NodeId(source),
            target: NodeId(target),
            relation: RelationId(relation),
        };
        let labelled_pairs =
            pairs.as_chunks().0.iter().map(to_pair).zip(signs.iter().map(|&sign| sign > 0.0)).collect();
        let rows = Vec::from_iter(self.contexts.rows.read_words()?.into_iter().map(NodeId));
        let mut contexts = Vec::new();
        for &[start, m, n, _, scale_a, scale_b] in self.contexts.headers.read_words()?.as_chunks::<HEADER_LENGTH>().0 {
            let (first, second) = rows[start as usize..][..(m + n) as usize].split_at(m as usize);
            contexts.push(
                [(first, scale_a), (second, scale_b)]
                    .map(|(rows, scale)| DownloadedContext { rows: rows.to_vec(), scale: f32::from_bits(scale) }),
            );
        }
        Ok(DownloadedBatch { pairs: labelled_pairs, contexts, log_degrees: floats(self.log_degrees.to_tensor::<2>())? })
    }
}

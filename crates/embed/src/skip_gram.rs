//! Parallel, deterministic skip-gram with negative sampling.
//!
//! The nodes are divided into partitions, whose number depends only on the graph. A step generates many samples and
//! buckets them by the partitions of their two nodes. Then, in each of a series of rounds, the partitions are paired,
//! and one thread trains each pair on the samples between them, with negatives from the same partitions. No two threads
//! share a vector, so the result does not depend on scheduling.

mod partition;

use std::ops::Range;

use pairlink_core::{EarlyStopping, Error, Learner, Result, Rng, Run, Vectors, train};
use pairlink_graph::{Csr, NodeId};
use rayon::prelude::*;

use self::partition::{Bucket, Partition, SigmoidTable};
use crate::cache::MAX_CACHED_NODES;

/// A stream of samples, each a node and a node that co-occurs with it.
pub(crate) trait Corpus: Sync {
    /// Returns the number of items in an epoch, such as edges or walks.
    fn item_count(&self) -> usize;

    /// Returns the approximate number of samples from one item.
    fn samples_per_item(&self) -> usize;

    /// Returns the number of chunks in a step. With more, each row of a partition is used more often while it is
    /// cached.
    fn chunks_per_step(&self) -> usize {
        CHUNKS_PER_STEP
    }

    /// Appends the samples of `items` to `samples`.
    fn append_samples(&self, items: Range<usize>, rng: &mut Rng, samples: &mut Vec<(NodeId, NodeId)>);

    /// Returns the frequency of each node, in any unit. A node of frequency zero gets a zero vector.
    fn frequencies(&self) -> &[f64];
}

/// The vector that represents a node as a prediction target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TargetVectors {
    /// The node's input vector.
    Shared,
    /// A separate context vector, which is discarded after training.
    Separate,
}

/// The trainer's settings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SkipGram {
    pub dim: usize,
    pub targets: TargetVectors,
    pub negatives: usize,
    pub epochs: usize,
    /// The initial learning rate, which decays linearly to zero.
    pub learning_rate: f32,
}

/// The number of samples that one thread generates and buckets at a time.
const SAMPLES_PER_CHUNK: usize = 1 << 14;
pub(crate) const CHUNKS_PER_STEP: usize = 16;
pub(crate) const MAX_CHUNKS_PER_STEP: usize = 128;
/// If the rows exceed the cache, this many samples share their negatives, and so the cost of fetching them.
const NEGATIVE_GROUP_SIZE: usize = 8;
/// Negatives come from one partition at a time, so a partition must be large enough to represent the graph.
const MIN_PARTITION_SIZE: usize = 128;
/// More partitions would use more threads, but each visit to a partition would reuse its rows too rarely to benefit
/// from the cache.
const MAX_PARTITION_COUNT: usize = 32;

impl SkipGram {
    /// Returns an error if a setting is out of range.
    pub fn validate_settings(self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=4096)?;
        Error::check_range("epochs", self.epochs, 1..=1_000_000)?;
        Error::check_range("negatives", self.negatives, 1..=100)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)
    }

    /// Trains on `corpus`. `stage` names the task in progress reports, and keys its random streams.
    pub fn fit(self, stage: &str, corpus: &impl Corpus, run: &Run) -> Result<Vectors> {
        let frequencies = corpus.frequencies();
        let partition_count = 1 << (frequencies.len() / MIN_PARTITION_SIZE).clamp(1, MAX_PARTITION_COUNT).ilog2();
        let create_partition = |partition_index: usize| {
            let frequencies = frequencies.iter().copied().skip(partition_index).step_by(partition_count);
            let mut rng = run.rng(&format!("{stage} start"), 0, partition_index as u64);
            run.check_cancelled().map(|()| Partition::new(self, frequencies.collect(), &mut rng))
        };
        let partitions =
            run.install(|| (0..partition_count).into_par_iter().map(create_partition).collect::<Result<_>>())?;
        let (chunks_per_step, group_size) = if frequencies.len() > MAX_CACHED_NODES {
            (MAX_CHUNKS_PER_STEP, NEGATIVE_GROUP_SIZE)
        } else {
            (corpus.chunks_per_step(), 1)
        };
        let mut trainer = Trainer {
            settings: self,
            stage,
            corpus,
            chunks_per_step,
            group_size,
            partitions,
            sigmoid: SigmoidTable::new(),
        };
        train(stage, &mut trainer, EarlyStopping { max_epochs: self.epochs, patience: 0 }, run)?;

        let mut partitions = trainer.partitions;
        let values = run.install(|| {
            partitions.par_iter_mut().for_each(Partition::drop_target_vectors);
            let mut values = vec![0.0; frequencies.len() * self.dim];
            let rows = values.par_chunks_mut(self.dim).enumerate();
            rows.for_each(|(node, row)| {
                row.copy_from_slice(partitions[node % partition_count].get_vector(node / partition_count))
            });
            values
        });
        Vectors::new(self.dim, values)
    }
}

struct Trainer<'a, C> {
    settings: SkipGram,
    stage: &'a str,
    corpus: &'a C,
    chunks_per_step: usize,
    /// See [`Bucket::group_size`].
    group_size: usize,
    /// Their count is a power of two. Node `i` is row `i / count` of partition `i % count`.
    partitions: Vec<Partition>,
    sigmoid: SigmoidTable,
}

impl<C: Corpus> Trainer<'_, C> {
    fn items_per_chunk(&self) -> usize {
        (SAMPLES_PER_CHUNK / self.corpus.samples_per_item()).max(1)
    }

    fn chunks_per_epoch(&self) -> usize {
        self.corpus.item_count().div_ceil(self.items_per_chunk())
    }

    /// Generates a chunk's samples as row indices within their partitions, bucketed by `source partition × partition
    /// count + target partition`.
    fn generate_bucketed_chunk(&self, epoch: usize, chunk_index: usize, run: &Run) -> Csr<[u32; 2]> {
        let item_count = self.items_per_chunk();
        let partition_count = self.partitions.len();
        let mut samples = Vec::with_capacity(SAMPLES_PER_CHUNK);
        let mut rng = run.rng(self.stage, epoch as u64, chunk_index as u64);
        self.corpus.append_samples(
            chunk_index * item_count..self.corpus.item_count().min((chunk_index + 1) * item_count),
            &mut rng,
            &mut samples,
        );
        let get_partition_index = |node: NodeId| node.index() & (partition_count - 1);
        let shift = partition_count.ilog2();
        Csr::from_entries(partition_count * partition_count, || {
            samples.iter().map(|&(source, target)| {
                (
                    get_partition_index(source) * partition_count + get_partition_index(target),
                    [source.0 >> shift, target.0 >> shift],
                )
            })
        })
    }
}

impl<C: Corpus> Learner for Trainer<'_, C> {
    type Snapshot = ();

    fn steps_per_epoch(&self) -> usize {
        self.chunks_per_epoch().div_ceil(self.chunks_per_step)
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        let chunk_count = self.chunks_per_step;
        let chunks = step * chunk_count..self.chunks_per_epoch().min((step + 1) * chunk_count);
        let progress =
            (epoch as f64 + chunks.start as f64 / self.chunks_per_epoch() as f64) / self.settings.epochs as f64;
        let learning_rate = self.settings.learning_rate * (1.0 - progress) as f32;
        let generate_chunk = |chunk| run.check_cancelled().map(|()| self.generate_bucketed_chunk(epoch, chunk, run));
        let chunks: Vec<_> = chunks.into_par_iter().with_max_len(1).map(generate_chunk).collect::<Result<_>>()?;
        let partition_count = self.partitions.len();
        let global_step = epoch * self.steps_per_epoch() + step;
        let purpose = format!("{} negatives", self.stage);
        let mut loss = 0.0;
        for round in 0..partition_count {
            run.check_cancelled()?;
            // Partition `index` is paired with partition `index ^ round`, which in round 0 is itself.
            let mut unpaired: Vec<_> = self.partitions.iter_mut().map(Some).collect();
            let partition_pairs: Vec<_> = (0..partition_count)
                .filter_map(|index| Some((index, unpaired[index].take()?, unpaired[index ^ round].take())))
                .collect();
            let losses = partition_pairs.into_par_iter().with_max_len(1).map(|(index, first, second)| {
                let mut rng = run.rng(&purpose, global_step as u64, (round * partition_count + index) as u64);
                let mut train_bucket =
                    |bucket_index: usize, sources: Option<&mut Partition>, targets: &mut Partition| {
                        let chunks = &chunks;
                        let group_size = self.group_size;
                        let sigmoid = &self.sigmoid;
                        let rng = &mut rng;
                        pulp::Arch::new().dispatch(Bucket {
                            chunks,
                            bucket_index,
                            group_size,
                            sources,
                            targets,
                            learning_rate,
                            sigmoid,
                            rng,
                        })
                    };
                let other_index = index ^ round;
                match second {
                    Some(second) => {
                        train_bucket(index * partition_count + other_index, Some(first), second)
                            + train_bucket(other_index * partition_count + index, Some(second), first)
                    }
                    None => train_bucket(index * partition_count + index, None, first),
                }
            });
            loss += losses.collect::<Vec<f32>>().iter().sum::<f32>();
        }
        Ok(loss / chunks.iter().map(|chunk| chunk.items().len()).sum::<usize>().max(1) as f32)
    }

    fn validate(&mut self, _: &Run) -> Result<Option<f64>> {
        Ok(None)
    }

    fn snapshot(&self) {}

    fn restore(&mut self, (): ()) {}
}

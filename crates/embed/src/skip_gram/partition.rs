//! One partition of the skip-gram embedding tables, and the SIMD kernel that trains it.

use bytemuck::Zeroable;
use pairlink_core::Rng;
use pairlink_graph::Csr;
use pairlink_numeric::{CacheLine, LANES, NoiseDistribution, prefetch};
use pulp::{Simd, WithSimd};
use rand::RngExt;

use super::{SkipGram, TargetVectors};

/// The embeddings of a subset of the nodes.
pub(super) struct Partition {
    settings: SkipGram,
    /// The input vectors, followed by the target vectors if those are separate. Rows are padded with zeros.
    lines: Vec<CacheLine>,
    target_offset: usize,
    /// Samples negatives by frequency to the power ¾. `None` if no node of the partition occurs in the corpus.
    noise: Option<NoiseDistribution>,
    /// Negatives that were sampled and are not yet used.
    negative_buffer: Vec<usize>,
}

impl Partition {
    pub fn new(settings: SkipGram, frequencies: Vec<f64>, rng: &mut Rng) -> Self {
        let dim = settings.dim;
        let node_count = frequencies.len();
        let target_offset = if settings.targets == TargetVectors::Separate { node_count } else { 0 };
        let mut lines = vec![CacheLine::zeroed(); (target_offset + node_count) * dim.div_ceil(LANES)];
        let rows = lines.chunks_exact_mut(dim.div_ceil(LANES)).zip(&frequencies);
        for (row, _) in rows.filter(|&(_, &frequency)| frequency > 0.0) {
            bytemuck::cast_slice_mut(row)[..dim].fill_with(|| (rng.random::<f32>() - 0.5) / dim as f32);
        }
        let noise = NoiseDistribution::from_frequencies(frequencies);
        Self { settings, lines, target_offset, noise, negative_buffer: Vec::new() }
    }

    /// Frees the target vectors.
    pub fn drop_target_vectors(&mut self) {
        if self.target_offset > 0 {
            self.lines = self.lines[..self.lines.len() / 2].to_vec();
        }
    }

    pub fn get_vector(&self, row: usize) -> &[f32] {
        &bytemuck::cast_slice(&self.lines[row * self.settings.dim.div_ceil(LANES)..])[..self.settings.dim]
    }
}

#[inline(always)]
fn get_row<S: Simd>(lines: &mut [CacheLine], row: usize, width: usize) -> &mut [S::f32s] {
    &mut bytemuck::cast_slice_mut(lines)[row * width..][..width]
}

/// Takes `count` negatives from `negative_buffer`. If it has too few, refills it with `surplus` more than are needed.
#[inline(never)]
fn take_negatives(
    noise: &NoiseDistribution,
    negative_buffer: &mut Vec<usize>,
    count: usize,
    surplus: usize,
    rng: &mut Rng,
) -> Vec<usize> {
    if negative_buffer.len() < count {
        negative_buffer.extend((negative_buffer.len()..count + surplus).map(|_| rng.sample(noise)));
    }
    negative_buffer.split_off(negative_buffer.len() - count)
}

/// `σ(x)` and the loss `-ln σ(-x)`, tabulated as in word2vec.
pub(super) struct SigmoidTable([SigmoidEntry; Self::SIZE]);

#[derive(Clone, Copy)]
struct SigmoidEntry {
    probability: f32,
    loss: f32,
}

impl SigmoidTable {
    const SIZE: usize = 1024;
    const MAX_INPUT: f32 = 8.0;
    const ENTRIES_PER_UNIT: f32 = Self::SIZE as f32 / (2.0 * Self::MAX_INPUT);

    pub fn new() -> Self {
        Self(std::array::from_fn(|index| {
            let x = (index as f32 + 0.5) / Self::ENTRIES_PER_UNIT - Self::MAX_INPUT;
            SigmoidEntry { probability: 1.0 / (1.0 + (-x).exp()), loss: x.exp().ln_1p() }
        }))
    }

    #[inline(always)]
    fn get_entry(&self, x: f32) -> SigmoidEntry {
        self.0[(((x + Self::MAX_INPUT) * Self::ENTRIES_PER_UNIT) as u32 as usize).min(Self::SIZE - 1)]
    }
}

/// The samples from one partition to another. Dispatching it trains on them and returns their total loss.
pub(super) struct Bucket<'a> {
    pub chunks: &'a [Csr<[u32; 2]>],
    pub bucket_index: usize,
    /// The number of consecutive samples that share their negatives.
    pub group_size: usize,
    /// `None` if the sources are in the same partition as the targets.
    pub sources: Option<&'a mut Partition>,
    pub targets: &'a mut Partition,
    pub learning_rate: f32,
    pub sigmoid: &'a SigmoidTable,
    pub rng: &'a mut Rng,
}

impl WithSimd for Bucket<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let zero = simd.splat_f32s(0.0);
        match self.targets.settings.dim.next_multiple_of(LANES) / S::F32_LANES {
            // With the default width as a compile-time constant, a sample's vectors stay in registers.
            8 => self.train_samples(simd, &mut [zero; 8], &mut [zero; 8]),
            width => self.train_samples(simd, &mut vec![zero; width], &mut vec![zero; width]),
        }
    }
}

impl Bucket<'_> {
    /// `vector` and `updated_vector` are scratch buffers of one row each.
    #[inline(always)]
    fn train_samples<S: Simd>(self, simd: S, vector: &mut [S::f32s], updated_vector: &mut [S::f32s]) -> f32 {
        const SURPLUS_NEGATIVE_COUNT: usize = 1 << 15;
        const PREFETCH_DISTANCE: usize = 4;
        let Self { chunks, bucket_index, group_size, mut sources, targets, learning_rate, sigmoid, rng } = self;
        let Partition { settings, lines, target_offset, noise: Some(noise), negative_buffer } = targets else {
            return 0.0;
        };
        let lines = &mut lines[..];
        let target_offset = *target_offset;
        let width = vector.len();
        let zero = simd.splat_f32s(0.0);
        let mut loss = 0.0;
        // For each target: its row, and the coefficient of the update between it and the source.
        let mut updates = vec![(0, 0.0); 1 + settings.negatives];
        let samples = Vec::from_iter(chunks.iter().map(|chunk| chunk.row(bucket_index))).concat();
        // Sampling is separate from the arithmetic, which a mispredicted branch in each sample would stall. A large
        // partition's alias table is evicted from the cache between visits, so it is sampled in large batches.
        let surplus = if group_size > 1 { SURPLUS_NEGATIVE_COUNT } else { 0 };
        let sampled_negatives = take_negatives(
            noise,
            negative_buffer,
            samples.len().div_ceil(group_size) * settings.negatives,
            surplus,
            rng,
        );
        for (group_index, (group, negatives)) in
            samples.chunks(group_size).zip(sampled_negatives.chunks(settings.negatives)).enumerate()
        {
            for (sample_index, &[source, target]) in group.iter().enumerate() {
                if let Some(&[source, target]) =
                    samples.get(group_index * group_size + sample_index + PREFETCH_DISTANCE)
                {
                    let source_data = sources.as_mut().map_or(&mut *lines, |partition| &mut partition.lines);
                    prefetch(get_row::<S>(source_data, source as usize, width));
                    prefetch(get_row::<S>(lines, target_offset + target as usize, width));
                }
                // Prefetches the next group's negatives, a slice with each sample.
                let mut negative_index = (group_index + 1) * negatives.len() + sample_index;
                while negative_index < sampled_negatives.len().min((group_index + 2) * negatives.len()) {
                    prefetch(get_row::<S>(lines, target_offset + sampled_negatives[negative_index], width));
                    negative_index += group_size;
                }
                let source = source as usize;
                let target = target as usize;
                let is_same_partition = sources.is_none();
                let source_data =
                    get_row::<S>(sources.as_mut().map_or(&mut *lines, |partition| &mut partition.lines), source, width);
                for ((vector, updated_vector), &source_data) in
                    vector.iter_mut().zip(&mut *updated_vector).zip(&*source_data)
                {
                    (*vector, *updated_vector) = (source_data, source_data);
                }
                // All dot products precede all updates, so that the CPU can overlap them.
                for (index, update) in updates.iter_mut().enumerate() {
                    let (other, sign) = if index == 0 { (target, -1.0) } else { (negatives[index - 1], 1.0) };
                    let mut product = zero;
                    for (&left, &right) in vector.iter().zip(&*get_row::<S>(lines, target_offset + other, width)) {
                        product = simd.mul_add_e_f32s(left, right, product);
                    }
                    let product = simd.reduce_sum_f32s(product);
                    let SigmoidEntry { probability: error, loss: sample_loss } = sigmoid.get_entry(sign * product);
                    let is_false_negative = index > 0 && (other == target || (is_same_partition && other == source));
                    *update =
                        (target_offset + other, if is_false_negative { 0.0 } else { -sign * error * learning_rate });
                    // The table would mask an overflow; zero times infinity turns the loss into NaN.
                    loss += sample_loss + 0.0 * product;
                }
                for &(other, coefficient) in &updates {
                    let coefficient = simd.splat_f32s(coefficient);
                    for ((other, updated_vector), &vector) in
                        get_row::<S>(lines, other, width).iter_mut().zip(&mut *updated_vector).zip(&*vector)
                    {
                        *updated_vector = simd.mul_add_e_f32s(coefficient, *other, *updated_vector);
                        *other = simd.mul_add_e_f32s(coefficient, vector, *other);
                    }
                }
                let source_row =
                    get_row::<S>(sources.as_mut().map_or(&mut *lines, |partition| &mut partition.lines), source, width);
                source_row.copy_from_slice(updated_vector);
            }
        }
        loss
    }
}

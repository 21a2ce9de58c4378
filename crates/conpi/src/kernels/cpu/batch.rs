//! The interaction of a batch of pairs, on all CPU threads.
//!
//! Many pairs share a table row, so their gradients must be accumulated. Each group of pairs writes its gradients to
//! its own buffer, one wave of groups at a time; then each thread adds the wave to its own partition of the rows. Every
//! row thus receives its terms in batch order for any thread count, and the buffers stay in the cache.

use std::{cell::RefCell, ops::Range};

use pairlink_nn::{
    Contexts,
    fused::{BackwardPass, CHUNK_LENGTH, MatrixView, fill_chunks},
};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{
    operation::{DifferentiablePairOperation, PairBackwardPass, PairInputs, PairOperation, Scratch},
    padded_matrix::PaddedMatrix,
    simd,
};

/// The approximate number of context members in a group of pairs.
const MEMBERS_PER_GROUP: usize = 384;

/// The number of groups for each thread in a wave.
const GROUPS_PER_THREAD: usize = 8;

thread_local! {
    /// Never borrowed across a rayon call, so a stolen job cannot find it already borrowed.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// An operation with its inputs, and the instruction set to run it with.
#[derive(Clone, Copy)]
pub(crate) struct CpuBatch<'a, O> {
    operation: O,
    arch: Arch,
    values: MatrixView<'a>,
    keys: MatrixView<'a>,
    contexts: &'a Contexts,
}

impl<'a, O: PairOperation> CpuBatch<'a, O> {
    pub fn new(operation: O, [values, keys]: [MatrixView<'a>; 2], contexts: &'a Contexts) -> Self {
        Self { operation, arch: Arch::new(), values, keys, contexts }
    }

    fn compute_group_size(self) -> usize {
        (MEMBERS_PER_GROUP * self.contexts.len() / self.contexts.count_members().max(1)).clamp(1, 64)
    }

    fn get_group_range(self, group: usize) -> Range<usize> {
        group * self.compute_group_size()..self.contexts.len().min((group + 1) * self.compute_group_size())
    }

    /// Iterates over the pairs of `group` that have two non-empty contexts, each with its index in the batch.
    #[inline(always)]
    fn iterate_pairs(self, group: usize) -> impl Iterator<Item = (usize, PairInputs<'a>)> {
        self.get_group_range(group).filter_map(move |pair_index| {
            let [first, second] = self.contexts.get_pair(pair_index)?;
            Some((pair_index, PairInputs { values: self.values, keys: self.keys, first, second }))
        })
    }

    /// Returns the output, and the attention weights of each group if `saves_attention` is set.
    pub fn forward(self, saves_attention: bool) -> (Vec<f32>, Vec<Vec<f32>>) {
        let width = self.operation.get_output_width(self.values.column_count);
        let mut output = vec![0.0; self.contexts.len() * width];
        let groups =
            output.par_chunks_mut(self.compute_group_size() * width).enumerate().with_max_len(GROUPS_PER_THREAD);
        let saved = groups.map(|(group, out)| {
            SCRATCH.with_borrow_mut(|scratch| {
                self.arch.dispatch(ForwardGroup { batch: self, group, saves_attention, scratch, out })
            })
        });
        let saved = saved.collect();
        (output, saved)
    }
}

impl<O: DifferentiablePairOperation> CpuBatch<'_, O> {
    /// Returns the gradient of the values, which is empty unless `needs_value_gradient` is set, and that of the keys.
    pub fn backward(self, pass: &BackwardPass<Vec<Vec<f32>>, 2>, needs_value_gradient: bool) -> [Vec<f32>; 2] {
        let thread_count = rayon::current_num_threads();
        let table_length = self.keys.values.len();
        let dim = self.keys.column_count;
        let [mut values, mut keys] = [if needs_value_gradient { table_length } else { 0 }, table_length]
            .map(|length| fill_chunks(length, CHUNK_LENGTH, |_, _| ()).0);
        let wave_size = thread_count * GROUPS_PER_THREAD;
        let group_count = pass.saved.len();
        let rows_per_thread = (table_length / dim).div_ceil(thread_count).max(1);
        let [mut current_buffers, mut previous_buffers] =
            [(); 2].map(|()| Vec::from_iter((0..wave_size).map(|_| PaddedMatrix::default())));
        let mut previous_groups = 0..0;
        // One wave is scattered while the next is computed, so the last iteration only scatters.
        for first_group in (0..group_count + wave_size).step_by(wave_size) {
            let current_groups = first_group.min(group_count)..group_count.min(first_group + wave_size);
            let compute = || {
                current_groups.clone().into_par_iter().zip(&mut current_buffers).with_max_len(1).for_each(
                    |(group, out)| {
                        SCRATCH.with_borrow_mut(|scratch| {
                            self.arch.dispatch(BackwardGroup {
                                batch: self,
                                group,
                                pass,
                                needs_value_gradient,
                                scratch,
                                out,
                            });
                        });
                    },
                );
            };
            let scatter = || {
                let mut values = values.chunks_mut(rows_per_thread * dim);
                let partition: Vec<_> =
                    keys.chunks_mut(rows_per_thread * dim).map(|keys| (values.next(), keys)).collect();
                partition.into_par_iter().enumerate().for_each(|(partition_index, (values, keys))| {
                    let groups = previous_groups.clone();
                    let first_row = partition_index * rows_per_thread;
                    self.arch.dispatch(ScatterAdd {
                        batch: self,
                        groups,
                        buffers: &previous_buffers,
                        first_row,
                        values,
                        keys,
                    });
                });
            };
            rayon::join(compute, scatter);
            std::mem::swap(&mut current_buffers, &mut previous_buffers);
            previous_groups = current_groups;
        }
        [values, keys]
    }
}

struct ForwardGroup<'a, O> {
    batch: CpuBatch<'a, O>,
    group: usize,
    saves_attention: bool,
    scratch: &'a mut Scratch,
    out: &'a mut [f32],
}

impl<O: PairOperation> WithSimd for ForwardGroup<'_, O> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let Self { batch, group, saves_attention, scratch, out } = self;
        let first_pair = batch.get_group_range(group).start;
        let width = batch.operation.get_output_width(batch.values.column_count);
        let mut saved = Vec::with_capacity(if saves_attention {
            batch.iterate_pairs(group).map(|(_, pair)| pair.get_attention_length()).sum()
        } else {
            0
        });
        for (pair_index, pair) in batch.iterate_pairs(group) {
            let attention =
                batch.operation.forward(simd, scratch, pair, &mut out[(pair_index - first_pair) * width..][..width]);
            if saves_attention {
                saved.extend_from_slice(attention);
            }
        }
        saved
    }
}

struct BackwardGroup<'a, O> {
    batch: CpuBatch<'a, O>,
    group: usize,
    pass: &'a BackwardPass<'a, Vec<Vec<f32>>, 2>,
    needs_value_gradient: bool,
    scratch: &'a mut Scratch,
    out: &'a mut PaddedMatrix,
}

impl<O: DifferentiablePairOperation> WithSimd for BackwardGroup<'_, O> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { batch, group, pass, needs_value_gradient, scratch, out } = self;
        let count_rows = |pair: PairInputs| {
            if needs_value_gradient {
                2 * pair.first.rows.len() + pair.second.rows.len()
            } else {
                pair.first.rows.len()
            }
        };
        out.reshape(batch.iterate_pairs(group).map(|(_, pair)| count_rows(pair)).sum(), batch.values.column_count);
        let mut saved = &pass.saved[group][..];
        let mut row = 0;
        for (pair_index, pair) in batch.iterate_pairs(group) {
            let attention;
            (attention, saved) = saved.split_at(pair.get_attention_length());
            let outcome = PairBackwardPass {
                attention,
                output: pass.output.row(pair_index),
                gradient: pass.gradient.row(pair_index),
                needs_value_gradient,
            };
            batch.operation.backward(simd, scratch, pair, outcome, out, row);
            row += count_rows(pair);
        }
    }
}

/// Adds a wave's gradients to one thread's partition of the tables' rows.
struct ScatterAdd<'a, O> {
    batch: CpuBatch<'a, O>,
    groups: Range<usize>,
    buffers: &'a [PaddedMatrix],
    first_row: usize,
    values: Option<&'a mut [f32]>,
    keys: &'a mut [f32],
}

impl<O: PairOperation> WithSimd for ScatterAdd<'_, O> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { batch, groups, buffers, first_row, mut values, keys } = self;
        let dim = batch.values.column_count;
        let partition = first_row..first_row + keys.len() / dim;
        for (group, buffer) in groups.zip(buffers) {
            let mut buffer_row = 0;
            for (_, pair) in batch.iterate_pairs(group) {
                for (context, is_key) in [(pair.first, false), (pair.first, true), (pair.second, false)] {
                    let Some(table) = (if is_key { Some(&mut *keys) } else { values.as_deref_mut() }) else { continue };
                    for &row in context.rows {
                        if partition.contains(&(row as usize)) {
                            let target = &mut table[(row as usize - first_row) * dim..][..dim];
                            simd::add_scaled(simd, target, context.scale, buffer.rows(buffer_row, 1));
                        }
                        buffer_row += 1;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pairlink_graph::NodeId;

    use super::*;
    use crate::{Pooling, kernels::cpu::PairAttention};

    /// The other tests cover only the widest instruction set that the machine has.
    #[test]
    fn narrower_instruction_sets_match_widest() {
        compare_instruction_sets(PairAttention);
        compare_instruction_sets(Pooling::Mean);
        compare_instruction_sets(Pooling::Max);
    }

    fn compare_instruction_sets(operation: impl DifferentiablePairOperation) {
        let dim = 21;
        let nodes = Vec::from_iter((0..50).map(NodeId));
        let generate_values =
            |count: usize, frequency: f32| Vec::from_iter((0..count).map(|index| (index as f32 * frequency).sin()));
        let values = generate_values(50 * dim, 0.7);
        let keys = generate_values(50 * dim, 1.3);
        let gradient = generate_values(2 * 3 * dim, 2.1);
        let mut contexts = Contexts::default();
        contexts.push([&nodes[..7], &nodes[5..]], [0.5, 1.0]);
        contexts.push([&nodes[20..], &nodes[..1]], [1.0, 0.3]);
        let results = |arch| {
            let inputs @ [values, keys] = [&values, &keys].map(|values| MatrixView { values, column_count: dim });
            let batch = CpuBatch { operation, arch, values, keys, contexts: &contexts };
            let (pooled, saved) = batch.forward(true);
            let [output, gradient] = [&pooled, &gradient].map(|values| MatrixView { values, column_count: 3 * dim });
            let [values, keys] = batch.backward(&BackwardPass { inputs, output, saved: &saved, gradient }, true);
            [pooled, values, keys].concat()
        };
        let narrower_archs = [
            Some(Arch::Scalar),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Arch::V3),
        ];
        for arch in narrower_archs.into_iter().flatten() {
            for (actual, expected) in results(arch).into_iter().zip(results(Arch::new())) {
                assert!((actual - expected).abs() < 1e-4, "{arch:?}: actual {actual}, expected {expected}");
            }
        }
    }
}

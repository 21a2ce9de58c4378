//! The top-k pairs of members of each pair, selected and scored without a transfer to the host.

use burn::tensor::{Int, Tensor};
use cubecl::{ir::ElemType, prelude::*};
use pairlink_nn::{
    Contexts, MASKED_SCORE,
    gpu::{
        self, GpuBuffer, Kernel, UNITS_PER_CUBE, add_atomically, get_cell_type, get_cube_dim, reduce::max_over_cube,
    },
    is_gpu,
};

use super::{DeviceContexts, GpuBatch, attention::MIN_SCORE, header::read_pair_header};

/// Returns each pair's `slot_count` largest entries of `K Bᵀ`, `[pairs, slot_count]`, and the two rows of each,
/// `[pairs × slot_count, 2]`. An empty slot has the score [`MASKED_SCORE`] and the rows `[0, 0]`. Returns `None` unless
/// the tables are on a GPU.
pub(crate) fn select_top_k(
    tables: &[Tensor<2>; 2],
    contexts: &Contexts,
    slot_count: usize,
) -> Option<(Tensor<2>, Tensor<2, Int>)> {
    if !is_gpu(&tables[0].device()) {
        return None;
    }
    let buffers = tables.clone().map(|table| GpuBuffer::from_tensor(table.without_autodiff()));
    let batch = GpuBatch::new(DeviceContexts::upload(contexts, &tables[0]), buffers);
    let pair_count = contexts.len();
    let [scores, entries] = [(); 2].map(|()| batch.values.allocate([pair_count, slot_count]));
    let rows = batch.values.allocate([pair_count * slot_count, 2]);
    select_top_scores::launch(
        batch.client(),
        batch.count_pair_cubes(),
        get_cube_dim(),
        batch.contexts.headers.as_arg(),
        batch.contexts.rows.as_arg(),
        batch.scores.as_arg(),
        scores.as_arg(),
        entries.as_arg(),
        rows.as_arg(),
        slot_count,
    );
    let scores = gpu::apply(SelectedScores { batch, scores, entries }, tables)?;
    Some((scores, rows.into_integers()))
}

/// The scores that [`select_top_scores`] selected, as a differentiable function of the values and the keys.
#[derive(Debug)]
struct SelectedScores {
    batch: GpuBatch,
    scores: GpuBuffer,
    entries: GpuBuffer,
}

impl Kernel<2> for SelectedScores {
    type Saved = ();

    fn forward(&self, _: [GpuBuffer; 2]) -> (GpuBuffer, ()) {
        (self.scores.clone(), ())
    }

    fn backward(&self, (): &(), gradient: GpuBuffer, _: [bool; 2]) -> [Option<GpuBuffer>; 2] {
        let GpuBatch { contexts, values, keys, .. } = &self.batch;
        let [value_gradients, key_gradients] = self.batch.allocate_table_gradients();
        add_selected_gradients::launch(
            self.batch.client(),
            self.batch.count_pair_cubes(),
            get_cube_dim(),
            contexts.headers.as_arg(),
            contexts.rows.as_arg(),
            values.as_arg(),
            keys.as_arg(),
            self.entries.as_arg(),
            gradient.as_arg(),
            value_gradients.as_arg(),
            key_gradients.as_arg(),
            self.batch.get_dim(),
            self.scores.dims::<2>()[1],
            get_cell_type(values),
        );
        [value_gradients, key_gradients].map(Some)
    }
}

/// Fills a pair's `slot_count` slots with its largest scores, each with its one-based entry index and its two rows.
/// Ties go to the first entry. It overwrites the selected entries of `scores` with [`MIN_SCORE`].
#[cube(launch)]
fn select_top_scores(
    headers: &[u32],
    rows: &[u32],
    scores: &mut [f32],
    selected_scores: &mut [f32],
    selected_entries: &mut [u32],
    selected_rows: &mut [u32],
    slot_count: usize,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    for slot in CUBE_POS * slot_count..(CUBE_POS + 1) * slot_count {
        let mut unit_max = f32::new(MIN_SCORE);
        let mut argmax = f32::new(0.0f32);
        for entry in range_stepped(UNIT_POS as usize, pair.m * pair.n, UNITS_PER_CUBE) {
            if scores[pair.entry_offset + entry] > unit_max {
                unit_max = scores[pair.entry_offset + entry];
                argmax = f32::cast_from(entry);
            }
        }
        let cube_max = max_over_cube(unit_max);
        let entry = usize::cast_from(-max_over_cube(select(unit_max == cube_max, -argmax, MIN_SCORE)));
        // The unit that reads an entry also overwrites it, so no synchronisation is needed.
        if entry % UNITS_PER_CUBE == UNIT_POS as usize && slot < selected_scores.len() {
            if cube_max > MIN_SCORE {
                scores[pair.entry_offset + entry] = MIN_SCORE;
                selected_scores[slot] = cube_max;
                selected_entries[slot] = entry as u32 + 1;
                selected_rows[2 * slot] = rows[pair.first_offset + entry / pair.n];
                selected_rows[2 * slot + 1] = rows[pair.second_offset + entry % pair.n];
            } else {
                selected_scores[slot] = MASKED_SCORE;
                selected_entries[slot] = 0u32;
                selected_rows[2 * slot] = 0u32;
                selected_rows[2 * slot + 1] = 0u32;
            }
        }
    }
}

/// Adds the gradients of a pair's `slot_count` selected scores to those of the tables.
#[cube(launch)]
fn add_selected_gradients<A: Numeric>(
    headers: &[u32],
    rows: &[u32],
    values: &[f32],
    keys: &[f32],
    entries: &[u32],
    gradient: &[f32],
    value_gradients: &mut [Atomic<A>],
    key_gradients: &mut [Atomic<A>],
    dim: usize,
    slot_count: usize,
    #[define(A)] _cell_type: ElemType,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    for item in range_stepped(UNIT_POS as usize, min(slot_count, pair.m * pair.n) * dim, UNITS_PER_CUBE) {
        let slot = CUBE_POS * slot_count + item / dim;
        let column = item % dim;
        if entries[slot] > 0 {
            let entry = entries[slot] as usize - 1;
            let key_index = rows[pair.first_offset + entry / pair.n] as usize * dim + column;
            let value_index = rows[pair.second_offset + entry % pair.n] as usize * dim + column;
            let factor = gradient[slot] * pair.scale_a * pair.scale_b;
            add_atomically::<A>(key_gradients, key_index, factor * values[value_index]);
            add_atomically::<A>(value_gradients, value_index, factor * keys[key_index]);
        }
    }
}

//! CONPI's interactions on a GPU, on unpadded contexts.
//!
//! The kernels read rows directly from the tables, and add gradients directly to the tables' rows, so the contexts are
//! never copied.

mod attention;
mod header;
mod products;
mod top_k;

pub(crate) use attention::compute_tanh;
use burn::tensor::Tensor;
use cubecl::{CubeCount, client::Client};
pub(crate) use header::HEADER_LENGTH;
use pairlink_nn::{
    Contexts,
    gpu::{
        GpuBuffer, Kernel, UNITS_PER_CUBE, allocate_gradient, get_cell_type, get_cube_dim,
        tile::{TILE_SIZE, TileConfig, select_precision},
    },
};
pub(super) use top_k::select_top_k;

use crate::Pooling;

/// The two contexts of each pair of a batch, on a GPU.
#[derive(Clone, Debug)]
pub(crate) struct DeviceContexts {
    pub pair_count: usize,
    /// One [`header::PairHeader`] for each pair.
    pub headers: GpuBuffer,
    /// The table row of each member.
    pub rows: GpuBuffer,
    /// The length of a buffer that holds every pair's `m × n` entries.
    pub entry_count: usize,
}

impl DeviceContexts {
    /// Copies `contexts` to the device of `table`, whose rows they index.
    pub fn upload(contexts: &Contexts, table: &Tensor<2>) -> Self {
        let pair_count = contexts.len();
        let [row_count, _] = table.dims();
        let mut headers = Vec::with_capacity(HEADER_LENGTH * pair_count);
        let mut rows = Vec::new();
        let mut entry_count = 0;
        for pair in 0..pair_count {
            let [(a, scale_a), (b, scale_b)] = contexts
                .get_pair(pair)
                .map(|pair_contexts| pair_contexts.map(|context| (context.rows, context.scale)))
                .unwrap_or_default();
            headers.extend([rows.len(), a.len(), b.len(), entry_count].map(|size| size as u32));
            headers.extend([scale_a, scale_b].map(f32::to_bits));
            rows.extend(a.iter().chain(b));
            entry_count += a.len() * b.len();
        }
        assert!(
            rows.iter().all(|&row: &u32| (row as usize) < row_count),
            "a context's row index is out of range for {row_count} rows"
        );
        let [headers, rows] = [headers, rows].map(|words| GpuBuffer::upload_to(&table.device(), words));
        Self { pair_count, headers, rows, entry_count }
    }
}

/// A batch's contexts and tables, and their scores.
#[derive(Debug)]
pub(crate) struct GpuBatch {
    contexts: DeviceContexts,
    values: GpuBuffer,
    keys: GpuBuffer,
    /// `K Bᵀ` of each pair, concatenated.
    scores: GpuBuffer,
    config: TileConfig,
}

impl GpuBatch {
    fn new(contexts: DeviceContexts, [values, keys]: [GpuBuffer; 2]) -> Self {
        let scores = values.allocate([contexts.entry_count.max(1)]);
        let config = TileConfig::new(select_precision(values.client()));
        let batch = Self { contexts, values, keys, scores, config };
        products::compute_scores::launch(
            batch.client(),
            batch.count_pair_cubes(),
            get_cube_dim(),
            batch.values.get_vector_size(),
            batch.contexts.headers.as_arg(),
            batch.contexts.rows.as_arg(),
            batch.values.as_arg(),
            batch.keys.as_arg(),
            batch.scores.as_arg(),
            batch.get_dim(),
            TileConfig { transposes_right: true, ..config },
        );
        batch
    }

    fn client(&self) -> &Client {
        self.values.client()
    }

    fn get_dim(&self) -> usize {
        self.values.dims::<2>()[1]
    }

    /// Returns a cube count with one cube for each pair.
    fn count_pair_cubes(&self) -> CubeCount {
        self.values.count_cubes(self.contexts.pair_count * UNITS_PER_CUBE)
    }

    /// Returns a cube count with one cube for each tile of columns of each pair.
    fn count_column_tile_cubes(&self) -> CubeCount {
        self.values.count_cubes(self.contexts.pair_count * self.get_dim().div_ceil(TILE_SIZE) * UNITS_PER_CUBE)
    }

    /// Allocates one float for each member.
    fn allocate_per_member(&self) -> GpuBuffer {
        self.values.allocate([self.contexts.rows.len()])
    }

    /// Allocates zeroed gradients of the values and of the keys.
    fn allocate_table_gradients(&self) -> [GpuBuffer; 2] {
        [(); 2].map(|()| allocate_gradient(&self.values, self.values.dims()))
    }
}

/// The interaction of CONPI-node if `pooling` is given, and otherwise that of CONPI-pair.
#[derive(Debug)]
pub(crate) struct GpuInteraction {
    pub pooling: Option<Pooling>,
    pub contexts: DeviceContexts,
}

impl Kernel<2> for GpuInteraction {
    /// The batch, and `β`.
    type Saved = (GpuBatch, GpuBuffer);

    fn forward(&self, tables: [GpuBuffer; 2]) -> (GpuBuffer, Self::Saved) {
        let batch = GpuBatch::new(self.contexts.clone(), tables);
        let GpuBatch { contexts: DeviceContexts { headers, rows, pair_count, .. }, values, scores, .. } = &batch;
        let client = batch.client();
        let dim = batch.get_dim();
        let attention = values.allocate([scores.len()]);
        let output = values.allocate([*pair_count, 3 * dim]);
        match self.pooling {
            None => attention::compute_pair_attention::launch(
                client,
                batch.count_pair_cubes(),
                get_cube_dim(),
                headers.as_arg(),
                scores.as_arg(),
                attention.as_arg(),
            ),
            Some(pooling) => attention::compute_node_attention::launch(
                client,
                batch.count_pair_cubes(),
                get_cube_dim(),
                headers.as_arg(),
                scores.as_arg(),
                batch.allocate_per_member().as_arg(),
                batch.allocate_per_member().as_arg(),
                attention.as_arg(),
                pooling == Pooling::Max,
            ),
        }
        products::pool_contexts::launch(
            client,
            batch.count_column_tile_cubes(),
            get_cube_dim(),
            values.get_vector_size(),
            headers.as_arg(),
            rows.as_arg(),
            values.as_arg(),
            values.as_arg(),
            attention.as_arg(),
            output.as_arg(),
            dim,
            TileConfig { sums_left_rows: true, ..batch.config },
        );
        (output, (batch, attention))
    }

    fn backward(&self, saved: &Self::Saved, gradient: GpuBuffer, needs_gradient: [bool; 2]) -> [Option<GpuBuffer>; 2] {
        let (batch, attention) = saved;
        let GpuBatch { contexts: DeviceContexts { headers, rows, .. }, values, keys, scores, config } = batch;
        let client = batch.client();
        let score_gradients = values.allocate([attention.len()]);
        products::compute_score_gradients::launch(
            client,
            batch.count_pair_cubes(),
            get_cube_dim(),
            values.get_vector_size(),
            headers.as_arg(),
            rows.as_arg(),
            values.as_arg(),
            attention.as_arg(),
            gradient.as_arg(),
            score_gradients.as_arg(),
            batch.get_dim(),
            TileConfig { transposes_right: true, ..*config },
        );
        if let Some(pooling) = self.pooling {
            attention::backpropagate_pooling::launch(
                client,
                batch.count_pair_cubes(),
                get_cube_dim(),
                headers.as_arg(),
                scores.as_arg(),
                batch.allocate_per_member().as_arg(),
                batch.allocate_per_member().as_arg(),
                score_gradients.as_arg(),
                pooling == Pooling::Max,
            );
        }
        let [value_gradients, key_gradients] = batch.allocate_table_gradients();
        let add_term =
            |table_gradient: &GpuBuffer, weights: &GpuBuffer, table: &GpuBuffer, is_affine: bool, transposes_left| {
                products::add_table_gradient::launch(
                    client,
                    batch.count_column_tile_cubes(),
                    get_cube_dim(),
                    values.get_vector_size(),
                    headers.as_arg(),
                    rows.as_arg(),
                    weights.as_arg(),
                    table.as_arg(),
                    gradient.as_arg(),
                    table_gradient.as_arg(),
                    batch.get_dim(),
                    is_affine.into(),
                    TileConfig { transposes_left, ..*config },
                    get_cell_type(values),
                );
            };
        if needs_gradient[0] {
            add_term(&value_gradients, attention, values, true, false);
            add_term(&value_gradients, attention, values, true, true);
            add_term(&value_gradients, &score_gradients, keys, false, true);
        }
        if needs_gradient[1] {
            add_term(&key_gradients, &score_gradients, values, false, false);
        }
        [value_gradients, key_gradients].map(Some)
    }
}

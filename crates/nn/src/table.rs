//! Sparse Adam for a table of node vectors, which updates only the rows that a batch used.
//!
//! Burn's gradient for an embedding is as large as the table, so a dense step would take time linear in the node count.

use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{Device, Tensor, TensorData},
};
use pairlink_core::{Result, Vectors};
use pairlink_graph::NodeId;
use pairlink_numeric::prefetch;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

#[cfg(feature = "gpu")]
use crate::gpu::{DeviceRows, DeviceTable};
use crate::{
    adam::{EPSILON, correct_learning_rate, create_update},
    floats, matrix,
    parallel::{copy_parallel, fill_chunks},
};

/// The number of rows in a parallel chunk.
const CHUNK_ROWS: usize = 256;
/// How many rows ahead of the current one are prefetched.
const PREFETCH_DISTANCE: usize = 4;

/// Node vectors in training, stored on the network's device.
pub(crate) enum EmbeddingTable {
    /// The moments are allocated at the first step, since frozen vectors need none.
    Host(FlexTensor, Option<SparseAdam>),
    #[cfg(feature = "gpu")]
    Device(Box<DeviceTable>),
}

impl EmbeddingTable {
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn new(vectors: Vectors, device: &Device) -> Result<Self> {
        #[cfg(feature = "gpu")]
        if crate::is_gpu(device) {
            return Ok(Self::Device(DeviceTable::new(crate::table(&vectors, device)?).into()));
        }
        let values = TensorData::new(copy_parallel(vectors.values()), [vectors.node_count(), vectors.dim()]);
        Ok(Self::Host(FlexTensor::from_data(values), None))
    }

    /// Returns the vectors of `nodes`, `[nodes, d]`, on `device`, without autodiff.
    pub fn gather(&mut self, nodes: &[NodeId], device: &Device) -> Tensor<2> {
        match self {
            Self::Host(table, _) => {
                let [node_count, dim] = table.layout().shape().dims();
                let values = table.storage::<f32>();
                if nodes.len() == node_count && nodes.last().is_some_and(|last| last.index() < node_count) {
                    return self.to_tensor();
                }
                let get_row = |node: &NodeId| &values[node.index() * dim..][..dim];
                let (rows, _) = fill_chunks(nodes.len() * dim, CHUNK_ROWS * dim, |chunk_index, out| {
                    for (index, out) in (chunk_index * CHUNK_ROWS..).zip(out.chunks_exact_mut(dim)) {
                        nodes.get(index + PREFETCH_DISTANCE).map(get_row).into_iter().for_each(prefetch);
                        out.copy_from_slice(get_row(&nodes[index]));
                    }
                });
                matrix(rows, dim, device)
            }
            #[cfg(feature = "gpu")]
            Self::Device(table) => table.gather(nodes),
        }
    }

    /// Returns the vectors of `rows`, without autodiff.
    #[cfg(feature = "gpu")]
    pub fn gather_on_device(&mut self, rows: &DeviceRows) -> Tensor<2> {
        let Self::Device(table) = self else { panic!("rows on a GPU need an optimiser on that GPU") };
        table.gather_on_device(rows)
    }

    /// Returns all the vectors, without autodiff. Nothing is copied, so on a GPU the result changes with the next step.
    pub fn to_tensor(&self) -> Tensor<2> {
        match self {
            Self::Host(table, _) => Tensor::from_primitive::<Flex>(table.clone()),
            #[cfg(feature = "gpu")]
            Self::Device(table) => table.to_tensor(),
        }
    }

    /// Applies one Adam update to the rows of `nodes`, which must be the most recently gathered.
    pub fn step(&mut self, nodes: &[NodeId], gradient: Tensor<2>, learning_rate: f32) -> Result<()> {
        match self {
            Self::Host(table, adam) => {
                let values = table.storage_mut();
                adam.get_or_insert_with(|| SparseAdam::new(values)).step(
                    values,
                    nodes,
                    &floats(gradient)?,
                    learning_rate,
                );
            }
            #[cfg(feature = "gpu")]
            Self::Device(table) => table.step(gradient, learning_rate),
        }
        Ok(())
    }

    /// Copies the current vectors on their device, without the moments.
    pub fn snapshot(&self) -> Self {
        match self {
            Self::Host(table, _) => Self::Host(table.clone(), None),
            #[cfg(feature = "gpu")]
            Self::Device(table) => Self::Device(table.snapshot().into()),
        }
    }
}

/// Adam's running moments. A row's moments decay only in the steps that use it, as in PyTorch's `SparseAdam`.
pub(crate) struct SparseAdam {
    /// For each node, the first moments and then the second moments.
    moments: Vec<f32>,
    step_count: i32,
}

impl SparseAdam {
    fn new(values: &[f32]) -> Self {
        Self { moments: vec![0.0; 2 * values.len()], step_count: 0 }
    }

    /// Updates the rows of `nodes`, which are sorted and distinct, with their `gradients`.
    fn step(&mut self, mut values: &mut [f32], nodes: &[NodeId], gradients: &[f32], learning_rate: f32) {
        self.step_count = self.step_count.saturating_add(1);
        let learning_rate = correct_learning_rate(learning_rate, self.step_count);
        let dim = gradients.len() / nodes.len();
        let mut moments = &mut self.moments[..];
        let mut first_node = 0;
        let mut chunks = Vec::new();
        for (nodes, gradients) in nodes.chunks(CHUNK_ROWS).zip(gradients.chunks(CHUNK_ROWS * dim)) {
            let end = nodes[nodes.len() - 1].index() + 1;
            let (chunk_values, chunk_moments);
            (chunk_values, values) = values.split_at_mut((end - first_node) * dim);
            (chunk_moments, moments) = moments.split_at_mut((end - first_node) * 2 * dim);
            chunks.push(SparseAdamChunk {
                values: chunk_values,
                moments: chunk_moments,
                first_node,
                nodes,
                gradients,
                learning_rate,
            });
            first_node = end;
        }
        chunks.into_par_iter().for_each(|chunk| pulp::Arch::new().dispatch(chunk));
    }
}

/// Some `nodes`, and the range of the table from `first_node` on that contains their rows.
struct SparseAdamChunk<'a> {
    values: &'a mut [f32],
    moments: &'a mut [f32],
    first_node: usize,
    nodes: &'a [NodeId],
    gradients: &'a [f32],
    learning_rate: f32,
}

impl WithSimd for SparseAdamChunk<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { values, moments, first_node, nodes, gradients, learning_rate } = self;
        let dim = gradients.len() / nodes.len();
        for (index, (node, gradients)) in nodes.iter().zip(gradients.chunks_exact(dim)).enumerate() {
            if let Some(prefetch_row) = nodes.get(index + PREFETCH_DISTANCE).map(|node| node.index() - first_node) {
                prefetch(&values[prefetch_row * dim..][..dim]);
                prefetch(&moments[prefetch_row * 2 * dim..][..2 * dim]);
            }
            let row = node.index() - first_node;
            let (first_moments, second_moments) = moments[row * 2 * dim..][..2 * dim].split_at_mut(dim);
            let values = &mut values[row * dim..][..dim];
            create_update(learning_rate, EPSILON).apply(values, first_moments, second_moments, gradients);
        }
    }
}

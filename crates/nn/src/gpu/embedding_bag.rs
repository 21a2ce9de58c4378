//! Weighted sums of a table's rows, for indices that are used in one step only: one upload, and no transposition on the
//! host for the backward pass.

use cubecl::{ir::ElemType, prelude::*};

use super::{
    GpuBuffer, Kernel,
    atomic::{add_atomically, get_cell_type},
    buffer::get_cube_dim,
    zeros::allocate_gradient,
};

/// The bags of one call, on the device.
#[derive(Debug)]
pub(crate) struct EmbeddingBag {
    bag_count: usize,
    /// The offset at which each bag starts and the last one ends, and then each term's row and weight.
    words: GpuBuffer,
}

impl EmbeddingBag {
    /// Copies `bags` to the device of `table`.
    ///
    /// # Panics
    /// Panics if a row index is out of range for `table`.
    pub fn upload(
        bags: impl IntoIterator<Item: IntoIterator<Item = (u32, f32)>>,
        table: &burn::tensor::Tensor<2>,
    ) -> Self {
        let [row_count, _] = table.dims();
        let mut words = vec![0];
        let mut terms = Vec::new();
        for bag in bags {
            terms.extend(bag.into_iter().map(|(row, weight)| [row, weight.to_bits()]));
            words.push(2 * terms.len() as u32);
        }
        assert!(terms.iter().all(|&[row, _]| (row as usize) < row_count), "a row index exceeds {row_count} rows");
        let offset_count = words.len();
        words.iter_mut().for_each(|offset| *offset += offset_count as u32);
        words.extend_from_slice(terms.as_flattened());
        Self { bag_count: offset_count - 1, words: GpuBuffer::upload_to(&table.device(), words) }
    }
}

impl Kernel<1> for EmbeddingBag {
    /// The table's shape.
    type Saved = [usize; 2];

    fn forward(&self, [table]: [GpuBuffer; 1]) -> (GpuBuffer, Self::Saved) {
        let shape @ [_, dim] = table.dims();
        let vector_size = table.get_vector_size();
        let vector_count = table.count_row_vectors();
        let output = table.allocate([self.bag_count, dim]);
        let cube_count = output.count_cubes(self.bag_count * vector_count);
        let [words, table, sums] = [&self.words, &table, &output].map(GpuBuffer::as_arg);
        sum_bags::launch(output.client(), cube_count, get_cube_dim(), vector_size, words, table, sums, vector_count);
        (output, shape)
    }

    fn backward(&self, &shape: &Self::Saved, gradient: GpuBuffer, _: [bool; 1]) -> [Option<GpuBuffer>; 1] {
        let table_gradient = allocate_gradient(&gradient, shape);
        scatter_gradient::launch(
            gradient.client(),
            gradient.count_cubes(gradient.len()),
            get_cube_dim(),
            self.words.as_arg(),
            gradient.as_arg(),
            table_gradient.as_arg(),
            shape[1],
            get_cell_type(&gradient),
        );
        [Some(table_gradient)]
    }
}

#[cube(launch)]
fn sum_bags<N: Size>(words: &[u32], table: &[Vector<f32, N>], sums: &mut [Vector<f32, N>], vector_count: usize) {
    let bag = ABSOLUTE_POS / vector_count;
    let column = ABSOLUTE_POS % vector_count;
    if bag + 1 < words[0] as usize {
        let mut sum = Vector::<f32, N>::new(0.0f32);
        for term in range_stepped(words[bag] as usize, words[bag + 1] as usize, 2) {
            sum += Vector::new(f32::reinterpret(words[term + 1])) * table[words[term] as usize * vector_count + column];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn scatter_gradient<A: Numeric>(
    words: &[u32],
    gradient: &[f32],
    table_gradient: &mut [Atomic<A>],
    dim: usize,
    #[define(A)] _cell_type: ElemType,
) {
    let bag = ABSOLUTE_POS / dim;
    let column = ABSOLUTE_POS % dim;
    if bag + 1 < words[0] as usize {
        for term in range_stepped(words[bag] as usize, words[bag + 1] as usize, 2) {
            let value = f32::reinterpret(words[term + 1]) * gradient[ABSOLUTE_POS];
            add_atomically::<A>(table_gradient, words[term] as usize * dim + column, value);
        }
    }
}

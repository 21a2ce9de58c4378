//! The hyperbolic tangent in SIMD. Burn's CPU backend computes it one element at a time.

use burn::tensor::{Tensor, TensorData};
use pulp::{Simd, WithSimd};

use crate::fused::{self, BackwardPass, CHUNK_LENGTH, Kernel, MatrixView, fill_chunks, simd};

/// Computes the hyperbolic tangent of each entry, within 10⁻⁶.
pub fn tanh(input: Tensor<2>) -> Tensor<2> {
    fused::apply(Tanh, [input])
}

#[derive(Debug)]
struct Tanh;

impl Kernel<1> for Tanh {
    type Saved = ();

    fn forward_reference(&self, [input]: [Tensor<2>; 1]) -> Tensor<2> {
        input.tanh()
    }

    fn forward(&self, [input]: [MatrixView; 1], _: bool) -> (TensorData, ()) {
        let (values, _) = fill_chunks(input.values.len(), CHUNK_LENGTH, |chunk_index, out| {
            out.copy_from_slice(&input.values[chunk_index * CHUNK_LENGTH..][..out.len()]);
            apply_tanh_in_place(out);
        });
        (TensorData::new(values, [input.row_count(), input.column_count]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 1>, _: [bool; 1]) -> [Option<Vec<f32>>; 1] {
        let (input_gradient, _) = fill_chunks(pass.output.values.len(), CHUNK_LENGTH, |chunk_index, out| {
            let terms = pass.output.values[chunk_index * CHUNK_LENGTH..]
                .iter()
                .zip(&pass.gradient.values[chunk_index * CHUNK_LENGTH..]);
            out.iter_mut().zip(terms).for_each(|(out, (y, gradient))| *out = gradient * (1.0 - y * y));
        });
        [Some(input_gradient)]
    }
}

pub(crate) fn apply_tanh_in_place(values: &mut [f32]) {
    pulp::Arch::new().dispatch(TanhInPlace(values));
}

struct TanhInPlace<'a>(&'a mut [f32]);

impl WithSimd for TanhInPlace<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (vectors, tail) = S::as_mut_simd_f32s(self.0);
        for x in vectors {
            *x = simd::tanh(simd, *x);
        }
        simd.partial_store_f32s(tail, simd::tanh(simd, simd.partial_load_f32s(tail)));
    }
}

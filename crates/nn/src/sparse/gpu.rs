//! The sparse products on a GPU.

use super::{Entry, Pattern, Sddmm, Spmm};
use crate::gpu::{DevicePattern, GpuBuffer, Kernel};

impl<const N: usize> Pattern<N> {
    fn get_device_pattern(&self, device_buffer: &GpuBuffer) -> DevicePattern<N> {
        self.0.device_copies.get_or_upload(&self.0.entries, Entry::get_indices, device_buffer)
    }

    /// Returns the gradient of SpMM with respect to `factors[factor]`.
    fn compute_factor_gradient_on_gpu<'a>(
        &self,
        factor: usize,
        weights: &GpuBuffer,
        mut factors: [&'a GpuBuffer; N],
        output_gradient: &'a GpuBuffer,
    ) -> GpuBuffer {
        factors[factor] = output_gradient;
        self.0.transposed_device_copies[factor]
            .get_or_upload(self.get_transpose(factor), Entry::get_indices, output_gradient)
            .spmm(weights, factors)
    }
}

impl<const N: usize> Entry<N> {
    fn get_indices(&self) -> (u32, [u32; N]) {
        (self.weight_index, self.indices)
    }
}

/// The inputs are the weights and then the `N` factors.
impl<const N: usize, const INPUTS: usize> Kernel<INPUTS> for Spmm<N> {
    type Saved = [GpuBuffer; INPUTS];

    fn forward(&self, inputs: [GpuBuffer; INPUTS]) -> (GpuBuffer, Self::Saved) {
        (
            self.0.get_device_pattern(&inputs[0]).spmm(&inputs[0], std::array::from_fn(|index| &inputs[index + 1])),
            inputs,
        )
    }

    fn backward(
        &self,
        inputs: &Self::Saved,
        gradient: GpuBuffer,
        needs_gradient: [bool; INPUTS],
    ) -> [Option<GpuBuffer>; INPUTS] {
        let weights = &inputs[0];
        let factors = std::array::from_fn(|index| &inputs[index + 1]);
        std::array::from_fn(|input| {
            needs_gradient[input].then(|| match input.checked_sub(1) {
                None => self.0.get_device_pattern(weights).sddmm(&gradient, factors, weights.dims()),
                Some(factor) => self.0.compute_factor_gradient_on_gpu(factor, weights, factors, &gradient),
            })
        })
    }
}

impl Kernel<2> for Sddmm {
    type Saved = [GpuBuffer; 2];

    fn forward(&self, [left, right]: [GpuBuffer; 2]) -> (GpuBuffer, Self::Saved) {
        (self.0.get_device_pattern(&left).sddmm(&left, [&right], [self.0.entry_count(), 1]), [left, right])
    }

    fn backward(
        &self,
        [left, right]: &Self::Saved,
        gradient: GpuBuffer,
        needs_gradient: [bool; 2],
    ) -> [Option<GpuBuffer>; 2] {
        [
            needs_gradient[0].then(|| self.0.get_device_pattern(left).spmm(&gradient, [right])),
            needs_gradient[1].then(|| self.0.compute_factor_gradient_on_gpu(0, &gradient, [right], left)),
        ]
    }
}

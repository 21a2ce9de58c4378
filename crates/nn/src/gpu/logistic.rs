//! The logistic loss of a mini-batch, in one launch for each pass.

use cubecl::prelude::*;

use super::{
    GpuBuffer, Kernel,
    buffer::{UNITS_PER_CUBE, get_cube_dim},
    reduce::sum_over_cube,
};

/// See [`logistic_losses`](crate::logistic_losses). One cube sums each column.
#[derive(Debug)]
pub(crate) struct LogisticLoss;

impl LogisticLoss {
    /// With more rows, Burn's reduction over many cubes uses the device better.
    pub const MAX_ROW_COUNT: usize = 1 << 16;
}

impl Kernel<2> for LogisticLoss {
    type Saved = [GpuBuffer; 2];

    fn forward(&self, [logits, weights]: [GpuBuffer; 2]) -> (GpuBuffer, Self::Saved) {
        let losses = logits.allocate([1, logits.dims::<2>()[1]]);
        let cube_count = losses.count_cubes(losses.len() * UNITS_PER_CUBE);
        average_losses::launch(
            losses.client(),
            cube_count,
            get_cube_dim(),
            logits.as_arg(),
            weights.as_arg(),
            losses.as_arg(),
        );
        (losses, [logits, weights])
    }

    fn backward(&self, [logits, weights]: &Self::Saved, gradient: GpuBuffer, _: [bool; 2]) -> [Option<GpuBuffer>; 2] {
        let output = logits.allocate(logits.dims::<2>());
        let [logits, weights, gradient, logit_gradients] = [logits, weights, &gradient, &output].map(GpuBuffer::as_arg);
        let cube_count = output.count_cubes(output.len());
        compute_logit_gradients::launch(
            output.client(),
            cube_count,
            get_cube_dim(),
            logits,
            weights,
            gradient,
            logit_gradients,
        );
        [Some(output), None]
    }
}

#[cube(launch)]
fn average_losses(logits: &[f32], weights: &[f32], losses: &mut [f32]) {
    let column_count = losses.len();
    let mut sum = f32::new(0.0f32);
    for index in range_stepped(UNIT_POS as usize * column_count + CUBE_POS, logits.len(), UNITS_PER_CUBE * column_count)
    {
        let margin = select(weights[index] < 0.0f32, -logits[index], logits[index]);
        // Not `max`, which would hide a NaN, and with it divergence.
        let hinge = select(margin > 0.0f32, 0.0f32, -margin);
        sum += weights[index].abs() * (hinge + ((-margin.abs()).exp() + 1.0f32).ln());
    }
    let sum = sum_over_cube(sum);
    if UNIT_POS == 0 && CUBE_POS < column_count {
        losses[CUBE_POS] = sum / f32::cast_from(logits.len() / column_count);
    }
}

#[cube(launch)]
fn compute_logit_gradients(logits: &[f32], weights: &[f32], gradient: &[f32], logit_gradients: &mut [f32]) {
    let index = ABSOLUTE_POS;
    if index < logits.len() {
        let margin = select(weights[index] < 0.0f32, -logits[index], logits[index]);
        let scale = gradient[index % gradient.len()] / f32::cast_from(logits.len() / gradient.len());
        logit_gradients[index] = -scale * weights[index] / (min(margin, 80.0f32).exp() + 1.0f32);
    }
}

//! The element-wise updates of Adam and AdaGrad.

/// The coefficients of one step of Adam (Kingma and Ba, 2015) with decoupled weight decay:
///
/// ```text
/// m = mean_decay · m + (1 − mean_decay) · g
/// v = square_decay · v + (1 − square_decay) · g²
/// w = w − learning_rate · (mean_scale · m / (√(square_scale · v) + epsilon) + weight_decay · w)
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdamUpdate {
    /// The learning rate, which also scales the weight decay.
    pub learning_rate: f32,
    /// β₁, the decay of the first moment `m`.
    pub mean_decay: f32,
    /// β₂, the decay of the second moment `v`.
    pub square_decay: f32,
    /// The bias correction of the first moment.
    pub mean_scale: f32,
    /// The bias correction of the second moment.
    pub square_scale: f32,
    /// The term that keeps the denominator above zero.
    pub epsilon: f32,
    /// The decoupled weight decay of AdamW.
    pub weight_decay: f32,
    /// Whether tiny terms are added to both moments. With a gradient of zero they would otherwise decay to subnormal
    /// numbers, which are very slow.
    pub avoids_subnormals: bool,
}

impl AdamUpdate {
    /// Updates `weights` and their moments, `means` and `squares`, in place. All slices have the same length.
    /// Call it inside [`dispatch_simd`](crate::dispatch_simd) for the widest instructions.
    #[inline(always)]
    pub fn apply(&self, weights: &mut [f32], means: &mut [f32], squares: &mut [f32], gradients: &[f32]) {
        let Self { learning_rate, mean_decay, square_decay, mean_scale, square_scale, epsilon, weight_decay, .. } =
            *self;
        let (mean_offset, square_offset) = if self.avoids_subnormals { (1e-20, 1e-30) } else { (0.0, 0.0) };
        let moments = means.iter_mut().zip(squares);
        for ((weight, (mean, square)), gradient) in weights.iter_mut().zip(moments).zip(gradients) {
            *mean = mean_decay * *mean + (1.0 - mean_decay) * gradient + mean_offset;
            *square = square_decay * *square + (1.0 - square_decay) * gradient * gradient + square_offset;
            let direction = *mean * mean_scale / ((*square * square_scale).sqrt() + epsilon);
            *weight -= learning_rate * (direction + weight_decay * *weight);
        }
    }
}

/// Adds `squared_gradient` to AdaGrad's `square_sum` (Duchi, Hazan and Singer, 2011), and returns `step / √square_sum`.
///
/// `step` is the learning rate, or its product with the gradient. `square_sum` must start above zero.
#[inline(always)]
pub fn compute_adagrad_rate(square_sum: &mut f32, squared_gradient: f32, step: f32) -> f32 {
    *square_sum += squared_gradient;
    step / square_sum.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adam_step_matches_a_hand_calculation() {
        let update = AdamUpdate {
            learning_rate: 0.5,
            mean_decay: 0.5,
            square_decay: 0.75,
            mean_scale: 2.0,
            square_scale: 4.0,
            epsilon: 1.0,
            weight_decay: 0.25,
            avoids_subnormals: false,
        };
        let [mut weights, mut means, mut squares] = [[8.0], [0.0], [0.0]];
        update.apply(&mut weights, &mut means, &mut squares, &[3.0]);
        assert_eq!([weights, means, squares], [[8.0 - 0.5 * (3.0 / 4.0 + 2.0)], [1.5], [2.25]]);
    }
}

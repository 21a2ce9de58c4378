//! Gradient clipping by the global norm.

use burn::{
    module::{Module, ModuleVisitor, Param},
    optim::GradientsParams,
    tensor::Tensor,
};

/// Scales all gradients by one factor, so that their joint norm is at most `max_norm`. It does not synchronise a GPU.
pub(crate) fn clip_global_norm(
    network: &impl Module,
    gradients: &mut GradientsParams,
    vector_gradient: Option<&mut Tensor<2>>,
    max_norm: f32,
) {
    let square_sums = Vec::from_iter(vector_gradient.as_deref().map(|gradient| gradient.clone().square().sum()));
    let mut collector = SquareSumCollector { gradients, square_sums };
    network.visit(&mut collector);
    let Some(square_sum) = collector.square_sums.into_iter().reduce(Tensor::add) else { return };
    let factor = (square_sum.sqrt() / max_norm).clamp_min(1.0).recip();
    if let Some(gradient) = vector_gradient {
        *gradient = gradient.clone() * factor.clone().unsqueeze();
    }
    network.visit(&mut GradientScaler { gradients, factor });
}

struct SquareSumCollector<'a> {
    gradients: &'a GradientsParams,
    square_sums: Vec<Tensor<1>>,
}

impl ModuleVisitor for SquareSumCollector<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.square_sums.extend(self.gradients.get::<D>(param.id).map(|gradient| gradient.square().sum()));
    }
}

struct GradientScaler<'a> {
    gradients: &'a mut GradientsParams,
    factor: Tensor<1>,
}

impl ModuleVisitor for GradientScaler<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if let Some(gradient) = self.gradients.remove::<D>(param.id) {
            self.gradients.register(param.id, gradient * self.factor.clone().unsqueeze());
        }
    }
}

//! Adam on all of a network's tensors on a GPU, many tensors in each launch.

use std::collections::HashMap;

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId},
    optim::GradientsParams,
    tensor::Tensor,
};
use cubecl::prelude::*;

use super::{
    GpuBuffer,
    adam::update_moments,
    buffer::{UNITS_PER_CUBE, get_cube_dim},
};
use crate::adam::correct_bias;

/// The maximum number of tensors in one launch. Each takes two of the kernel's buffers.
const MAX_GROUP_SIZE: usize = 16;
/// The kernel's other buffers: the new values and the two moments.
const SHARED_BUFFER_COUNT: usize = 3;

/// Adam's state for one network.
#[derive(Default)]
pub(crate) struct NetworkAdam {
    /// Consecutive tensors of the network. Empty until the first step.
    groups: Vec<Group>,
}

/// Tensors that one launch updates.
struct Group {
    slots: Vec<Slot>,
    /// The tensors' first and second moments, side by side.
    moments: [GpuBuffer; 2],
}

struct Slot {
    id: ParamId,
    /// The tensor's offset in its group's buffers.
    offset: usize,
    /// The number of steps in which the tensor had a gradient.
    step_count: i32,
}

impl NetworkAdam {
    /// Updates each tensor that has a gradient. The old tensors are not changed, since a snapshot may share them.
    pub fn step<M: Module>(&mut self, learning_rate: f32, network: M, gradients: GradientsParams) -> M {
        let mut collector = Collector { gradients, tensors: Vec::new() };
        network.visit(&mut collector);
        let tensors = collector.tensors;
        if self.groups.is_empty() {
            self.groups = create_groups(&tensors);
        }
        let mut remaining = &tensors[..];
        let mut updated = HashMap::new();
        for group in &mut self.groups {
            let group_tensors = remaining.split_off(..group.slots.len()).expect("the network keeps its tensors");
            group.launch_update(group_tensors, learning_rate, &mut updated);
        }
        network.map(&mut Replacer(updated))
    }
}

fn create_groups(tensors: &[CollectedTensor]) -> Vec<Group> {
    let Some(device_buffer) = tensors.first().map(|tensor| &tensor.values) else { return Vec::new() };
    let buffer_count = device_buffer.client().properties().hardware.max_bindings as usize;
    let group_size = (buffer_count.saturating_sub(SHARED_BUFFER_COUNT) / 2).clamp(1, MAX_GROUP_SIZE);
    let create_group = |tensors: &[CollectedTensor]| {
        let mut slots = Vec::new();
        let mut length = 0;
        for tensor in tensors {
            slots.push(Slot { id: tensor.id, offset: length, step_count: 0 });
            length += device_buffer.align_length(tensor.values.len());
        }
        Group { slots, moments: [(); 2].map(|()| device_buffer.allocate_zeroed([length])) }
    };
    tensors.chunks(group_size).map(create_group).collect()
}

impl Group {
    /// Launches the update of those `tensors` that have a gradient, and inserts their new values into `updated`.
    fn launch_update(
        &mut self,
        tensors: &[CollectedTensor],
        learning_rate: f32,
        updated: &mut HashMap<ParamId, GpuBuffer>,
    ) {
        let [first_moments, second_moments] = &self.moments;
        let mut max_length = 0;
        let output = first_moments.allocate([first_moments.len()]);
        let mut gradients = SequenceArg::new();
        let mut values = SequenceArg::new();
        let mut steps = SequenceArg::new();
        for (slot, tensor) in self.slots.iter_mut().zip(tensors) {
            let Some(gradient) = &tensor.gradient else { continue };
            slot.step_count = slot.step_count.saturating_add(1);
            let (learning_rate, epsilon) = correct_bias(learning_rate, slot.step_count);
            gradients.push(gradient.as_arg());
            values.push(tensor.values.as_arg());
            steps.push(StepParametersLaunch::new(slot.offset, gradient.len(), learning_rate, epsilon));
            updated.insert(slot.id, output.view(slot.offset, tensor.values.get_shape()));
            max_length = max_length.max(gradient.len());
        }
        if max_length > 0 {
            let cube_count = output.count_cubes(max_length.next_multiple_of(UNITS_PER_CUBE) * tensors.len());
            let [output, first_moments, second_moments] =
                [&output, first_moments, second_moments].map(GpuBuffer::as_arg);
            let client = self.moments[0].client();
            update_tensors::launch(
                client,
                cube_count,
                get_cube_dim(),
                gradients,
                values,
                steps,
                output,
                first_moments,
                second_moments,
                tensors.len(),
            );
        }
    }
}

#[derive(CubeLaunch, CubeType)]
struct StepParameters {
    offset: usize,
    length: usize,
    learning_rate: f32,
    epsilon: f32,
}

/// Cubes are assigned to the tensors round-robin, with period `slot_count`.
#[cube(launch)]
fn update_tensors(
    gradients: Sequence<Box<[f32]>>,
    values: Sequence<Box<[f32]>>,
    steps: Sequence<StepParameters>,
    output: &mut [f32],
    first_moments: &mut [f32],
    second_moments: &mut [f32],
    slot_count: usize,
) {
    let index = CUBE_POS / slot_count * UNITS_PER_CUBE + UNIT_POS as usize;
    #[unroll]
    for slot in 0..steps.len() {
        let step = steps.index(slot);
        if CUBE_POS % slot_count == slot && index < step.length {
            let change = update_moments(
                gradients.index(slot)[index],
                first_moments,
                second_moments,
                step.offset + index,
                step.epsilon,
            );
            output[step.offset + index] = values.index(slot)[index] - step.learning_rate * change;
        }
    }
}

struct CollectedTensor {
    id: ParamId,
    values: GpuBuffer,
    gradient: Option<GpuBuffer>,
}

/// Lists a network's tensors, with their gradients.
struct Collector {
    gradients: GradientsParams,
    tensors: Vec<CollectedTensor>,
}

impl ModuleVisitor for Collector {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let gradient = self.gradients.remove::<D>(param.id).map(GpuBuffer::from_tensor);
        self.tensors.push(CollectedTensor {
            id: param.id,
            values: GpuBuffer::from_tensor(param.val().without_autodiff()),
            gradient,
        });
    }
}

/// Replaces a network's tensors with their new values.
struct Replacer(HashMap<ParamId, GpuBuffer>);

impl ModuleMapper for Replacer {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let Some(values) = self.0.get(&param.id) else { return param };
        let (id, _, mapper) = param.consume();
        Param::from_mapped_value(id, values.to_tensor().autodiff().require_grad(), mapper)
    }
}

//! A network's weights and node vectors: initialisation from a run's seed, and storage in a model file.

use burn::{
    backend::Flex,
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    tensor::{Device, Tensor, TensorData},
};
use pairlink_core::{ModelReader, ModelWriter, Result, Rng, Run, Vectors};
use rand::RngExt;

use crate::{
    device, floats,
    parallel::{CHUNK_LENGTH, fill_chunks},
    table,
};

/// A network, and the node vectors that it reads.
#[derive(Clone, Debug)]
pub struct Weights<M, V = Vectors> {
    /// The network.
    pub network: M,
    /// One vector for each node.
    pub vectors: V,
}

/// [`Weights`] whose vectors are a matrix on the network's device, `[nodes, d]`.
pub type DeviceWeights<M> = Weights<M, Tensor<2>>;

impl<M> Weights<M> {
    /// Uploads the vectors to the device of `run`.
    ///
    /// # Errors
    /// Returns an error if the device is unavailable, or if the vectors exceed its maximum buffer size.
    pub fn to_device(self, run: &Run) -> Result<DeviceWeights<M>> {
        let Self { network, vectors } = self;
        Ok(Weights { network, vectors: run.install(|| table(&vectors, &device(run)?))? })
    }
}

impl<M> DeviceWeights<M> {
    /// Downloads the vectors to main memory.
    ///
    /// # Errors
    /// Returns an error if they cannot be read from the device.
    pub fn to_host(self) -> Result<Weights<M>> {
        Ok(Weights { network: self.network, vectors: Vectors::new(self.vectors.dims()[1], floats(self.vectors)?)? })
    }
}

/// Samples `count` vectors of size `dim` uniformly from `-bound..bound`, in parallel. The values equal those of
/// sequential calls to `rng`.
///
/// # Errors
/// Returns an error if `run` is cancelled or `dim` is zero.
///
/// # Panics
/// Panics unless `bound` is positive and finite.
pub fn sample_uniform_vectors(count: usize, dim: usize, bound: f32, rng: &mut Rng, run: &Run) -> Result<Vectors> {
    let start = rng.get_word_pos();
    let fill = |chunk_index: usize, out: &mut [f32]| {
        let mut rng = rng.clone();
        rng.set_word_pos(start + (chunk_index * CHUNK_LENGTH) as u128);
        run.check_cancelled().map(|()| out.fill_with(|| rng.random_range(-bound..bound)))
    };
    let (values, checks) = run.install(|| fill_chunks(count * dim, CHUNK_LENGTH, fill));
    checks.into_iter().collect::<Result<()>>()?;
    rng.set_word_pos(start + values.len() as u128);
    Vectors::new(dim, values)
}

/// Samples a tensor uniformly from `-bound..bound`. Burn's own initialisers share one seed across the process.
pub fn sample_uniform_tensor<const D: usize>(
    shape: [usize; D],
    bound: f32,
    rng: &mut Rng,
    device: &Device,
) -> Tensor<D> {
    let values = (0..shape.iter().product::<usize>()).map(|_| bound * (2.0 * rng.random::<f32>() - 1.0));
    Tensor::from_data(TensorData::new(values.collect(), shape), device)
}

/// Writes `matrix` to the entry `name`.
///
/// # Errors
/// Returns an error if the matrix cannot be read from its device.
pub fn save_matrix(file: &mut ModelWriter, name: &str, matrix: &Tensor<2>) -> Result<()> {
    match matrix.clone().try_into_primitive::<Flex>().ok().as_ref().and_then(|buffer| buffer.as_slice::<f32>()) {
        Some(values) => file.put(name, &matrix.dims(), values),
        None => file.put(name, &matrix.dims(), &floats(matrix.clone())?),
    }
    Ok(())
}

/// Loads the entry `name`, which [`save_matrix`] wrote, onto the device of `run`.
///
/// # Errors
/// Returns an error if the entry is missing, is empty, has a non-finite value or does not have `column_count` columns
/// (if given), or if the device cannot hold it.
pub fn load_matrix(file: &ModelReader, name: &str, column_count: Option<usize>, run: &Run) -> Result<Tensor<2>> {
    let vectors = file.vectors(name)?;
    if let Some(column_count) = column_count.filter(|&column_count| column_count != vectors.dim()) {
        return Err(file.create_error(format!(
            "entry {name:?} has size {}, but the settings specify size {column_count}",
            vectors.dim()
        )));
    }
    // No short-circuiting, so that the compiler vectorises the check.
    if vectors.node_count() == 0
        || !vectors.values().iter().fold(true, |is_finite, value| is_finite & value.is_finite())
    {
        return Err(file.create_error(format!("entry {name:?} is empty or has a non-finite value")));
    }
    run.install(|| table(&vectors, &device(run)?))
}

/// Writes each parameter of `module` under the path of its field, such as `hidden/weight`.
///
/// # Errors
/// Returns an error if a parameter cannot be read from its device.
pub fn save_module(module: &impl Module, file: &mut ModelWriter) -> Result<()> {
    let mut visitor = ParameterVisitor { file, path: Vec::new(), result: Ok(()) };
    module.visit(&mut visitor);
    visitor.result
}

/// Replaces the parameters of `module` with those that [`save_module`] wrote.
///
/// # Errors
/// Returns an error if a parameter is missing, has a non-finite value, or differs in shape from that of `module`.
pub fn load_module<M: Module>(module: M, file: &ModelReader) -> Result<M> {
    let mut visitor = ParameterVisitor { file, path: Vec::new(), result: Ok(()) };
    let module = module.map(&mut visitor);
    visitor.result.map(|()| module)
}

/// Visits a module's parameters, and tracks the path of each.
struct ParameterVisitor<F> {
    file: F,
    path: Vec<String>,
    result: Result<()>,
}

impl ModuleVisitor for ParameterVisitor<&mut ModelWriter> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        match floats(param.val()) {
            Ok(values) => self.file.put(&self.path.join("/"), &param.dims(), &values),
            Err(cause) => self.result = Err(cause),
        }
    }
}

impl ModuleMapper for ParameterVisitor<&ModelReader> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let name = self.path.join("/");
        let shape = param.dims();
        match self.file.get::<f32>(&name, &shape) {
            Ok(values) if values.iter().all(|value| value.is_finite()) => {
                return Param::from_data(TensorData::new(values, shape), &param.device());
            }
            Ok(_) => self.result = Err(self.file.create_error(format!("entry {name:?} has a non-finite value"))),
            Err(cause) => self.result = Err(cause),
        }
        param
    }
}

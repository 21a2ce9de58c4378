//! The weights of a BERT network, and their names in a safetensors file.

use std::path::Path;

use burn::tensor::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use crate::{Error, Result, config::BertConfig};

/// A fully connected layer.
pub(super) struct DenseWeights {
    /// `[output_size, input_size]`.
    pub weight: Vec<f32>,
    /// `[output_size]`.
    pub bias: Vec<f32>,
}

/// A layer normalisation.
pub(super) struct NormWeights {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

/// One transformer layer, with its parameters in the representation of a device.
pub(super) struct Layer<Dense, Norm> {
    /// Computes the queries, the keys and the values.
    pub projection: Dense,
    pub attention_output: Dense,
    pub attention_norm: Norm,
    pub intermediate: Dense,
    pub output: Dense,
    pub output_norm: Norm,
}

/// The embedding tables, each with `hidden_size` columns.
pub(super) struct Embeddings {
    pub words: Vec<f32>,
    /// Includes the embedding of token type 0, which every token of a single text has.
    pub positions: Vec<f32>,
    pub norm: NormWeights,
}

pub(super) struct WeightFile<'a> {
    path: &'a Path,
    tensors: SafeTensors<'a>,
    config: BertConfig,
}

impl<'a> WeightFile<'a> {
    pub fn parse(path: &'a Path, bytes: &'a [u8], config: BertConfig) -> Result<Self> {
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| Error::create_invalid_file(path, cause))?;
        Ok(Self { path, tensors, config })
    }

    pub fn read_embeddings(&self) -> Result<Embeddings> {
        let BertConfig { vocabulary_size, position_count, hidden_size, .. } = self.config;
        let read_table =
            |name, row_count| self.read_tensor(&format!("embeddings.{name}.weight"), &[row_count, Some(hidden_size)]);
        let token_types = read_table("token_type_embeddings", None)?;
        let mut positions = read_table("position_embeddings", Some(position_count))?;
        for row in positions.chunks_exact_mut(hidden_size) {
            row.iter_mut().zip(&token_types).for_each(|(value, addend)| *value += addend);
        }
        let words = read_table("word_embeddings", Some(vocabulary_size))?;
        Ok(Embeddings { words, positions, norm: self.read_norm("embeddings")? })
    }

    /// Reads the layers, and converts their parameters.
    pub fn read_layers<Dense, Norm>(
        &self,
        convert_dense: impl Fn(DenseWeights) -> Dense,
        convert_norm: impl Fn(NormWeights) -> Norm,
    ) -> Result<Vec<Layer<Dense, Norm>>> {
        let BertConfig { hidden_size, intermediate_size, layer_count, .. } = self.config;
        let read_layer = |index| {
            // The outputs of several named layers are concatenated.
            let read_dense = |names: &[&str], output_size, input_size| -> Result<Dense> {
                let mut dense = DenseWeights { weight: Vec::new(), bias: Vec::new() };
                for name in names {
                    let name = format!("encoder.layer.{index}.{name}");
                    dense
                        .weight
                        .extend(self.read_tensor(&format!("{name}.weight"), &[Some(output_size), Some(input_size)])?);
                    dense.bias.extend(self.read_tensor(&format!("{name}.bias"), &[Some(output_size)])?);
                }
                Ok(convert_dense(dense))
            };
            let read_norm = |name| self.read_norm(&format!("encoder.layer.{index}.{name}")).map(&convert_norm);
            let projections = ["attention.self.query", "attention.self.key", "attention.self.value"];
            Ok(Layer {
                projection: read_dense(&projections, hidden_size, hidden_size)?,
                attention_output: read_dense(&["attention.output.dense"], hidden_size, hidden_size)?,
                attention_norm: read_norm("attention.output")?,
                intermediate: read_dense(&["intermediate.dense"], intermediate_size, hidden_size)?,
                output: read_dense(&["output.dense"], hidden_size, intermediate_size)?,
                output_norm: read_norm("output")?,
            })
        };
        (0..layer_count).map(read_layer).collect()
    }

    fn read_norm(&self, module: &str) -> Result<NormWeights> {
        let read_vector =
            |name| self.read_tensor(&format!("{module}.LayerNorm.{name}"), &[Some(self.config.hidden_size)]);
        Ok(NormWeights { gain: read_vector("weight")?, bias: read_vector("bias")? })
    }

    /// Reads the tensor `name` as `f32`. An axis that is `None` in `expected_shape` may have any positive length.
    fn read_tensor(&self, name: &str, expected_shape: &[Option<usize>]) -> Result<Vec<f32>> {
        let create_error = |problem| Error::create_invalid_file(self.path, format!("the tensor {name} {problem}"));
        // A checkpoint with a task head has a prefix, and one from TensorFlow has other names for the norms.
        let legacy_name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let aliases = [name.to_owned(), format!("bert.{name}"), format!("bert.{legacy_name}"), legacy_name];
        let tensor = aliases.iter().find_map(|alias| self.tensors.tensor(alias).ok());
        let tensor = tensor.ok_or_else(|| create_error("is missing".to_owned()))?;
        let shape = tensor.shape();
        let get_length =
            |(axis, length): (usize, &Option<usize>)| length.or(shape.get(axis).copied()).unwrap_or(1).max(1);
        let expected_shape = Vec::from_iter(expected_shape.iter().enumerate().map(get_length));
        if shape != expected_shape {
            return Err(create_error(format!("has the shape {shape:?}, and config.json implies {expected_shape:?}")));
        }
        let bytes = tensor.data();
        let values: Vec<f32> = match tensor.dtype() {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            Dtype::F16 => bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
            other => return Err(create_error(format!("has the type {other}; expected F32, F16 or BF16"))),
        };
        if values.iter().all(|value| value.is_finite()) {
            Ok(values)
        } else {
            Err(create_error("has a value that is not finite".to_owned()))
        }
    }
}

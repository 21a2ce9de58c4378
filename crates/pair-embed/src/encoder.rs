//! The interface of a pair encoder.

use std::fmt::Debug;

use burn::tensor::{Int, Tensor};
use pairlink_core::{ModelWriter, Result};
use pairlink_graph::NodeId;
use pairlink_nn::read_index_pairs;

/// Maps any ordered pair of nodes to a vector. Models treat the encoder as frozen.
///
/// ```
/// use pairlink_graph::{Graph, NodeId};
/// use pairlink_nn::{burn::tensor::{Device, Tensor}, matrix};
/// use pairlink_pair_embed::PairEncoder;
///
/// /// Whether two nodes are the same, and whether they are linked.
/// #[derive(Debug)]
/// struct Closeness(Graph, Device);
///
/// impl PairEncoder for Closeness {
///     fn encode(&self, pairs: &[[NodeId; 2]]) -> Tensor<2> {
///         let rows = pairs.iter().flat_map(|&[a, b]| [a == b, self.0.linked(a, b)]);
///         matrix(rows.map(f32::from).collect(), 2, &self.1)
///     }
/// }
/// ```
pub trait PairEncoder: Debug + Send + Sync {
    /// Returns one row of finite values for each of `pairs`, always of the same width, on the run's device. There is at
    /// least one pair, all nodes belong to the training graph, and a node may be paired with itself. Rayon calls in
    /// this method use the run's threads.
    fn encode(&self, pairs: &[[NodeId; 2]]) -> Tensor<2>;

    /// Like [`encode`](Self::encode), for `pairs` in a tensor, `[pairs, 2]`. By default they are downloaded, which
    /// makes each training step wait for a GPU; an encoder that can read them on the device should override this.
    fn encode_tensor(&self, pairs: Tensor<2, Int>) -> Tensor<2> {
        download_and_encode(self, pairs)
    }

    /// Writes the encoder's state to the file of a model that uses it. By default it writes nothing.
    ///
    /// # Errors
    /// An error aborts the saving of the model.
    fn save(&self, _file: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

/// Downloads `pairs` from their device, and encodes them.
pub(crate) fn download_and_encode(encoder: &(impl PairEncoder + ?Sized), pairs: Tensor<2, Int>) -> Tensor<2> {
    // If the selection of the pairs failed on a GPU, so did their scores, which report the error when they are read.
    let pair_count = pairs.dims()[0];
    let pairs = read_index_pairs(pairs).unwrap_or_else(|_| vec![[0; 2]; pair_count]);
    encoder.encode(&Vec::from_iter(pairs.into_iter().map(|pair| pair.map(NodeId))))
}

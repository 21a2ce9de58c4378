//! Pretrained pair embeddings.

use burn::tensor::{Int, Tensor};
use pairlink_core::{Error, ModelReader, ModelWriter, Result, Run};
use pairlink_graph::NodeId;
use pairlink_nn::{DeviceWeights, device, floats, is_gpu, load_matrix, load_module, matmul, save_matrix, save_module};
use rayon::prelude::*;

use crate::{PairEncoder, encoder::download_and_encode, network::PairNetwork};

/// The number of pairs in one thread's batch: few enough to stay in the cache, and for Burn to use no other thread.
const SHARD_SIZE: usize = 512;

/// The number of pairs whose vectors a search holds at a time.
const SEARCH_BLOCK_SIZE: usize = 32 * SHARD_SIZE;

/// A unit vector for any ordered pair of the nodes of a graph, from [`Pretraining`](crate::Pretraining).
#[derive(Clone, Debug)]
pub struct PairEmbedding {
    network: PairNetwork,
    /// `[2 × nodes, d]`: each node as part of a pair, and then each node as a context.
    vectors: Tensor<2>,
}

/// A result of [`PairEmbedding::similar`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SimilarPair {
    /// The pair.
    pub pair: [NodeId; 2],
    /// The cosine similarity of its vector and the query pair's.
    pub similarity: f32,
}

impl PairEmbedding {
    pub(crate) fn new(DeviceWeights { network, vectors }: DeviceWeights<PairNetwork>) -> Self {
        Self { network, vectors }
    }

    /// Returns the size of a pair's vector.
    pub fn dim(&self) -> usize {
        self.vectors.dims()[1]
    }

    /// Returns the number of embedded nodes.
    pub fn node_count(&self) -> usize {
        self.vectors.dims()[0] / 2
    }

    fn validate_nodes(&self, pairs: &[[NodeId; 2]]) -> Result<()> {
        let node_count = self.node_count();
        match pairs.as_flattened().iter().find(|node| node.index() >= node_count) {
            Some(node) => {
                Err(Error::Data(format!("node index {} is out of range for {node_count} embedded nodes", node.0)))
            }
            None => Ok(()),
        }
    }

    /// Returns the vectors of `pairs`, concatenated.
    ///
    /// # Errors
    /// Returns an error if a node is out of range, or if the device fails.
    pub fn embed(&self, pairs: &[[NodeId; 2]], run: &Run) -> Result<Vec<f32>> {
        self.validate_nodes(pairs)?;
        if pairs.is_empty() { Ok(Vec::new()) } else { floats(run.install(|| self.encode(pairs))) }
    }

    /// Returns the `count` of `candidates` that are most similar to `pair`, in descending order. It takes time linear
    /// in the number of candidates, and holds only one block of their vectors at a time.
    ///
    /// # Errors
    /// Returns an error if a node is out of range, if the device fails, or if `run` is cancelled.
    pub fn similar(
        &self,
        pair: [NodeId; 2],
        candidates: &[[NodeId; 2]],
        count: usize,
        run: &Run,
    ) -> Result<Vec<SimilarPair>> {
        let query_vector = self.embed(&[pair], run)?;
        let mut top_pairs = Vec::new();
        for block in candidates.chunks(SEARCH_BLOCK_SIZE.max(count)) {
            run.check_cancelled()?;
            let vectors = self.embed(block, run)?;
            let cosines = vectors
                .chunks_exact(query_vector.len())
                .map(|other| query_vector.iter().zip(other).map(|(a, b)| a * b).sum());
            top_pairs.extend(block.iter().zip(cosines).map(|(&pair, similarity)| SimilarPair { pair, similarity }));
            top_pairs.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
            top_pairs.truncate(count);
        }
        Ok(top_pairs)
    }

    /// Returns, for each node `c`, the score `v_c · P(u, v)` of equation 10: the log-odds that `c` occurred around the
    /// pair on a walk, against one of the three nodes being a negative sample.
    ///
    /// # Errors
    /// Returns an error if a node of `pair` is out of range, or if the device fails.
    pub fn score_contexts(&self, pair: [NodeId; 2], run: &Run) -> Result<Vec<f32>> {
        self.validate_nodes(&[pair])?;
        let contexts = self.vectors.clone().narrow(0, self.node_count(), self.node_count());
        floats(run.install(|| matmul(contexts, self.compose(&[pair]).transpose())))
    }

    fn compose(&self, pairs: &[[NodeId; 2]]) -> Tensor<2> {
        self.network.forward(self.vectors.clone(), &Vec::from_iter(pairs.iter().map(|pair| pair.map(|node| node.0))))
    }

    /// Writes the weights to `file`.
    ///
    /// # Errors
    /// Returns an error if they cannot be read from the device.
    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.vectors)?;
        file.section("network", |file| save_module(&self.network, file))
    }

    /// Loads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// Returns an error if an entry is missing or invalid, or if the device is unavailable.
    pub fn load(file: &ModelReader, run: &Run) -> Result<Self> {
        let vectors = load_matrix(file, "vectors", None, run)?;
        let weights = file.section("network");
        let [row_count, dim] = vectors.dims();
        if row_count % 2 == 1 {
            return Err(file.create_error("its pair embedding does not have two vectors for each node"));
        }
        // Checked first, so that a file cannot request more memory than its own size.
        weights.get::<f32>("output/weight", &[dim, dim])?;
        let network = PairNetwork::new(dim, &mut run.rng("pair embedding start", 0, 0), &device(run)?);
        Ok(Self { network: load_module(network, &weights)?, vectors })
    }
}

impl PairEncoder for PairEmbedding {
    fn encode(&self, pairs: &[[NodeId; 2]]) -> Tensor<2> {
        // A GPU processes all pairs at once, since shards would have to be concatenated across threads.
        let shard_size = if is_gpu(&self.vectors.device()) { usize::MAX } else { SHARD_SIZE };
        Tensor::cat(pairs.par_chunks(shard_size).map(|pairs| normalise_rows(self.compose(pairs))).collect(), 0)
    }

    fn encode_tensor(&self, pairs: Tensor<2, Int>) -> Tensor<2> {
        if !is_gpu(&self.vectors.device()) {
            return download_and_encode(self, pairs);
        }
        let [pair_count, _] = pairs.dims();
        let dim = self.dim();
        let concatenated =
            self.vectors.clone().select(0, pairs.reshape([2 * pair_count])).reshape([pair_count, 2 * dim]);
        normalise_rows(
            self.network.compose([0, dim].map(|first_column| concatenated.clone().narrow(1, first_column, dim))),
        )
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        Self::save(self, file)
    }
}

/// Scales each row to unit length.
fn normalise_rows(rows: Tensor<2>) -> Tensor<2> {
    rows.clone() / rows.square().sum_dim(1).sqrt().clamp_min(1e-12)
}

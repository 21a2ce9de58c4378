//! A fitted GTN: its scores, and the metapaths that it has learned.

use std::{collections::BTreeSet, fmt};

use burn::tensor::Tensor;
use pairlink_core::{Direction, Error, Metapath, Model, ModelReader, ModelWriter, Result, Run, Vectors};
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_nn::{DeviceWeights, Shards, device, floats, load_matrix, load_module, save_matrix, save_module};
use pairlink_sample::{ContextSampler, MetapathWeight, PathStrategy, Paths, ScoredPath, rank_metapaths};
use rayon::prelude::*;

use super::{
    Gtn,
    adjacency::{IDENTITY_TYPE, TypedAdjacency, count_edge_types, get_edge_type},
    network::{Decoder, Network, get_decoder_rows},
};
use crate::model::validate_ids;

const SHARDS: Shards = Shards { cpu_item_count: 256, floats_per_item: 2048 };

/// The number of paths that are sampled for each pair, to find the metapaths that join it.
const PATHS_PER_PAIR: usize = 16;

/// A fitted [`Gtn`]. Its vectors come from the training graph, so it ignores later edges, and cannot score new nodes.
pub struct GtnModel {
    /// `X`, `[nodes, d]`.
    vectors: Tensor<2>,
    /// `Z`, `[nodes, d]`.
    encoded: Tensor<2>,
    decoder: Decoder,
    /// The attention over the edge types: a row for each hop and, within a hop, each channel.
    attention: Vectors,
    hop_count: usize,
}

impl fmt::Debug for GtnModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("GtnModel").field("vector_shape", &self.vectors.dims()).finish_non_exhaustive()
    }
}

impl GtnModel {
    pub(super) fn new(
        DeviceWeights { network, vectors }: DeviceWeights<Network>,
        adjacency: &TypedAdjacency,
    ) -> Result<Self> {
        let encoded = network.encode(vectors.clone(), &adjacency.create_batch_without(&[], &vectors.device()));
        let hops = network.compute_attention().map(floats).collect::<Result<Vec<_>>>()?;
        let attention = Vectors::new(count_edge_types(network.decoder.relation_count()), hops.concat())?;
        Ok(Self { vectors, encoded, decoder: network.decoder, attention, hop_count: hops.len() })
    }

    pub(super) fn load(settings: &Gtn, file: &ModelReader, run: &Run) -> Result<Self> {
        let load = |name| load_matrix(file, name, Some(settings.dim), run);
        let (vectors, encoded) = (load("vectors")?, load("encoded")?);
        let weights = file.section("decoder");
        // Counted from a large array, so that a file cannot request far more memory than its own size.
        let relation_count = (weights.get_list::<f32>("offsets")?.len() / (2 * settings.dim)).max(1);
        let decoder = load_module(Decoder::new(relation_count, settings.dim, &device(run)?), &weights)?;
        let type_count = count_edge_types(relation_count);
        let attention =
            Vectors::new(type_count, file.get("attention", &[settings.hops * settings.channels, type_count])?)?;
        if encoded.dims() != vectors.dims() {
            return Err(file.create_error("its entries \"vectors\" and \"encoded\" differ in shape"));
        }
        Ok(Self { vectors, encoded, decoder, attention, hop_count: settings.hops })
    }

    /// Returns each metapath that joins a positive of `pairs`, which must share one relation, in descending order of
    /// weight. That is the product of the attention along the metapath, averaged over the channels and the two
    /// directions by their weights in the relation's decoder. It is zero unless the metapath joins significantly more
    /// positives than negatives.
    ///
    /// # Errors
    /// Returns an error if the pairs have several relations or an unknown id, if the device fails, or if `run` is
    /// cancelled.
    pub fn rank_metapaths(&self, graph: &Graph, pairs: &LabelledPairs, run: &Run) -> Result<Vec<MetapathWeight>> {
        let Some(&first_pair) = pairs.pairs().first() else { return Ok(Vec::new()) };
        if pairs.pairs().iter().any(|pair| pair.relation != first_pair.relation) {
            return Err(Error::Data("gtn ranks the metapaths of one relation at a time, but pairs has several".into()));
        }
        let logits = self.score(graph, pairs.pairs(), run)?;
        let sampler = Paths { strategy: PathStrategy::Random, size: self.hop_count + 1 };
        let sample_paths = |(index, (&pair, &logit)): (usize, (&Pair, &f32))| {
            let mut rng = run.rng("GTN paths", 0, index as u64);
            let samples = (0..PATHS_PER_PAIR).map(|_| sampler.between(graph, pair, &mut rng));
            let inner_nodes = BTreeSet::from_iter(samples.chain([Vec::new()]));
            let paths = inner_nodes.into_iter().map(|nodes| [&[pair.source][..], &nodes, &[pair.target]].concat());
            run.check_cancelled().map(|()| paths.map(|nodes| ScoredPath { nodes, logit, effect: 0.0 }).collect())
        };
        let paths: Vec<_> =
            run.install(|| pairs.pairs().par_iter().zip(&logits).enumerate().map(sample_paths).collect::<Result<_>>())?;

        let dim = self.vectors.dims()[1];
        let path_weights = floats(self.decoder.path_weights.val())?;
        let channel_weights = get_decoder_rows(first_pair, graph.schema()).map(|row| {
            let channels = path_weights[row as usize * dim..][..dim].chunks(dim / self.count_channels());
            Vec::from_iter(
                channels.map(|weights| weights.iter().map(|&weight| f64::from(weight.max(0.0))).sum::<f64>()),
            )
        });
        let total_weight = channel_weights.iter().flatten().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(rank_metapaths(graph, pairs, &paths, |metapath, totals| {
            // All relations share the attention, so it also covers metapaths that predict only other relations.
            if !totals.is_associated_with_links() {
                return 0.0;
            }
            let directions = [metapath.clone(), metapath.reversed()];
            let terms = directions.iter().zip(&channel_weights).flat_map(|(metapath, weights)| {
                weights
                    .iter()
                    .enumerate()
                    .map(|(channel, weight)| weight * self.compute_path_attention(metapath, channel))
            });
            terms.sum::<f64>() / total_weight
        }))
    }

    fn count_channels(&self) -> usize {
        self.attention.node_count() / self.hop_count
    }

    /// Sums the product of the attention of `channel` over all ways to pad `metapath` with identities.
    fn compute_path_attention(&self, metapath: &Metapath, channel: usize) -> f64 {
        // `sums[k]` covers the ways in which the hops so far select the first `k` edges.
        let mut sums = vec![0.0; metapath.hops.len() + 1];
        sums[0] = 1.0;
        for row in self.attention.values().chunks(self.attention.dim()).skip(channel).step_by(self.count_channels()) {
            for (index, hop) in metapath.hops.iter().enumerate().rev() {
                let edge_type =
                    hop.relation.map(|relation| get_edge_type(relation, hop.direction == Direction::Backward));
                let attention = edge_type.and_then(|edge_type| row.get(edge_type)).copied().unwrap_or(0.0);
                sums[index + 1] = sums[index + 1] * f64::from(row[IDENTITY_TYPE]) + sums[index] * f64::from(attention);
            }
            sums[0] *= f64::from(row[IDENTITY_TYPE]);
        }
        sums[metapath.hops.len()]
    }
}

impl Model for GtnModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        validate_ids([self.vectors.dims()[0], self.decoder.relation_count()], graph, pairs.iter().copied())?;
        SHARDS.map(pairs, &device(run)?, run, |pairs| {
            let pairs = Vec::from_iter(pairs.iter().map(|&pair| graph.schema().canonical(pair)));
            floats(self.decoder.compute_logits(self.vectors.clone(), self.encoded.clone(), &pairs, graph.schema()))
        })
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.vectors)?;
        save_matrix(file, "encoded", &self.encoded)?;
        file.put_vectors("attention", &self.attention);
        file.section("decoder", |file| save_module(&self.decoder, file))
    }
}

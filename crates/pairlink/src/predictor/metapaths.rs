//! Ranks the metapaths that a model associates with the links of each relation.

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Csr, LabelledPairs, Pair, RelationId, message};
use pairlink_sample::{MetapathWeight, NegativeSampler, Negatives};
use rand::seq::IndexedRandom;
use serde::Serialize;

use crate::{Predictor, hints};

/// A metapath, and its association with the links of one relation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedMetapath {
    /// The relation, if relations have names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<String>,
    /// The node types and relations along the path, such as `author -wrote-> paper <-wrote- author`.
    pub metapath: String,
    /// What the model has learned for it: the mean increase of the logit for `slice`, and the attention for `gtn`.
    pub weight: f64,
    /// The fraction of the sampled links that have an instance of the metapath, excluding their own edge.
    #[serde(rename = "links")]
    pub link_fraction: f64,
    /// The fraction of the sampled negatives that have an instance of the metapath.
    #[serde(rename = "non_links")]
    pub negative_fraction: f64,
    /// The mean probability that the model predicts for the contexts that have an instance of the metapath.
    #[serde(rename = "belief")]
    pub mean_probability: f64,
}

impl Predictor {
    /// Returns the `max_count` metapaths of highest weight for `relation`, or for each predicted relation in turn, in
    /// descending order of weight. They are computed from a sample of the relation's links and as many negatives.
    /// Metapaths whose weight is not positive are omitted.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidOptions`] unless the method is `slice` or `gtn`, and an error if `max_count` is 0, if the model
    /// does not predict `relation`, or if `run` is cancelled.
    pub fn metapaths(&self, relation: Option<RelationId>, max_count: usize, run: &Run) -> Result<Vec<RankedMetapath>> {
        const MIN_LINKS_PER_RELATION: usize = 50;
        const MAX_LINKS_PER_RELATION: usize = 1000;
        const TOTAL_LINK_BUDGET: usize = 20_000;
        Error::check_range("top", max_count, 1..)?;
        let positives = &self.index.positives;
        let schema = self.graph().schema();
        let relations = relation.map_or_else(|| self.classes(), |relation| vec![relation]);
        relations.iter().try_for_each(|&relation| self.validate_pair(Pair::default().with_relation(relation)))?;
        let links_by_relation =
            Csr::from_entries(schema.relations().len(), || positives.pairs().map(|pair| (pair.relation.index(), pair)));
        let sampler = NegativeSampler::new(positives, Negatives::CorruptOneEnd)?;
        let sample_size = (TOTAL_LINK_BUDGET / relations.len()).clamp(MIN_LINKS_PER_RELATION, MAX_LINKS_PER_RELATION);

        let task = run.start_task("ranking metapaths", relations.len());
        let mut ranked_metapaths = Vec::new();
        for relation in relations {
            let mut rng = run.rng("metapaths", 0, relation.0.into());
            let links = Vec::from_iter(links_by_relation.row(relation.index()).sample(&mut rng, sample_size).copied());
            let negatives = Vec::from_iter(links.iter().filter_map(|&link| sampler.sample(link, &mut rng)));
            let paths = self.rank_metapaths(&LabelledPairs::new(links, negatives), run)?.ok_or_else(|| {
                Error::InvalidOptions(message![
                    self.method.name(),
                    " does not rank metapaths; train a model with ",
                    hints::SLICE_METHOD,
                    " or gtn"
                ])
            })?;
            ranked_metapaths.extend(paths.into_iter().filter(|path| path.weight > 0.0).take(max_count).map(|path| {
                RankedMetapath {
                    relation: schema.has_named_relations().then(|| schema.relation_name(relation).to_owned()),
                    metapath: path.metapath.to_text(schema),
                    weight: path.weight,
                    link_fraction: path.link_fraction,
                    negative_fraction: path.negative_fraction,
                    mean_probability: path.mean_probability,
                }
            }));
            task.advance(1);
        }
        Ok(ranked_metapaths)
    }

    /// Returns the metapaths between `pairs` in descending order of weight, or `None` if the model has no such weights.
    #[cfg_attr(not(any(feature = "slice", feature = "gnn")), expect(unused_variables))]
    fn rank_metapaths(&self, pairs: &LabelledPairs, run: &Run) -> Result<Option<Vec<MetapathWeight>>> {
        #[cfg(feature = "slice")]
        if let Some(model) = self.downcast_model::<pairlink_slice::SliceModel>() {
            return model.rank_metapaths(self.graph(), pairs, run).map(Some);
        }
        #[cfg(feature = "gnn")]
        if let Some(model) = self.downcast_model::<pairlink_gnn::GtnModel>() {
            return model.rank_metapaths(self.graph(), pairs, run).map(Some);
        }
        Ok(None)
    }
}

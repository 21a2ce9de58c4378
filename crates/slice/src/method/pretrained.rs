//! Loads a pretrained model for fine-tuning on another graph.

use std::{collections::HashMap, path::Path};

use pairlink_core::{Error, Method, ModelReader, Result, Run, TrainSet, Vectors};
use pairlink_graph::{Pair, RelationId, TypeId};
use pairlink_nn::Weights;

use super::hash_edges;
use crate::{Slice, SliceModel, TokenVocabulary, model::ModelMetadata};

impl Slice {
    /// Loads the model that a predictor's file at `path` holds, and matches it by name to the nodes, types and
    /// relations of `data`.
    pub(super) fn load_pretrained(&self, path: &Path, data: &TrainSet, run: &Run) -> Result<SliceModel> {
        let create_error = |problem: &str| Error::setting("pretrained", format!("{} {problem}", path.display()));
        let file = ModelReader::open(path)?;
        let saved = file.graph("graph")?;
        let schema = data.graph.schema();
        let model = self.load(&file.section("model"), run).map_err(|cause| match cause {
            Error::InvalidModelFile { problem, .. } => {
                create_error(&format!("is not a slice model with this dim, layers, heads and feed_forward: {problem}"))
            }
            other => other,
        })?;
        let metadata = model.input_config.metadata;
        let saved_schema = saved.schema();
        let Weights { network, vectors } = model.download_weights()?;
        if metadata.vocabulary != TokenVocabulary::new(saved_schema) || vectors.node_count() != saved.node_count() {
            return Err(file.create_error("its model does not match its graph"));
        } else if saved_schema.has_classes() && metadata.is_fine_tuned {
            return Err(create_error(
                "was fine-tuned on labels, which may be held out now; use a model that was trained with epochs=0",
            ));
        }

        let ids = HashMap::<_, _>::from_iter(
            saved.nodes().map(|node| ((saved_schema.name(node), saved_schema.column(node)), node)),
        );
        let nodes =
            Vec::from_iter(data.graph.nodes().map(|node| ids.get(&(schema.name(node), schema.column(node))).copied()));
        let types =
            (0..schema.type_count() as u32).map(|id| Some(saved_schema.type_id(schema.type_name(TypeId(id))).ok()?.0));
        let relations = schema
            .relations()
            .iter()
            .map(|relation| Some(saved_schema.relations().iter().position(|old| old == relation)? as u32));
        let types = Vec::from_iter(types);
        let relations = Vec::from_iter(relations);
        let matched_count = nodes.iter().flatten().count();
        if 2 * matched_count < nodes.len() {
            return Err(create_error(&format!(
                "knows only {matched_count} of these {} nodes; pretrain again",
                nodes.len()
            )));
        }

        let to_saved_pair = |Pair { source, target, relation }| {
            let relation = RelationId(relations[relation.index()]?);
            Some(Pair { source: nodes[source.index()]?, target: nodes[target.index()]?, relation })
        };
        let mut held_out = data.valid.into_iter().flat_map(|valid| valid.positives()).filter_map(to_saved_pair);
        // A saved graph includes its own validation links, which the model was not trained on.
        if metadata.edge_hash != Some(hash_edges(data.graph)) && held_out.any(|link| saved.contains(link)) {
            return Err(create_error(
                "may have been trained on links that are held out now, which would inflate every metric; train with \
                 the same edges and seed as that model, or with validation pairs that are not in its graph",
            ));
        }

        let zeros = vec![0.0; vectors.dim()];
        let vocabulary = TokenVocabulary::new(schema);
        let rows = nodes.iter().flat_map(|old| old.map_or(&zeros[..], |old| vectors.row(old)));
        let initial_network = self.init_network(vectors.dim(), vocabulary, run)?;
        let network =
            network.remap_rows(initial_network, &metadata.vocabulary.map_tokens(&types, &relations), &relations);
        let weights = Weights { network, vectors: Vectors::new(vectors.dim(), rows.copied().collect())? };
        Ok(SliceModel::new(
            weights.to_device(run)?,
            self.create_input_config(ModelMetadata { vocabulary, ..metadata }, self.create_path_sampler()),
        ))
    }
}

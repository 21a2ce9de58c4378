//! Features of node attributes.

mod clusters;
mod columns;
mod content;
mod nearest;
mod postings;
mod reasons;
mod settings;
mod smoothing;

use std::sync::Arc;

use pairlink_core::{Error, ModelWriter, Result, TrainSet};
use pairlink_graph::Pair;

use self::{columns::ColumnFeatures, content::NodeContent, settings::AttributeSettings, smoothing::SmoothedVectors};
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColdStartRole, ColumnList, FactorLabel, FeatureConfig,
    FeatureContext, FeatureGroup, FeatureMatrix, GraphChange, PairBatch, SharedState,
};

#[derive(Clone)]
pub struct AttributeFeatures {
    content: Arc<NodeContent>,
    columns: Arc<Vec<ColumnFeatures>>,
    smoothed: Arc<SmoothedVectors>,
}

impl FeatureGroup for AttributeFeatures {
    const NAME: &'static str = "attributes";
    const VERSION: u32 = 1;
    const COLD_START: ColdStartRole = ColdStartRole::Evidence;
    type Settings = AttributeSettings;

    fn configure(data: &TrainSet, _: &FeatureConfig) -> Option<AttributeSettings> {
        AttributeSettings::from_data(data)
    }

    fn column_names(_: &FeatureConfig, settings: &AttributeSettings) -> ColumnList {
        let mut list = columns::list_columns(settings);
        list.append(smoothing::list_columns());
        list.append(nearest::list_columns());
        list
    }

    fn build(context: &BuildContext, settings: &AttributeSettings) -> Result<Self> {
        if !settings.is_valid() {
            return Err(Error::Data(format!(
                "a size or weight of the attribute features is out of range: {settings:?}"
            )));
        }
        let graph = context.shared.graph();
        let content = context.share_node_state(|| NodeContent::new(context, settings))?;
        let (columns, smoothed) = rayon::join(
            || ColumnFeatures::build_all(graph, &content.columns, settings),
            || SmoothedVectors::new(graph, &content, context.run),
        );
        Ok(Self { content, columns: columns.into(), smoothed: smoothed?.into() })
    }

    /// Retains the neighbours' attributes, unless a node gets its first neighbour.
    fn update(&self, _: &SharedState, change: &GraphChange) -> Option<Self> {
        change.has_only_linked_nodes().then(|| self.clone())
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let graph = context.shared.graph();
        self.columns.iter().for_each(|column| column.append_features(graph, batch, matrix));
        self.smoothed.append_features(&self.content.vectors, batch, matrix);
        nearest::append_features(graph, &self.content, batch, matrix);
        Ok(())
    }

    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        nearest::retrieve_candidates(context.shared.graph(), &self.content, &self.smoothed.hops[0], request, lists);
    }

    fn find_main_reason(&self, context: &FeatureContext, pair: Pair, label: FactorLabel) -> Option<String> {
        const MAX_PHRASE_COUNT: usize = 3;
        match label {
            FactorLabel::Attributes => {
                reasons::describe_similarity(&self.content, pair.source, pair.target, MAX_PHRASE_COUNT)
            }
            FactorLabel::NeighbourAttributes => {
                reasons::describe_similar_neighbour(context.shared.graph(), &self.content, pair)
            }
            _ => None,
        }
    }

    fn save(&self, cache: &mut ModelWriter, _: bool) -> Result<()> {
        self.content.save(cache);
        Ok(())
    }
}

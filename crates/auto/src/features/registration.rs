//! A feature group's type as a value.

use std::{fmt, sync::Arc};

use pairlink_core::{Error, Result, TrainSet};
use serde::Deserialize;
use serde_json::Value;

use super::{
    columns::ColumnList,
    config::FeatureConfig,
    group::{AnyGroup, BuildContext, ColdStartRole, FeatureGroup},
};

/// An entry of [`Auto::feature_groups`](crate::Auto::feature_groups): a [`FeatureGroup`] that fitting and loading can
/// instantiate.
#[derive(Clone, Copy)]
pub struct GroupRegistration {
    pub(super) name: &'static str,
    pub(super) version: u32,
    /// Whether the group was added by [`Auto::with_feature_group`](crate::Auto::with_feature_group).
    pub(crate) is_custom: bool,
    pub(super) uses_labels: bool,
    pub(super) builds_from_capped_graph: bool,
    pub(super) retrieval_priority: u32,
    pub(super) cold_start: ColdStartRole,
    pub(super) cache_section: Option<&'static str>,
    pub(super) configure: fn(&TrainSet, &FeatureConfig) -> Result<Option<Value>>,
    pub(super) list_columns: fn(&FeatureConfig, &Value) -> Result<ColumnList>,
    pub(super) build: fn(&BuildContext, &Value) -> Result<Arc<dyn AnyGroup>>,
}

impl GroupRegistration {
    /// Creates the registration of `G`.
    pub const fn new<G: FeatureGroup>() -> Self {
        Self {
            name: G::NAME,
            version: G::VERSION,
            is_custom: false,
            uses_labels: G::USES_LABELS,
            builds_from_capped_graph: G::BUILDS_FROM_CAPPED_GRAPH,
            retrieval_priority: G::RETRIEVAL_PRIORITY,
            cold_start: G::COLD_START,
            cache_section: G::CACHE_SECTION,
            configure: |data, config| {
                G::configure(data, config).map(serde_json::to_value).transpose().map_err(create_settings_error::<G>)
            },
            list_columns: |config, settings| Ok(G::column_names(config, &parse_settings::<G>(settings)?)),
            build: |context, settings| Ok(Arc::new(G::build(context, &parse_settings::<G>(settings)?)?)),
        }
    }

    /// Returns the group's [`NAME`](FeatureGroup::NAME).
    pub fn name(&self) -> &'static str {
        self.name
    }
}

fn parse_settings<G: FeatureGroup>(settings: &Value) -> Result<G::Settings> {
    G::Settings::deserialize(settings).map_err(create_settings_error::<G>)
}

fn create_settings_error<G: FeatureGroup>(cause: serde_json::Error) -> Error {
    Error::Data(format!("invalid settings of the feature group {:?}: {cause}", G::NAME))
}

impl fmt::Debug for GroupRegistration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("GroupRegistration").field(&self.name).field(&self.version).finish()
    }
}

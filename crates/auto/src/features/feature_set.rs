//! The feature groups and columns of one model.

use std::{cmp::Reverse, ops::Range, sync::Arc};

use pairlink_core::{Error, Result, TrainSet};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    columns::{ColumnList, FactorLabel, find_column},
    config::FeatureConfig,
    group::ColdStartRole,
    node_state::NodeStateSlot,
    registration::GroupRegistration,
};

/// An explanation scores one row for each subset of the factors.
const MAX_FACTOR_COUNT: usize = 20;

/// One feature group as a model file records it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupRecord {
    pub name: String,
    pub version: u32,
    /// A custom group that is not registered was forgotten by the caller, not removed by a release.
    #[serde(default)]
    pub is_custom: bool,
    pub settings: Value,
}

impl GroupRecord {
    /// Returns the element of `registrations` with this name and version, or else [`Error::OutdatedModel`]. A missing
    /// custom group is [`Error::Unsupported`].
    fn find_registration(&self, registrations: &[GroupRegistration]) -> Result<GroupRegistration> {
        let Self { name, version, .. } = self;
        let reason = match registrations.iter().find(|registration| registration.name == name) {
            Some(registration) if registration.version == *version => return Ok(*registration),
            Some(GroupRegistration { version: current_version, .. }) => {
                format!(
                    "its feature group {name:?} has version {version}, and the current version is {current_version}"
                )
            }
            None if self.is_custom => {
                return Err(Error::Unsupported(format!(
                    "the model has the custom feature group {name:?}; load it with `Auto::with_feature_group`"
                )));
            }
            None => format!("its feature group {name:?} is not registered"),
        };
        Err(Error::OutdatedModel { reason })
    }
}

#[derive(Debug)]
pub(super) struct SelectedGroup {
    pub registration: GroupRegistration,
    pub settings: Value,
    pub column_range: Range<usize>,
    pub node_state: Arc<NodeStateSlot>,
}

/// The definition of the ranker's input, which is independent of any graph.
#[derive(Debug)]
pub struct FeatureSet {
    pub config: FeatureConfig,
    /// The columns of each group, followed by one for each input method.
    pub columns: ColumnList,
    pub(super) groups: Vec<SelectedGroup>,
    /// The indices of `groups` in descending order of retrieval priority.
    pub(super) retrieval_order: Vec<usize>,
}

impl FeatureSet {
    /// Selects the groups of `registrations` that apply to `data`.
    pub fn from_data(
        data: &TrainSet,
        config: FeatureConfig,
        registrations: &[GroupRegistration],
        input_methods: &[&'static str],
    ) -> Result<Self> {
        let mut groups = Vec::new();
        for &registration in registrations {
            groups.extend((registration.configure)(data, &config)?.map(|settings| (registration, settings)));
        }
        Self::new(config, groups, input_methods)
    }

    /// Selects the groups of `records`, in their order. Returns [`Error::OutdatedModel`] if `registrations` does not
    /// have one of them in the same version.
    pub fn from_records(
        records: &[GroupRecord],
        config: FeatureConfig,
        registrations: &[GroupRegistration],
        input_methods: &[&'static str],
    ) -> Result<Self> {
        let groups =
            records.iter().map(|record| Ok((record.find_registration(registrations)?, record.settings.clone())));
        Self::new(config, groups.collect::<Result<_>>()?, input_methods)
    }

    fn new(
        config: FeatureConfig,
        configured_groups: Vec<(GroupRegistration, Value)>,
        input_methods: &[&'static str],
    ) -> Result<Self> {
        let mut columns = ColumnList::new();
        let mut groups = Vec::new();
        for (registration, settings) in configured_groups {
            let first_column = columns.len();
            columns.append((registration.list_columns)(&config, &settings)?);
            groups.push(SelectedGroup {
                registration,
                settings,
                column_range: first_column..columns.len(),
                node_state: Arc::default(),
            });
        }
        for (index, &method) in input_methods.iter().enumerate() {
            let name = format!("input_{index}_{}", method.replace('-', "_"));
            columns = columns.with_pair_columns(FactorLabel::Input { index, method }, [name]);
        }
        validate_unique_names("column", columns.names.iter().map(String::as_str))?;
        Error::check_range("feature_groups (factor count)", columns.list_distinct_labels().len(), ..=MAX_FACTOR_COUNT)?;

        let mut retrieval_order = Vec::from_iter(0..groups.len());
        retrieval_order.sort_by_key(|&index| Reverse(groups[index].registration.retrieval_priority));
        Ok(Self { config, columns, groups, retrieval_order })
    }

    /// Returns the groups that have a [`ColdStartRole`], or `None` if none of them is evidence.
    pub fn select_cold_start_groups(&self) -> Result<Option<Self>> {
        let groups = self.groups.iter().filter(|group| group.registration.cold_start != ColdStartRole::Unused);
        if groups.clone().all(|group| group.registration.cold_start != ColdStartRole::Evidence) {
            return Ok(None);
        }
        let configured_groups = groups.clone().map(|group| (group.registration, group.settings.clone()));
        let mut subset = Self::new(self.config, configured_groups.collect(), &[])?;
        subset.groups.iter_mut().zip(groups).for_each(|(copy, group)| copy.node_state = group.node_state.clone());
        Ok(Some(subset))
    }

    /// Returns the index of the column `name`.
    pub fn find_column(&self, name: &str) -> Result<usize> {
        find_column(&self.columns.names, name)
    }

    /// Returns [`Error::Setting`] if two of `registrations` have the same name.
    pub fn validate_registrations(registrations: &[GroupRegistration]) -> Result<()> {
        validate_unique_names("group", registrations.iter().map(GroupRegistration::name))
    }

    /// Returns the name and version of each group.
    pub fn iter_group_versions(&self) -> impl ExactSizeIterator<Item = (&'static str, u32)> {
        self.groups.iter().map(|group| (group.registration.name, group.registration.version))
    }

    pub fn to_records(&self) -> Vec<GroupRecord> {
        let create_record = |SelectedGroup { registration, settings, .. }: &SelectedGroup| GroupRecord {
            name: registration.name.to_owned(),
            version: registration.version,
            is_custom: registration.is_custom,
            settings: settings.clone(),
        };
        self.groups.iter().map(create_record).collect()
    }
}

fn validate_unique_names<'a>(noun: &str, mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut unique_names = FxHashSet::default();
    match names.find(|&name| !unique_names.insert(name)) {
        Some(name) => Err(Error::setting("feature_groups", format!("duplicate {noun} name {name:?}"))),
        None => Ok(()),
    }
}

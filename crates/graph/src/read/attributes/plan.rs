//! Which columns become which attributes, according to the options and the column names.

use super::{
    cell_table::{CellColumn, CellTable, is_same_name},
    groups, names,
    report::ExclusionReason,
};
use crate::{
    attributes::{AttributeType, AttributeValues},
    read::ReadOptions,
};

/// One column, or a group of columns, that may become an attribute.
pub(super) struct Candidate<'a> {
    pub name: String,
    pub columns: Vec<CellColumn>,
    pub layout: Layout,
    /// The type from an option, the header or the earlier graph.
    pub stated_type: Option<AttributeType>,
    pub expected: Option<&'a AttributeValues>,
    /// Whether the user asked for it, so that it is retained even if it is uninformative or computed from the graph.
    pub is_requested: bool,
    pub exclusion_reason: Option<ExclusionReason>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Single,
    LatitudeLongitude,
    Run,
}

impl<'a> Candidate<'a> {
    pub fn from_column(column: CellColumn, options: &'a ReadOptions) -> Self {
        let declared_type = column.declared_type.map(|declared| declared.attribute_type);
        Self::new(column.name.clone(), vec![column], Layout::Single, declared_type, options)
    }

    fn new(
        name: String,
        columns: Vec<CellColumn>,
        layout: Layout,
        declared_type: Option<AttributeType>,
        options: &'a ReadOptions,
    ) -> Self {
        let is_named =
            |option: &str| is_same_name(&name, option) || (layout == Layout::Single && columns[0].has_name(option));
        let is_selected = options.attributes.as_ref().map(|selected| {
            selected.iter().any(|option| is_named(option))
                || columns.iter().all(|column| selected.iter().any(|option| column.has_name(option)))
        });
        let mut expected_attributes = options.expected_attributes.iter().flatten();
        let expected = expected_attributes
            .clone()
            .find(|attribute| attribute.name() == name)
            .or_else(|| expected_attributes.find(|attribute| is_named(attribute.name())));
        let is_member_option = |(option, attribute_type): &(String, AttributeType)| {
            matches!(attribute_type, AttributeType::Location | AttributeType::Vector)
                && columns.iter().any(|column| column.has_name(option))
        };
        let option_type = options
            .attribute_types
            .iter()
            .rfind(|option| is_named(&option.0) || is_member_option(option))
            .map(|option| option.1);
        let exclusion_reason = match (is_selected, &options.expected_attributes) {
            (Some(false), _) => Some(ExclusionReason::NotSelected),
            (_, Some(_)) if expected.is_none() => Some(ExclusionReason::NotExpected),
            _ => None,
        };
        Self {
            stated_type: option_type
                .or(expected.map(|attribute| attribute.values().attribute_type()))
                .or(declared_type),
            expected: expected.map(|attribute| attribute.values()),
            is_requested: is_selected == Some(true) || expected.is_some() || declared_type.is_some(),
            name: expected.map_or(name, |attribute| attribute.name().to_owned()),
            columns,
            layout,
            exclusion_reason,
        }
    }

    /// Returns whether an option's `name` refers to the attribute or to one of its columns.
    pub fn has_name(&self, name: &str) -> bool {
        is_same_name(&self.name, name) || self.columns.iter().any(|column| column.has_name(name))
    }
}

/// Moves the columns of `table` into candidates, in the order of their first columns.
pub(super) fn list_candidates<'a>(table: &mut CellTable, options: &'a ReadOptions) -> Vec<Candidate<'a>> {
    let columns = std::mem::take(&mut table.columns);
    let expected_types = options
        .expected_attributes
        .iter()
        .flatten()
        .map(|attribute| (attribute.name(), attribute.values().attribute_type()));
    let stated_types =
        options.attribute_types.iter().map(|(name, attribute_type)| (&**name, *attribute_type)).chain(expected_types);
    let is_free = |column: &CellColumn| {
        let is_scalar = |attribute_type| !matches!(attribute_type, AttributeType::Location | AttributeType::Vector);
        column.declared_type.is_none()
            && !stated_types.clone().any(|(name, attribute_type)| is_scalar(attribute_type) && column.has_name(name))
    };
    let is_stated_run = |prefix: &str| {
        stated_types.clone().any(|(name, attribute_type)| {
            matches!(attribute_type, AttributeType::Vector | AttributeType::Tags) && is_same_name(name, prefix)
        }) && !columns.iter().any(|column| is_same_name(&column.name, prefix))
    };
    let groups = groups::find_groups(&columns, table.has_header, columns.iter().map(is_free).collect(), is_stated_run);
    let column_names = Vec::from_iter(columns.iter().map(|column| &*column.name));
    let drawing_indices = Vec::from_iter(
        names::find_drawing_properties(&column_names, table.is_graph_file)
            .into_iter()
            .map(|index| columns[index].index),
    );
    let mut used_names = std::collections::HashSet::<String>::from_iter(column_names.into_iter().map(str::to_owned));

    let mut columns = Vec::from_iter(columns.into_iter().map(Some));
    let mut candidates = Vec::new();
    for mut group in groups {
        while !used_names.insert(group.name.clone()) {
            group.name.push('_');
        }
        let members = group.members.iter().filter_map(|&index| columns[index].take()).collect();
        let layout = if group.is_location { Layout::LatitudeLongitude } else { Layout::Run };
        let candidate = Candidate::new(group.name, members, layout, None, options);
        let has_requested_member = super::list_requested_names(options).any(|name| candidate.has_name(name));
        if candidate.exclusion_reason.is_some() && has_requested_member {
            candidates.extend(candidate.columns.into_iter().map(|column| Candidate::from_column(column, options)));
        } else {
            candidates.push(candidate);
        }
    }
    candidates.extend(columns.into_iter().flatten().map(|column| Candidate::from_column(column, options)));
    candidates.sort_by_key(|candidate| candidate.columns[0].index);
    for candidate in candidates.iter_mut().filter(|candidate| !candidate.is_requested) {
        if drawing_indices.contains(&candidate.columns[0].index) {
            candidate.exclusion_reason.get_or_insert(ExclusionReason::Drawing);
        }
    }
    candidates
}

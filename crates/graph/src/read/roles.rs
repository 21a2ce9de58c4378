//! Assignment of roles to the columns of a table of edges or pairs.

mod endpoints;
mod rating;
mod validation;

use super::{
    Column, Format, ReadErrorKind, ReadOptions, column_names,
    error::{ParseError, ParseResult, format_count},
    known_exports::{KnownExport, OtherColumns, Role},
    layout::{self, Layout},
    records::Record,
    shape,
    table::{Content, EmptyColumn, Table},
    time, values,
};
use crate::{Endpoint, Hint, Schema, UnknownNameError, message};

/// Assigns each column of a table to at most one role.
pub(super) struct ColumnPicker<'t, 'a> {
    table: &'t Table<'a>,
    pub keys: Vec<String>,
    is_taken: Vec<bool>,
}

impl<'t, 'a> ColumnPicker<'t, 'a> {
    pub fn new(table: &'t Table<'a>) -> Self {
        let keys = table.header.iter().flatten().map(|name| column_names::normalise(name)).collect();
        Self { table, keys, is_taken: vec![false; table.width] }
    }

    /// Takes the column that an option names or numbers, if any. `hint` refers to that option in errors.
    pub fn take_explicit(&mut self, column: &Column, hint: Hint) -> ParseResult<Option<usize>> {
        let header = self.table.header.as_deref();
        let index = match (column, header) {
            (Column::Auto | Column::Absent, _) => return Ok(None),
            (&Column::Number(number), _) if (1..=self.table.width).contains(&number) => number - 1,
            (Column::Number(number), _) => {
                let column_count = format_count(self.table.width, "column");
                let message = message![
                    hint.with_number(*number as f64),
                    format!(": the table has {column_count}, counted from 1")
                ];
                return Err(ReadErrorKind::malformed(message).into());
            }
            (Column::Name(name), None) => {
                let message = message![
                    hint.with_text(name),
                    ": no header was found; give the column's number, or use ",
                    Hint::HEADER
                ];
                return Err(ReadErrorKind::malformed(message).into());
            }
            (Column::Name(name), Some(header)) => {
                let key = column_names::normalise(name);
                let exact_match = header.iter().position(|column_name| column_name == name);
                let index = exact_match.or_else(|| self.keys.iter().position(|column_name| *column_name == key));
                index.ok_or_else(|| create_unknown_column_error(self.table, name))?
            }
        };
        let create_error = || {
            ReadErrorKind::ambiguous(message![hint, ": ", self.table.format_column(index), " already has another role"])
        };
        Ok(Some(self.take(index).ok_or_else(create_error)?))
    }

    pub fn take(&mut self, column: usize) -> Option<usize> {
        (!std::mem::replace(self.is_taken.get_mut(column)?, true)).then_some(column)
    }

    pub fn free_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.table.width).filter(|&column| !self.is_taken[column])
    }

    /// Returns whether the name of `column` says that it numbers the rows.
    fn is_row_id(&self, column: usize) -> bool {
        self.keys.get(column).is_some_and(|key| column_names::ROW_ID.contains(&key.as_str()))
    }

    /// Takes the first free column that satisfies `predicate`.
    pub fn take_first(&mut self, predicate: impl Fn(usize) -> bool) -> Option<usize> {
        let index = self.free_columns().find(|&column| predicate(column))?;
        self.take(index)
    }

    /// Takes the free column that satisfies `predicate` and has the earliest of `names`.
    pub fn take_by_name(&mut self, names: &[&str], predicate: impl Fn(usize) -> bool) -> Option<usize> {
        let find_by_name = |name: &&str| {
            self.free_columns()
                .find(|&column| self.keys.get(column).is_some_and(|key| key == name) && predicate(column))
        };
        let index = names.iter().find_map(find_by_name)?;
        self.take(index)
    }
}

/// Creates the error for `name`, with the most similar column name of `table`, or else with all of them.
fn create_unknown_column_error(table: &Table, name: &str) -> ParseError {
    let error = UnknownNameError::with_suggestion("column", name, table.header.iter().flatten().map(String::as_str));
    match error.nearest {
        Some(_) => error.into(),
        None => ReadErrorKind::malformed(format!("{error}; the columns are {}", table.format_columns())).into(),
    }
}

/// Sets `role` to the result of `find`, if it is unset and `option` is `Auto`.
pub(super) fn assign_if_auto(role: &mut Option<usize>, option: &Column, find: impl FnOnce() -> Option<usize>) {
    if *option == Column::Auto && role.is_none() {
        *role = find();
    }
}

#[derive(Debug, Default)]
pub(super) struct ColumnRoles {
    pub endpoints: [usize; 2],
    pub relation: Option<usize>,
    pub weight: Option<usize>,
    pub rating: Option<usize>,
    /// Whether the column `rating` is named `sign`.
    pub is_sign_column: bool,
    /// The lowest rating that is a link, if the options or an earlier graph give it.
    pub min_rating: Option<f64>,
    /// A column that is named for ratings and is not read as such.
    pub unused_rating: Option<usize>,
    pub time: Option<usize>,
    pub label: Option<usize>,
    pub direction: Option<usize>,
    /// The type columns of the source and the target.
    pub types: [Option<usize>; 2],
    pub display_names: [Option<usize>; 2],
    /// Whether the header has conventional endpoint names, such as `source` and `target`, which imply one id space.
    pub has_conventional_endpoints: bool,
    /// Whether there is a header that does more than number the columns.
    pub has_column_names: bool,
    pub export: Option<&'static KnownExport>,
    /// The direction that the column names imply.
    pub directed: Option<bool>,
    /// Whether roles were inferred from the values, because there is no header.
    pub is_inferred: bool,
    pub unused: Vec<usize>,
    pub empty_columns: Vec<EmptyColumn>,
}

impl ColumnRoles {
    pub fn infer(
        table: &Table,
        export: Option<&'static KnownExport>,
        content: Content,
        options: &ReadOptions,
    ) -> ParseResult<Self> {
        let is_edge_list = matches!(content, Content::Edges);
        if is_edge_list && export.is_none() && !table.metadata.has_fixed_columns {
            shape::validate_shape(table.header.as_deref(), &Vec::from_iter(&table.sample), options)?;
        }
        if table.width < 2 {
            let message =
                message!["an edge needs two columns, and only one was found; set the delimiter with ", Hint::DELIMITER];
            return Err(ReadErrorKind::malformed(message).at_line(table.sample.front().map_or(1, |row| row.line)));
        }
        let mut picker = ColumnPicker::new(table);
        let mut endpoints = [
            picker.take_explicit(&options.source, Hint::SOURCE)?,
            picker.take_explicit(&options.target, Hint::TARGET)?,
        ];
        let mut roles = Self {
            relation: picker.take_explicit(&options.relation, Hint::RELATION_COLUMN)?,
            weight: picker.take_explicit(&options.weight, Hint::WEIGHT)?,
            rating: picker.take_explicit(&options.rating, Hint::RATING)?,
            time: picker.take_explicit(&options.time, Hint::TIME)?,
            label: picker.take_explicit(&options.label, Hint::LABEL_COLUMN)?,
            has_column_names: table.header.is_some() && !column_names::are_positional(&picker.keys),
            export,
            ..Self::default()
        };
        let create_layout_error =
            |layouts: Vec<Layout>| endpoints::create_layout_error(table, &layouts, content, options);
        let other_columns = match export {
            Some(export) => export.other_columns,
            None if table.metadata.has_fixed_columns => OtherColumns::Properties,
            None => OtherColumns::Inferred,
        };
        let named_endpoints = column_names::find_endpoint_columns(&picker.keys).filter(|_| roles.has_column_names);
        let layout = match (layout::get_fixed_layout(options.format), export) {
            (Some(layout), _) => Some(layout),
            (None, Some(export)) => {
                roles.assign_export_roles(&mut picker, &mut endpoints, export, options);
                None
            }
            (None, None) if roles.has_column_names => {
                named_endpoints.map(|(source, target)| Layout { source, target, relation: None })
            }
            (None, None) => {
                let layout = infer_layout(&picker, content, options).map_err(create_layout_error)?;
                roles.is_inferred = layout.is_some() && table.width > 2;
                layout
            }
        };
        if let Some(Layout { source, target, relation }) = layout {
            endpoints = [endpoints[0].or_else(|| picker.take(source)), endpoints[1].or_else(|| picker.take(target))];
            assign_if_auto(&mut roles.relation, &options.relation, || picker.take(relation?));
            // A disabled relation column must not become the weight column.
            relation.and_then(|column| picker.take(column));
        }
        if roles.has_column_names && other_columns != OtherColumns::Ignored {
            roles.assign_by_name(&mut picker, other_columns, options);
            roles.assign_rating(&mut picker, content, options);
            if let Some(schema) = content.get_class_schema() {
                roles.assign_label_roles(&mut picker, &mut endpoints, schema, options);
            }
        }
        roles.endpoints = endpoints::complete_endpoints(&mut picker, endpoints, roles.has_column_names)
            .map_err(create_layout_error)?;
        let [source, target] = roles.endpoints;
        roles.has_conventional_endpoints = [Some((source, target)), Some((target, source))].contains(&named_endpoints);
        if column_names::find_directed_endpoint_columns(&picker.keys) == Some((source, target)) {
            roles.directed = Some(true);
        }
        if roles.has_column_names && other_columns != OtherColumns::Ignored {
            roles.assign_node_attributes(&mut picker);
            if is_edge_list
                && options.source == Column::Auto
                && let Some(rival) = endpoints::find_rival_source(&picker, roles.endpoints)
            {
                let layouts = [rival, source].map(|source| Layout { source, target, relation: None });
                return Err(create_layout_error(layouts.into()).into());
            }
        } else if export.is_none() {
            let free_count = picker.free_columns().count();
            roles.assign_by_value(&mut picker, table, content, options);
            roles.is_inferred |= picker.free_columns().count() < free_count;
        }
        roles.unused = picker.free_columns().filter(|&column| table.sample_cells(column).next().is_some()).collect();
        if other_columns != OtherColumns::Ignored {
            roles.empty_columns = roles.find_empty_columns(&mut picker, content, options);
            roles
                .empty_columns
                .retain(|empty| other_columns == OtherColumns::Inferred || empty.hint != Hint::LABEL_COLUMN);
        }
        roles.validate_rating(table, content, options)?;
        if is_edge_list {
            validation::validate_edge_columns(&roles, table, options)?;
        }
        Ok(roles)
    }

    fn assign_export_roles(
        &mut self,
        picker: &mut ColumnPicker,
        [source, target]: &mut [Option<usize>; 2],
        export: &KnownExport,
        options: &ReadOptions,
    ) {
        let header = picker.table.header.as_deref().unwrap_or_default();
        let ([source_type, target_type], [source_name, target_name]) = (&mut self.types, &mut self.display_names);
        for (role, column, option) in [
            (Role::Source, source, &options.source),
            (Role::Target, target, &options.target),
            (Role::Relation, &mut self.relation, &options.relation),
            (Role::Time, &mut self.time, &options.time),
            (Role::SourceType, source_type, &Column::Auto),
            (Role::TargetType, target_type, &Column::Auto),
            (Role::SourceName, source_name, &Column::Auto),
            (Role::TargetName, target_name, &Column::Auto),
        ] {
            assign_if_auto(column, option, || picker.take(export.find_column(role, header)?));
        }
        self.directed = export.directed;
    }

    /// Assigns the columns of types and display names that are named after the endpoints, such as `node1_type`.
    fn assign_node_attributes(&mut self, picker: &mut ColumnPicker) {
        let find_columns = |picker: &ColumnPicker, attribute: &str| {
            self.endpoints.map(|endpoint| {
                let names = column_names::list_attribute_names(&picker.keys[endpoint], attribute);
                picker.free_columns().find(|&column| names.contains(&picker.keys[column]))
            })
        };
        // One such column alone, as in `user,item,item_type`, is more likely a category than a node type.
        let type_columns = ["type", "kind"].map(|attribute| find_columns(picker, attribute));
        let type_columns = type_columns.into_iter().find(|columns| !columns.contains(&None)).unwrap_or_default();
        let name_columns = find_columns(picker, "name");
        let roles = self.types.iter_mut().chain(&mut self.display_names);
        for (role, column) in roles.zip(type_columns.into_iter().chain(name_columns)) {
            *role = role.or_else(|| picker.take(column?));
        }
    }

    fn find_empty_columns(
        &self,
        picker: &mut ColumnPicker,
        content: Content,
        options: &ReadOptions,
    ) -> Vec<EmptyColumn> {
        let table = picker.table;
        let is_edge_list = matches!(content, Content::Edges);
        let is_non_empty: fn(&str) -> bool = |cell| !cell.is_empty();
        let mut find_empty_column = |is_unassigned: bool, option: &Column, names, hint, is_valid_value| {
            let is_empty_candidate =
                |column| is_unassigned && *option == Column::Auto && table.sample_cells(column).next().is_none();
            picker.take_by_name(names, is_empty_candidate).map(|column| EmptyColumn { column, hint, is_valid_value })
        };
        let empty_columns = [
            find_empty_column(
                self.relation.is_none(),
                &options.relation,
                column_names::RELATION,
                Hint::RELATION_COLUMN,
                is_non_empty,
            ),
            find_empty_column(
                self.weight.is_none() && is_edge_list,
                &options.weight,
                column_names::WEIGHT,
                Hint::WEIGHT,
                is_non_empty,
            ),
            find_empty_column(
                self.time.is_none() && is_edge_list,
                &options.time,
                column_names::TIME,
                Hint::TIME,
                is_non_empty,
            ),
            find_empty_column(self.label.is_none(), &options.label, column_names::LABEL, Hint::LABEL_COLUMN, |cell| {
                !cell.is_empty() && values::parse_label(cell).is_some()
            }),
        ];
        empty_columns.into_iter().flatten().collect()
    }

    fn assign_by_name(&mut self, picker: &mut ColumnPicker, other_columns: OtherColumns, options: &ReadOptions) {
        let table = picker.table;
        let has_values = |column| table.sample.is_empty() || table.sample_cells(column).next().is_some();
        self.direction = picker.take_by_name(column_names::DIRECTION, |column| {
            self.export.is_none_or(|export| export.directed.is_none())
                && table.has_majority(column, |cell| values::parse_direction(cell).is_some())
        });
        assign_if_auto(&mut self.relation, &options.relation, || {
            picker.take_by_name(column_names::RELATION, has_values)
        });
        assign_if_auto(&mut self.weight, &options.weight, || picker.take_by_name(column_names::WEIGHT, has_values));
        // `date` takes precedence over `time`. Any name with a temporal suffix qualifies if its values are dates.
        assign_if_auto(&mut self.time, &options.time, || {
            let keys = picker.keys.clone();
            let has_dates =
                |column: usize| table.has_majority(column, |cell| time::is_date(cell) || time::is_unix_time(cell));
            let has_temporal_suffix = |column: usize| {
                ["date", "time", "timestamp", "at", "on", "since"].iter().any(|suffix| keys[column].ends_with(suffix))
            };
            picker
                .take_by_name(column_names::TIME, has_values)
                .or_else(|| picker.take_first(|column| has_temporal_suffix(column) && has_dates(column)))
        });
        // Gephi's `Label` is a caption, which only the values distinguish from a binary label.
        let has_labels =
            |column| table.sample.is_empty() || table.has_majority(column, |cell| values::parse_label(cell).is_some());
        if other_columns == OtherColumns::Inferred {
            assign_if_auto(&mut self.label, &options.label, || picker.take_by_name(column_names::LABEL, has_labels));
        }
        self.types = [["sourcetype", "headtype", "srctype"], ["targettype", "tailtype", "dsttype"]]
            .map(|names| picker.take_by_name(&names, |_| true));
        self.display_names = ["sourcename", "targetname"].map(|name| picker.take_by_name(&[name], |_| true));
    }

    /// Assigns the roles of a label file also by value, because its columns have arbitrary names, such as `word1`,
    /// `word2` and `gold`.
    fn assign_label_roles(
        &mut self,
        picker: &mut ColumnPicker,
        endpoints: &mut [Option<usize>; 2],
        schema: &Schema,
        options: &ReadOptions,
    ) {
        let table = picker.table;
        let keys = picker.keys.clone();
        let is_row_id = |column: usize| column_names::ROW_ID.contains(&keys[column].as_str());
        let is_binary = |column: usize| {
            !is_row_id(column)
                && table.sample_cells(column).all(|cell| values::parse_label(cell).is_some())
                && table.has_majority(column, |_| true)
        };
        assign_if_auto(&mut self.label, &options.label, || picker.take_by_name(column_names::CLASS, is_binary));
        assign_if_auto(&mut self.relation, &options.relation, || {
            let has_values = |column| table.sample_cells(column).next().is_some();
            picker.take_by_name(column_names::CLASS, has_values).or_else(|| {
                picker.take_by_name(column_names::LABEL, |column| {
                    has_values(column) && layout::may_contain_classes(table, column)
                })
            })
        });
        for (endpoint, endpoint_column) in [Endpoint::Source, Endpoint::Target].into_iter().zip(endpoints) {
            let contains_nodes = |column| {
                !is_row_id(column) && table.has_majority(column, |cell| schema.find_node(cell, endpoint).is_some())
            };
            *endpoint_column = endpoint_column.or_else(|| picker.take_first(contains_nodes));
        }
        assign_if_auto(&mut self.label, &options.label, || picker.take_first(is_binary));
    }

    fn assign_by_value(&mut self, picker: &mut ColumnPicker, table: &Table, content: Content, options: &ReadOptions) {
        let is_row_id = Vec::from_iter(
            (0..table.width).map(|column| picker.is_row_id(column) || column == 0 && layout::is_row_counter(table, 0)),
        );
        let first_free_column = picker.free_columns().find(|&column| !is_row_id[column]);
        let has_labels = |column: usize| {
            // In an edge list, a column of ones may continue with other weights, and -1 may be an edge's sign.
            let is_plausible = match content {
                Content::Edges => {
                    table.sample_cells(column).any(|cell| cell == "0" || !values::is_number(cell))
                        || self.relation == Some(0)
                }
                _ => true,
            };
            // Zeros before the nodes, or after another attribute, are padding.
            let is_padding = (Some(column) != first_free_column || column == 0)
                && table.sample_cells(column).all(|cell| cell == "0");
            is_plausible
                && !is_padding
                && !is_row_id[column]
                && table.has_majority(column, |_| true)
                && table.sample_cells(column).all(|cell| values::parse_label(cell).is_some())
        };
        let label =
            (options.label == Column::Auto && self.label.is_none()).then(|| picker.take_first(has_labels)).flatten();
        self.label = self.label.or(label);
        let has_times = |column| table.has_majority(column, |cell| time::is_unix_time(cell) || time::is_date(cell));
        assign_if_auto(&mut self.time, &options.time, || picker.take_first(has_times));
        assign_if_auto(&mut self.weight, &options.weight, || {
            picker.take_first(|column| {
                !is_row_id[column] && table.has_majority(column, values::is_number) && !has_times(column)
            })
        });
    }

    /// Returns the node name at `endpoint` of `record`, unless its cell is empty.
    #[inline]
    pub fn get_endpoint_name<'r>(&self, record: &'r Record, endpoint: Endpoint) -> Option<&'r str> {
        Some(record.get(self.endpoints[endpoint as usize])).filter(|name| !name.is_empty())
    }

    /// Returns the names of the source and the target of `record`, or an error if either cell is empty.
    #[inline]
    pub fn require_endpoint_names<'r>(&self, record: &'r Record) -> ParseResult<[&'r str; 2]> {
        let names = [record.get(self.endpoints[0]), record.get(self.endpoints[1])];
        match names.iter().position(|name| name.is_empty()) {
            None => Ok(names),
            Some(endpoint) => {
                let message = format!(
                    "the {} is missing: column {} is empty",
                    ["source", "target"][endpoint],
                    self.endpoints[endpoint] + 1
                );
                Err(ReadErrorKind::malformed(message).at_line(record.line))
            }
        }
    }

    pub fn list_roles(&self) -> [(&'static str, Option<usize>); 7] {
        [
            ("source", Some(self.endpoints[0])),
            ("target", Some(self.endpoints[1])),
            ("relation", self.relation),
            ("weight", self.weight),
            ("rating", self.rating),
            ("time", self.time),
            ("label", self.label),
        ]
    }

    /// Describes the format and the roles for a summary.
    pub fn describe(&self, table: &Table) -> String {
        let roles = describe(table, &self.list_roles()[if table.metadata.has_fixed_columns { 2 } else { 0 }..]);
        let format = self.export.map_or(table.format.clone(), |export| format!("{}, {}", table.format, export.name));
        if roles.is_empty() { format } else { format!("{format}; {roles}") }
    }
}

/// Infers the layout of a table without column names, unless an option gives one of its leading columns a role. If
/// several layouts are plausible, they are the error.
fn infer_layout(picker: &ColumnPicker, content: Content, options: &ReadOptions) -> Result<Option<Layout>, Vec<Layout>> {
    let table = picker.table;
    let columns = Vec::from_iter((0..table.width).filter(|&column| !picker.is_row_id(column)));
    if columns.len() < 2
        || columns.iter().take(3).any(|&column| picker.is_taken[column])
        || options.format == Some(Format::Delimited)
    {
        return Ok(None);
    }
    let layouts = layout::list_plausible_layouts(table, &columns, content);
    let [layout] = layouts[..] else { return Err(layouts) };
    // Further text may be part of a name that contains the delimiter, or a node.
    let is_text = |cell: &str| !values::is_number(cell) && !time::is_date(cell) && values::parse_label(cell).is_none();
    let has_further_text =
        columns.iter().skip(3).any(|&column| !picker.is_taken[column] && table.has_majority(column, is_text));
    if matches!(content, Content::Edges) && has_further_text && layout.relation.is_some() {
        return Err(vec![layout, Layout { relation: None, ..layout }]);
    }
    Ok(Some(layout))
}

pub(super) fn describe(table: &Table, roles: &[(&str, Option<usize>)]) -> String {
    let descriptions =
        roles.iter().filter_map(|&(role, column)| Some(format!("{role} = {}", table.format_column(column?))));
    descriptions.collect::<Vec<_>>().join(", ")
}
